"""Holds the bindings, which are prebuilt, to the MLIR and the Python of the workspace."""

load("//rules/python:interpreter.bzl", "INTERPRETER_ATTRS", "InterpreterInfo")

visibility("//rules/...")

_VersionInfo = provider(doc = "Which MLIR `@mlir` is.", fields = ["version", "pinned"])

def _mlir_version(ctx):
    return _VersionInfo(version = ctx.attr.version, pinned = ctx.attr.pinned)

mlir_version = rule(
    implementation = _mlir_version,
    doc = "Passes on the values of `@mlir//:version.bzl`.",
    attrs = {"version": attr.string(doc = "Its version."), "pinned": attr.bool(doc = "False under `--llvm=DIR`.")},
)

VERSION_ATTRS = INTERPRETER_ATTRS | {"_mlir": attr.label(default = Label("//rules/mlir_python/runtime:version"))}

def check_versions(ctx, bindings):
    """Fails unless the `MlirBindingsInfo` suits the toolchain of a rule that has `VERSION_ATTRS`."""
    mlir, python = ctx.attr._mlir[_VersionInfo], ctx.attr._interpreter[InterpreterInfo].version
    if not mlir.pinned:
        fail("%s has an MLIR of its own, which is known to match only the pinned headers: use the pinned LLVM for this target" % bindings.title)
    if mlir.version != bindings.version:
        fail("%s is MLIR %s, and the toolchain is MLIR %s: " % (bindings.title, bindings.version, mlir.version) +
             "run 'pybuild toolchain pin --llvm_version=%s', or ask for bindings of the toolchain's version" % bindings.version)
    if "/lib/python%s/" % python not in bindings.library.path:
        fail("%s is for the workspace's default Python, and not for %s: leave out python_version" % (bindings.title, python))
