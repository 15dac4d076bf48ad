"""cc_binary and cc_test."""

load("//rules/general:host.bzl", "BY_PROCESSOR")
load("//rules/shell:runfiles.bzl", "PROGRAM_ATTRS", "TEST_ATTRS", "gather_runfiles", "run_environment")
load(":flags.bzl", "file_name", "links_statically")
load(":info.bzl", "CcInfo", "create_linker_input")
load(":link.bzl", "link_inputs")
load(":shared_library.bzl", "DYNAMIC_DEPS", "choose_linker_inputs")
load(":sources.bzl", "SOURCE_ATTRS", "cc_infos", "compile_target", "is_shared_library", "link_options")
load(":toolchain.bzl", "find_toolchain")

visibility("//rules/...")

def _output_name(ctx, toolchain):
    name = ctx.label.name
    if ctx.attr.linkshared:
        return name if is_shared_library(name) else file_name(toolchain, "dynamic_library", name)
    return file_name(toolchain, "executable", name.removesuffix(toolchain.file_names["executable"][1]))

def _cc_program(ctx):
    toolchain = find_toolchain(ctx)
    compiled = compile_target(ctx, toolchain)
    output = ctx.actions.declare_file(_output_name(ctx, toolchain))
    deps = ctx.attr.deps + ([ctx.attr.malloc] if ctx.attr.malloc else [])
    prebuilt = create_linker_input(owner = ctx.label, libraries = compiled.libraries)
    linkopts, inputs = link_options(ctx)
    loaded = link_inputs(
        ctx,
        toolchain,
        output,
        compiled.objects,
        [prebuilt] + choose_linker_inputs(ctx, cc_infos(deps)),
        linkopts = linkopts,
        inputs = inputs,
        shared = ctx.attr.linkshared,
        prefer_static = links_statically(ctx) or "fully_static_link" in ctx.features or "-static" in linkopts,
        keep_debug = compiled.has_debug,
    )
    return [
        DefaultInfo(
            executable = output,
            files = depset([output]),
            runfiles = gather_runfiles(ctx, deps + ctx.attr.dynamic_deps + ctx.attr.srcs, [output] + loaded),
        ),
        CcInfo(compilation_context = compiled.context),
        OutputGroupInfo(
            compilation_outputs = depset(compiled.objects),
            # On Linux a shared library is its own interface.
            interface_library = depset([output] if ctx.attr.linkshared else []),
        ),
        run_environment(ctx),
    ] + compiled.coverage + _may_compile_for_its_processor(ctx, loaded)

def _may_compile_for_its_processor(ctx, loaded):
    """LLVM's JIT does so unless it is told otherwise."""
    has_jit = hasattr(ctx.attr, "shard_count") and any([file.basename.startswith("libLLVM") for file in loaded])
    return [testing.ExecutionInfo(BY_PROCESSOR)] if has_jit else []

def _attributes(linkstatic):
    return SOURCE_ATTRS | {
        "dynamic_deps": DYNAMIC_DEPS,
        "linkshared": attr.bool(doc = "Whether to make the shared library `lib<name>.so`, rather than a program."),
        "linkstatic": attr.bool(
            default = linkstatic,
            doc = "Whether to link the archives of `deps`. Otherwise each is loaded as a shared library.",
        ),
        "malloc": attr.label(providers = [CcInfo], doc = "A library that replaces the allocator."),
        "stamp": attr.int(values = [-1, 0, 1], doc = "It has no effect, since no library has a `linkstamp`."),
    }

cc_binary = rule(
    implementation = _cc_program,
    doc = "A C or C++ program, or a shared library.",
    attrs = _attributes(linkstatic = True) | PROGRAM_ATTRS,
    executable = True,
    fragments = ["cpp"],
)

cc_test = rule(
    implementation = _cc_program,
    doc = "A C or C++ program that passes by exiting with 0.",
    attrs = _attributes(linkstatic = False) | TEST_ATTRS,
    test = True,
    fragments = ["cpp"],
)
