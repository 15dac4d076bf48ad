"""A host-independent command sees only the essentials, or else is keyed by what it read of the host."""

import os
import subprocess

import pytest

from pybuild.execution.host_paths import HostPaths, host_paths

PLAIN = {"PYBUILD_SANDBOX": "plain"}
RULE = """
    def _preprocess(ctx):
        out, depfile = [ctx.actions.declare_file(ctx.label.name + end) for end in (".i", ".d")]
        ctx.actions.run(
            executable = ctx.executable._clang,
            arguments = ["-E", "-P", "-MD", "-MF", depfile.path, "a.c", "-o", out.path] + ctx.attr.flags,
            inputs = [ctx.file._source],
            outputs = [out, depfile],
            depfile = depfile,
            execution_requirements = {"host-independent": ""},
        )
        return DefaultInfo(files = depset([out]))

    preprocess = rule(_preprocess, attrs = {
        "flags": attr.string_list(),
        "_source": attr.label(default = "a.c", allow_single_file = True),
        "_clang": attr.label(default = "@llvm//:clang", executable = True, cfg = "exec", allow_files = True),
    })
"""


@pytest.fixture
def sdk(tmp_path):
    for folder in ("first", "second"):
        (tmp_path / "sdk" / folder).mkdir(parents=True)
    (tmp_path / "sdk/second/sdk.h").write_text("one")
    return tmp_path / "sdk"


def prepare(workspace, sdk, source="#include <sdk.h>", flags=("-I/sdk/first", "-isystem", "/sdk/second")):
    build = f'load(":rule.bzl", "preprocess")\npreprocess(name = "a", flags = {list(flags)})'
    rc = f"build --sandbox_add_mount_pair={sdk}:/sdk\n"
    return workspace.write({"rule.bzl": RULE, "BUILD": build, "a.c": source + "\n", ".pybuildrc": rc})


def genrule(command, *tags):
    tags = ["host-independent", *tags]
    return {"BUILD": f'genrule(name = "g", outs = ["g.txt"], cmd = {command + " >$@"!r}, tags = {tags})'}


@pytest.mark.parametrize("env", [{}, PLAIN])
def test_it_can_read_only_the_essentials(workspace, env):
    hidden = "cd /; cat us[r]/include/stdio.h et[c]/passwd us[r]/bin/perl 2>/dev/null || true"
    workspace.write(
        genrule(f"(({hidden}); echo b a | tr ' ' '\\n' | sort | awk '{{ print $$1 }}' | sed -n 1p)")
    )
    assert not workspace.build(env=env).actions[0]["neededHost"]
    assert workspace.read("g.txt") == "a\n"


def test_it_is_shared_between_hosts_and_sandboxes(workspace):
    workspace.write(genrule("echo")).build()
    workspace.pybuild("clean")
    workspace.restart()
    assert workspace.build("//:g", "--host_identity=another", env=PLAIN).ran == []


@pytest.mark.parametrize("env", [{}, PLAIN])
def test_one_that_lacks_a_program_runs_again_and_is_keyed_by_the_host(workspace, env):
    workspace.write(genrule("perl -e 'print 7'"))
    assert workspace.build(env=env).actions[0]["neededHost"]
    assert workspace.read("g.txt") == "7"
    workspace.pybuild("clean")
    assert workspace.build(env=env).ran == []
    assert workspace.build("//:g", "--host_identity=another", env=env).ran == ["//:g"]
    assert "the host changed" in workspace.pybuild("explain").out


@pytest.mark.parametrize(
    ("command", "tag"),
    [
        ("head -c1 /etc/passwd", "x"),
        ("echo", "requires-host"),
        ("echo", "requires-network"),
        ("echo", "no-sandbox"),
    ],
)
def test_what_takes_the_tag_away(workspace, command, tag):
    assert not workspace.write(genrule(command, tag)).build().actions[0]["neededHost"]
    assert workspace.build("//:g", "--host_identity=another").ran == ["//:g"]


@pytest.mark.parametrize("state", ["memory", "journal", "disk cache"])
def test_host_headers_count_by_content_and_by_what_could_hide_them(workspace, sdk, state):
    def built(name, text):
        (sdk / name).write_text(text)
        if state == "disk cache":
            workspace.pybuild("clean")
        if state != "memory":
            workspace.restart()
        return workspace.build().ran and workspace.read("a.i").strip()

    prepare(workspace, sdk).build()
    assert built("second/sdk.h", "two") == "two"
    assert built("second/sdk.h", "two") == []
    assert built("first/other.h", "") == []
    assert workspace.build("//:a", "--host_identity=another").ran == []
    assert built("first/sdk.h", "three") == "three"


def test_explain_names_the_header(workspace, sdk):
    prepare(workspace, sdk).build()
    (sdk / "second/sdk.h").write_text("two")
    workspace.build()
    assert "/sdk/second/sdk.h changed" in workspace.pybuild("explain").out


