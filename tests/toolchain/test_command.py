"""The toolchain as a workspace meets it."""

import json
import re

from harness import CHECKOUT

GENRULE = """
    load("@llvm//:version.bzl", "LLVM_MAJOR")
    genrule(
        name = "version",
        outs = ["version.txt"],
        cmd = "(echo %d; $(location @llvm//:llvm-dis) --version) > $@" % LLVM_MAJOR,
        tools = ["@llvm//:llvm-dis"],
    )
"""


def test_programs_are_labels_of_the_llvm_in_use(workspace):
    workspace.write({"BUILD": GENRULE}).build()
    assert re.match(r"(?s)21\n.*version 21\.1\.8", workspace.read("version.txt"))
    workspace.build("//:version", "--llvm=/usr/lib/llvm-16")
    assert re.match(r"(?s)16\n.*version 16\.", workspace.read("version.txt"))
    assert workspace.build().ran == []


def test_a_new_pin_is_noticed(workspace):
    workspace.write({"BUILD": GENRULE}).build()
    pins = json.loads((CHECKOUT / "rules/toolchains/pin.json").read_text())
    pins["platforms"]["linux-64"]["llvm"]["version"] = "99.0"
    workspace.write({"pybuild-toolchain.json": json.dumps(pins)}).build()
    assert workspace.read("version.txt").startswith("99\n")


def test_pin_writes_the_workspaces_file(workspace):
    workspace.process("toolchain", "pin", "--llvm_version=19")
    text = (workspace.root / "pybuild-toolchain.json").read_text()
    pins = json.loads(text)["platforms"]["linux-64"]
    assert {name: pin["version"][:3] for name, pin in pins.items()} == {"llvm": "19.", "mlir": "19."}
    assert "://" not in text
    assert "not a supported" in workspace.pybuild("toolchain", "pin", "--llvm_version=new", code=2).err


def test_fetch_prints_the_folder(workspace):
    assert re.fullmatch(
        r"@gtest \S+/toolchains/\w{64}\n", workspace.pybuild("toolchain", "fetch", "gtest").out
    )
