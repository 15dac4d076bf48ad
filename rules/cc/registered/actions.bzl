"""Compiles, archives and links with a `cc_toolchain`, by giving its features the variables of each action."""

load("//rules/cc:features.bzl", "is_satisfied_anyway")
load("//rules/cc:flags.bzl", "links_statically", "strips_debug")
load("//rules/cc:layering.bzl", "can_trim", "module_name", "trim_module_map", "trimming_inputs", "write_module_map")
load("//rules/cc:precompiled_header.bzl", "include_as_text")
load("//rules/cc:sanitizers.bzl", "SANITIZERS", "UNSUPPORTED_SANITIZERS")
load("//rules/general:depfile.bzl", "screen_flags")
load("//rules/general:host.bzl", "CLANG_ENV", "link_depfile")
load("//rules/general:words.bzl", "long_arguments", "operand")

visibility("//rules/...")

_COMPILE_ACTIONS = {"assembler": "assemble", "assembler-with-cpp": "preprocess-assemble", "c": "c-compile", "c++": "c++-compile"}

# A toolchain may have these, but they need actions or variables that pybuild lacks.
_NOT_CARRIED_OUT = ("coverage", "fdo_instrument", "fdo_optimize", "generate_linkmap", "header_modules", "parse_headers", "per_object_debug_info")

def configure(toolchain, requested, unsupported):
    """Returns the `EnabledFeatures` of a `cc_toolchain`."""
    registered = toolchain.registered
    return registered.features.configure(
        registered.always_requested + list(requested),
        list(unsupported) + ([] if registered.module_map else ["module_maps"]),
    )

def _linking_mode(ctx):
    """Returns the feature that says how a program takes its libraries, in a list. Other targets have none."""
    if not hasattr(getattr(ctx, "attr", None), "linkshared"):
        return []
    return ["static_linking_mode" if links_statically(ctx) else "dynamic_linking_mode"]

def enabled_features(ctx, toolchain):
    """Returns the `EnabledFeatures` for a target, and names those that it asks for in vain."""
    enabled, label = configure(toolchain, ctx.features + _linking_mode(ctx), ctx.disabled_features), toolchain.registered.label
    for name in ctx.features:
        if name in _NOT_CARRIED_OUT:
            ctx.warn("the feature '%s' has no effect: the C++ rules do not have it" % name)
        elif enabled.is_enabled(name) or is_satisfied_anyway(name) or name == "llvm_assertions":
            continue
        elif name in SANITIZERS or name in UNSUPPORTED_SANITIZERS:
            fail("the toolchain %s does not enable the feature '%s'" % (label, name))
        else:
            ctx.warn("the feature '%s' has no effect: the toolchain %s does not enable it" % (name, label))
    return enabled

def makes_shared_libraries(ctx, toolchain):
    """Whether a `cc_library` has a shared form."""
    return enabled_features(ctx, toolchain).is_enabled("supports_dynamic_linker")

def _run(ctx, toolchain, enabled, action, variables, *, words = None, tags = [], **options):
    words = enabled.command_line(action, variables) if words == None else words
    tool = enabled.tool(action)
    ctx.actions.run(
        # Without a slash it would be looked for in $PATH.
        executable = tool if "/" in tool else "./" + tool,
        arguments = [long_arguments(ctx).add_all(words)] if toolchain.registered.supports_param_files else words,
        env = CLANG_ENV | enabled.environment(action, variables),
        use_default_shell_env = True,
        execution_requirements = {name: "" for name in enabled.execution_requirements(action) + tags},
        **options
    )

def _layering(ctx, toolchain, enabled, name, context, own, direct):
    """Returns the variables with which a toolchain's features check the layering, and the map if they use it."""
    if not enabled.is_enabled("module_maps"):
        return {}, None
    system = toolchain.registered.module_map
    from_cwd = enabled.is_enabled("module_map_home_cwd")
    written = write_module_map(ctx, name, context, own = own, direct = direct, from_cwd = from_cwd, uses = ["crosstool"])
    variables = {"module_name": module_name(ctx), "module_map_file": written.path, "dependent_module_map_files": [system.path]}
    return variables, written if enabled.is_enabled("use_module_maps") or enabled.is_enabled("layering_check") else None