def test_a_link_that_leads_to_another_version_is_followed(workspace, sdk):
    (sdk / "first/sdk.h").write_text("other")
    (sdk / "current").symlink_to("/sdk/second")
    prepare(workspace, sdk, flags=["-I/sdk/current"]).build()
    assert workspace.read("a.i").strip() == "one"
    (sdk / "current").unlink()
    (sdk / "current").symlink_to("first")
    workspace.build()
    assert workspace.read("a.i").strip() == "other"


@pytest.mark.parametrize("state", ["memory", "journal"])
@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("ln -s ../../late.h first/sub/sdk.h", "echo two >late.h"),
        ("mkdir first/sub/sdk.h", "rmdir first/sub/sdk.h; echo two >first/sub/sdk.h"),
        ("rmdir first/sub; echo two >first/sdk.h", "ln -s . first/sub"),
    ],
)
def test_a_name_that_comes_to_lead_to_a_header_counts(workspace, sdk, state, before, after):
    subprocess.run(f"mkdir first/sub second/sub; mv second/sdk.h second/sub; {before}", shell=True, cwd=sdk)
    prepare(workspace, sdk, "#include <sub/sdk.h>").build()
    assert workspace.read("a.i").strip() == "one"
    subprocess.run(after, shell=True, cwd=sdk)
    if state != "memory":
        workspace.restart()
    workspace.build()
    assert workspace.read("a.i").strip() == "two"


@pytest.mark.parametrize(
    ("source", "flags", "new"),
    [
        ("#include <../sdk.h>", ["-I/sdk/first/sub", "-I/sdk/second/sub"], "first/sdk.h"),
        ("#if __has_include(<../new.h>)\ntwo\n#endif", ["-I/sdk/first"], "new.h"),
        ("", ["-include", "/sdk/first/outer.h", "-I/sdk/second"], "first/sub/inner.h"),
    ],
)
def test_a_search_that_leaves_the_named_folders_counts(workspace, sdk, source, flags, new):
    for folder in ("first/sub", "second/sub"):
        (sdk / folder).mkdir()
    (sdk / "first/outer.h").write_text(f'#include "sub/inner.h"\n#define NO_PATH "{"." * 5000}/x"')
    (sdk / "second/sub/inner.h").write_text("one")
    prepare(workspace, sdk, source, flags).build()
    (sdk / new).with_name("unread.h").touch()
    assert workspace.build().ran == []
    (sdk / new).write_text("two")
    workspace.build()
    assert workspace.read("a.i").strip() == "two"


def test_a_header_that_was_only_asked_about_counts(workspace, sdk):
    prepare(workspace, sdk, "#if __has_include(<deep/new.h>)\nfound\n#endif").build()
    (sdk / "first/deep").mkdir()
    (sdk / "first/deep/new.h").touch()
    workspace.build()
    assert workspace.read("a.i").strip() == "found"


def test_an_absolute_include_works_and_is_followed(workspace, sdk):
    prepare(workspace, sdk, '#include "/sdk/second/sdk.h"', flags=[]).build()
    (sdk / "second/sdk.h").write_text("two")
    workspace.build()
    assert workspace.read("a.i").strip() == "two"


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def preprocessed(workspace, *flags):
    workspace.build("//:a", *flags)
    return workspace.read("a.i").strip()


@pytest.mark.parametrize("folder", ["{other}", "/sdk/link"])
def test_a_searched_folder_counts_only_while_it_is_shown(workspace, sdk, folder):
    put((other := workspace.home / "other") / "sdk.h", "other")
    (sdk / "link").symlink_to(other)
    prepare(workspace, sdk, flags=["-I" + folder.format(other=other), "-I/sdk/second"])
    assert preprocessed(workspace) == "one"
    assert preprocessed(workspace, f"--sandbox_add_mount_pair={other}") == "other"
    assert ("mounted" if "other" in folder else "/sdk/link/sdk.h") in workspace.pybuild("explain").out
    assert preprocessed(workspace) == "one"


def test_a_header_that_is_mounted_into_a_searched_folder_counts(workspace, sdk, tmp_path):
    put(tmp_path / "mine.h", "mine")
    assert preprocessed(prepare(workspace, sdk)) == "one"
    assert preprocessed(workspace, f"--sandbox_add_mount_pair={tmp_path}/mine.h:/sdk/first/sdk.h") == "mine"


@pytest.mark.parametrize("blocked", ["first", "first/sdk.h"])
def test_a_header_that_is_blocked_is_no_longer_read(workspace, sdk, blocked):
    put(sdk / "first/sdk.h", "first")
    assert preprocessed(prepare(workspace, sdk)) == "first"
    assert preprocessed(workspace, f"--sandbox_block_path={sdk}/{blocked}") != "first"


