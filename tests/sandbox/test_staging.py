"""Each action finds exactly its inputs, whatever ran before it or runs beside it."""

import contextlib
import os
import random
import subprocess

import pytest

from pybuild.errors import UserError
from pybuild.sandbox import landlock, worker_pool
from pybuild.sandbox.input_cache import InputCache
from pybuild.sandbox.staging import StagedTree
from pybuild.sandbox.watch import Watch
from pybuild.spawn import Input, InputsChanged
from pybuild.store.content import Link, blob_of_bytes

LIST = r"find . -printf '%p %y %m %l\n' | sort; find . -type f | sort | xargs -r cat"

# Ends a script that was started anywhere else, before it removes anything.
IN_THE_TREE = "case $PWD in /pybuild/execroot | */scratch/pool-*/tree) ;; *) exit 1 ;; esac; "
MISCHIEF = [
    "chmod +w pkg/a; echo X >pkg/a",
    "chmod +w pkg/a; cp -p pkg/sub/b pkg/a",
    "chmod +x pkg/a",
    "touch -m pkg/a",
    "rm pkg/a pkg/link",
    "mv pkg/a pkg/c",
    "mv pkg/a t; mv pkg/sub/b pkg/a; mv t pkg/sub/b",
    "echo X >t; mv -f t pkg/a",
    "ln -sfn elsewhere pkg/link",
    "ln pkg/a t; chmod +w t; echo X >t; chmod -w t; rm t",
    "mkdir d; ln pkg/a d/t; chmod +w d/t; echo X >d/t; rm -r d",
    "ln pkg/a $O/d/t; chmod +w $O/d/t; echo X >$O/d/t; rm $O/d/t",
    "touch stray pkg/sub/stray $O/stray; mkfifo pkg/pipe",
    "mv pkg/sub old; mkdir pkg/sub; mv old/b pkg/sub; rmdir old",
    "mv pkg moved; ln -s moved pkg",
    "mkdir -p s/t; touch s/t/u; chmod 0 s/t s pkg/sub pkg .",
    "rm -rf ./*",
    "mkdir -p $(printf 'deep/%.0s' $(seq 1100))",
]


def test_nothing_done_to_the_tree_is_seen_later(staged):
    inputs = staged.source("pkg/a", "A\n") | staged.source("pkg/sub/b", "B\n")
    inputs["pkg/link"] = Input(Link("a"), "")
    origin = (staged.workspace / "pkg/a").stat()
    look = LIST + "; stat -c '%y %h' pkg/a; touch pkg/sub/later"
    pristine = staged.says(look, inputs, files=["x"])
    for script in MISCHIEF:
        for shelved_between in (False, True):
            staged.says(IN_THE_TREE + script, inputs, files=["x"], dirs=["d"] if "$O/d" in script else [])
            if shelved_between:
                assert staged.says(LIST) == ". d 755 \n", script
            for _ in range(2):
                assert staged.says(look, inputs, files=["x"]) == pristine, script
    assert (staged.workspace / "pkg/a").stat().st_ctime_ns == origin.st_ctime_ns


@pytest.mark.parametrize("shelved_between", [False, True])
def test_a_folders_times_and_attributes_reach_no_other_action(tmp_path, shelved_between):
    root = tmp_path / "tree"
    tree = StagedTree(str(root), InputCache(str(tmp_path / "inputs")), isolated=True)
    tree.stage({}, [], ["a/b"])
    for folder in ("", "a", "a/b"):
        # Some file systems have no attributes.
        with contextlib.suppress(OSError):
            os.setxattr(root / folder, "user.mark", b"1")
        os.utime(root / folder, (0, 0))
    tree.notice()
    tree.restore([], search=False)
    if shelved_between:
        tree.stage({}, [], [])
    tree.stage({}, [], ["c/d"])
    for folder in ("", "c", "c/d"):
        assert (root / folder).stat().st_mtime and "user.mark" not in os.listxattr(root / folder)


def test_more_events_than_the_kernel_queues(isolated):
    inputs = isolated.source("pkg/a", "A")
    isolated.says("for i in $(seq 9000); do echo >>x; echo >>y; done; touch late; rm pkg/a", inputs)
    assert isolated.says("ls; cat pkg/a", inputs) == "pkg\nA"


