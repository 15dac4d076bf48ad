"""Each fault ends in a right build or a message that names the cause, and the next build is right.

PYBUILD_KILLS=200 is the long mode: so many kills among actions, and as many among repositories.
"""

import contextlib
import hashlib
import os
import random
import shlex
import subprocess
import time
from pathlib import Path

import pytest
from harness import wait_until

from pybuild.store.removal import remove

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
MODULE = """
    http_archive = use_repo_rule("@bazel_tools//tools/build_defs/repo:http.bzl", "http_archive")
    http_archive(name = "archive", url = "{url}", sha256 = "{sha256}", patch_cmds = ["sh slow.sh"])
    git_repository = use_repo_rule("@bazel_tools//tools/build_defs/repo:git.bzl", "git_repository")
    git_repository(name = "git", remote = "{remote}", commit = "{commit}")
    use_repo_rule("//:rules.bzl", "made")(name = "rule", source = "@archive//:in.txt")
    use_repo(use_extension("//:rules.bzl", "extension"), "of_extension")
"""
RULES = """
    def _slow(ctx, source):
        ctx.file("in.txt", ctx.read(source))
        if ctx.execute(["sh", Label("//:slow.sh")]).return_code:
            fail("slow.sh failed")

    def _made(ctx):
        _slow(ctx, ctx.attr.source)
        ctx.file("out", ctx.attr.more + ctx.read("out"))
        ctx.file("BUILD", 'exports_files(["out"])')

    made = repository_rule(_made, attrs = {"source": attr.label(), "more": attr.string()})

    def _extension(ctx):
        _slow(ctx, Label("//:in.txt"))
        made(name = "of_extension", source = "@git//:in.txt", more = ctx.read("out"))

    extension = module_extension(_extension)
"""
# It adds to `out`, so a folder that is used half-made or twice shows. Its child would outlast the test.
SLOW = "sleep 654.3 & for n in 1 2 3; do cat in.txt >> out; sleep 0.03; done; kill $!"
FETCHED = """
    genrule(name = "sum", outs = ["sum.txt"], cmd = "cat $(SRCS) > $@",
            srcs = ["@archive//:out", "@git//:in.txt", "@rule//:out", "@of_extension//:out"])
"""
# No capabilities and not root, so that permissions count.
AS_A_USER = ["unshare", "--user", "--map-user=1000", "--map-group=1000"]


def expected(text):
    return "".join(text * 3 + str(i % 10) * 40000 for i in range(WIDTH))


def prepare(workspace, text="x"):
    return workspace.write({"BUILD": GRAPH, "in.txt": text})


def prepare_repositories(workspace, text):
    """An archive, a commit, a rule and an extension, which all hold `text`."""
    remote, archive = (workspace.home / f"{text}{suffix}" for suffix in ("", ".tar"))
    git = ["git", "-C", remote, "-c", "user.name=a", "-c", "user.email=a@example.invalid"]
    if not remote.exists():
        remote.mkdir()
        for name, content in {"in.txt": text, "slow.sh": SLOW, "BUILD": 'exports_files(glob(["*"]))'}.items():
            (remote / name).write_text(content)
        for step in (["init"], ["add", "."], ["commit", "-m", text], ["archive", "-o", archive, "HEAD"]):
            subprocess.run([*git, *step], env=workspace.env, check=True, capture_output=True)
    module = MODULE.format(
        url=archive.as_uri(),
        sha256=hashlib.sha256(archive.read_bytes()).hexdigest(),
        remote=remote,
        commit=subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip(),
    )
    return workspace.write(
        {"MODULE.bazel": module, "rules.bzl": RULES, "slow.sh": SLOW, "BUILD": FETCHED, "in.txt": text}
    )


def processes_at(folder):
    """The commands of those that work in the folder, or name it in their command or their environment."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            named = b"".join((process / name).read_bytes() for name in ("cmdline", "environ"))
            if os.fsencode(f"{folder}/") in named + os.readlink(bytes(process / "cwd")):
                found.append((process / "cmdline").read_bytes())
    return found


def launch(workspace, *args, prefix=()):
    command = [*prefix, *workspace.command(*args)]
    return subprocess.Popen(command, cwd=workspace.root, env=workspace.env, stderr=subprocess.PIPE, text=True)


def finish(process):
    message = process.communicate()[1]
    assert "Traceback" not in message
    return process.returncode, message


@pytest.mark.parametrize("resident", [False, True])
@pytest.mark.parametrize(
    ("prepare", "expected"),
    [(prepare, expected), (prepare_repositories, lambda text: text * 13)],
    ids=["actions", "repositories"],
)
def test_kill_at_any_moment(workspace, tmp_path, resident, prepare, expected):
    chance = random.Random(resident)
    if resident:
        del workspace.env["PYBUILD_NODAEMON"]
        workspace.process("info")
    start = time.monotonic()
    prepare(workspace, "x").process("build", "//:sum")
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
        # A new resident process is there, with its workers.
        wait_until(lambda: not any(b"654.3" in each or not resident for each in processes_at(tmp_path)), 10)
    workspace.process("shutdown")
    wait_until(lambda: not processes_at(tmp_path), 10)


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
    remove(str(workspace.home / ".cache/pybuild/workspaces"))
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
