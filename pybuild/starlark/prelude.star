"""The Starlark end of wire.py, and the functions that desugared code calls.

Starlark refuses to enter a function twice, so nothing here that calls the user's code is used by it.
Only names that start with `_pb_` stay visible to other files.
"""

TAG = b"#"
STRUCT, KEEPER, LIST, FLATTENED, HELD, BUILTIN = range(6)
SCALARS = {"string": 0, "int": 0, "bool": 0, "NoneType": 0, "float": 0}
ATOMS = dict(SCALARS, bytes = 0)
FUNCTIONS = {"function": 0, "builtin_function_or_method": 0}
# The types that never stand for something else.
PLAIN = dict(SCALARS, list = 0, dict = 0)
FOREVER = range(1 << 30)
MAX_NESTING = 200

def is_tagged(x):
    return type(x) == "tuple" and len(x) == 4 and x[0] == TAG

def is_special(x):
    t = type(x)
    return t == "bytes" or (t == "tuple" and len(x) == 4 and x[0] == TAG)

def is_struct(x):
    return is_tagged(x) and x[1] == STRUCT

def handle_of(x):
    return x if type(x) == "bytes" else x[2]

# The heap. Globals are frozen, so it is a persistent tree that each write replaces.

EMPTY_NODE = [None] * 128

def heap_get(slot):
    return _pb_heap[slot >> 14][slot >> 7 & 127][slot & 127]

def heap_put(heap, slot, value):
    top = list(heap or EMPTY_NODE)
    middle = top[slot >> 14] or EMPTY_NODE
    middle = middle[:]
    leaf = (middle[slot >> 7 & 127] or EMPTY_NODE)[:]
    leaf[slot & 127] = value
    middle[slot >> 7 & 127] = leaf
    top[slot >> 14] = middle
    return top

# Calls to the host.

def flatten(value, kept):
    """Lists the nodes of `value`, with handles in place of functions, which go into `kept`."""
    tokens = []
    pending = [(value, 0)]
    for _ in FOREVER:
        if not pending:
            break
        x, depth = pending.pop()
        t = type(x)
        if depth > MAX_NESTING:
            host_fail("this value contains itself, or is nested too deeply")
        if t in FUNCTIONS:
            kept.append((host_function(repr(x), definition_of(x)), x))
            tokens.append(("leaf", kept[-1][0]))
        elif is_tagged(x) and x[1] == KEEPER:
            kept.extend(x[3])
            tokens.append(("leaf", x[2]))
        elif t in ("list", "tuple", "dict"):
            tokens.append((t, len(x)))
            pending.extend([(child, depth + 1) for child in (x.items() if t == "dict" else x)])
        else:
            tokens.append(("leaf", x))
    return (TAG, FLATTENED, None, tuple(tokens))

def pack(x, kept):
    t = type(x)
    if t in ATOMS:
        return x

    # The binding leaks the items of every list that it converts, so lists go as tuples.
    if t == "list" and not [None for item in x if type(item) not in ATOMS]:
        return (TAG, LIST, None, tuple(x))
    text = repr(x)
    if "<function " in text or "<built-in " in text or "[...]" in text or "{...}" in text:
        return flatten(x, kept)
    return (TAG, LIST, None, tuple(x)) if t == "list" else x

def unpack(x):
    if type(x) == "tuple" and len(x) == 4 and x[0] == TAG:
        if x[1] == HELD:
            return heap_get(x[2])[x[3]]
        if x[1] == BUILTIN:
            return bound(x[2], "")
    return x

def invoke(handle, name, args, kwargs):
    kept = []
    for key, x in kwargs.items():
        if type(x) not in ATOMS:
            kwargs[key] = pack(x, kept)
    if args:
        args = tuple([x if type(x) in ATOMS else pack(x, kept) for x in args])
    result = host_invoke(handle, name, args, kwargs)
    if kept:
        return keeping(result, tuple(kept))
    return unpack(result) if type(result) == "tuple" else result

