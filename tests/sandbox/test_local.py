"""Actions that run in the execution root itself."""

import os

import pytest

from pybuild.errors import UserError
from pybuild.spawn import Input, InputsChanged
from pybuild.store.content import Link, blob_of_bytes

RUNFILES = "pybuild-out/bin/x.runfiles"


def test_undeclared_files_are_visible(local):
    local.source("pkg/a", "a")
    assert local.says("pwd; cat pkg/a") == f"{local.exec_root}\na"


def test_runfiles_are_put_in_place_and_pruned(local):
    a, b = local.source("pkg/a", "a")["pkg/a"], local.source("pkg/b", "b")["pkg/b"]
    inputs = {
        f"{RUNFILES}/_main/data": a,
        f"{RUNFILES}/_main/__init__.py": Input(blob_of_bytes(b""), ""),
        f"{RUNFILES}/link": Input(Link("_main/data"), ""),
    }
    assert local.says("cat _main/* link", inputs, cwd=RUNFILES) == "aa"
    assert local.says("cat _main/data; ls", {f"{RUNFILES}/_main/data": b}, cwd=RUNFILES) == "b_main\n"
    assert (local.workspace / "pkg/a").read_text() == "a"


def test_nothing_is_written_through_a_link(local):
    inputs = local.source("pkg/a", "a") | local.source("other/b", "b")
    local.out.mkdir(parents=True)
    (local.out / "stale").symlink_to(local.workspace / "pkg")
    assert local.says("cat $O/stale/a", {"pybuild-out/bin/stale/a": inputs["other/b"]}) == "b"
    with pytest.raises(InputsChanged):
        local.run("true", {"pkg/a": inputs["other/b"]})
    with pytest.raises(UserError):
        local.run("true", cwd="pkg/new")
    assert os.listdir(local.workspace / "pkg") == ["a"]
    assert (local.workspace / "pkg/a").read_text() == "a"


def test_stale_output_is_not_taken_for_a_new_one(local):
    local.says("touch $O/x $O/d/old", files=["x"], dirs=["d"])
    assert list(local.run("true", files=["x"], dirs=["d"]).outputs.values()) == [((),)]


@pytest.mark.parametrize(
    "edit",
    [
        "printf b >pkg/a",
        "printf b >pkg/a; printf a >pkg/a",
        "cp -p pkg/a $O/saved; printf b >pkg/a; cp -p $O/saved pkg/a",
        "mv pkg/a pkg/saved; printf b >pkg/a; mv pkg/saved pkg/a",
        "rm pkg/a",
        "printf b >pkg/empty; : >pkg/empty",
    ],
)
def test_source_edited_during_the_action(local, edit):
    local.says("true")
    local.source("pkg/empty", "")
    inputs = local.source("pkg/a", "a") | {"pkg/empty": Input(blob_of_bytes(b""), "")}
    with pytest.raises(InputsChanged) as raised:
        local.run(f"{edit}; touch $O/x", inputs, files=["x"])
    assert raised.value.paths == ["pkg/empty" if "empty" in edit else "pkg/a"]
    assert not (local.out / "x").exists()


def test_source_edited_between_actions(local):
    inputs = local.source("pkg/a", "a")
    local.says("true", inputs)
    local.source("pkg/a", "b")
    with pytest.raises(InputsChanged):
        local.run("true", inputs)
