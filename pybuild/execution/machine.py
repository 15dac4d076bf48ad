"""The facts about this machine that some commands' results depend on."""

import contextlib
import fnmatch
import glob
import hashlib
import os
import stat
from collections.abc import Callable
from typing import Any

from pybuild.execution import gpus
from pybuild.execution.host import Host

_PROCESSOR_FIELDS = (
    "vendor_id", "cpu family", "model", "flags", "cache size", "Features", "CPU implementer", "CPU part",
)  # fmt: skip


class Machine:
    """Looks each fact up once, and can tell later whether any has changed."""

    def __init__(self, host: Host) -> None:
        self.host = host
        # Each question that has been asked, with its answer.
        self._facts: dict[tuple[Any, ...], Any] = {}

    def processor(self) -> str:
        digest: str = self._ask(_processor)
        return digest

    def features(self, names: tuple[str, ...]) -> str:
        """Which of these the processor has."""
        found: frozenset[str] = self._ask(_features)
        return " ".join(name if name in found else f"no-{name}" for name in names)

    def devices(self, patterns: tuple[str, ...]) -> tuple[tuple[str, ...], str]:
        """The paths that match, and a digest of the hardware behind them."""
        paths, hardware = self._ask(_devices, patterns)
        return paths, hardware

    def gpus_given(self, amount: float, count: float) -> str:
        """What a command gets that asks for `amount` of the `count` GPUs of --local_resources."""
        description: str = self._ask(_gpus_given, amount, count)
        return description

    def refresh(self) -> bool:
        """Asks everything again, and says whether an answer has changed."""
        before, self._facts = self._facts, {}
        return any([self._ask(*question) != answer for question, answer in before.items()])

    def _ask(self, look_up: Callable[..., Any], *arguments: Any) -> Any:
        question = (look_up, *arguments)
        if question not in self._facts:
            self._facts[question] = look_up(*arguments)
        return self._facts[question]


def _processor() -> str:
    return _digest(_processor_lines(_PROCESSOR_FIELDS))


def _features() -> frozenset[str]:
    return frozenset(" ".join(_processor_lines(("flags", "Features"))).split())


def _processor_lines(fields: tuple[str, ...]) -> list[str]:
    with open(os.environ.get("PYBUILD_CPUINFO", "/proc/cpuinfo"), encoding="ascii", errors="replace") as file:
        return sorted({line for line in file if line.partition(":")[0].strip() in fields})


def _gpus_given(amount: float, count: float) -> str:
    return ascii(gpus.given(amount, count, os.environ))


def _devices(patterns: tuple[str, ...]) -> tuple[tuple[str, ...], str]:
    if set(gpus.DEVICES) <= set(patterns):
        gpus.make_device_files()
    paths = tuple(sorted({path for pattern in patterns for path in glob.glob(os.path.normpath(pattern))}))
    if not paths:
        return (), ""
    # A folder such as /dev/dri holds the devices themselves.
    files = [file for path in paths for file in (path, *sorted(glob.glob(f"{glob.escape(path)}/*")))]
    facts: list[object] = [_model(file) for file in files]
    if any(fnmatch.fnmatch(path, pattern) for path in paths for pattern in gpus.DEVICE_FILES):
        facts += gpus.identity()
    return paths, _digest(facts)


def _model(device: str) -> list[object]:
    """What kind of device it is, and whether this user may use it; not its serial number or slot."""
    with contextlib.suppress(OSError):
        status = os.stat(device)
        if stat.S_ISCHR(status.st_mode):
            folder = f"/sys/dev/char/{os.major(status.st_rdev)}:{os.minor(status.st_rdev)}/device"
            names = (_first_line(f"{folder}/{name}") for name in ("vendor", "device", "revision"))
            return [device, os.access(device, os.R_OK | os.W_OK), *names]
    return [device]


def _first_line(path: str) -> bytes:
    with contextlib.suppress(OSError), open(path, "rb") as file:
        return file.readline()
    return b""


def _digest(facts: object) -> str:
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:32]
