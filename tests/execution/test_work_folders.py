"""Work folders, layers and outputs that analysis reads, with no CMake."""

import os
import random
import shutil
import subprocess
import threading

import pytest
from harness import wait_until

RULES = """
    Layers = provider(fields = ["all"])

    def _folder(ctx, **options):
        below = depset(transitive = [each[Layers].all for each in ctx.attr.after])
        return below, ctx.actions.work_folder(sources = Label("//:tree"), layers = below, **options)

    def _step(ctx):
        layer, text = ctx.actions.declare_directory(ctx.label.name + ".layer"), ctx.outputs.text
        below, folder = _folder(ctx, exclude = ["*.tmp", "/skipped", "out*/", "/d/*.md"])
        ctx.actions.run_shell(
            command = "({}) >/pybuild/execroot/{} 2>&1; true".format(ctx.attr.cmd, text.path),
            outputs = [layer, text],
            work_folder = folder,
            layer = layer,
        )
        return [Layers(all = depset([layer], transitive = [below])), DefaultInfo(files = depset([text]))]

    step = rule(
        _step,
        attrs = {"cmd": attr.string(), "after": attr.label_list()},
        outputs = {"text": "%{name}.txt"},
        cfg = config.none(),
    )

    def _echo(ctx):
        ctx.actions.write(ctx.outputs.text, ctx.read_output(ctx.attr.reads))

    echo = rule(_echo, attrs = {"reads": attr.string()}, outputs = {"text": "%{name}.txt"})
"""
PLAIN = {"PYBUILD_SANDBOX": "plain"}


def chain(workspace, *commands):
    """Each step comes after the one before."""
    lines = [
        f"step(name = 's{n}', cmd = {command!r}, after = {[f':s{n - 1}'] if n else []})\n"
        for n, command in enumerate(commands)
    ]
    return workspace.write({"rules.bzl": RULES, "BUILD": 'load(":rules.bzl", "step")\n' + "".join(lines)})


STEPS = int(os.environ.get("PYBUILD_MODEL_STEPS", 40))
NAMES = ["a", "b", "d/a", "d/e/b", "f/c"]
PLACES = [f"{top}/{name}" for top in ("source", "out") for name in NAMES]
FOLDERS = ["source/d", "source/d/e", "source/f", "out/d", "out"]


def random_command(chance):
    one, other, folder = chance.choice(PLACES), chance.choice(PLACES), chance.choice(FOLDERS)
    write = f"mkdir -p {os.path.dirname(other)} && "
    return chance.choice([
        f"cat {one}",
        f"cat {one}",
        f"test -e {one} && echo there",
        f"test -x {one} && echo program",
        f"ls {folder}",
        f"{write}cp {one} {other}",
        f"{write}echo more >>{other}",
        f"{write}mv {one} {other}",
        f"{write}ln {one} {other} && cp {other} copy && mv copy {other}",
        f"{write}ln -sr {one} {other}",
        f"chmod +x {one}",
        f"rm {one}",
        f"rm -r {folder}",
        f"mv {folder} {chance.choice(FOLDERS)}",
        f"mkdir -p {folder}",
    ])  # fmt: skip


def random_edit(chance, tree):
    path, kind = tree / chance.choice(NAMES), chance.randrange(6)
    if kind == 0:
        shutil.rmtree(tree / chance.choice(["d", "f"]), ignore_errors=True)
    elif kind == 1 and path.is_file() and not path.is_symlink():
        path.chmod(path.stat().st_mode ^ 0o111)
    else:
        path.parent.mkdir(parents=True, exist_ok=True)
        if kind in (2, 3) or path.is_symlink():
            path.unlink(missing_ok=True)
        if kind == 2:
            path.symlink_to(os.path.relpath(tree / chance.choice(NAMES), path.parent))
        elif kind != 3:
            path.write_text(f"{chance.randrange(3)}\n")


