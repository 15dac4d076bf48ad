"""--build_event_json_file. The expected values are those of Bazel 9, unless a test says otherwise."""

import hashlib
import json
import signal
import subprocess
import threading
from pathlib import Path
from urllib.parse import unquote

import pytest
from harness import wait_until
from quick_answers import OneCommand, end_with_a_record

FILE = "events.json"
FLAG = f"--build_event_json_file={FILE}"
UUID = "6f1c1f6e-0000-4000-8000-000000000001"
# The payloads that have another name than their ids.
PAYLOADS = {
    "pattern": "expanded", "targetConfigured": "configured", "targetCompleted": "completed",
    "actionCompleted": "action", "namedSet": "namedSetOfFiles", "buildFinished": "finished",
    "workspace": "workspaceInfo",
}  # fmt: skip


class Stream:
    """Reading one checks the rules of the graph."""

    def __init__(self, workspace):
        self.text = (workspace.root / FILE).read_text()
        self.events = [json.loads(line) for line in self.text.splitlines()]
        announced, seen = [{"started": {}}], []
        for event in self.events:
            (kind,) = event["id"]
            (payload,) = event.keys() - {"id", "children", "lastMessage"}
            assert payload in (PAYLOADS.get(kind, kind), "aborted")
            assert event["id"] in announced and event["id"] not in seen
            for holder in (
                event.get("namedSetOfFiles", {}),
                *event.get("completed", {}).get("outputGroup", ()),
            ):
                assert all({"namedSet": part} in seen for part in holder.get("fileSets", ()))
            if configuration := event["id"][kind].get("configuration"):
                assert {"configuration": configuration} in seen
            seen.append(event["id"])
            announced += event.get("children", ())
        assert [each for each in announced if each not in seen] == []
        assert [event for event in self.events if "lastMessage" in event] == self.events[-1:]

    def all(self, kind, **fields):
        found = (e for e in self.events if kind in e["id"] and fields.items() <= e["id"][kind].items())
        return [event.get(PAYLOADS.get(kind, kind), event.get("aborted")) for event in found]

    def one(self, kind, **fields):
        (found,) = self.all(kind, **fields)
        return found

    def files(self, label):
        def members(holder):
            for part in holder.get("fileSets", ()):
                yield from self.one("namedSet", **part).get("files", ())
                yield from members(self.one("namedSet", **part))

        groups = self.one("targetCompleted", label=label).get("outputGroup", ())
        return {group["name"]: {file["name"]: file for file in members(group)} for group in groups}

    @property
    def exit_code(self):
        return self.one("buildFinished")["exitCode"]

    @property
    def shown(self):
        return "".join(progress.get("stderr", "") for progress in self.all("progress"))


def read(file):
    return Path(unquote(file["uri"].removeprefix("file://"))).read_text()


def genrule(name, command="echo > $@", more=""):
    return f"genrule(name = {name!r}, outs = ['{name}.out'], cmd = {command!r}, {more})\n"


def test_a_build(workspace):
    workspace.write({
        ".pybuildrc": "build --define a=b\n",
        "a b.txt": "source",
        "r.bzl": """
            def _r(ctx):
                tree, link = ctx.actions.declare_directory("tree"), ctx.actions.declare_symlink("link")
                more = ctx.actions.declare_file("more")
                ctx.actions.run_shell(outputs = [tree], command = "echo x > %s/x" % tree.path)
                ctx.actions.symlink(output = link, target_path = "nowhere")
                ctx.actions.write(more, "more")
                files = depset([tree], transitive = [depset([link])])
                return [DefaultInfo(files = files), OutputGroupInfo(more = depset([more]))]
            r = rule(_r)
        """,
        "BUILD": "load(':r.bzl', 'r')\nr(name = 'r')\n" + genrule("g", "echo g > $@", "tags = ['t']")
        + "alias(name = 'other', actual = 'g')\nfilegroup(name = 'f', srcs = ['a b.txt'])\n",
    })  # fmt: skip
    flags = [f"--invocation_id={UUID}", "--build_metadata=ROLE=CI", "--workspace_status_command=echo SHA 1"]
    said = workspace.build(FLAG, "-k", *flags, "--output_groups=+more", "//:all").err
    stream = Stream(workspace)
    assert {"uuid": UUID, "command": "build"}.items() <= stream.one("started").items()
    assert stream.one("buildMetadata") == {"metadata": {"ROLE": "CI"}}
    assert {"key": "SHA", "value": "1"} in stream.one("workspaceStatus")["item"]
    options = stream.one("optionsParsed")
    assert "--keep_going" in options["explicitCmdLine"]
    assert "--define=a=b" in set(options["cmdLine"]) - set(options["explicitCmdLine"])
    assert stream.one("configuration")["makeVariable"]["a"] == "b"
    assert stream.one("targetConfigured", label="//:g") == {"targetKind": "genrule rule", "tag": ["t"]}
    assert stream.one("targetConfigured", label="//:other") == {"targetKind": "alias rule"}
    output = stream.files("//:other")["default"]["g.out"]
    assert (read(output), output["digest"], output["length"]) == (
        "g\n",
        hashlib.sha256(b"g\n").hexdigest(),
        "2",
    )
    assert output["pathPrefix"][::2] == ["pybuild-out", "bin"]
    assert read(stream.files("//:f")["default"]["a b.txt"]) == "source"
    groups = stream.files("//:r")
    assert (read(groups["default"]["tree/x"]), read(groups["more"]["more"])) == ("x\n", "more")
    assert groups["default"]["link"]["symlinkTargetPath"] == "nowhere"
    assert (stream.exit_code, stream.shown) == ({"name": "SUCCESS"}, said)
    assert {"name": "linux-sandbox", "count": 2} in stream.one("buildMetrics")["actionSummary"]["runnerCount"]

    workspace.build(FLAG, "--nobuild", "//:g")
    assert Stream(workspace).one("targetCompleted") == {"reason": "NO_BUILD"}


