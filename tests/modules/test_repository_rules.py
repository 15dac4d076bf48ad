"""Repository rules that are written in Starlark: what they can do, and when they run."""

import os
import textwrap
import threading

import pytest
from harness import processes_with, wait_until

from pybuild.store.removal import remove

EXPORT = """ctx.file("BUILD", 'exports_files(["out"])')"""
COPY = 'genrule(name = "g", srcs = ["@made//:out"], outs = ["o"], cmd = "cp $< $@")\n'


def with_rule(workspace, body, definition="", call="", files=None):
    """The rule makes @made, whose file `out` is copied to `o`. It prints "ran" whenever it runs."""
    lines = textwrap.indent(textwrap.dedent(body).strip(), "    ")
    implementation = f'def _make(ctx):\n    print("ran")\n    {EXPORT}\n{lines}\n'
    return workspace.write(
        {
            "MODULE.bazel": f'use_repo_rule("//:make.bzl", "make")(name = "made", {call})\n',
            "make.bzl": f"{implementation}\nmake = repository_rule(_make, {definition})\n",
            "BUILD": COPY + 'filegroup(name = "own")\n',
            **(files or {}),
        }
    )


def runs(workspace, *flags, **options):
    return workspace.build(":g", *flags, **options).printed.count("ran")


def made_folders(workspace):
    return [
        path for path in workspace.home.glob(".cache/pybuild/workspaces/*/repositories/*/*") if path.is_dir()
    ]


def test_a_rule_runs_when_needed_and_not_again_in_a_new_process(workspace):
    body = 'ctx.file("out", "%s %s %s" % (ctx.name, ctx.attr.word, ctx.attr.count))'
    with_rule(
        workspace, body, 'attrs = {"word": attr.string(), "count": attr.int(default = 2)}', 'word = "a"'
    )
    assert workspace.build(":own").printed == []
    assert runs(workspace) == 1 and workspace.read("o") == "made a 2"
    workspace.restart()
    assert runs(workspace) == 0


@pytest.mark.parametrize("new_process", [False, True])
def test_a_rule_runs_again_exactly_when_something_that_it_read_has_changed(workspace, new_process):
    body = """
        here = ctx.workspace_root
        ctx.watch_tree(here.get_child("tree"))
        ctx.file("out", " ".join([str(part) for part in [
            ctx.attr.word, WORD, ctx.read(Label("//:data.txt")), ctx.getenv("PB_READ", "unset"),
            ctx.os.environ.get("PB_DECLARED"), here.get_child("flag").exists, ctx.which("pb_tool") != None,
            [path.basename for path in here.get_child("folder").readdir()], ctx.read(Label("@other//:a.txt")),
        ]]))
    """
    definition = 'attrs = {"word": attr.string()}, environ = ["PB_DECLARED"]'
    files = {"words.bzl": 'WORD = "w"', "data.txt": "d", "folder/a": "", "tree/x/a": "", "unread.txt": ""}
    with_rule(workspace, body, definition, 'word = "a"', files)
    module = (workspace.root / "MODULE.bazel").read_text()
    module += 'bazel_dep(name = "other")\nlocal_path_override(module_name = "other", path = "one")\n'
    rule = 'load(":words.bzl", "WORD")\n' + (workspace.root / "make.bzl").read_text()
    workspace.write({"MODULE.bazel": module, "make.bzl": rule})
    for name in ("one", "two"):
        workspace.write({f"{name}/MODULE.bazel": "", f"{name}/a.txt": name})
    env = {"PATH": f"{workspace.root}/bin:{os.environ['PATH']}"}
    assert runs(workspace, env=env) == 1
    module_b = module.replace('"a"', '"b"')
    for files, variables, expected in [
        ({"unread.txt": "x", "new.txt": "", "folder/a": "edited"}, {"PB_OTHER": "1"}, 0),
        ({"MODULE.bazel": '\n\nbazel_dep(name = "unused")\n' + module}, {"PATH": env["PATH"] + ":/none"}, 0),
        ({"data.txt": "d", "words.bzl": 'WORD = "w"'}, {}, 0),
        ({"MODULE.bazel": module_b}, {}, 1),
        ({"words.bzl": 'WORD = "x"'}, {}, 1),
        ({"data.txt": "e"}, {}, 1),
        ({}, {"PB_READ": "r"}, 1),
        ({}, {"PB_DECLARED": "v"}, 1),
        ({"flag": ""}, {}, 1),
        ({"bin/pb_tool": "#!/bin/sh\n"}, {}, 1),
        ({"folder/b": ""}, {}, 1),
        ({"tree/x/a": "edited"}, {}, 1),
        ({"one/a.txt": "uno"}, {}, 1),
        ({"MODULE.bazel": module_b.replace('"one"', '"two"')}, {}, 1),
        ({}, {}, 0),
    ]:
        if new_process:
            workspace.restart()
        env |= variables
        assert runs(workspace.write(files), env=env) == expected, (files, variables)
    assert workspace.read("o") == 'b x e r v True True ["a", "b"] two'
    assert len(made_folders(workspace)) == 1


