"""Decides where a name is imported from, so that a folder of the workspace hides no module.

An environment imports this before its .pth files run, and sitecustomize.py does in any case.
"""

import os
import sys

HERE = os.path.dirname(__file__)
RUNFILES = os.path.dirname(HERE)
_STANDARD_LIBRARY = os.path.dirname(os.__file__)

_given = [os.path.abspath(folder) for folder in os.environ.get("PYTHONPATH", "").split(os.pathsep)]
_from_here = dict.fromkeys(_given[_given.index(HERE) :] if HERE in _given else [])
# What the launcher has put on PYTHONPATH.
OURS = [folder for folder in _from_here if f"{folder}/".startswith(f"{RUNFILES}/")]


def put_in_order():
    """The standard library, the folders of `imports`, site-packages, and then the repositories."""
    others = [folder for folder in sys.path if folder not in OURS]
    first_root = OURS.index(RUNFILES) if RUNFILES in OURS else len(OURS)
    standard = max((i + 1 for i, folder in enumerate(others) if folder.endswith("/lib-dynload")), default=0)
    sys.path[:] = others[:standard] + OURS[:first_root] + others[standard:] + OURS[first_root:]


# Before any import that is not built in.
put_in_order()

from importlib.machinery import PathFinder  # noqa: E402


class _Exceptions:
    @staticmethod
    def find_spec(name, path=None, target=None):
        if name in ("test", "lit"):
            # The interpreter brings these unasked, and they are common names for a folder.
            found = PathFinder.find_spec(
                name, [each for each in sys.path if not each.startswith(_STANDARD_LIBRARY)]
            )
            return found if found and (found.origin or name == "test") else None
        is_under_pytest = path is None and "PYBUILD_PYTEST" in os.environ and OURS and OURS[-1] in sys.path
        if is_under_pytest and os.path.isdir(f"{RUNFILES}/_main/{name}"):
            # A test's folder is searched last. But with no __init__.py, calc/ would lose to calc/calc.py.
            return PathFinder.find_spec(name, sys.path[: sys.path.index(OURS[-1]) + 1])
        return None


class _InHiddenFolders:
    """Finds the workspace's `onnx/passes.py` as `onnx.passes`, if the package `onnx` has no such module."""

    @staticmethod
    def find_spec(name, path=None, target=None):
        inside = name.split(".")[:-1]
        folders = [os.path.join(root, *inside) for root in OURS] if inside and path is not None else []
        if not (hidden := [folder for folder in folders if folder not in path and os.path.isdir(folder)]):
            return None
        # Among them is pytest's, which rewrites a test's assertions.
        finders = (each for each in sys.meta_path if each is not _InHiddenFolders)
        found = (each.find_spec(name, hidden) for each in finders if hasattr(each, "find_spec"))
        return next(filter(None, found), None)


sys.meta_path.insert(sys.meta_path.index(PathFinder), _Exceptions)
sys.meta_path.append(_InHiddenFolders)