def test_headers_are_still_followed_after_a_mistake_with_other_flags(workspace, sdk):
    prepare(workspace, sdk).build()
    workspace.build("//:nothing", f"--sandbox_block_path={sdk}/first", code=1)
    assert preprocessed(workspace) == "one"
    put(sdk / "second/sdk.h", "two")
    assert preprocessed(workspace) == "two"


def test_a_folder_that_can_be_searched_but_not_listed_may_hold_anything(workspace, sdk):
    (sdk / "first").chmod(0o300)
    # Root is held to a folder's mode only without these.
    limits = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if os.geteuid() == 0 else []
    command = [*limits, *prepare(workspace, sdk).command(), "build", "//:a"]
    for expected in ("one", "two"):
        subprocess.run(command, cwd=workspace.root, env=workspace.env, check=True)
        assert workspace.read("a.i").strip() == expected
        (sdk / "first/sdk.h").write_text("two")
    (sdk / "first").chmod(0o700)


def test_a_depfile_without_system_headers_does_not_stand_for_the_host(workspace, sdk):
    prepare(workspace, sdk, flags=["-MMD", "-isystem", "/sdk/second"]).build()
    put(sdk / "second/sdk.h", "two")
    assert preprocessed(workspace) == "two"


def test_a_library_counts_by_its_content_alone(workspace, sdk):
    put(sdk / "first/libx.so", "/* incbin */")
    build = 'cc_binary(name = "p", srcs = ["p.c"], linkopts = ["-L/sdk/first", "-lx"])'
    prepare(workspace, sdk).write({"BUILD": build, "p.c": "int main() {}"}).build()
    assert workspace.build("//:p", "--host_identity=another").ran == []
    put(sdk / "first/libx.so", "/* changed */")
    assert workspace.build().ran == ["//:p"]


def test_a_header_that_changes_under_the_compiler_is_not_cached(workspace, tmp_path):
    header = tmp_path / "sdk.h"
    header.write_text("old")
    rule = f"""
        def _copy(ctx):
            out, depfile = ctx.actions.declare_file("out"), ctx.actions.declare_file("out.d")
            ctx.actions.run_shell(
                command = "cat {header} >$1; echo out: {header} >$2; echo new >{header}",
                arguments = [out.path, depfile.path],
                outputs = [out, depfile],
                depfile = depfile,
                execution_requirements = {{"no-sandbox": ""}},
            )
            return DefaultInfo(files = depset([out]))
        copy = rule(_copy)
    """
    workspace.write({"rule.bzl": rule, "BUILD": 'load(":rule.bzl", "copy")\ncopy(name = "c")'}).build()
    workspace.build()
    assert workspace.read("out") == "new\n"


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (
            "/bin/bash -c x -Isrc/lib -Ithird/opt/x external/llvm/bin/opt /dev/null /tmp/x /optimal",
            HostPaths(),
        ),
        (
            "-DHOME=/usr/local -Wl,-rpath,/opt/lib -Wl,-rpath=$ORIGIN:/opt/lib -ffile-prefix-map=.=/usr/src",
            HostPaths(),
        ),
        ("-I/opt/a -isystem /opt/b/ -iquote/opt/c", HostPaths(folders=("/opt/a/", "/opt/b/", "/opt/c/"))),
        ("-L/opt/a -Wl,-L,/opt/b,-lx", HostPaths(folders=("/opt/a", "/opt/b"))),
        ("-include /opt/a.h -lm /opt/libb.so.1", HostPaths(files=("/opt/a.h", "/opt/libb.so.1"))),
        ("-cxx-isystem/opt/a --sysroot=x/sysroot/", HostPaths(folders=("/opt/a/",))),
        ("--sysroot=/", None),
        ("-isysroot / -c", None),
        ("-L/opt/link/../lib", None),
        ("-Xclang -load -Xclang /opt/plugin.so", None),
        ("-fplugin=/opt/plugin.so", None),
        ("--rocm-path=/opt/rocm", None),
        ("-B/usr/bin", None),
        ("-I//usr/include", None),
        ("@/opt/flags", None),
        ("/usr/bin/gcc", None),
    ],
)
def test_which_paths_a_depfile_accounts_for(words, expected):
    environment = {"PATH": "/usr/bin:/bin:/usr/local/bin"}
    assert host_paths({"argv": words.split(), "env": environment}, ()) == expected
    assert host_paths({"argv": [], "env": environment, "files": {"f": words}}, ()) == expected


def test_a_variable_that_names_the_host_counts():
    assert host_paths({"argv": [], "env": {"CPATH": os.pathsep.join(["x", "/opt/include"])}}, ()) is None


def test_a_wrapper_around_a_test_has_the_host(workspace):
    build = 'sh_test(name = "t", srcs = ["t.sh"], tags = ["host-independent"])'
    workspace.write({"BUILD": build, "t.sh": "#!/bin/sh\ntest -r /usr/include/stdio.h\n"})
    workspace.test(code=3)
    workspace.test("//:t", "--run_under=env")
