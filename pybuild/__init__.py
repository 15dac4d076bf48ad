"""A Bazel-style build system for GPU device libraries and ML compilers on LLVM."""

__version__ = "0.1.0"
# The release whose language rule sets may count on, as `native.bazel_version` and in rc files.
BAZEL_VERSION = "8.1.0"
