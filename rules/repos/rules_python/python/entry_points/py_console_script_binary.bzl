"""pybuild's `py_console_script_binary`, where Bazel projects look for it."""

load("@pybuild//rules/python:console_script.bzl", _py_console_script_binary = "py_console_script_binary")

py_console_script_binary = _py_console_script_binary
