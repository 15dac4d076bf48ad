"""Kernels: linked against device libraries and compiled to machine code."""

load("//rules/general:defaults.bzl", "last_value", "yield_to")
load("//rules/general:host.bzl", "CLANG_ENV")
load("//rules/llvm:loading.bzl", "declare_options", "load_plugins", "plugins_attribute")
load("//rules/target:fan_out.bzl", "FAN_OUT_ATTRS", "per_target", "target_variants")
load("//rules/general:coverage.bzl", "coverage_providers")
load(":compile.bzl", "COMPILE_ATTRS", "FLUSH_SUBNORMALS", "MODULES", "compile_sources", "user_flags")
load(":device.bzl", "NVPTX_EXTENSIONS", "kernel_device")
load(":fork_server.bzl", "through_fork_server")
load(":info.bzl", "ChipsInfo", "INTERFACE_ATTRS", "opencl_info")
load(":link_kernel.bzl", "KERNEL_LINK_ATTRS", "keep_kernels", "link_libraries")
load(":modules.bzl", "link", "run_passes")
load(":tools.bzl", "llvm_program", "run_script", "scratch_file", "script")

visibility("//rules/...")

# For older chips clang would flush them. A library does not, and could then not be inlined.
# This would beat FLUSH_SUBNORMALS, wherever it stood.
_KEEP_SUBNORMALS = ["-fdenormal-fp-math=ieee"]

# Before OpenCL 2.0, opencl-c.h waits to be told that the device has them.
_DECLARE_IMAGES = ["-D__opencl_c_images=1"]

# clang would number the formats of each file from 1. See printf.sh.
_PRINTF_AFTER_LINKING = ["-fno-builtin-printf"]

# The others have had their effect by the time that the kernel is bitcode.
_BACK_END_OPTIONS = ("-O", "-m", "-Rpass") + tuple([
    prefix + name
    for prefix in ("-f", "-fno-")
    for name in ("PIC", "data-sections", "function-sections", "pic", "slp-vectorize", "unroll-loops", "vectorize")
])

_FORMS = {
    "bc": ["-emit-llvm", "-c"],
    "ll": ["-emit-llvm", "-S"],
    "o": ["-c"],
    "ptx": ["-S"],
    "s": ["-S"],
    "spv": ["-c"],
    "spvasm": ["-S"],
}

KERNEL_ATTRS = COMPILE_ATTRS | INTERFACE_ATTRS | FAN_OUT_ATTRS | KERNEL_LINK_ATTRS | {
    "builtins": attr.label_list(
        doc = """Bitcode with OpenCL's built-in functions, for what `deps` do not define: ROCm's for AMD's chips, and
pybuild's own for NVIDIA's. With `[]`, none is linked or fetched.""",
        default = [":builtins"],
        allow_files = [".bc"],
        cfg = per_target,
    ),
    "code_object_version": attr.int(
        doc = "The version of AMD's code object format. By default 5, or 6 for a chip such as gfx11-generic.",
        values = [0, 4, 5, 6],
    ),
    "deps": attr.label_list(
        doc = "Libraries to include headers from and to link, with their own `deps`, and finished .bc files to link.",
        allow_files = True,
        cfg = per_target,
    ),
    "passes": attr.string_list(doc = "What opt runs on the kernels and their libraries, before clang optimizes them."),
    "plugins": plugins_attribute("`llvm_plugin` targets, which opt loads for `passes`, and clang for that last optimization."),
    "_generate_ptx": script("generate_ptx.sh"),
    "_undefined": script("undefined.sh"),
}

def _code_object_version(ctx, device):
    chosen = last_value(user_flags(ctx), "-mcode-object-version=")
    chosen = int(chosen) if chosen and chosen.isdigit() else ctx.attr.code_object_version
    is_generic = device.arch == "amdgcn" and device.chip.partition(":")[0].endswith("-generic")
    if is_generic and chosen and chosen < 6:
        fail("%s needs code object version 6, and %d is asked for" % (device.chip, chosen))
    return chosen or (6 if is_generic else 5)

def _code_object_flags(version):
    # The driver of LLVM 19 warns of version 6, and -Werror is among the defaults.
    return (["-Xclang"] if version >= 6 else []) + ["-mcode-object-version=%d" % version]

def linked_kernels(ctx):
    """For each of the targets of a rule with KERNEL_ATTRS, the kernel's bitcode with what it needs of its libraries."""
    for_clang = load_plugins(ctx, "clang")
    for_opt = load_plugins(ctx, "opt") if ctx.attr.passes else None
    kernels, symbol_lists = [], {}
    variants = target_variants(ctx, ["builtins", "deps"])
    devices = [kernel_device(variant.target, variant.name, user_flags(ctx)) for variant in variants]
    for variant, device in zip(variants, devices):
        version = _code_object_version(ctx, device)
        flags = _code_object_flags(version) if device.arch == "amdgcn" else []
        info = opencl_info(ctx, variant.attr.deps)
        linked = link_libraries(
            ctx,
            device,
            _compile_kernels(ctx, device, info, flags),
            libraries = info.libraries.to_list(),
            builtins = [file for target in variant.attr.builtins for file in target[DefaultInfo].files.to_list()],
            code_object = version,
            has_other_archs = any([other.arch != device.arch for other in devices]),
            symbol_lists = symbol_lists,
        )
        module = linked.module
        if ctx.attr.passes:
            module = run_passes(ctx, module, ctx.attr.passes, device.folder + "transformed", for_opt)
        kernels.append(struct(device = device, module = module, hint = linked.hint, flags = flags + for_clang.flags, inputs = for_clang.inputs))
    return kernels

