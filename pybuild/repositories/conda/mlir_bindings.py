"""Knows a package of MLIR's Python bindings, and describes its parts to `mlir_python_package`."""

import re
from collections.abc import Callable

from pybuild.repositories.build_file import rule

LOAD = 'load("@@pybuild//rules/packages:mlir_bindings.bzl", "mlir_bindings")\n'
TARGET = "mlir_bindings"

_LIBRARY = re.compile(r".*/site-packages/mlir/_mlir_libs/libMLIRPythonCAPI\.so\.[.\d]+")
_MODULE = re.compile(r".*/site-packages/mlir/(.*\.pyi?|_mlir_libs/_[^/]+\.so)")


def library_among(files: list[str]) -> str:
    """The one that holds MLIR; "" if these are not the bindings' files."""
    return next(filter(_LIBRARY.fullmatch, files), "")


def declaration(
    title: str,
    version: str,
    files: list[str],
    needed_files: list[str],
    py_deps: list[str],
    label: Callable[[str], str],
) -> str:
    library = library_among(files)
    llvm = "lib/libLLVM.so" + library.rpartition(".so")[2]
    return rule(
        "mlir_bindings",
        name=TARGET,
        title=title,
        version=version,
        modules=[label(path) for path in files if _MODULE.fullmatch(path)],
        libraries=[label(library), *([label(llvm)] if llvm in needed_files else [])],
        py_deps=py_deps,
    )
