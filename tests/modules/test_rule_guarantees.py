"""What holds for repository rules and extensions alike: they are never stale, and write only at home."""

import os
import subprocess
import tarfile
import textwrap

import pytest
from harness import processes_with, wait_until

from tests.guarantees.test_faults import AS_A_USER

BUILD = 'genrule(name = "g", srcs = ["@made//:out"], outs = ["o"], cmd = "cp $< $@")\n'
HOLDER = """
def _hold(ctx, text):
    ctx.file("out", text)
    ctx.file("BUILD", 'exports_files(["out"])')

holder = repository_rule(lambda ctx: _hold(ctx, ctx.attr.text), attrs = {"text": attr.string()})
"""
CALLERS = {
    "rule": (
        "repository_rule(lambda ctx: _hold(ctx, _text(ctx)), {})",
        'use_repo_rule("//:make.bzl", "make")(name = "made")\n',
    ),
    "extension": (
        'module_extension(lambda ctx: holder(name = "made", text = _text(ctx)), {})',
        'use_repo(use_extension("//:make.bzl", "make"), "made")\n',
    ),
}
both = pytest.mark.parametrize("kind", CALLERS)


def with_code(workspace, kind, body, definition="", files=None):
    """What `body` returns ends in the output `o`. It prints "ran", and `here` is the workspace."""
    lines = textwrap.indent(textwrap.dedent(body).strip(), "    ")
    text = f'def _text(ctx):\n    print("ran")\n    here = "{workspace.root}"\n{lines}\n    return ""\n'
    maker, module = CALLERS[kind]
    bzl = f"{HOLDER}\n{text}\nmake = {maker.format(definition)}\n"
    return workspace.write({"MODULE.bazel": module, "make.bzl": bzl, "BUILD": BUILD, **(files or {})})


def runs(workspace, *flags, **options):
    return workspace.build(":g", *flags, **options).printed.count("ran")


PROBE = 'return ctx.execute(["cat", here + "/state"]).stdout'


def test_a_local_rule_runs_in_each_process_after_clean_and_when_the_module_file_changes(workspace):
    with_code(workspace, "rule", PROBE, "local = True", {"state": "first"})
    assert [runs(workspace), runs(workspace.write({"state": "unseen"}))] == [1, 0]
    module = (workspace.root / "MODULE.bazel").read_text()
    for state, occasion in {
        "process": workspace.restart,
        "clean": lambda: workspace.pybuild("clean"),
        "module": lambda: workspace.write({"MODULE.bazel": module + "# More.\n"}),
    }.items():
        occasion()
        assert runs(workspace.write({"state": state})) == 1 and workspace.read("o") == state
        assert runs(workspace) == 0


@pytest.mark.parametrize("new_process", [False, True])
@pytest.mark.parametrize(
    ("definition", "flags", "expected"),
    [
        ("configure = True", ["--configure"], "new"),
        ("configure = True", ["--force", "--configure"], "new"),
        ("configure = True", ["--all"], "old"),
        ("", ["--force", "--configure"], "old"),
        ("", ["--force", "--all"], "new"),
    ],
)
def test_what_fetch_runs_again(workspace, definition, flags, expected, new_process):
    runs(with_code(workspace, "rule", PROBE, definition, {"state": "old"}))
    fetched = workspace.write({"state": "new"}).pybuild("fetch", *flags)
    assert fetched.printed.count("ran") == (expected == "new")
    if new_process:
        workspace.restart()
    assert runs(workspace) == 0 and workspace.read("o") == expected


def test_fetch_configure_fetches_nothing_else(workspace):
    with_code(workspace, "rule", "fail()")
    assert workspace.pybuild("fetch", "--configure").printed == []


@both
def test_a_run_that_gives_the_same_files_disturbs_nothing(workspace, kind):
    """Though the files name their folder, and another rule has read them."""
    body = """
        ctx.getenv("PB_WORD")
        ctx.execute(["sh", "-c", "mkdir sub; ln -s $PWD/sub link; cat $0 > sub/state", here + "/state"])
        return str(ctx.path("link"))
    """
    with_code(workspace, kind, body, files={"state": "old"})
    reader = """
        def _read(ctx):
            print("read")
            ctx.file("out", ctx.read(ctx.read(Label("@made//:out")) + "/state"))
            ctx.file("BUILD", 'exports_files(["out"])')

        reader = repository_rule(_read)
    """
    module = CALLERS[kind][1] + 'use_repo_rule("//:reader.bzl", "reader")(name = "reader")'
    build = BUILD.replace('"@made//:out"', '"@made//:out", "@reader//:out"').replace("cp $<", "cat $(SRCS) >")
    workspace.write({"reader.bzl": reader, "MODULE.bazel": module, "BUILD": build}).build()
    for word in "ab":
        again = workspace.build(env={"PB_WORD": word})
        assert (again.printed, again.ran) == (["ran"], [])
        workspace.restart()
    assert workspace.write({"state": "new"}).build().printed == ["ran", "read"]
    assert workspace.read("o").endswith("/linknew")