def test_tests(workspace):
    workspace.write({
        "pass.sh": """
            #!/bin/sh
            touch $TEST_SHARD_STATUS_FILE
            echo shard $TEST_SHARD_INDEX
            echo x > $TEST_UNDECLARED_OUTPUTS_DIR/x
        """,
        "fail.sh": "#!/bin/sh\necho no; exit 5",
        "BUILD": """
            sh_test(name = "pass", srcs = ["pass.sh"], shard_count = 2, size = "small")
            sh_test(name = "fail", srcs = ["fail.sh"])
            sh_test(name = "windows", srcs = ["pass.sh"], target_compatible_with = ["@platforms//os:windows"])
            test_suite(name = "suite", tests = ["pass"])
        """,
    })  # fmt: skip
    workspace.test(FLAG, "--flaky_test_attempts=2", "--runs_per_test=fail@2", "//:all", code=3)
    stream = Stream(workspace)
    assert stream.exit_code == {"name": "TESTS_FAILED", "code": 3}
    assert stream.one("pattern") == {
        "testSuiteExpansions": [{"suiteLabel": "//:suite", "testLabels": ["//:pass"]}]
    }
    assert stream.one("targetCompleted", label="//:windows")["reason"] == "SKIPPED"
    assert stream.one("targetCompleted", label="//:pass")["tag"] == ["small", "short", "noflaky", "nolocal"]
    result = stream.one("testResult", label="//:pass", shard=2, run=1, attempt=1)
    files = {file["name"]: read(file) for file in result["testActionOutput"]}
    assert (result["status"], files["test.log"], files["test.outputs/x"]) == ("PASSED", "shard 1\n", "x\n")
    assert "<testsuites" in files["test.xml"] and "cachedLocally" not in result
    attempts = stream.all("testResult", label="//:fail", run=2)
    assert [(each["status"], read(each["testActionOutput"][0])) for each in attempts] == [
        ("FAILED", "no\n")
    ] * 2
    assert attempts[-1]["executionInfo"] == {"strategy": "linux-sandbox", "exitCode": 5}
    summary = stream.one("testSummary", label="//:fail")
    counts = [summary[name] for name in ("overallStatus", "totalRunCount", "runCount", "attemptCount")]
    assert (counts, len(summary["failed"])) == (["FAILED", 4, 2, 2], 4)

    workspace.test(FLAG, "--flaky_test_attempts=2", "//:suite")
    stream = Stream(workspace)
    assert [result["cachedLocally"] for result in stream.all("testResult")] == [True, True]
    assert {"overallStatus": "PASSED", "totalNumCached": 2}.items() <= stream.one("testSummary").items()