def keeping(result, kept):
    if type(result) == "tuple" and not is_tagged(result):
        # provider(init = ...) gives the provider and its raw constructor.
        return ((TAG, KEEPER, host_keeper(result[0]), kept),) + result[1:]
    return (TAG, KEEPER, host_keeper(result), kept)

def bound(handle, name):
    return lambda *args, **kwargs: invoke(handle, name, args, kwargs)

def mapping_method(handle, name):
    def add(*args, **kwargs):
        function = kwargs.pop("map_each", None)
        if function == None:
            return invoke(handle, name, args, kwargs)
        function = _pb_callable(function)
        items = invoke(handle, "items_to_map", args, kwargs)
        definition = definition_of(function)
        if definition and (items == None or definition[2] == 2):
            # Directories have no content yet, so the host calls it when the action runs.
            kwargs["map_each"] = host_function(repr(function), definition)
        elif items == None:
            host_fail("map_each over a directory needs a function that is defined at the top level")
        else:
            kwargs["map_each"] = [function(item) for item in items]
        return invoke(handle, name, args, kwargs)

    return add

def definition_of(function):
    """The slot, name and number of parameters of a top-level function, or None."""
    for definition in host_functions_named(repr(function)):
        if heap_get(definition[0])[definition[1]] == function:
            return definition
    return None

# Structs. Their fields are sorted pairs, so that structs compare and hash by value.

def make_struct(constructor, fields):
    items = tuple(sorted(fields.items()))
    if constructor != _pb_struct:
        constructor = host_check_fields(constructor, tuple(fields))
    return (TAG, STRUCT, constructor, items)

def initialized(constructor, fields):
    host_leave_init()
    if type(fields) != "dict":
        host_fail("the init function of a provider must return a dict, not " + _pb_type(fields))
    return make_struct(constructor, fields)

# One copy for each level of `init` functions that make other providers.
INITIALIZERS = (
    lambda handle, init: lambda *args, **kwargs: initialized(handle, host_enter_init() or init(*args, **kwargs)),
    lambda handle, init: lambda *args, **kwargs: initialized(handle, host_enter_init() or init(*args, **kwargs)),
    lambda handle, init: lambda *args, **kwargs: initialized(handle, host_enter_init() or init(*args, **kwargs)),
    lambda handle, init: lambda *args, **kwargs: initialized(handle, host_enter_init() or init(*args, **kwargs)),
)

def constructing(handle):
    return lambda *args, **fields: host_fail("fields must be given by name") if args else make_struct(handle, fields)

def initializing(rule):
    initializer = host_attr(rule[2], "_initializer")
    function = dict(rule[3])[host_attr(initializer, "function")]

    def declare(*args, **kwargs):
        returned = function(**invoke(initializer, "arguments", (kwargs,), {}))
        kwargs.update(invoke(initializer, "changes", (returned,), {}))
        return invoke(rule[2], "", args, kwargs)

    return declare

def struct_member(x, name):
    for item in x[3]:
        if item[0] == name:
            return item[1]
    if name in ("to_json", "to_proto"):
        return lambda: invoke(host_encoder(name), "", (x,), {})
    return host_no_field(x[2], name, tuple([item[0] for item in x[3]]))

# What desugared code calls.

def _pb_callable(f):
    if type(f) == "function" or not is_special(f):
        return f
    if is_struct(f):
        host_fail("'struct' object is not callable")
    handle = handle_of(f)
    if handle[:1] != b"C":
        return initializing(f) if handle[:1] == b"I" else bound(handle, "")
    if type(f) == "bytes":
        return constructing(handle)
    return INITIALIZERS[min(host_init_depth(), len(INITIALIZERS) - 1)](handle, f[3][0][1])

def _pb_site(f, line, column):
    host_site(line, column)
    return _pb_callable(f)