def _compile_kernels(ctx, device, info, flags):
    flushes = FLUSH_SUBNORMALS in user_flags(ctx)
    for name, options in ctx.attr.per_file_copts.items():
        if FLUSH_SUBNORMALS in options and not flushes:
            ctx.warn("per_file_copts: %s has no effect on '%s'; it works only in `copts`" % (FLUSH_SUBNORMALS, name))
    flags = flags + ([] if flushes else _KEEP_SUBNORMALS) + (["-cl-fast-relaxed-math"] if device.fast_math else [])
    if device.arch == "nvptx":
        flags += NVPTX_EXTENSIONS
    elif device.arch == "amdgcn":
        flags += _DECLARE_IMAGES
        flags += _PRINTF_AFTER_LINKING if len([file for file in ctx.files.srcs if file.extension in MODULES]) > 1 else []
    modules = [
        keep_kernels(ctx, device, module) if module in ctx.files.srcs else module
        for module in compile_sources(ctx, device, info, flags)
    ]
    return modules[0] if len(modules) == 1 else link(ctx, modules, scratch_file(ctx, device.folder + "kernel"))

def generate_code(ctx, kernel, output):
    """Optimizes one of `linked_kernels`, and writes it in the form that the extension of `output` names."""
    device = kernel.device
    form = _FORMS[output.extension]
    defaults = device.flags + kernel.flags + ["-O%d" % device.opt_level, "-Wno-unused-command-line-argument"]
    defaults += [] if device.arch in ("nvptx", "spir", "spirv") else ["-fPIC"]
    chosen = _code_generation(user_flags(ctx))
    arguments = yield_to(defaults, chosen) + declare_options(ctx, chosen).flags + chosen + form + ["-x", "ir", kernel.module.path, "-o", output.path]
    action = {
        "inputs": [kernel.module] + kernel.inputs,
        "outputs": [output],
        "mnemonic": "OpenClCodegen",
        "progress_message": "Generating code for %{label} on " + (device.chip or device.arch),
    }
    if output.extension == "ptx":
        tools = [ctx.file._undefined, ctx.file._llvm_nm, ctx.file._clang]
        run_script(ctx, ctx.file._generate_ptx, [device.chip or device.arch, kernel.hint] + tools + arguments, tools, **action)
    else:
        ctx.actions.run(executable = ctx.executable._clang, arguments = arguments, **(action | through_fork_server(ctx, CLANG_ENV)))
    return output

def _code_generation(copts):
    """Those of the user's options that concern the optimizer and the back end."""
    previous = [""] + copts
    return [
        option
        for before, option in zip(previous, copts)
        if before == "-mllvm" or (option.startswith(_BACK_END_OPTIONS) and not before.startswith("-X"))
    ]

def _extension(device):
    return {"amdgcn": "co", "nvptx": "ptx", "spir": "bc", "spirv": "spv"}.get(device.arch, "o")

def _clang_opencl_code_impl(ctx):
    chips = {}
    for kernel in linked_kernels(ctx):
        device = kernel.device
        output = ctx.actions.declare_file("%s%s.%s" % (ctx.label.name, device.suffix, _extension(device)))
        unchecked = scratch_file(ctx, device.folder + "code." + ("o" if device.arch == "amdgcn" else output.extension))
        _finish(ctx, kernel, generate_code(ctx, kernel, unchecked), output)
        chips[output] = device.chip or device.arch
    return [DefaultInfo(files = depset(chips.keys())), ChipsInfo(chips = chips)] + coverage_providers(ctx, ["srcs"])

def _finish(ctx, kernel, code, output):
    tools = [ctx.file._undefined, ctx.file._llvm_nm, ctx.file._lld]
    run_script(
        ctx,
        ctx.file._finish,
        tools + [kernel.device.arch, kernel.device.chip or kernel.device.arch, kernel.hint, kernel.module, code, output],
        tools = tools,
        inputs = [kernel.module, code],
        outputs = [output],
        mnemonic = "OpenClLink",
        progress_message = "Linking %{output}",
    )

clang_opencl_code = rule(
    doc = """Kernels, linked against `deps` and OpenCL's built-in functions, as a code object that the runtime can load: `<name>.co`.

For an NVIDIA target the output is `<name>.ptx`, for a CPU `<name>.o`, for SPIR `<name>.bc`, and for SPIR-V
`<name>.spv`. With `targets` there is one for each, such as `<name>.gfx90a.co`. A control constant such as
`__oclc_ISA_version` that no library in `deps` defines gets the value that fits the target.""",
    implementation = _clang_opencl_code_impl,
    attrs = KERNEL_ATTRS | {"_finish": script("finish.sh"), "_lld": llvm_program("ld.lld")},
    fragments = ["cpp"],
)
