# rules_java registers toolchains of these types, which the search for any other toolchain passes by.
[
    toolchain_type(
        name = name,
        visibility = ["//visibility:public"],
    )
    for name in ("bootstrap_runtime_toolchain_type", "runtime_toolchain_type", "toolchain_type")
]
