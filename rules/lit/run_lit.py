"""Runs one file with lit, and turns lit's result into a test's exit code.

Usage, on the toolchain's Python: run_lit.py LIT_CONFIG PLAN [LIT_OPTION...]
"""

import contextlib
import json
import os
import re
import shutil
import sys
import tempfile
from pathlib import Path

import lit.main

EXIT_CODES = {"PASS": 0, "FLAKYPASS": 0, "XFAIL": 0, "UNSUPPORTED": 77}
# lit pastes paths into RUN lines unquoted, so those that it is shown must be free of these.
SHELL_SYNTAX = re.compile(r"[^\w./+-]")


def plainly_named(scratch: Path, source: Path) -> Path:
    """Returns a path to `source` that is free of shell syntax, with the same files beside it."""
    if not SHELL_SYNTAX.search(str(source)):
        return source
    alias = scratch / "renamed" / SHELL_SYNTAX.sub("_", source.name)
    alias.parent.mkdir()
    alias.symlink_to(source)
    for neighbour in source.parent.iterdir():
        if neighbour.name != alias.name:
            alias.with_name(neighbour.name).symlink_to(neighbour)
    return alias


def run(scratch: Path, lit_config: str, plan_path: str, *options: str) -> int:
    plan = json.loads(Path(plan_path).read_text(encoding="utf-8"))
    (scratch / "runfiles").symlink_to(Path.cwd().parent)
    os.environ.setdefault("RUNFILES_DIR", str(scratch / "runfiles"))
    workspace = scratch / "runfiles" / Path.cwd().name
    for folder in ("suite", "programs"):
        (scratch / folder).mkdir()
    shutil.copyfile(lit_config, scratch / "suite/lit.cfg.py")
    for name, program in plan["programs"].items():
        (scratch / "programs" / name).symlink_to(workspace / program)
    source = plainly_named(scratch, Path(os.path.normpath(workspace / plan["source"])))

    path = [str(scratch / "programs"), str(workspace / plan["llvm"])]
    settings = {**plan, "scratch": str(scratch), "workspace": str(workspace), "path": path}
    results = scratch / "results.json"
    # lit finds a test's configuration in the folders above it, and then looks for it under the source root.
    test_path = scratch / "suite" / source.relative_to(scratch)
    sys.argv = ["lit", "--show-all", f"--output={results}", *options, str(test_path)]
    with contextlib.suppress(SystemExit):
        lit.main.main({"settings": settings})
    if not results.exists():
        return 1
    [test] = json.loads(results.read_text(encoding="utf-8"))["tests"]
    return EXIT_CODES.get(test["code"], 1)


def main() -> int:
    parent = os.path.realpath(os.environ.get("TEST_TMPDIR", "/tmp"))
    with tempfile.TemporaryDirectory(dir="/tmp" if SHELL_SYNTAX.search(parent) else parent) as scratch:
        return run(Path(scratch), *sys.argv[1:])


if __name__ == "__main__":
    sys.exit(main())
