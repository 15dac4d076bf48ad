# Operators, and the guards that keep starlark-go from taking a tagged value for a tuple.

def _pb_plain(x):
    """What starlark-go may iterate over, or measure, in place of `x`."""
    if type(x) in PLAIN or not is_special(x):
        return x
    if form_of(x) == SET:
        return x[3]
    return host_iterate(refusing(x))

def refusing(x):
    """The handle of `x`, or of a host object that refuses the same operations in the same words."""
    if form_of(x) == DEPSET:
        return NO_ITEMS
    handle = handle_of(x)
    return host_refuser(_pb_type(x)) if handle == None else handle

def _pb_sequence(x):
    """What may be sliced or repeated."""
    if type(x) not in PLAIN and is_special(x):
        host_fail("'%s' value is not a sequence" % _pb_type(x))
    return x

def _pb_mapping(x):
    if type(x) == "dict":
        return x
    if type(x) == "bytes" and host_type(x) == "dict":
        return dict(invoke(x, "items", (), None))
    return list(x[3]) if form_of(x) == SET else _pb_plain(x)

def _pb_rows(rows, *paths):
    """For a loop that unpacks so many values that a tagged tuple would fit. A path leads to such a pattern."""
    rows = _pb_plain(rows)
    for row in rows:
        for path in paths:
            x = row
            for position in path:
                x = x[position] if type(x) in ("list", "tuple") and position < len(x) else None
            if is_tagged(x):
                host_fail("a value of type '%s' cannot be unpacked here" % _pb_type(x))
    return rows

def _pb_ordered(x):
    """An operand of `<`. Files and labels have an order, which their handles keep."""
    if type(x) not in PLAIN and is_special(x) and (type(x) != "bytes" or x[:1] not in (FILE, LABEL)):
        host_fail("'%s' values have no order" % _pb_type(x))
    return x

def _pb_sortable(x):
    x = _pb_plain(x)
    if type(x) in ("list", "tuple", "dict") and len(x) > 1:
        for first in x:
            _pb_ordered(first)
            break
    return x

def _pb_index(x, key):
    t = type(x)
    if t == "bytes":
        provider = handle_of(key)
        if provider and provider[0] == CONSTRUCTOR:
            providers = target_providers(x)
            if providers and provider in providers:
                return providers[provider]
    elif t == "dict":
        if type(key) not in SCALARS and key not in x:
            host_fail("key %s not found in dictionary" % _pb_repr(key))
        return x[key]
    elif t != "tuple" or not x or x[0] != TAG:
        return x[key]
    return unpack(host_index(refusing(x), *pack(handle_of(key) or key)))

def _pb_in(key, x):
    t = type(x)
    if t in PLAIN:
        return (t != "range" or type(key) == "int") and key in x
    if t == "bytes":
        provider = handle_of(key)
        providers = target_providers(x) if provider and provider[0] == CONSTRUCTOR else None
        if providers != None:
            return provider in providers
    elif not is_tagged(x):
        return key in x
    elif x[1] == SET:
        return key in x[3]
    return host_contains(refusing(x), *pack(handle_of(key) or key))

def _pb_equal(left, right):
    """A struct that was made here may equal one that only has a handle."""
    if left == right:
        return True
    handle, other = (left, right) if type(left) == "bytes" else (right, left)
    return type(other) == "tuple" and type(handle) == "bytes" and is_struct(other) and host_equal(handle, *pack(other))

def _pb_unequal(left, right):
    return not _pb_equal(left, right)

def _pb_not_in(key, x):
    return not _pb_in(key, x)

def operate(operator, left, right, in_place = False):
    """One operand at least is not starlark-go's own."""
    if form_of(left) == SET and form_of(right) == SET and operator in SET_OPERATORS:
        result = left if in_place else _pb_set(left)
        SET_OPERATORS[operator](result[3], right)
        return result
    if operator == "+" and is_struct(left) and is_struct(right):
        return add_structs(left, right)
    if handle_of(left) == None and handle_of(right) == None:
        host_fail("unsupported binary operation: %s %s %s" % (_pb_type(left), operator, _pb_type(right)))
    return host_operate(operator, *pack((left, right)))

def _pb_add(left, right):
    if (type(left) in PLAIN and type(right) in PLAIN) or not (is_special(left) or is_special(right)):
        return left + right
    return operate("+", left, right)

def _pb_sub(left, right):
    return left - right if type(left) in PLAIN and type(right) in PLAIN else operate("-", left, right)

def _pb_or(left, right):
    return left | right if type(left) in PLAIN and type(right) in PLAIN else operate("|", left, right)

def _pb_and(left, right):
    return left & right if type(left) in PLAIN and type(right) in PLAIN else operate("&", left, right)

def _pb_xor(left, right):
    return left ^ right if type(left) in PLAIN and type(right) in PLAIN else operate("^", left, right)

def _pb_iadd(left, right):
    if type(left) not in PLAIN or type(right) not in PLAIN:
        if type(left) == "list" and form_of(right) == SET:
            right = right[3]
        elif is_special(left) or is_special(right):
            return operate("+", left, right)
    left += right
    return left

def _pb_ior(left, right):
    if type(left) not in PLAIN or type(right) not in PLAIN:
        return operate("|", left, right, True)
    left |= right
    return left

def _pb_isub(left, right):
    return left - right if type(left) in PLAIN and type(right) in PLAIN else operate("-", left, right, True)

def _pb_iand(left, right):
    return left & right if type(left) in PLAIN and type(right) in PLAIN else operate("&", left, right, True)

def _pb_ixor(left, right):
    return left ^ right if type(left) in PLAIN and type(right) in PLAIN else operate("^", left, right, True)

def _pb_imul(left, right):
    return _pb_sequence(left) * _pb_sequence(right)

def _pb_item(x, key):
    current = _pb_index(x, key)

    def update(operation, operand):
        x[key] = operation(current, operand)

    return update

# A call of one of these by its name has its arguments guarded where it stands. These are for every other use.

def guarded(function, guard):
    return lambda *args, **kwargs: function(*[guard(x) for x in args], **kwargs)

def candidates(args, key):
    values = args[0] if len(args) == 1 else args
    return _pb_plain(values) if key else _pb_sortable(values)

_pb_all = guarded(all, _pb_truths)
_pb_any = guarded(any, _pb_truths)
_pb_bool = guarded(bool, _pb_truth)
_pb_dict = guarded(dict, _pb_mapping)
_pb_len = guarded(len, _pb_plain)
_pb_list = guarded(list, _pb_plain)
_pb_reversed = guarded(reversed, _pb_plain)
_pb_tuple = guarded(tuple, _pb_plain)
_pb_zip = guarded(zip, _pb_plain)

def _pb_max(*args, key = None):
    return max(candidates(args, key), key = _pb_key(key))

def _pb_min(*args, key = None):
    return min(candidates(args, key), key = _pb_key(key))

def _pb_sorted(iterable, key = None, reverse = False):
    return sorted(candidates([iterable], key), key = _pb_key(key), reverse = reverse)

def _pb_enumerate(list, start = 0):
    return enumerate(_pb_plain(list), start)

def _pb_hash(value):
    return hash(value) if type(value) == "string" else host_fail("hash() takes a string, not " + _pb_type(value))

def _pb_bytes(*args, **kwargs):
    host_fail("name 'bytes' is not defined")