@pytest.mark.parametrize(("seed", "env"), [(1, {}), (2, {}), (3, PLAIN)])
def test_any_history_gives_what_one_shell_gives_in_a_fresh_copy(workspace, tmp_path, seed, env):
    chance, tree = random.Random(seed * STEPS), workspace.root / "tree"
    tree.mkdir()

    def new_command():
        return "; ".join(f"{{ {random_command(chance)}; }} 2>/dev/null" for _ in range(2))

    commands = [new_command() for _ in range(5)]
    for _ in range(STEPS):
        for _ in range(chance.randrange(3)):
            random_edit(chance, tree)
        if chance.random() < 0.4:
            commands[chance.randrange(len(commands))] = new_command()
        if chance.random() < 0.15:
            workspace.restart()
        chain(workspace, *commands).build(env=env)
        shutil.rmtree(fresh := tmp_path / "fresh", ignore_errors=True)
        shutil.copytree(tree, fresh / "source", symlinks=True)
        expected = [
            subprocess.run(["bash", "-c", c], cwd=fresh, capture_output=True).stdout for c in commands
        ]
        assert [workspace.output(f"s{n}.txt").read_bytes() for n in range(5)] == expected, "\n".join(commands)
        assert workspace.build(env=env).actions == []


def test_a_result_is_shared_only_where_the_folders_path_has_the_same_length(workspace, tmp_path):
    chain(workspace.write({"tree/a": ""}), "true")
    ran = [
        workspace.process(f"--output_base={tmp_path}/{'b' * length}", "build", "//:s0", env=PLAIN).err
        for length in (1, 41, 42)
    ]
    assert ["[1/1]" in said for said in ran] == [True, False, True]


def test_what_is_excluded_is_not_there_and_does_not_count(workspace):
    kept = ["d/BUILD", "d/e/kept.md", "d/outline", "d/skipped", "kept.tmp.d/a"]
    files = [*kept, "a.tmp", "d/b.tmp", "skipped/c", "d/outputs/a", "d/a.md"]
    chain(
        workspace.write({f"tree/{name}": "" for name in files}), "find source -type f | LC_ALL=C sort"
    ).build("//:s0")
    assert workspace.read("s0.txt").split() == [f"source/{name}" for name in kept]
    assert workspace.write({"tree/new.tmp": ""}).build("//:s0").actions == []


def test_links_out_of_the_sources_are_followed(workspace, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "elsewhere/a").write_text("1")
    (tmp_path / "elsewhere/back").symlink_to(tmp_path)
    (workspace.root / "tree").mkdir()
    (workspace.root / "tree/folder").symlink_to(tmp_path / "elsewhere")
    (workspace.root / "tree/file").symlink_to(tmp_path / "elsewhere/a")
    chain(workspace, "cat source/folder/a source/file").build("//:s0")
    (tmp_path / "elsewhere/a").write_text("2")
    workspace.build("//:s0")
    assert workspace.read("s0.txt") == "22"


def test_an_edit_during_a_build_poisons_no_cache(workspace, tmp_path):
    """The command reads a copy, which is by then not what the sources have."""
    (signals := tmp_path / "signals").mkdir()
    waits = f"cat source/a; until test -e {signals}/go; do sleep 0.02; done"
    chain(workspace.write({"tree/a": "old"}), waits)
    flags = ("//:s0", f"--sandbox_add_mount_pair={signals}")

    def edit():
        wait_until(lambda: any(workspace.home.glob(".cache/pybuild/workspaces/*/mirror/*")))
        workspace.write({"tree/a": "new"})
        (signals / "go").touch()

    thread = threading.Thread(target=edit)
    thread.start()
    workspace.build(*flags)
    thread.join()
    assert workspace.read("s0.txt") == "new"


def test_a_damaged_layer_is_made_again(workspace):
    chain(workspace.write({"tree/a": ""}), "echo made >file", "cat file").build()
    workspace.restart()
    shutil.rmtree(workspace.output("s0.layer"))
    assert chain(workspace, "echo made >file", "cat file file").build("//:s1", "--disk_cache=").ran == [
        "//:s0",
        "//:s1",
    ]
    assert workspace.read("s1.txt") == "made\nmade\n"


