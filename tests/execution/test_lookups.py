"""A new or removed file reruns only the commands whose look-ups it could change."""

import pytest
from execution.test_depfiles import BUILD, RULE

from pybuild.sandbox.watch import Watch

WRAPPER = (
    "#ifdef __has_include\n#define HAS(...) __has_include(__VA_ARGS__)\n#endif\n#define ALSO(x) HAS(x)\n"
)


def prepare(workspace, source):
    files = {"rule.bzl": RULE, "BUILD": BUILD % [], "a.c": source, "second/used.h": "", "unused.h": ""}
    workspace.write(files).build()
    return workspace


@pytest.mark.parametrize("state", ["memory", "journal", "disk cache"])
def test_a_header_that_nothing_reads_reruns_nothing(workspace, state):
    prepare(workspace, '#include <stdio.h>\n#include "used.h"\n')
    workspace.write({"first/new.h": "", "first/a.h": ""})
    (workspace.root / "unused.h").unlink()
    if state == "disk cache":
        workspace.pybuild("clean")
    if state != "memory":
        workspace.restart()
    assert workspace.build().ran == []


def test_a_header_that_hides_the_toolchains_is_seen(workspace):
    prepare(workspace, "#include <stdbool.h>\n").write({"first/stdbool.h": "mine"}).build()
    assert workspace.read("a.i").strip() == "mine"
    assert "first/stdbool.h is new, and could be found in place of" in workspace.pybuild("explain").out


@pytest.mark.parametrize(
    ("source", "is_known"),
    [
        ("#if __has_include(<new.h>)", True),
        ('#if defined(__has_include) /* __has_include(X) */ && \\\n __has_include ( "new.h" )', True),
        (WRAPPER + "#if ALSO(<new.h>)", True),
        ("#define ALIAS __has_include\n#if ALIAS(<new.h>)", True),
        ('#if 0\nR"(\nglob/*\n)"\n#endif\n#if __has_include(<new.h>) /* */', True),
        ("#define NAME <new.h>\n#if __has_include(NAME)", False),
        (WRAPPER + "#define NAME <new.h>\n#if HAS(NAME)", False),
        ("#define HAS(name) __has_include(<name.h>)\n#if HAS(new)", False),
    ],
)
def test_what_has_include_asks_for_counts(workspace, source, is_known):
    prepare(workspace, source + "\nfound\n#endif\n")
    assert workspace.write({"first/other.h": ""}).build().ran == ([] if is_known else ["//:a"])
    workspace.write({"first/new.h": ""}).build()
    assert workspace.read("a.i").strip() == "found"
    (workspace.root / "first/new.h").unlink()
    workspace.build()
    assert workspace.read("a.i").strip() == ""


def test_a_depfile_without_system_headers_does_not_say_what_was_looked_for(workspace):
    prepare(workspace, "#include <stdbool.h>\n").write({"rule.bzl": RULE.replace("-MD", "-MMD")}).build()
    workspace.write({"first/stdbool.h": "mine"}).build()
    assert workspace.read("a.i").strip() == "mine"


def test_a_header_counts_by_the_name_that_gcc_was_given(workspace, tmp_path):
    """Its depfile has the file that a system header links to, as with ncurses.h and curses.h."""
    (sdk := tmp_path / "sdk").mkdir()
    (sdk / "file.h").write_text("system")
    (sdk / "longer_link.h").symlink_to("file.h")
    rule = RULE.replace("ctx.executable._clang", '"/usr/bin/gcc"').replace("-Isecond", "-isystem/sdk")
    prepare(workspace, "").write({".pybuildrc": f"build --sandbox_add_mount_pair={sdk}:/sdk\n"})
    workspace.write({"rule.bzl": rule, "a.c": "#include <longer_link.h>\n"}).build()
    workspace.write({"first/longer_link.h": "mine"}).build()
    assert workspace.read("a.i").strip() == "mine"


def test_what_an_older_text_looked_for_does_not_serve_a_newer_one(workspace):
    prepare(workspace, '#include "used.h"\n')
    workspace.write({"second/used.h": "#if __has_include(<new.h>)\nfound\n#endif\n"}).build()
    workspace.write({"first/new.h": ""}).pybuild("clean")
    workspace.build()
    assert workspace.read("a.i").strip() == "found"


def test_a_folder_on_the_way_to_a_header_counts(workspace):
    workspace.write({"passed/only.h": ""})
    prepare(workspace, '#include "passed/../second/used.h"\n')
    (workspace.root / "passed/only.h").unlink()
    assert "file not found" in workspace.fails()


@pytest.mark.parametrize(
    "command", ["cat d/*", ": -MF ; cat d/*", "cat d/old; cat d/new 2>/dev/null || true"]
)
def test_another_tool_may_look_for_any_name(workspace, command):
    rule = f"""
        def _join(ctx):
            out, depfile = ctx.actions.declare_file("out"), ctx.actions.declare_file("out.d")
            ctx.actions.run_shell(
                command = "({command}) >$1; echo out: d/old >$2",
                arguments = [out.path, depfile.path],
                outputs = [out, depfile],
                depfile = depfile,
                depfile_inputs = depset(ctx.files.srcs),
            )
            return DefaultInfo(files = depset([out]))
        join = rule(_join, attrs = {{"srcs": attr.label_list(allow_files = True)}})
    """
    build = 'load(":rule.bzl", "join")\njoin(name = "j", srcs = glob(["d/*"]))'
    workspace.write({"rule.bzl": rule, "BUILD": build, "d/old": "old"}).build()
    workspace.write({"d/new": "new"}).build()
    assert "new" in workspace.read("out")


def test_a_folder_that_left_the_sandbox_does_not_hide_what_was_opened(tmp_path):
    (tmp_path / "tree/out").mkdir(parents=True)
    (tmp_path / "tree/read.h").touch()
    watch = Watch(str(tmp_path / "tree"))
    watch.add("")
    watch.add("out")
    (tmp_path / "tree/out").rename(tmp_path / "delivered")
    watch.forget("out")
    watch.skip()
    (tmp_path / "delivered/file").touch()
    (tmp_path / "tree/read.h").read_text()
    assert watch.touched()[2] == {"read.h"}
    watch.close()
