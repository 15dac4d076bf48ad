package(default_visibility = ["//visibility:public"])

# They live with the workspace's interpreters, where pybuild's rules find them even if this repository is overridden.
[
    alias(
        name = name,
        actual = "@@pybuild+pythons//:" + name,
    )
    for name in ["python_version"] + ["is_python_3.%d" % minor for minor in range(8, 20)]
]