def test_build_files_and_rules_read_outputs(workspace):
    chain(workspace, "cat source/names").write({
        "tree/names": "one two",
        "user/BUILD": """
            load("//:rules.bzl", "echo")
            [echo(name = name, reads = "//:s0") for name in read_output("//:s0").split(" ")]
        """,
    })  # fmt: skip
    assert workspace.build("//user:all").ran == ["//:s0"]
    assert workspace.read("user/two.txt") == "one two"
    workspace.restart()
    assert workspace.build("//user:all").actions == []
    workspace.write({"tree/names": "three"})
    assert workspace.pybuild("query", "//user:all").out == "//user:three\n"
    assert workspace.build("//user:all", "--dry_run").code == 0
    assert workspace.write({"tree/names": "four"}).build("//user:all").ran == ["//:s0"]
    assert workspace.read("user/four.txt") == "four"


@pytest.mark.parametrize(
    ("build", "message"),
    [
        ('genrule(name = "g", outs = ["o"], cmd = "")\nread_output(":g")', "needs the package that reads it"),
        ('read_output("//other:two")', "takes a target that makes one file"),
        ('read_output("//other:fails")', "it said this"),
    ],
)
def test_an_output_that_cannot_be_read(workspace, build, message):
    other = """
        genrule(name = "two", outs = ["a", "b"], cmd = "touch $(OUTS)")
        genrule(name = "fails", outs = ["c"], cmd = "echo it said this; false")
    """
    assert message in workspace.write({"BUILD": build, "other/BUILD": other}).fails("//:all")


def test_a_write_through_a_hard_link_reaches_no_other_command(workspace):
    build = """
        load(":rules.bzl", "step")
        step(name = "makes", cmd = "echo made >file")
        step(name = "spoils", after = [":makes"],
             cmd = "for f in file source/a; do ln $f l; echo more >>l; rm l; done")
        step(name = "reads", cmd = "cat file source/a", after = [":makes"])
    """
    workspace.write({"rules.bzl": RULES, "BUILD": build, "tree/a": "source\n"}).build("//:spoils")
    workspace.build("//:reads")
    assert workspace.read("reads.txt") == "made\nsource\n"


@pytest.mark.parametrize("name", ["local settings", "icon@2x.png", "größe.txt", "名前", "link/behind"])
def test_a_file_that_was_looked_for_in_vain(workspace, name):
    script = f"cd source; test -s '{name}' && echo script"
    whole = f"cat source/real/a; test -s '/pybuild/execroot/pybuild-work/source/{name}' && echo command"
    chain(workspace.write({"tree/s.sh": script, "tree/real/a": ""}), "sh source/s.sh", whole)
    (workspace.root / "tree/link").symlink_to("real")
    workspace.build()
    workspace.write({f"tree/{name}": ""}).build()
    workspace.write({f"tree/{name}": "full"}).build()
    assert workspace.read("s0.txt") + workspace.read("s1.txt") == "script\ncommand\n"


def test_edits_to_files_that_nobody_had_read_cost_one_run(workspace):
    files = [f"tree/{number}" for number in range(20)]
    chain(
        workspace.write(dict.fromkeys(files, "bad")),
        "for f in source/*; do grep -q ok $f || exit; done; echo ok",
    )
    workspace.build()
    workspace.write(dict.fromkeys(files, "ok")).build()
    assert workspace.read("s0.txt") == "ok\n"


def test_secrets_stay_out(workspace, tmp_path):
    (tmp_path / "blocked").mkdir()
    (tmp_path / "blocked/key").write_text("secret")
    workspace.write({"tree/.git/config": "password", "tree/.git/HEAD": ""})
    (workspace.root / "tree/key").symlink_to(tmp_path / "blocked/key")
    chain(workspace, "echo more >>source/.git/config; ls source").build(
        f"--sandbox_block_path={tmp_path}/blocked", "//:s0"
    )
    assert workspace.read("s0.txt") == ""
    assert os.listdir(workspace.output("s0.layer")) == ["list"]


def test_it_builds_with_no_watches(workspace):
    chain(workspace.write({"tree/a": "1"}), "cp source/a b; rm source/a", "cat b; ls source")
    limited = 'echo 0 >/proc/sys/user/max_inotify_watches && exec "$@"'

    def build():
        command = ["unshare", "-r", "sh", "-c", limited, "sh", *workspace.command("build", "//:s1")]
        return subprocess.run(
            command, cwd=workspace.root, env=workspace.env, capture_output=True, text=True, check=True
        )

    assert "any edit runs every command" in build().stderr
    workspace.write({"tree/a": "2"})
    build()
    assert workspace.read("s1.txt") == "2"
