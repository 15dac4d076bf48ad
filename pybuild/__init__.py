"""A Bazel-style build system for GPU device libraries and ML compilers on LLVM."""
