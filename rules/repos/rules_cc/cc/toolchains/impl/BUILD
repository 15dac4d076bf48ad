load(":systems.bzl", "SYSTEMS")

exports_files(glob(["*.bzl"]))

[config_setting(
    name = system.name,
    constraint_values = system.constraints,
    visibility = ["//visibility:public"],
) for system in SYSTEMS]
