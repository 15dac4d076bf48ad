"""The toolchain repositories: @llvm and its kin, each a folder of programs with a BUILD file laid over it."""

import os
import re

from pybuild.repositories.build_file import literal
from pybuild.repositories.conda.install import install
from pybuild.repositories.fetching import Fetching
from pybuild.repositories.source import Provided
from pybuild.repositories.toolchain.installed import PROGRAM_FOLDERS, files_in, identify
from pybuild.repositories.toolchain.llvm_config import CONFIG_FILES, built_with
from pybuild.repositories.toolchain.pins import Pin, default_pin_file, find_pin
from pybuild.store.installation import Installation

# What `pybuild toolchain fetch` installs when it is given no names.
USUAL = ("llvm", "mlir", "onednn", "gtest", "python", "rocm_device_libs")
NAMES = (
    *USUAL,
    "patchelf",
    "auditwheel",
    "cuda",
    "clang_tools",
    "spirv_tools",
    "opencl",
    "pocl",
    "cmake",
    "llvm_sdk",
)

_SHARED_LIBRARY = re.compile(r"\w+/(lib[\w+-]+?)(-[\d.]+)?\.so[.\d]*")


def provide(
    name: str, rules_dir: str, fetching: Fetching, pin_file: str | None = None, system_llvm: str | None = None
) -> Provided:
    """The repository `name`, fetched if need be."""
    build_file = os.path.join(rules_dir, "toolchains", f"{name}.BUILD")
    watched = [build_file]

    if system_llvm and name in ("llvm", "mlir"):
        folder = os.path.realpath(system_llvm)
        llvm = identify(folder, fetching.options.cache_dir)
        watched += [
            os.path.abspath(system_llvm),
            *llvm.stamps,
            *(f"{folder}/{path}" for path in CONFIG_FILES),
        ]
        if name == "llvm" or "bin/mlir-opt" in llvm.programs:
            installation = Installation(name, llvm.identity, folder, relocatable=False)
            files = _overlay(build_file, installation, llvm.version, llvm.programs, llvm.libraries)
            return Provided(folder, files, installation, tuple(watched))

    pin_files = [path for path in (pin_file, default_pin_file(rules_dir)) if path]
    provided = provide_pinned(name, find_pin(name, pin_files), build_file, fetching)
    return provided._replace(watched=(*watched, *pin_files))


def provide_pinned(name: str, pin: Pin, build_file: str, fetching: Fetching) -> Provided:
    installation = install(pin.environment(name), f"@{name} {pin.version}", fetching)
    programs, libraries = files_in(installation.path, *PROGRAM_FOLDERS), files_in(installation.path, "lib")
    files = _overlay(build_file, installation, pin.version, programs, libraries)
    return Provided(installation.path, files, installation, (build_file,))


def _overlay(
    build_file: str, installation: Installation, version: str, programs: list[str], libraries: list[str]
) -> dict[str, str]:
    """The BUILD file, and version.bzl, from which it and the rules learn what the folder holds."""
    shared_libraries = {}
    # Of the names for one library, the shortest comes last and wins.
    for path in sorted(libraries, key=len, reverse=True):
        if found := _SHARED_LIBRARY.fullmatch(path):
            shared_libraries[found[1]] = path
    stem = os.path.basename(build_file).removesuffix(".BUILD").upper()
    values = {
        f"{stem}_VERSION": version,
        f"{stem}_MAJOR": int(version.partition(".")[0]),
        "PINNED": installation.relocatable,
        "PROGRAMS": {path.rpartition("/")[2]: path for path in programs if not path.endswith(".cfg")},
        "LIBRARIES": shared_libraries,
    }
    if installation.name == "llvm":
        values["BUILT_WITH"] = built_with(installation.path)
    with open(build_file, encoding="utf-8") as file:
        build = file.read()
    constants = (f"{name} = {literal(value)}\n" for name, value in values.items())
    return {"BUILD": build, "version.bzl": "".join(constants)}
