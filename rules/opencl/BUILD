load(":prepare_builtins.bzl", "prepare_builtins_program")

package(default_visibility = ["//visibility:public"])

exports_files([
    "disassembly_test.sh",
    "prepare_builtins.sh",
])

prepare_builtins_program(
    name = "prepare-builtins",
    src = "prepare_builtins.c",
)
