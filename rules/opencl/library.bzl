"""Device libraries: bitcode that kernels link."""

load("//rules/general:checked_outputs.bzl", "with_dependencies")
load("//rules/llvm:loading.bzl", "load_plugins", "plugins_attribute")
load("//rules/general:coverage.bzl", "coverage_providers")
load(":compile.bzl", "ANY_CODE_OBJECT", "ASSEMBLE_ATTRS", "COMPILE_ATTRS", "as_bitcode", "compile_sources", "preprocessor_for", "user_flags")
load(":device.bzl", "LIBRARY_DEVICE_ATTRS", "any_chip", "library_device")
load(":info.bzl", "INTERFACE_ATTRS", "OpenClInfo", "opencl_info")
load(":modules.bzl", "LINK_ATTRS", "PASS_ATTRS", "link", "link_needed", "run_passes")
load(":prepare_builtins.bzl", "PREPARE_BUILTINS_ATTRS", "prepare_builtins")
load(":tools.bzl", "scratch_file")

visibility("//rules/...")

def _opencl_bc_lib_impl(ctx):
    device = library_device(ctx)
    library = ctx.outputs.out or ctx.actions.declare_file("%s.%s.bc" % (ctx.label.name, device.arch))
    info = opencl_info(ctx, ctx.attr.deps, library)
    flags = ANY_CODE_OBJECT if device.arch == "amdgcn" else []
    preprocessor = preprocessor_for(ctx, info, info.headers, user_flags(ctx)) if ctx.files.internal_link_libs else None
    internal = [as_bitcode(ctx, device, file, preprocessor) for file in ctx.files.internal_link_libs]

    modules = compile_sources(ctx, device, info, flags, ctx.files.builtin_bitcode, load_plugins(ctx, "clang"))
    linked = link(ctx, modules, scratch_file(ctx, "linked"))
    internalized = link_needed(ctx, linked, internal, scratch_file(ctx, "internalized"))
    prepare_builtins(ctx, _run_passes(ctx, internalized), library)
    return [DefaultInfo(files = depset([library])), OutputGroupInfo(**with_dependencies(ctx.attr.deps, [library])), info] + coverage_providers(ctx, ["srcs"])

def _run_passes(ctx, module):
    debug = ctx.var["COMPILATION_MODE"] == "dbg"
    passes = [name for name in ctx.attr.passes if not (debug and name == "strip")]
    return run_passes(ctx, module, passes, "optimized", load_plugins(ctx, "opt")) if passes else module

opencl_bc_lib = rule(
    doc = """A device library, `<name>.amdgcn.bc`.

Each source is compiled by clang; llvm-link joins them and then takes in what they need of
`internal_link_libs`; opt strips the result; and every public definition becomes `linkonce_odr`, so that
a kernel keeps only what it calls.""",
    implementation = _opencl_bc_lib_impl,
    attrs = COMPILE_ATTRS | INTERFACE_ATTRS | LIBRARY_DEVICE_ATTRS | LINK_ATTRS | PASS_ATTRS | PREPARE_BUILTINS_ATTRS | {
        "builtin_bitcode": attr.label_list(
            doc = "Bitcode, such as an `llvm_link`'s, from which clang copies what each source calls.",
            allow_files = [".bc"],
        ),
        "chip_specific": attr.bool(
            doc = "Whether to compile for the target's own chip and features. Otherwise one build serves all chips.",
        ),
        "internal_link_libs": attr.label_list(
            doc = "Libraries of which the needed parts are linked in and made private.",
            allow_files = [".bc", ".ll"],
        ),
        "out": attr.output(doc = "Another name for the library's file."),
        "passes": attr.string_list(
            doc = "What opt runs on the linked library. `-c dbg` leaves out `strip`.",
            default = ["strip"],
        ),
        "plugins": plugins_attribute("`llvm_plugin` targets, which clang loads for each source and opt for `passes`."),
    },
    cfg = any_chip,
    fragments = ["cpp"],
    provides = [OpenClInfo],
)

def _opencl_headers_impl(ctx):
    return [OutputGroupInfo(**with_dependencies(ctx.attr.deps)), opencl_info(ctx, ctx.attr.deps)]

opencl_headers = rule(
    doc = "Headers, include folders, macros and other libraries, to share through `deps`.",
    implementation = _opencl_headers_impl,
    attrs = INTERFACE_ATTRS,
    provides = [OpenClInfo],
)

def _llvm_link_impl(ctx):
    device = library_device(ctx)
    output = ctx.outputs.out or ctx.actions.declare_file(ctx.label.name + ".bc")
    info = opencl_info(ctx, [])
    preprocessor = preprocessor_for(ctx, info, info.headers)
    link(ctx, [as_bitcode(ctx, device, source, preprocessor) for source in ctx.files.srcs], output)
    return [DefaultInfo(files = depset([output]))]

llvm_link = rule(
    doc = "Links LLVM assembly and bitcode into `<name>.bc` and no more, as for `builtin_bitcode`.",
    implementation = _llvm_link_impl,
    cfg = any_chip,
    attrs = ASSEMBLE_ATTRS | LIBRARY_DEVICE_ATTRS | LINK_ATTRS | {
        "srcs": attr.label_list(
            doc = "LLVM assembly (.ll), which is given the device's triple, and bitcode (.bc).",
            allow_files = [".ll", ".bc"],
            allow_empty = False,
            mandatory = True,
        ),
        "defines": attr.string_list(doc = "Macros, as NAME or NAME=VALUE, for the .ll files that use the preprocessor."),
        "hdrs": attr.label_list(doc = "Files that they may include.", allow_files = True),
        "includes": attr.string_list(doc = "Folders, relative to the package, that they search."),
        "out": attr.output(doc = "Another name for the linked file."),
    },
)
