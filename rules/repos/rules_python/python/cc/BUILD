package(default_visibility = ["//visibility:public"])

exports_files(glob(["*.bzl"]))

[
    alias(
        name = name,
        actual = "@pybuild//rules/python/" + actual,
    )
    for name, actual in {
        "current_py_cc_headers": "cc:headers",
        "current_py_cc_headers_abi3": "cc:headers",
        "current_py_cc_libs": "embedding:libpython",
        "toolchain_type": "embedding:toolchain_type",
    }.items()
]
