"""What the OpenCL rules compile for."""

# Left to itself, clang looks for ROCm, CUDA and configuration files on the machine.
_HERMETIC = ["-no-canonical-prefixes", "-nogpulib"]

def device_for(ctx, chip = ""):
    triple = "amdgcn-amd-amdhsa"
    return struct(
        arch = "amdgcn",
        chip = chip,
        fast_math = False,
        wave64 = True,
        flags = _HERMETIC + ["--target=" + triple] + (["-mcpu=" + chip] if chip else []),
        folder = "",
        suffix = "",
    )
