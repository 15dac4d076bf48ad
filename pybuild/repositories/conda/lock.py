"""The lock: which packages were chosen for each request of a module."""

import os
from typing import Any, NamedTuple

from pybuild.errors import Location, UserError
from pybuild.repositories.conda.document import read_document, write_document
from pybuild.repositories.conda.package import Package, checked_channel, host_platform, read_package, release

LOCK_FILE = "pybuild-lock.json"
_DAMAGED_HINT = "restore it, or delete it and run 'pybuild lock'"
_CXX_RUNTIME = ("libstdcxx", "libstdcxx-ng", "libgcc", "libgcc-ng")


class Runtime(NamedTuple):
    """What the packages must run with. They end up in one process with the workspace's own code."""

    glibc: str
    # The version of GCC that libstdc++ and libgcc are from.
    gcc: str
    # Such as 3.12.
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


class Locked(NamedTuple):
    specs: tuple[str, ...]
    channels: tuple[str, ...]
    glibc: str
    packages: tuple[Package, ...]

    def mismatch(self, request: Request) -> str:
        """Why it does not answer `request`; "" if it does."""
        if changed := set(self.specs) ^ set(request.specs):
            return f"its packages have changed ({', '.join(sorted(changed))})"
        if self.channels != request.channels:
            return "its channels have changed"
        runtime = request.runtime
        if release(self.glibc) > release(runtime.glibc):
            return f"it is for glibc {self.glibc}, and the toolchain has {runtime.glibc}"
        for package in self.packages:
            if package.name in _CXX_RUNTIME and release(package.version) > release(runtime.gcc):
                return f"it has {package.name} {package.version}, and the toolchain has {runtime.gcc}"
            if package.name == "python" and release(package.version)[:2] != release(runtime.python):
                return f"it has Python {package.version}, and the workspace has {runtime.python}"
        return ""


# By platform, then by the request's name.
Lock = dict[str, dict[str, Locked]]


def locked_packages(path: str, request: Request) -> tuple[Package, ...]:
    """What the lock at `path` has for `request` on this machine."""
    platform = host_platform()
    locked = read_lock(path).get(platform, {}).get(request.name)
    if locked is None:
        problem = f"{request.title} is not locked for {platform} in {LOCK_FILE}"
    elif reason := locked.mismatch(request):
        problem = f"{LOCK_FILE} is out of date for {request.title}: {reason}"
    else:
        return locked.packages
    raise UserError(problem, request.location, f"run '{request.command}', and commit the file")


def read_lock(path: str) -> Lock:
    return read_document(path, "lock", _DAMAGED_HINT, _read_entry) if os.path.exists(path) else {}


def write_lock(path: str, lock: Lock) -> None:
    platforms = {platform: dict(sorted(entries.items())) for platform, entries in lock.items() if entries}
    write_document(path, platforms, _write_entry)


def _read_entry(entry: dict[str, Any]) -> Locked:
    packages = []
    for each in entry["packages"]:
        package = read_package(each, each["channel"])
        if (each["name"], each["version"]) != (package.name, package.version):
            raise ValueError(f"{package.file} is not {each['name']} {each['version']}")
        packages.append(package)
    channels = tuple(map(checked_channel, entry["channels"]))
    return Locked(tuple(map(str, entry["specs"])), channels, str(entry["glibc"]), tuple(packages))


def _write_entry(locked: Locked) -> object:
    packages = [{"name": each.name, "version": each.version, **each._asdict()} for each in locked.packages]
    return {**locked._asdict(), "packages": packages}
