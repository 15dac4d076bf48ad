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
            return keeping(result, kept)
    else:
        result = host_invoke(handle, name, text)
    return unpack(result) if type(result) == "tuple" else result

def keeping(result, kept):
    if type(result) == "tuple" and not is_tagged(result):
        # provider(init = ...) gives the provider and its raw constructor.
        return ((TAG, KEEPER, host_keeper(result[0]), box(kept)),) + result[1:]
    return (TAG, KEEPER, host_keeper(handle_of(result)), box(kept))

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
    passes_arguments = wrapper[1] == b"P"
    call = host_enter(wrapper, *pack(((), {}) if passes_arguments else (args, kwargs)))
    if call == None:
        return []
    function, first, named = call
    if not passes_arguments:
        return [(unpack(function), first, named)]
    for name in named:
        if name in kwargs:
            host_fail("'%s' is the subrule's own attribute, and cannot be passed to it" % name)
    return [(unpack(function), first + args, named | kwargs)]

def left(wrapper, super_of, results):
    for result in results:
        host_leave(wrapper, _pb_type(result))
        return as_list(result) if super_of else result
    return None

def initializing(rule):
    """A rule whose initializers, its own and those of its parents, see the attributes first."""
    functions = dict(rule[3]())

    def declare(*args, **kwargs):
        for initializer in host_attr(rule[2], "_initializers"):
            function = functions[host_attr(initializer, "function")]
            returned = function(**invoke(initializer, "arguments", (kwargs,), {}))
            kwargs.update(invoke(initializer, "changes", (returned,), {}))
        return invoke(rule[2], "", args, kwargs)

    return declare

# The members that a handle spells out. Each function gives None where it does not.
# A handle ends with ten characters that tell it from all others. The rest is made by `handle_prefix`.

def file_short_path(x):
    start = str(x[-13:-10])
    return None if start == "---" else str(x[1 + int(start, 10):-14])

def file_extension(x):
    _, dot, extension = str(x[1:-14]).rpartition(".")
    return extension if dot and "/" not in extension else ""

SPELLED_OUT = {
    b"F": {
        "basename": lambda x: str(x[1:-14]).rpartition("/")[2],
        "extension": file_extension,
        "path": lambda x: str(x[1:-14]),
        "short_path": file_short_path,
    },
    b"L": {
        "name": lambda x: str(x[1:-10]).split("\x02")[2],
        "package": lambda x: str(x).split("\x02")[1],
        "repo_name": lambda x: str(x[1:]).split("\x02")[0],
        "workspace_root": lambda x: "" if x[1] == b"\x02" else None,
    },
    b"T": {"label": lambda x: x[8:-10]},
}

def target_providers(x):
    """The structs among a Target's providers, by constructor, or None if only the host knows them."""
    if not x or x[0] != b"T":
        return None
    place = x[1]
    return None if place == b"?" else NO_PROVIDERS if place == b"-" else heap_get(int(str(x[1:8]), 10))

NO_PROVIDERS = {}
