load("@pybuild//rules/opencl:defs.bzl", "opencl_headers")
load(":control.bzl", "oclc_isa_version", "oclc_switch")

package(default_visibility = ["//visibility:public"])

exports_files(["oclc.h"])

ISA_VERSIONS = {
    "803": 8003,
    "900": 9000,
    "90a": 9010,
    "1100": 11000,
}

opencl_headers(
    name = "headers",
    hdrs = ["oclc.h"],
    includes = ["."],
)

oclc_switch("finite_only", "__oclc_finite_only_opt")

oclc_switch("unsafe_math", "__oclc_unsafe_math_opt")

oclc_switch("daz_opt", "__oclc_daz_opt")

oclc_switch("wavefrontsize64", "__oclc_wavefrontsize64")

[oclc_isa_version(name, version) for name, version in ISA_VERSIONS.items()]

# Of these, a kernel links the ones that match its chip.
opencl_headers(
    name = "oclc",
    deps = [":oclc_isa_version_" + name for name in ISA_VERSIONS] + [
        ":oclc_wavefrontsize64_off",
        ":oclc_wavefrontsize64_on",
    ],
)
