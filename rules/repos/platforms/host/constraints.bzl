"""The machine that pybuild runs on."""

HOST_CPU = "x86_64"
HOST_OS = "linux"

HOST_CONSTRAINTS = [
    "@platforms//cpu:" + HOST_CPU,
    "@platforms//os:" + HOST_OS,
]
