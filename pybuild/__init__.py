"""A Bazel-style build system for GPU device libraries and ML compilers on LLVM."""

__version__ = "0.1.0"
