"""A new process takes a request's action graph from the disk cache, unless what it rests on changed."""

import os
import uuid
from unittest import mock

import pytest
from harness import Workspace

from pybuild.loading.loader import Loader

RULES = """
    def _listing(ctx):
        out = ctx.actions.declare_file(ctx.label.name + ".txt")
        folder = ctx.actions.declare_directory(ctx.label.name + ".dir")
        ctx.actions.run_shell(outputs = [folder], command = "touch %s/f" % folder.path)
        mapping = {"map_each": _name} if ctx.attr.mapped else {}
        ctx.actions.write(out, ctx.actions.args().add("one").add_all([folder], **mapping))
        return DefaultInfo(files = depset([out]))

    def _name(file):
        return file.basename

    listing = rule(_listing, attrs = {"mapped": attr.bool()})
"""
BUILD = """
    load(":rules.bzl", "listing")
    listing(name = "listing")
    genrule(
        name = "all_in", outs = ["all.txt"], cmd = "cat $(SRCS) > $@",
        srcs = glob(["*.in", "d/**"], exclude = ["skipped.in"]) + ["named", "@other//:file"],
    )
    sh_test(name = "t", srcs = ["t.sh"], data = ["all.txt"], env_inherit = ["WANTED"], shard_count = 1)
    sh_test(name = "elsewhere", srcs = ["t.sh"], target_compatible_with = ["@platforms//os:windows"])
    test_suite(name = "suite", tests = [":t"])
"""
MODULE = 'bazel_dep(name = "other")\nlocal_path_override(module_name = "other", path = "%s")'
FILES = {
    "MODULE.bazel": MODULE % "other",
    ".bazelignore": "other\nanother\n",
    "BUILD": BUILD,
    "rules.bzl": RULES,
    "t.sh": '#!/bin/sh\ngrep -q "${WANTED-a}" all.txt',
    "a.in": "a",
    "d/b": "b",
    "named": "n",
    **{f"{folder}/MODULE.bazel": 'module(name = "other")' for folder in ("other", "another")},
    **{f"{folder}/BUILD": 'exports_files(["file"])' for folder in ("other", "another")},
    "other/file": "o",
    "another/file": "another",
}


def in_a_new_process(workspace: Workspace, *args, **options):
    """The command's result, with whether it loaded any package."""
    workspace.restart()
    with mock.patch.object(Loader, "package", autospec=True, side_effect=Loader.package) as loading:
        result = workspace.pybuild(*args, **options)
        workspace.restart()
    result.analyzed = loading.called
    return result


@pytest.fixture
def stored(workspace):
    assert in_a_new_process(workspace.write(FILES), "build", "//...").analyzed
    return workspace


@pytest.mark.parametrize(
    ("edit", "text"),
    [
        ({}, "abno"),
        ({"a.in": "edited"}, "editedbno"),
        ({"other/file": "edited"}, "abnedited"),
        ({"README": "", "skipped.in": "", "notes/todo": ""}, "abno"),
    ],
)
def test_it_outlives_what_analysis_did_not_read(stored, edit, text):
    assert not in_a_new_process(stored.write(edit), "build", "//...").analyzed
    assert stored.read("all.txt") == text


@pytest.mark.parametrize(
    ("edit", "output", "text"),
    [
        ({"c.in": "c"}, "all.txt", "acbno"),
        ({"d/e/f": "f"}, "all.txt", "abfno"),
        (
            {"d/e/f": "f", "d/e/BUILD": 'genrule(name = "g", outs = ["g"], cmd = "printf g > $@")'},
            "d/e/g",
            "g",
        ),
        ({"BUILD": BUILD.replace("cat $(SRCS)", "printf new")}, "all.txt", "new"),
        ({"rules.bzl": RULES.replace('"one"', '"two"')}, "listing.txt", "two\n"),
        ({"MODULE.bazel": MODULE % "another"}, "all.txt", "abnanother"),
    ],
)
def test_it_is_not_used_after_what_analysis_read_has_changed(stored, edit, output, text):
    assert in_a_new_process(stored.write(edit), "build", "//...").analyzed
    assert stored.read(output).startswith(text)


def test_a_source_that_is_gone_is_the_usual_error(stored):
    (stored.root / "named").unlink()
    assert "//:named" in in_a_new_process(stored, "build", "//...", code=1).err


def test_an_overridden_repository_is_read_from_its_new_folder(stored):
    in_a_new_process(stored, "build", "//...", "--override_repository=other=another")
    assert stored.read("all.txt") == "abnanother"


def test_a_clone_in_another_folder_finds_it(stored, make_workspace):
    clone = make_workspace("clone").write(FILES | {"a.in": "the clone's"})
    result = in_a_new_process(clone, "build", "//...")
    assert (result.analyzed, result.ran) == (False, ["//:all_in"])
    assert clone.read("all.txt") == "the clone'sbno"