def test_a_rule_keeps_its_folder_when_another_rule_has_it_run_again(workspace):
    with_code(workspace, "rule", 'return ""', "local = True")
    outer = """
        def _outer(ctx):
            print(ctx.getenv("PB_WORD"), ctx.path(Label("@made//:out")))

        outer = repository_rule(_outer)
    """
    module = CALLERS["rule"][1] + 'use_repo_rule("//:outer.bzl", "outer")(name = "outer")'
    workspace.write({"outer.bzl": outer, "MODULE.bazel": module})
    printed = []
    for word in "ab":
        workspace.restart()
        printed.append(workspace.pybuild("fetch", "--repo=@outer", env={"PB_WORD": word}).printed)
    assert printed[1] == ["ran", "b" + printed[0][1][1:]]


def test_devices_and_broken_links_are_names_too(workspace):
    body = 'return " ".join([path.basename for path in ctx.path(here + "/dev").readdir()])'
    runs(with_code(workspace, "rule", body, files={"dev/a": ""}))
    os.mkfifo(workspace.root / "dev/b")
    assert runs(workspace) == 1
    (workspace.root / "dev/c").symlink_to("nowhere")
    assert runs(workspace) == 1 and workspace.read("o") == "a b c"


def test_a_file_that_is_patched_through_a_link_is_read(workspace):
    body = 'ctx.symlink(here + "/f", "f")\nctx.patch(Label("//:p"))\nreturn ctx.read("f")'
    files = {"f": "old\na\n", "p": "--- f\n+++ f\n@@ -1 +1 @@\n-old\n+new\n"}
    runs(with_code(workspace, "rule", body, files=files))
    assert runs(workspace.write({"f": "old\nb\n"})) == 1 and workspace.read("o") == "new\nb\n"


def test_a_file_that_is_read_through_two_links_follows_the_outer_one(workspace):
    body = 'ctx.symlink(here + "/current", "sdk")\nreturn ctx.read("sdk/version")'
    link = with_code(workspace, "rule", body, files={"1/version": "1", "2/version": "2"}).root / "current"
    for version in "12":
        link.unlink(missing_ok=True)
        link.symlink_to(version)
        assert runs(workspace) == 1 and workspace.read("o") == version


