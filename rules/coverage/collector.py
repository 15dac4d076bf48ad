"""Turns what a test left in $COVERAGE_DIR into one lcov file, of the instrumented sources alone.

It runs in the execution root. A source may have several records; pybuild adds them up.
"""

from __future__ import annotations

import dis
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from types import CodeType

_TOOLS = ("llvm-cov", "llvm-profdata")
# A header's static function is named once for each source that includes it, as in "a.c:twice".
_SOURCE_OF_STATIC = re.compile(r"^(FN(?:DA)?:\d+,).*[:;]")


def lines_of(path: str | Path) -> list[str]:
    return Path(path).read_text(encoding="utf-8-sig", errors="surrogateescape").splitlines()


def run(*command: str | Path) -> list[str]:
    ran = subprocess.run(command, capture_output=True, encoding="utf-8", errors="surrogateescape")
    if ran.returncode:
        sys.exit(ran.stderr)
    return ran.stdout.splitlines()


def has_counters(path: str) -> bool:
    return os.path.isfile(path) and b"__llvm_covfun\0" in Path(path).read_bytes()


def from_clang(folder: Path, metadata: list[str]) -> list[str]:
    """Each object says what its counters stand for, so code that no program links is reported too."""
    tools = {os.path.basename(path): path for path in metadata if os.path.basename(path) in _TOOLS}
    objects = [path for path in metadata if path not in tools.values() and has_counters(path)]
    if not objects:
        return []
    # Stands in when no instrumented program has run.
    (folder / "nothing.proftext").write_text("nothing\n0\n1\n0\n")
    merged, arguments = folder / "merged.profdata", folder / "objects"
    run(tools["llvm-profdata"], "merge", "-o", merged, folder / "nothing.proftext", *folder.glob("*.profraw"))
    quoted = [path.replace("\\", "\\\\").replace('"', '\\"') for path in objects]
    arguments.write_bytes(os.fsencode("".join(f'"-object={path}"\n' for path in quoted)))
    export = ["export", "-format=lcov", "-j=1", f"-instr-profile={merged}", f"@{arguments}"]
    return [_SOURCE_OF_STATIC.sub(r"\1", line) for line in run(tools["llvm-cov"], *export)]


def from_python(folder: Path, sources: set[str]) -> Iterator[str]:
    """pybuild_coverage.py notes each line once, by its file's path among the runfiles."""
    reached = {line for path in folder.glob("*.pylines") for line in lines_of(path)}
    for source in sorted(path for path in sources if path.endswith(".py")):
        name = source.removeprefix("external/") if source.startswith("external/") else f"_main/{source}"
        # A test has its sources only among its runfiles.
        path = Path(os.environ["TEST_SRCDIR"], name) if "TEST_SRCDIR" in os.environ else Path(source)
        try:
            code = compile(path.read_bytes(), source, "exec")
        except (FileNotFoundError, SyntaxError):
            # Nothing can have imported it.
            continue
        yield f"SF:{source}"
        yield from (f"DA:{line},{int(f'{name}:{line}' in reached)}" for line in sorted(lines_with_code(code)))
        yield "end_of_record"


def lines_with_code(code: CodeType) -> set[int]:
    lines = {line for _, line in dis.findlinestarts(code) if line}
    return lines.union(*(lines_with_code(inner) for inner in code.co_consts if isinstance(inner, CodeType)))


def other_names(metadata: list[str]) -> dict[str, str]:
    """A header with an `include_prefix` is compiled under another path. Each line has that and its own."""
    listings = [path for path in metadata if path.endswith(".source_names")]
    return dict(line.split("\t") for path in listings for line in lines_of(path))


def main() -> None:
    folder = Path(os.environ["COVERAGE_DIR"])
    sources = set(lines_of(os.environ["COVERAGE_MANIFEST"]))
    metadata = lines_of(os.environ["COVERAGE_METADATA"])
    # Any other rule's test leaves lcov files.
    lines = [line for path in sorted(folder.rglob("*.dat")) for line in lines_of(path)]
    lines += from_clang(folder, metadata)
    lines += from_python(folder, sources)
    names, source = other_names(metadata), None
    with open(os.environ["COVERAGE_OUTPUT_FILE"], "a", encoding="utf-8", errors="surrogateescape") as output:
        for line in lines:
            if line.startswith("SF:"):
                path = os.path.normpath(line.removeprefix("SF:"))
                source = names.get(path, path)
                line = f"SF:{source}"
            if source in sources:
                print(line, file=output)


if __name__ == "__main__":
    main()
