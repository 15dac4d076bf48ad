"""Python's C API, for rules that ask for `@rules_python//python/cc:toolchain_type`."""

load("//rules/cc:info.bzl", "CcInfo")
load(":interpreter.bzl", "INTERPRETER_ATTRS", "InterpreterInfo")

PyCcToolchainInfo = provider(
    doc = "Python's C API. Each library is a struct, whose `providers_map` has its `CcInfo` and `DefaultInfo` by name.",
    fields = {
        "headers": "The library of `Python.h`.",
        "headers_abi3": "The same, since on Linux the stable ABI has no headers of its own.",
        "libs": "The library that links libpython.",
        "python_version": "Such as `3.12`.",
    },
)

def _library(target):
    return struct(providers_map = {"CcInfo": target[CcInfo], "DefaultInfo": target[DefaultInfo]})

def _python_cc_toolchain(ctx):
    return platform_common.ToolchainInfo(py_cc_toolchain = PyCcToolchainInfo(
        headers = _library(ctx.attr.headers),
        headers_abi3 = _library(ctx.attr.headers),
        libs = _library(ctx.attr.libs),
        python_version = ctx.attr._interpreter[InterpreterInfo].version,
    ))

python_cc_toolchain = rule(
    implementation = _python_cc_toolchain,
    doc = "The C API of the Python in use, as a toolchain.",
    attrs = INTERPRETER_ATTRS | {
        "headers": attr.label(mandatory = True, providers = [CcInfo], doc = "Its headers."),
        "libs": attr.label(mandatory = True, providers = [CcInfo], doc = "Its library."),
    },
)
