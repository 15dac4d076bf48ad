"""pybuild-testlogs, and the XML that tests write."""

import random
import re
import threading
import time
from xml.etree import ElementTree

import pytest

COPIES_XML = 'cat result.xml > "$XML_OUTPUT_FILE"; exit ${1-0}', 'data = ["result.xml"]'
PASSING = b'<testsuite name="S"><testcase classname="S" name="a" time="0.5"/></testsuite>'


def cases(path):
    """Each case's name, and whether it failed."""
    found = ElementTree.parse(path).iter("testcase")
    return [(case.get("name"), case.find("failure") is not None) for case in found]


def files(folder):
    return sorted(str(p.relative_to(folder)) for p in folder.rglob("[!.]*") if p.is_file())


def test_any_output_gives_valid_xml_and_an_exact_log(workspace, scripts, testlogs):
    noise = (
        bytes(range(256)) + b"]]></system-out>&\xef\xbf\xbe\xed\xa0\x80" + random.Random(1).randbytes(1 << 20)
    )
    scripts(t=("cat noise; printf '\\e[31mthe end\\e[0m'; false", 'data = ["noise"]'))
    workspace.write({"noise": noise})
    workspace.test(code=3)
    assert (testlogs / "t/test.log").read_bytes() == noise + b"\x1b[31mthe end\x1b[0m"
    shown = ElementTree.parse(testlogs / "t/test.xml").findtext("*/system-out")
    assert "]]></system-out>&" in shown
    assert "bytes left out" in shown
    assert shown.endswith("the end")


@pytest.mark.parametrize(
    ("written", "names"),
    [
        (PASSING, ["a"]),
        (b'\xef\xbb\xbf<?xml version="1.0" encoding="UTF-8"?>\r\n' + PASSING + b" \r\n", ["a"]),
        (PASSING.replace(b'"a"', b'"a\xff\x00"').replace(b"0.5", b"soon"), ["a\ufffd\ufffd"]),
        (PASSING[:40], ["//:t"]),
        (b"", ["//:t"]),
        (b"<html/>", ["//:t"]),
        (b"<testsuites/>", ["//:t"]),
        (b"<testsuite>" * 5000 + b"</testsuite>" * 5000, ["//:t"]),
    ],
    ids=["clean", "crlf", "bytes", "cut", "empty", "other", "no cases", "deep"],
)
def test_what_a_test_writes_is_kept_if_it_can_be_read(workspace, scripts, testlogs, written, names):
    scripts(t=COPIES_XML)
    workspace.write({"result.xml": written}).test()
    assert cases(testlogs / "t/test.xml") == [(name, False) for name in names]


def test_a_failure_after_every_case_passed_shows_in_the_xml(workspace, scripts, testlogs):
    scripts(t=COPIES_XML)
    workspace.write({"result.xml": PASSING}).test("//:t", "--test_arg=1", code=3)
    assert cases(testlogs / "t/test.xml") == [("a", False), ("//:t", True)]
    assert ElementTree.parse(testlogs / "t/test.xml").getroot().get("failures") == "1"


def test_folders_in_place_of_files_are_passed_over(workspace, scripts, testlogs):
    scripts(t='for f in "$XML_OUTPUT_FILE" "$TEST_METRICS_FILE"; do mkdir "$f"; touch "$f/x"; done')
    workspace.test()
    assert cases(testlogs / "t/test.xml") == [("//:t", False)]


def test_googletest_cases_show_one_by_one(workspace, testlogs):
    source = """
        #include <gtest/gtest.h>
        TEST(Sum, Right) { EXPECT_EQ(1 + 1, 2); }
        TEST(Sum, Wrong) { EXPECT_EQ(1 + 1, 3); }
        TEST(Sum, Later) { GTEST_SKIP(); }
        TEST(Sum, DISABLED_Never) {}
    """
    build = 'cc_test(name = "t", srcs = ["t.cc"], deps = ["@gtest//:gtest_main"], shard_count = 2)'
    workspace.share_cache().write({"t.cc": source, "BUILD": build})

    def listed(*flags, code):
        return sorted(
            re.findall(r"^ +([A-Z]+) +Sum\.(\w+)", workspace.test("//:t", *flags, code=code).err, re.M)
        )

    assert listed(code=3) == [("FAILED", "Wrong")]
    assert listed("--test_summary=detailed", code=3) == [
        ("FAILED", "Wrong"),
        ("PASSED", "Right"),
        ("SKIPPED", "DISABLED_Never"),
        ("SKIPPED", "Later"),
    ]
    assert listed("--test_summary=detailed", "--test_filter=Sum.Right", code=0) == [("PASSED", "Right")]


