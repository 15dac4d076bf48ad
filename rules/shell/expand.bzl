"""Expands `$(location ...)` and Make variables in attributes."""

visibility("//rules/...")

# Bazel's C++ toolchain defines this, and leaves it empty.
_VARIABLES = {"STACK_FRAME_UNLIMITED": ""}

def _toolchains_variables(ctx):
    """Those of a C++ rule's toolchain, which yield to `--define` and to the `toolchains` attribute."""
    toolchain = getattr(ctx.attr, "_cc_toolchain", None)
    variables = toolchain[platform_common.TemplateVariableInfo].variables if toolchain else {}
    return {name: value for name, value in variables.items() if name not in ctx.var}

def expand(ctx, attribute, text, targets = []):
    """Returns `text` expanded. Its labels may name `targets`, beside `srcs`, `deps` and `data`."""
    if "$" not in text:
        return text
    located = ctx.expand_location(text, targets)
    return ctx.expand_make_variables(attribute, located, _VARIABLES | _toolchains_variables(ctx))

def expand_words(ctx, attribute, texts, targets = []):
    """Returns `texts` expanded, then split and unquoted as a shell would."""
    words = []
    for text in texts:
        text = expand(ctx, attribute, text, targets)
        is_plain = text.split() == [text] and not ("\"" in text or "'" in text or "\\" in text)
        words += [text] if is_plain else ctx.tokenize(text)
    return words
