load("@pybuild//rules:defs.bzl", "opencl_bc_lib")

cc_binary(
    name = "make_table",
    srcs = ["make_table.c"],
)

genrule(
    name = "table",
    outs = ["reciprocals.inc"],
    cmd = "$(execpath :make_table) 64 > $@",
    tools = [":make_table"],
)

opencl_bc_lib(
    name = "reciprocal",
    srcs = [
        "reciprocal.cl",
        "reciprocals.inc",
    ],
)
