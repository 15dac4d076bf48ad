"""Turns sources into objects."""

load("//rules/cc/registered:actions.bzl", "compile_objects")
load("//rules/general:defaults.bzl", "yield_to")
load("//rules/general:depfile.bzl", "run_clang", "screen_flags")
load("//rules/general:host.bzl", "CLANG_ENV", "names_absolute_path", "pinned_if")
load("//rules/general:paths.bzl", "fit_name")
load("//rules/general:words.bzl", "foldable", "long_arguments", "operand")
load(":features.bzl", "feature_flags")
load(":layering.bzl", "CHECKING", "can_trim", "module_flags", "trim_module_map", "trimming_inputs", "write_module_map")
load(":precompiled_header.bzl", "include_as_text", "include_precompiled")
load(":shortcut.bzl", "shortcut_for")

visibility("//rules/...")

_LANGUAGES = {
    "c": "c",
    "C": "c++",
    "c++": "c++",
    "cc": "c++",
    "cpp": "c++",
    "cxx": "c++",
    "s": "assembler",
    "asm": "assembler",
    "S": "assembler-with-cpp",
}

def language_of(source):
    """Returns clang's name for the language of a File, or None."""
    return _LANGUAGES.get(source.extension)

def compile_flags(toolchain, language):
    """Returns the toolchain's flags for `"c"`, `"c++"` or assembly, as a list."""
    if language == "c++":
        return toolchain.cxx_flags
    return toolchain.c_flags if language == "c" else toolchain.assembler_flags

def include_flags(ctx, context, *, required = True):
    """Returns an `Args` with the search paths and macros of a `CompilationContext`, and its `required_flags` if asked."""
    args = long_arguments(ctx)
    for values, form in [
        (context.required_flags if required else None, "%s"),
        (context.defines, "-D%s"),
        (context.local_defines, "-D%s"),
        (context.quote_includes, "-iquote%s"),
        (context.includes, "-I%s"),
        (context.system_includes, "-isystem%s"),
        (context.external_includes, "-isystem%s"),
    ]:
        if values:
            args.add_all(values, format_each = form)
    return args

def _precompiling_flags(own, header):
    """Is `include_flags`, as a list: the macros of one `CompilationContext`, and the search paths of another."""
    return [
        option + value
        for option, values in [
            ("-D", own.defines),
            ("-D", own.local_defines),
            ("-iquote", header.quote_includes),
            ("-I", header.includes),
            ("-isystem", header.system_includes),
            ("-isystem", header.external_includes),
        ]
        for value in values.to_list()
    ]

def _foldable(ctx, flags):
    """Returns `flags` in a form that can go into a response file."""
    if not flags or [flag for flag in flags if type(flag) != "string"]:
        return flags
    return foldable(ctx, flags)

def _options(ctx, toolchain, language, features, defaults, includes, flags):
    """Returns the `arguments` for all sources of a language, whether a depfile `lists_reads`, the `requirements` and the `env`."""
    stages = toolchain.stages.languages[language]
    own = screen_flags(ctx, flags)

    # Even `-x` comes first, so that every flag of the user's has the last word.
    ours = ["-x", language] + stages.base + features.mode + defaults + features.compile + stages.code
    before = yield_to(ours, stages.given + own.kept)
    is_pinned = stages.user.is_pinned and own.is_pinned

    # What assembly takes from the host with `.include` or `.incbin` is in no depfile.
    if is_pinned and language.startswith("assembler"):
        is_pinned = not names_absolute_path(stages.given + own.kept)
    return struct(
        arguments = before + [includes] + stages.user.kept + _foldable(ctx, own.kept),
        before_includes = before,
        after_includes = stages.user.kept + own.kept,
        lists_reads = stages.user.can_prune and own.can_prune and language != "assembler",
        trims_map = "layering_check" in ctx.features and can_trim(before + stages.user.kept + own.kept),
        requirements = pinned_if(is_pinned),
        # Only a flag of the user's, such as `--coverage`, can make clang record its folder.
        env = CLANG_ENV if stages.given or own.kept else None,
    )

def _compile(ctx, toolchain, source, output, options, headers, inputs, mnemonic = "CppCompile", more_flags = [], shortcut = None):
    path = operand(source.path)
    run_clang(
        ctx,
        executable = toolchain.clang,
        arguments = options.arguments + more_flags + ["-c", path, "-o", output.path],
        inputs = [source] + inputs,
        headers = headers,
        output = output,
        prune = options.lists_reads,
        env = options.env,
        execution_requirements = options.requirements,
        shortcut = shortcut,
        shortcut_source = source,
        mnemonic = mnemonic,
        progress_message = "Compiling " + path,
    )

