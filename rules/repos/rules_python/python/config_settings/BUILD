package(default_visibility = ["//visibility:public"])

exports_files(["transition.bzl"])

# They live with the workspace's interpreters, where pybuild's rules find them even if this repository is overridden.
[
    alias(
        name = name,
        actual = "@@pybuild+pythons//:" + name,
    )
    for name in [
        "is_py_freethreaded",
        "is_py_non_freethreaded",
        "py_freethreaded",
        "py_linux_libc",
        "python_version",
    ] + ["is_python_3.%d" % minor for minor in range(8, 20)]
]

alias(
    name = "python_version_major_minor",
    actual = ":python_version",
)
