package(default_visibility = ["//visibility:public"])

alias(
    name = "python",
    actual = "bin/python3",
)

alias(
    name = "lit",
    actual = "bin/lit",
)
