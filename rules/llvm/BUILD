# The rules for compilers that are built on LLVM and MLIR.

exports_files([
    "assertions/find_layouts.awk",
    "assertions/write_headers.sh",
    "choose_plugins.sh",
    "forward_headers.sh",
    "list_entry_points.sh",
])

# Each adds to the header of that name what only a library with assertions has.
filegroup(
    name = "assertion_additions",
    srcs = glob(["assertions/additions/**"]),
    visibility = ["//visibility:public"],
)
