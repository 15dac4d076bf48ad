"""A depfile prunes the declared headers."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pybuild.execution.depfile import parse_depfile

RULE = """
    def _preprocess(ctx):
        out = ctx.actions.declare_file(ctx.label.name + ".i")
        depfile = ctx.actions.declare_file(ctx.label.name + ".d")
        ctx.actions.run(
            executable = ctx.executable._clang,
            arguments = ["-E", "-P", "-Ifirst", "-Isecond", "-MD", "-MF", depfile.path,
                         ctx.file.src.path, "-o", out.path],
            inputs = [ctx.file.src],
            outputs = [out, depfile],
            depfile = depfile,
            depfile_inputs = ctx.files.hdrs,
            depfile_attribute = "hdrs",
        )
        return DefaultInfo(files = depset([out]))

    preprocess = rule(_preprocess, attrs = {
        "src": attr.label(allow_single_file = True),
        "hdrs": attr.label_list(allow_files = True),
        "_clang": attr.label(default = "@llvm//:clang", executable = True, cfg = "exec", allow_files = True),
    })
"""
BUILD = """
    load(":rule.bzl", "preprocess")
    preprocess(name = "a", src = "a.c", hdrs = glob(["**/*.h"], exclude = ["secret.h"]), tags = %s)
"""


def prepare(workspace, header="used.h", tags=()):
    files = {"rule.bzl": RULE, "BUILD": BUILD % list(tags), "a.c": f'#include "{header}"\n', "unused.h": ""}
    return workspace.write(files)


@pytest.mark.parametrize("header", ["used.h", "with space.h", "hash#.h", "dollar$.h", "é.h"])
def test_only_the_headers_that_were_read_count(workspace, header):
    prepare(workspace, header).write({header: "old\n"}).build()
    assert workspace.write({"unused.h": "edited"}).build().ran == []
    workspace.restart()
    assert workspace.build().ran == []
    assert workspace.write({header: "new\n"}).build().ran == ["//:a"]
    assert workspace.read("a.i").strip() == "new"


def test_the_disk_cache_prunes_too(workspace):
    prepare(workspace).write({"used.h": "old\n"}).build()
    workspace.write({"unused.h": "edited"}).pybuild("clean")
    assert workspace.build().ran == []
    assert workspace.write({"used.h": "new\n"}).build().ran == ["//:a"]


def test_a_new_header_that_hides_a_used_one_is_seen(workspace):
    prepare(workspace).write({"second/used.h": "second\n"}).build()
    workspace.write({"first/used.h": "first\n"}).build()
    assert workspace.read("a.i").strip() == "first"


@pytest.mark.parametrize("tags", [[], ["no-sandbox"]])
def test_an_undeclared_header_is_named_with_its_attribute(workspace, tags):
    message = prepare(workspace, "secret.h", tags).write({"secret.h": ""}).fails()
    assert "secret.h is not declared; add it to 'hdrs' of //:a" in message


def test_names_with_colons_and_continued_lines():
    text = "out:1.o: a\\ b.h \\\r\n  c:d.h e\\#f.h g$$h.h\n\nc:d.h:\n"
    assert parse_depfile(text) == ["a b.h", "c:d.h", "e#f.h", "g$h.h"]


@settings(derandomize=True, max_examples=200, database=None, deadline=None)
@given(st.lists(st.text("ab #$:é", min_size=1).map(lambda name: name + ".h")), st.text())
def test_any_names_survive_and_any_text_parses(names, noise):
    escaped = [name.replace("$", "$$").replace(" ", "\\ ").replace("#", "\\#") for name in names]
    assert parse_depfile("out.o: " + " \\\n ".join(escaped)) == names
    assert all(parse_depfile(noise))


ASSEMBLED = """
    cc_library(name = "data", textual_hdrs = ["data.h", "unused.h", "embed.h"])
    cc_library(name = "l", srcs = ["l.c"], deps = [":data"], linkstatic = True, tags = %s)
"""


@pytest.mark.parametrize("tags", [[], ["no-sandbox"]])
@pytest.mark.parametrize(
    "source",
    [
        r'__asm__(".incbin \"data.h\"");',
        r'__asm__(".inc" "lude \"data.h\"");',
        '#include "embed.h"\nEMBED("data.h");',
    ],
)
def test_what_the_assembler_reads_counts(workspace, source, tags):
    embed = r'#define EMBED(name) __asm__(".incbin \"" name "\"")'
    files = {
        "BUILD": ASSEMBLED % tags,
        "l.c": source,
        "embed.h": embed,
        "unused.h": "",
        "data.h": '.ascii "old"',
    }
    workspace.write(files).build(":l")
    workspace.write({"data.h": '.ascii "renewed"'}).pybuild("clean")
    workspace.build(":l")
    assert b"renewed" in workspace.output("libl.a").read_bytes()
    # Only a sandbox can tell what was not read.
    assert bool(workspace.write({"unused.h": "edited"}).build(":l").ran) == bool(tags)


@pytest.mark.parametrize("sandbox", ["namespaces", "plain"])
def test_the_sandbox_sees_what_a_depfile_leaves_out(workspace, sandbox):
    workspace.env["PYBUILD_SANDBOX"] = sandbox
    prepare(workspace).write({"rule.bzl": RULE.replace('"-Isecond", "-MD"', '"-isystemsecond", "-MMD"')})
    workspace.write({"second/used.h": "old\n"}).build()
    assert workspace.write({"unused.h": "edited"}).build().ran == []
    workspace.write({"second/used.h": "new\n"}).build()
    assert workspace.read("a.i").strip() == "new"
