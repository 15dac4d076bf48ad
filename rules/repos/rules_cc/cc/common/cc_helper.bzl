"""The helpers that other rule sets borrow from rules_cc."""

def _get_expanded_env(ctx, additional_make_variable_substitutions):
    """Returns the rule's `env`, with its locations and Make variables expanded."""
    return {
        name: ctx.expand_make_variables(
            "env",
            ctx.expand_location(value, short_paths = True),
            additional_make_variable_substitutions,
        )
        for name, value in ctx.attr.env.items()
    }

def _tokenize(options, options_string):
    """Adds to the list `options` the words that a shell would make of the string."""
    word, quote, is_escaped = None, None, False
    for character in options_string.elems():
        if is_escaped:
            keeps_backslash = quote and character not in "\\\""
            word += "\\" + character if keeps_backslash else character
            is_escaped = False
        elif character == quote:
            quote = None
        elif character == "\\" and quote != "'":
            word, is_escaped = word or "", True
        elif not quote and character in "'\"":
            word, quote = word or "", character
        elif quote or not character.isspace():
            word = (word or "") + character
        elif word != None:
            options.append(word)
            word = None
    if quote or is_escaped:
        fail("cannot split %r into words: it ends within quotes, or with a backslash" % options_string)
    if word != None:
        options.append(word)

cc_helper = struct(get_expanded_env = _get_expanded_env, tokenize = _tokenize)
