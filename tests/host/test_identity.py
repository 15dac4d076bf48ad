"""A command that can use the host runs again when the host changes, and only then."""

import json
import os
import shutil
import subprocess
import time
from unittest import mock

import pytest
from harness import rewrite_in_disguise

from pybuild.host.identity import HostIdentity
from pybuild.host.survey import Survey
from pybuild.host.view import HostView

DEEP = "share/a/b/c/data"


@pytest.fixture
def sdk(tmp_path):
    """Stands for a system folder. It is surveyed as they are, and is quick to survey."""
    folder = tmp_path / "sdk"
    for name in ("bin/tool", DEEP):
        (folder / name).parent.mkdir(parents=True)
        (folder / name).write_text("1")
    return folder


def prepare(workspace, sdk, command="cat /sdk/bin/tool /sdk/share/a/b/c/data", tags=()):
    return workspace.write(
        {
            ".pybuildrc": f"build --sandbox_add_mount_pair={sdk}:/sdk\n",
            "BUILD": f'genrule(name = "g", outs = ["g.txt"], cmd = "{command} >$@", tags = {list(tags)})',
        }
    )


def forget(workspace, state):
    if state == "disk cache":
        workspace.pybuild("clean", "--expunge")
    if state != "memory":
        workspace.restart()


@pytest.mark.parametrize("state", ["memory", "journal", "disk cache"])
@pytest.mark.parametrize(("name", "expected"), [("bin/tool", "21"), (DEEP, "12")])
def test_a_change_is_seen_though_size_and_time_stay(workspace, sdk, state, name, expected):
    prepare(workspace, sdk).build()
    forget(workspace, state)
    assert workspace.build().ran == []
    rewrite_in_disguise(sdk / name, b"2")
    forget(workspace, state)
    assert workspace.build().ran == ["//:g"]
    assert workspace.read("g.txt") == expected


@pytest.mark.parametrize("watch", ["inotify", "scan"])
def test_a_change_is_seen_among_so_many_folders_that_several_processes_look(workspace, sdk, watch):
    def built():
        return workspace.build(env={"PYBUILD_WATCH": watch}).ran

    for number in range(1200):
        (sdk / f"{number:04}").mkdir()
        (sdk / f"{number:04}/x").write_text("1")
    prepare(workspace, sdk, "cat /sdk/000?/x")
    assert built() == ["//:g"]
    # Neighbours go to different processes.
    for number in range(4):
        workspace.restart()
        rewrite_in_disguise(sdk / f"{number:04}/x", b"2")
        assert built() == ["//:g"]
    workspace.restart()
    assert built() == []
    rewrite_in_disguise(sdk / "0009/x", b"3")
    assert built() == ["//:g"]
    assert workspace.read("g.txt") == "2222111113"


@pytest.mark.parametrize("watch", ["inotify", "scan"])
def test_folders_that_come_go_and_are_replaced_are_seen(workspace, sdk, watch):
    def built():
        workspace.build(env={"PYBUILD_WATCH": watch})
        return workspace.read("g.txt")

    prepare(workspace, sdk, "(cat /sdk/new/deep/x || true) 2>/dev/null")
    assert built() == ""
    (sdk / "new/deep").mkdir(parents=True)
    (sdk / "new/deep/x").write_text("first")
    assert built() == "first"
    shutil.copytree(sdk / "new", sdk.parent / "next")
    (sdk / "new").rename(sdk.parent / "old")
    (sdk.parent / "next").rename(sdk / "new")
    assert built() == "first"
    (sdk / "new/deep/x").write_text("second")
    assert built() == "second"
    sdk.rename(sdk.parent / "gone")
    sdk.mkdir()
    assert built() == ""


def test_explain_names_what_changed(workspace, sdk):
    prepare(workspace, sdk).build()
    (sdk / "bin/tool").write_text("2")
    (sdk / "bin/other").write_text("")
    workspace.build()
    assert (
        "the host changed: /sdk/bin/other was added, /sdk/bin/tool changed"
        in workspace.pybuild("explain").out
    )


def test_records_of_two_machines_say_where_they_differ(workspace, sdk, tmp_path):
    prepare(workspace, sdk).build("//:g", f"--export_record={tmp_path}/1.json")
    (sdk / DEEP).write_text("longer")
    workspace.build("//:g", f"--export_record={tmp_path}/2.json")
    shutil.rmtree(workspace.home / ".cache/pybuild/host")
    said = workspace.pybuild("explain", "--compare", tmp_path / "1.json", tmp_path / "2.json").out
    assert "the host changed: it differs in /sdk/share\n" in said


