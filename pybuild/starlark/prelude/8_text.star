# Values as text.

# The types that starlark-go writes as Bazel does.
SIMPLE = {"string": 0, "int": 0, "bool": 0, "NoneType": 0}

def _pb_repr(x):
    text = repr(x)
    if "\\x" not in text and (type(x) in SIMPLE or not ('b"' in text or "e+" in text or "range(" in text)):
        return text
    return host_repr(text, substitutes(x, None) if DEPSET_START in text else ())

DEPSET_START = repr((TAG, DEPSET))[:-1] + ","

def _pb_string_of(literal):
    """The string that has the bytes of `literal`. `str` would replace those that are not UTF-8."""
    return "\0".join(host_between_nuls(list(literal.elems())))

def _pb_str(x):
    t = type(x)
    if t == "string":
        return x
    return host_text(x) if t == "bytes" else _pb_repr(x)

def _pb_mod(format, operand):
    if type(format) != "string":
        return operate("%", format, operand) if is_special(format) or is_special(operand) else format % operand
    t = type(operand)
    if t in SIMPLE or (t == "tuple" and not [None for x in operand if type(x) not in SIMPLE]):
        return format % operand
    if t == "dict" and "%(" in format:
        return format % {key: x if type(x) in SCALARS else _pb_str(x) for key, x in operand.items()}
    values = list(operand) if t == "tuple" and not is_tagged(operand) else [operand]
    pieces = []
    for i, piece in enumerate(format.split("%%")):
        parts = piece.split("%")
        pieces.append(("%" if i else "") + parts[0])
        for part in parts[1:]:
            if not values:
                host_fail("not enough arguments for format string")
            value = values.pop(0)
            if part[:1] in ("s", "r"):
                pieces.append((_pb_str if part[0] == "s" else _pb_repr)(value) + part[1:])
            elif part[:1] in ("g", "G") and type(value) == "float":
                text = _pb_repr(value)
                pieces.append((text if part[0] == "g" else text.upper()) + part[1:])
            elif is_special(value):
                host_fail("%%%s cannot format a value of type '%s'" % (part[:1], _pb_type(value)))
            else:
                pieces.append(("%" + part) % (value,))
    if values:
        host_fail("too many arguments for format string")
    return "".join(pieces)

_pb_imod = _pb_mod

def format_method(format):
    def format_values(*args, **kwargs):
        if "!r" in format:
            texts = [(_pb_str(x), _pb_repr(x)) for x in args]
            return host_format(repr((format, texts, {k: (_pb_str(x), _pb_repr(x)) for k, x in kwargs.items()})))
        for key, x in kwargs.items():
            if type(x) not in SIMPLE:
                kwargs[key] = _pb_str(x)
        return format.format(*[x if type(x) in SIMPLE else _pb_str(x) for x in args], **kwargs)

    return format_values

def _pb_strings(elements):
    """The argument of `join`. starlark-go finds a stray value too, but cannot name its type."""
    elements = _pb_plain(elements)
    if elements and type(elements) == "list" and type(elements[0]) != "string":
        host_fail("join: element 0 is of type '%s', want string" % _pb_type(elements[0]))
    return elements

def message(args, separator):
    text = separator.join([host_print_text(x) if type(x) == "bytes" else _pb_str(x) for x in args])

    # The host takes only UTF-8 here, so each stray byte becomes the replacement character.
    return str(bytes(text.replace("\0", "\\0")))

def _pb_print(file, line, column):
    return lambda *args, sep = " ": host_print(file, line, column, message(args, sep))

def _pb_fail(*args, msg = None, attr = None, sep = " "):
    text = message(((msg,) if msg != None else ()) + args, sep)
    host_fail(("attribute %s: " % attr if attr else "") + text)
