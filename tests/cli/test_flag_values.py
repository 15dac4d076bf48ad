"""Each value that Bazel takes for a flag is taken, and means the same."""

import os

import pytest

from pybuild.cli.flag_values import Duration, Jobs, Resource, Strategies

CORES = len(os.sched_getaffinity(0))
TESTS = {
    "BUILD": '[sh_test(name = name, srcs = ["t.sh"]) for name in ["a", "b"]]',
    "t.sh": '#!/bin/sh\n[ -z "$TEST_SHARD_STATUS_FILE" ] || touch "$TEST_SHARD_STATUS_FILE"\nexit ${1:-0}',
}


@pytest.mark.parametrize(
    ("kind", "text", "meaning"),
    [
        (Duration(), "10m", 600),
        (Duration(), "1500ms", 1.5),
        (Duration(), "60", 60),
        (Jobs(), "auto", 0),
        (Jobs(), "HOST_CPUS*2", 2 * CORES),
        (Jobs(), f"HOST_CPUS-{CORES}", 1),
        (Resource(), "cpu=HOST_CPUS-1", ("cpu", CORES - 1)),
        (Strategies(), "remote,worker,sandboxed,local", (True, True, True)),
        (Strategies(), "standalone,remote", (False, False, False)),
    ],
)
def test_a_value(kind, text, meaning):
    assert kind.convert(text, None, None) == meaning


def test_a_bazelrc_stops_no_build(workspace):
    lines = """
        build --remote_timeout=10m --jobs=auto --local_resources=memory=HOST_RAM*.5 --color=NO
        build --spawn_strategy=remote,sandboxed,local --remote_download_outputs=Minimal --subcommands=false
        test --flaky_test_attempts=default --cache_test_results=auto --test_output=ERRORS
        test --test_timeout=60,-1,-1,-1 --test_summary=testcase
        test --@rules_python//python/config_settings:bootstrap_impl=script
    """
    said = workspace.write(TESTS | {".bazelrc": lines}).test().err
    assert "Executed 2 out of 2 tests" in said and "//:a " not in said
    assert "//:a " not in workspace.test("//...", "--test_summary=short_uncached").err
    assert "//:a " in workspace.test("//...", "--test_summary=short_uncached", "--test_arg=0").err


def test_counts_for_some_tests(workspace):
    workspace.write(TESTS)
    assert (
        workspace.test("//...", "--runs_per_test=2", "--runs_per_test=.*,-:a@3").ran
        == ["//:a"] * 2 + ["//:b"] * 3
    )
    assert workspace.test("//:a", "--test_sharding_strategy=forced=2").ran == ["//:a"] * 2
    attempts = ("--flaky_test_attempts=2", "--flaky_test_attempts=:a$@default")
    said = workspace.test("//...", "--test_arg=1", *attempts, code=3).err
    assert "b/test_attempts/attempt_1.log" in said and "a/test_attempts" not in said
    for wrong in "--runs_per_test=default", "--runs_per_test=(@2", "--test_sharding_strategy=forced=x":
        assert wrong.partition("=")[0] in workspace.test("//...", wrong, code=2).err