def test_two_machines_from_one_image_share(make_workspace, sdk, tmp_path):
    shared = f"--disk_cache={tmp_path}/shared"
    assert prepare(make_workspace("first", "home1"), sdk).build("//:g", shared).ran == ["//:g"]
    # An image keeps times to the second, and each machine's set-up writes small files anew.
    (copy := tmp_path / "copy").mkdir()
    subprocess.run(f"tar -C {sdk} -c . | tar -C {copy} -x", shell=True, check=True)
    os.utime(copy / "bin/tool", (2e9, 2e9))
    (copy / "bin/__pycache__").mkdir()
    assert prepare(make_workspace("second", "home2"), copy).build("//:g", shared).ran == []


def test_a_change_during_the_run_is_not_cached(workspace, sdk):
    command = f"(cat {sdk}/bin/tool; printf 2 >{sdk}/bin/tool)"
    assert "/sdk/bin/tool changed" in prepare(workspace, sdk, command, ["no-sandbox"]).build().err
    (sdk / "bin/tool").write_text("1")
    assert workspace.build().ran == ["//:g"]


@pytest.mark.parametrize("there_and_back", ["printf 2 >tool; printf 1 >tool", "touch new; rm new"])
def test_nor_is_one_that_is_put_back(workspace, sdk, there_and_back):
    prepare(workspace, sdk, f"(cd {sdk}/bin; {there_and_back})", ["no-sandbox"])
    assert "changed during the build" in workspace.build().err
    assert workspace.build().ran == ["//:g"]


def test_bytecode_that_python_writes_is_no_change(workspace, sdk):
    assert (
        "WARNING" not in prepare(workspace, sdk, f"mkdir {sdk}/bin/__pycache__", ["no-sandbox"]).build().err
    )
    assert workspace.build().ran == []


def test_a_change_outlasts_an_interrupted_look(workspace, sdk):
    prepare(workspace, sdk).build()
    (sdk / "bin/tool").write_text("2")
    with mock.patch.object(HostIdentity, "answer", side_effect=KeyboardInterrupt):
        workspace.build(code=8)
    workspace.build()
    assert workspace.read("g.txt") == "21"


@pytest.mark.parametrize("env", [{}, {"PYBUILD_SANDBOX": "plain"}])
def test_a_sandbox_follows_the_folder_around_a_blocked_path(workspace, sdk, env):
    flag = f"--sandbox_block_path={sdk}/share"
    prepare(workspace, sdk, f"(cat {sdk}/new {sdk}/share/new || true) 2>/dev/null")
    workspace.write({".pybuildrc": f"build --sandbox_add_mount_pair={sdk}\n"}).build("//:g", flag, env=env)
    (sdk / "share").rename(sdk / "old")
    (sdk / "share").mkdir()
    (sdk / "share/new").write_text("blocked")
    (sdk / "new").write_text("shown")
    workspace.build("//:g", flag, env=env)
    assert workspace.read("g.txt") == "shown"


def test_a_whole_system_folder_can_be_blocked():
    assert "/etc" in HostView().roots
    assert "/etc" not in HostView().hiding("/etc").roots


def test_a_blocked_path_is_neither_seen_nor_keyed(workspace, sdk):
    flags = [f"--sandbox_block_path={sdk}/share", f"--sandbox_block_path={sdk}/bin/tool"]
    prepare(workspace, sdk, "(ls /sdk/share; cat /sdk/bin/tool)").build("//:g", *flags)
    assert workspace.read("g.txt") == ""
    (sdk / DEEP).write_text("2")
    (sdk / "bin/tool").write_text("2")
    assert workspace.build("//:g", *flags).ran == []
    assert workspace.build().ran == ["//:g"]


def test_a_disk_cache_in_a_shown_folder_is_no_part_of_the_host(workspace, sdk):
    flag = f"--disk_cache={sdk}/var/cache"
    assert "WARNING" not in prepare(workspace, sdk).build("//:g", flag).err
    assert workspace.build("//:g", flag).ran == []


def test_the_kind_of_sandbox_and_the_name_are_keyed(workspace, sdk):
    workspace.write({"BUILD": 'genrule(name = "g", outs = ["g.txt"], cmd = "pwd >$@")'}).build()
    workspace.restart()
    assert workspace.build(env={"PYBUILD_SANDBOX": "plain"}).ran == ["//:g"]
    assert "the kind of sandbox changed from namespaces to " in workspace.pybuild("explain").out
    workspace.restart()
    assert workspace.build().ran == []
    assert workspace.read("g.txt") == "/pybuild/execroot\n"
    assert workspace.build("//:g", "--host_identity=another").ran == ["//:g"]


