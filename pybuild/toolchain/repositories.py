"""The toolchain repositories: @llvm and its kin, each a folder of programs with a BUILD file laid over it."""

import json
import os
import re
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from pybuild.errors import ExitCode, Location, UserError
from pybuild.store.installation import Installation
from pybuild.toolchain.installed import PROGRAM_FOLDERS, files_in, identify
from pybuild.toolchain.pins import REPIN_HINT, Pin, default_pin_file, host_platform, read_pins

NAMES = ("llvm", "mlir", "onednn", "gtest", "python")

_MARKER = "pybuild-packages.txt"
_SHARED_LIBRARY = re.compile(r"\w+/(lib[\w+-]+?)(-[\d.]+)?\.so[.\d]*")


class ToolchainRepository(NamedTuple):
    installation: Installation
    # Text that overlays the root of the installation, by file name.
    files: dict[str, str]
    # Absolute paths. When the status of one changes, the repository must be provided again.
    watched: tuple[str, ...]


def provide(
    name: str,
    *,
    rules_dir: str,
    cache_dir: str,
    pin_file: str | None,
    system_llvm: str | None,
    progress: Callable[[str, int, int], None],
) -> ToolchainRepository:
    """The repository `name`, fetched if need be. `progress` gets (what, bytes done, bytes in all)."""
    build_file = os.path.join(rules_dir, "toolchains", f"{name}.BUILD")
    watched = [build_file]

    if system_llvm and name in ("llvm", "mlir"):
        folder = os.path.realpath(system_llvm)
        llvm = identify(folder, cache_dir)
        watched += [os.path.abspath(system_llvm), *llvm.stamps]
        if name == "llvm" or "bin/mlir-opt" in llvm.programs:
            installation = Installation(name, llvm.identity, folder, relocatable=False)
            files = _overlay(build_file, installation, llvm.version, llvm.programs, llvm.libraries)
            return ToolchainRepository(installation, files, tuple(watched))

    pin_files = [path for path in (pin_file, default_pin_file(rules_dir)) if path]
    pin = _find_pin(name, pin_files)
    prefix = os.path.join(os.path.abspath(cache_dir), "toolchains", pin.identity)
    marker = os.path.join(prefix, _MARKER)
    if not os.path.exists(marker):
        from pybuild.toolchain.prefix import install

        install(pin, marker, partial(progress, f"@{name} {pin.version}"))
    installation = Installation(name, pin.identity, prefix, relocatable=True)
    programs, libraries = files_in(prefix, *PROGRAM_FOLDERS), files_in(prefix, "lib")
    files = _overlay(build_file, installation, pin.version, programs, libraries)
    return ToolchainRepository(installation, files, (*watched, *pin_files, marker))


def _find_pin(name: str, pin_files: list[str]) -> Pin:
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
        if any(name in repositories for repositories in pins.values()):
            break
    raise UserError(problem, Location(path), REPIN_HINT, ExitCode.ENVIRONMENT)


def _overlay(
    build_file: str, installation: Installation, version: str, programs: list[str], libraries: list[str]
) -> dict[str, str]:
    """The BUILD file, and version.bzl, from which it and the rules learn what the folder holds."""
    shared_libraries = {}
    # Of the names for one library, the shortest comes last and wins.
    for path in sorted(libraries, key=len, reverse=True):
        if found := _SHARED_LIBRARY.fullmatch(path):
            shared_libraries[found[1]] = path
    stem = installation.name.upper()
    values = {
        f"{stem}_VERSION": version,
        f"{stem}_MAJOR": int(version.partition(".")[0]),
        "PINNED": installation.relocatable,
        "PROGRAMS": {path.rpartition("/")[2]: path for path in programs if not path.endswith(".cfg")},
        "LIBRARIES": shared_libraries,
    }
    with open(build_file, encoding="utf-8") as file:
        build = file.read()
    constants = (
        f"{name} = {value if isinstance(value, bool) else json.dumps(value, ensure_ascii=False)}\n"
        for name, value in values.items()
    )
    return {"BUILD": build, "version.bzl": "".join(constants)}
