"""One file of a conda channel, as a pin or a lock names it."""

import os
import re
from typing import Any, NamedTuple

DEFAULT_CHANNEL = "conda-forge"
MIRROR_VARIABLE = "CONDA_CHANNEL_ALIAS"
OLDEST_GLIBC = "2.28"
CHANNEL_NAME = re.compile(r"\w[\w./-]*")

_FILE = re.compile(r"[\w-]+/(?P<name>\w[\w.+-]*)-(?P<version>[\w.+!]+)-(?P<build>[\w.+]+)\.(conda|tar\.bz2)")
_SHA256 = re.compile(r"[0-9a-f]{64}")


class Package(NamedTuple):
    # Relative to the channel: <platform>/<name>-<version>-<build>.conda.
    file: str
    sha256: str
    size: int
    channel: str = DEFAULT_CHANNEL

    @property
    def name(self) -> str:
        return os.path.basename(self.file).rsplit("-", 2)[0]

    @property
    def version(self) -> str:
        return self.file.rsplit("-", 2)[1]

    @property
    def build(self) -> str:
        return self.file.rsplit("-", 2)[2].removesuffix(".conda").removesuffix(".tar.bz2")


def read_package(entry: dict[str, Any], channel: str) -> Package:
    """From its JSON. Raises ValueError for one that could not have been written by pybuild."""
    package = Package(entry["file"], entry["sha256"], int(entry["size"]), checked_channel(channel))
    if not _FILE.fullmatch(package.file):
        raise ValueError(f"{package.file!r} does not name a conda package")
    if not _SHA256.fullmatch(package.sha256):
        raise ValueError(f"{package.sha256!r} is not a SHA-256")
    return package


def checked_channel(channel: str) -> str:
    if not CHANNEL_NAME.fullmatch(channel):
        raise ValueError(f"{channel!r} is not the name of a channel")
    return channel


def name_in(spec: str) -> str:
    """The package that a spec such as `jq >=1.7` asks for."""
    return re.split(r"[^\w.+-]", spec.strip())[0].lower()


def release(version: str) -> tuple[int, ...]:
    """The numbers of a plain version, for comparing."""
    return tuple(map(int, re.findall(r"\d+", version)))


def host_platform() -> str:
    """This machine, as conda names it."""
    system = os.uname()
    name = {"Darwin": "osx"}.get(system.sysname, system.sysname.lower())
    return f"{name}-{'64' if system.machine == 'x86_64' else system.machine}"
