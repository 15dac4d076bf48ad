"""An LLVM that is already on the machine, identified by what it holds."""

import contextlib
import hashlib
import json
import os
import re
import time
from collections.abc import Iterator
from typing import NamedTuple

from pybuild import programs as helpers
from pybuild.errors import ExitCode, UserError
from pybuild.repositories.toolchain.exports import exported_paths
from pybuild.repositories.toolchain.llvm_config import CONFIG_FILES, stated_version
from pybuild.store.buckets import Bucket
from pybuild.store.content import blob_of_file
from pybuild.store.materialize import write_whole

OLDEST_LLVM = 16
PROGRAM_FOLDERS = ("bin", "libexec/llvm")

# The folder may be /usr, so only what belongs to LLVM counts.
_PROGRAM = re.compile(
    r"(clang|llvm-|mlir-|tblgen-|lld|lli|ld\.lld|wasm-ld).*|(opt|llc|FileCheck|not|count|split-file)(-\d+)?|.*\.cfg"
)
_LIBRARY = re.compile(r"(lib)?(LLVM|MLIR|LTO|clang|mlir|omp|c\+\+|unwind|Polly|lld).*\.(so(\.\d\w*)*|a)")
_HEADERS = re.compile(r"(llvm|mlir|clang|lld|flang|polly|omp|c\+\+|_*(lib)?unwind|_*cxxabi).*")
# Their include/ holds the headers of every library on the machine.
_SYSTEM_PREFIXES = ("/", "/usr", "/usr/local")
_RESOURCE_FOLDERS = ("lib/clang", "lib64/clang")
# It names the memo, and changes with what the identity covers.
_SURVEY_VERSION = 3
# A file this young could change again without its time stamp moving.
_SETTLED_NS = 100_000_000


class Unusable(Exception):
    """Says why a folder is no LLVM that pybuild can use."""


class InstalledLlvm(NamedTuple):
    identity: str
    version: str
    # Relative to the folder.
    programs: list[str]
    libraries: list[str]
    # Every file and folder that the identity rests on, with its stamp.
    stamps: dict[str, list[int]]


def identify(folder: str, cache_dir: str) -> InstalledLlvm:
    """Reads the LLVM in `folder`, unless none of its files was touched since it was last read."""
    name = hashlib.sha256(os.fsencode(folder)).hexdigest()
    memo = f"{Bucket.INSTALLED_LLVMS.under(cache_dir)}/{name}-{_SURVEY_VERSION}.json"
    with contextlib.suppress(OSError, ValueError, TypeError), open(memo, "rb") as file:
        known = InstalledLlvm(*json.load(file))
        if all(_stamp(path) == stamp for path, stamp in known.stamps.items()):
            return known

    settled = time.time_ns() - _SETTLED_NS
    try:
        llvm = _survey(folder)
    except OSError as error:
        raise _unusable(folder, f"{error.filename}: {error.strerror}") from None
    except Unusable as problem:
        raise _unusable(folder, str(problem)) from None
    if all(stamp[0] < settled for stamp in llvm.stamps.values() if stamp):
        # The memo only saves time, so a cache that cannot be written is no error.
        with contextlib.suppress(OSError):
            write_whole(memo, json.dumps(llvm).encode())
    return llvm


def files_in(prefix: str, *folders: str) -> list[str]:
    """What these folders of a prefix hold, relative to it. A folder that is not there holds nothing."""
    found: list[str] = []
    for folder in folders:
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            found += (f"{folder}/{name}" for name in sorted(os.listdir(f"{prefix}/{folder}")))
    return found


def describe(folder: str) -> InstalledLlvm:
    """All but the identity and its stamps."""

    def matching(pattern: re.Pattern[str], *folders: str) -> list[str]:
        named = (path for path in files_in(folder, *folders) if pattern.fullmatch(os.path.basename(path)))
        return [path for path in named if os.path.isfile(f"{folder}/{path}")]

    programs, libraries = matching(_PROGRAM, *PROGRAM_FOLDERS), matching(_LIBRARY, "lib", "lib64")
    version = stated_version(folder) or _version_of_clang(folder)
    if (major := int(version.partition(".")[0])) < OLDEST_LLVM:
        raise Unusable(f"it is LLVM {major}, and pybuild needs {OLDEST_LLVM} or later")
    return InstalledLlvm("", version, programs, libraries, {})


