load("@pybuild//rules/python:interpreter.bzl", "interpreter")
load(":version.bzl", "PYTHON_VERSION")

package(default_visibility = ["//visibility:public"])

alias(
    name = "python",
    actual = "bin/python3",
)

alias(
    name = "lit",
    actual = "bin/lit",
)

interpreter(
    name = "interpreter",
    libraries = glob(
        ["lib/libpython3.*.so.1.0"],
        allow_empty = True,
    ),
    program = "bin/python3",
    version = PYTHON_VERSION,
)
