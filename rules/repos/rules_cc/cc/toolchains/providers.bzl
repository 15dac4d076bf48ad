"""For rules that give a `cc_tool` its `execution_requirements`."""

load("//cc/toolchains/impl:info.bzl", _ExecutionRequirementsInfo = "ExecutionRequirementsInfo")

ExecutionRequirementsInfo = _ExecutionRequirementsInfo
