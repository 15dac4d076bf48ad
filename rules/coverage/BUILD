load("//rules/python:defs.bzl", "py_binary")

package(default_visibility = ["//visibility:public"])

# `pybuild coverage` runs this after each test that passes, as a part of the test's action.
py_binary(
    name = "collector",
    srcs = ["collector.py"],
)
