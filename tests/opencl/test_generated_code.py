"""clang_opencl_test on assembly and LLVM IR, with the user's prefixes; generic chips."""

import re

import pytest

LOAD = 'load("@pybuild//rules:defs.bzl", "clang_opencl_code", "clang_opencl_test")\n'

KERNEL = """
    // GCN-LABEL: {{^}}halve:
    // OLD: v_mul_f32
    // OLD: buffer_store_dword
    // NEW: global_store_dword
    // GCN: .amdhsa_kernel halve
    // IR: define {{.*}} @halve(
    // IR: fmul float
    // GFX600: s_endpgm
    kernel void halve(global float *x) { *x *= 0.5f; }
"""


def declare(workspace, *calls):
    """Each call is a rule's name, the target's name and its other attributes."""
    lines = [f'{rule}(name = "{name}", srcs = ["k.cl"], {rest})\n' for rule, name, rest in calls]
    return workspace.share_cache().write({"k.cl": KERNEL, "BUILD": LOAD + "".join(lines)})


def test_assembly_and_ir(workspace):
    chips = 'check = "k.cl", targets = ["rocm -mcpu=tahiti", "rocm -mcpu=gfx900"]'
    assembly = f'{chips}, emit = "assembly", check_prefixes = ["GCN"], chip_check_prefixes = '
    tests = {
        "right": (assembly + '{"gfx600": ["OLD"], "gfx900": ["NEW"]}', "PASSED"),
        "swapped": (assembly + '{"tahiti": ["NEW"]}', "FAILED"),
        "misspelled": (assembly + '{"gfx900": ["NWE"]}', "FAILED"),
        "allowed": (
            assembly + '{"gfx900": ["NWE"]}, filecheck_options = ["--allow-unused-prefixes"]',
            "PASSED",
        ),
        "ir": (
            'check = "k.cl", emit = "llvm", check_prefixes = ["IR"], targets = ["rocm", "opencl"]',
            "PASSED",
        ),
        "unreadable": ('check = "k.cl", targets = ["rocm -mcpu=gfx600"]', "PASSED"),
    }
    declare(workspace, *(("clang_opencl_test", name, rest) for name, (rest, _) in tests.items()))
    verdicts = re.findall(r"^//:(\w+) +(?:\(cached\) )?([A-Z]+)", workspace.test(code=3).err, re.MULTILINE)
    assert dict(verdicts) == {name: verdict for name, (_, verdict) in tests.items()}
    log = (workspace.root / "pybuild-testlogs/swapped/test.log").read_text()
    assert re.findall("error: (.*): the assembly does not match", log) == ["tahiti"]


def test_a_generic_chip_gets_its_code_object_version(workspace, llvm):
    targets = 'targets = ["rocm -mcpu=gfx11-generic", "rocm -mcpu=gfx1100"]'
    declare(workspace, ("clang_opencl_code", "k", targets)).build()
    headers = [
        llvm("llvm-readelf", "-h", workspace.output(f"k.{c}.co")) for c in ("gfx11-generic", "gfx1100")
    ]
    # ELF's ABI version is 2 less than that of the code object.
    assert [re.search(r"ABI Version: +(\d)", header)[1] for header in headers] == ["4", "3"]


def test_subnormals_are_flushed_on_request(workspace):
    source = """
        extern __constant bool __oclc_daz_opt;
        kernel void k(global int *out) { *out = __oclc_daz_opt ? 0x5678 : 0x1234; }
        // KEEP: 0x1234
        // KEEP: .amdhsa_float_denorm_mode_32 3
        // FLUSH: 0x5678
        // FLUSH: .amdhsa_float_denorm_mode_32 0
    """
    common = 'check = "k.cl", emit = "assembly", check_prefixes = '
    declare(
        workspace,
        ("clang_opencl_test", "keep", common + '["KEEP"]'),
        ("clang_opencl_test", "flush", common + '["FLUSH"], copts = ["-cl-denorms-are-zero"]'),
    )
    assert "2 passed" in workspace.write({"k.cl": source}).test().err


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ('targets = ["rocm -mcpu=generic"]', "-mcpu=generic is no AMD chip that kernels can be built for"),
        ('copts = ["-mcpu=generic"]', "-mcpu=generic is no AMD chip that kernels can be built for"),
        ('targets = ["rocm -mcpu=gfx11-generic"], code_object_version = 5', "needs code object version 6"),
        ('targets = ["rocm -mcpu=gfx700"], emit = "disassembly"', "cannot disassemble code for gfx700"),
        ('check_prefixes = ["A"]', "`check_prefixes` needs a `check`"),
        ('check = "k.cl", chip_check_prefixes = {"gfx900": ["A"]}', "has nothing for fiji"),
        (
            'check = "k.cl", targets = ["rocm"], chip_check_prefixes = {"gfx83": ["A"]}',
            "'gfx83' is not the chip",
        ),
    ],
)
def test_mistakes(workspace, attributes, message):
    assert message in declare(workspace, ("clang_opencl_test", "t", attributes)).fails()
