"""Installed packages are one digest in a key, so nothing may run, or be kept, while their files differ."""

import shutil
import subprocess

import pytest
from packages.test_lock import ask
from packages.test_pip import write

from pybuild import inotify
from pybuild.errors import ExitCode
from pybuild.store.removal import remove

BUILD = """
    genrule(name = "g", srcs = ["@deps//app:data"], outs = ["o"], cmd = "{}cat $< >$@", tags = {})
    alias(name = "p", actual = "@deps//bin:show")
"""
SHOW = '#!/bin/sh\ncat "${0%/*}/../share/word"; ls "${0%/*}/../share"'


@pytest.fixture
def app(user, channels):
    user.archive = channels.add("app", files={"share/word": "pinned", "bin/show": SHOW})
    ask(user, "app").write({"BUILD": BUILD.format("", [])}).pybuild("lock")
    user.build()
    return user


def words(user, pattern="?" * 64):
    return list(user.store.glob(f"{pattern}/share/word"))


def overwrite(path, text):
    path.chmod(0o644)
    path.write_text(text)


def add_beside(path):
    path.parent.chmod(0o755)
    path.with_name("extra").touch()


@pytest.mark.parametrize("process", ["new", "busy", "idle"])
@pytest.mark.parametrize("through", ["?" * 64, "packages/*"])
def test_a_write_through_any_name_is_mended_before_a_command_runs(app, process, through):
    app.write({"BUILD": BUILD.format("", ["no-cache"])}).build()
    (word,) = words(app, through)
    assert not word.stat().st_mode & 0o222
    if process == "idle":
        app._session.prepare()
    overwrite(word, "edited")
    if process == "new":
        app.restart()
    app.output("o").unlink()
    result = app.build()
    assert result.ran == ["//:g"] and app.read("o") == "pinned"
    assert "@deps was changed" in result.err
    assert {path.read_text() for path in words(app, "**")} == {"pinned"}


def test_run_gets_the_pinned_files_and_an_addition_needs_no_channel(app):
    assert app.pybuild("run", "//:p").out == "pinnedword\n"
    overwrite(*words(app, "packages/*"), "edited")
    assert app.pybuild("run", "//:p").out == "pinnedword\n"
    app.archive.unlink()
    add_beside(*words(app))
    assert app.pybuild("run", "//:p").out == "pinnedword\n"


def test_a_deleted_copy_is_made_again(app):
    app.archive.unlink()
    remove(str(*app.store.glob("*-sandbox")))
    assert app.write({"BUILD": BUILD.format("true; ", [])}).build().ran == ["//:g"]


def test_a_program_that_lost_its_mode_gets_it_back(app):
    (show,) = app.store.glob("packages/*/bin/show")
    show.chmod(0o444)
    assert app.pybuild("run", "//:p").out == "pinnedword\n"


@pytest.mark.parametrize(
    ("through", "watches"), [("?" * 64, True), ("packages/*", True), ("packages/*", False)]
)
def test_a_result_does_not_count_if_the_files_changed_meanwhile(app, tmp_path, monkeypatch, through, watches):
    if not watches:
        monkeypatch.setattr(inotify, "most_watches", lambda: 0)
    app.restart()
    (word,) = words(app, through)
    once = f"[ -e {tmp_path}/done ] || (chmod u+w {word}; echo edited >{word}; touch {tmp_path}/done); "
    app.write({"BUILD": BUILD.format(once, ["no-sandbox"])}).build()
    assert app.read("o") == "pinned"
    always = f"chmod u+w {word}; echo edited >{word}; "
    assert "keeps changing" in app.write({"BUILD": BUILD.format(always, ["no-sandbox"])}).fails()


def test_changed_files_are_not_uploaded(app, executor):
    overwrite(*words(app, "*-remote"), "edited")
    app.restart()
    app.output("o").unlink()
    assert app.build("//:g", "--disk_cache=", *executor).actions[0]["runner"] == "remote"
    assert app.read("o") == "pinned"


@pytest.mark.parametrize(
    ("damage", "needs_channel"),
    [(lambda _: None, False), (add_beside, False), (lambda word: overwrite(word, "edited"), True)],
)
def test_a_prefix_of_the_first_release_has_no_seal(app, damage, needs_channel):
    for seal in app.store.glob("*.seal1"):
        seal.unlink()
    (word,) = words(app)
    folder = word.parent.stat().st_ino
    damage(word)
    if not needs_channel:
        app.archive.unlink()
    app.restart()
    assert app.pybuild("run", "//:p").out == "pinnedword\n" and word.parent.stat().st_ino == folder


def test_a_changed_wheel_is_installed_again(user, index):
    write(user, index.wheel("app"), test="import app; assert app.VERSION == '1.0'").test()
    (module,) = user.store.glob("wheels/*/lib/*/site-packages/app.py")
    remove(str(module.parent.chmod(0o755) or module.with_name("__pycache__")))
    overwrite(module, "VERSION = 'edited'")
    assert "app was changed" in user.test("//:t", "--nocache_test_results").err


@pytest.mark.parametrize("way", ["argument", "variable", "index", "file"])
def test_a_local_wheel_without_a_hash_is_seen_when_it_is_rebuilt(user, index, way):
    folder = index.folder / "app"
    attributes = f'extra_pip_args = ["--no-index", "--find-links={folder}"]' if way == "argument" else ""
    if way != "index":
        del user.env["PIP_INDEX_URL"]
    if way == "variable":
        user.env |= {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": folder.as_uri()}
    if way == "file":
        user.write({"pip.conf": f"[global]\nno-index = yes\nfind_links =\n  {folder}\n"})
        user.env["PIP_CONFIG_FILE"] = str(user.root / "pip.conf")
    write(user, "app==1.0", test="import app; assert app.ANSWER == 42", attributes=attributes)
    for answer, code in (42, 0), (0, 3):
        shutil.rmtree(folder, ignore_errors=True)
        index.wheel("app", files={"app.py": f"ANSWER = {answer}"})
        user.test(code=code)


def test_bytecode_that_a_command_leaves_does_not_stop_the_build(app):
    (word,) = words(app)
    litter = f"chmod u+w {word.parent}; mkdir -p {word.parent}/__pycache__; "
    app.write({"BUILD": BUILD.format(litter, ["no-sandbox", "no-cache"])})
    assert app.build().ran == ["//:g"]
    assert "WARNING" not in app.build().err and not word.with_name("__pycache__").exists()


def test_a_store_on_a_read_only_mount(app):
    def run(code):
        script = 'mount --bind "$0" "$0" && mount -o remount,ro,bind "$0" && exec "$@"'
        command = ["unshare", "-rm", "sh", "-c", script, app.store, *app.command("run", "//:p")]
        done = subprocess.run(command, cwd=app.root, env=app.env, capture_output=True, text=True)
        assert done.returncode == code, done.stderr
        return done

    assert run(0).stdout == "pinnedword\n"
    overwrite(*words(app), "edited")
    assert "its owner can" in run(ExitCode.ENVIRONMENT).stderr
    app.build()
    assert run(0).stdout == "pinnedword\n"
