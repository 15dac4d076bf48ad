"""Pin files: which conda packages make up each toolchain repository."""

import hashlib
import json
import os
import re
from typing import Any, NamedTuple

from pybuild.errors import ExitCode, Location, UserError

FORMAT = 1
WORKSPACE_PIN = "pybuild-toolchain.json"
REPIN_HINT = "'pybuild toolchain pin --llvm_version=N' writes a pin; delete a damaged one first"

# Part of every identity. Raise it when the same packages come to be laid out differently.
_LAYOUT = 1
_PACKAGE_FILE = re.compile(r"[\w-]+/\w[\w.+!-]*\.(conda|tar\.bz2)")
_SHA256 = re.compile(r"[0-9a-f]{64}")


class Package(NamedTuple):
    # Relative to the channel: <platform>/<file name>.
    file: str
    sha256: str
    size: int


class Pin(NamedTuple):
    """One repository on one platform. It has no packages if the channel lacks that version."""

    channel: str
    version: str
    packages: tuple[Package, ...]

    @property
    def identity(self) -> str:
        digests = " ".join(package.sha256 for package in self.packages)
        return hashlib.sha256(f"{_LAYOUT} {digests}".encode()).hexdigest()


# By platform, then by repository.
Pins = dict[str, dict[str, Pin]]


def host_platform() -> str:
    """This machine, as conda names it."""
    system = os.uname()
    name = {"Darwin": "osx"}.get(system.sysname, system.sysname.lower())
    return f"{name}-{'64' if system.machine == 'x86_64' else system.machine}"


def default_pin_file(rules_dir: str) -> str:
    return os.path.join(rules_dir, "toolchains", "pin.json")


def read_pins(path: str) -> Pins:
    def invalid(reason: str, line: int = 0) -> UserError:
        return UserError(reason, Location(path, line), REPIN_HINT, ExitCode.ENVIRONMENT)

    try:
        with open(path, encoding="utf-8-sig") as file:
            document = json.load(file)
        if document["format"] != FORMAT:
            raise invalid(f"this toolchain pin has format {document['format']!r}; pybuild reads {FORMAT}")
        return {
            platform: {name: _pin(entry) for name, entry in repositories.items()}
            for platform, repositories in document["platforms"].items()
        }
    except OSError as error:
        raise invalid(f"cannot read the toolchain pin: {error.strerror}") from None
    except json.JSONDecodeError as error:
        raise invalid(f"the toolchain pin is not JSON: {error.msg}", error.lineno) from None
    except KeyError as error:
        raise invalid(f"the toolchain pin lacks the field {error}") from None
    except (AttributeError, TypeError, ValueError) as error:
        raise invalid(f"the toolchain pin is malformed: {error}") from None


def _pin(entry: dict[str, Any]) -> Pin:
    packages = tuple(Package(each["file"], each["sha256"], int(each["size"])) for each in entry["packages"])
    for package in packages:
        if not _PACKAGE_FILE.fullmatch(package.file):
            raise ValueError(f"{package.file!r} does not name a conda package")
        if not _SHA256.fullmatch(package.sha256):
            raise ValueError(f"{package.sha256!r} is not a SHA-256")
    if not re.fullmatch(r"\d+(\.\w+)*", entry["version"]):
        raise ValueError(f"{entry['version']!r} is not a version")
    if not re.fullmatch(r"\w[\w./-]*", entry["channel"]):
        raise ValueError(f"{entry['channel']!r} is not the name of a channel")
    return Pin(entry["channel"], entry["version"], packages)


def write_pins(path: str, pins: Pins) -> None:
    platforms = {
        platform: {
            name: {**pin._asdict(), "packages": [package._asdict() for package in pin.packages]}
            for name, pin in repositories.items()
        }
        for platform, repositories in sorted(pins.items())
    }
    partial = f"{path}.{os.getpid()}"
    with open(partial, "w", encoding="utf-8") as file:
        json.dump({"format": FORMAT, "platforms": platforms}, file, indent=1)
        file.write("\n")
    os.replace(partial, path)
