load("@pybuild//rules:defs.bzl", "target", "target_kind", "target_option")

package(default_visibility = ["//visibility:public"])

target_kind(
    name = "npu",
    attrs = {"word_bytes": 4},
    default_keys = ["accelerator"],
    doc = "A matrix accelerator.",
    options = {
        "lanes": target_option("int", 16, "The width of the multiplier array."),
        "memory_kib": target_option("map<string, int>", {"sram": 64}, "The size of each memory."),
        "sparse": target_option("bool", False, "Whether it skips zeros."),
    },
)

target(
    name = "edge",
    spec = "npu -lanes=8",
    tag = "npu/edge",
)

target(
    name = "server",
    host = "llvm",
    spec = {
        "kind": "npu",
        "lanes": 128,
        "memory_kib": {"dram": 1048576, "sram": 4096},
        "sparse": True,
    },
    tag = "npu/server",
)

config_setting(
    name = "any",
    values = {"target.kind": "npu"},
)

config_setting(
    name = "sparse",
    values = {"target.sparse": "true"},
)
