# Calls to the host. Arguments go as one `repr`, since the binding takes long over each value that it converts.

MAX_NESTING = 200

def has_placeholder(text):
    return "<function " in text or "<built-in " in text

def substitutes(value, kept):
    """What each function in the `repr` of `value` stands for. The user's own go into `kept`, if it is a list."""
    found = []
    pending = [(value, 0)]
    for _ in FOREVER:
        if not pending:
            break
        x, depth = pending.pop()
        t, form = type(x), form_of(x)
        if depth > MAX_NESTING:
            host_fail("this value contains itself, or is nested too deeply")
        children = ()
        if t in FUNCTIONS and kept != None:
            kept.append((host_function(repr(x), definition_of(x)), x))
            found.append(kept[-1][0])
        elif t in FUNCTIONS:
            found.append(None)
        elif form == KEEPER:
            if kept != None:
                kept.extend(x[3]())
            found.append(None)
        elif form == DEPSET:
            maker, order = x[3]()[:2]
            children = depset_items(x)
            found.append(repr((maker, children, order)))
        elif t in ("list", "tuple", "dict"):
            children = x.items() if t == "dict" else x
        pending.extend([(child, depth + 1) for child in reversed(children) if type(child) not in SCALARS])
    return tuple(found)

def pack(x):
    """The two arguments with which the host reads `x`."""
    text = repr(x)
    return text, substitutes(x, []) if has_placeholder(text) else ()

def unpack(x):
    if type(x) != "tuple" or not x or x[0] != TAG:
        return x
    if x[1] == HELD:
        return heap_get(x[2])[x[3]]
    if x[1] == BUILTIN:
        if x[3] == "depset":
            return depset_maker(x[2])
        return analysis_test_maker(x[2]) if x[3] == "analysis_test" else bound(x[2], "")
    return x

def invoke(handle, name, args, kwargs):
    text = repr((args, kwargs) if kwargs else (args,))
    if "<" in text and name in ("run", "run_shell") and type(kwargs.get("resource_set")) in FUNCTIONS:
        inputs = kwargs.get("inputs") or ()
        count = len(depset_items(inputs) if form_of(inputs) == DEPSET else inputs)
        kwargs = kwargs | {"resource_set": kwargs["resource_set"]("linux", count)}
        text = repr((args, kwargs))
    if "<" in text and has_placeholder(text):
        kept = []
        result = host_invoke(handle, name, text, substitutes((args, kwargs), kept))
        if kept:
            return keeping(handle, result, kept)
    else:
        result = host_invoke(handle, name, text)
    return unpack(result) if type(result) == "tuple" else result

def keeping(callee, result, kept):
    # provider(init = ...) gives the provider and its raw constructor.
    is_pair = type(result) == "tuple" and result and not is_tagged(result)
    keeper = handle_of(result[0] if is_pair else result)
    if host_keeps_functions(keeper):
        keeper = (TAG, KEEPER, keeper, box(kept))
        return (keeper,) + result[1:] if is_pair else keeper
    return unpack(result) if callee[0] == COMPILED else host_fail("a function cannot be passed here")

def bound(handle, name):
    return lambda *args, **kwargs: invoke(handle, name, args, kwargs)

def definition_of(function):
    """The slot, name and number of parameters of a top-level function, or None."""
    for definition in host_functions_named(repr(function)):
        if heap_get(definition[0])[definition[1]] == function:
            return definition
    return None

def mapping_method(handle, name):
    """`add_all` or `add_joined`, whose `map_each` runs here unless it must wait for a directory."""

    def add(*args, **kwargs):
        function = kwargs.pop("map_each", None) if kwargs else None
        if function == None:
            return invoke(handle, name, args, kwargs)
        function = _pb_callable(function)
        if args and form_of(args[-1]) == DEPSET:
            items, args = depset_items(args[-1]), args[:-1] + ([],)
        elif args and type(args[-1]) == "list" and "bytes" not in [type(item) for item in args[-1]]:
            items, args = args[-1], args[:-1] + ([],)
        else:
            items = invoke(handle, "items_to_map", args, kwargs)
        definition = definition_of(function)
        if definition and items == None:
            kwargs["map_each"] = host_function(repr(function), definition)
        elif items == None:
            host_fail("map_each over a directory needs a function that is defined at the top level")
        elif definition and definition[2] == 2:
            # It takes a DirectoryExpander, which exists only when the action runs.
            kwargs["map_each"] = host_function(repr(function), definition)
            args = args[:-1] + (items,) if args and args[-1] == [] else args
        else:
            kwargs["map_each"] = [function(item) for item in items]
        return invoke(handle, name, args, kwargs)

    return add

def enter(wrapper, args, kwargs):
    """The call that a macro, a subrule or `ctx.super` makes, alone in a list; or no call."""
    passes_arguments = wrapper[0] == PASSING_WRAPPER
    call = host_enter(wrapper, *pack(((), {}) if passes_arguments else (args, kwargs)))
    if call == None:
        return []
    function, first, named = call
    if not passes_arguments:
        return [(_pb_callable(unpack(function)), first, named)]
    for name in named:
        if name in kwargs:
            host_fail("'%s' is the subrule's own attribute, and cannot be passed to it" % name)
    return [(_pb_callable(unpack(function)), first + args, named | kwargs)]

def left(wrapper, super_of, results):
    for result in results:
        host_leave(wrapper, _pb_type(result))
        return as_list(result) if super_of else result
    return None

def initializing(rule):
    """A rule whose initializers, its own and those of its parents, see the attributes first."""
    handle, functions = handle_of(rule), dict(rule[3]()) if form_of(rule) == KEEPER else {}

    def declare(*args, **kwargs):
        for initializer in host_attr(handle, "_initializers"):
            function = host_attr(initializer, "function")
            function = functions.get(function) or bound(function, "")
            returned = function(**invoke(initializer, "arguments", (kwargs,), {}))
            kwargs.update(invoke(initializer, "changes", (returned,), {}))
        return invoke(handle, "", args, kwargs)

    return declare

# The members that a handle spells out. Each function gives None where it does not.

def file_short_path(x):
    start = file_short_path_start(x)
    return None if start == None else file_path(x)[start:]

def file_extension(x):
    _, dot, extension = file_path(x).rpartition(".")
    return extension if dot and "/" not in extension else ""

SPELLED_OUT = {
    FILE: {
        "basename": lambda x: file_path(x).rpartition("/")[2],
        "extension": file_extension,
        "path": file_path,
        "short_path": file_short_path,
    },
    LABEL: {
        "name": label_name,
        "package": label_package,
        "repo_name": label_repo_name,
        "workspace_root": lambda x: None if label_repo_name(x) else "",
    },
    TARGET: {"label": target_label_bytes},
}

def target_providers(x):
    """The structs among a Target's providers, by constructor, or None if only the host knows them."""
    slot = target_slot(x) if x and x[0] == TARGET else None
    return None if slot == None else heap_get(slot)