def test_nothing_of_an_earlier_result_stays(workspace, scripts, testlogs):
    scripts(t='mkdir $TEST_UNDECLARED_OUTPUTS_DIR/d; [[ $1 ]] || echo > "$TEST_UNDECLARED_OUTPUTS_DIR/d/a b"')
    workspace.test()
    assert files(testlogs / "t") == ["test.log", "test.outputs/d/a b", "test.xml"]
    workspace.test("//:t", "--runs_per_test=2", "--test_arg=1")
    assert files(testlogs / "t") == [f"run_{n}_of_2/test.{kind}" for n in (1, 2) for kind in ("log", "xml")]
    workspace.test("//:t", "--test_arg=1")
    assert files(testlogs / "t") == ["test.log", "test.xml"]
    scripts(t=("true", 'data = ["missing"]'))
    workspace.test(code=1)
    assert not (testlogs / "t").exists()


@pytest.mark.parametrize("strategy", ["sandboxed", "local"])
def test_an_unusable_output_brings_back_no_earlier_figure(workspace, scripts, testlogs, strategy):
    script = r"""
        [[ $1 ]] && exec mkfifo $TEST_UNDECLARED_OUTPUTS_DIR/pipe
        printf 'accuracy\t91' > $TEST_METRICS_FILE
    """
    scripts(t=script)
    assert "accuracy" in workspace.test().err
    assert "accuracy" not in workspace.test("//:t", "--test_arg=1", f"--spawn_strategy={strategy}").err
    assert "named pipe" in (testlogs / "t/test.log").read_text()


def test_an_interrupt_keeps_the_logs_of_finished_tests(workspace, scripts, testlogs):
    scripts(quick="echo wrong; false", slow="sleep 60")

    def interrupt():
        deadline = time.monotonic() + 30
        while not (testlogs / "quick/test.log").exists() and time.monotonic() < deadline:
            time.sleep(0.02)
        workspace.interrupted.set()

    threading.Thread(target=interrupt).start()
    assert "FAILED: //:quick" in workspace.test("//...", "-j2", code=8).err
    assert (testlogs / "quick/test.log").read_text() == "wrong\n"


def test_logs_are_written_only_when_they_are_wrong(workspace, scripts, testlogs):
    scripts(t="echo said")
    workspace.test()
    log = testlogs / "t/test.log"
    written = log.stat().st_ctime_ns
    workspace.restart()
    workspace.test()
    assert log.stat().st_ctime_ns == written
    for damage in (log.unlink, lambda: log.write_text("edited")):
        damage()
        assert workspace.test().ran == []
        assert log.read_text() == "said\n"


def test_a_test_and_a_package_may_share_a_name(workspace, scripts, testlogs):
    rule = """
        def _impl(ctx):
            program = ctx.actions.declare_file("program")
            ctx.actions.write(program, "true", is_executable = True)
            return DefaultInfo(executable = program)

        own_test = rule(_impl, test = True)
    """
    workspace.write({"own.bzl": rule, "BUILD": 'load(":own.bzl", "own_test")\nown_test(name = "a")'})
    scripts(package="a", run="echo inner")
    workspace.test()
    workspace.test("//:a", "--runs_per_test=2")
    assert (testlogs / "a/run/test.log").read_text() == "inner\n"


def test_a_name_is_never_syntax(workspace, testlogs):
    name = "-a 'b' <c>&$(d);"
    build = f'sh_test(name = "{name}", srcs = ["t.sh"])'
    workspace.write({"t.sh": '#!/bin/bash\necho "$TEST_TARGET"', "BUILD": build}).test()
    assert (testlogs / name / "test.log").read_text() == f"//:{name}\n"
    assert cases(testlogs / name / "test.xml") == [(f"//:{name}", False)]
