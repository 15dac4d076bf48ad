# A depset of strings, numbers or host objects is the host's. One of structs, tuples or functions stays here,
# as copying them would take time and lose the functions.
# Its box holds [the host's `depset`, order, element type, parts]. A part is a depset or a list of elements,
# and the last is visited first.

ORDERS = {"default": 0, "postorder": 0, "preorder": 0, "topological": 0}
KEPT_HERE = dict(FUNCTIONS, tuple = 0)
NO_ITEMS = b""
SUMMARY_LENGTH = 200

def depset_maker(maker):
    def depset(direct = None, order = "default", *, transitive = None):
        if type(direct) == "list" and direct and type(direct[0]) not in KEPT_HERE and not transitive:
            return invoke(maker, "", (direct, order), None)
        if is_sequence(direct) and is_sequence(transitive) and order in ORDERS:
            if not direct and not transitive:
                return NO_ITEMS
            if direct and type(direct[0]) in KEPT_HERE and not handle_of(direct[0]):
                return make_depset(maker, direct, order, transitive or ())
            for part in transitive or ():
                if type(part) == "tuple" and form_of(part) == DEPSET:
                    return make_depset(maker, direct or (), order, transitive)
        return invoke(maker, "", (direct, order), {"transitive": transitive})

    return depset

def is_sequence(x):
    t = type(x)
    return t == "list" or t == "NoneType" or (t == "tuple" and not is_tagged(x))

def make_depset(maker, direct, order, transitive):
    types = {_pb_type(item): None for item in direct}
    parts = []
    for part in transitive:
        if form_of(part) == DEPSET:
            _, own_order, element_type, _ = part[3]()
            if own_order != order and "default" not in (order, own_order):
                host_fail("a depset of order '%s' cannot take one of order '%s'" % (order, own_order))
            types[element_type] = None
            parts.append(part)
        elif part != NO_ITEMS:
            # The host checks it as it would any other part.
            items = invoke(invoke(maker, "", (None, order), {"transitive": [part]}), "to_list", (), None)
            types[_pb_type(items[0])] = None
            parts.append(reversed(items) if order == "topological" else items)
    if len(types) > 1:
        host_fail("a depset's elements must be of one type, but these are " + " and ".join(sorted(types)))
    element_type = types.keys()[0]
    if element_type in ("depset", "set"):
        invoke(maker, "", (direct,), None)
    if not direct and len(parts) == 1 and type(parts[0]) == "tuple" and parts[0][3]()[1] == order:
        return parts[0]
    if order == "preorder":
        parts = reversed(parts) + [list(direct)]
    elif order == "topological":
        parts = [reversed(direct)] + parts
    else:
        parts = [list(direct)] + reversed(parts)
    return (TAG, DEPSET, host_serial(), box([maker, order, element_type, parts]))

def depset_items(x):
    items, visited, seen, lookalikes = [], {}, {}, {}
    pending = [x]
    for _ in FOREVER:
        if not pending:
            break
        part = pending.pop()
        if type(part) == "list":
            for item in part:
                if form_of(item) == TIGHT_STRUCT or weight_of((item,)) <= MAX_WEIGHT:
                    if item in seen:
                        continue
                    seen[item] = None
                elif is_repeated(item, lookalikes):
                    continue
                items.append(item)
        elif part[2] not in visited:
            visited[part[2]] = None
            pending.extend(part[3]()[3])
    return reversed(items) if x[3]()[1] == "topological" else items

def is_repeated(item, lookalikes):
    """For what cannot be hashed. An item is read whole only if another begins as it does."""
    start = summary(item, SUMMARY_LENGTH)
    if start not in lookalikes:
        lookalikes[start] = [item, {}]
        return False
    first, wholes = lookalikes[start]
    if not wholes:
        wholes[summary(first, len(FOREVER))] = None
    count = len(wholes)
    wholes[summary(item, len(FOREVER))] = None
    return len(wholes) == count

def summary(value, length):
    """The first nodes of `value`, breadth first, as a tuple that can be hashed."""
    nodes = [value]
    for i in range(length):
        if i == len(nodes):
            break
        x = nodes[i]
        t = type(x)
        if t in ATOMS or form_of(x) in (TIGHT_STRUCT, KEEPER, DEPSET):
            continue
        nodes[i] = (t, len(x))
        if form_of(x) == LOOSE_STRUCT:
            names = sorted(x[3])
            nodes[i] = (x[2],) + tuple(names)
            x = [x[3][name] for name in names]
        nodes.extend(x.items() if t == "dict" else x)
    return tuple(nodes[:length])
