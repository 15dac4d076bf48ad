load("@@mlir//:exports.bzl", "EXPORTS")
load("@@mlir//:interface.bzl", "INTERFACE")
load("@@mlir//:version.bzl", "LIBRARIES", "PROGRAMS")
load("@@pybuild//rules/llvm:project.bzl", "mlir_package")

package(default_visibility = ["//visibility:public"])

mlir_package(EXPORTS, PROGRAMS, LIBRARIES, INTERFACE)
