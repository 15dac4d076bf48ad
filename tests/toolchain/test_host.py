"""What pybuild takes from the machine that it runs on, and what it does not fetch."""

import platform

import pytest

BUILD = """
    load("@platforms//host:constraints.bzl", "HOST_CPU")
    genrule(
        name = "g",
        outs = ["o"],
        cmd = select({"@platforms//cpu:" + cpu: "echo %s %s >$@" % (cpu, HOST_CPU) for cpu in CPUS}),
    )
"""


@pytest.mark.parametrize(("machine", "cpu"), [("aarch64", "aarch64"), ("i686", "x86_32")])
def test_the_host_platform_has_this_machines_processor(workspace, monkeypatch, machine, cpu):
    monkeypatch.setattr(platform, "machine", lambda: machine)
    workspace.write({"BUILD": BUILD.replace("CPUS", '["x86_64", "x86_32", "aarch64"]')}).build()
    assert workspace.read("o") == f"{cpu} {cpu}\n"
