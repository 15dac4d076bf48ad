"""Typed targets."""

load(":bin_dirs.bzl", _bin_dirs = "bin_dirs")
load(":declare.bzl", _target = "target", _target_kind = "target_kind", _target_option = "target_option")
load(
    ":fan_out.bzl",
    _FAN_OUT_ATTRS = "FAN_OUT_ATTRS",
    _fan_out = "fan_out",
    _per_target = "per_target",
    _target_variants = "target_variants",
)
load(":info.bzl", _TargetInfo = "TargetInfo", _TargetKindInfo = "TargetKindInfo", _target_info = "target_info")
load(":transitions.bzl", _on_cpu = "on_cpu")

FAN_OUT_ATTRS = _FAN_OUT_ATTRS
TargetInfo = _TargetInfo
TargetKindInfo = _TargetKindInfo
bin_dirs = _bin_dirs
fan_out = _fan_out
on_cpu = _on_cpu
per_target = _per_target
target = _target
target_info = _target_info
target_kind = _target_kind
target_option = _target_option
target_variants = _target_variants
