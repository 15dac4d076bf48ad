"""The default toolchain: stock LLVM, and a runtime that runs HPVM-C on the CPU."""

load("//rules/cc:info.bzl", "CcInfo")
load("//rules/cc:toolchain.bzl", "TOOLCHAIN_ATTRS", "compilation_context", "compile_source", "find_toolchain", "link")
load("//rules/general:host.bzl", "PINNED")
load("//rules/general:words.bzl", "double_quoted", "long_arguments", "operand")
load(":toolchain.bzl", "HpvmToolchainInfo")

visibility("//rules/...")

# `Tensor::host_data` is a property.
_HEADER_FLAGS = ["-fdeclspec"]

# The runtime's rounding to half precision and its checks for NaN need exact arithmetic.
_RUNTIME_FLAGS = _HEADER_FLAGS + ["-O2", "-fno-exceptions", "-fno-fast-math"]

# runtime/kernels.cc chooses its vector code by these, and that decides the last bits of a result.
_TEST_REQUIREMENTS = PINNED | {"depends-on-processor:" + feature: "" for feature in ("avx2", "avx512f", "fma")}

def _intermediate(ctx, name):
    return ctx.actions.declare_file("_hpvm/%s/%s" % (ctx.label.name, name))

def _include_folder(ctx):
    """The outermost of the headers' folders."""
    return min([header.dirname for header in ctx.files._hdrs])

def _join(ctx, tools, program, own):
    """Returns one module, of the program's `own` and its `bitcode`."""
    linked, optimized = _intermediate(ctx, "linked.bc"), _intermediate(ctx, "optimized.bc")
    modules = [own] + program.bitcode
    ctx.actions.run(
        executable = tools.llvm_link,
        arguments = ["-o", linked.path, long_arguments(ctx).add_all([operand(module.path) for module in modules])],
        inputs = modules,
        outputs = [linked],
        execution_requirements = PINNED,
        mnemonic = "HpvmLink",
        progress_message = "Joining %s with its bitcode" % program.output.short_path,
    )

    # Each module is already optimized by itself; what is left is to do so across them.
    ctx.actions.run(
        executable = tools.opt,
        arguments = ["-passes=internalize,lto<O1>", "-internalize-public-api-list=main", linked.path, "-o", optimized.path],
        inputs = [linked],
        outputs = [optimized],
        execution_requirements = PINNED,
        mnemonic = "HpvmOptimize",
        progress_message = "Optimizing " + program.output.short_path,
    )
    return optimized

def _compile(ctx, tools, program):
    defines = list(program.defines)
    if program.conf_path:
        defines.append("HPVM_CONF_FILE=" + double_quoted(program.conf_path))
    includes = ["-iquote" + folder for folder in program.includes] + ["-I" + tools.include, "-idirafter%s/fallback" % tools.include]
    if program.bitcode:
        includes += ["-include", tools.include + "/for_bitcode.h"]
    module = _intermediate(ctx, "program.bc")
    compile_source(
        ctx,
        tools.cc,
        program.source,
        module,
        compilation_context(ctx, [], headers = program.headers + tools.headers, defines = defines),
        # HPVM's own benchmarks leave variables unused.
        defaults = ["-O3", "-fno-exceptions", "-Wno-unused-variable", "-emit-llvm"],
        flags = _HEADER_FLAGS + includes + program.copts,
    )
    if program.bitcode:
        module = _join(ctx, tools, program, module)

    # Here -O2 is for the code generator alone.
    linkopts = ["-O2", "-Xclang", "-disable-llvm-passes"] + program.linkopts
    backend = tools.backends[program.codegen_target]
    return link(ctx, tools.cc, program.output, [module] + backend.objects, backend.deps, linkopts = linkopts)

def _runtime_object(ctx, sources, deps = []):
    """Compiles `sources` as one, since reading the C++ library's headers would take half the time of each.

    The result is machine code, so that no program has to optimize it again.
    """
    last, others = sources[-1], sources[:-1]
    context = compilation_context(ctx, deps, headers = ctx.files._hdrs + ctx.files._private_hdrs + others)
    flags = _RUNTIME_FLAGS + ["-I" + _include_folder(ctx)] + [word for source in others for word in ("-include", source.path)]
    output = _intermediate(ctx, last.basename + ".o")
    compile_source(ctx, find_toolchain(ctx), last, output, context, flags = flags)
    return output

def _hpvm_cpu_toolchain(ctx):
    deps = [dep[CcInfo] for dep in ctx.attr.cudnn_deps]
    common = _runtime_object(ctx, ctx.files._srcs)
    kernels = [_runtime_object(ctx, [source]) for source in ctx.files._kernel_srcs]
    tools = struct(
        cc = find_toolchain(ctx),
        llvm_link = ctx.file._llvm_link,
        opt = ctx.file._opt,
        headers = ctx.files._hdrs,
        include = _include_folder(ctx),
        backends = {
            "tensor": struct(objects = [common, _runtime_object(ctx, ctx.files._tensor_srcs)] + kernels, deps = []),
            "cudnn": struct(objects = [common] + [_runtime_object(ctx, [source], deps) for source in ctx.files.cudnn_srcs], deps = deps),
        },
    )
    return [platform_common.ToolchainInfo(hpvm = HpvmToolchainInfo(compile = _compile, tools = tools, test_requirements = _TEST_REQUIREMENTS))]

hpvm_cpu_toolchain = rule(
    implementation = _hpvm_cpu_toolchain,
    doc = "Compiles the runtime, and programs against it.",
    attrs = {
        "cudnn_srcs": attr.label_list(doc = "The sources that implement runtime/backend.h for `cudnn`.", allow_files = [".cc"]),
        "cudnn_deps": attr.label_list(doc = "The C++ libraries that they call.", providers = [CcInfo]),
        "_hdrs": attr.label(default = Label(":program_headers")),
        "_kernel_srcs": attr.label(default = Label(":kernel_sources")),
        "_private_hdrs": attr.label(default = Label(":runtime_headers")),
        "_srcs": attr.label(default = Label(":runtime_sources")),
        "_tensor_srcs": attr.label(default = Label(":tensor_sources")),
        "_llvm_link": attr.label(default = "@llvm//:llvm-link", executable = True, cfg = "exec", allow_single_file = True),
        "_opt": attr.label(default = "@llvm//:opt", executable = True, cfg = "exec", allow_single_file = True),
    } | TOOLCHAIN_ATTRS,
    fragments = ["cpp"],
)
