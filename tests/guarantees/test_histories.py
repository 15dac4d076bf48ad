"""Unusual histories, after each of which a build must equal a clean one."""

import shutil

import pytest

COPY = 'genrule(name = "g", srcs = ["in.txt"], outs = ["out.txt"], cmd = "cp $< $@")'


def _folder_with_a_link(workspace, text):
    workspace.write({"p/BUILD": COPY, "p/in.txt": text})
    (workspace.root / "p/link").symlink_to("in.txt")


def test_a_folder_that_holds_a_link_is_swapped(workspace):
    _folder_with_a_link(workspace, "one")
    workspace.build("//p:g")
    (workspace.root / "p").rename(workspace.root / "old")
    _folder_with_a_link(workspace, "two")
    workspace.build("//p:g")
    assert workspace.read("p/out.txt") == "two"


def test_a_folder_that_holds_a_link_is_watched_again_after_it_is_made_anew(workspace):
    _folder_with_a_link(workspace, "one")
    workspace.build("//p:g")
    shutil.rmtree(workspace.root / "p")
    _folder_with_a_link(workspace, "two")
    workspace.build("//p:g")
    workspace.write({"p/in.txt": "three"})
    workspace.build("//p:g")
    assert workspace.read("p/out.txt") == "three"


@pytest.mark.parametrize("wrap", ["%s", 'select({"//conditions:default": %s})'])
def test_the_order_of_a_dict_counts(workspace, wrap):
    rule = """
        def _impl(ctx):
            ctx.actions.write(ctx.outputs.out, " ".join(ctx.attr.passes.keys()))
        r = rule(_impl, attrs = {"passes": attr.string_dict()}, outputs = {"out": "%{name}.txt"})
    """
    build = f'load(":r.bzl", "r")\nr(name = "a", passes = {wrap})'
    workspace.write({"r.bzl": rule, "BUILD": build % '{"inline": "", "dce": ""}'}).build()
    workspace.write({"BUILD": build % '{"dce": "", "inline": ""}'}).build()
    assert workspace.read("a.txt") == "dce inline"


def test_a_header_that_is_read_through_a_link_counts(workspace):
    rule = """
        def _impl(ctx):
            inc, out, d = ctx.actions.declare_directory("inc"), ctx.outputs.out, ctx.actions.declare_file("d")
            ctx.actions.run_shell(
                inputs = ctx.files.srcs,
                outputs = [inc],
                command = "cp real.h {0}/real.h; ln -s real.h {0}/api.h".format(inc.path),
            )
            ctx.actions.run_shell(
                outputs = [out, d],
                depfile = d,
                depfile_inputs = [inc],
                command = "cat {0}/api.h > {1}; echo {1}: {0}/api.h > {2}".format(inc.path, out.path, d.path),
            )
        r = rule(_impl, attrs = {"srcs": attr.label_list(allow_files = True)},
                 outputs = {"out": "%{name}.txt"})
    """
    build = 'load(":r.bzl", "r")\nr(name = "a", srcs = ["real.h"])'
    workspace.write({"r.bzl": rule, "BUILD": build, "real.h": "one"}).build()
    workspace.write({"real.h": "two"}).build()
    assert workspace.read("a.txt") == "two"


def test_a_test_whose_last_run_failed_is_run_again(workspace):
    build = 'load("@pybuild//rules:defs.bzl", "sh_test")\nsh_test(name = "t", srcs = ["t.sh"])'
    # Only a flaky test can do this: it looks at something that is no input.
    script = f"#!/bin/sh\ntest ! -e {workspace.root}/broken\n"
    workspace.write({"BUILD": build, "t.sh": script, ".pybuildrc": "build --spawn_strategy=local"}).test()
    workspace.write({"broken": ""})
    workspace.test("//:t", "--nocache_test_results", code=3)
    assert workspace.test("//:t", code=None).ran == ["//:t"]


def test_a_result_from_outside_the_sandbox_is_not_taken_for_one_from_inside(make_workspace):
    build = 'genrule(name = "g", outs = ["out.txt"], cmd = "cat undeclared > $@")'
    make_workspace("one").write({"BUILD": build, "undeclared": "one"}).build("//:g", "--spawn_strategy=local")
    assert "undeclared" in make_workspace("two").write({"BUILD": build, "undeclared": "two"}).fails("//:g")


