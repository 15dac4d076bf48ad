"""The rules for Python that need no compiler. BUILD files have the `py_` ones without a `load`."""

load(":info.bzl", _PyInfo = "PyInfo")
load(":library.bzl", _py_library = "py_library")
load(":program.bzl", _py_binary = "py_binary", _py_test = "py_test")
load(":pytest.bzl", _pytest_test = "pytest_test")

py_binary = _py_binary
py_library = _py_library
py_test = _py_test
pytest_test = _pytest_test

PyInfo = _PyInfo
