package(default_visibility = ["//visibility:public"])

alias(
    name = "pocl",
    actual = "lib/libpocl.so",
)
