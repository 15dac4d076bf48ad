alias(
    name = "current_py_cc_headers",
    actual = "@pybuild//rules/python/cc:headers",
    visibility = ["//visibility:public"],
)
