"""A C++ library of your choice under pybuild, and the very same commands under Ninja.

python benchmarks/cc_library.py WORKSPACE TARGET SOURCE [FLAG...]
python benchmarks/cc_library.py --mlir [FLAG...]

SOURCE is the file to edit, by its path in the workspace, which is copied first. The flags go to pybuild.
--mlir takes the pass of `pybuild init --template=mlir`, without the template's precompiled header.
Ninja only compiles and archives: it gets generated headers and module maps ready-made.
"""

import argparse
import json
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from graphs import Ninja, Pybuild, Tool, write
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
        if not path.startswith("external/") and (not listing or path in action["arguments"])
    ]
    # An archiver adds to a file that is there.
    line = ("" if listing else f"rm -f {shlex.join(outputs)} && ") + shlex.join(action["arguments"])
    return (
        f"build {' '.join(map(_escaped, outputs))}: {'compile' if listing else 'plain'} "
        f"{' '.join(map(_escaped, inputs))}\n  line = {line.replace('$', '$$')}\n  listing = {listing}\n"
    )


def for_ninja(pybuild: Pybuild, folder: Path, target: str, flags: list[str]) -> list[str]:
    """Lays out in `folder` the execution root of pybuild's build, and gives the paths of the objects."""
    actions = json.loads(pybuild.run("aquery", f"deps({target})", "--output=json", *flags))
    commands = [action for action in actions if action["mnemonic"] in ("CppCompile", "CppArchive")]
    # This links the external repositories into the execution root.
    pybuild.run("compdb", target, *flags)
    execution_root = (pybuild.root / "pybuild-out").resolve().parent
    shutil.copytree(execution_root, folder, symlinks=True)
    for action in commands:
        for path in action["outputs"]:
            (folder / path).unlink(missing_ok=True)
    write(folder / "build.ninja", _RULES + "".join(map(_statement, commands)))
    return [path for action in commands for path in action["outputs"] if path.endswith(".o")]


def mlir_template(pybuild: Pybuild) -> tuple[str, str]:
    """Gives the target and the source."""
    pybuild.root.mkdir()
    pybuild.run("init", "--template=mlir")
    build = pybuild.root / "calc/BUILD"
    build.write_text(build.read_text().replace('":precompiled",', ""))
    return "//calc:passes", "calc/LowerToArith.cpp"


def compare(pybuild: Pybuild, ninja: Ninja, target: str, source: Path, flags: list[str]) -> None:
    text, both = source.read_text(), list[Tool]([pybuild, ninja])

    def row(case: str, rounds: int, before: Callable[[int], object]) -> None:
        own, theirs = medians(both, rounds, before)
        report(case, own, "Ninja", theirs)

    def edit(code: str = "") -> None:
        source.write_text(f"{text}\nint edit{time.time_ns()}() noexcept;\n{code}")

    cold = pybuild.build()
    objects = for_ninja(pybuild, ninja.root, target, flags)
    print(f"{len(objects)} sources, {pybuild.jobs} jobs")
    report("Cold", cold, "Ninja", ninja.build())
    row("No-op", 11, lambda _: None)
    row("One source edited", 3, lambda _: edit())
    if any((pybuild.root / path).read_bytes() != (ninja.root / path).read_bytes() for path in objects):
        sys.exit("the tools disagree on an object")

    pybuild.arguments.append("--fast_recompile")
    pybuild.build()
    row("--fast_recompile: the first edit", 1, lambda _: edit())
    row("--fast_recompile: a later edit", 5, lambda _: edit())
    edit("int mistake = ;\n")
    own, theirs = map(time_to_fail, both)
    report("--fast_recompile: an edit with an error", own, "Ninja", theirs)


def time_to_fail(tool: Tool) -> float:
    start, command = time.perf_counter(), [*tool.program, *tool.arguments]
    ran = subprocess.run(command, cwd=tool.root, env=tool.environment, capture_output=True)
    if b"expected expression" not in ran.stdout + ran.stderr:
        sys.exit(f"{tool.program[0]} did not report the error")
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mlir", action="store_true")
    parser.add_argument("--jobs", type=int, default=2)
    if "--mlir" not in sys.argv:
        for name in ("workspace", "target", "source"):
            parser.add_argument(name)
    options, flags = parser.parse_known_args()
    if not options.mlir and (Path(options.source).is_absolute() or ".." in Path(options.source).parts):
        parser.error("the source is edited in a copy of the workspace, so give its path within that")
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch, "workspace")
        pybuild = Pybuild(root, options.jobs)
        # The toolchain comes from the user's cache, and nothing else is cached.
        del pybuild.environment["XDG_CACHE_HOME"]
        if options.mlir:
            target, source = mlir_template(pybuild)
        else:
            target, source = options.target, options.source
            shutil.copytree(options.workspace, root, ignore=shutil.ignore_patterns(".git", "pybuild-*"))
        # pybuild reads a file again until its time stamps are two seconds old.
        time.sleep(2)
        pybuild.arguments[1:2] = [target, f"--disk_cache={scratch}/results", *flags]
        try:
            pybuild.run("fetch", target, *flags)
            pybuild.run("shutdown")
            compare(pybuild, Ninja(Path(scratch, "ninja"), options.jobs), target, root / source, flags)
        finally:
            pybuild.run("clean", "--expunge")
            pybuild.run("shutdown")


if __name__ == "__main__":
    main()
