"""Finds how the workspace's C and C++ sources are compiled, and puts that as clang-tidy needs it."""

load("//rules/general:host.bzl", "stays_pinned")

visibility("//rules/...")

CompilesInfo = provider(doc = "The compiles of a target and of its dependencies.", fields = {"actions": "A depset of them."})

# Those of the C++ rules, of their form for several `targets`, and of `llvm_plugin`.
_DEPENDENCIES = ["actual", "code", "deps", "dynamic_deps", "implementation_deps"]

# These would have to be built, and concern only the compiler.
_BY_PRODUCTS = ("pch", "cppmap")
_DROPPED = ("-MD", "-fmodules-decluse", "-fmodules-strict-decluse", "-fno-canonical-system-headers")
_DROPPED_STARTS = ("-fmodule-map-file=", "-fmodule-name=")

def _compiles(target, ctx):
    own = [] if target.label.repo_name else [action for action in target.actions if action.mnemonic == "CppCompile"]
    deps = []
    for name in _DEPENDENCIES:
        value = getattr(ctx.rule.attr, name, [])
        deps += value if type(value) == "list" else [value]
    inherited = [dep[CompilesInfo].actions for dep in deps if type(dep) == "Target" and CompilesInfo in dep]
    return [CompilesInfo(actions = depset(own, transitive = inherited))]

compiles_aspect = aspect(implementation = _compiles, attr_aspects = _DEPENDENCIES)

def _is_in_workspace(folder):
    return not folder.startswith(("/", "=", "external/", "pybuild-out/"))

def _for_clang_tidy(argv):
    kept, skip = [], 0
    for word, following in zip(argv, argv[1:] + [""]):
        if skip:
            skip -= 1
        elif word == "-Xclang" and following == "-include-pch":
            # The command also includes the header's text.
            skip = 3
        elif word in ("-MF", "-o"):
            skip = 1
        elif word.startswith("-isystem") and _is_in_workspace(word.removeprefix("-isystem") or following):
            # `includes` makes system headers of the project's own, and clang-tidy passes over those.
            kept.append("-I" + word.removeprefix("-isystem"))
        elif word not in _DROPPED and not word.startswith(_DROPPED_STARTS):
            kept.append(word)
    return kept

def describe(action):
    """Returns a compile's `source`, `command` and `inputs`, whether a depfile `lists_reads`, and whether it `is_pinned`.

    For assembly and generated sources it returns None.
    """
    argv = action.argv
    inputs = {file.path: file for file in action.inputs.to_list() if file.extension not in _BY_PRODUCTS}
    named = [inputs.get(word.removeprefix("./")) for before, word in zip(argv, argv[1:]) if before == "-c"]
    source = named[-1] if named else None
    if not source or not source.is_source or source.owner.repo_name or source.extension in ("S", "asm", "s"):
        return None
    lists_reads = "-MD" in argv
    return struct(
        source = source,
        command = _for_clang_tidy(argv),
        inputs = inputs.values(),
        lists_reads = lists_reads,
        is_pinned = lists_reads and argv[0] in inputs and inputs[argv[0]].in_installation and stays_pinned(argv),
    )