def compile_objects(ctx, toolchain, name, units, context, *, inputs, precompiled, own, direct):
    """Compiles `units`: each has a `source`, its `language`, its `output` and the target's `flags` for it."""
    registered, cpp = toolchain.registered, ctx.fragments.cpp
    enabled = enabled_features(ctx, toolchain)
    layering, module_map = _layering(ctx, toolchain, enabled, name, context, own, direct)
    mapped = trimming_inputs(own, direct) if module_map else None
    shared = layering | {
        "framework_include_paths": [],
        "include_paths": context.includes.to_list(),
        "pic": "" if enabled.is_enabled("supports_pic") or cpp.force_pic() else None,
        "preprocessor_defines": context.defines.to_list() + context.local_defines.to_list(),
        "quote_include_paths": context.quote_includes.to_list(),
        "system_include_paths": context.system_includes.to_list() + context.external_includes.to_list(),
        "sysroot": toolchain.sysroot,
    }
    first = {"c": cpp.copts + cpp.conlyopts, "c++": cpp.copts + cpp.cxxopts}
    if precompiled:
        ctx.warn("%s is included as text: only pybuild's own clang precompiles it" % precompiled.header.short_path)
        first["c++"] += include_as_text(precompiled)
    required = context.required_flags.to_list() + (["-UNDEBUG"] if "llvm_assertions" in ctx.features else [])

    for unit in units:
        source, output, action = unit.source, unit.output, _COMPILE_ACTIONS[unit.language]
        flags = screen_flags(ctx, required + registered.target_flags + first.get(unit.language, cpp.copts) + unit.flags)
        variables = shared | {"output_file": output.path, "source_file": operand(source.path), "user_compile_flags": flags.kept}
        maps = []
        if module_map:
            trimmed = trim_module_map(ctx, toolchain, module_map, source, output, mapped, can_trim(flags.kept))
            maps = [trimmed, registered.module_map]
            variables["module_map_file"] = maps[0].path
        if flags.can_prune and unit.language != "assembler":
            variables["dependency_file"] = output.path + ".d"

        # A toolchain's `-MMD` would leave out the system's headers, and any that `-isystem` finds.
        words = ["-MD" if word == "-MMD" else word for word in enabled.command_line(action, variables)]
        writes_depfile = "dependency_file" in variables and output.path + ".d" in " ".join(words) and not enabled.is_enabled("no_dotd_file")
        depfile = ctx.actions.declare_file(output.basename + ".d", sibling = output) if writes_depfile else None
        _run(
            ctx,
            toolchain,
            enabled,
            action,
            variables,
            words = words,
            inputs = [source] + inputs + maps,
            tools = registered.compiler_files if unit.language in first else registered.as_files,
            outputs = [output, depfile] if depfile else [output],
            depfile = depfile,
            depfile_inputs = context.headers,
            depfile_attribute = "hdrs",
            # gcc leaves out a header that equals an earlier one under `#pragma once`.
            tags = ["partial-depfile"],
            mnemonic = "CppCompile",
            progress_message = "Compiling " + source.path,
        )

def _entry(kind, name, is_whole_archive = False):
    return struct(type = kind, name = name, is_whole_archive = is_whole_archive)

def _object_entries(objects):
    return [_entry("object_file", operand(file.path)) for file in objects]

def _library_entry(file, is_static, alwayslink):
    name = file.basename
    if is_static:
        return _entry("static_library", operand(file.path), alwayslink)
    if name.startswith("lib") and name.endswith(".so"):
        return _entry("dynamic_library", name[3:-3])
    return struct(type = "versioned_dynamic_library", name = name, path = file.path, is_whole_archive = False)

def archive_objects(ctx, toolchain, output, objects):
    """Writes `objects` into the archive `output`."""
    _run(
        ctx,
        toolchain,
        enabled_features(ctx, toolchain),
        "c++-link-static-library",
        {"libraries_to_link": _object_entries(objects), "output_execpath": output.path},
        inputs = objects,
        tools = toolchain.registered.ar_files,
        outputs = [output],
        mnemonic = "CppArchive",
        progress_message = "Archiving " + output.short_path,
    )

def runtime_libraries(ctx, toolchain, prefer_static):
    """Returns the toolchain's own C++ runtime if a link needs it, as a list of files, and whether it is static."""
    registered = toolchain.registered
    if not enabled_features(ctx, toolchain).is_enabled("static_link_cpp_runtimes"):
        return [], True
    if prefer_static or not registered.dynamic_runtime:
        return registered.static_runtime, True
    return registered.dynamic_runtime, False

def link_objects(ctx, toolchain, action, output, objects, *, libraries = [], search_path = [], flags, inputs, keep_debug):
    """Links a program or a shared library.

    Args:
      ctx: The rule's context.
      toolchain: The `CcToolchainInfo` of a `cc_toolchain`.
      action: Bazel's name for the kind of link.
      output: The File to write.
      objects: A list of objects.
      libraries: For each library, its File, whether that is an archive, and whether it is linked whole.
      search_path: Where `output` looks for libraries, relative to its own folder.
      flags: The user's flags.
      inputs: All other files that the link reads.
      keep_debug: Whether a flag of the user's asks for debug information.
    """
    variables = {
        "force_pic": "" if ctx.fragments.cpp.force_pic() else None,
        "is_cc_test": hasattr(getattr(ctx, "attr", None), "shard_count"),
        "libraries_to_link": _object_entries(objects) + [_library_entry(*library) for library in libraries],
        "library_search_directories": {file.dirname or ".": None for file, is_static, _ in libraries if not is_static}.keys(),
        "linkstamp_paths": [],
        "output_execpath": output.path,
        "runtime_library_search_directories": search_path,
        "runtime_solib_name": None if action == "c++-link-executable" else output.basename,
        "strip_debug_symbols": "" if strips_debug(ctx.fragments.cpp, [toolchain.mode], keep_debug) else None,
        "sysroot": toolchain.sysroot,
        "user_link_flags": flags,
    }
    enabled = enabled_features(ctx, toolchain)
    words = enabled.command_line(action, variables)
    depfile = link_depfile(ctx, output, words, "ld")
    _run(
        ctx,
        toolchain,
        enabled,
        action,
        variables,
        words = words + ["-Xlinker", "--dependency-file=" + depfile.path] if depfile else words,
        inputs = objects + inputs,
        tools = toolchain.registered.linker_files,
        outputs = [output, depfile] if depfile else [output],
        depfile = depfile,
        mnemonic = "CppLink",
        progress_message = "Linking " + output.short_path,
    )
