"""Rules for wheels and for requirements files."""

load("@pybuild//rules/general:unavailable.bzl", "stand_in")
load("@pybuild//rules/python:wheel_files.bzl", _whl_filegroup = "whl_filegroup")

whl_filegroup = _whl_filegroup

_unavailable = stand_in("compile_pip_requirements", "run `uv pip compile` or `pip-compile` yourself")

def compile_pip_requirements(*, name, requirements_txt = None, data = [], visibility = None, **_attributes):
    """Lets a package load that has it. Its commands fail when they are named, and `//...` leaves them out."""
    native.filegroup(name = name, srcs = data + [requirements_txt or name + ".txt"], visibility = visibility)
    for suffix in (".update", ".test", "_test"):
        _unavailable(name = name + suffix, tags = ["manual"], visibility = visibility)
