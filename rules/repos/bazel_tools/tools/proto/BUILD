package(default_visibility = ["//visibility:public"])

[
    [
        alias(
            name = name,
            actual = "@com_google_protobuf//:" + name,
        ),
        label_flag(
            name = flag,
            build_setting_default = name,
        ),
    ]
    for flag, name in {
        "proto_compiler": "protoc",
        "proto_toolchain_for_cc": "cc_toolchain",
        "proto_toolchain_for_java": "java_toolchain",
        "proto_toolchain_for_java_lite": "javalite_toolchain",
    }.items()
]
