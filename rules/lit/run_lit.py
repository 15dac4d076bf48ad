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


def link_source(source: Path, folder: Path) -> str:
    """Shows the source and its neighbours in `folder`, and returns the source's name there."""
    name = SHELL_SYNTAX.sub("_", source.name)
    if name == source.name:
        folder.symlink_to(source.parent)
        return name
    folder.mkdir()
    (folder / name).symlink_to(source)
    for neighbour in source.parent.iterdir():
        if neighbour.name != name:
            (folder / neighbour.name).symlink_to(neighbour)
    return name


def run(scratch: Path, lit_config: str, plan_path: str, *options: str) -> int:
    plan = json.loads(Path(plan_path).read_text(encoding="utf-8"))
    workspace = Path.cwd()
    os.environ.setdefault("RUNFILES_DIR", str(workspace.parent))
    for folder in ("suite", "programs"):
        (scratch / folder).mkdir()
    shutil.copyfile(lit_config, scratch / "suite/lit.cfg.py")
    (scratch / "workspace").symlink_to(workspace)
    for name, path in plan["programs"].items():
        (scratch / "programs" / name).symlink_to(workspace / path)
    name = link_source(workspace / plan["source"], scratch / "source")

    results = scratch / "results.json"
    path = [str(scratch / "programs"), str(scratch / "workspace" / plan["llvm"])]
    sys.argv = ["lit", "--show-all", f"--output={results}", *options, str(scratch / "suite/source" / name)]
    with contextlib.suppress(SystemExit):
        lit.main.main({"settings": {**plan, "scratch": str(scratch), "path": path}})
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
