"""Kernels: linked against device libraries and compiled to machine code."""

load("//rules/general:defaults.bzl", "last_value", "yield_to")
load("//rules/llvm:loading.bzl", "load_plugins", "plugins_attribute")
load("//rules/target:fan_out.bzl", "FAN_OUT_ATTRS", "per_target", "target_variants")
load("//rules/general:coverage.bzl", "coverage_providers")
load(":compile.bzl", "COMPILE_ATTRS", "compile_generated", "compile_sources", "user_flags")
load(":control.bzl", "default_controls", "libraries_for")
load(":device.bzl", "kernel_device")
load(":fork_server.bzl", "through_fork_server")
load(":info.bzl", "ChipsInfo", "INTERFACE_ATTRS", "OpenClInfo", "opencl_info")
load(":modules.bzl", "LINK_ATTRS", "PASS_ATTRS", "link", "link_needed", "run_passes")
load(":tools.bzl", "CLANG_ENV", "llvm_program", "scratch_file")

visibility("//rules/...")

# For older chips clang would flush them. A library does not, and could then not be inlined.
_KEEP_SUBNORMALS = ["-fdenormal-fp-math=ieee"]

# That would beat this option, wherever it stood.
_FLUSH_SUBNORMALS = "-cl-denorms-are-zero"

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

KERNEL_ATTRS = COMPILE_ATTRS | INTERFACE_ATTRS | FAN_OUT_ATTRS | LINK_ATTRS | PASS_ATTRS | {
    "code_object_version": attr.int(
        doc = "The version of AMD's code object format. By default 5, or 6 for a chip such as gfx11-generic.",
        values = [0, 4, 5, 6],
    ),
    "deps": attr.label_list(
        doc = "Libraries to include headers from and to link, with their own `deps`.",
        providers = [OpenClInfo],
        cfg = per_target,
    ),
    "passes": attr.string_list(doc = "What opt runs on the kernels and their libraries, before clang optimizes them."),
    "plugins": plugins_attribute("`llvm_plugin` targets, which opt loads for `passes`, and clang for that last optimization."),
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
    kernels = []
    for variant in target_variants(ctx, ["deps"]):
        device = kernel_device(variant.target, variant.name, user_flags(ctx))
        version = _code_object_version(ctx, device)
        flags = _code_object_flags(version) if device.arch == "amdgcn" else []
        module = _link_kernel(ctx, device, opencl_info(ctx, variant.attr.deps), flags, version)
        if ctx.attr.passes:
            module = run_passes(ctx, module, ctx.attr.passes, device.folder + "transformed", for_opt)
        kernels.append(struct(device = device, module = module, flags = flags + for_clang.flags, inputs = for_clang.inputs))
    return kernels

def _link_kernel(ctx, device, info, flags, version):
    flushes = _FLUSH_SUBNORMALS in user_flags(ctx)
    for name, options in ctx.attr.per_file_copts.items():
        if _FLUSH_SUBNORMALS in options and not flushes:
            ctx.warn("per_file_copts: %s has no effect on '%s'; it works only in `copts`" % (_FLUSH_SUBNORMALS, name))
    math = ([] if flushes else _KEEP_SUBNORMALS) + (["-cl-fast-relaxed-math"] if device.fast_math else [])
    modules = compile_sources(ctx, device, info, flags + math)
    kernel = modules[0] if len(modules) == 1 else link(ctx, modules, scratch_file(ctx, device.folder + "kernel"))

    defaults = default_controls(device, version, flush_subnormals = flushes)
    controls = compile_generated(ctx, device, "controls", defaults, flags)
    libraries = libraries_for(device, info.libraries.to_list()) + [controls]
    return link_needed(ctx, kernel, libraries, scratch_file(ctx, device.folder + "linked"))

def generate_code(ctx, kernel, output):
    """Optimizes one of `linked_kernels`, and writes it in the form that the extension of `output` names."""
    device = kernel.device
    form = _FORMS[output.extension] + ([] if device.arch in ("nvptx", "spir", "spirv") else ["-fPIC"])
    defaults = device.flags + kernel.flags + ["-O%d" % device.opt_level, "-Wno-unused-command-line-argument"] + form
    chosen = _code_generation(user_flags(ctx))
    ctx.actions.run(
        executable = ctx.executable._clang,
        arguments = yield_to(defaults, chosen) + chosen + ["-x", "ir", kernel.module.path, "-o", output.path],
        inputs = [kernel.module] + kernel.inputs,
        outputs = [output],
        mnemonic = "OpenClCodegen",
        progress_message = "Generating code for %{label} on " + (device.chip or device.arch),
        **through_fork_server(ctx, CLANG_ENV)
    )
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
        if device.arch == "amdgcn":
            _link_code_object(ctx, generate_code(ctx, kernel, scratch_file(ctx, device.folder + "code.o")), output)
        else:
            generate_code(ctx, kernel, output)
        chips[output] = device.chip or device.arch
    return [DefaultInfo(files = depset(chips.keys())), ChipsInfo(chips = chips)] + coverage_providers(ctx, ["srcs"])

def _link_code_object(ctx, code, output):
    ctx.actions.run(
        executable = ctx.executable._lld,
        arguments = ["-shared", "--no-undefined", code.path, "-o", output.path],
        inputs = [code],
        outputs = [output],
        mnemonic = "OpenClLink",
        progress_message = "Linking %{output}",
    )

clang_opencl_code = rule(
    doc = """Kernels, linked against `deps`, as a code object that the runtime can load: `<name>.co`.

For an NVIDIA target the output is `<name>.ptx`, for a CPU `<name>.o`, for SPIR `<name>.bc`, and for SPIR-V
`<name>.spv`. With `targets` there is one for each, such as `<name>.gfx90a.co`. A control constant such as
`__oclc_ISA_version` that no library in `deps` defines gets the value that fits the target.""",
    implementation = _clang_opencl_code_impl,
    attrs = KERNEL_ATTRS | {"_lld": llvm_program("ld.lld")},
    fragments = ["cpp"],
)
