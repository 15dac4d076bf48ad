load("//rules/python:cc_toolchain.bzl", "python_cc_toolchain")
load("//rules/python:libpython.bzl", "libpython")

package(default_visibility = ["//visibility:public"])

libpython(name = "libpython")

toolchain_type(name = "toolchain_type")

toolchain(
    name = "default_toolchain",
    toolchain = ":in_use",
    toolchain_type = ":toolchain_type",
)

python_cc_toolchain(
    name = "in_use",
    headers = "//rules/python/cc:headers",
    libs = ":libpython",
)
