# The rules for compilers that are built on LLVM and MLIR.

exports_files([
    "choose_plugins.sh",
    "list_entry_points.sh",
])
