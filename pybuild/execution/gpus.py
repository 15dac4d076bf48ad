"""All that the core knows of GPUs: their device files, what identifies their drivers, and how a command is
told which of them is its own."""

import contextlib
import glob
import os
import re
from collections.abc import Callable, Mapping

RESOURCE = "gpu"
DEVICES = ("/dev/kfd", "/dev/dri", "/dev/nvidia*")
DEVICE_FILES = (*DEVICES, "/dev/dri/*")

_VERSION_FILES = ("/proc/driver/nvidia/version", "/sys/module/amdgpu/version", "/opt/rocm/.info/version")
_OPENCL_DRIVERS = "/etc/OpenCL/vendors/*.icd"
_CUDA, _ROCR, _HIP, _LEVEL_ZERO = _LISTS = (
    "CUDA_VISIBLE_DEVICES",
    "ROCR_VISIBLE_DEVICES",
    "HIP_VISIBLE_DEVICES",
    "ZE_AFFINITY_MASK",
)


def identity() -> list[object]:
    """What the device files do not tell: NVIDIA's models, and the version of each vendor's driver."""
    cards = sorted(glob.glob("/proc/driver/nvidia/gpus/*/information"))
    facts: list[object] = [_start_of(path).partition(b"\n")[0] for path in (*cards, *_VERSION_FILES)]
    for registration in sorted(glob.glob(_OPENCL_DRIVERS)):
        library = os.fsdecode(_start_of(registration)).strip()
        facts.append(library)
        # A library may be hundreds of megabytes. Its first page has its build ID and the sizes of its parts.
        facts += (_start_of(path) for path in ([library] if "/" in library else _found_by_loader(library)))
    return facts


def usable(count: float, user: Mapping[str, str], warn: Callable[[str], None]) -> float:
    """How many of the `count` GPUs are left by the lists in `user`, pybuild's environment."""
    for name in _LISTS:
        if user.get(name) and (listed := len(user[name].split(","))) < count:
            warn(f"{name} names only {listed} of the {count:g} GPUs of --local_resources")
            count = listed
    return count


def variables(slots: list[int], own: Mapping[str, str], user: Mapping[str, str]) -> dict[str, str]:
    """What shows a command only the GPUs of `slots`, or with no slots all that the user has.

    Slots count within the lists in `user`. A command whose `own` environment has one has chosen already.
    """
    if any(name in own for name in _LISTS):
        return {}
    inherited = {name: user[name] for name in (*_LISTS, "CUDA_DEVICE_ORDER") if name in user}
    if not slots:
        return inherited

    def among(*names: str) -> str:
        listed = next((user[name] for name in names if name in user), None)
        if listed is None:
            return ",".join(map(str, slots))
        return ",".join(listed.split(",")[slot].strip() for slot in slots) if listed else ""

    chosen = {_CUDA: among(_CUDA), _LEVEL_ZERO: among(_LEVEL_ZERO)}
    # HIP counts within what ROCr leaves, and reads CUDA's variable if its own is not set.
    if _HIP in user:
        chosen |= {_HIP: among(_HIP), "GPU_DEVICE_ORDINAL": among(_HIP)}
    else:
        chosen |= {_ROCR: among(_ROCR, _CUDA), _HIP: ",".join(map(str, range(len(slots))))}
    return inherited | chosen


def _start_of(path: str) -> bytes:
    with contextlib.suppress(OSError, ValueError), open(path, "rb") as file:
        return file.read(4096)
    return b""


def _found_by_loader(name: str) -> list[str]:
    import subprocess

    with contextlib.suppress(OSError):
        listing = subprocess.run(["/sbin/ldconfig", "-p"], capture_output=True, env={}).stdout
        return re.findall(rf"^\t{re.escape(name)} .* => (.*)$", os.fsdecode(listing), re.MULTILINE)
    return []
