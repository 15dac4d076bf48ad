"""All that the core knows of GPUs: their device files, what identifies them and their drivers, and how a
command is told which of them is its own."""

import contextlib
import glob
import math
import os
import re
from collections.abc import Callable, Mapping

from pybuild import programs

RESOURCE = "gpu"
# Under WSL 2, /dev/dxg stands for every vendor's.
DEVICES = ("/dev/kfd", "/dev/dri", "/dev/nvidia*", "/dev/dxg")
DEVICE_FILES = (*DEVICES, "/dev/dri/*")

_NVIDIA_CARDS = "/proc/driver/nvidia/gpus/*/information"
_VERSION_FILES = ("/proc/driver/nvidia/version", "/sys/module/amdgpu/version", "/opt/rocm/.info/version")
_DRIVER_LIBRARIES = ("libcuda.so.1", "libhsa-runtime64.so.1", "libze_intel_gpu.so.1")
# Each version of a driver of Windows has a folder of another name.
_WSL_DRIVERS = "/usr/lib/wsl/drivers/*"
_BOOT_ID = "/proc/sys/kernel/random/boot_id"
_OPENCL_DRIVERS = "/etc/OpenCL/vendors/*.icd"
_CUDA, _ROCR, _HIP, _AMD_OPENCL, _LEVEL_ZERO = _LISTS = (
    "CUDA_VISIBLE_DEVICES",
    "ROCR_VISIBLE_DEVICES",
    "HIP_VISIBLE_DEVICES",
    "GPU_DEVICE_ORDINAL",
    "ZE_AFFINITY_MASK",
)
_INHERITED = (*_LISTS, "CUDA_DEVICE_ORDER")
# The list that counts among all of a vendor's GPUs.
_VENDOR_OF_LIST = {_CUDA: "nvidia", _ROCR: "amd", _LEVEL_ZERO: "intel"}
_PCI_VENDORS = {b"0x1002": "amd", b"0x8086": "intel"}


def cards() -> dict[str, list[bytes]]:
    """The model of each GPU that has a device file here, by vendor. It is empty if it cannot be read.

    WSL tells of no GPU.
    """
    described = {_nvidia_device(text): text for text in map(_start_of, glob.glob(_NVIDIA_CARDS))}
    found: dict[str, list[bytes]] = {}
    for device in sorted(glob.glob("/dev/nvidia[0-9]*")):
        found.setdefault("nvidia", []).append(described.get(device, b"").partition(b"\n")[0])
    for device in sorted(glob.glob("/dev/dri/renderD*")):
        folder = f"/sys/class/drm/{os.path.basename(device)}/device"
        if vendor := _PCI_VENDORS.get(_start_of(f"{folder}/vendor").strip()):
            found.setdefault(vendor, []).append(_start_of(f"{folder}/device"))
    return found


def identity() -> list[object]:
    """What the device files do not tell: the models, and the version of each vendor's driver."""
    present = cards()
    facts: list[object] = [present, sorted(glob.glob(_WSL_DRIVERS))]
    if not present or not all(map(all, present.values())):
        # With no model to go by, a result holds for this machine alone, until it is started again.
        facts.append(_start_of(_BOOT_ID))
    facts += (_start_of(path).partition(b"\n")[0] for path in _VERSION_FILES)
    registered = [os.fsdecode(_start_of(path)).strip() for path in sorted(glob.glob(_OPENCL_DRIVERS))]
    known = _known_to_loader()
    for library in (*_DRIVER_LIBRARIES, *registered):
        facts.append(library)
        paths = [library] if "/" in library else [path for name, path in known if name == library]
        # A library may be hundreds of megabytes. Its first page has its build ID and the sizes of its parts.
        facts += map(_start_of, paths)
    return facts


def make_device_files() -> None:
    """NVIDIA's are made when they are first used, by a setuid program that a sandbox cannot run."""
    descriptions = glob.glob(_NVIDIA_CARDS)
    if not descriptions or os.path.exists("/dev/nvidia-uvm"):
        return
    minors = [_nvidia_device(_start_of(path)).removeprefix("/dev/nvidia") for path in descriptions]
    # 255 is /dev/nvidiactl.
    _output_of("nvidia-modprobe", *(f"-c={minor}" for minor in (*minors, 255)))
    _output_of("nvidia-modprobe", "-u", "-c=0")


