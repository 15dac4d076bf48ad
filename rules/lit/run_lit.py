"""Runs one file with lit, and turns lit's result into a test's exit code.

Usage, on the toolchain's Python: run_lit.py PLAN [LIT_OPTION...]
"""

from __future__ import annotations

import json
import os
import sys
import tempfile
from pathlib import Path
from typing import Any

import lit.discovery
import lit.main
import lit.Test
from build_tree import SHELL_SYNTAX, Tree, lay_out
from lit.TestingConfig import TestingConfig
from site_config import add_last_substitutions, site_config

SKIPPED = 77
LIT_ERROR = 2


def load_test(lit_config: Any, plan: dict[str, Any], tree: Tree) -> lit.Test.Test:
    """Applies the site's configuration, the project's, and each lit.local.cfg down to the test."""
    config = site_config(lit_config, plan, tree)
    root = tree.workspace if tree.source.is_relative_to(tree.workspace) else tree.runfiles
    config.test_source_root, config.test_exec_root = str(root), str(tree.build / "test")
    if plan["config"]:
        lit_config.load_config(config, os.path.normpath(tree.workspace / plan["config"]))
    if config.test_source_root and tree.source.is_relative_to(os.path.normpath(config.test_source_root)):
        root = Path(os.path.normpath(config.test_source_root))

    suite = lit.Test.TestSuite(config.name, str(root), config.test_exec_root or str(tree.build), config)
    path = tree.source.relative_to(root).parts
    local_configs: dict[Any, TestingConfig] = {}
    excluded = []
    # The file that was the last to turn the tests off.
    decided_in = plan["config"] or "config_values"
    for depth, name in enumerate(path):
        was_unsupported = config.unsupported
        config = lit.discovery.getLocalConfig(suite, path[:depth], lit_config, local_configs)
        if config.unsupported and not was_unsupported:
            decided_in = os.path.relpath(root.joinpath(*path[:depth], "lit.local.cfg"), tree.workspace)
        if name in config.excludes:
            excluded.append(name)
    config.skip_reason = f"{decided_in} sets config.unsupported"
    if excluded:
        config.unsupported, config.skip_reason = True, f"the lit configuration excludes {excluded[0]}"
    add_last_substitutions(config, tree)
    return lit.Test.Test(suite, path, config)


def explain_error(error: BaseException | None) -> None:
    if isinstance(error, AttributeError) and isinstance(error.obj, TestingConfig):
        print(f'If the site file sets that, give the test config_values = {{"{error.name}": ...}}.')


def run(scratch: Path, plan_path: str, *options: str) -> int:
    plan = json.loads(Path(plan_path).read_text(encoding="utf-8"))
    tree = lay_out(scratch, plan)
    os.environ.setdefault("RUNFILES_DIR", str(tree.runfiles))
    tests = []

    def discover(lit_config: Any, paths: list[str]) -> list[lit.Test.Test]:
        tests.append(load_test(lit_config, plan, tree))
        return list(tests)

    # lit's own search needs the test's path below the source root, which only the configuration knows.
    lit.discovery.find_tests_for_inputs = discover
    sys.argv = ["lit", "--show-all", "--skip-test-time-recording", *options, str(tree.source)]
    try:
        lit.main.main()
    except SystemExit as ending:
        if ending.code == LIT_ERROR:
            explain_error(ending.__context__)
            return 1
    result = tests[0].result if tests else None
    if result and result.code is lit.Test.UNSUPPORTED:
        config = tests[0].config
        print("SKIPPED:", config.skip_reason if config.unsupported else result.output.strip())
        return SKIPPED
    return 0 if result and result.code in (lit.Test.PASS, lit.Test.FLAKYPASS, lit.Test.XFAIL) else 1


def main() -> int:
    parent = os.path.realpath(os.environ.get("TEST_TMPDIR", "/tmp"))
    with tempfile.TemporaryDirectory(dir="/tmp" if SHELL_SYNTAX.search(parent) else parent) as scratch:
        return run(Path(scratch), *sys.argv[1:])


if __name__ == "__main__":
    sys.exit(main())
