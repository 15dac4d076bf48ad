"""A C++ library of your choice under pybuild, and the very same commands under Ninja.

python benchmarks/cc_library.py WORKSPACE TARGET SOURCE [FLAG...]

SOURCE is the file to edit, by its path in the workspace, which is copied first. The flags go to pybuild.
"""

import argparse
import json
import shlex
import shutil
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from graphs import Ninja, Pybuild, Tool, llvm_folder, write
from speed import medians, report

_RULES = """\
rule plain
  command = $line
rule compile
  command = $line
  depfile = $listing
  deps = gcc
"""


def _escaped(path: str) -> str:
    return path.replace("$", "$$").replace(" ", "$ ").replace(":", "$:")


def _statement(action: dict[str, Any]) -> str:
    """A compile's headers are left to its depfile, as CMake leaves them."""
    listing = next((path for path in action["outputs"] if path.endswith(".d")), None)
    outputs = [path for path in action["outputs"] if path != listing]
    inputs = [
        path
        for path in action["inputs"]
        if not path.startswith("external/llvm") and (not listing or path in action["arguments"])
    ]
    # An archiver adds to a file that is there.
    line = ("" if listing else f"rm -f {shlex.join(outputs)} && ") + shlex.join(action["arguments"])
    return (
        f"build {' '.join(map(_escaped, outputs))}: {'compile' if listing else 'plain'} "
        f"{' '.join(map(_escaped, inputs))}\n  line = {line.replace('$', '$$')}\n  listing = {listing}\n"
    )


def for_ninja(pybuild: Pybuild, folder: Path, target: str, flags: list[str]) -> list[str]:
    """Lays out the execution root in `folder`, and gives the paths of the objects."""
    actions = json.loads(pybuild.run("aquery", f"deps({target})", "--output=json", *flags))
    commands = [action for action in actions if action["mnemonic"] in ("CppCompile", "CppArchive")]
    folder.mkdir()
    for entry in pybuild.root.iterdir():
        if not entry.name.startswith("pybuild-"):
            (folder / entry.name).symlink_to(entry)
    (folder / "external").mkdir()
    (folder / "external/llvm").symlink_to(llvm_folder())
    for action in actions:
        if "content" in action:
            write(folder / action["outputs"][0], action["content"])
        for path, text in action.get("parameter_files", {}).items():
            write(folder / path, text)
    write(folder / "build.ninja", _RULES + "".join(map(_statement, commands)))
    return [path for action in commands for path in action["outputs"] if path.endswith(".o")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workspace", type=Path)
    parser.add_argument("target")
    parser.add_argument("source")
    parser.add_argument("--jobs", type=int, default=2)
    options, flags = parser.parse_known_args()
    if Path(options.source).is_absolute() or ".." in Path(options.source).parts:
        parser.error("the source is edited in a copy of the workspace, so give its path within that")
    with tempfile.TemporaryDirectory() as scratch:
        root, ninja_root = Path(scratch, "workspace"), Path(scratch, "ninja")
        shutil.copytree(options.workspace, root, ignore=shutil.ignore_patterns(".git", "pybuild-*"))
        # pybuild reads a file again until its time stamps are two seconds old.
        time.sleep(2)
        pybuild = Pybuild(root, options.jobs)
        # The toolchain comes from the user's cache, and nothing else is cached.
        del pybuild.environment["XDG_CACHE_HOME"]
        pybuild.arguments[1:2] = [options.target, f"--disk_cache={scratch}/results", *flags]
        try:
            objects = for_ninja(pybuild, ninja_root, options.target, flags)
            pybuild.run("shutdown")
            both: list[Tool] = [pybuild, Ninja(ninja_root, options.jobs)]
            source = root / options.source
            text = source.read_text()
            print(f"{len(objects)} sources, {options.jobs} jobs")
            for case, rounds, before in (
                ("Cold", 1, lambda _: None),
                ("No-op", 11, lambda _: None),
                ("One source edited", 5, lambda number: source.write_text(f"{text}\nint edit{number};\n")),
            ):
                own, theirs = medians(both, rounds, before)
                report(case, own, "Ninja", theirs)
            if any((root / path).read_bytes() != (ninja_root / path).read_bytes() for path in objects):
                sys.exit("the tools disagree on an object")
        finally:
            pybuild.run("clean", "--expunge")
            pybuild.run("shutdown")


if __name__ == "__main__":
    main()
