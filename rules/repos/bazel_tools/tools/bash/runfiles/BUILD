package(default_visibility = ["//visibility:public"])

exports_files(["runfiles.bash"])

filegroup(
    name = "runfiles",
    srcs = ["runfiles.bash"],
    data = ["runfiles.bash"],
)
