# Bazel's `set`, around a dict. Being a tuple it is always true, so conditions are desugared to test for this.

_pb_empty_set = (TAG, SET, None, {})

def _pb_truth(x):
    """`x`, or a false value in place of an empty set."""
    return x[3] if x == _pb_empty_set else x

def _pb_truths(x):
    x = _pb_plain(x)
    return [_pb_truth(item) for item in x] if type(x) in ("list", "tuple") and _pb_empty_set in x else x

def items_of(collection):
    return {item: None for item in _pb_plain(collection)}

def _pb_set(elements = ()):
    return (TAG, SET, None, items_of(elements))

def unite(items, *others):
    for other in others:
        items.update(items_of(other))

def intersect(items, *others):
    for other in others:
        wanted = items_of(other)
        subtract(items, [item for item in items if item not in wanted])

def subtract(items, *others):
    for other in others:
        for item in items_of(other):
            items.pop(item, None)

def toggle(items, other):
    for item in items_of(other):
        if item in items:
            items.pop(item)
        else:
            items[item] = None

def changed_copy(change):
    def method(items, *others):
        copy = dict(items)
        change(copy, *others)
        return (TAG, SET, None, copy)

    return method

def remove_item(items, item):
    if item not in items:
        host_fail("element %s not found in set" % _pb_repr(item))
    items.pop(item)

def is_subset(items, other):
    wanted = items_of(other)
    return all([item in wanted for item in items])

SET_METHODS = {
    "add": lambda items, item: items.setdefault(item),
    "clear": lambda items: items.clear(),
    "difference": changed_copy(subtract),
    "difference_update": subtract,
    "discard": lambda items, item: items.pop(item, None),
    "intersection": changed_copy(intersect),
    "intersection_update": intersect,
    "isdisjoint": lambda items, other: not any([item in items for item in items_of(other)]),
    "issubset": is_subset,
    "issuperset": lambda items, other: is_subset(items_of(other), items),
    "pop": lambda items: items.popitem()[0] if items else host_fail("set is empty"),
    "remove": remove_item,
    "symmetric_difference": changed_copy(toggle),
    "symmetric_difference_update": toggle,
    "union": changed_copy(unite),
    "update": unite,
}
SET_OPERATORS = {"|": unite, "&": intersect, "-": subtract, "^": toggle}

def set_method(x, name):
    if name not in SET_METHODS:
        host_no_member("set", name, tuple(SET_METHODS))
    return lambda *args: SET_METHODS[name](x[3], *args)
