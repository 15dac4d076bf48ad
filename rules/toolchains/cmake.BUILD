package(default_visibility = ["//visibility:public"])

[
    alias(
        name = program,
        actual = "bin/" + program,
    )
    for program in [
        "cmake",
        "ctest",
        "ninja",
    ]
]
