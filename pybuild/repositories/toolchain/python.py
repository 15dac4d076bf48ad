"""Where each version of Python comes from: a pin if one has it, else the workspace's lock."""

import contextlib
from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

from pybuild.errors import Location, UserError
from pybuild.repositories import ids
from pybuild.repositories.conda.lock import Request, Runtime, locked_packages
from pybuild.repositories.conda.package import DEFAULT_CHANNEL, OLDEST_GLIBC, host_platform, release
from pybuild.repositories.toolchain.pins import Pin, find_pin, read_pins


class Asked(NamedTuple):
    # Such as 3.11 or 3.11.9.
    version: str
    location: Location | None


def minor_of(version: str) -> str:
    return ".".join(version.split(".")[:2])


def repository_of(minor: str) -> str:
    """The canonical name of the repository of a Python that is not the default."""
    return ids.spelled(ids.Part("pybuild", f"python_{minor.replace('.', '_')}"))


class Pythons:
    """A workspace's interpreters. Each is known by its minor version, such as 3.11."""

    def __init__(
        self, asked: Mapping[str, Asked], default: str, pin_files: list[str], lock_file: str
    ) -> None:
        """With no `default`, it is the pin's."""
        self._asked = asked
        self._pin_files = pin_files
        self.lock_file = lock_file
        self.default = default or minor_of(find_pin("python", pin_files).version)
        self.versions = sorted({self.default, *asked}, key=release)

    def pin(self, minor: str) -> Pin:
        pin = self._pinned(minor)
        if pin is None:
            request = self._request(minor)
            packages = locked_packages(self.lock_file, request)
            pin = Pin(
                DEFAULT_CHANNEL, next(each.version for each in packages if each.name == "python"), packages
            )
        if any(each.name == "lit" for each in pin.packages):
            return pin
        # lit is pure Python, and runs under whichever is the default.
        lit = [each for other in self._all_pins.values() for each in other.packages if each.name == "lit"]
        return pin._replace(packages=(*pin.packages, *lit[:1]))

    def full_versions(self) -> dict[str, str]:
        """Of those that can be used: one that is not locked is an error only for its own users."""
        found = {}
        for minor in self.versions:
            with contextlib.suppress(UserError):
                found[minor] = self.pin(minor).version
        return found

    def requests(self) -> list[Request]:
        """For the versions that need a lock."""
        return [self._request(minor) for minor in self.versions if not self._pinned(minor)]

    def runtime(self, minor: str) -> Runtime:
        versions = {each.name: each.version for each in find_pin("llvm", self._pin_files).packages}
        gcc = versions.get("libstdcxx") or versions.get("libstdcxx-ng")
        if not gcc:
            raise UserError(
                "the pin of @llvm has no libstdcxx for packages to agree with", Location(self._pin_files[0])
            )
        glibc = versions.get(f"sysroot_{host_platform()}", OLDEST_GLIBC)
        return Runtime(glibc, gcc, self._asked_for(minor).version)

    def _asked_for(self, minor: str) -> Asked:
        return self._asked.get(minor, Asked(minor, None))

    @cached_property
    def _all_pins(self) -> dict[str, Pin]:
        pins: dict[str, Pin] = {}
        for path in reversed(self._pin_files):
            pins |= read_pins(path).get(host_platform(), {})
        return pins

    def _pinned(self, minor: str) -> Pin | None:
        wanted = self._asked_for(minor).version
        pins = (self._all_pins.get(name) for name in ("python", f"python_{minor.replace('.', '_')}"))
        return next((pin for pin in pins if pin and f"{pin.version}.".startswith(f"{wanted}.")), None)

    def _request(self, minor: str) -> Request:
        version, location = self._asked_for(minor)
        specs = (f"python {version}.* *_cp*",)
        title = f"Python {version}"
        return Request(repository_of(minor), title, specs, (DEFAULT_CHANNEL,), self.runtime(minor), location)
