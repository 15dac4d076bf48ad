"""Test results from a remote cache, and tests and toolchains on a remote worker."""

import uuid

import pytest

BUILD = """
    load("@pybuild//rules:defs.bzl", "sh_test")

    genrule(name = "data", srcs = ["source"], outs = ["data.txt"], cmd = "cp $< $@")
    sh_test(name = "passes", srcs = ["passes.sh"], data = [":data"])
    sh_test(name = "gpu", srcs = ["passes.sh"], data = [":data"], tags = ["exclusive", "resources:gpu:1"])
    sh_test(name = "fails", srcs = ["fails.sh"], data = [":data"])
"""
PASSES = """#!/bin/sh -e
    cat "$TEST_SRCDIR/_main/data.txt"
    touch "$TEST_TMPDIR/scratch"
    printf 'accuracy\\t97.5\\n' >"$TEST_METRICS_FILE"
"""


@pytest.fixture
def clone(make_workspace):
    files = {
        "BUILD": BUILD,
        "passes.sh": PASSES,
        "fails.sh": "#!/bin/sh\nexit 1\n",
        "source": uuid.uuid4().hex,
    }
    return lambda: make_workspace(uuid.uuid4().hex, uuid.uuid4().hex).write(files)


def log(workspace, name):
    return (workspace.root / "pybuild-testlogs" / name / "test.log").read_text()


def test_a_second_clone_reuses_each_pass_and_no_failure(server, clone):
    flags = ("//...", f"--remote_cache={server.url}", f"--remote_instance_name={server.instance}")
    first, second = clone(), clone()
    first.test(*flags, code=3)
    other_user = {"USER": "other", "LOGNAME": "other", "LC_ALL": "C", "TZ": "Asia/Tokyo"}
    result = second.process("test", *flags, code=3, env=other_user, umask=0o077)
    assert result.ran == ["//:fails"]
    assert result.err.count("(cached) PASSED") == 2 and "97.5" in result.err
    assert log(second, "passes") == log(first, "passes")


def test_tests_run_on_a_cluster(casd, clone):
    workspace, flag = clone(), f"--remote_executor={casd.url}"
    result = workspace.test("passes", "fails", flag, code=3)
    assert [entry["runner"] for entry in result.actions] == ["remote"] * 3
    assert "97.5" in result.err
    assert (workspace.root / "source").read_text() in log(workspace, "passes")
    assert clone().test("passes", flag).ran == []
    assert clone().test("passes", flag, "--nocache_test_results").ran == ["//:passes"]


def test_a_test_times_out_on_a_cluster(casd, clone):
    workspace = clone().write({"fails.sh": "#!/bin/sh\necho started; sleep 100\n"})
    result = workspace.test("fails", f"--remote_executor={casd.url}", "--test_timeout=1", code=3)
    assert "TIMEOUT" in result.err and "started" in log(workspace, "fails")


def test_a_worker_without_llvm_gives_the_same_bytes(casd, make_workspace):
    files = {
        "BUILD": """
            load("@pybuild//rules:defs.bzl", "llvm_link")

            llvm_link(name = "linked", srcs = ["one.ll"])
        """,
        "one.ll": "define i32 @one() {\n  ret i32 1\n}\n",
    }
    here, there = make_workspace("here", "one").write(files), make_workspace("there", "other").write(files)
    here.build()
    assert {entry["runner"] for entry in there.build("//...", f"--remote_executor={casd.url}").actions} == {
        "remote"
    }
    assert there.output("linked.bc").read_bytes() == here.output("linked.bc").read_bytes()