FOLDER = """
    def _impl(ctx):
        out = ctx.actions.declare_directory("d")
        ctx.actions.run_shell(outputs = [out], command = "touch %s/other" % out.path)
        return DefaultInfo(files = depset([out]))
    folder = rule(_impl)
"""


def test_a_folder_conflicts_with_a_file_inside_it_that_is_up_to_date(workspace):
    build = """
        load(":r.bzl", "folder")
        folder(name = "outer")
        genrule(name = "inner", outs = ["d/f"], cmd = "touch $@")
    """
    workspace.write({"r.bzl": FOLDER, "BUILD": build}).build("//:inner")
    assert "a file inside it" in workspace.fails("//:inner", "//:outer")


@pytest.mark.parametrize(
    "make",
    [
        'ctx.actions.write(out, "generated")',
        'ctx.actions.run_shell(outputs = [out], command = "echo generated > " + out.path)',
    ],
)
def test_an_output_is_not_written_through_the_link_of_an_earlier_build(workspace, make):
    rule = "def _impl(ctx):\n  out = %s\n  %s\n  return DefaultInfo(files = depset([out]))\nr = rule(_impl)"
    link = f'ctx.actions.symlink(output = out, target_path = "{workspace.root}/headers")'
    workspace.write({"BUILD": 'load(":r.bzl", "r")\nr(name = "a")', "headers/a.h": "mine"})
    workspace.write({"r.bzl": rule % ('ctx.actions.declare_symlink("include")', link)}).build()
    workspace.write({"r.bzl": rule % ('ctx.actions.declare_file("include/a.h")', make)}).build()
    assert (workspace.root / "headers/a.h").read_text() == "mine"


def test_an_aspect_sees_the_typed_target(workspace):
    rules = """
        load("@pybuild//rules/target:info.bzl", "TargetInfo")
        KindInfo = provider()
        def _aspect(target, ctx):
            return [KindInfo(kind = ctx.attr._target[TargetInfo].kind)]
        compile = aspect(_aspect, attrs = {"_target": attr.label(default = "@pybuild//rules/target:current")})
        def _impl(ctx):
            print(ctx.attr.dep[KindInfo].kind)
        r = rule(_impl, attrs = {"dep": attr.label(aspects = [compile])})
    """
    build = 'load(":r.bzl", "r")\nfilegroup(name = "schema")\nr(name = "a", dep = ":schema")'
    workspace.write({"r.bzl": rules, "BUILD": build})
    assert workspace.build("//:a", "--target=rocm -mcpu=gfx90a").printed == ["rocm"]


def test_a_directory_on_the_command_line_must_be_an_input_even_if_it_is_up_to_date(workspace):
    rule = """
        def _impl(ctx):
            args = ctx.actions.args().add_all(ctx.files.dep)
            out = ctx.outputs.out
            ctx.actions.run_shell(outputs = [out], arguments = [args], command = "echo $@ > " + out.path)
        r = rule(_impl, attrs = {"dep": attr.label()}, outputs = {"out": "%{name}.txt"})
    """
    build = 'load(":f.bzl", "folder")\nload(":r.bzl", "r")\nfolder(name = "f")\nr(name = "a", dep = ":f")'
    workspace.write({"f.bzl": FOLDER, "r.bzl": rule, "BUILD": build}).build("//:f")
    assert "not among the inputs" in workspace.fails("//:a")


def test_a_depset_keeps_structs_whose_files_differ_only_in_configuration(workspace):
    rules = """
        def _impl(ctx):
            print(len(depset([struct(files = d.files.to_list()) for d in ctx.attr.dep]).to_list()))
        MODE = "//command_line_option:compilation_mode"
        both = transition(implementation = lambda s, a: [{MODE: "opt"}, {MODE: "dbg"}],
                          inputs = [], outputs = [MODE])
        r = rule(_impl, attrs = {"dep": attr.label(cfg = both)})
    """
    build = 'load(":r.bzl", "r")\nr(name = "a", dep = ":g")\n' + COPY
    assert workspace.write({"r.bzl": rules, "BUILD": build, "in.txt": ""}).build("//:a").printed == ["2"]