def test_failures(workspace):
    workspace.write({
        "BUILD": genrule("bad", "echo oops; exit 3") + genrule("good")
        + genrule("after", more="srcs = ['bad']"),
        "wrong/BUILD": genrule("x", more="srcs = ['//:absent']") + genrule("y"),
        "broken/BUILD": "(",
    })  # fmt: skip
    workspace.fails(FLAG, "-k", "//:all", "//wrong:x", "//broken:all")
    stream = Stream(workspace)
    action = stream.one("actionCompleted", label="//:bad")
    assert (action["type"], action["exitCode"], read(action["stderr"])) == ("Genrule", 3, "oops\n")
    assert stream.one("targetCompleted", label="//:after") == {"failureDetail": action["failureDetail"]}
    assert stream.one("targetCompleted", label="//:good")["success"]
    assert stream.one("targetConfigured", label="//wrong:x")["reason"] == "ANALYSIS_FAILURE"
    assert stream.one("patternSkipped", pattern=["//broken:all"])["reason"] == "LOADING_FAILURE"
    assert stream.exit_code == {"name": "BUILD_FAILURE", "code": 1}

    workspace.fails(FLAG, "//:good", "//wrong:all")
    stream = Stream(workspace)
    assert "absent" in stream.one("targetConfigured", label="//wrong:x")["description"]
    # The first was built before, but not by this command.
    assert stream.one("targetCompleted", label="//:good") == {"reason": "INCOMPLETE"}
    assert stream.one("targetConfigured", label="//wrong:y") == {"reason": "INCOMPLETE"}

    for pattern in ("//broken:all", "//a/...:b"):
        workspace.fails(FLAG, pattern)
        assert Stream(workspace).one("pattern")["reason"] == "LOADING_FAILURE"


@pytest.mark.parametrize("words", [["--nosuch"], ["-j", "x"], ["--target_pattern_file=absent"], ["-k"]])
def test_a_bad_command_line_leaves_no_earlier_stream(workspace, words):
    workspace.write({".pybuildrc": f"build {FLAG}", FILE: "of an earlier build", "inner/BUILD": ""})
    said = workspace.test(*words, code=2, cwd="inner").err
    stream = Stream(workspace)
    assert (stream.exit_code, stream.shown) == ({"name": "COMMAND_LINE_ERROR", "code": 2}, said)


@pytest.mark.parametrize(
    ("line", "word"),
    [("", "--config=absent"), ("", "--flag_alias=bad"), ("", "--announce_rc=2"), ("import absent.rc", "-k")],
)
def test_nor_does_a_mistake_in_gathering_the_flags(workspace, line, word):
    workspace.write({".pybuildrc": f"{line}\nbuild {FLAG}", FILE: "of an earlier build"}).build(word, code=2)
    assert Stream(workspace).exit_code["code"] == 2


def test_a_command_that_writes_none_says_so_if_the_flag_is_typed(workspace):
    assert workspace.write({".pybuildrc": f"build {FLAG}"}).pybuild("info").err == ""
    said = workspace.pybuild("info", FLAG, "--profile", "trace.json").err
    assert "'info' writes no --build_event_json_file" in said and "writes no --profile" in said


@pytest.mark.parametrize("name", [".pybuildrc", ".bazelrc"])
def test_no_secret_of_an_rc_file_is_in_it_or_on_the_terminal(workspace, name):
    workspace.write({"a.sh": "#!/bin/sh\n", "BUILD": "sh_test(name = 'a', srcs = ['a.sh'])"})
    for flags in (
        "--remote_header=k=hush --config=absent  # was hush",
        "--remote_header='k=hush",
        "--remote_header=hush",
        '--remote_header="Authorization: Bearer hush"',
        "--remote_header=Authorization=Bearer hush",
        "--remote_header \\\n  k=hush --jobs=many",
        "--repo_env=INDEX=http://localhost/simple?token=hush",
        "--remote_cache=me:hush@localhost:1 --remote_cache=http://localhost:1/t/hush --remote_cache=",
        "--test_arg=--password --test_arg=hush --test_arg --token --test_arg hush",
        "-k\n--remote_header=k=hush",
    ):
        workspace.write({name: f"test {flags}".encode()})
        said = workspace.test(FLAG, "--announce_rc", "//:a", code=None).err
        assert "hush" not in said + Stream(workspace).text, flags


def test_a_file_that_cannot_be_written(workspace):
    workspace.write({"BUILD": genrule("a")})
    result = workspace.build("--build_event_json_file=absent/events.json", "//:a", code=36)
    assert (result.err.count("cannot write --build_event_json_file"), result.ran) == (1, [])
    result = workspace.build("--build_event_json_file=/dev/full", "//:a", code=36)
    assert ("No space left" in result.err, result.ran) == (True, ["//:a"])


