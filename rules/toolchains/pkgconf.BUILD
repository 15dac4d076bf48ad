package(default_visibility = ["//visibility:public"])

alias(
    name = "pkgconf",
    actual = "bin/pkgconf",
)
