"""The default toolchain: stock LLVM, and a runtime that runs HPVM-C on the CPU."""

load("//rules/cc:info.bzl", "CcInfo")
load("//rules/cc:toolchain.bzl", "TOOLCHAIN_ATTRS", "compilation_context", "compile_source", "find_toolchain", "link")
load("//rules/general:words.bzl", "double_quoted", "long_arguments", "operand")
load(":toolchain.bzl", "HpvmToolchainInfo")

visibility("//rules/...")

# The runtime's rounding to half precision and its checks for NaN need exact arithmetic.
_RUNTIME_FLAGS = ["-O2", "-fno-exceptions", "-fno-fast-math", "-emit-llvm"]

def _compile(ctx, tools, program):
    backend = tools.backends[program.codegen_target]
    own, linked, optimized = [
        ctx.actions.declare_file("_hpvm/%s/%s.bc" % (ctx.label.name, stage))
        for stage in ("program", "linked", "optimized")
    ]

    defines = program.defines + (["HPVM_CONF_FILE=" + double_quoted(program.conf_path)] if program.conf_path else [])
    compile_source(
        ctx,
        tools.cc,
        program.source,
        own,
        compilation_context(ctx, [], headers = program.headers + tools.headers, defines = defines),
        # HPVM's own benchmarks leave variables unused.
        defaults = ["-O3", "-fno-exceptions", "-Wno-unused-variable", "-emit-llvm"],
        flags = ["-iquote" + folder for folder in program.includes] + ["-I" + tools.include] + program.copts,
    )

    modules = [own] + program.bitcode + backend.modules
    ctx.actions.run(
        executable = tools.llvm_link,
        arguments = ["-o", linked.path, long_arguments(ctx).add_all([operand(module.path) for module in modules])],
        inputs = modules,
        outputs = [linked],
        mnemonic = "HpvmLink",
        progress_message = "Joining %s with the HPVM runtime" % program.output.short_path,
    )

    # Each module is already optimized by itself; what is left is to do so across them.
    ctx.actions.run(
        executable = tools.opt,
        arguments = ["-passes=internalize,lto<O1>", "-internalize-public-api-list=main", linked.path, "-o", optimized.path],
        inputs = [linked],
        outputs = [optimized],
        mnemonic = "HpvmOptimize",
        progress_message = "Optimizing " + program.output.short_path,
    )

    # Here -O2 is for the code generator alone.
    linkopts = ["-O2", "-Xclang", "-disable-llvm-passes"] + program.linkopts
    return link(ctx, tools.cc, program.output, [optimized], backend.deps, linkopts = linkopts)

def _runtime_modules(ctx, sources, deps):
    context = compilation_context(ctx, deps, headers = ctx.files.hdrs + ctx.files.private_hdrs)
    modules = []
    for source in sources:
        module = ctx.actions.declare_file("_hpvm/%s/%s.bc" % (ctx.label.name, source.basename))
        compile_source(ctx, find_toolchain(ctx), source, module, context, flags = _RUNTIME_FLAGS + ["-I" + ctx.files.hdrs[0].dirname])
        modules.append(module)
    return modules

def _hpvm_cpu_toolchain(ctx):
    onednn = [ctx.attr.onednn[CcInfo]]
    common = _runtime_modules(ctx, ctx.files.srcs, [])
    tools = struct(
        cc = find_toolchain(ctx),
        llvm_link = ctx.file._llvm_link,
        opt = ctx.file._opt,
        headers = ctx.files.hdrs,
        include = ctx.files.hdrs[0].dirname,
        backends = {
            "tensor": struct(modules = common + _runtime_modules(ctx, ctx.files.tensor_srcs, []), deps = []),
            "cudnn": struct(modules = common + _runtime_modules(ctx, ctx.files.cudnn_srcs, onednn), deps = onednn),
        },
    )
    return [platform_common.ToolchainInfo(hpvm = HpvmToolchainInfo(compile = _compile, tools = tools, test_requirements = {}))]

hpvm_cpu_toolchain = rule(
    implementation = _hpvm_cpu_toolchain,
    doc = "Compiles the CPU runtime to bitcode, and programs against it.",
    attrs = {
        "hdrs": attr.label_list(doc = "The headers that programs include, all in one folder.", allow_files = [".h"]),
        "private_hdrs": attr.label_list(doc = "The runtime's own headers.", allow_files = [".h"]),
        "srcs": attr.label_list(doc = "The runtime's sources for both targets.", allow_files = [".cc"]),
        "tensor_srcs": attr.label_list(doc = "Its sources for `tensor`.", allow_files = [".cc"]),
        "cudnn_srcs": attr.label_list(doc = "Its sources for `cudnn`.", allow_files = [".cc"]),
        "onednn": attr.label(doc = "The library that stands in for cuDNN.", providers = [CcInfo]),
        "_llvm_link": attr.label(default = "@llvm//:llvm-link", executable = True, cfg = "exec", allow_single_file = True),
        "_opt": attr.label(default = "@llvm//:opt", executable = True, cfg = "exec", allow_single_file = True),
    } | TOOLCHAIN_ATTRS,
    fragments = ["cpp"],
)
