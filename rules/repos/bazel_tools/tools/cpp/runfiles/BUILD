load("@rules_cc//cc:cc_library.bzl", "cc_library")

cc_library(
    name = "runfiles",
    srcs = ["runfiles.cc"],
    hdrs = ["runfiles.h"],
    visibility = ["//visibility:public"],
)
