load("//rules/cc:defs.bzl", "cc_binary", "cc_library")

package(default_visibility = ["//visibility:public"])

exports_files([
    "count_kernels.sh",
    "run.sh",
    "verify.sh",
])

cc_library(
    name = "packed",
    hdrs = ["include/jit_packed.h"],
    features = ["system_include_paths"],
    includes = ["include"],
)

COPTS = [
    "-O1",
    "-fvisibility=hidden",
    # Random values must be the same on processors with and without FMA.
    "-ffp-contract=off",
]

IN_LLI = [
    "harness/harness.cc",
    "harness/opencl.cc",
    "harness/opencl.h",
    "harness/signature.cc",
    "harness/signature.h",
]

# Buffers and comparisons, which kernel_test has too.
cc_library(
    name = "checks",
    srcs = glob(["harness/*.cc"], exclude = IN_LLI),
    hdrs = glob(["harness/*.h"], exclude = IN_LLI),
    copts = COPTS,
    linkstatic = True,
    deps = [":packed"],
    alwayslink = True,
)

cc_binary(
    name = "libjit_harness.so",
    srcs = IN_LLI,
    copts = COPTS,
    linkshared = True,
    deps = [":checks"],
)
