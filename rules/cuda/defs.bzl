"""cuda_library. See docs/cuda-and-hip.md."""

load("//rules/cc:info.bzl", "CcInfo")
load("//rules/cc:toolchain.bzl", "compilation_context", "compile_source")
load("//rules/general:host.bzl", "PINNED")
load("//rules/general:words.bzl", "operand")
load("//rules/offload:compile.bzl", "compile_for_device", "compile_for_host", "derived_file", "link_bitcode", "to_cc1")
load("//rules/offload:library.bzl", "OFFLOAD_ATTRS", "offload_providers", "offload_unit", "relocatable_code")
load("//rules/opencl:compile.bzl", "compile_generated")
load("//rules/opencl:control.bzl", "default_controls", "libraries_for")
load("//rules/opencl:tools.bzl", "scratch_file")
load(":versions.bzl", "VersionsInfo", "check_versions", "cuda_arch", "ptx_version")

# What nvcc compiles to register linked device code with the runtime.
_REGISTRATION = """\
#define __CUDA_INCLUDE_COMPILER_INTERNAL_HEADERS__
#define __NV_EXTRA_INITIALIZATION
#define __NV_EXTRA_FINALIZATION
#define REGISTERLINKBINARYFILE "{modules}"
#define FATBINFILE "{fatbin}"
#include "{stub}"
"""

def _toolkit_flags(versions):
    """What clang would work out from an installed toolkit. It does not know the layout of conda's."""
    flags = ["--start-no-unused-arguments", "-nogpuinc", "-nogpulib", "--cuda-path=/dev/null"]
    flags += ["--cuda-feature=+ptx%d" % ptx_version(versions), "--end-no-unused-arguments"]
    flags += ["-include", "__clang_cuda_runtime_wrapper.h"] + to_cc1("-target-sdk-version=%d.%d" % versions.cuda)
    return flags + (to_cc1("-fcuda-allow-variadic-functions") if versions.llvm < 22 else [])

def _bitcode(ctx, chip):
    """What the device's side links. libdevice is last, since a device library may call it."""
    if not chip.libraries:
        return [ctx.file._libdevice]
    controls = compile_generated(ctx, chip.device, "controls", default_controls(chip.device, None), [])
    return libraries_for(chip.device, chip.libraries) + [controls, ctx.file._libdevice]

def _assemble(ctx, chip, source, ptx):
    """Returns the machine code, and ptxas's figures."""
    cubin, figures = [derived_file(ctx, source, ".%s.%s" % (chip.arch, extension)) for extension in ("cubin", "tsv")]
    flags = (["--compile-only"] if ctx.attr.rdc else []) + (["--generate-line-info"] if ctx.var["COMPILATION_MODE"] == "dbg" else [])
    ctx.actions.run_shell(
        command = "source " + ctx.file._ptxas_script.path,
        arguments = [figures.path, chip.arch, ctx.executable._ptxas.path, "--gpu-name=" + chip.arch] +
                    flags + ctx.attr.ptxasopts + [ptx.path, "-o", cubin.path],
        inputs = [ptx, ctx.file._ptxas_script],
        tools = [ctx.executable._ptxas],
        outputs = [cubin, figures],
        execution_requirements = PINNED,
        mnemonic = "CudaAssemble",
        progress_message = "Assembling %s for %s" % (source.short_path, chip.arch),
    )
    return cubin, figures

def _fatbinary(ctx, output, images, flags):
    """Joins `images`, a list of (chip, PTX or cubin)."""
    described = [
        "--image3=kind=%s,sm=%s,file=%s" % ("ptx" if file.extension == "ptx" else "elf", chip.arch.removeprefix("sm_"), file.path)
        for chip, file in images
    ]
    ctx.actions.run(
        executable = ctx.executable._fatbinary,
        arguments = ["-64"] + flags + described,
        inputs = [file for _, file in images],
        outputs = [output],
        execution_requirements = PINNED,
        mnemonic = "CudaBundle",
        progress_message = "Bundling %{output}",
    )

