"""Orders `sys.path`, and readies an interpreter for extension modules.

Python imports this as it starts, so it also serves the interpreters that a program starts itself.
"""

import os
import site
import sys

_HERE = os.path.dirname(__file__)
_RUNFILES = os.path.dirname(_HERE)


def _order_path():
    """The standard library, the folders of `imports`, site-packages, and then the repositories.

    So a folder of the workspace that is named like a module hides nothing.
    """
    given = [os.path.abspath(folder) for folder in os.environ.get("PYTHONPATH", "").split(os.pathsep)]
    after_here = given[given.index(_HERE) :] if _HERE in given else []
    ours = [folder for folder in dict.fromkeys(after_here) if f"{folder}/".startswith(f"{_RUNFILES}/")]
    others = [folder for folder in sys.path if folder not in ours]
    first_root = ours.index(_RUNFILES) if _RUNFILES in ours else len(ours)
    standard = max((i + 1 for i, folder in enumerate(others) if folder.endswith("/lib-dynload")), default=0)
    sys.path[:] = others[:standard] + ours[:first_root] + others[standard:] + ours[first_root:]


class _OwnTests:
    """`test` is a common name for a folder, and in the standard library it holds only Python's own tests."""

    @staticmethod
    def find_spec(name, path=None, target=None):
        if name != "test":
            return None
        return PathFinder.find_spec(name, [each for each in sys.path if each != os.path.dirname(os.__file__)])


def _load_cxx_runtime():
    """A process has one libstdc++, the first that is loaded. A wheel would load the system's older one."""
    folder = f"{_HERE}/cxx_runtimes"
    if os.path.isdir(folder):
        import _ctypes

        # No conda repository has a newer one than the toolchain.
        origins = sorted(os.listdir(folder))
        origin = "toolchain" if "toolchain" in origins else origins[0]
        _ctypes.dlopen(os.path.realpath(f"{folder}/{origin}"), os.RTLD_LOCAL)


def _read_pth_files():
    """Of folders that are not in an environment, such as one that overrides a wheel's repository."""
    for folder in os.environ.get("PYTHONPATH", "").split(os.pathsep):
        if folder.endswith("/site-packages") and os.path.abspath(folder).startswith(f"{_RUNFILES}/"):
            site.addsitedir(folder, set(sys.path))


def _watch_lines():
    is_asked = os.path.exists(f"{_HERE}/pybuild_coverage.py") and "COVERAGE_DIR" in os.environ
    if is_asked and hasattr(sys, "monitoring"):
        import pybuild_coverage

        pybuild_coverage.watch(os.environ["COVERAGE_DIR"])


def _run_the_programs_own():
    spec = PathFinder.find_spec("sitecustomize", [folder for folder in sys.path if folder != _HERE])
    if spec and spec.origin:
        from importlib.util import module_from_spec

        sys.modules["sitecustomize"] = module = module_from_spec(spec)
        spec.loader.exec_module(module)


_order_path()

from importlib.machinery import PathFinder  # noqa: E402

sys.meta_path.insert(sys.meta_path.index(PathFinder), _OwnTests)
_load_cxx_runtime()
_watch_lines()
_read_pth_files()
_run_the_programs_own()