def compile_source(ctx, toolchain, source, output, context, *, flags = [], defaults = [], inputs = []):
    """Compiles one C, C++, OpenCL C or assembly file. Only the headers that it reads can make it run again.

    Args:
      ctx: The rule's context.
      toolchain: A `CcToolchainInfo`.
      source: The File to compile.
      output: The File to write: an object, or bitcode when `flags` or `defaults` has `-emit-llvm`.
      context: The `CompilationContext` that holds the headers.
      flags: Flags that follow, and so override, the toolchain's.
      defaults: The rule's own choices. They override the mode, and yield to the typed target and to `--copt`.
      inputs: Other files that the compiler reads.
    """
    language = "cl" if source.extension == "cl" else language_of(source)
    if not language:
        fail("%s is not a C, C++, OpenCL C or assembly source" % source.short_path)
    if toolchain.registered:
        fail("compile_source needs clang: take the toolchain from TOOLCHAIN_ATTRS, or call cc_common.compile")
    if "layering_check" in ctx.features:
        ctx.warn("the feature 'layering_check' has no effect on this kind of rule")
    features = feature_flags(ctx, toolchain, bitcode = "-emit-llvm" in defaults + flags)
    includes = include_flags(ctx, context, required = False)
    options = _options(ctx, toolchain, language, features, defaults + context.required_flags.to_list(), includes, flags)
    _compile(ctx, toolchain, source, output, options, context.headers, inputs, "OpenClCompile" if language == "cl" else "CppCompile")

def _declare_objects(ctx, toolchain, name, sources):
    prefix, extension = toolchain.file_names["object_file"]
    objects, seen = [], {}
    for source in sources:
        stem = fit_name(source.basename.rpartition(".")[0])
        seen[stem] = seen.get(stem, 0) + 1
        folder = name if seen[stem] == 1 else "%s/%d" % (name, seen[stem])
        objects.append(ctx.actions.declare_file("_objs/%s/%s%s%s" % (folder, prefix, stem, extension)))
    return objects

def compile_sources(ctx, toolchain, name, sources, context, *, own, direct, copts = [], conlyopts = [], cxxopts = [], inputs = [], precompiled = None):
    """Compiles each of `sources` into `_objs/<name>/`, and returns the objects.

    C++ sources start from `precompiled`, a `PrecompiledHeaderInfo`, if there is one. For `layering_check`,
    `own` is the `CompilationContext` with the target's own headers, and `direct` has those of its dependencies.
    """
    if not sources:
        return []
    objects = _declare_objects(ctx, toolchain, name, sources)
    flags = {"c": copts + conlyopts, "c++": copts + cxxopts}
    cpp = ctx.fragments.cpp
    if toolchain.registered:
        if cpp.fast_recompile:
            ctx.warn("--fast_recompile has no effect: only pybuild's own clang precompiles includes")
        units = [
            struct(
                source = source,
                output = output,
                language = language_of(source),
                flags = flags.get(language_of(source), copts) + cpp.per_file_copts(ctx.label, source),
            )
            for source, output in zip(sources, objects)
        ]
        compile_objects(ctx, toolchain, name, units, context, inputs = inputs, precompiled = precompiled, own = own, direct = direct)
        return objects

    features, includes = feature_flags(ctx, toolchain), include_flags(ctx, context, required = False)
    required = context.required_flags.to_list() if context.required_flags else []
    module_map = write_module_map(ctx, name, context, own = own, direct = direct) if "layering_check" in ctx.features else None
    mapped = trimming_inputs(own, direct) if module_map else None
    options, header = {}, None
    for source, output in zip(sources, objects):
        language = language_of(source)
        if language not in options:
            options[language] = _options(ctx, toolchain, language, features, required, includes, flags.get(language, copts))
        chosen, more_flags, more_inputs = options[language], [], inputs
        special = cpp.per_file_copts(ctx.label, source) if cpp.has_per_file_copts else []
        if special:
            chosen = _options(ctx, toolchain, language, features, required, includes, flags.get(language, copts) + special)
        if module_map and language in flags:
            trimmed = trim_module_map(ctx, toolchain, module_map, source, output, mapped, chosen.trims_map)
            more_flags, more_inputs = CHECKING + module_flags(ctx, trimmed), inputs + [trimmed]
        if precompiled and language == "c++" and special:
            # Precompiling costs more than it saves for flags that only one file has.
            more_flags = more_flags + include_as_text(precompiled)
        elif precompiled and language == "c++":
            if not header:
                words = chosen.before_includes + _precompiling_flags(context, precompiled.context) + chosen.after_includes
                header = include_precompiled(ctx, toolchain, precompiled, words + (CHECKING if module_map else []), inputs, chosen.lists_reads)
            more_flags, more_inputs = more_flags + header.flags, more_inputs + header.inputs
        shortcut = None
        if cpp.fast_recompile and language == "c++" and source.is_source:
            shortcut = shortcut_for(ctx, toolchain, source, chosen.before_includes + chosen.after_includes, chosen.lists_reads)
        _compile(ctx, toolchain, source, output, chosen, context.headers, more_inputs, "CppCompile", more_flags, shortcut)
    return objects
