load("@@llvm//:exports.bzl", "EXPORTS")
load("@@llvm//:version.bzl", "PROGRAMS")
load("@@pybuild//rules/llvm:project.bzl", "llvm_package")

package(default_visibility = ["//visibility:public"])

llvm_package(EXPORTS, PROGRAMS)

exports_files(["utils/lit/lit.py"])

# Each of pybuild's Pythons has lit's library.
py_binary(
    name = "lit",
    srcs = ["utils/lit/lit.py"],
    legacy_create_init = False,
)
