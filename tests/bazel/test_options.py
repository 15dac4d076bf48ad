"""Stamping, the C++ options of Bazel, and what a build says when some targets cannot be analyzed."""

import time

from harness import wait_until

STAMPED = """
genrule(name = "always", outs = ["always.txt"], cmd = "cat pybuild-out/*-status.txt > $@", stamp = 1)
genrule(name = "asked", outs = ["asked.txt"], cmd = "cat pybuild-out/*-status.txt > $@ || true", stamp = -1)
genrule(name = "never", outs = ["never.txt"], cmd = "touch $@")
"""
STATUS = "--workspace_status_command=cat status"


def test_a_change_of_status_runs_only_what_is_stamped(workspace):
    workspace.write({"BUILD": STAMPED, "status": "STABLE_COMMIT abc def\r\nBRANCH main"})
    workspace.build("//...", STATUS, "--embed_label=1.0")
    assert workspace.read("always.txt").splitlines() == [
        "BUILD_EMBED_LABEL 1.0", "BUILD_HOST redacted", "BUILD_USER redacted", "STABLE_COMMIT abc def",
        "BRANCH main", "BUILD_TIMESTAMP 0", "FORMATTED_DATE 1970 Jan 01 00 00 00 Thu",
    ]  # fmt: skip
    assert workspace.read("asked.txt") == ""
    assert workspace.build("//...", STATUS, "--stamp").ran == ["//:always", "//:asked"]
    assert "redacted" not in workspace.read("asked.txt") and "TIMESTAMP 0" not in workspace.read("asked.txt")
    assert workspace.build("//...", STATUS, "--stamp").ran == []
    workspace.write({"status": "STABLE_COMMIT abc def\nBRANCH other"})
    assert workspace.build("//...", STATUS, "--stamp").ran == []
    workspace.write({"status": "STABLE_COMMIT ghi\nBRANCH other"})
    assert workspace.build("//...", STATUS, "--stamp").ran == ["//:always", "//:asked"]
    assert "BRANCH other" in workspace.read("asked.txt")
    workspace.write({"status": "BRANCH third"}).restart()
    workspace.build("//...", STATUS, "--stamp", "--spawn_strategy=local", env={"SOURCE_DATE_EPOCH": "86400"})
    assert "BRANCH third\nBUILD_TIMESTAMP 86400\n" in workspace.read("asked.txt")
    workspace.pybuild("clean")
    workspace.build("//...", "--embed_label=after clean")
    assert "BUILD_EMBED_LABEL after clean\n" in workspace.read("always.txt")
    assert "exited with 1" in workspace.fails("//...", "--workspace_status_command=false")


def test_the_time_is_fresh_for_what_runs_and_runs_nothing(workspace):
    def stamp(**env):
        ran = workspace.build("//:g", "--stamp", env={"SOURCE_DATE_EPOCH": ""} | env).ran
        return ran, int(workspace.read("g").split()[1])

    command = "grep TIMESTAMP pybuild-out/volatile-status.txt > $@"
    workspace.write(
        {"BUILD": f'genrule(name = "g", srcs = ["in"], outs = ["g"], cmd = "{command}", stamp = 1)'}
    )
    workspace.write({"in": "1"})
    _, first = stamp()
    wait_until(lambda: time.time() >= first + 1)
    assert stamp() == ([], first)
    workspace.restart()
    assert stamp() == ([], first)
    workspace.write({"in": "2"})
    assert stamp()[1] > first
    for fixed in (5, 6):
        assert stamp(SOURCE_DATE_EPOCH=str(fixed)) == (["//:g"], fixed)
    assert stamp()[1] > first
    assert (
        "SOURCE_DATE_EPOCH" in workspace.build("//:g", "--stamp", env={"SOURCE_DATE_EPOCH": "x"}, code=36).err
    )


def test_per_file_copt_and_dynamic_mode_reach_the_commands(workspace):
    build = """
        cc_library(name = "lib", srcs = ["a.c", "b.c"])
        cc_binary(name = "program", srcs = ["c.c"], deps = [":lib"])
        cc_test(name = "test", srcs = ["c.c"], deps = [":lib"])
    """
    workspace.write({"BUILD": build, "a.c": "", "b.c": "", "c.c": ""})

    def commands(query, *flags):
        return workspace.pybuild("aquery", query, *flags).out

    flags = ["--per_file_copt=\\.c$,-b\\.c@-DONE,-DTWO=1\\,2", "--per_file_copt=//:lib@-DALL", "--force_pic"]
    text = commands(":lib", *flags)
    assert [text.count(word) for word in ("-DONE", "-DTWO=1,2", "-DALL")] == [1, 1, 2]
    assert "liblib.a" in commands(":program") and "liblib.a" not in commands(
        ":program", "--dynamic_mode=fully"
    )
    assert "liblib.a" not in commands(":test") and "liblib.a" in commands(":test", "--dynamic_mode=off")
    assert "REGEXES@OPTIONS" in workspace.build(":lib", "--per_file_copt=-O2", code=2).err


def test_one_cause_gives_one_error_and_the_targets_are_counted(workspace):
    build = """
        [filegroup(name = "f%d" % i, srcs = ["//gone:x%d" % i]) for i in range(30)]
        filegroup(name = "other", srcs = ["//:typo"])
        filegroup(name = "fine")
    """
    error = workspace.write({"BUILD": build}).fails("-k", "//...")
    assert error.count("ERROR") == 2 and "this stops 30 targets: //:f0, " in error
    assert "analysis succeeded for 1 of 32 targets" in error


def test_a_missing_source_is_an_error_only_when_it_is_needed(workspace):
    rule = 'names = rule(lambda ctx: [], attrs = {"srcs": attr.label_list(allow_files = True)})'
    build = """
        load(":r.bzl", "names")
        filegroup(name = "group", srcs = ["input.txt"])
        names(name = "names", srcs = [":group"])
        genrule(name = "reads", srcs = [":group"], outs = ["o"], cmd = "cp $< $@")
    """
    workspace.write({"r.bzl": rule, "BUILD": build, "inptu.txt": "text"}).build(":names")
    error = workspace.fails(":reads")
    assert "BUILD:2:" in error and "no target or file //:input.txt" in error and "'inptu.txt'" in error
    workspace.write({"input.txt": "text"}).build(":reads")
