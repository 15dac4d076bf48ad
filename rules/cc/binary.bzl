"""cc_binary and cc_test."""

load("//rules/shell:runfiles.bzl", "PROGRAM_ATTRS", "TEST_ATTRS", "gather_runfiles", "run_environment")
load(":info.bzl", "CcInfo", "create_linker_input")
load(":link.bzl", "library_file_name", "link_inputs")
load(":shared_library.bzl", "DYNAMIC_DEPS", "choose_linker_inputs")
load(":sources.bzl", "SOURCE_ATTRS", "cc_infos", "compile_target", "is_shared_library", "link_options")
load(":toolchain.bzl", "find_toolchain")

def _output_name(ctx):
    name = ctx.label.name
    return library_file_name(name, "so") if ctx.attr.linkshared and not is_shared_library(name) else name

def _cc_program(ctx):
    toolchain = find_toolchain(ctx)
    compiled = compile_target(ctx, toolchain)
    output = ctx.actions.declare_file(_output_name(ctx))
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
        prefer_static = ctx.attr.linkstatic or "fully_static_link" in ctx.features or "-static" in linkopts,
    )
    return [
        DefaultInfo(
            executable = output,
            files = depset([output]),
            runfiles = gather_runfiles(ctx, deps + ctx.attr.dynamic_deps + compiled.loading, [output] + loaded),
        ),
        CcInfo(compilation_context = compiled.context),
        OutputGroupInfo(compilation_outputs = depset(compiled.objects)),
        run_environment(ctx),
    ]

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
