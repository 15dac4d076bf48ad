# What the interpreter runs. `_pb_frozen` holds the arguments that it has frozen; the host gives any others.

def _pb_bindings():
    return [unpack(x) for x in host_arguments()]

def _pb_export(slot, exports):
    heap = heap_put(_pb_heap, slot, exports)
    for name, value in exports.items():
        if handle_of(value):
            host_export(handle_of(value), name)
        if form_of(value) == KEEPER:
            heap = storing(heap, value[3]())
    return heap

def storing(heap, kept):
    for handle, function in kept:
        slot = host_store(handle)
        if slot != None:
            heap = heap_put(heap, slot, [function])
    return heap

def _pb_keep(slot):
    return heap_put(_pb_heap, slot, _pb_frozen)

def _pb_call():
    arguments = _pb_bindings()
    return pack(arguments[0](*arguments[2:], **arguments[1]))

def _pb_copy():
    """The functions in the value go into the heap, so that the host can call them."""
    value, kept = _pb_bindings()[0], []
    text = repr(value)
    host_copied(text, substitutes(value, kept) if has_placeholder(text) else ())
    return storing(_pb_heap, kept)

def as_list(result):
    if result == None:
        return []
    return [result] if type(result) not in ("list", "tuple") or is_tagged(result) else list(result)

def report_returned(values):
    return host_returned(repr([[x[2]] if is_struct(x) else handle_of(x) or _pb_type(x) for x in values]))

def _pb_call_holding():
    """Runs a function that returns structs and host objects. The structs stay in the heap."""
    values = as_list(unpack(_pb_frozen[0])(*_pb_frozen[1:]))
    slot = report_returned(values)
    return _pb_heap if slot == None else heap_put(_pb_heap, slot, {x[2]: x for x in values if is_struct(x)})

def analysis_test_maker(handle):
    """Its implementation may be a closure, which is lost when the BUILD file ends. So that is run again."""

    def analysis_test(name, implementation, *args, **kwargs):
        if host_is_resumed():
            report_returned([x for x in as_list(implementation(*_pb_frozen[1:])) if not is_struct(x)])
            host_finish()
        invoke(handle, "", (name, implementation) + args, kwargs)

    return analysis_test