def test_random_sequences_of_inputs(staged):
    rng = random.Random(1)
    texts = {text: staged.source(text, text)[text] for text in "123"}
    for _ in range(80):
        inputs, lines, contents = {}, {". d 755 "}, {}
        for _ in range(rng.randrange(7)):
            path = "/".join(rng.choices("ab", k=rng.randint(1, 3)))
            if any(f"{path}/".startswith(f"{other}/") or other.startswith(path) for other in inputs):
                continue
            text = rng.choice(["1", "2", "3", "", "link"])
            if text == "link":
                inputs[path] = Input(Link("nowhere"), "")
                lines.add(f"./{path} l 777 nowhere")
            else:
                executable = rng.random() < 0.3
                inputs[path] = Input(blob_of_bytes(text.encode(), executable), text and texts[text].origin)
                lines.add(f"./{path} f {555 if executable else 444} ")
                contents[path] = text
            lines |= {f"./{path[:end]} d 755 " for end in range(1, len(path), 2)}
        mischief = rng.choice(["", "", "", "rm -rf a", "touch z", "mv b c || true", "chmod -R u+w ."])
        *listed, read = staged.says(f"{IN_THE_TREE}{LIST}; exec 2>/dev/null; {mischief}", inputs).split("\n")
        assert set(listed) == lines
        assert read == "".join(text for _, text in sorted(contents.items()))


def test_folders_that_come_back_are_watched_under_their_new_names(staged):
    for top in "ab":
        inputs = {}
        for number in range(70):
            inputs |= staged.source(f"{top}/{number}/x", top)
        result = staged.run(f"cat {top}/*/x; touch {top}/0/stray {top}/69/stray", inputs)
        assert result.log == top.encode() * 70 and result.opened >= inputs.keys()
        assert staged.says("find . -mindepth 1") == ""


def test_equal_inputs_are_separate_files(staged):
    inputs = staged.source("pkg/a.h", "#pragma once") | staged.source("pkg/b.h", "#pragma once")
    staged.says("test ! pkg/a.h -ef pkg/b.h", inputs)


def test_concurrent_actions_share_nothing(staged):
    inputs = staged.source("pkg/a", "A")
    staged.start("chmod +w pkg/a; echo X >pkg/a; touch ${TMPDIR:-/tmp}/t begun; sleep 100", inputs)
    staged.wait_until(lambda: list(staged.scratch.rglob("begun")))
    assert staged.says("ls . | cat; ls ${TMPDIR:-/tmp}; cat pkg/a", inputs) == "pkg\nA"


def test_many_threads(site):
    inputs = [site.source(f"pkg/{number}", str(number)) for number in range(30)]
    runs = [site.start(f"cp pkg/{n} $O/d/{n}", inputs[n], files=[f"d/{n}"]) for n in range(30)]
    assert [list(run.result().outputs.values()) for run in runs] == [
        [blob_of_bytes(b"%d" % number)] for number in range(30)
    ]


def test_origin_that_differs_from_its_blob(site):
    inputs = {}
    for name in ("edited", "gone", "pipe", "same"):
        inputs |= site.source(f"pkg/{name}", name)
    (site.workspace / "pkg/edited").write_text("EDITED")
    (site.workspace / "pkg/gone").unlink()
    (site.workspace / "pkg/pipe").unlink()
    os.mkfifo(site.workspace / "pkg/pipe")
    for _ in range(2):
        with pytest.raises(InputsChanged) as raised:
            site.run("true", inputs)
        assert raised.value.paths == ["pkg/edited", "pkg/gone", "pkg/pipe"]
    del inputs["pkg/gone"], inputs["pkg/pipe"]
    site.source("pkg/edited", "edited")
    assert site.says("cat pkg/edited pkg/same", inputs) == "editedsame"


