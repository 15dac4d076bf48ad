"""A typed target's triple and `@platforms//cpu` agree."""

import pytest

BUILD = """
    genrule(name = "cpu", outs = ["cpu.txt"], cmd = select({
        "@platforms//cpu:aarch64": "echo arm > $@",
        "@platforms//cpu:x86_64": "echo x86 > $@",
    }))
    genrule(name = "x86_only", outs = ["x86.txt"], cmd = "echo x86 > $@",
            target_compatible_with = ["@platforms//cpu:x86_64"])
"""


@pytest.mark.parametrize(
    ("target", "made"),
    [
        ("llvm -mtriple=aarch64-linux-gnu", {"cpu.txt": "arm\n"}),
        ("llvm -mtriple=arm64-linux-gnu", {"cpu.txt": "arm\n"}),
        ("llvm -mcpu=znver3", {"cpu.txt": "x86\n", "x86.txt": "x86\n"}),
        ("rocm -mcpu=gfx90a", {"cpu.txt": "x86\n", "x86.txt": "x86\n"}),
    ],
)
def test_the_triple_decides_the_processor(workspace, target, made):
    workspace.write({"BUILD": BUILD}).build("//...", f"--target={target}")
    assert {path.name: path.read_text() for path in workspace.output("").rglob("*.txt")} == made
