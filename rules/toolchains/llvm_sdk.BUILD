package(default_visibility = ["//visibility:public"])

alias(
    name = "clang",
    actual = "bin/clang",
)
