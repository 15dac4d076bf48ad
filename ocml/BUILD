load("@pybuild//rules/opencl:defs.bzl", "llvm_link", "opencl_bc_lib", "opencl_headers")

package(default_visibility = ["//visibility:public"])

# ocml.amdgcn.bc: the math functions of inc/ocml.h.
opencl_bc_lib(
    name = "lib",
    srcs = glob([
        "src/*.cl",
        "src/*.inc",
    ]),
    out = "ocml.amdgcn.bc",
    builtin_bitcode = [":irif"],
    internal_link_libs = [":helpers"],
    deps = [":headers"],
)

opencl_bc_lib(
    name = "helpers",
    srcs = glob([
        "helpers/*.cl",
        "helpers/*.inc",
    ]),
    builtin_bitcode = [":irif"],
    visibility = ["//visibility:private"],
    deps = [":headers"],
)

opencl_bc_lib(
    name = "workitem",
    srcs = ["workitem/workitem.cl"],
    hdrs = ["workitem/workitem.h"],
    includes = ["workitem"],
    deps = ["//ocml/oclc"],
)

llvm_link(
    name = "irif",
    srcs = ["irif/irif.ll"],
    # SPIR's functions have a calling convention of their own.
    target_compatible_with = select({
        ":spir": ["@platforms//:incompatible"],
        "//conditions:default": [],
    }),
)

config_setting(
    name = "spir",
    values = {"target.kind": "opencl"},
)

opencl_headers(
    name = "headers",
    hdrs = glob(["inc/*.h"]) + [
        "helpers/helpers.h",
        "irif/irif.h",
    ],
    includes = [
        "helpers",
        "inc",
        "irif",
    ],
    deps = ["//ocml/oclc:headers"],
)

# The same code, for tests that compile it for the host.
filegroup(
    name = "sources",
    srcs = glob([
        "helpers/*.cl",
        "src/*.cl",
    ]),
)

exports_files(["irif/irif.ll"])

filegroup(
    name = "included_files",
    srcs = glob([
        "helpers/*.h",
        "helpers/*.inc",
        "inc/*.h",
        "irif/*.h",
        "src/*.inc",
    ]) + ["//ocml/oclc:oclc.h"],
)
