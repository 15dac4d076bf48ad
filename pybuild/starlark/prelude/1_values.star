"""The forms that stand for Bazel's values. wire.py writes them, and layout.py declares their names.

The files of this folder run as one, in the order of their names. Only names that start with `_pb_` stay
visible to other files. Starlark refuses to enter a function twice, so nothing here is recursive, and
nothing here that calls the user's code is used by it.

A host object is a `bytes` handle. Every other value that starlark-go lacks is a tuple that starts with TAG:

    (TAG, LOOSE_STRUCT, constructor, fields)
    (TAG, PREFETCHED, handle, members, slot)      a host object, with members that need no call to the host
    (TAG, TIGHT_STRUCT, constructor, weight, names, *values)
    (TAG, KEEPER, handle, box)                    a host object, and the functions that it was given
    (TAG, DEPSET, serial, box)                    a depset of structs, tuples or functions
    (TAG, SET, None, items)
    (TAG, HELD, slot, key), (TAG, BUILTIN, handle, name)    only on the way from the host

A struct whose provider compiled code has defined is a handle too, unless it was made here and holds a list, a dict
or a function. Equal structs have one handle.

A box is a function that returns its content, so that comparing, hashing and `repr` stop there.
"""

HOST_FORMS = (PREFETCHED, KEEPER, BUILTIN)
SCALARS = {"string": 0, "int": 0, "bool": 0, "NoneType": 0, "float": 0}
FUNCTIONS = {"function": 0, "builtin_function_or_method": 0}
# The types that hold no other value.
ATOMS = dict(SCALARS | FUNCTIONS, bytes = 0, range = 0)
# The types that never stand for something else.
PLAIN = dict(SCALARS, list = 0, dict = 0, range = 0)
FOREVER = range(1 << 30)
# A global is found sooner than a built-in.
type = type

def is_tagged(x):
    return type(x) == "tuple" and x and x[0] == TAG

def is_special(x):
    t = type(x)
    return t == "bytes" or (t == "tuple" and len(x) > 3 and x[0] == TAG)

def form_of(x):
    return x[1] if type(x) == "tuple" and x and x[0] == TAG else None

def is_struct(x):
    return form_of(x) in (LOOSE_STRUCT, TIGHT_STRUCT)

def handle_of(x):
    """The handle of a host object, or None for any other value."""
    t = type(x)
    if t == "bytes":
        return x
    return x[2] if t == "tuple" and x and x[0] == TAG and x[1] in HOST_FORMS else None

def box(content):
    return lambda: content

# The heap. Globals are frozen, so it is a persistent tree that each write replaces.

EMPTY_NODE = [None] * 128

def heap_get(slot):
    return _pb_heap[slot >> 14][slot >> 7 & 127][slot & 127]

def heap_put(heap, slot, value):
    top = (heap or EMPTY_NODE)[:]
    middle = (top[slot >> 14] or EMPTY_NODE)[:]
    leaf = (middle[slot >> 7 & 127] or EMPTY_NODE)[:]
    leaf[slot & 127] = value
    middle[slot >> 7 & 127] = leaf
    top[slot >> 14] = middle
    return top
