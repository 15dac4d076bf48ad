load("//cc/toolchains/impl:names.bzl", "switch")
load("//cc/toolchains/impl:stock.bzl", "stock_targets")

package(default_visibility = ["//visibility:public"])

stock_targets()

# Toolchains for several systems choose their archiver by these.
switch(
    name = "use_libtool_on_macos",
    build_setting_default = True,
)

config_setting(
    name = "use_libtool_on_apple_setting",
    constraint_values = ["@platforms//os:macos"],
    flag_values = {":use_libtool_on_macos": "true"},
)