def test_a_folder_is_shown_at_its_own_path_in_either_sandbox(workspace):
    (workspace.home / "sdk").mkdir()
    (workspace.home / "sdk/file").write_text("here")
    workspace.write(
        {"BUILD": f'genrule(name = "g", outs = ["g.txt"], cmd = "cat {workspace.home}/sdk/file >$@")'}
    )
    for env in ({}, {"PYBUILD_SANDBOX": "plain"}):
        workspace.restart()
        workspace.fails(env=env)
        workspace.build("//:g", "--sandbox_add_mount_pair=~/sdk", env=env)
        assert workspace.read("g.txt") == "here"
    said = workspace.build("//:g", "--sandbox_add_mount_pair=~/sdk:/sdk", env=env, code=2).err
    assert "at /sdk without namespaces" in said


@pytest.mark.parametrize("target", ["/usr/new/sdk", "/usr/include", "/sdk/bin/new", "/sdk/link"])
def test_a_mount_inside_another_folder_makes_nothing_there(workspace, sdk, tmp_path, target):
    (sdk / "link").symlink_to("/etc")
    (tmp_path / "other").mkdir()
    (tmp_path / "other/file").write_text("2")
    prepare(workspace, sdk, f"cat /sdk/bin/tool {target}/file")
    before = sorted(sdk.rglob("*"))
    workspace.build("//:g", f"--sandbox_add_mount_pair={tmp_path}/other:{target}")
    assert workspace.read("g.txt") == "12"
    assert sorted(sdk.rglob("*")) == before
    (sdk / "bin/tool").unlink()
    (sdk / "bin/tool").write_text("3")
    workspace.build("//:g", f"--sandbox_add_mount_pair={tmp_path}/other:{target}")
    assert workspace.read("g.txt") == "32"


@pytest.mark.parametrize(
    ("pair", "problem"),
    [
        ("relative", "is not one absolute path"),
        ("/usr:/a:/b", "is not one absolute path"),
        ("/no/such/folder", "/no/such/folder does not exist"),
        ("/usr:/pybuild/execroot", "the sandbox has a /pybuild/execroot of its own"),
    ],
)
def test_a_bad_pair_is_named(workspace, pair, problem):
    assert problem in workspace.build("//...", f"--sandbox_add_mount_pair={pair}", code=2).err


def test_the_system_folders_count_by_default(workspace, tmp_path):
    """In a mount namespace of its own, with a folder over one that the package manager keeps."""
    (tmp_path / "src").mkdir()
    workspace.write(
        {
            "in": "1",
            "BUILD": 'genrule(name = "g", srcs = ["in"], outs = ["g"], cmd = "cat $< /usr/src/x >$@")',
        }
    )
    script = """
        mount --bind "$0" /usr/src
        build() { "$@" build //:g --host_identity= 2>/dev/null; cat pybuild-bin/g; echo; }
        printf a >/usr/src/x; build "$@"
        printf b >/usr/src/new; mv /usr/src/new /usr/src/x; build "$@"
        printf c >/usr/src/x; printf 2 >in; build "$@"
        export PYBUILD_NODAEMON=
        printf d >/usr/src/x; build "$@"
        printf e >/usr/src/x; build "$@"
        "$@" shutdown
    """
    private = ["unshare", "--mount", *([] if os.geteuid() == 0 else ["--map-root-user"])]
    command = [*private, "sh", "-ec", script, tmp_path / "src", *workspace.command()]
    ran = subprocess.run(command, cwd=workspace.root, env=workspace.env, capture_output=True, text=True)
    assert ran.stdout.split() == ["1a", "1b", "2c", "2d", "2e"], ran.stderr


def test_who_a_machine_is_does_not_count(tmp_path):
    def parts():
        survey = Survey({"/etc": str(tmp_path)}, (), {})
        survey.walk(lambda folder, real: False)
        return json.dumps(survey.parts())

    (tmp_path / "ld.so.conf").write_text("/opt/a")
    before = parts()
    for name in ("hostname", "resolv.conf", "machine-id", "passwd-", "secret"):
        (tmp_path / name).write_text(str(time.time()))
    (tmp_path / "secret").chmod(0o600)
    assert parts() == before
    rewrite_in_disguise(tmp_path / "ld.so.conf", b"/opt/b")
    assert parts() != before
