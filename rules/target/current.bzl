"""The rule behind `@pybuild//rules/target:current`."""

load(":info.bzl", "target_info")

visibility("//rules/...")

def _current_target_impl(ctx):
    return [target_info(ctx.fragments.target.json)]

current_target = rule(
    doc = "Gives the TargetInfo of the configuration.",
    implementation = _current_target_impl,
    fragments = ["target"],
)
