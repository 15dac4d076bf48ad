"""Transitions that let several typed targets share work."""

load(":info.bzl", "target_info")

visibility("//rules/...")

_TARGET = "//command_line_option:target"

def _on_cpu_impl(settings, _attr):
    target = target_info(settings[_TARGET])
    for candidate in (target, target.host):
        if candidate and "cpu" in candidate.keys:
            return {_TARGET: candidate.json}
    return {_TARGET: ""}

# The `cfg` of a rule whose code runs on a CPU. A device's target becomes its host, or else none.
on_cpu = transition(implementation = _on_cpu_impl, inputs = [_TARGET], outputs = [_TARGET])
