package(default_visibility = ["//visibility:public"])

exports_files([
    "run_test.sh",
    "tool/copy_out.py",
    "tool/run_test.py",
])

filegroup(
    name = "configurer",
    srcs = glob(
        [
            "tool/*.py",
            "tool/*.cmake",
        ],
        exclude = [
            "tool/copy_out.py",
            "tool/run_test.py",
        ],
    ),
)