def test_the_answer_that_a_new_process_recalls_depends_on_variables(workspace):
    with_rule(workspace, 'ctx.file("out", ctx.getenv("PB_WORD"))')
    for word in ("a", "a", "b"):
        workspace.restart()
        workspace.build(":g", env={"PB_WORD": word})
        assert workspace.read("o") == word


def test_a_rule_that_fails_leaves_nothing_and_names_both_places(workspace):
    body = """
        ctx.file("out", "half")
        if ctx.execute(["test", "-e", "%s/ok" % ctx.workspace_root]).return_code:
            fail("no")
    """
    with_rule(workspace, body)
    message = workspace.fails(":g")
    assert "make.bzl:6:" in message and "cannot get @made: no" in message and "MODULE.bazel:1:" in message
    assert made_folders(workspace) == []
    assert runs(workspace.write({"ok": ""})) == 1


def test_an_interrupt_stops_the_program_and_leaves_nothing(workspace):
    with_rule(workspace, 'ctx.execute(["sleep", "987.6"])')

    def interrupt():
        wait_until(lambda: processes_with("sleep", "987.6"))
        workspace.interrupted.set()

    threading.Thread(target=interrupt).start()
    workspace.build(":g", code=8)
    assert processes_with("sleep", "987.6") == [] and made_folders(workspace) == []


@pytest.mark.parametrize("damage", ["", "[]", '{"format": 0}'])
def test_a_damaged_or_older_record_is_a_miss(workspace, damage):
    assert runs(with_rule(workspace, 'ctx.file("out")')) == 1
    (made_folders(workspace)[0].parent / "record.json").write_text(damage)
    assert runs(workspace) == 1


def test_files_links_templates_patches_and_programs(workspace):
    body = """
        ctx.template("a.txt", Label("//:a.in"), {"@WORD@": "old"}, executable = False)
        ctx.patch(Label("//:fix.patch"), strip = 1)
        ctx.rename("a.txt", "sub/b.txt")
        ctx.symlink("sub", "link")
        ctx.symlink(Label("//:a.in"), "far")
        ctx.file("run.sh", "#!/bin/sh\\necho $1 $WORD ${PWD##*/}; echo oops >&2; exit 3")
        ran = ctx.execute([ctx.path("run.sh"), "x"], environment = {"WORD": "y"}, working_directory = "sub")
        ctx.file("out", repr([
            ctx.read("link/b.txt"), ctx.read("far"), ran.return_code, ran.stdout, ran.stderr,
            ctx.execute(["pb_no_such_program"]).return_code,
            ctx.execute(["sleep", "9"], timeout = 0).return_code,
            ctx.delete("run.sh"), ctx.delete("run.sh"), ctx.path("link").realpath == ctx.path("sub"),
            ctx.path("sub").is_dir, ctx.path("sub/b.txt").dirname.basename, ctx.os.name, type(ctx.path(".")),
            str(ctx.path("a/../b")) == "%s/b" % ctx.path("."), native.bazel_version[0],
        ]))
    """
    files = {"a.in": "@WORD@\n", "fix.patch": "--- a/a.txt\n+++ b/a.txt\n@@ -1 +1 @@\n-old\n+new\n"}
    runs(with_rule(workspace, body, files=files))
    assert workspace.read("o") == (
        '["new\\n", "@WORD@\\n", 3, "x y sub\\n", "oops\\n", 1, 256, True, False, True, True, "sub", '
        '"linux", "path", True, "8"]'
    )
    assert runs(workspace.write({"a.in": "@WORD@\nmore\n"})) == 1


