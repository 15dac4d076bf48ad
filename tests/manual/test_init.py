"""`pybuild init`."""

import pytest


@pytest.fixture
def empty(workspace):
    (workspace.root / "MODULE.bazel").unlink()
    return workspace


def test_it_builds_at_once_and_fetches_nothing(empty):
    toolchains = empty.home / ".cache/pybuild/toolchains"
    toolchains.unlink()
    assert "Next: cd 'my project' && pybuild test //..." in empty.pybuild("init", "my project").err
    assert empty.test(cwd="my project").ran == ["//hello:greeting", "//hello:greeting_test"]
    assert not toolchains.exists()


def test_its_kernel_builds_when_it_is_named(empty):
    empty.pybuild("init")
    empty.share_cache().build("//hello:scale")
    assert b"scale.kd" in empty.output("hello/scale.gfx90a.co").read_bytes()
    assert "%ctaid.x" in empty.read("hello/scale.sm_80.ptx")


def test_it_keeps_what_is_there(empty):
    files = {".gitignore": "*.o\n", ".bazelrc": "build -k\n", "hello/main.c": "int x;\n"}
    said = empty.write(files).pybuild("init").err
    assert "Kept .gitignore; add /pybuild-bin" in said
    found = {str(p.relative_to(empty.root)): p.read_text() for p in empty.root.rglob("*") if p.is_file()}
    assert found.pop("MODULE.bazel")
    assert found == files


def test_it_does_not_write_through_a_dangling_link(empty):
    (empty.root / ".pybuildrc").symlink_to("elsewhere")
    empty.pybuild("init")
    assert not (empty.root / "elsewhere").exists()


@pytest.mark.parametrize("marker", ["MODULE.bazel", "WORKSPACE"])
def test_a_workspace_is_left_alone(empty, marker):
    assert "is a workspace already" in empty.write({marker: ""}).pybuild("init", code=2).err
    assert [path.name for path in empty.root.iterdir()] == [marker]


def test_inside_another_workspace(workspace):
    assert "add a/b to its .bazelignore" in workspace.pybuild("init", "a/b").err