def usable(count: float, user: Mapping[str, str], warn: Callable[[str], None]) -> float:
    """How many of the `count` GPUs are really there, and are left by the lists in `user`'s environment."""
    if count <= 1:
        return count
    present = cards()
    lists = {name: _entries(name, user[name], present) for name in _LISTS if name in user}
    for name, entries in lists.items():
        if 0 < len(entries) < count:
            warn(f"{name} names only {len(entries)} of the {count:g} GPUs of --local_resources")
            count = len(entries)
    # A list may name more than there are cards, since a card can be split.
    most = 0 if any(lists.values()) else _most_of_one_vendor(present)
    if 0 < most < count:
        warn(f"this machine has only {most} of the {count:g} GPUs of --local_resources")
        return most
    return count


def given(amount: float, count: float, user: Mapping[str, str]) -> object:
    """For the key of a command that asks for `amount` of the `count` GPUs of --local_resources.

    Among GPUs that are alike, only their number counts. Otherwise so does all that chooses among them.
    """
    present, count = cards(), usable(count, user, lambda _: None)
    lists = {name: user[name] for name in _INHERITED if name in user}
    if not present or not all(_are_alike(vendor, models, lists, count) for vendor, models in present.items()):
        return sorted(lists.items()), count
    if amount <= max(1, int(count)):
        return math.ceil(amount)
    listed = [len(lists[name].split(",")) for name in _LISTS if name in lists]
    return min([_most_of_one_vendor(present), *listed])


def variables(slots: list[int], own: Mapping[str, str], user: Mapping[str, str]) -> dict[str, str]:
    """What shows a command only the GPUs of `slots`, or with no slots all that the user has.

    Slots count within the lists in `user`. A command whose `own` environment has one has chosen already.
    """
    if any(name in own for name in _LISTS):
        return {}
    inherited = {name: user[name] for name in _INHERITED if name in user}
    if not slots:
        return inherited

    def among(*names: str) -> str:
        listed = next((user[name].split(",") for name in names if name in user), None)
        if listed is None:
            return ",".join(map(str, slots))
        return ",".join(listed[slot].strip() for slot in slots if slot < len(listed))

    chosen = {_CUDA: among(_CUDA), _LEVEL_ZERO: among(_LEVEL_ZERO)}
    # HIP and AMD's OpenCL count within what ROCr leaves. HIP reads CUDA's variable if its own is not set.
    if _HIP in user or _AMD_OPENCL in user:
        chosen |= {_HIP: among(_HIP, _AMD_OPENCL), _AMD_OPENCL: among(_AMD_OPENCL, _HIP)}
    else:
        chosen |= {_ROCR: among(_ROCR, _CUDA), _HIP: ",".join(map(str, range(len(slots))))}
    return inherited | chosen


def _entries(name: str, text: str, present: Mapping[str, list[bytes]]) -> list[str]:
    """A runtime reads a list up to its first entry that names no GPU."""
    models = present.get(_VENDOR_OF_LIST.get(name, "amd"))
    entries = []
    for entry in map(str.strip, text.split(",")):
        if not entry or entry.startswith("-") or (models and entry.isdecimal() and int(entry) >= len(models)):
            break
        entries.append(entry)
    return entries


def _are_alike(vendor: str, models: list[bytes], lists: Mapping[str, str], count: float) -> bool:
    """Whether every slot gives one of the vendor's GPUs, and no slot another model than the others."""
    if len(set(models)) > 1 or not all(models) or count > len(models):
        return False
    numbers = {str(number) for number in range(len(models))}
    for name, text in lists.items():
        is_own = _VENDOR_OF_LIST.get(name) == vendor
        # AMD's runtimes also read the lists that count within ROCr's, and CUDA's.
        is_read = is_own or (vendor == "amd" and name in (_HIP, _AMD_OPENCL, _CUDA))
        entries = text.split(",")
        if is_read and not (is_own and numbers.issuperset(entries) and len(set(entries)) == len(entries)):
            return False
    return True


def _most_of_one_vendor(present: Mapping[str, list[bytes]]) -> int:
    return max(map(len, present.values()), default=0)


def _nvidia_device(description: bytes) -> str:
    minor = re.search(rb"^Device Minor:\s*(\d+)", description, re.MULTILINE)
    return f"/dev/nvidia{int(minor[1]) if minor else 0}"


def _start_of(path: str) -> bytes:
    with contextlib.suppress(OSError, ValueError), open(path, "rb") as file:
        return file.read(4096)
    return b""


def _known_to_loader() -> list[tuple[str, str]]:
    """The name and the path of each library."""
    return re.findall(r"^\t(\S+) .* => (.*)$", _output_of("/sbin/ldconfig", "-p"), re.MULTILINE)


def _output_of(*argv: str) -> str:
    with contextlib.suppress(OSError):
        return os.fsdecode(programs.run(argv, env={"PATH": os.defpath}).stdout)
    return ""
