load("@@pybuild//rules/llvm:project.bzl", "programs")

package(default_visibility = ["//visibility:public"])

programs("@@llvm", ["clang"])
