load("//cc/toolchains:tool_capability.bzl", "cc_tool_capability")

package(default_visibility = ["//visibility:public"])

NAMES = """
    has_configured_linker_path supports_dynamic_linker supports_interface_shared_libraries supports_pic
    supports_start_end_lib
""".split()

[cc_tool_capability(name = name) for name in NAMES]
