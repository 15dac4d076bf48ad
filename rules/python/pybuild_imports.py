"""A pytest plugin by which a name imports what it would in a `py_test`.

pytest puts a test's folder on `sys.path`. Here it goes last, and serves only the names that nothing else has.
"""

import os
import sys
from importlib.machinery import PathFinder

import pytest

_WORKSPACE = os.getcwd()
# Before pytest adds any.
_LAST = sys.path[-1]


class _FoldersOfTheWorkspace:
    """With no `__init__.py`, `calc/` would lose to `calc/calc.py`, wherever that is on `sys.path`."""

    @staticmethod
    def find_spec(name, path=None, target=None):
        if path is not None or _LAST not in sys.path or not os.path.isdir(f"{_WORKSPACE}/{name}"):
            return None
        return PathFinder.find_spec(name, sys.path[: sys.path.index(_LAST) + 1])


class _TestsOfHiddenPackages:
    """Beside an `__init__.py`, pytest calls a file `onnx.a_test`, even if `onnx` is installed."""

    @staticmethod
    def find_spec(name, path=None, target=None):
        folder = os.path.join(_WORKSPACE, *name.split(".")[:-1])
        if path is None or folder in path or not os.path.exists(f"{folder}/__init__.py"):
            return None
        finders = (each for each in sys.meta_path if each is not _TestsOfHiddenPackages)
        return next(filter(None, (each.find_spec(name, [folder]) for each in finders)), None)


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config, args):
    if not any(word.startswith("--import-mode") for word in args):
        args.insert(0, "--import-mode=append")
        early_config.known_args_namespace.importmode = "append"
        sys.meta_path.insert(sys.meta_path.index(PathFinder), _FoldersOfTheWorkspace)
        sys.meta_path.append(_TestsOfHiddenPackages)