def _survey(folder: str) -> InstalledLlvm:
    _, version, programs, libraries, _ = describe(folder)

    # A folder's stamp moves when a file is added to it, and ld.so.cache's when a library is.
    listed = (*PROGRAM_FOLDERS, "lib", "lib64", "include", "tools", *programs, *libraries)
    described = (*CONFIG_FILES, *exported_paths(folder))
    listed += (*described, *map(os.path.dirname, described), "lib/cmake")
    paths = {path: f"{folder}/{path}" for path in listed}
    for top in (*_RESOURCE_FOLDERS, *_header_trees(folder)):
        paths.update(_tree(top, f"{folder}/{top}"))
    paths |= {os.path.basename(path): path for path in _loaded_libraries([paths[each] for each in programs])}
    stamps = {path: _stamp(path) for path in (*paths.values(), "/etc/ld.so.cache")}

    real_files = {name: os.path.realpath(path) for name, path in paths.items() if os.path.isfile(path)}
    digests = {path: blob_of_file(path).sha256 for path in set(real_files.values())}
    contents = sorted((name, digests[path]) for name, path in real_files.items())
    identity = hashlib.sha256(json.dumps(contents).encode()).hexdigest()
    return InstalledLlvm(identity, version, programs, libraries, stamps)


def _header_trees(folder: str) -> list[str]:
    if folder not in _SYSTEM_PREFIXES:
        # LLVM's own build folder keeps the generated headers of clang and MLIR under tools/.
        return ["include", *(f"{project}/include" for project in files_in(folder, "tools"))]
    entries = files_in(folder, "include")
    own = [path for path in entries if _HEADERS.fullmatch(os.path.basename(path))]
    return own + [f"{path}/c++" for path in entries if "-linux-" in path]


def _tree(name: str, path: str, ancestors: tuple[str, ...] = ()) -> Iterator[tuple[str, str]]:
    """The name and path of an entry and of all below it. Debian links headers in from elsewhere.

    What lies behind a link gets its real path, which the resident process can watch at no cost.
    """
    yield name, path
    if os.path.isdir(path) and (real := os.path.realpath(path)) not in ancestors:
        for entry in os.listdir(real):
            yield from _tree(f"{name}/{entry}", f"{real}/{entry}", (*ancestors, real))


def _version_of_clang(folder: str) -> str:
    if not os.path.isfile(f"{folder}/bin/clang"):
        raise Unusable(f"it has neither bin/clang nor {CONFIG_FILES[0]}")
    output = _output_of([f"{folder}/bin/clang", "--version"])
    found = re.search(r"clang version (\d+)(\.\d+)*", output)
    if not found:
        raise Unusable(f"`clang --version` printed {output.strip()[:300]!r}")
    return found[0].split()[-1]


def _loaded_libraries(programs: list[str]) -> set[str]:
    listing = _output_of(["ldd", *{os.path.realpath(program) for program in programs}])
    return set(re.findall(r" => (/.*) \(0x[0-9a-f]+\)$", listing, re.MULTILINE))


def _output_of(argv: list[str]) -> str:
    """What a program prints in an environment as bare as an action's."""
    done = helpers.run(argv, env={"PATH": "/usr/bin:/bin", "LC_ALL": "C"})
    return os.fsdecode(done.stdout + done.stderr)


def _stamp(path: str) -> list[int]:
    try:
        status = os.stat(path)
    except OSError:
        return []
    return [status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino]


def _unusable(folder: str, reason: str) -> UserError:
    return UserError(
        f"--llvm={folder} is not a usable LLVM: {reason}",
        hint="give the folder that holds bin/ and lib/, such as /usr/lib/llvm-19",
        exit_code=ExitCode.BAD_COMMAND_LINE,
    )
