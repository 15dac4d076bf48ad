package(default_visibility = ["//visibility:public"])

alias(
    name = "compiler",
    actual = "@bazel_tools//tools/cpp:compiler",
)

[config_setting(
    name = name,
    flag_values = {"@bazel_tools//tools/cpp:compiler": name},
) for name in [
    "clang",
    "clang-cl",
    "emscripten",
    "gcc",
    "mingw-gcc",
    "msvc-cl",
]]