def _link_device_code(ctx, unit, objects):
    """Returns an object that holds and registers the linked device code of `objects`, and the cubins."""
    images, module_lists = [], []
    for chip in unit.chips:
        cubin, modules = [scratch_file(ctx, "linked.%s.%s" % (chip.arch, extension)) for extension in ("cubin", "h")]
        ctx.actions.run(
            executable = ctx.executable._nvlink,
            arguments = ["--arch=" + chip.arch, "--register-link-binaries=" + modules.path, "-o", cubin.path] +
                        ctx.attr.linkopts + [operand(each.path) for each in objects],
            inputs = objects,
            outputs = [cubin, modules],
            execution_requirements = PINNED,
            mnemonic = "CudaDeviceLink",
            progress_message = "Linking the device code of %{label} for " + chip.arch,
        )
        images.append((chip, cubin))
        module_lists.append(modules)

    fatbin, source, output = [scratch_file(ctx, "linked." + extension) for extension in ("fatbin.h", "cc", "o")]
    _fatbinary(ctx, fatbin, images, ["--link", "--cmdline=--compile-only", "--embedded-fatbin=" + fatbin.path])
    ctx.actions.write(source, _REGISTRATION.format(modules = module_lists[0].path, fatbin = fatbin.path, stub = ctx.file._link_stub.path))
    context = compilation_context(ctx, [ctx.attr._runtime[CcInfo]])
    compile_source(ctx, unit.toolchain, source, output, context, flags = ["-iquote.", "-w"], inputs = [module_lists[0], fatbin, ctx.file._link_stub])
    return output, [cubin for _, cubin in images]

def _cuda_library(ctx):
    versions = ctx.attr._versions[VersionsInfo]
    check_versions(versions)
    unit = offload_unit(
        ctx,
        language = "cuda",
        mnemonic = "Cuda",
        flags = _toolkit_flags(versions),
        runtime = ctx.attr._runtime,
        arch_of = lambda target: cuda_arch(versions, target),
    )
    bitcode = {chip.arch: _bitcode(ctx, chip) for chip in unit.chips}
    objects, groups = [], {"ptx": [], "cubins": [], "figures": []}
    for source in unit.sources:
        images = []
        for chip in unit.chips:
            ptx = derived_file(ctx, source, ".%s.ptx" % chip.arch)
            compile_for_device(ctx, unit, chip, source, ptx, ["-S"] + link_bitcode(bitcode[chip.arch]), bitcode[chip.arch])
            cubin, figures = _assemble(ctx, chip, source, ptx)

            # For a chip that is not named, the driver compiles the PTX of the nearest one before it.
            images += [(chip, cubin), (chip, ptx)]
            groups["ptx"].append(ptx)
            groups["cubins"].append(cubin)
            groups["figures"].append(figures)
        fatbin = derived_file(ctx, source, ".fatbin")
        _fatbinary(ctx, fatbin, images, ["--create=" + fatbin.path])
        objects.append(compile_for_host(ctx, unit, source, [fatbin]))

    relocatable, linked = None, []
    if ctx.attr.rdc:
        # nvlink finds the relocatable code in the host's objects.
        relocatable = relocatable_code(ctx, unit, objects, {chip.arch: [] for chip in unit.chips})
        if relocatable.objects:
            registration, cubins = _link_device_code(ctx, unit, relocatable.objects.to_list())
            groups["cubins"] = cubins
            linked = [registration]
    return offload_providers(ctx, unit, objects, relocatable = relocatable, linked = linked, groups = groups)

def _program(name):
    return attr.label(default = "@cuda//:" + name, executable = True, cfg = "exec", allow_single_file = True)

cuda_library = rule(
    implementation = _cuda_library,
    doc = """A C++ library with CUDA kernels, `lib<name>.a`, that has machine code and PTX for each of `targets`.

The output groups `ptx`, `cubins` and `figures` have a file for each source and chip. The figures are those
of ptxas, for registers, spills, stack and shared memory.""",
    attrs = OFFLOAD_ATTRS | {
        "ptxasopts": attr.string_list(doc = "Flags for ptxas, such as `--maxrregcount=64`."),
        "_fatbinary": _program("fatbinary"),
        "_libdevice": attr.label(default = "@cuda//:libdevice", allow_single_file = True),
        "_link_stub": attr.label(default = "@cuda//:link_stub", allow_single_file = True),
        "_nvlink": _program("nvlink"),
        "_ptxas": _program("ptxas"),
        "_ptxas_script": attr.label(default = ":ptxas.sh", allow_single_file = True),
        "_runtime": attr.label(default = "@cuda//:cuda_runtime"),
        "_versions": attr.label(default = ":versions"),
    },
    fragments = ["cpp"],
    provides = [CcInfo],
)
