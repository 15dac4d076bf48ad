"""The toolchain as a workspace meets it."""

import json
import re

from harness import CHECKOUT, pin_without

from pybuild.repositories.toolchain.repositories import NAMES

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
    versions = {name: pin["version"][:3] for name, pin in pins.items()}
    assert versions == {"llvm": "19.", "llvm_sdk": "19.", "mlir": "19."}
    assert "://" not in text
    assert "not a supported" in workspace.pybuild("toolchain", "pin", "--llvm_version=new", code=2).err


def test_pinning_cuda_leaves_the_rest_alone(workspace):
    pins = json.loads((CHECKOUT / "rules/toolchains/pin.json").read_text())
    older = {"llvm": pins["platforms"]["linux-64"]["llvm"]}
    workspace.write({"pybuild-toolchain.json": json.dumps({"format": 1, "platforms": {"linux-64": older}})})
    assert "Pinned CUDA 12.4" in workspace.process("toolchain", "pin", "--cuda_version=12.4").err
    pinned = json.loads((workspace.root / "pybuild-toolchain.json").read_text())["platforms"]["linux-64"]
    files = " ".join(package["file"] for package in pinned.pop("cuda")["packages"])
    assert "libcurand-dev" in files and "libcurand-1" not in files
    assert pinned == older
    assert "has no CUDA 7" in workspace.process("toolchain", "pin", "--cuda_version=7", code=None).err
    assert "--cuda_version" in workspace.pybuild("toolchain", "pin", code=2).err


def test_a_plain_fetch_leaves_out_the_large_toolchains_for_gpus(workspace):
    fetched = re.findall(r"^@(\w+)", workspace.pybuild("toolchain", "fetch").out, re.MULTILINE)
    assert fetched == ["llvm", "mlir", "onednn", "gtest", "python", "rocm_device_libs", "pkgconf"]


def test_fetch_prints_the_folder(workspace):
    assert re.fullmatch(
        r"@gtest \S+/toolchains/\w{64}\n", workspace.pybuild("toolchain", "fetch", "gtest").out
    )


def test_loading_the_rules_fetches_nothing(workspace):
    build = """
        load("@pybuild//rules:defs.bzl", "genrule", "opencl_bc_lib")
        genrule(name = "plain", outs = ["plain.txt"], cmd = "touch $@")
        opencl_bc_lib(name = "device", srcs = ["a.cl"])
    """
    workspace.write({"BUILD": build, "a.cl": "", "pybuild-toolchain.json": pin_without(*NAMES)})
    assert workspace.build(":plain").ran == ["//:plain"]
    assert "@llvm" in workspace.build(":device", code=None).err


def test_the_files_behind_defs_bzl_cannot_be_loaded(workspace):
    workspace.write({"BUILD": 'load("@pybuild//rules/opencl:tools.bzl", "scratch_file")'})
    assert "its visibility() forbids it" in workspace.fails("//...")
