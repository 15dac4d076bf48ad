exports_files(["sh_toolchain.bzl"])
