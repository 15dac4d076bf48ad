# In a package of its own, so that only a workspace with bindings fetches @mlir for them.

load("@mlir//:version.bzl", "MLIR_VERSION", "PINNED")
load("//rules/cc:defs.bzl", "cc_library")
load("//rules/mlir_python:versions.bzl", "mlir_version")

package(default_visibility = ["//visibility:public"])

mlir_version(
    name = "version",
    pinned = PINNED,
    version = MLIR_VERSION,
)

# What every extension module has.
cc_library(
    name = "runtime",
    srcs = ["trait_names.c"],
    linkopts = ["-Wl,--wrap=_ZN4mlir6detail22FallbackTypeIDResolver22registerImplicitTypeIDEN4llvm9StringRefE"],
    linkstatic = True,
    deps = [
        "//rules/python/cc:headers",
        "@mlir//:MLIR",
    ],
    alwayslink = True,
)