def test_results_come_while_the_build_runs_and_outlast_ctrl_c(workspace):
    workspace.write({
        "quick.sh": "#!/bin/sh\n",
        "slow.sh": "#!/bin/sh\nsleep 100",
        "BUILD": "[sh_test(name = name, srcs = [name + '.sh']) for name in ('quick', 'slow')]",
        FILE: "",
    })  # fmt: skip

    def interrupt():
        try:
            wait_until(lambda: '"status":"PASSED"' in (workspace.root / FILE).read_text())
        finally:
            workspace.interrupted.set()

    thread = threading.Thread(target=interrupt)
    thread.start()
    workspace.test(FLAG, "-j2", "//:all", code=8)
    thread.join()
    stream = Stream(workspace)
    assert stream.one("testSummary", label="//:quick")["overallStatus"] == "PASSED"
    assert stream.one("testSummary", label="//:slow") == {"reason": "USER_INTERRUPTED"}
    assert stream.exit_code == {"name": "INTERRUPTED", "code": 8}


def test_no_secret_is_in_it(workspace):
    """Bazel hides only the arguments of `run`."""
    workspace.write({
        ".pybuildrc": "build --remote_header x-id=hush-1 --repo_env=MIRROR=https://me:hush-2@example.invalid\n",
        "a.sh": "#!/bin/sh\n",
        "BUILD": genrule("a", "echo $$MY_TOKEN; exit 1") + "sh_binary(name = 'b', srcs = ['a.sh'])",
    })  # fmt: skip
    flags = [
        "--action_env=MY_TOKEN", "--action_env=PASSWORD=hush'3", "--define=API_KEY=hush-4", "--subcommands",
        "--build_metadata=SECRET=hush-5", "--workspace_status_command=echo AUTH $OTHER",
        "--remote_proxy=me:hush-6@localhost",
    ]  # fmt: skip
    assert "hush-7-long" in workspace.fails(
        FLAG, *flags, "//:a", env={"MY_TOKEN": "hush-7-long", "OTHER": "hush"}
    )
    stream = Stream(workspace)
    assert "MY_TOKEN=<hidden " in stream.shown
    assert "hush" not in stream.text + read(stream.one("actionCompleted")["stderr"])
    workspace.pybuild("run", FLAG, "//:b", "--", "hush-8")
    stream = Stream(workspace)
    assert stream.one("unstructuredCommandLine")["args"][-2:] == ["//:b", "REDACTED"]
    assert "hush" not in stream.text


def test_each_typed_target_is_a_configuration(workspace):
    setting = "config_setting(name = 'llvm', values = {'target.kind': 'llvm'})\n"
    workspace.write({"BUILD": setting + genrule("a", more="srcs = select({'llvm': []})")})
    workspace.fails(FLAG, "-k", "--target=llvm", "--target=opencl", "//:a")
    outcomes = Stream(workspace).all("targetCompleted", label="//:a")
    assert [each.get("reason", each.get("success")) for each in outcomes] == ["ANALYSIS_FAILURE", True]


def test_a_new_process_writes_it_from_a_stored_analysis_and_has_no_quick_answer(workspace):
    workspace = OneCommand(workspace.write({"BUILD": genrule("a", more="tags = ['old']")}))
    argv = ["build", FLAG, "//:a"]
    workspace.build("//:a")
    workspace.restart()
    workspace.pybuild(*argv)
    first = Stream(workspace)
    assert end_with_a_record(workspace, argv) and Stream(workspace).text == first.text
    workspace.pybuild(*argv)
    assert not workspace._session._has_analyzed
    again = Stream(workspace)
    assert (again.files("//:a"), again.one("targetConfigured")) == (
        first.files("//:a"),
        first.one("targetConfigured"),
    )
    assert again.one("started")["uuid"] != first.one("started")["uuid"]
    workspace.write({"BUILD": genrule("a", more="tags = ['new']")}).pybuild(*argv)
    assert Stream(workspace).one("targetConfigured")["tag"] == ["new"]
    workspace.restart()


def test_watch_follows_the_pattern_file_and_writes_a_stream_for_each_build(workspace):
    workspace.write({"BUILD": genrule("a") + genrule("b"), "patterns": "//:a"})
    command = workspace.command("build", FLAG, "--watch", "--target_pattern_file=patterns")
    with subprocess.Popen(command, cwd=workspace.root, env=workspace.env, stderr=subprocess.PIPE) as watching:
        try:
            next(line for line in watching.stderr if line.startswith(b"Watching"))
            assert list(Stream(workspace).files("//:a")["default"]) == ["a.out"]
            workspace.write({"next": "//:b"}).root.joinpath("next").replace(workspace.root / "patterns")
            next(line for line in watching.stderr if line.startswith(b"Watching"))
        finally:
            watching.send_signal(signal.SIGINT)
    stream = Stream(workspace)
    assert (list(stream.files("//:b")["default"]), stream.exit_code) == (["b.out"], {"name": "SUCCESS"})
