load("@pybuild//rules/toolchains:programs.bzl", "toolchain_files")
load(":version.bzl", "PROGRAMS", "SPIRV_TOOLS_VERSION")

package(default_visibility = ["//visibility:public"])

toolchain_files(
    expected = [
        "spirv-dis",
        "spirv-val",
    ],
    found = PROGRAMS,
    toolchain = "SPIRV-Tools " + SPIRV_TOOLS_VERSION,
)
