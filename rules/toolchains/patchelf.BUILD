package(default_visibility = ["//visibility:public"])

alias(
    name = "patchelf",
    actual = "bin/patchelf",
)
