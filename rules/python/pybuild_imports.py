"""A pytest plugin by which a name imports what it would in a `py_test`.

pytest puts a test's folder first on `sys.path`. Here it stays so only until pytest has found its file.
"""

import os
import sys
from pathlib import Path

import pytest

_WORKSPACE = Path.cwd()
_tests = set()
# Those that pytest may put on `sys.path`.
_folders = set()


def _move_folders_last():
    while sys.path[0] in _folders:
        folder = sys.path.pop(0)
        sys.path += [] if folder in sys.path else [folder]


class _FoldersLast:
    """It finds nothing, but is asked before each import."""

    @staticmethod
    def find_spec(name, path=None, target=None):
        if name != "conftest" and Path(sys.path[0], f"{name}.py") not in _tests:
            _move_folders_last()


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config, args):
    if any(word.startswith("--import-mode") for word in args):
        return
    _tests.update(Path(os.path.abspath(file)) for file in early_config.known_args_namespace.file_or_dir)
    above = (folder for test in _tests for folder in test.parents)
    _folders.update(str(folder) for folder in above if folder.is_relative_to(_WORKSPACE.parent))
    sys.meta_path.insert(0, _FoldersLast)
    # For pybuild_path.py, here and in child processes.
    os.environ["PYBUILD_PYTEST"] = "1"


def pytest_collection_finish():
    _move_folders_last()