def test_store_is_reused_and_bounded(staged, monkeypatch):
    monkeypatch.setattr(worker_pool, "STORE_LIMIT", 350_000)
    inputs = [staged.source(f"pkg/{number}", str(number) * 100_000) for number in range(10)]
    for each in [*inputs, {}, {}]:
        staged.says("true", each)
    assert sum(path.stat().st_size for path in staged.scratch.glob("*/*/inputs/*")) == 300_000
    for origin in (staged.workspace / "pkg").iterdir():
        origin.unlink()
    assert staged.says("head -c 2 pkg/9", inputs[9]) == "99"
    with pytest.raises(InputsChanged):
        staged.run("true", inputs[0])


def test_action_goes_to_the_worker_with_its_inputs(plain):
    groups = [plain.source("pkg/a", "a"), plain.source("pkg/b", "b")]
    runs = [plain.start("touch begun; until [ -e go ]; do sleep 0.02; done; pwd", each) for each in groups]
    plain.wait_until(lambda: len(list(plain.scratch.rglob("begun"))) == 2)
    for begun in list(plain.scratch.rglob("begun")):
        begun.with_name("go").touch()
    trees = [run.result().log.decode() for run in runs]
    assert [plain.says("pwd", groups[n]) for n in (0, 1, 1, 0)] == [trees[n] for n in (0, 1, 1, 0)]


def test_paths_that_leave_the_tree_or_collide_are_refused(staged):
    [file] = staged.source("pkg/a", "a").values()
    into_workspace = Input(Link(str(staged.workspace)), "")
    for inputs in ({"../x": file}, {"/x": file}, {"l": into_workspace, "l/x": file}):
        with pytest.raises(UserError):
            staged.run("true", inputs)
    assert not list(staged.root.rglob("x"))


def test_pools_share_a_scratch_folder(staged):
    inputs = staged.source("pkg/a", "a")
    staged.says("true", inputs)
    other = staged.new_pool()
    assert other.run(staged.spawn("true")).exit_code == 0
    assert len(os.listdir(staged.scratch)) == 2
    other.close()
    staged.runner.close()
    assert os.listdir(staged.scratch) == []
    staged.warnings.clear()


def test_scratch_removed_under_a_resident_pool(staged):
    inputs = staged.source("pkg/a", "a")
    staged.says("true", inputs)
    subprocess.run(["rm", "-rf", staged.scratch], check=True)
    assert staged.says("cat pkg/a", inputs) == "a"


def test_failed_action_can_be_entered(staged):
    inputs = staged.source("pkg/a", "A\n")
    assert staged.runner.run(staged.spawn("true"), keep_failed=True).log == b""
    spawn = staged.spawn("echo half >$O/x; touch $O/d/f; printf oops; false", inputs, files=["x"], dirs=["d"])
    result = staged.runner.run(spawn, keep_failed=True)
    assert result.log.startswith(b"oops\npybuild: ") and (staged.out / "x").read_text() == "half\n"
    assert staged.says("ls") == ""
    staged.runner.close()
    command = result.log.decode().splitlines()[-1]
    typed = f"cat pkg/a $O/x $O/d/f; cat {staged.workspace}/pkg/a; exit 5"
    shell = subprocess.run(command, shell=True, input=typed, capture_output=True, text=True)
    guarded = staged.kind == "namespaces" or landlock.version()
    assert (shell.returncode, shell.stdout) == (5, "A\nhalf\n" if guarded else "A\nhalf\nA\n")
    assert shell.stderr.startswith("The action ran: sh -ec 'echo half")
    assert subprocess.check_output(f"{command} cat pkg/a", shell=True) == b"A\n"


def test_a_removed_folder_that_is_let_go_late_hides_nothing_that_was_opened(tmp_path):
    """An earlier action's Landlock rules can hold one, and the kernel frees those when it likes."""
    (tmp_path / "old").mkdir()
    (tmp_path / "input").touch()
    watch = Watch(str(tmp_path))
    for folder in ("", "old"):
        watch.add(folder)
    holder = os.open(tmp_path / "old", os.O_PATH)
    (tmp_path / "old").rmdir()
    watch.forget("old")
    watch.skip()
    os.close(holder)
    (tmp_path / "input").read_bytes()
    assert watch.touched() == (set(), True, {"input"})
    watch.close()