def test_downloads(workspace, site):
    site.archive("lib.tgz", {"top/a.txt": "a", "top/old": "b"})
    site.serve("tool", b"c")
    body = f"""
        later = ctx.download("{site.url}/tool", "bin/tool", executable = True, block = False)
        got = ctx.download_and_extract(
            ["{site.url}/absent", "{site.url}/lib.tgz"], "lib", stripPrefix = "top",
            rename_files = {{"top/old": "top/new"}},
        )
        ctx.download("{site.url}/unasked", "copy.tgz", integrity = got.integrity)
        ctx.extract("copy.tgz", "again")
        ctx.file("out", repr([
            later.wait().integrity, ctx.download("{site.url}/absent", "x", allow_fail = True).success,
            [ctx.read(name) for name in ("lib/a.txt", "lib/new", "bin/tool", "again/top/old")],
        ]))
    """
    runs(with_rule(workspace, body))
    assert workspace.read("o") == f'["{site.integrity(b"c")}", False, ["a", "b", "c", "b"]]'
    assert "/unasked" not in site.requests


def test_a_rule_can_read_a_repository_that_another_rule_makes(workspace):
    body = 'ctx.file("out", ctx.read(ctx.attr.source) + "+")'
    with_rule(workspace, body, 'attrs = {"source": attr.label()}', 'source = "@first//:out"', {"seed": "s"})
    first = 'use_repo_rule("//:make.bzl", "make")(name = "first", source = "//:seed")\n'
    workspace.write({"MODULE.bazel": (workspace.root / "MODULE.bazel").read_text() + first})
    assert runs(workspace) == 2 and workspace.read("o") == "s++"
    assert runs(workspace.write({"seed": "t"})) == 2 and workspace.read("o") == "t++"


@pytest.mark.parametrize(
    ("body", "call", "message"),
    [
        ('ctx.file("../x")', "", "it is outside the folder of @made"),
        ('ctx.symlink(ctx.workspace_root, "w")\nctx.file("w/x")', "", "a link on the way leads out"),
        ('ctx.read("absent")', "", "absent: No such file or directory"),
        ('ctx.read(Label("@made//:out"))', "", "@made needs one of its own files"),
        ("pass", "wrod = 1", "did you mean 'word'?"),
        ("pass", "word = 1", "in attribute 'word' of make 'made': want a string"),
        ('ctx.file("out", ctx.attr.wrod)', "", "did you mean 'word'?"),
    ],
)
def test_mistakes(workspace, body, call, message):
    assert message in with_rule(workspace, body, 'attrs = {"word": attr.string()}', call).fails(":g")


def test_a_rule_reaches_another_repository_where_bazel_would_have_it(workspace):
    body = """
        if ctx.attr.text:
            ctx.file("out", ctx.attr.text)
        else:
            ctx.symlink("../../external/first/out", "out")
    """
    with_rule(workspace, body, 'attrs = {"text": attr.string()}')
    for text in ("one", "two"):
        calls = f'make(name = "made")\nmake(name = "first", text = "{text}")'
        workspace.write({"MODULE.bazel": 'make = use_repo_rule("//:make.bzl", "make")\n' + calls}).build(":g")
        assert workspace.read("o") == text


def test_nothing_is_unpacked_through_a_link(workspace, site):
    site.archive("a.tgz", {"mine": "the archive's"})
    body = f'ctx.symlink(ctx.workspace_root, "w")\nctx.extract("{site.served}/a.tgz", "w")'
    assert "a link on the way leads out" in with_rule(workspace, body, files={"mine": "mine"}).fails(":g")
    assert (workspace.root / "mine").read_text() == "mine"


def test_a_rule_cannot_be_called_from_a_build_file(workspace):
    with_rule(workspace, "pass", files={"BUILD": 'load(":make.bzl", "make")\nmake(name = "x")'})
    assert "can only be called by a module extension or from WORKSPACE" in workspace.fails()


