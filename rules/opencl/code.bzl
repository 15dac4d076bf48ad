"""Kernels: linked against device libraries and compiled to machine code."""

load("//rules/general:words.bzl", "quote")
load("//rules/target:fan_out.bzl", "FAN_OUT_ATTRS", "per_target", "target_variants")
load(":compile.bzl", "COMPILE_ATTRS", "compile_generated", "compile_sources")
load(":control.bzl", "chip_number", "default_controls", "libraries_for")
load(":device.bzl", "kernel_device")
load(":info.bzl", "INTERFACE_ATTRS", "OpenClInfo", "opencl_info")
load(":tools.bzl", "CLANG_ENV", "link", "link_needed", "llvm_program", "scratch_file")

# For older chips clang would flush them. A library does not, and could then not be inlined.
_KEEP_SUBNORMALS = ["-fdenormal-fp-math=ieee"]

_KERNEL_ATTRS = COMPILE_ATTRS | INTERFACE_ATTRS | FAN_OUT_ATTRS | {
    "code_object_version": attr.int(
        doc = "The version of AMD's code object format.",
        default = 5,
        values = [4, 5, 6],
    ),
    "deps": attr.label_list(
        doc = "Libraries to include headers from and to link, with their own `deps`.",
        providers = [OpenClInfo],
        cfg = per_target,
    ),
    "_llvm_link": llvm_program("llvm-link"),
}

def _variants(ctx):
    """Each device to build for, with the dependencies as they are configured for it."""
    return [(kernel_device(each.target, each.name), each.attr.deps) for each in target_variants(ctx, ["deps"])]

def _machine_code(ctx, device, deps, output):
    """Compiles the kernel, with what it needs of its libraries, to an object file or to PTX."""
    info = opencl_info(ctx, deps)
    flags = ["-mcode-object-version=%d" % ctx.attr.code_object_version] if device.arch == "amdgcn" else []
    math = _KEEP_SUBNORMALS + (["-cl-fast-relaxed-math"] if device.fast_math else [])
    modules = compile_sources(ctx, device, info, flags + math)
    kernel = modules[0] if len(modules) == 1 else link(ctx, modules, scratch_file(ctx, device.folder + "kernel"))

    controls = compile_generated(ctx, device, "controls", default_controls(device, ctx.attr.code_object_version), flags)
    libraries = libraries_for(device, info.libraries.to_list()) + [controls]
    linked = link_needed(ctx, kernel, libraries, scratch_file(ctx, device.folder + "linked"))

    form = {"nvptx": ["-S"], "spir": ["-emit-llvm", "-c"]}.get(device.arch, ["-fPIC", "-c"])
    user_flags = ["-Wno-unused-command-line-argument"] + _code_generation(ctx.fragments.cpp.copts + ctx.attr.copts)
    ctx.actions.run(
        executable = ctx.executable._clang,
        arguments = device.flags + flags + ["-O%d" % device.opt_level] + user_flags + form + ["-x", "ir", linked.path, "-o", output.path],
        inputs = [linked],
        outputs = [output],
        env = CLANG_ENV,
        mnemonic = "OpenClCodegen",
        progress_message = "Generating code for %{label} on " + (device.chip or device.arch),
    )
    return output

def _code_generation(copts):
    """Those of the user's options that concern the optimizer and the back end."""
    previous = [""] + copts
    return [
        option
        for before, option in zip(previous, copts)
        if before == "-mllvm" or (option.startswith(("-O", "-m")) and not before.startswith("-X"))
    ]

def _extension(device):
    return {"amdgcn": "co", "nvptx": "ptx", "spir": "bc"}.get(device.arch, "o")

def _clang_opencl_code_impl(ctx):
    outputs = []
    for device, deps in _variants(ctx):
        output = ctx.actions.declare_file("%s%s.%s" % (ctx.label.name, device.suffix, _extension(device)))
        if device.arch == "amdgcn":
            _link_code_object(ctx, _machine_code(ctx, device, deps, scratch_file(ctx, device.folder + "code.o")), output)
        else:
            _machine_code(ctx, device, deps, output)
        outputs.append(output)
    return [DefaultInfo(files = depset(outputs))]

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

For an NVIDIA target the output is `<name>.ptx`, for a CPU `<name>.o`, and for SPIR `<name>.bc`. With
`targets` there is one for each, such as `<name>.gfx90a.co`. A control constant such as
`__oclc_ISA_version` that no library in `deps` defines gets the value that fits the target.""",
    implementation = _clang_opencl_code_impl,
    attrs = _KERNEL_ATTRS | {"_lld": llvm_program("ld.lld")},
    fragments = ["cpp"],
)

def _check_prefixes(device):
    prefixes = ["CHECK", device.arch]
    if device.arch == "amdgcn":
        prefixes += ["gfx" + chip_number(device.chip), "wave64" if device.wave64 else "wave32"]
    elif device.chip:
        prefixes.append(device.chip.replace(".", "_"))
    return ",".join({prefix.upper(): None for prefix in prefixes})

def _clang_opencl_test_impl(ctx):
    files = [ctx.file._script, ctx.executable._llvm_nm, ctx.executable._llvm_objdump]
    checking = [ctx.executable._filecheck, ctx.file.check] if ctx.file.check else []
    words = ["./" + file.short_path for file in files + checking] + ([] if checking else ["", ""])
    for device, deps in _variants(ctx):
        if device.arch == "spir":
            fail("SPIR has no machine code to disassemble")
        name = device.folder + ("code.ptx" if device.arch == "nvptx" else "code.o")
        code = _machine_code(ctx, device, deps, scratch_file(ctx, name))
        files.append(code)
        words += [device.chip or device.arch, "./" + code.short_path, _check_prefixes(device)]

    launcher = ctx.actions.declare_file(ctx.label.name)
    ctx.actions.write(launcher, "#!/bin/sh\nexec bash %s\n" % " ".join([quote(word) for word in words]), is_executable = True)
    return [DefaultInfo(executable = launcher, runfiles = ctx.runfiles(files + checking))]

clang_opencl_test = rule(
    doc = """Compiles kernels as `clang_opencl_code` does, and disassembles them.

It fails if a symbol is left undefined, or if the text does not match `check`.""",
    implementation = _clang_opencl_test_impl,
    attrs = _KERNEL_ATTRS | {
        "check": attr.label(
            doc = """A file of FileCheck patterns, often the kernel's source. The prefixes are CHECK, the
architecture (AMDGCN, NVPTX), the chip (GFX803, SM_80), and on AMD WAVE32 or WAVE64.""",
            allow_single_file = True,
        ),
        "_filecheck": llvm_program("FileCheck"),
        "_llvm_nm": llvm_program("llvm-nm"),
        "_llvm_objdump": llvm_program("llvm-objdump"),
        "_script": attr.label(default = ":disassembly_test.sh", allow_single_file = True),
    },
    fragments = ["cpp"],
    test = True,
)
