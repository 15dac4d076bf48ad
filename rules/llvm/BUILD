# The rules for compilers that are built on LLVM and MLIR.
