load("@pybuild//rules/target:defs.bzl", "target")

package(default_visibility = ["//visibility:public"])

target(
    name = "host",
    spec = "llvm",
    tag = "host",
)

target(
    name = "aarch64",
    spec = {
        "kind": "llvm",
        "device": "arm_cpu",
        "mcpu": "neoverse-n1",
        "mtriple": "aarch64-unknown-linux-gnu",
    },
    tag = "arm/neoverse-n1",
)

[
    target(
        name = chip,
        spec = "rocm -mcpu=" + chip,
        tag = "amd/" + chip,
    )
    for chip in ["fiji", "gfx900", "gfx90a", "gfx1100"]
]

target(
    name = "sm_80",
    spec = "nvptx -mcpu=sm_80",
    tag = "nvidia/sm_80",
)
