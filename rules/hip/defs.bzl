"""hip_library. See docs/cuda-and-hip.md."""

load("@platforms//host:constraints.bzl", "HOST_CPU")
load("//rules/cc:info.bzl", "CcInfo")
load("//rules/cc:toolchain.bzl", "compilation_context", "compile_source")
load("//rules/general:host.bzl", "PINNED")
load("//rules/general:words.bzl", "operand")
load("//rules/offload:compile.bzl", "compile_for_device", "compile_for_host", "derived_file", "link_bitcode")
load("//rules/offload:library.bzl", "OFFLOAD_ATTRS", "offload_providers", "offload_unit", "relocatable_code")
load("//rules/opencl:compile.bzl", "compile_generated")
load("//rules/opencl:control.bzl", "chip_number", "default_controls", "isa_version", "libraries_for")
load("//rules/opencl:tools.bzl", "llvm_program", "scratch_file")

_FLAGS = [
    # Left to itself, clang would look for ROCm on the machine. The version only turns its own wrappers on.
    "--start-no-unused-arguments",
    "-nogpuinc",
    "-nogpulib",
    "--rocm-path=/dev/null",
    "--hip-version=6.0.0",
    "--end-no-unused-arguments",
    "-include",
    "__clang_hip_runtime_wrapper.h",
    # However the runtime gives its headers, their warnings are not the user's.
    "--system-header-prefix=hip/",
]

# Those of ROCm's libraries that HIP uses, each before those that it calls.
_ROCM_LIBRARIES = ["hip.bc", "ocml.bc", "ockl.bc"]

def _hip_arch(target):
    """Returns the chip as the runtime names it, such as `gfx90a:sramecc+:xnack-`."""
    if not target.triple.startswith("amdgcn") or not target.cpu:
        fail("a hip_library needs AMD chips, as in targets = [\"rocm -mcpu=gfx90a\"] or --target='rocm -mcpu=gfx90a', but has " +
             ("the target '%s'" % " ".join([target.kind, target.cpu]).strip() if target.kind else "no target"))
    name, settings = target.cpu.split(":")[0], target.cpu.split(":")[1:]
    if name.startswith("generic") or isa_version(name) < 7000:
        fail("HIP cannot run on %s; it needs gfx700 or later" % name)
    return ":".join([name if name.startswith("gfx") else "gfx" + chip_number(name)] + sorted(settings))

def _bitcode(ctx, chip, version_flags):
    """What the device's side links: the workspace's libraries, ROCm's, and the control constants."""
    rocm = [file for name in _ROCM_LIBRARIES for file in ctx.files.rocm_device_libs if file.basename == name]
    if ctx.attr.rocm_device_libs and not rocm:
        fail("rocm_device_libs: none of the files is one of %s" % ", ".join(_ROCM_LIBRARIES))
    text = default_controls(chip.device, ctx.attr.code_object_version, correctly_rounded_sqrt = True)
    controls = compile_generated(ctx, chip.device, "controls", text, version_flags)
    own = libraries_for(chip.device, [each for each in chip.libraries if not each.name.startswith("oclc_")])
    own_controls = libraries_for(chip.device, [each for each in chip.libraries if each.name.startswith("oclc_")])
    return own + rocm + own_controls + [controls]

def _bundle(ctx, unit, output, code_objects):
    targets = ["host-%s-unknown-linux-gnu" % HOST_CPU] + ["hipv4-amdgcn-amd-amdhsa--" + chip.arch for chip in unit.chips]
    ctx.actions.run(
        executable = ctx.executable._bundler,
        arguments = ["-type=o", "-bundle-align=4096", "-targets=" + ",".join(targets), "-input=/dev/null"] +
                    ["-input=" + file.path for file in code_objects] + ["-output=" + output.path],
        inputs = code_objects,
        # It does not start unless it finds this, though it never runs it for such a bundle.
        tools = [ctx.executable._objcopy],
        env = {"PATH": ctx.executable._objcopy.dirname},
        outputs = [output],
        execution_requirements = PINNED,
        mnemonic = "HipBundle",
        progress_message = "Bundling %{output}",
    )
    return output

def _link_for_chip(ctx, chip, modules):
    output = scratch_file(ctx, "linked%s.co" % chip.device.suffix)
    name, settings = chip.arch.split(":")[0], chip.arch.split(":")[1:]
    options = ["-amdgpu-internalize-symbols", "mcpu=" + name, "O3"]
    options += ["-mattr=" + setting[-1] + setting[:-1] for setting in settings]
    ctx.actions.run(
        executable = ctx.executable._lld,
        arguments = ["-m", "elf64_amdgpu", "-shared", "--no-undefined"] + ["-plugin-opt=" + option for option in options] +
                    ctx.attr.linkopts + [operand(module.path) for module in modules] + ["-o", output.path],
        inputs = modules,
        outputs = [output],
        execution_requirements = PINNED,
        mnemonic = "HipDeviceLink",
        progress_message = "Linking the device code of %{label} for " + chip.arch,
    )
    return output