def _pb_attr(x, name):
    t = type(x)
    if t == "bytes":
        # A File's handle starts with its path.
        if name == "path" and x[:1] == b"F":
            return str(x[1:]).rpartition("\x01")[0]
        x = host_attr(x, name)
        return unpack(x) if type(x) == "tuple" else x
    if t == "tuple" and len(x) == 4 and x[0] == TAG:
        return struct_member(x, name) if x[1] == STRUCT else unpack(host_attr(x[2], name))
    if not hasattr(x, name):
        host_no_member(t, name, tuple(dir(x)))
    if name in BAZEL_METHODS:
        return BAZEL_METHODS[name](x)
    return getattr(x, name)

def _pb_attr_of_attr(x, first, second):
    if type(x) != "bytes":
        return _pb_attr(_pb_attr(x, first), second)
    done, x = host_attr_of_attr(x, first, second)
    if type(x) == "tuple":
        x = unpack(x)
    return x if done else _pb_attr(x, second)

def _pb_method(x, name):
    # A namespace's members may be constructors or held values, which only Starlark can call.
    if type(x) == "bytes" and x[:1] != b"N":
        if name == "add_all" or name == "add_joined":
            return mapping_method(x, name)
        return bound(x, name)
    if type(x) in PLAIN and name not in BAZEL_METHODS:
        return getattr(x, name, None) or _pb_attr(x, name)
    return _pb_callable(_pb_attr(x, name))

def _pb_plain(x):
    if type(x) not in PLAIN and is_special(x):
        return host_fail("'struct' value is not iterable") if is_struct(x) else host_iterate(handle_of(x))
    return x

def _pb_index(x, key):
    if type(x) in PLAIN and type(key) in SCALARS:
        return x[key]
    if not is_special(x):
        if type(x) == "dict" and is_special(key) and key not in x:
            host_fail("key %s not found in dictionary" % _pb_repr(key))
        return x[key]
    if is_struct(x):
        host_fail("'struct' value cannot be indexed")
    return unpack(host_index(handle_of(x), pack(key, [])))

def _pb_in(key, x):
    if type(x) in PLAIN or not is_special(x):
        return key in x
    if is_struct(x):
        host_fail("'in' is not supported on 'struct'")
    return host_contains(handle_of(x), pack(key, []))

def _pb_not_in(key, x):
    return not _pb_in(key, x)

def operate(operator, left, right):
    return host_operate(operator, pack(left, []), pack(right, []))

def _pb_add(left, right):
    if (type(left) in PLAIN and type(right) in PLAIN) or not (is_special(left) or is_special(right)):
        return left + right
    if is_struct(left) and is_struct(right) and left[2] == right[2]:
        for name in dict(left[3]):
            if name in dict(right[3]):
                host_fail("cannot add structs that both have the field '%s'" % name)
        return make_struct(left[2], dict(left[3] + right[3]))
    return operate("+", left, right)

def _pb_or(left, right):
    return operate("|", left, right) if is_special(left) or is_special(right) else left | right

def _pb_iadd(left, right):
    if is_special(left) or is_special(right):
        return _pb_add(left, right)
    left += right
    return left

def _pb_ior(left, right):
    if is_special(left) or is_special(right):
        return _pb_or(left, right)
    left |= right
    return left

def _pb_item(x, key):
    current = _pb_index(x, key)

    def update(operation, operand):
        x[key] = operation(current, operand)

    return update

# Text.

def _pb_repr(x):
    text = repr(x)
    return host_repr(text) if 'b"' in text and type(x) != "string" else text

def _pb_str(x):
    t = type(x)
    if t == "string":
        return x
    return host_text(x) if t == "bytes" else _pb_repr(x)

