package(default_visibility = ["//visibility:public"])

exports_files(glob(["*.py"]) + ["launcher.sh"])

alias(
    name = "interpreter",
    actual = "@@pybuild+pythons//:interpreter",
)
