package(default_visibility = ["//visibility:public"])

[config_setting(
    name = name,
    constraint_values = ["@platforms//os:" + os],
) for name, os in {
    "darwin": "macos",
    "freebsd": "freebsd",
    "linux": "linux",
    "openbsd": "openbsd",
    "windows": "windows",
}.items()]

[config_setting(
    name = name,
    constraint_values = [
        "@platforms//os:" + os,
        "@platforms//cpu:" + cpu,
    ],
) for name, (os, cpu) in {
    "darwin_arm64": ("macos", "aarch64"),
    "darwin_x86_64": ("macos", "x86_64"),
    "linux_aarch64": ("linux", "aarch64"),
    "linux_arm": ("linux", "aarch32"),
    "linux_mips64": ("linux", "mips64"),
    "linux_ppc": ("linux", "ppc"),
    "linux_ppc64le": ("linux", "ppc64le"),
    "linux_riscv64": ("linux", "riscv64"),
    "linux_s390x": ("linux", "s390x"),
    "linux_x86_64": ("linux", "x86_64"),
    "windows_arm64": ("windows", "aarch64"),
    "windows_x64": ("windows", "x86_64"),
}.items()]

# pybuild does not run on Windows, so this matches on no platform.
config_setting(
    name = "host_windows",
    constraint_values = ["@platforms//:incompatible"],
)