def _pb_mod(format, operand):
    if type(format) != "string":
        return operate("%", format, operand) if is_special(format) or is_special(operand) else format % operand
    if type(operand) in SCALARS or 'b"' not in repr(operand):
        return format % operand
    values = list(operand) if type(operand) == "tuple" and not is_tagged(operand) else [operand]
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
        if "!r" in format and host_holds_handles(repr((args, kwargs))):
            texts = [(_pb_str(x), _pb_repr(x)) for x in args]
            return host_format(format, tuple(texts), {k: (_pb_str(x), _pb_repr(x)) for k, x in kwargs.items()})
        if "!r" in format:
            return format.format(*args, **kwargs)
        return format.format(
            *[x if type(x) in SCALARS else _pb_str(x) for x in args],
            **{k: x if type(x) in SCALARS else _pb_str(x) for k, x in kwargs.items()}
        )

    return format_values

def join_method(separator):
    def join(elements):
        if is_special(elements) or 'b"' in repr(elements):
            for i, element in enumerate(_pb_plain(elements)):
                if type(element) != "string":
                    host_fail("join: element %d is of type '%s', want string" % (i, _pb_type(element)))
        return separator.join(_pb_plain(elements))

    return join

def message(args, separator):
    return separator.join([host_print_text(x) if type(x) == "bytes" else _pb_str(x) for x in args])

def _pb_print(file, line, column):
    return lambda *args, sep = " ": host_print(file, line, column, message(args, sep))

def _pb_fail(*args, msg = None, attr = None, sep = " "):
    text = message(((msg,) if msg != None else ()) + args, sep)
    host_fail(("attribute %s: " % attr if attr else "") + text)

# Where Bazel's methods take more than starlark-go's, or must not see a tag.
BAZEL_METHODS = {
    "extend": lambda x: lambda items: x.extend(_pb_plain(items)),
    "format": format_method,
    "get": lambda x: lambda key, default = None: x.get(key, default),
    "join": join_method,
    "pop": lambda x: lambda *args, **kwargs: x.pop(*(args + tuple(kwargs.values()))),
    "rsplit": lambda x: lambda sep = None, maxsplit = -1: x.rsplit(sep, maxsplit),
    "setdefault": lambda x: lambda key, default = None: x.setdefault(key, default),
    "split": lambda x: lambda sep = None, maxsplit = -1: x.split(sep, maxsplit),
    "elems": lambda x: lambda: list(x.elems()),
}

# Reflection.

def _pb_type(x):
    if is_special(x):
        return "struct" if is_struct(x) else host_type(handle_of(x))
    return type(x)

def _pb_dir(x):
    if is_special(x):
        return [item[0] for item in x[3]] if is_struct(x) else host_dir(handle_of(x))
    return dir(x)

def _pb_hasattr(x, name):
    if is_special(x):
        return name in _pb_dir(x) if is_struct(x) else host_hasattr(handle_of(x), name)
    return hasattr(x, name)

def _pb_getattr(x, name, *default):
    return default[0] if default and not _pb_hasattr(x, name) else _pb_attr(x, name)

def _pb_enumerate(list, start = 0):
    return enumerate(list, start)

# What the interpreter runs.

def _pb_bindings():
    return [unpack(x) for x in host_arguments()]

def _pb_export(slot, exports):
    heap = heap_put(_pb_heap, slot, exports)
    for name, value in exports.items():
        if is_special(value) and not is_struct(value):
            host_export(handle_of(value), name)
            for handle, function in value[3] if is_tagged(value) else ():
                function_slot = host_store(handle)
                if function_slot != None:
                    heap = heap_put(heap, function_slot, [function])
    return heap

def _pb_call():
    arguments = _pb_bindings()
    return pack(arguments[0](*arguments[1:]), [])

def _pb_read():
    return pack(_pb_bindings()[0], [])

def _pb_call_holding():
    """Runs a function that returns structs and host objects. The structs stay in the heap."""
    arguments = _pb_bindings()
    result = arguments[0](*arguments[1:])
    if result == None:
        result = []
    values = [result] if type(result) not in ("list", "tuple") or is_tagged(result) else list(result)
    slot = host_returned(tuple([
        (is_struct(x), handle_of(x)) if is_special(x) else (False, type(x))
        for x in values
    ]))
    return _pb_heap if slot == None else heap_put(_pb_heap, slot, values)
