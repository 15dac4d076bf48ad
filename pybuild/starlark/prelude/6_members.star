# Fields, methods, calls and reflection, as desugared code asks for them.

def _pb_field(x, name):
    """`x.name`, where no built-in type has such a method. For some of those `x[0]` fails, and is reworded."""
    first = x and x[0]
    if first == TAG:
        form = x[1]
        if form <= PREFETCHED:
            if name in x[3]:
                return x[3][name]
            if form == LOOSE_STRUCT:
                return missing_field(x, name)
            if x[4] != None:
                defaults = heap_get(x[4])[0]
                if name in defaults:
                    return defaults[name]
        elif form == TIGHT_STRUCT:
            position = 5
            for field in x[4]:
                if field == name:
                    return x[position]
                position += 1
            return missing_field(x, name)
        elif form == DEPSET:
            return (lambda: depset_items(x)) if name == "to_list" else host_attr(NO_ITEMS, name)
        elif form == SET:
            return set_method(x, name)
        x = x[2]
    elif type(x) != "bytes":
        host_no_member(type(x), name)
    elif first in SPELLED_OUT and name in SPELLED_OUT[first]:
        value = SPELLED_OUT[first][name](x)
        if value != None:
            return value
    value = host_attr(x, name)
    return unpack(value) if type(value) == "tuple" else value

def _pb_attr(x, name):
    t = type(x)
    if t == "bytes" or t == "tuple":
        return _pb_field(x, name)
    if not hasattr(x, name):
        host_no_member(t, name)
    return BAZEL_METHODS[name](x) if name in BAZEL_METHODS else getattr(x, name)

def _pb_method(x, name):
    t = type(x)
    if t in PLAIN:
        method = getattr(x, name, None) or host_no_member(t, name)
        return BAZEL_METHODS[name](x) if name in BAZEL_METHODS else method
    if t == "tuple" and x and x[0] == TAG and (x[1] == PREFETCHED or x[1] == KEEPER):
        if name == "super":
            return _pb_wrappers[host_depth()](host_attr(x[2], name), (x,))
        x, t = x[2], "bytes"

    # A namespace's members may be constructors or held values, which only Starlark can call.
    if t == "bytes" and (not x or x[0] != NAMESPACE):
        if name == "add_all" or name == "add_joined":
            return mapping_method(x, name)
        return bound(x, name)
    return _pb_callable(_pb_attr(x, name))

WRAPPERS = (WRAPPER, PASSING_WRAPPER)

def _pb_ready(f):
    """What a file calls in place of its global `f`, or None if that must be worked out for each call."""
    if type(f) in FUNCTIONS:
        return f
    handle = handle_of(f)
    if not handle or handle[0] in WRAPPERS:
        return None
    if handle[0] == CONSTRUCTOR:
        return constructing(handle) if type(f) == "bytes" else None
    return initializing(f) if handle[0] == INITIALIZED_RULE else bound(handle, "")

def _pb_callable(f):
    if type(f) == "function" or not is_special(f):
        return f
    if form_of(f) == KEEPER and f[2][:1] == CONSTRUCTOR:
        return _pb_initializers[host_depth()](f[2], f[3]()[0][1])
    if (handle_of(f) or b"")[:1] in WRAPPERS:
        return _pb_wrappers[host_depth()](handle_of(f), ())
    return _pb_ready(f) or host_fail("'%s' object is not callable" % _pb_type(f))

def _pb_site(f, line, column):
    host_site(line, column)
    return _pb_callable(f)

def _pb_key(function):
    """The `key` of `sorted`, `min` or `max`."""
    return (lambda x: x) if function == None else _pb_callable(function)

# What starlark-go takes any byte for that is no part of a character.
REPLACEMENT = "\ufffd"

def characters(text):
    """Each such byte counts as one."""
    found, start = [], 0
    for point in text.codepoints():
        size = len(point) if text[start:start + len(point)] == point else 1
        found.append(text[start:start + size])
        start += size
    return found

