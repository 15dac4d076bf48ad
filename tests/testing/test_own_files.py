"""A build or a test changes no file that pybuild did not make."""

import os

import pytest


@pytest.fixture
def mine(tmp_path):
    """A folder of the user's, which must stay as it is."""
    folder = tmp_path / "mine"
    folder.mkdir()
    for name in ("test.log", "test.xml", "data"):
        (folder / name).write_text("mine")
        (folder / name).chmod(0o640)
    yield folder
    found = {file.name: (file.read_text(), file.stat().st_mode & 0o777) for file in folder.iterdir()}
    assert found == dict.fromkeys(("test.log", "test.xml", "data"), ("mine", 0o640))


@pytest.mark.parametrize("name", ["report.xml", "report.json", "report.html"])
def test_a_report_replaces_only_a_report(workspace, scripts, name):
    scripts(t="true")
    for _ in range(2):
        workspace.test("//...", "--report=.")
    result = workspace.write({name: "<testsuites>{}"}).test("//...", "--report=.", "--test_arg=new", code=2)
    assert f"{name} is not a report of pybuild's" in result.err and not result.ran
    assert (workspace.root / name).read_text() == "<testsuites>{}"
    workspace.write({name: ""}).test("//...", "--report=.")


@pytest.mark.parametrize("attributes", ["", 'data = ["//nowhere"]'])
def test_logs_are_not_written_or_removed_through_a_link(workspace, scripts, testlogs, mine, attributes):
    scripts(first="true", t=("true", attributes))
    workspace.test(":first")
    (testlogs / "t").symlink_to(mine)
    workspace.test(":t", "-k", code=None)
    assert not (testlogs / "t").is_symlink()


def test_a_link_of_the_users_is_not_taken_for_an_output_link(workspace, scripts, mine):
    scripts(t="true")
    (workspace.root / "pybuild-testlogs").symlink_to(mine)
    assert "pybuild-testlogs is not a link of pybuild's, so it is left as it is" in workspace.test().err
    workspace.pybuild("clean")
    assert (workspace.root / "pybuild-testlogs").readlink() == mine
    assert not os.path.lexists(workspace.root / "pybuild-bin")


@pytest.mark.parametrize(
    "command", ["ln MINE/data $1/x", "ln -s MINE/data $1/x", "ln -s MINE $1/x", "rmdir $1; ln -s MINE $1"]
)
def test_an_output_that_is_a_link_changes_no_mode_behind_it(workspace, mine, command):
    rule = f"""
        def _impl(ctx):
            out = ctx.actions.declare_directory("out")
            ctx.actions.run_shell(outputs = [out], arguments = [out.path], command = "{command}")
            return DefaultInfo(files = depset([out]))

        folder = rule(_impl)
    """.replace("MINE", str(mine))
    workspace.write({"r.bzl": rule, "BUILD": 'load(":r.bzl", "folder")\nfolder(name = "f")'})
    for flags in ([], ["--spawn_strategy=local"]):
        workspace.build(":f", *flags, code=None)
    workspace.pybuild("clean")


def test_a_link_in_place_of_the_external_folder_is_not_emptied(workspace, mine):
    command = f"rm -r external; ln -s {mine} external; touch $@"
    rules = [f'genrule(name = "{n}", outs = ["{n}.o"], cmd = "{command}", local = True)' for n in "ab"]
    workspace.write({"BUILD": "\n".join(rules)}).build(":a")
    workspace.build(":b")
