"""Clang's answers to `cc_common`, in the shape of a `cc_toolchain`'s `EnabledFeatures`."""

load(":features.bzl", "feature_flags", "is_known_feature")
load(":flags.bzl", "link_mode_flags")

visibility("//rules/...")

_LANGUAGES = {"assemble": "assembler", "c++-compile": "c++", "c-compile": "c", "preprocess-assemble": "assembler-with-cpp"}
_LINKS = ("c++-link-executable", "c++-link-dynamic-library", "c++-link-nodeps-dynamic-library")
_ARCHIVE = "c++-link-static-library"

def _words(variables, name, *patterns):
    """Returns `patterns` for the variable's value, or for each of its values."""
    values = variables.get(name)
    values = [] if values == None else [values] if type(values) == "string" else values
    return [pattern.replace("{}", value) for value in values for pattern in patterns]

def _compile_line(features, stages, variables):
    base = [flag for flag in stages.base if flag != "-fPIC" or variables.get("pic") != None]

    # The caller may compile CUDA, and ptxas refuses the table that this asks for.
    code = [flag for flag in stages.code if flag != "-faddrsig"]
    return (
        base + features.mode + features.compile + code +
        _words(variables, "preprocessor_defines", "-D{}") +
        _words(variables, "includes", "-include", "{}") +
        _words(variables, "quote_include_paths", "-iquote", "{}") +
        _words(variables, "include_paths", "-I{}") +
        _words(variables, "system_include_paths", "-isystem", "{}") +
        _words(variables, "user_compile_flags", "{}") +
        _words(variables, "source_file", "-c", "{}") +
        _words(variables, "output_file", "-o", "{}")
    )

def _runtime_flags(toolchain, shared):
    """The C++ runtime, in a way that suits C too, and wherever the objects stand on the line."""
    if not toolchain.runs_here:
        return []
    if not toolchain.own_runtime:
        return ["-lstdc++", "-lm"]

    # A program must run where the toolchain is not, and a shared library has the runtime of its program.
    runtime = ["-lstdc++"] if shared else ["-static-libgcc", "-l:libstdc++.a"]
    return runtime + ["-lm", "-lpthread", "-ldl"]

def _link_line(features, toolchain, shared, variables):
    # Other build systems compile C and link it in one command, which `--driver-mode=g++` would take for C++.
    driver = [flag for flag in toolchain.stages.link if flag != "--driver-mode=g++"]
    return (
        driver + link_mode_flags(features.modes, strips = variables.get("strip_debug_symbols") != None) +
        (["-shared"] if shared else []) +
        [flag for flag in features.link if not (shared and flag == "-static")] +
        _words(variables, "output_execpath", "-o", "{}") +
        _words(variables, "runtime_library_search_directories", "-Xlinker", "-rpath=$ORIGIN/{}") +
        _words(variables, "library_search_directories", "-L{}") +
        _words(variables, "user_link_flags", "{}") +
        _words(variables, "linker_param_file", "@{}") +
        _runtime_flags(toolchain, shared)
    )

def clang_features(ctx, toolchain):
    """Returns a struct with the methods of `EnabledFeatures`. `ctx` has the features that were asked for."""

    def is_enabled(name):
        if name in ("pic", "supports_pic", "supports_dynamic_linker") or has_action(name):
            return True
        return (name in ctx.features or name == toolchain.mode) and name not in ctx.disabled_features and is_known_feature(name)

    def has_action(action):
        return action in _LANGUAGES or action in _LINKS or action in (_ARCHIVE, "strip")

    def tool(action):
        if not has_action(action):
            fail("the toolchain has no enabled action_config for '%s'" % action)
        return {_ARCHIVE: toolchain.ar_executable, "strip": toolchain.strip_executable}.get(action, toolchain.compiler_executable)

    def command_line(action, variables):
        if action in _LANGUAGES:
            return _compile_line(feature_flags(ctx, toolchain), toolchain.stages.languages[_LANGUAGES[action]], variables)
        if action in _LINKS:
            return _link_line(feature_flags(ctx, toolchain), toolchain, action != _LINKS[0], variables)
        if action == _ARCHIVE:
            return ["rcsD"] + _words(variables, "output_execpath", "{}") + _words(variables, "linker_param_file", "@{}")
        if action == "strip":
            return ["-S", "-p"] + _words(variables, "output_file", "-o", "{}") + _words(variables, "stripopts", "{}") + _words(variables, "input_file", "{}")
        return []

    return struct(
        command_line = command_line,
        environment = lambda action, variables: {},
        execution_requirements = lambda action: [],
        has_action = has_action,
        is_enabled = is_enabled,
        tool = tool,
    )
