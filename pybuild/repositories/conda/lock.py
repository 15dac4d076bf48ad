"""The lock: which packages were chosen for each request of a module."""

import os
from typing import Any, NamedTuple

from pybuild.errors import Location, UserError
from pybuild.repositories.conda.document import read_document, write_document
from pybuild.repositories.conda.hardware import Hardware
from pybuild.repositories.conda.package import Package, checked_channel, host_platform, read_package, release

LOCK_FILE = "pybuild-lock.json"
# An entry may state its hardware. A lock in which none does keeps format 1, which older releases read.
_FORMAT_WITH_HARDWARE = 2
_DAMAGED_HINT = "restore it, or delete it and run 'pybuild lock'"
_CXX_RUNTIME = ("libstdcxx", "libstdcxx-ng", "libgcc", "libgcc-ng")


class Runtime(NamedTuple):
    """What the packages must run with. They end up in one process with the workspace's own code."""

    glibc: str
    # The version of GCC that libstdc++ and libgcc are from.
    gcc: str
    # Such as 3.12, or 3.11.9 if the workspace asks for that one.
    python: str

    def constraints(self) -> tuple[str, ...]:
        return (*(f"{name} <={self.gcc}" for name in _CXX_RUNTIME), f"python {self.python}.* *_cp*")


class Request(NamedTuple):
    """A `conda_repository`, or a Python that is not pinned."""

    # The repository's canonical name, and what to call it.
    name: str
    title: str
    specs: tuple[str, ...]
    channels: tuple[str, ...]
    runtime: Runtime
    location: Location | None = None
    # What locks it.
    command: str = "pybuild lock"
    hardware: Hardware = Hardware()


class Locked(NamedTuple):
    specs: tuple[str, ...]
    channels: tuple[str, ...]
    glibc: str
    packages: tuple[Package, ...]
    # As it applies to the entry's platform.
    hardware: Hardware = Hardware()

    def mismatch(self, request: Request, platform: str) -> str:
        """Why it does not answer `request`; "" if it does."""
        if changed := set(self.specs) ^ set(request.specs):
            return f"its packages have changed ({', '.join(sorted(changed))})"
        if self.channels != request.channels:
            return "its channels have changed"
        hardware = request.hardware.on(platform)
        for name in self.hardware.differences(hardware):
            return f"it was locked with {self.hardware.spelled(name)}, and now has {hardware.spelled(name)}"
        runtime = request.runtime
        if release(self.glibc) > release(runtime.glibc):
            return f"it is for glibc {self.glibc}, and the toolchain has {runtime.glibc}"
        for package in self.packages:
            if package.name in _CXX_RUNTIME and release(package.version) > release(runtime.gcc):
                return f"it has {package.name} {package.version}, and the toolchain has {runtime.gcc}"
            if package.name == "python" and release(package.version)[:2] != release(runtime.python)[:2]:
                return f"it has Python {package.version}, and the workspace has {runtime.python}"
        return ""

    def other_python(self, request: Request) -> str:
        """The version of its Python, if not the one asked for. Another patch version is no `mismatch`."""
        asked = release(request.runtime.python)
        versions = (package.version for package in self.packages if package.name == "python")
        return next((version for version in versions if release(version)[: len(asked)] != asked), "")


# By platform, then by the request's name.
Lock = dict[str, dict[str, Locked]]


def locked_packages(path: str, request: Request) -> tuple[Package, ...]:
    return _answer(path, request).packages


def other_python_warning(path: str, request: Request) -> str:
    """What to say if the lock has another patch version of Python than the one asked for; else ""."""
    asked = request.runtime.python
    if len(release(asked)) < 3 or not (version := _answer(path, request).other_python(request)):
        return ""
    return (
        f"programs with packages of {request.title} run on its Python {version}, and the workspace asks for "
        f"{asked}: run '{request.command}'"
    )


def _answer(path: str, request: Request) -> Locked:
    """What the lock at `path` has for `request` on this machine."""
    platform = host_platform()
    locked = read_lock(path).get(platform, {}).get(request.name)
    if locked is None:
        problem = f"{request.title} is not locked for {platform} in {LOCK_FILE}"
    elif reason := locked.mismatch(request, platform):
        problem = f"{LOCK_FILE} is out of date for {request.title}: {reason}"
    else:
        return locked
    raise UserError(problem, request.location, f"run '{request.command}', and commit the file")


def read_lock(path: str) -> Lock:
    if not os.path.exists(path):
        return {}
    return read_document(path, "lock", _DAMAGED_HINT, _read_entry, _FORMAT_WITH_HARDWARE)


def write_lock(path: str, lock: Lock) -> None:
    platforms = {platform: dict(sorted(entries.items())) for platform, entries in lock.items() if entries}
    has_hardware = any(any(entry.hardware) for entries in lock.values() for entry in entries.values())
    write_document(path, platforms, _write_entry, _FORMAT_WITH_HARDWARE if has_hardware else 1)


def _read_entry(entry: dict[str, Any]) -> Locked:
    packages = []
    for each in entry["packages"]:
        package = read_package(each, each["channel"])
        if (each["name"], each["version"]) != (package.name, package.version):
            raise ValueError(f"{package.file} is not {each['name']} {each['version']}")
        packages.append(package)
    channels = tuple(map(checked_channel, entry["channels"]))
    hardware = Hardware(*(str(entry.get(name, "")) for name in Hardware._fields))
    return Locked(tuple(map(str, entry["specs"])), channels, str(entry["glibc"]), tuple(packages), hardware)


def _write_entry(locked: Locked) -> object:
    packages = [{"name": each.name, "version": each.version, **each._asdict()} for each in locked.packages]
    asked = {"specs": locked.specs, "channels": locked.channels, "glibc": locked.glibc}
    stated = {name: value for name, value in locked.hardware._asdict().items() if value}
    return {**asked, **stated, "packages": packages}
