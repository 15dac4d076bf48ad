exports_files(["programs.bzl"])
