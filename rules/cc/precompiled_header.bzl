"""A header that is parsed once for all the sources, of any target, that have the same flags."""

load("//rules/general:depfile.bzl", "INCLUDING")
load("//rules/general:host.bzl", "CLANG_ENV", "PINNED")
load("//rules/general:paths.bzl", "shared_name")
load("//rules/general:words.bzl", "long_arguments", "operand")
load("//rules/shell:runfiles.bzl", "gather_runfiles")
load(":headers.bzl", "repository_roots")
load(":info.bzl", "CcInfo", "extend_compilation_contexts", "extend_linking_contexts")

visibility("//rules/...")

PrecompiledHeaderInfo = provider(
    doc = "A `cc_precompiled_header`.",
    fields = {
        "label": "The target's.",
        "header": "The File.",
        "context": "The `CompilationContext` in which it finds what it includes.",
    },
)

def _cc_precompiled_header(ctx):
    deps = [dep[CcInfo] for dep in ctx.attr.deps]
    context = extend_compilation_contexts(
        [dep.compilation_context for dep in deps],
        public_headers = [ctx.file.hdr],
        quote_includes = repository_roots(ctx),
    )
    return [
        DefaultInfo(runfiles = gather_runfiles(ctx, ctx.attr.deps)),
        CcInfo(compilation_context = context, linking_context = extend_linking_contexts([dep.linking_context for dep in deps])),
        PrecompiledHeaderInfo(label = ctx.label, header = ctx.file.hdr, context = context),
    ]

cc_precompiled_header = rule(
    implementation = _cc_precompiled_header,
    doc = """A header that every C++ source of a target includes first, if the target has this in its own `deps`.

It is compiled once for each set of flags and macros among such targets.""",
    attrs = {
        "hdr": attr.label(doc = "The header.", allow_single_file = True, mandatory = True),
        "deps": attr.label_list(doc = "The libraries whose headers it includes.", providers = [CcInfo]),
    },
    provides = [CcInfo],
)

def precompiled_header_among(deps):
    """Returns the `PrecompiledHeaderInfo` of one of `deps`, or None."""
    found = [dep for dep in deps if PrecompiledHeaderInfo in dep]
    if len(found) > 1:
        fail("deps: a target can have one precompiled header, and %s and %s are two" % (found[0].label, found[1].label))
    return found[0][PrecompiledHeaderInfo] if found else None

def include_as_text(info):
    """Returns the flags with which a compile starts with the header of a `PrecompiledHeaderInfo`, and parses it."""
    return ["-include", operand(info.header.path)]

def include_precompiled(ctx, toolchain, info, flags, inputs, can_prune):
    """Returns the `flags` and `inputs` with which a compile starts from a precompiled header.

    Args:
      ctx: The rule's context.
      toolchain: A `CcToolchainInfo`.
      info: A `PrecompiledHeaderInfo`.
      flags: The compile's flags, as strings, with the search paths of `info` in the place of its own.
      inputs: The files that those name.
      can_prune: Whether a depfile lists all that the compile reads.
    """

    # Clang skips this if the precompiled header has it. Editors cannot read that, and have only this.
    include = include_as_text(info)
    if not can_prune or any([flag.startswith(INCLUDING) for flag in flags]):
        ctx.warn("%s is included as text: with this target's flags it cannot be precompiled" % info.header.short_path)
        return struct(flags = include, inputs = [])

    # Every target with these flags registers this same action, so it runs once.
    arguments = flags + include
    identity = shared_name(ctx, [str(info.label), arguments, [file.path for file in inputs]])
    output = ctx.actions.declare_shareable_artifact("_pch/%s/%s.pch" % (identity, info.header.basename))
    depfile = ctx.actions.declare_shareable_artifact("_pch/%s/%s.d" % (identity, info.header.basename))
    emit = ["-fpch-instantiate-templates", "-Xclang", "-fno-pch-timestamp", "-x", "c++-header", "/dev/null"]
    ctx.actions.run(
        executable = toolchain.clang,
        arguments = [long_arguments(ctx).add_all(arguments)] + emit + ["-o", output.path, "-MD", "-MF", depfile.path],
        inputs = inputs,
        outputs = [output, depfile],
        depfile = depfile,
        depfile_inputs = info.context.headers,
        depfile_attribute = "deps",
        env = CLANG_ENV,
        execution_requirements = PINNED,
        mnemonic = "CppPrecompile",
        progress_message = "Precompiling " + info.header.short_path,
    )
    return struct(flags = ["-Xclang", "-include-pch", "-Xclang", output.path] + include, inputs = [output])
