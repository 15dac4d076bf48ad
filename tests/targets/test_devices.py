"""One command, many chips: the architecture is read out of each file."""

import struct

EM_AMDGPU = 224
# The low byte of a code object's e_flags.
AMD_MACHINES = {"fiji": 0x2A, "gfx900": 0x2C, "gfx90a": 0x3F, "gfx1100": 0x41}
LABELS = [f"//targets:{name}" for name in (*AMD_MACHINES, "sm_80")]


def kernel_workspace(targets, attributes=""):
    return targets.workspace.write(
        {
            "twice.cl": "float twice(float x) { return x + x; }",
            "scale.cl": "float twice(float); kernel void scale(global float *x) { *x = twice(*x); }",
            "BUILD": f"""
                load("@pybuild//rules:defs.bzl", "clang_opencl_code", "opencl_bc_lib")
                opencl_bc_lib(name = "twice", srcs = ["twice.cl"])
                clang_opencl_code(name = "scale", srcs = ["scale.cl"], deps = [":twice"], {attributes})
            """,
        }
    ).share_cache()


def amd_machine(path):
    machine, flags = struct.unpack_from("<18xH28xI", path.read_bytes())
    assert machine == EM_AMDGPU
    return flags & 0xFF


def assert_is_ptx_for_sm_80(path):
    lines = path.read_text().splitlines()
    assert ".target sm_80" in lines
    assert any(".entry scale" in line for line in lines)


def test_a_kernels_targets(targets):
    workspace = kernel_workspace(targets, f"targets = {LABELS}")
    workspace.build("//:scale")
    assert {chip: amd_machine(workspace.output(f"scale.{chip}.co")) for chip in AMD_MACHINES} == AMD_MACHINES
    assert_is_ptx_for_sm_80(workspace.output("scale.sm_80.ptx"))


def test_a_repeated_flag(targets):
    workspace = kernel_workspace(targets)
    workspace.build("//:scale", *(f"--target={label}" for label in LABELS))
    folder = workspace.output("")
    for chip, machine in AMD_MACHINES.items():
        assert [amd_machine(path) for path in folder.glob(f"target-rocm-{chip}-*/scale.co")] == [machine]
    (ptx,) = folder.glob("target-nvptx-sm_80-*/scale.ptx")
    assert_is_ptx_for_sm_80(ptx)
    # One library for all of AMD's chips, and one for NVIDIA's.
    assert len(list(folder.rglob("twice.cl.bc"))) == 2
    assert workspace.build("//:scale", "--target=rocm -mcpu=gfx90a", "--disk_cache=").ran == []
