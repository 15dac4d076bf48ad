load("//rules/cc:defs.bzl", "cc_binary", "cc_library")

package(default_visibility = ["//visibility:public"])

exports_files(["run.sh"])

cc_library(
    name = "packed",
    hdrs = ["include/jit_packed.h"],
    includes = ["include"],
)

cc_binary(
    name = "libjit_harness.so",
    srcs = glob(["harness/*"]),
    copts = [
        "-O1",
        "-fvisibility=hidden",
        # Random values must be the same on processors with and without FMA.
        "-ffp-contract=off",
    ],
    linkshared = True,
    deps = [":packed"],
)
