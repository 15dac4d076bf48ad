load("@pybuild//rules:defs.bzl", "jit_library", "jit_test")

# The sources of //ocml:lib, compiled for this machine.
jit_library(
    name = "host_ocml",
    srcs = [
        "controls.cl",
        "//ocml:sources",
    ],
    hdrs = ["//ocml:included_files"],
    copts = [
        "-Iocml/helpers",
        "-Iocml/inc",
        "-Iocml/irif",
        "-Iocml/oclc",
    ],
    deps = [":host_irif"],
)

jit_library(
    name = "host_irif",
    srcs = ["//ocml:irif/irif.ll"],
    # UBSan's checks are clang's, so LLVM IR has none.
    features = ["-ubsan"],
)

[
    jit_test(
        name = precision + "_test",
        srcs = ["ulp.cc"],
        hdrs = ["//ocml:included_files"],
        args = [precision],
        deps = [":host_ocml"],
    )
    for precision in ("f32", "f64")
]
