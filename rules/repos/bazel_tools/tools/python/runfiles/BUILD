py_library(
    name = "runfiles",
    srcs = ["runfiles.py"],
    visibility = ["//visibility:public"],
    deps = ["@rules_python//python/runfiles"],
)
