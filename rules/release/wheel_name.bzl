"""The name of a wheel's file, which must be known before the wheel is made."""

_PRE_RELEASES = {"a": "a", "alpha": "a", "b": "b", "beta": "b", "c": "rc", "pre": "rc", "preview": "rc", "rc": "rc"}
_LATER = {"dev": ".dev", "post": ".post", "r": ".post", "rev": ".post"}

def _words(text):
    """Splits at `.`, `-` and `_`."""
    return text.lower().replace("-", ".").replace("_", ".").split(".")

def escape_distribution(name):
    """Returns `my_project` for `My-Project`."""
    words = _words(name)
    if not (words[0] and words[-1] and "".join(words).isalnum()):
        fail("distribution: '%s' must be letters and digits, with .-_ between them" % name)
    return "_".join([word for word in words if word])

def _tokens(text):
    """Returns the runs of digits and of letters, and each other character."""
    tokens = []
    for character in text.elems():
        last = tokens[-1] if tokens else ""
        if (last.isdigit() and character.isdigit()) or (last.isalpha() and character.isalpha()):
            tokens[-1] += character
        else:
            tokens.append(character)
    return tokens

def _number(word):
    return word.lstrip("0") or "0"

def normalize_version(version):
    """Returns the spelling of a version that PEP 440 prefers. The action that makes the wheel checks it."""
    public, plus, local = version.strip().lower().removeprefix("v").partition("+")
    epoch, _, public = public.rpartition("!")
    text, separator = "", ""
    for token in _tokens(public):
        if token in (".", "-", "_"):
            separator = token
            continue
        wants_number = text[-1:].isalpha()
        if token.isdigit():
            text += ("" if wants_number or not text else ".post" if separator == "-" else ".") + _number(token)
        elif text and (token in _PRE_RELEASES or token in _LATER):
            text += ("0" if wants_number else "") + (_PRE_RELEASES.get(token) or _LATER[token])
        else:
            fail("version: '%s' is not a version as PEP 440 defines one%s" % (
                version,
                "; wheels are not stamped, so use --define and $(NAME)" if "{" in version else "",
            ))
        separator = ""
    text += "0" if text[-1:].isalpha() else ""
    local = ".".join([_number(word) if word.isdigit() else word for word in _words(local)])
    return (_number(epoch) + "!" if epoch.strip("0") else "") + text + plus + local

def escape_tag(tag):
    """Returns a tag as a part of a file name."""
    return "".join([character if character.isalnum() or character == "." else "_" for character in tag.elems()])
