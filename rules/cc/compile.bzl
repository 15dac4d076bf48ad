"""Turns sources into objects."""

load("//rules/general:words.bzl", "operand")
load(":features.bzl", "feature_flags")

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

def include_flags(ctx, context):
    """Returns an `Args` with the search paths and macros of a `CompilationContext`."""
    args = ctx.actions.args()
    args.add_all(context.defines, format_each = "-D%s")
    args.add_all(context.local_defines, format_each = "-D%s")
    args.add_all(context.quote_includes, format_each = "-iquote%s")
    args.add_all(context.includes, format_each = "-I%s")
    args.add_all(context.system_includes, format_each = "-isystem%s")
    return args

def _compile(ctx, toolchain, source, output, language, headers, includes, flags, inputs):
    path = operand(source.path)
    arguments = compile_flags(toolchain, language) + [includes] + flags
    arguments += ["-c", "-x", language, path, "-o", output.path]
    outputs, pruning = [output], {}
    if language != "assembler":
        depfile = ctx.actions.declare_file(output.basename + ".d", sibling = output)

        # -MMD would leave out the headers that are found through `includes`.
        arguments += ["-MD", "-MF", depfile.path]
        outputs.append(depfile)
        pruning = {"depfile": depfile, "depfile_inputs": headers, "depfile_attribute": "hdrs"}
    ctx.actions.run(
        executable = toolchain.clang,
        arguments = arguments,
        # Assembly has `.include` and `.incbin`, which no depfile records.
        inputs = [source] + inputs if language in ("c", "c++") else depset([source] + inputs, transitive = [headers]),
        outputs = outputs,
        mnemonic = "CppCompile",
        progress_message = "Compiling " + path,
        **pruning
    )

def compile_source(ctx, toolchain, source, output, context, *, flags = [], inputs = []):
    """Compiles one C, C++ or assembly file. Only the headers that it reads can make it run again.

    Args:
      ctx: The rule's context.
      toolchain: A `CcToolchainInfo`.
      source: The File to compile.
      output: The File to write: an object, or bitcode when `flags` has `-emit-llvm`.
      context: The `CompilationContext` that holds the headers.
      flags: Flags that follow, and so override, the toolchain's.
      inputs: Other files that the compiler reads.
    """
    includes = include_flags(ctx, context)
    _compile(ctx, toolchain, source, output, language_of(source), context.headers, includes, flags, inputs)

def compile_sources(ctx, toolchain, name, sources, context, *, copts = [], conlyopts = [], cxxopts = [], inputs = []):
    """Compiles each of `sources` into `_objs/<name>/`, and returns the objects."""
    if not sources:
        return []
    includes = include_flags(ctx, context)
    copts = feature_flags(ctx).compile + copts
    flags = {"c": copts + conlyopts, "c++": copts + cxxopts}
    objects, seen = [], {}
    for source in sources:
        stem = source.basename.rpartition(".")[0]
        seen[stem] = seen.get(stem, 0) + 1
        folder = name if seen[stem] == 1 else "%s/%d" % (name, seen[stem])
        output = ctx.actions.declare_file("_objs/%s/%s.o" % (folder, stem))
        language = language_of(source)
        _compile(ctx, toolchain, source, output, language, context.headers, includes, flags.get(language, copts), inputs)
        objects.append(output)
    return objects