def _link_device_code(ctx, unit, relocatable):
    """Returns an object that holds the linked device code, and the code objects."""
    code_objects = [_link_for_chip(ctx, chip, relocatable.modules[chip.arch].to_list()) for chip in unit.chips]
    bundle = _bundle(ctx, unit, scratch_file(ctx, "linked.hipfb"), code_objects)
    source, output = scratch_file(ctx, "linked.s"), scratch_file(ctx, "linked.o")
    objects = relocatable.objects.to_list()
    ctx.actions.run_shell(
        command = "source " + ctx.file._embed_bundle.path,
        arguments = [source.path, bundle.path, ctx.executable._nm.path] + [operand(each.path) for each in objects],
        inputs = objects + [ctx.file._embed_bundle],
        tools = [ctx.executable._nm],
        outputs = [source],
        execution_requirements = PINNED,
        mnemonic = "HipEmbed",
        progress_message = "Embedding the device code of %{label}",
    )
    compile_source(ctx, unit.toolchain, source, output, compilation_context(ctx, []), inputs = [bundle])
    return output, code_objects

def _hip_library(ctx):
    unit = offload_unit(ctx, language = "hip", mnemonic = "Hip", flags = _FLAGS, runtime = ctx.attr.runtime, arch_of = _hip_arch)
    version_flags = ["-mcode-object-version=%d" % ctx.attr.code_object_version]
    form, extension = (["-emit-llvm", "-c"], "bc") if ctx.attr.rdc else (["-c"], "co")

    code = {}
    for chip in unit.chips:
        bitcode = _bitcode(ctx, chip, version_flags)
        flags = ["--no-gpu-bundle-output"] + form + version_flags + link_bitcode(bitcode)
        flags += [flag for flag in chip.device.flags if flag == "-mwavefrontsize64"]
        code[chip.arch] = [derived_file(ctx, source, "%s.%s" % (chip.device.suffix, extension)) for source in unit.sources]
        for source, output in zip(unit.sources, code[chip.arch]):
            compile_for_device(ctx, unit, chip, source, output, flags, bitcode)

    objects = []
    for index, source in enumerate(unit.sources):
        for_each_chip = [files[index] for files in code.values()]
        bundles = [] if ctx.attr.rdc else [_bundle(ctx, unit, derived_file(ctx, source, ".hipfb"), for_each_chip)]
        objects.append(compile_for_host(ctx, unit, source, bundles))

    relocatable, linked, code_objects = None, [], [file for files in code.values() for file in files]
    if ctx.attr.rdc:
        relocatable = relocatable_code(ctx, unit, objects, code)
        if relocatable.objects:
            holder, code_objects = _link_device_code(ctx, unit, relocatable)
            linked = [holder]
    return offload_providers(ctx, unit, objects, relocatable = relocatable, linked = linked, groups = {"code_objects": code_objects})

hip_library = rule(
    implementation = _hip_library,
    doc = """A C++ library with HIP kernels, `lib<name>.a`, that has machine code for each of `targets`.

The output group `code_objects` has a file for each source and chip.""",
    attrs = OFFLOAD_ATTRS | {
        "runtime": attr.label(
            doc = "A C++ library with HIP's headers and libamdhip64, from a package or an installation.",
            providers = [CcInfo],
            mandatory = True,
        ),
        "rocm_device_libs": attr.label_list(
            doc = "ROCm's hip.bc, ocml.bc and ockl.bc, for what `device_deps` do not define. Other files are passed over.",
            default = ["@rocm_device_libs//:bitcode"],
            allow_files = [".bc"],
        ),
        "code_object_version": attr.int(doc = "The version of AMD's code object format.", default = 5, values = [4, 5, 6]),
        "_bundler": attr.label(default = "@clang_tools//:clang-offload-bundler", executable = True, cfg = "exec", allow_single_file = True),
        "_embed_bundle": attr.label(default = ":embed_bundle.sh", allow_single_file = True),
        "_lld": llvm_program("ld.lld"),
        "_nm": llvm_program("llvm-nm"),
        "_objcopy": llvm_program("llvm-objcopy"),
    },
    fragments = ["cpp"],
    provides = [CcInfo],
)
