"""A CMake project against real servers."""

import shutil
import uuid

import pytest
from harness import CHECKOUT, OUTPUTS


@pytest.fixture
def clone(make_workspace):
    """Makes the example in another folder, with another home."""
    own = uuid.uuid4().hex

    def make(*flags):
        workspace = make_workspace(uuid.uuid4().hex, uuid.uuid4().hex)
        shutil.copytree(
            CHECKOUT / "examples/cmake_project", workspace.root, ignore=OUTPUTS, dirs_exist_ok=True
        )
        with open(workspace.root / "CMakeLists.txt", "a") as lists:
            lists.write(f"add_compile_definitions(ONLY_{own})\n")
        return workspace.write({".pybuildrc": f"build {' '.join(flags)}\n"})

    return make


def test_a_clone_takes_everything_from_a_remote_cache(protocol, clone):
    flag = f"--remote_cache={protocol.url}"
    clone(flag).test("//:all")
    second = clone(flag, "--remote_download_outputs=minimal").write({"README.md": "edited"})
    assert second.test("//:all").actions == []
    edited = second.write({"include/squares.h": "int square_of(int);\n"}).test("//:all")
    assert {entry["mnemonic"] for entry in edited.actions} == {"CMakeCompile"}


def test_compiles_run_on_a_remote_executor(casd, clone):
    workspace = clone(f"--remote_executor={casd.url}")
    # `cc` leads through /etc, which its workers lack.
    workspace.env["CC"] = "/usr/bin/gcc"
    result = workspace.test("//:all")
    assert {e["mnemonic"] for e in result.actions if e["runner"] == "remote"} == {"CMakeCompile"}, result.err
    assert workspace.write({"README.md": "edited"}).test("//:all").actions == []
    source = workspace.root / "src/squares.c"
    source.write_text(source.read_text().replace("? table[number]", "? table[number] + 1"))
    assert workspace.pybuild("run", "//:square", "--", "3").out == "10\n"
    assert f"{source}:1:" in workspace.write({"src/squares.c": "wrong"}).fails("//:all")
