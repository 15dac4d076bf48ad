py_library(
    name = "runfiles",
    srcs = [
        "__init__.py",
        "runfiles.py",
    ],
    imports = ["../.."],
    visibility = ["//visibility:public"],
)
