"""A rule that reads the typed target."""

load("@pybuild//rules:defs.bzl", "TargetInfo")

def _npu_header_impl(ctx):
    npu = ctx.attr._target[TargetInfo]
    constants = {
        "LANES": npu.options["lanes"],
        "ROW_BYTES": npu.options["lanes"] * npu.kind_attrs["word_bytes"],
        "SCHEDULE": ctx.attr.schedule,
    }
    for memory, kib in npu.options["memory_kib"].items():
        constants[memory.upper() + "_KIB"] = kib

    header = ctx.actions.declare_file(ctx.label.name + ".h")
    ctx.actions.write(header, "".join(["#define NPU_%s %s\n" % item for item in constants.items()]))
    return [DefaultInfo(files = depset([header]))]

npu_header = rule(
    doc = "A C header that describes the accelerator.",
    implementation = _npu_header_impl,
    attrs = {
        "schedule": attr.string(doc = "How to multiply matrices."),
        "_target": attr.label(default = "@pybuild//rules/target:current"),
    },
)
