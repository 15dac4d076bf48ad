"""Lets a configuration that is written with cc_toolchain_config_lib.bzl take in a `cc_feature`."""

load("//cc/toolchains/impl:convert.bzl", _convert_feature = "convert_feature")
load("//cc/toolchains/impl:info.bzl", _FeatureInfo = "FeatureInfo")

FeatureInfo = _FeatureInfo
convert_feature = _convert_feature