def test_another_name_for_http_archive_is_http_archive(workspace, site):
    source = site.archive("lib.tgz", {"out": "text", "BUILD": 'exports_files(["out"])'})
    rule = 'load("@bazel_tools//tools/build_defs/repo:http.bzl", "http_archive")\nget = http_archive\n'
    module = f'use_repo_rule("//:get.bzl", "get")(name = "made", {source})'
    workspace.write({"MODULE.bazel": module, "get.bzl": rule, "BUILD": COPY}).build()
    assert workspace.read("o") == "text"


@pytest.mark.parametrize("new_process", [False, True])
def test_any_folder_of_fetched_things_can_be_deleted(workspace, site, new_process):
    with_rule(
        workspace, 'ctx.symlink(ctx.attr.to, "out")', 'attrs = {"to": attr.label()}', 'to = "@mid//:out"'
    )
    site.publish("lib", "1")
    more = """
use_repo_rule("//:make.bzl", "make")(name = "mid", to = "@lib//:version.txt")
bazel_dep(name = "lib", version = "1")
"""
    workspace.write({"MODULE.bazel": (workspace.root / "MODULE.bazel").read_text() + more})
    cache = workspace.home / ".cache/pybuild"
    runs(workspace, f"--registry={site.url}/registry")
    for pattern in (
        "repositories",
        "repositories/lib-" + "?" * 32,
        "repositories/*.seal1",
        "downloads",
        "registries",
        "workspaces/*/repositories",
        "re[gp]*",
    ):
        if new_process:
            workspace.restart()
        for folder in list(cache.glob(pattern)):
            remove(str(folder))
        workspace.output("o").unlink()
        runs(workspace, f"--registry={site.url}/registry", "--disk_cache=")
        assert workspace.read("o") == "1\n", pattern


@pytest.mark.parametrize("new_process", [False, True])
def test_runfiles_follow_a_repository_that_is_made_again_with_the_same_files(workspace, new_process):
    files = {
        "BUILD": 'sh_binary(name = "show", srcs = ["show.sh"], data = ["@made//:out"])',
        "show.sh": "#!/bin/sh\ncat ../made/out\n",
    }
    with_rule(workspace, 'ctx.getenv("PB_WORD")\nctx.file("out", "same")', files=files)
    for word in "ab":
        if new_process:
            workspace.restart()
        assert workspace.pybuild("run", ":show", env={"PB_WORD": word}).out == "same"


NEIGHBOUR = 'use_repo_rule("@bazel_tools//tools/build_defs/repo:local.bzl", "new_local_repository")'
NEIGHBOUR += '(name = "loc", path = "loc", build_file_content = "#\\377")\n'


@pytest.mark.parametrize(
    "path", ['ctx.path("../../external/loc/in")', 'ctx.path("../../external").get_child("loc", "in")']
)
def test_a_file_that_is_reached_in_bazels_layout_is_watched(workspace, path):
    with_rule(workspace, f'ctx.file("../../external/made/out", ctx.execute(["cat", {path}]).stdout)')
    workspace.write({"MODULE.bazel": NEIGHBOUR + (workspace.root / "MODULE.bazel").read_text()})
    for text in ("one", "two"):
        workspace.write({"loc/in": text}).build(":g")
        assert workspace.read("o") == text


@pytest.mark.parametrize("new_process", [False, True])
def test_a_repository_exists_once_it_is_declared(workspace, new_process):
    with_rule(
        workspace, 'ctx.file("out", str(ctx.path("../../external/loc/in").exists))', files={"loc/in": ""}
    )
    module = (workspace.root / "MODULE.bazel").read_text()
    for more, wanted in (("", False), (NEIGHBOUR, True), ("", False)):
        workspace.write({"MODULE.bazel": more + module}).build(":g")
        assert workspace.read("o") == str(wanted)
        if new_process:
            workspace.restart()


def test_any_bytes_come_back_from_a_program_and_a_file(workspace):
    body = r"""
        ctx.file("f", "\376")
        ctx.file("out", ctx.execute(["printf", "%s", "a\377"]).stdout + ctx.read("f"))
    """
    with_rule(workspace, body).build(":g")
    assert workspace.output("o").read_bytes() == b"a\377\376"
