"""The libraries of an LLVM or MLIR installation, from the files that CMake wrote for `find_package`."""

import graphlib
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from pybuild.repositories.toolchain.llvm_config import is_on, settings_of

# Libraries that libLLVM.so and libMLIR.so leave out, and that the pinned toolchain keeps as archives.
KEPT_ARCHIVES = r"LLVMTableGen|MLIR(CAPI\w+|TableGen|TblgenLib|MlirOptMain|JitRunner|SparseTensorRuntime)"
# With those that serve one program each. Some need a system library that nothing else does.
_APART = re.compile(
    KEPT_ARCHIVES
    + r"|LLVM((TableGen|Testing|Exegesis)\w*|CFIVerify|Debuginfod|Diff|OptDriver|WindowsManifest)"
)
# Each holds a second copy of other libraries.
_BUNDLES = ("LLVM", "MLIR", "MLIRExecutionEngineShared", "MLIRPythonCAPI")

_FILES = {"LLVM": "lib*/cmake/llvm/LLVM*Exports*.cmake", "MLIR": "lib*/cmake/mlir/MLIR*Targets*.cmake"}
_PROPERTIES = re.compile(r"^set_target_properties\((\w+) PROPERTIES\n(.*?)^ *\)", re.MULTILINE | re.DOTALL)
_LOCATION = re.compile(r'IMPORTED_LOCATION\w* "\$\{_IMPORT_PREFIX\}/(.*)"')
_LINKS = re.compile(r'INTERFACE_LINK_LIBRARIES "(.*)"')
_LINK_ONLY = re.compile(r"\\\$<LINK_ONLY:(.*?)>")
# The packages that LLVMConfig.cmake looks for.
_SYSTEM_LIBRARIES = {
    "CURL": "curl",
    "FFI": "ffi",
    "LibEdit": "edit",
    "LibXml2": "xml2",
    "Terminfo": "tinfo",
    "Threads": "pthread",
    "ZLIB": "z",
    "httplib": "cpp-httplib",
    "zstd": "zstd",
}


class _Library(NamedTuple):
    # Relative to the prefix, or "" if its file was not installed.
    path: str
    links: list[str]


def export_files(prefix: str, project: str) -> list[str]:
    return sorted(map(str, Path(prefix).glob(_FILES[project])))


def libraries(prefix: str, project: str, shared: Mapping[str, str]) -> dict[str, object]:
    """The value of `EXPORTS` in exports.bzl. `shared` has the paths of the shared libraries, by name.

    The `parts` are linked as one, from `files`. Each library that is `apart` is linked when it is asked for.
    """
    found = _read(prefix, project)
    parts = [name for name in found if not _APART.fullmatch(name)]
    present = {name: found[name] for name in parts if found[name].path}
    if f"lib{project}" in shared and not _bundles_clash(prefix):
        linked = [_Library(shared[f"lib{project}"], [])]
        # libMLIR.so leaves out the JIT, which before MLIR 20 is only an archive.
        if project == "MLIR" and (engine := shared.get("libMLIRExecutionEngineShared")):
            linked.append(_Library(engine, []))
        elif "MLIRExecutionEngine" in present:
            linked.append(present["MLIRExecutionEngine"])
    else:
        linked = [
            present[name] for name in _users_first({name: each.links for name, each in present.items()})
        ]
    return {
        "parts": parts,
        "files": [library.path for library in linked],
        "linkopts": _system_flags(linked),
        "apart": {
            name: {
                "file": library.path,
                "needs": [each for each in library.links if _APART.fullmatch(each)],
                "linkopts": _system_flags([library]),
            }
            for name, library in found.items()
            if library.path and _APART.fullmatch(name)
        },
    }


def _bundles_clash(prefix: str) -> bool:
    """A libMLIR.so that was not linked against libLLVM.so has its own LLVM, and the two abort."""
    return not is_on(settings_of(prefix), "LLVM_LINK_LLVM_DYLIB") and bool(export_files(prefix, "MLIR"))


def _read(prefix: str, project: str) -> dict[str, _Library]:
    paths: dict[str, str] = {}
    links: dict[str, list[str]] = {}
    for file in export_files(prefix, project):
        for name, properties in _PROPERTIES.findall(Path(file).read_text(encoding="utf-8", errors="replace")):
            if location := _LOCATION.search(properties):
                paths[name] = location[1]
            if listed := _LINKS.search(properties):
                links[name] = _LINK_ONLY.sub(r"\1", listed[1]).split(";")
    present = {name: path for name, path in paths.items() if os.path.isfile(f"{prefix}/{path}")}
    return {
        name: _Library(present.get(name, ""), links.get(name, []))
        for name in paths | links
        if name.startswith(project) and name not in _BUNDLES
    }


def _users_first(links: dict[str, list[str]]) -> list[str]:
    """The order that GNU's linkers need. lld takes any, and so also libraries that need each other."""
    try:
        order = list(graphlib.TopologicalSorter(links).static_order())
    except graphlib.CycleError:
        return list(links)
    return [name for name in reversed(order) if name in links]


def _system_flags(users: Iterable[_Library]) -> list[str]:
    words = (word for library in users for word in library.links)
    return list(
        dict.fromkeys(_flag(word) for word in words if word and not word.lower().startswith(("llvm", "mlir")))
    )


def _flag(word: str) -> str:
    if word.startswith("-"):
        return word
    if word.startswith("/"):
        # The machine that links need not be the one that built LLVM.
        return f"-l:{os.path.basename(word)}" if word.startswith(("/usr/lib", "/lib")) else word
    package = word.partition("::")[0]
    return f"-l{_SYSTEM_LIBRARIES.get(package, package)}"
