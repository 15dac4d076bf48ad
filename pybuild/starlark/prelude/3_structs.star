# Structs compare by value. A tight one, which is all tuples, can be hashed too. But starlark-go walks a
# tuple anew each time that it freezes it, so one that holds many more keeps its fields in a dict.

def weight_of(values):
    """The number of tuples in `values`; more than MAX_WEIGHT if they are too many, or cannot be hashed."""
    weight = 1
    pending = [values]
    for _ in FOREVER:
        for x in pending.pop():
            t = type(x)
            if t in ATOMS:
                continue
            if t != "tuple":
                return MAX_WEIGHT + 1
            if not x or x[0] != TAG:
                weight += 1
                pending.append(x)
            elif x[1] == TIGHT_STRUCT:
                weight += x[3]
            elif x[1] not in (KEEPER, DEPSET, BUILTIN):
                return MAX_WEIGHT + 1
        if not pending or weight > MAX_WEIGHT:
            break
    return weight

def make_struct(constructor, fields):
    weight = weight_of(fields.values())
    if weight > MAX_WEIGHT:
        return (TAG, LOOSE_STRUCT, constructor, fields)
    names = sorted(fields)
    return (TAG, TIGHT_STRUCT, constructor, weight, tuple(names)) + tuple([fields[name] for name in names])

def fields_of(x):
    return x[3] if x[1] == LOOSE_STRUCT else dict(zip(x[4], x[5:]))

def constructing(handle):
    constructor, names, is_compiled = (handle, None, False) if handle == _pb_struct else host_constructor(handle)
    allowed = None if names == None else {name: None for name in names}

    def construct(*args, **fields):
        if args:
            host_fail("fields must be given by name")
        if allowed != None:
            for name in fields:
                if name not in allowed:
                    host_check_fields(handle, tuple(fields))
        made = make_struct(constructor, fields)
        if is_compiled and made[1] == TIGHT_STRUCT and not has_placeholder(repr(made)):
            return host_shared(repr(made))
        return made

    return construct

def initialized(constructor, fields):
    if type(fields) != "dict":
        host_fail("the init function of a provider must return a dict, not " + _pb_type(fields))
    host_leave_init(constructor, "\x01".join(fields))
    return make_struct(constructor, dict(fields))

def missing_field(x, name):
    if name in ("to_json", "to_proto"):
        return lambda: invoke(host_encoder(name), "", (x,), {})
    return host_no_field(x[2], name, tuple(fields_of(x)))

def add_structs(left, right):
    if left[2] != right[2]:
        host_fail("cannot add the instances of two different providers")
    for name in fields_of(left):
        if name in fields_of(right):
            host_fail("cannot add structs that both have the field '%s'" % name)
    return make_struct(left[2], fields_of(left) | fields_of(right))
