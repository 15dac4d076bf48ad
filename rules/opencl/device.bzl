"""What a typed target means to the OpenCL rules."""

load("//rules/general:defaults.bzl", "last_value")
load("//rules/general:host.bzl", "COMPILE_ALIKE")
load("//rules/target:info.bzl", "TargetInfo", "target_info")
load(":control.bzl", "isa_version")

visibility("//rules/...")

_TARGET = "//command_line_option:target"
_DEFAULT_TRIPLE = "amdgcn-amd-amdhsa"
_DEFAULT_AMD_CHIP = "fiji"

# Whatever the triple, clang would search /usr/include.
_NO_SYSTEM_HEADERS = ["--start-no-unused-arguments", "-nostdlibinc", "--end-no-unused-arguments"]

_AMDGCN_FLAGS = ["-nogpulib", "--start-no-unused-arguments", "--rocm-path=/dev/null", "--end-no-unused-arguments"]

NVPTX_FLAGS = ["--start-no-unused-arguments", "-nogpulib", "--cuda-path=/dev/null", "--end-no-unused-arguments"]

# All of NVIDIA's chips have these, though clang does not say so.
NVPTX_EXTENSIONS = ["-Xclang", "-cl-ext=+cl_khr_int64_base_atomics,+cl_khr_int64_extended_atomics"]

def triple_of(target):
    """The target's triple, which is AMD's if no target is given."""
    return target.triple if target.kind else _DEFAULT_TRIPLE

def _arch(target):
    arch = triple_of(target).partition("-")[0]
    for family in ("nvptx", "spirv", "spir"):
        if arch.startswith(family):
            return family
    return arch or "host"

def _any_chip_impl(settings, attr):
    target = target_info(settings[_TARGET])
    kind = {"amdgcn": "rocm", "nvptx": "nvptx"}.get(_arch(target))
    if not kind or getattr(attr, "chip_specific", False):
        return {_TARGET: target.json}
    return {_TARGET: "" if triple_of(target) == _DEFAULT_TRIPLE else json.encode({"kind": kind, "mtriple": target.triple})}

# Of a GPU target, a library depends only on the triple. So all of a maker's chips share one build of it.
any_chip = transition(implementation = _any_chip_impl, inputs = [_TARGET], outputs = [_TARGET])

LIBRARY_DEVICE_ATTRS = {"_target": attr.label(default = "//rules/target:current")}

def library_device(ctx):
    """The device of a rule that has LIBRARY_DEVICE_ATTRS. It need not have a chip."""
    target = ctx.attr._target[TargetInfo]
    return _device(target, target.cpu, "")

def kernel_device(target, name, flags = []):
    """The device for one of a kernel's targets. `name` tells its files from those of the others.

    The user's `flags` may choose another AMD chip or wavefront size, and the control constants must follow.
    """
    if _arch(target) not in ("amdgcn", "nvptx", "spir", "spirv", "x86_64", "host"):
        fail("LLVM cannot generate OpenCL kernels for %s; of CPUs, only x86-64 has them" % target.triple)
    if _arch(target) != "amdgcn":
        return _device(target, target.cpu, name)
    return _device(target, last_value(flags, "-mcpu=") or target.cpu or _DEFAULT_AMD_CHIP, name, flags)

def _device(target, chip, name, user_flags = []):
    arch = _arch(target)
    wave64 = arch == "amdgcn" and _is_wave64(target, chip, user_flags)
    flags = ["-no-canonical-prefixes"] + _NO_SYSTEM_HEADERS + (["--target=" + triple_of(target)] if triple_of(target) else [])

    # Left to itself, clang would look for ROCm or CUDA on the machine.
    if arch == "amdgcn":
        flags += _AMDGCN_FLAGS + (["-mcpu=" + chip] if chip else [])
        if chip and wave64 and _has_wave32(chip):
            flags.append("-mwavefrontsize64")
    elif arch == "nvptx":
        flags += NVPTX_FLAGS
    elif arch not in ("spir", "spirv"):
        # clang knows of no OpenCL extension for most CPUs, though all have doubles.
        flags += ["-Xclang", "-cl-ext=+cl_khr_fp64"] + COMPILE_ALIKE
    if chip and arch != "amdgcn":
        flags += ["-Xclang", "-target-cpu", "-Xclang", chip]
    for feature in target.features:
        flags += ["-Xclang", "-target-feature", "-Xclang", feature]

    return struct(
        arch = arch,
        triple = triple_of(target),
        chip = chip,
        features = target.features,
        wave64 = wave64,
        fast_math = target.fast_math,
        opt_level = target.options.get("opt-level", 3),
        flags = flags,
        folder = name and name + "/",
        suffix = name and "." + name,
    )

def _has_wave32(chip):
    return isa_version(chip) >= 10000

def _is_wave64(target, chip, user_flags):
    if not chip:
        return True
    size = 32 if _has_wave32(chip) else 64
    if last_value(user_flags, "-mcpu=") in (None, target.cpu):
        size = target.options.get("thread_warp_size", size)
    for feature in target.features:
        size = {"+wavefrontsize32": 32, "+wavefrontsize64": 64}.get(feature, size)
    for flag in user_flags if _has_wave32(chip) else []:
        size = {"-mno-wavefrontsize64": 32, "-mwavefrontsize64": 64}.get(flag, size)
    if size != 64 and not _has_wave32(chip):
        fail("%s has only wavefronts of 64, and the target asks for %s" % (chip, size))
    return size == 64
