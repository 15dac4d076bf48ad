load("@pybuild//rules:defs.bzl", "gentbl_cc_library", "td_library")

package(default_visibility = ["//visibility:public"])

exports_files(["Calc.td"])

td_library(
    name = "td_files",
    srcs = ["Calc.td"],
    deps = ["@mlir//:td_files"],
)

gentbl_cc_library(
    name = "dialect_inc",
    tbl_outs = {
        "Dialect.h.inc": ["-gen-dialect-decls"],
        "Dialect.cpp.inc": ["-gen-dialect-defs"],
        "Enums.h.inc": ["-gen-enum-decls"],
        "Enums.cpp.inc": ["-gen-enum-defs"],
        "Ops.h.inc": ["-gen-op-decls"],
        "Ops.cpp.inc": ["-gen-op-defs"],
    },
    tblgen = "@mlir//:mlir-tblgen",
    td_file = "Calc.td",
    deps = [":td_files"],
)

cc_library(
    name = "dialect",
    srcs = ["Dialect.cpp"],
    hdrs = ["Dialect.h"],
    deps = [
        ":dialect_inc",
        "@mlir//:MLIR",
    ],
)