@pytest.fixture
def copying(workspace, site):
    """Builds, as a user for whom modes count, with a rule that has the folder of an archive in `lib`."""

    def build(body):
        with_code(workspace, "rule", f'lib = str(ctx.path(Label("@lib//:BUILD")).dirname)\n{body}')
        rule = 'use_repo_rule("@bazel_tools//tools/build_defs/repo:http.bzl", "http_archive")'
        source = site.archive("a.tgz", {"BUILD": "", "d/f": "old\n"})
        workspace.write({"MODULE.bazel": f'{CALLERS["rule"][1]}{rule}(name = "lib", {source})'})
        command = [*AS_A_USER, *workspace.command("build", "--nodaemon", ":g")]
        done = subprocess.run(command, cwd=workspace.root, env=workspace.env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return workspace.read("o"), done.stderr

    return build


def test_a_copy_of_another_repository_can_be_edited_but_not_through_a_hard_link(copying):
    text, err = copying(
        'ctx.execute(["cp", "-a", lib + "/.", "."])\n'
        'ctx.execute(["ln", lib + "/d/f", "linked"])\n'
        'ctx.execute(["sh", "-c", "echo more >> d/f; echo more >> linked"])\n'
        'ctx.delete("linked")\n'
        'ctx.file("d/g", "new ")\n'
        'return ctx.read("d/g") + ctx.read("d/f") + ctx.read(lib + "/d/f")'
    )
    assert text == "new old\nmore\nold\n" and "WARNING" not in err


def test_one_command_that_copies_and_edits_is_told_what_to_do(copying):
    _, err = copying('ctx.execute(["sh", "-c", "cp -r $0/d .; echo more >> d/f", lib])')
    assert "chmod -R u+w" in err


# How the code makes `d/f` count, what happens to it during the first run, and what undoes that.
MEDDLING = {
    "label": ('ctx.path(Label("//:d/f"))', "echo stashed > f", "echo mine > f"),
    "moved": ('ctx.watch(here + "/d/f")', "mv f ../f; echo stashed > f", "mv ../f f"),
    "folder": (
        'ctx.watch(here + "/d/f")',
        "cd ..; mv d e; mkdir d; cd d; echo stashed > f",
        "cd ..; rm -r d; mv e d",
    ),
    "absent": ('ctx.watch(here + "/d/g")', "echo stashed > g", "rm g"),
    "listed": ('ctx.path(here + "/d").readdir()', "echo stashed > g", "rm g"),
    "exists": ('ctx.path(here + "/d/f").exists', "rm f", "echo mine > f"),
}


def meddled_with(workspace, kind, before, script, after=""):
    """The first run's program stands for the user, who works while it runs."""
    body = f"""
        {before}
        script = "if mkdir {workspace.home}/once; then {script}; else cat *; fi"
        text = ctx.execute(["sh", "-c", script], working_directory = here + "/d").stdout
        {after}
        return text
    """
    return with_code(workspace, kind, body, files={"d/f": "mine\n"})


@both
@pytest.mark.parametrize(("look", "stash", "pop"), MEDDLING.values(), ids=MEDDLING)
def test_a_file_that_is_changed_and_put_back_during_the_run(workspace, kind, look, stash, pop):
    built = meddled_with(workspace, kind, look, f"{stash}; cat *; {pop}").build(":g")
    assert built.printed == ["ran"] * 2 and "so it runs again" in built.err
    assert workspace.read("o") == "mine\n"
    workspace.restart()
    assert runs(workspace) == 0


def test_a_link_above_the_file_that_is_swapped_and_swapped_back(workspace):
    script = "ln -sfn other ../now; cat ../now/f; ln -sfn d ../now"
    meddled_with(workspace, "rule", 'ctx.watch(here + "/now/f")', script).write({"other/f": "other"})
    (workspace.root / "now").symlink_to("d")
    assert runs(workspace) == 2 and workspace.read("o") == "mine\n"


@both
def test_a_file_that_is_put_back_only_after_the_run(workspace, kind):
    assert runs(meddled_with(workspace, kind, MEDDLING["label"][0], "echo stashed > f; cat f")) == 2
    assert workspace.read("o") == "stashed\n"
    assert runs(workspace.write({"d/f": "mine\n"})) == 1 and workspace.read("o") == "mine\n"


def test_a_tree_that_is_watched_only_after_its_use(workspace):
    runs(meddled_with(workspace, "rule", "", "cat f; echo edited > f", 'ctx.watch_tree(here + "/d")'))
    assert workspace.read("o") == "edited\n"


def test_what_was_loading_when_the_file_changed_sees_the_change_too(workspace):
    """The BUILD file has loaded the old value when it asks for the repository."""
    body = """
        if "old" in ctx.read(Label("//:word.bzl")):
            ctx.execute(["sed", "-i", "s/old/new/", here + "/word.bzl"])
        ctx.file("later.bzl", "LATER = ''")
    """
    build = """
        load(":word.bzl", "WORD")
        load("@made//:later.bzl", "LATER")
        genrule(name = "g", outs = ["o"], cmd = "echo %s > $@" % WORD)
    """
    with_code(workspace, "rule", body, files={"BUILD": build, "word.bzl": 'WORD = "old"'})
    assert runs(workspace) == 2
    assert runs(workspace) == 0 and workspace.read("o") == "new\n"


def test_an_analysis_and_an_archive_are_kept_under_what_they_were_made_from(workspace, site):
    """Their files change while the archive is downloaded."""
    source = site.archive("a.tgz", {"a": "old\n"})
    build = BUILD.replace('"@made//:out"', '"@lib//:a", "@lib//:w"')
    build = build.replace("cp $<", "echo {} | cat - $(SRCS) >")

    def files(word):
        return {
            "sub/BUILD": build.format(word),
            "lib.patch": f"--- a\n+++ a\n@@ -1 +1 @@\n-old\n+{word}\n",
            "lib.BUILD": f"""
                package(default_visibility = ["//visibility:public"])
                exports_files(["a"])
                genrule(name = "w", outs = ["w.txt"], cmd = "echo {word} >$@")
            """,
        }

    site.intercept = lambda _: not workspace.write(files("stashed"))
    rule = 'use_repo_rule("@bazel_tools//tools/build_defs/repo:http.bzl", "http_archive")'
    module = f'{rule}(name = "lib", {source}, patches = ["//:lib.patch"], build_file = "//:lib.BUILD")'
    workspace.write({"MODULE.bazel": module, "BUILD": "", **files("mine")}).build("//sub:g")
    site.intercept = lambda _: False
    for word in ("stashed", "mine"):
        workspace.restart()
        workspace.write(files(word)).build("//sub:g")
        assert workspace.read("sub/o").split() == [word] * 3


def test_a_rule_that_touches_what_it_reads_is_kept_in_the_end(workspace):
    with_code(workspace, "rule", 'ctx.execute(["chmod", "+x", Label("//:tool")])', files={"tool": ""})
    assert [runs(workspace), runs(workspace)] == [3, 0]


@pytest.mark.parametrize("new_process", [False, True])
def test_the_result_of_a_file_that_keeps_changing_is_not_kept(workspace, new_process):
    body = """
        script = 'test -e $0.calm || echo more >> $0; cat $0'
        return ctx.execute(["sh", "-c", script, Label("//:f")]).stdout
    """
    assert "f keeps changing" in with_code(workspace, "rule", body, files={"f": ""}).build(":g").err
    if new_process:
        workspace.restart()
    # This is what the last run was given.
    assert runs(workspace.write({"f": "more\n" * 2, "f.calm": ""})) == 1
    assert workspace.read("o") == "more\n" * 2


def test_a_local_archive_that_changes_before_it_is_unpacked(workspace, site):
    """The server, which has no such file, is asked first."""
    site.archive("a.tgz", {"out": "mine", "BUILD": 'exports_files(["out"])'})
    archive = site.served / "a.tgz"
    mine = archive.read_bytes()
    site.intercept = lambda _: (
        not site.archive("a.tgz", {"out": "stashed", "BUILD": 'exports_files(["out"])'})
    )
    rule = 'use_repo_rule("@bazel_tools//tools/build_defs/repo:http.bzl", "http_archive")'
    module = f'{rule}(name = "made", urls = ["{site.url}/absent.tgz", "{archive.as_uri()}"])'
    assert "was written to while" in workspace.write({"MODULE.bazel": module, "BUILD": BUILD}).build().err
    site.intercept = lambda _: False
    archive.write_bytes(mine)
    workspace.build()
    assert workspace.read("o") == "mine"


def test_the_kernels_files_and_fresh_repositories_cause_no_second_run(workspace, site):
    body = 'ctx.read("/proc/self/stat")\nreturn ctx.read(Label("@lib//:version.txt"))'
    site.publish("lib", "1")
    with_code(workspace, "rule", body)
    workspace.write({"MODULE.bazel": CALLERS["rule"][1] + 'bazel_dep(name = "lib", version = "1")'})
    assert runs(workspace, f"--registry={site.url}/registry") == 1


SERVER = 'ctx.execute(["sh", "-c", "setsid sleep 876.5 >/dev/null 2>&1 &"])'


@both
def test_nothing_of_a_run_outlives_kill_9(workspace, kind):
    body = f"""
        if ctx.execute(["mkdir", "{workspace.home}/once"]).return_code:
            return "whole"
        {SERVER}
        ctx.execute(["sh", "-c", "sleep 876.5 & sleep 876.5"])
    """
    command = with_code(workspace, kind, body).command("build", ":g")
    with subprocess.Popen(command, cwd=workspace.root, env=workspace.env, stderr=subprocess.DEVNULL) as build:
        wait_until(lambda: len(processes_with("sleep", "876.5")) == 3)
        build.kill()
    assert runs(workspace) == 1 and workspace.read("o") == "whole"
    wait_until(lambda: not processes_with("sleep", "876.5"), seconds=10)


def test_a_server_ends_with_a_rule_that_fails(workspace):
    assert "on purpose" in with_code(workspace, "rule", f'{SERVER}\nfail("on purpose")').fails(":g")
    assert processes_with("sleep", "876.5") == []


# Made by a program, since an extension has no `symlink`. `mine` is a folder of the user's.
LINKS = """
    mine = here + "/mine"
    script = "mkdir -p in/side; ln -s $0 far; ln -s ../../far in/side/far; ln -s $0/f soft; ln $0/f hard"
    ctx.execute(["sh", "-c", script + "; ln -s . self; ln -s $0/new broken", mine])
"""
WRITES = [
    'ctx.file({}, "x")',
    "ctx.download(served + '/a.tgz', {})",
    "ctx.download_and_extract(served + '/a.tgz', {})",
    "ctx.extract(here + '/a.tgz', {})",
    "ctx.execute(['true'], working_directory = {})",
]
WRITES_OF_RULES = [
    "ctx.template({}, Label('//:BUILD'))",
    "ctx.symlink('in', {})",
    "ctx.rename('in/side', {})",
    "ctx.rename({}, 'taken')",
    "ctx.delete({})",
    "ctx.file('p', '--- %s\\n+++ %s\\n@@ -1 +1 @@\\n-mine\\n+x\\n' % (({},) * 2)) or ctx.patch('p')",
]
PLACES = [
    *map(repr, ["", "far", "far/f", "far/sub/new", "in/side/far/f", "self/far/f", "soft", "hard", "broken"]),
    "mine + '/f'",
    "'../' * 30 + mine + '/new'",
]


def state_of(folder):
    paths = [folder, *sorted(folder.rglob("*"))]
    return [(path, path.lstat().st_mode, path.is_file() and path.read_bytes()) for path in paths]


@pytest.mark.parametrize(
    ("kind", "write"),
    [*(("rule", each) for each in WRITES + WRITES_OF_RULES), *(("extension", each) for each in WRITES)],
)
def test_no_write_leaves_the_folder(workspace, site, kind, write):
    site.archive("a.tgz", dict.fromkeys(["f", "hard", "soft", "far/f", "in/side/far/f", "sub/new"], "x"))
    workspace.write({"a.tgz": (site.served / "a.tgz").read_bytes(), "mine/f": "mine\n", "mine/sub/g": ""})
    before = state_of(workspace.root / "mine")
    for place in PLACES:
        body = f'{LINKS}    served = "{site.url}"\n    print("linked")\n    {write.format(place)}'
        built = with_code(workspace, kind, body).build(":g", code=None)
        assert built.code in (0, 1) and "linked" in built.printed and "syntax" not in built.err
        assert state_of(workspace.root / "mine") == before, place
    workspace.pybuild("clean", "--expunge")
    assert state_of(workspace.root / "mine") == before


def test_a_link_in_the_place_of_the_folder_is_refused(workspace):
    bzl = """
        def _swap(ctx):
            ctx.execute(["sh", "-c", "rmdir $1; ln -s $0/mine $1", ctx.workspace_root, ctx.path("")])

        make = repository_rule(_swap)
    """
    workspace.write({"MODULE.bazel": CALLERS["rule"][1], "make.bzl": bzl, "BUILD": BUILD, "mine/sub/f": ""})
    before = state_of(workspace.root / "mine")
    assert "a link in the place of the folder" in workspace.fails()
    assert state_of(workspace.root / "mine") == before


@pytest.mark.parametrize(
    "body",
    [
        # The archive replaces the very link through which it is unpacked.
        'ctx.symlink(".", "self")\nctx.extract(here + "/a.tgz", "self")',
        # The link appears while the download is on its way.
        'later = ctx.download(url, "d/f", block = False)\nctx.symlink(mine, "d")\nlater.wait()',
        # The folder itself becomes a link.
        'ctx.execute(["sh", "-c", "rmdir $1; ln -s $0 $1", mine, ctx.path("")])\nctx.file("f")',
    ],
)
def test_no_write_follows_a_link_that_appears_meanwhile(workspace, site, body):
    mine = workspace.write({"mine/f": "mine"}).root / "mine"
    site.archive("a.tgz", {"self": (tarfile.SYMTYPE, str(mine)), **dict.fromkeys("abcdefghijklmnop", "x")})
    workspace.write({"a.tgz": (site.served / "a.tgz").read_bytes()})
    before = state_of(mine)
    built = with_code(workspace, "rule", f'mine, url = "{mine}", "{site.url}/a.tgz"\n{body}').build(code=None)
    assert "is left out" in built.err or "a link on the way leads out" in built.err
    assert state_of(mine) == before
