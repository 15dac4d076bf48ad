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
# With those that serve one program each.
_APART = re.compile(
    KEPT_ARCHIVES + r"|LLVM((TableGen|Testing|Exegesis)\w*|CFIVerify|Debuginfod|Diff|OptDriver)"
)
# Each holds a second copy of other libraries.
_BUNDLES = ("LLVM", "MLIR", "MLIRExecutionEngineShared", "MLIRPythonCAPI")

_FILES = {"LLVM": "lib*/cmake/llvm/LLVM*Exports*.cmake", "MLIR": "lib*/cmake/mlir/MLIR*Targets*.cmake"}
_PROPERTIES = re.compile(r"^set_target_properties\((\w+) PROPERTIES\n(.*?)^ *\)", re.MULTILINE | re.DOTALL)
_LOCATION = re.compile(r'IMPORTED_LOCATION\w* "\$\{_IMPORT_PREFIX\}/(.*)"')
_LINKS = re.compile(r'INTERFACE_LINK_LIBRARIES "(.*)"')
_LINK_ONLY = re.compile(r"\\\$<LINK_ONLY:(.*?)>")
# The packages that LLVMConfig.cmake looks for. Every system has the two that are named by their files,
# and many lack their development packages.
_SYSTEM_LIBRARIES = {
    "CURL": "curl",
    "FFI": "ffi",
    "LibEdit": "edit",
    "LibXml2": "xml2",
    "Terminfo": "tinfo",
    "Threads": "pthread",
    "ZLIB": ":libz.so.1",
    "httplib": "cpp-httplib",
    "zstd": ":libzstd.so.1",
}


class _Library(NamedTuple):
    # Relative to the prefix, or "" if its file was not installed.
    path: str
    links: list[str]


def _export_files(prefix: str, project: str) -> list[str]:
    return sorted(map(str, Path(prefix).glob(_FILES[project])))


def exported_paths(prefix: str) -> list[str]:
    """The export files and all that they name, relative to the prefix, whether it is there or not."""
    files = [file for project in _FILES for file in _export_files(prefix, project)]
    named = (path for file in files for path in _LOCATION.findall(_text_of(file)))
    return [*(os.path.relpath(file, prefix) for file in files), *named]


def libraries(prefix: str, project: str, shared: Mapping[str, str]) -> dict[str, object]:
    """The value of `EXPORTS` in exports.bzl. `shared` has the paths of the shared libraries, by name.

    The `parts` are linked as one, from `files`. What is `apart` adds to that, for those who ask for it.
    """
    is_shared = f"lib{project}" in shared and not _bundles_clash(prefix)
    found = _read(prefix, [project] if is_shared else _FILES)
    own = [name for name in found if name.startswith(project) and name not in _BUNDLES]
    parts = [name for name in own if not _APART.fullmatch(name)]
    # Every program needs these. Any other must not be asked of those who have no use for it.
    common = [] if is_shared else _system_flags(_needed_by("LLVMSupport", found), found)

    def addition(name: str, files: list[str]) -> dict[str, list[str]]:
        needed = [name] if is_shared else _needed_by(name, found)
        others = [found[each].path for each in needed if not each.startswith(tuple(_FILES))]
        return {
            "files": files + list(filter(None, others)),
            "needs": [each for each in found[name].links if _APART.fullmatch(each)],
            "linkopts": [flag for flag in _system_flags(needed, found) if flag not in common],
        }

    apart = {
        name: addition(name, [found[name].path]) for name in own if name not in parts and found[name].path
    }
    if is_shared:
        files = [shared[f"lib{project}"]]
        if project == "MLIR":
            # libMLIR.so leaves out the JIT, which before MLIR 20 is only an archive.
            archive = found.get("MLIRExecutionEngine", _Library("", [])).path
            files.append(shared.get("libMLIRExecutionEngineShared", archive))
    else:
        files = [found[name].path for name in _users_first({name: found[name].links for name in parts})]
        additions = {name: addition(name, []) for name in parts}
        apart |= {name: each for name, each in additions.items() if each["files"] or each["linkopts"]}
    return {
        "parts": [name for name in parts if name not in apart],
        "files": list(filter(None, files)),
        "linkopts": common if project == "LLVM" else [],
        "apart": apart,
    }


def _bundles_clash(prefix: str) -> bool:
    """A libMLIR.so that was not linked against libLLVM.so has its own LLVM, and the two abort."""
    has_both = all(any(Path(prefix).glob(f"lib*/{name}")) for name in ("libMLIR.so*", "libLLVMSupport.a"))
    return has_both and not is_on(settings_of(prefix), "LLVM_LINK_LLVM_DYLIB")


def _text_of(file: str) -> str:
    return Path(file).read_text(encoding="utf-8", errors="replace")


def _read(prefix: str, projects: Iterable[str]) -> dict[str, _Library]:
    paths: dict[str, str] = {}
    links: dict[str, list[str]] = {}
    for file in (file for project in projects for file in _export_files(prefix, project)):
        for name, properties in _PROPERTIES.findall(_text_of(file)):
            if location := _LOCATION.search(properties):
                paths[name] = location[1]
            if listed := _LINKS.search(properties):
                links[name] = _LINK_ONLY.sub(r"\1", listed[1]).split(";")
    # Plugins, such as LLVMgold.so, are exported too.
    linkable = {name: path for name, path in paths.items() if os.path.basename(path).startswith("lib")}
    present = {name: path for name, path in linkable.items() if os.path.isfile(f"{prefix}/{path}")}
    return {name: _Library(present.get(name, ""), links.get(name, [])) for name in paths | links}


def _needed_by(name: str, found: Mapping[str, _Library]) -> list[str]:
    """The library and all the exported ones that it needs, nearest first."""
    needed = [name] if name in found else []
    for each in needed:
        needed += (link for link in found[each].links if link in found and link not in needed)
    return needed


def _users_first(links: dict[str, list[str]]) -> list[str]:
    """The order that GNU's linkers need. lld takes any, and so also libraries that need each other."""
    try:
        order = list(graphlib.TopologicalSorter(links).static_order())
    except graphlib.CycleError:
        return list(links)
    return [name for name in reversed(order) if name in links]


def _system_flags(users: Iterable[str], found: Mapping[str, _Library]) -> list[str]:
    words = (word for name in users for word in found[name].links if word and word not in found)
    return list(dict.fromkeys(_flag(word) for word in words if not word.startswith(tuple(_FILES))))


def _flag(word: str) -> str:
    if word.startswith("-"):
        return word
    if word.startswith("/"):
        # The machine that links need not be the one that built LLVM.
        return f"-l:{os.path.basename(word)}" if word.startswith(("/usr/lib", "/lib")) else word
    package = word.partition("::")[0]
    return f"-l{_SYSTEM_LIBRARIES.get(package, package)}"
