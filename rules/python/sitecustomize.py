"""Readies an interpreter for the workspace's modules, extension modules and coverage.

Python imports this as it starts, so it also serves the interpreters that a program starts itself.
"""

import os
import site
import sys

from pybuild_path import HERE, OURS, PathFinder, put_in_order


def _load_cxx_runtime():
    """A process has one libstdc++, the first that is loaded. A wheel would load the system's older one."""
    folder = f"{HERE}/cxx_runtimes"
    if os.path.isdir(folder):
        import _ctypes

        # No conda repository has a newer one than the toolchain.
        origins = sorted(os.listdir(folder))
        origin = "toolchain" if "toolchain" in origins else origins[0]
        _ctypes.dlopen(os.path.realpath(f"{folder}/{origin}"), os.RTLD_LOCAL)


def _read_pth_files():
    """Of folders that are not in an environment, such as one that overrides a wheel's repository."""
    for folder in OURS:
        if folder.endswith("/site-packages"):
            site.addsitedir(folder, set(sys.path))


def _watch_lines():
    is_asked = os.path.exists(f"{HERE}/pybuild_coverage.py") and "COVERAGE_DIR" in os.environ
    if is_asked and hasattr(sys, "monitoring"):
        import pybuild_coverage

        pybuild_coverage.watch(os.environ["COVERAGE_DIR"])


def _run_the_programs_own():
    spec = PathFinder.find_spec("sitecustomize", [folder for folder in sys.path if folder != HERE])
    if spec and spec.origin:
        from importlib.util import module_from_spec

        sys.modules["sitecustomize"] = module = module_from_spec(spec)
        spec.loader.exec_module(module)


put_in_order()
_load_cxx_runtime()
_watch_lines()
_read_pth_files()
_run_the_programs_own()