def test_each_branch_keeps_its_own(stored):
    in_a_new_process(stored.write({"c.in": "c"}), "build", "//...")
    (stored.root / "c.in").unlink()
    assert not in_a_new_process(stored, "build", "//...").analyzed


def test_a_resident_process_sees_edits_after_it_has_used_one(stored):
    stored.build()
    assert stored.write({"README": ""}).build().log == []
    stored.write({"c.in": "c"}).build()
    assert stored.read("all.txt") == "acbno"


def test_tests_are_stored_with_the_variables_that_they_inherit(stored):
    assert in_a_new_process(stored, "test", "//...").ran == ["//:t"]
    again = in_a_new_process(stored, "test", "//...")
    assert (again.analyzed, again.ran) == (False, [])
    assert "(cached) PASSED" in again.err
    assert "SKIPPED" in again.err
    failed = in_a_new_process(stored.write({"a.in": "x"}), "test", "//...", code=3)
    assert not failed.analyzed
    assert in_a_new_process(stored, "test", "//...", env={"WANTED": "x"}).analyzed


def test_the_built_in_rules_are_stored(workspace):
    workspace.share_cache().write(
        {"m.c": "int main(void) { return 0; }", "k.cl": "int f(void) { return 0; }"}
    )
    build = f"""
        # The shared cache outlives this run, and must not know this file: {uuid.uuid4()}
        load("@pybuild//rules:defs.bzl", "opencl_bc_lib")
        cc_test(name = "m", srcs = ["m.c"], features = ["unheard_of"])
        opencl_bc_lib(name = "k", srcs = ["k.cl"])
    """
    assert in_a_new_process(workspace.write({"BUILD": build}), "test", "//...").analyzed
    again = in_a_new_process(workspace, "test", "//...")
    assert (again.analyzed, again.log) == (False, [])
    assert "unheard_of" in again.err


def test_it_is_kept_without_a_disk_cache_too(workspace):
    in_a_new_process(workspace.write(FILES), "build", "//...", "--disk_cache=")
    assert not in_a_new_process(workspace, "build", "//...", "--disk_cache=").analyzed


@pytest.mark.parametrize("more", ['listing(name = "mapped", mapped = True)', 'print("hello")'])
def test_what_only_starlark_can_do_again_is_analyzed_again(workspace, more):
    workspace.write(FILES | {"BUILD": f"{BUILD}    {more}\n"})
    assert all(in_a_new_process(workspace, "build", "//...").analyzed for _ in range(2))


@pytest.mark.parametrize("kind", ["variants", "facts", "graph"])
def test_a_damaged_record_is_a_miss_and_is_replaced(stored, kind):
    (record,) = stored.home.glob(f".cache/pybuild/results/**/*.{kind}")
    record.write_bytes(record.read_bytes()[:-1])
    assert [in_a_new_process(stored, "build", "//...").analyzed for _ in range(2)] == [True, False]


def test_a_template_that_an_aspect_looks_at_counts_as_read(workspace):
    rules = """
        def _filled(ctx):
            out = ctx.actions.declare_file("filled.txt")
            ctx.actions.expand_template(template = ctx.file.src, output = out)

        def _look(target, ctx):
            out = ctx.actions.declare_file("seen.txt")
            ctx.actions.write(out, target.actions[0].content)
            return [OutputGroupInfo(seen = depset([out]))]

        filled = rule(_filled, attrs = {"src": attr.label(allow_single_file = True)})
        look = aspect(_look)
    """
    workspace.write({"r.bzl": rules, "BUILD": 'load(":r.bzl", "filled")\nfilled(name = "f", src = "t")'})
    request = ("build", "//:f", "--aspects=//:r.bzl%look", "--output_groups=seen")
    for text in ("one", "two"):
        in_a_new_process(workspace.write({"t": text}), *request)
        assert workspace.read("seen.txt") == text


def test_a_program_that_stands_for_a_plain_source_can_still_run(workspace):
    rules = """
        def _program(ctx):
            out = ctx.actions.declare_file(ctx.label.name)
            ctx.actions.symlink(output = out, target_file = ctx.file.src)
            return DefaultInfo(executable = out)

        program = rule(_program, attrs = {"src": attr.label(allow_single_file = True)}, executable = True)
    """
    build = 'load(":rules.bzl", "program")\nprogram(name = "p", src = "plain.sh")'
    in_a_new_process(workspace.write({"rules.bzl": rules, "BUILD": build, "plain.sh": "true"}), "build", ":p")
    assert not in_a_new_process(workspace, "build", ":p").analyzed
    assert os.access(workspace.output("p"), os.X_OK)
