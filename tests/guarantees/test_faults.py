"""Each fault ends in a right build or a message that names the cause, and the next build is right.

PYBUILD_KILLS=200 is the long mode.
"""

import os
import random
import shlex
import shutil
import subprocess
import time

import pytest

KILLS = int(os.environ.get("PYBUILD_KILLS", 8))
WIDTH = 12
GRAPH = f"""
    [genrule(
        name = "part%d" % i, srcs = ["in.txt"], outs = ["part%d.txt" % i],
        cmd = "for n in 1 2 3; do cat $< >> $@; sleep 0.01; done;" +
              "head -c 40000 /dev/zero | tr '\\\\0' %d >> $@" % (i % 10),
    ) for i in range({WIDTH})]
    genrule(name = "sum", srcs = ["part%d.txt" % i for i in range({WIDTH})],
            outs = ["sum.txt"], cmd = "cat $(SRCS) > $@")
"""
# No capabilities and not root, so that permissions count.
AS_A_USER = ["unshare", "--user", "--map-user=1000", "--map-group=1000"]


def expected(text):
    return "".join(text * 3 + str(i % 10) * 40000 for i in range(WIDTH))


def prepare(workspace, text="x"):
    return workspace.write({"BUILD": GRAPH, "in.txt": text})


def launch(workspace, *args, prefix=()):
    command = [*prefix, *workspace.command(*args)]
    return subprocess.Popen(command, cwd=workspace.root, env=workspace.env, stderr=subprocess.PIPE, text=True)


def finish(process):
    message = process.communicate()[1]
    assert "Traceback" not in message
    return process.returncode, message


@pytest.mark.parametrize("resident", [False, True])
def test_kill_at_any_moment(workspace, resident):
    chance = random.Random(resident)
    if resident:
        del workspace.env["PYBUILD_NODAEMON"]
        workspace.process("info")
    start = time.monotonic()
    prepare(workspace).process("build", "//:sum")
    duration = time.monotonic() - start
    for _ in range(KILLS // 2):
        # Some texts come again, so that whatever a killed build left in the cache gets used.
        text = str(chance.randrange(KILLS // 3))
        prepare(workspace, text)
        server = resident and int(workspace.process("info", "server_pid").out)
        client = launch(workspace, "build", "//:sum")
        time.sleep(chance.uniform(0, duration))
        if server:
            workspace.kill_resident_process(server)
        else:
            client.kill()
        code, message = finish(client)
        # A client outlives its server: it starts another, and finishes the build.
        assert code == 0 or not resident, message
        workspace.process("build", "//:sum")
        assert workspace.read("sum.txt") == expected(text)
    workspace.process("shutdown")


@pytest.mark.parametrize("full", ["workspaces", "results"])
def test_a_full_disk(workspace, full):
    prepare(workspace)
    folder = workspace.home / ".cache/pybuild" / full
    folder.mkdir()
    build = shlex.join(workspace.command("build", "//:sum"))
    script = f"""
        mount -t tmpfs -o size=200k none {folder}
        {build}; echo "first: $?" >&2
        mount -o remount,size=200m {folder}
        {build} && cat pybuild-bin/sum.txt
    """
    command = ["unshare", "--user", "--map-root-user", "--mount", "sh", "-c", script]
    ran = subprocess.run(command, cwd=workspace.root, env=workspace.env, capture_output=True, text=True)
    assert "No space left on device" in ran.stderr
    assert f"first: {36 if full == 'workspaces' else 0}" in ran.stderr
    assert "Traceback" not in ran.stderr
    assert ran.stdout == expected("x")


@pytest.mark.parametrize(("name", "code"), [("results", 0), ("workspaces", 36)])
def test_read_only_state_as_an_ordinary_user(workspace, name, code):
    assert finish(launch(prepare(workspace), "build", "//:sum", prefix=AS_A_USER))[0] == 0
    folder = workspace.home / ".cache/pybuild" / name
    subprocess.run(["chmod", "-R", "a-w", folder], check=True)
    status, message = finish(launch(prepare(workspace, "y"), "build", "//:sum", prefix=AS_A_USER))
    assert (status, "Permission denied" in message) == (code, True), message
    subprocess.run(["chmod", "-R", "u+w", folder], check=True)
    assert finish(launch(workspace, "build", "//:sum", prefix=AS_A_USER))[0] == 0
    assert workspace.read("sum.txt") == expected("y")


@pytest.mark.parametrize(
    "damage",
    [lambda data: data[:-9], lambda data: b"pybuild journal 1" + data[data.index(b"\n") :], bytes.swapcase],
)
def test_a_journal_that_is_damaged_or_of_another_version_is_not_believed(workspace, damage):
    prepare(workspace).build()
    (journal,) = workspace.home.glob(".cache/pybuild/workspaces/*/journal")
    journal.write_bytes(damage(journal.read_bytes()))
    assert len(workspace.build("//...", "--disk_cache=").ran) == WIDTH + 1
    workspace.restart()
    assert workspace.build().log == []


def test_damaged_blobs_are_detected_rebuilt_and_replaced(workspace):
    prepare(workspace).build()
    for path in filter(os.path.isfile, (workspace.home / ".cache/pybuild/results").rglob("*")):
        if path.stat().st_size > 30000:
            path.chmod(0o644)
            path.write_bytes(b"!" + path.read_bytes()[1:])
    for ran in (WIDTH + 1, 0):
        workspace.pybuild("clean")
        assert len(workspace.build().ran) == ran
        assert workspace.read("sum.txt") == expected("x")


def test_a_deleted_output_base_is_made_again(workspace):
    prepare(workspace).build()
    shutil.rmtree(workspace.home / ".cache/pybuild/workspaces")
    prepare(workspace, "y").build()
    assert workspace.read("sum.txt") == expected("y")


def test_eight_builds_share_a_cache_while_it_is_collected(make_workspace):
    workspaces = [prepare(make_workspace(f"w{number}"), str(number % 2)) for number in range(8)]
    builds = [launch(workspace, "build", "//:sum") for workspace in workspaces]
    while any(build.poll() is None for build in builds):
        workspaces[0].pybuild("cache", "gc", "--disk_cache_max_size=100K")
        time.sleep(0.05)
    for number, build in enumerate(builds):
        assert finish(build)[0] == 0
        assert workspaces[number].read("sum.txt") == expected(str(number % 2))


@pytest.mark.parametrize("tags", [[], ["no-sandbox"]])
def test_a_source_that_is_edited_during_the_build_poisons_nothing(workspace, tmp_path, tags):
    edit = f"if mkdir {tmp_path}/once; then echo edited > {workspace.root}/in.txt; fi; echo > $@"
    build = f"""
        genrule(name = "editor", outs = ["editor.txt"], cmd = "{edit}", local = True)
        genrule(name = "a", srcs = ["in.txt", ":editor"], outs = ["a.txt"], cmd = "cp in.txt $@",
                tags = {tags})
    """
    workspace.write({"BUILD": build, "in.txt": "original\n"}).build()
    assert workspace.read("a.txt") == "edited\n"
    workspace.write({"in.txt": "original\n"}).build()
    assert workspace.read("a.txt") == "original\n"
