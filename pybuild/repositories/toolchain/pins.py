"""Pin files: which conda packages make up each toolchain repository."""

import os
import re
from typing import Any, NamedTuple

from pybuild.errors import ExitCode, Location, UserError
from pybuild.repositories.conda.document import read_document, write_document
from pybuild.repositories.conda.environment import Environment
from pybuild.repositories.conda.package import Package, checked_channel, host_platform, read_package
from pybuild.repositories.toolchain.exports import KEPT_ARCHIVES

WORKSPACE_PIN = "pybuild-toolchain.json"
REPIN_HINT = "'pybuild toolchain pin --llvm_version=N' writes a pin; delete a damaged one first"
# The repositories that must have one version.
OF_LLVM = ("llvm", "mlir", "llvm_sdk")

# A gigabyte that only repeats what the shared libraries hold.
_UNUSED = rf"lib/(lib(?!({KEPT_ARCHIVES})\.a)(LLVM|MLIR|lld)\w*\.a|objects-Release/.*)"
_WITH_ARCHIVES = ("llvmdev", "mlir", "lld")
# Thousands of files, which each Python environment would link again. ncurses reads the system's terminfo.
_UNREAD = r"(share/)?man/.*|share/(tabset|terminfo)/.*|lib/terminfo"


class Pin(NamedTuple):
    """One repository on one platform. It has no packages if the channel lacks that version."""

    channel: str
    version: str
    packages: tuple[Package, ...]

    def environment(self, name: str) -> Environment:
        """A toolchain's programs find their files relative to themselves, so none records a prefix."""
        plain = Environment(name, self.packages, records_prefix=False, unlinked=_UNREAD)
        if name == "llvm_sdk":
            # LLVM's CMake package refuses an installation that lacks a file, and wants FileCheck in bin/.
            return plain._replace(more_programs="libexec/llvm")
        if any(package.name in _WITH_ARCHIVES for package in self.packages):
            return plain._replace(omitted=_UNUSED)
        return plain

    @property
    def identity(self) -> str:
        return self.environment("").identity


# By platform, then by repository.
Pins = dict[str, dict[str, Pin]]


def default_pin_file(rules_dir: str) -> str:
    return os.path.join(rules_dir, "toolchains", "pin.json")


def find_pin(name: str, pin_files: list[str]) -> Pin:
    """From the first of the files that has it."""
    platform = host_platform()
    for path in pin_files:
        pins = read_pins(path)
        if pin := pins.get(platform, {}).get(name):
            if not pin.packages:
                problem = f"{pin.channel} has no @{name} to go with LLVM {pin.version} on {platform}"
                break
            return pin
        problem = f"@{name} is not pinned for {platform}"
        # Falling back on the default would give this platform another version than the others.
        if any(name in each or (name == "llvm_sdk" and "llvm" in each) for each in pins.values()):
            break
    raise UserError(problem, Location(path), REPIN_HINT, ExitCode.ENVIRONMENT)


def read_pins(path: str) -> Pins:
    return read_document(path, "toolchain pin", REPIN_HINT, _read_pin)


def write_pins(path: str, pins: Pins) -> None:
    write_document(path, pins, _write_pin)


def _read_pin(entry: dict[str, Any]) -> Pin:
    channel = checked_channel(entry["channel"])
    if not re.fullmatch(r"\d+(\.\w+)*", entry["version"]):
        raise ValueError(f"{entry['version']!r} is not a version")
    return Pin(channel, entry["version"], tuple(read_package(each, channel) for each in entry["packages"]))


def _write_pin(pin: Pin) -> object:
    packages = [{"file": each.file, "sha256": each.sha256, "size": each.size} for each in pin.packages]
    return {**pin._asdict(), "packages": packages}
