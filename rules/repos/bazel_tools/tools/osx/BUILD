exports_files(["xcode_configure.bzl"])
