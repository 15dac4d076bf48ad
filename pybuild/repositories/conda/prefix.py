"""Lays packages out as a prefix. Unlike conda, this runs no package's script."""

import json
import os
import re
import shutil
from pathlib import Path

from pybuild.repositories import scripts
from pybuild.repositories.bytecode import precompile
from pybuild.repositories.conda.activation import write_activator
from pybuild.repositories.conda.describing import describe
from pybuild.repositories.conda.environment import (
    MARKER,
    OVERWRITTEN,
    STARTERS,
    Environment,
    recorded_prefixes,
)
from pybuild.repositories.conda.licenses import write_licenses
from pybuild.repositories.conda.portable.files import make_portable
from pybuild.repositories.conda.recording import record_prefix
from pybuild.repositories.conda.unpacked import PackagedFile, by_path, fetch_missing, files_of
from pybuild.repositories.fetching import Fetching
from pybuild.store import seal
from pybuild.store.buckets import Bucket
from pybuild.store.installation import Installation
from pybuild.store.removal import remove

_ENTRY_POINT = """\
from {module} import {first}

if __name__ == "__main__":
    raise SystemExit({function}())
"""


def make_prefix(
    environment: Environment, installation: Installation, scratch: Path, what: str, fetching: Fetching
) -> None:
    store, staged = Path(fetching.folder(Bucket.CONDA_PACKAGES)), scratch / "prefix"
    check_unchanged = fetch_missing(environment.packages, environment.omitted, store, scratch, what, fetching)
    staged.mkdir()
    files = _link_all(environment, store, staged)
    write_licenses(environment.packages, store, staged, files)
    if not environment.records_prefix:
        make_portable(staged, by_path(files).values())
    for library in _python_libraries(staged):
        precompile(staged / "bin/python3", library, staged, but=r"python3\.\w+/(idlelib|lib2to3|turtle)")
    listing = "".join(f"{package.file}\n" for package in environment.packages)
    if environment.records_prefix:
        _write_starters(staged)
        describe(environment.packages, store, staged, files)
        copies = _copies(installation, staged, files, listing)
        # Each link that comes or goes after the sealing would have the file read again.
        remove(str(staged))
    else:
        for program in staged.glob(f"{environment.more_programs}/*") if environment.more_programs else ():
            if not os.path.lexists(link := staged / "bin" / program.name):
                link.symlink_to(os.path.relpath(program, link.parent))
        (staged / MARKER).write_text(listing)
        copies = {installation.path: staged}
    fetching.store.publish_all(copies, check_unchanged)


def _library(prefix: Path) -> str:
    return next((f"lib/{each.name}/" for each in _python_libraries(prefix)), "")


def _python_libraries(prefix: Path) -> list[Path]:
    found = prefix.glob("lib/python3.*") if (prefix / "bin/python3").exists() else ()
    return [library for library in found if not library.is_symlink()]


def _link_all(environment: Environment, store: Path, prefix: Path) -> dict[str, list[PackagedFile]]:
    """Gives each package's files, by their paths in the prefix."""
    placed: dict[str, list[PackagedFile]] = {}
    owners: dict[str, tuple[str, PackagedFile]] = {}
    # Pure Python packages come last: they go into a folder that the interpreter's package makes.
    for package in sorted(
        environment.packages, key=lambda each: (store / each.sha256 / "site-packages").exists()
    ):
        unpacked, placed[package.name] = store / package.sha256, []
        moved = {"site-packages": f"{_library(prefix)}site-packages", "python-scripts": "bin"}
        for file in files_of(unpacked, f"{environment.omitted}|{environment.unlinked}"):
            top, _, rest = file.path.partition("/")
            path = f"{moved[top]}/{rest}" if top in moved else file.path
            (prefix / path).parent.mkdir(parents=True, exist_ok=True)
            if path in owners and environment.records_prefix:
                # For an environment that has only the earlier package.
                owner, earlier = owners[path]
                kept = f"{OVERWRITTEN}/{owner}/{path}"
                (prefix / kept).parent.mkdir(parents=True, exist_ok=True)
                (prefix / path).rename(prefix / kept)
                placed[owner].append(earlier._replace(path=kept))
            seal.link(str(unpacked / file.path), str(prefix / path))
            owners[path] = package.name, file._replace(path=path)
            placed[package.name].append(owners[path][1])
        placed[package.name] += _write_entry_points(unpacked, prefix)
    return placed


def _write_entry_points(unpacked: Path, prefix: Path) -> list[PackagedFile]:
    description = unpacked / "info/link.json"
    if not description.exists():
        return []
    written = []
    for entry_point in json.loads(description.read_bytes()).get("noarch", {}).get("entry_points", ()):
        name, module, function = (part.strip() for part in re.split("[=:]", entry_point))
        script = prefix / "bin" / os.path.basename(name)
        script.unlink(missing_ok=True)
        code = _ENTRY_POINT.format(module=module, first=function.partition(".")[0], function=function)
        script.write_bytes(scripts.with_header(code.encode()))
        script.chmod(0o755)
        written.append(PackagedFile(f"bin/{script.name}", "", is_binary=False))
    return written


def _write_starters(prefix: Path) -> None:
    starter = Path(__file__).with_name("starter.sh").read_text()
    (prefix / STARTERS).mkdir()
    for program in prefix.glob("bin/*"):
        if program.is_file() and os.access(program, os.X_OK):
            (prefix / STARTERS / program.name).write_text(starter)
            (prefix / STARTERS / program.name).chmod(0o755)


def _copies(
    installation: Installation, staged: Path, files: dict[str, list[PackagedFile]], listing: str
) -> dict[str, Path]:
    """By the folder that each is for. They share all files but those that record the prefix."""
    copies = {}
    for folder, recorded in recorded_prefixes(installation).items():
        copy = copies[folder] = staged.with_name(os.path.basename(folder))
        shutil.copytree(staged, copy, symlinks=True, copy_function=seal.link)
        for file in by_path(files).values():
            if file.placeholder:
                record_prefix(copy / file.path, file.placeholder, recorded, file.room)
        write_activator(copy)
        (copy / MARKER).write_bytes(os.fsencode(f"# {recorded}\n{listing}"))
    return copies
