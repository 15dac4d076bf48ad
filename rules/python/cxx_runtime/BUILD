load("@llvm//:version.bzl", "PINNED")
load("//rules/general:filegroup.bzl", "filegroup")

# The libstdc++ that extension modules are linked against. An installed LLVM uses the system's.
filegroup(
    name = "cxx_runtime",
    srcs = ["@llvm//:libstdc++"] if PINNED else [],
    visibility = ["//visibility:public"],
)
