"""The toolchain repositories: @llvm and its kin, each a folder of programs with a BUILD file laid over it."""

import glob
import os
import re

from pybuild.repositories.build_file import constants
from pybuild.repositories.conda.install import install
from pybuild.repositories.fetching import Fetching
from pybuild.repositories.source import Provided
from pybuild.repositories.toolchain import exports
from pybuild.repositories.toolchain.installed import PROGRAM_FOLDERS, files_in
from pybuild.repositories.toolchain.llvm_config import built_with
from pybuild.repositories.toolchain.own_llvm import OwnLlvm
from pybuild.repositories.toolchain.pins import Pin, default_pin_file, find_pin
from pybuild.store.installation import Installation

# What `pybuild toolchain fetch` installs when it is given no names.
USUAL = ("llvm", "mlir", "onednn", "gtest", "python", "rocm_device_libs", "pkgconf")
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
# What @llvm would be. It lends its compiler to an LLVM that was built without one.
PINNED_LLVM = "pinned_llvm"
REPOSITORIES = (*NAMES, PINNED_LLVM)

_SHARED_LIBRARY = re.compile(r"\w+/(lib[\w+-]+?)(-[\d.]+)?\.so(\.\d\w*)*")


def provide(
    name: str, rules_dir: str, fetching: Fetching, pin_file: str | None = None, own: OwnLlvm | None = None
) -> Provided:
    """The repository `name`, fetched if need be. `own` is @llvm, and @mlir too if it has MLIR."""
    kind = "llvm" if name == PINNED_LLVM else name
    build_file = os.path.join(rules_dir, "toolchains", f"{kind}.BUILD")
    watched = [build_file, *(own.watched if own else ())]

    if own and (name == "llvm" or {"bin/mlir-opt", "bin/mlir-tblgen"} & set(own.contents.programs)):
        identity, version, programs, libraries, _ = own.contents
        installation = Installation(name, identity, own.folder, own.relocatable, needs_host=True)
        files = _overlay(build_file, own.folder, version, programs, libraries, is_pinned=False)
        return Provided(own.folder, files, installation, tuple(watched))

    pin_files = [path for path in (pin_file, default_pin_file(rules_dir)) if path]
    provided = provide_pinned(name, find_pin(kind, pin_files), build_file, fetching)
    return provided._replace(watched=(*watched, *pin_files))


def provide_pinned(name: str, pin: Pin, build_file: str, fetching: Fetching) -> Provided:
    installation = install(pin.environment(name), f"@{name} {pin.version}", fetching)
    programs, libraries = files_in(installation.path, *PROGRAM_FOLDERS), files_in(installation.path, "lib")
    files = _overlay(build_file, installation.path, pin.version, programs, libraries, is_pinned=True)
    return Provided(installation.path, files, installation, (build_file,))


def _overlay(
    build_file: str, folder: str, version: str, programs: list[str], libraries: list[str], is_pinned: bool
) -> dict[str, str]:
    """The BUILD file, and the .bzl files from which it and the rules learn what the folder holds."""
    shared_libraries = {}
    # Of the names for one library, the shortest comes last and wins.
    for path in sorted(libraries, key=len, reverse=True):
        if found := _SHARED_LIBRARY.fullmatch(path):
            shared_libraries[found[1]] = path
    stem = os.path.basename(build_file).removesuffix(".BUILD").upper()
    values = {
        f"{stem}_VERSION": version,
        f"{stem}_MAJOR": int(version.partition(".")[0]),
        "PINNED": is_pinned,
        "PROGRAMS": {path.rpartition("/")[2]: path for path in programs if not path.endswith(".cfg")},
        "LIBRARIES": shared_libraries,
    }
    if stem == "LLVM":
        values["BUILT_WITH"] = built_with(folder)
        values["CXX_RUNTIME_FOLDER"] = _cxx_runtime_folder(folder) if is_pinned else ""
        values["INCLUDE_FOLDERS"] = _include_folders(folder) if is_pinned else []
    with open(build_file, encoding="utf-8") as file:
        files = {"BUILD": file.read(), "version.bzl": constants(values)}
    if stem in ("LLVM", "MLIR"):
        files["exports.bzl"] = constants({"EXPORTS": exports.libraries(folder, stem, shared_libraries)})
    return files


def _cxx_runtime_folder(folder: str) -> str:
    """GCC's own, with no shared library but libstdc++ and libgcc_s; "" if lib/ has another version."""
    library = os.path.basename(os.path.realpath(f"{folder}/lib/libstdc++.so.6"))
    return os.path.dirname(min(glob.glob(f"lib/gcc/*/*/{library}", root_dir=folder), default=""))


def _include_folders(folder: str) -> list[str]:
    """Those that the pinned clang searches by itself for C++, in its order."""
    library = [f"lib/gcc/*/*/include/c++{below}" for below in ("", "/*-linux-gnu", "/backward")]
    patterns = [*library, "lib/clang/*/include", "*-linux-gnu/sysroot/usr/include"]
    return [path for pattern in patterns for path in sorted(glob.glob(pattern, root_dir=folder))]
