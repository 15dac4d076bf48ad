"""The machine that pybuild runs on."""

# pybuild writes this file.
load(":cpu.bzl", "CPU")

HOST_CPU = CPU
HOST_OS = "linux"

HOST_CONSTRAINTS = [
    "@platforms//cpu:" + HOST_CPU,
    "@platforms//os:" + HOST_OS,
]