def in_case(text, name):
    changed = getattr(text, name)()
    if REPLACEMENT not in changed:
        return changed
    return "".join([old if new == REPLACEMENT else new for old, new in zip(characters(text), changed.codepoints())])

def stripped(text, name, chars):
    method = getattr(text, name)
    if type(chars) != "string" or len(chars) == 1 and chars <= "~" or REPLACEMENT not in chars.lower():
        return method() if chars == None else method(chars)
    unwanted, parts = characters(chars), characters(text)
    kept = [i for i, part in enumerate(parts) if part not in unwanted]
    return "".join(parts[0 if name == "rstrip" else kept[0]:None if name == "lstrip" else kept[-1] + 1]) if kept else ""

def stripping(name):
    return lambda x: lambda chars = None: x if chars == "" else stripped(x, name, chars)

def splitting(name):
    return lambda x: lambda sep = None, maxsplit = None: getattr(x, name)(sep, -1 if maxsplit == None else maxsplit)

def split_lines(text, keepends):
    lines = []
    pieces = text.split("\n")
    for i, piece in enumerate(pieces):
        ending = "\n" if i < len(pieces) - 1 else ""
        if ending and piece.endswith("\r"):
            piece, ending = piece[:-1], "\r\n"
        parts = piece.split("\r")
        lines += [part + "\r" if keepends else part for part in parts[:-1]]
        if ending or parts[-1]:
            lines.append(parts[-1] + ending if keepends else parts[-1])
    return lines

def updating(x):
    return lambda *args, **kwargs: x.update(*[_pb_mapping(pairs) for pairs in args], **kwargs)

# Where Bazel's methods differ from starlark-go's, or must not see a tag.
BAZEL_METHODS = {
    "elems": lambda x: lambda: list(x.elems()),
    "extend": lambda x: lambda items: x.extend(_pb_plain(items)),
    "format": lambda x: format_method(x),
    "get": lambda x: lambda key, default = None: x.get(key, default),
    "join": lambda x: lambda elements: x.join(_pb_strings(elements)),
    "lower": lambda x: lambda: in_case(x, "lower"),
    "lstrip": stripping("lstrip"),
    "pop": lambda x: lambda *args, **kwargs: x.pop(*(args + tuple(kwargs.values()))),
    "rsplit": splitting("rsplit"),
    "rstrip": stripping("rstrip"),
    "setdefault": lambda x: lambda key, default = None: x.setdefault(key, default),
    "split": splitting("split"),
    "splitlines": lambda x: lambda keepends = False: split_lines(x, keepends),
    "strip": stripping("strip"),
    "update": updating,
    "upper": lambda x: lambda: in_case(x, "upper"),
}

TYPE_NAMES = {LOOSE_STRUCT: "struct", TIGHT_STRUCT: "struct", DEPSET: "depset", SET: "set"}

def _pb_type(x):
    t = type(x)
    if t in PLAIN or not is_special(x):
        return t
    return TYPE_NAMES.get(form_of(x)) or host_type(handle_of(x))

def _pb_dir(x):
    if not is_special(x):
        return dir(x)
    if handle_of(x) != None:
        return host_dir(handle_of(x))
    return sorted(fields_of(x)) if is_struct(x) else sorted(SET_METHODS) if x[1] == SET else ["to_list"]

def _pb_hasattr(x, name):
    form = form_of(x)
    if form == TIGHT_STRUCT:
        return name in x[4]
    if form == LOOSE_STRUCT:
        return name in x[3]
    if form == PREFETCHED and (name in x[3] or (x[4] != None and name in heap_get(x[4])[0])):
        return True
    handle = handle_of(x)
    return name in _pb_dir(x) if handle == None else host_hasattr(handle, name)

def _pb_getattr(x, name, *default):
    if type(name) != "string" or len(default) > 1:
        host_fail("getattr() takes a value, the name of its member, and perhaps a default")
    return default[0] if default and not _pb_hasattr(x, name) else _pb_attr(x, name)
