"""OpenCL's built-in functions: which files have them for a device, and what to say when one is missing."""

load("//rules/target:info.bzl", "TargetInfo")
load(":control.bzl", "chip_number")
load(":device.bzl", "LIBRARY_DEVICE_ATTRS", "triple_of")

visibility("//rules/...")

_CHIP_PREFIX = "oclc_isa_version_"
_FOR_OTHER_LANGUAGES = ("asanrtl.bc", "hip.bc")
_NEEDS_LIBDEVICE = "through_libdevice.cl.bc"

# ROCm's libraries are bitcode of LLVM 19, which no older LLVM is sure to read.
OLDEST_LLVM_FOR_ROCM = 19

_NVIDIA_HINT = """for NVIDIA's chips pybuild has the built-in functions that need no large library. With \
"@cuda//:libdevice" in deps it also has the rest of the usual math, such as exp, pow and sin. For the others, put \
libclc's nvptx64--nvidiacl.bc in deps, or a library that defines them"""

def _maker(ctx):
    triple = triple_of(ctx.attr._target[TargetInfo]).split("-")
    is_amd = triple[0] == "amdgcn" and "amdhsa" in triple
    return [config_common.FeatureFlagInfo(value = "amd" if is_amd else "nvidia" if triple[0] == "nvptx64" else "")]

maker = rule(
    doc = "Whose built-in functions suit the target, for a `config_setting`: `amd`, `nvidia`, or nobody's.",
    implementation = _maker,
    attrs = LIBRARY_DEVICE_ATTRS,
)

def builtins_for(device, offered, libraries):
    """Chooses among the files of a kernel's `builtins`, given the bitcode of its `deps`.

    Returns:
      A struct: the `files` to link, and a `hint` for the error about a built-in function that is left undefined.
    """
    if device.arch == "nvptx" and offered:
        # Without it, the error is to name sin and not __nv_sinf.
        has_libdevice = any([file.basename.startswith("libdevice") for file in libraries + offered])
        files = [file for file in offered if has_libdevice or file.basename != _NEEDS_LIBDEVICE]
        return struct(files = files, hint = _NVIDIA_HINT)
    if device.arch not in ("amdgcn", "nvptx"):
        return struct(files = offered, hint = "")

    remedy = "; put bitcode that defines them in deps"
    if not offered:
        reason = "no built-in function is linked if `builtins` is empty"
        if device.arch == "amdgcn":
            reason += ", as it is by default with an LLVM older than %d, or a triple without amdhsa" % OLDEST_LLVM_FOR_ROCM
        return struct(files = [], hint = reason + remedy)

    chips = [file.basename[len(_CHIP_PREFIX):].partition(".")[0] for file in offered if file.basename.startswith(_CHIP_PREFIX)]
    name = device.chip.partition(":")[0]
    if chips and (name.removeprefix("gfx") if name.endswith("-generic") else chip_number(name)) not in chips:
        return struct(files = [], hint = "ROCm's libraries in `builtins` have no built-in functions for " + name + remedy)

    # Each before those that it calls. A kernel has control constants of its own.
    files = [file for file in offered if not file.basename.startswith("oclc_") and file.basename not in _FOR_OTHER_LANGUAGES]
    return struct(files = sorted(files, key = lambda file: {"opencl": 0, "ocml": 1}.get(file.basename.partition(".")[0], 2)), hint = "")
