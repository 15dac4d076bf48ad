"""--baseline: figures against those of an earlier report."""

import json
import shlex
import subprocess
from pathlib import Path

import pytest

RELEASED_REPORT = Path(__file__).parent / "data/report_1b99676.json"


def reporting(figures):
    text = "".join(f"{name}\t{value}\n" for name, value in figures.items())
    return f'printf %s {shlex.quote(text)} >"$TEST_METRICS_FILE"'


def compare(workspace, *flags, baseline="main", **options):
    """The command's result, and each figure's verdict and note."""
    result = workspace.test("//...", f"--baseline={baseline}", "--report=now", *flags, **options)
    tests = json.loads((workspace.root / "now/report.json").read_text())["tests"]
    return result, {c["name"]: (c["verdict"], c["note"]) for test in tests for c in test["changes"]}


def runs(result):
    return result.err.count("] Testing //:t")


@pytest.fixture
def timed(tmp_path, scripts):
    """Declares a test that reports these times, one for each run."""

    def declare(*times):
        (tmp_path / "times").write_text("".join(f"{time}\n" for time in times))
        script = f"""printf 'median_us\\t%s\\n' "$(head -1 {tmp_path}/times)" >"$TEST_METRICS_FILE" """
        scripts(t=(f"{script}; sed -i 1d {tmp_path}/times # {times}", 'tags = ["no-sandbox"]'))

    return declare


def test_a_kernel_that_is_slowed_on_purpose_fails(workspace):
    build = """
        load("@pybuild//rules:defs.bzl", "jit_output", "jit_test")
        jit_test(
            name = "t",
            srcs = ["kernel.c"],
            entry = "spin",
            arguments = [jit_output("y", "i32", [1], expected = 0)],
            repeat = 20,
        )
    """
    kernel = "void spin(volatile int* y) { for (int i = 0; i < %d; ++i) *y = 0; }"
    workspace.share_cache().write({"BUILD": build, "kernel.c": kernel % 10_000})
    workspace.test("//...", "--report=main", "--timing_runs=3")
    assert compare(workspace)[1]["median_us"][0] in ("unchanged", "within tolerance")

    result, changes = compare(workspace.write({"kernel.c": kernel % 1_000_000}), code=3)
    assert changes["median_us"] == ("regressed", "best of 5 against 3")
    assert changes["max_us"][0] != "regressed" and changes["y.max_error"][0] == "unchanged"
    assert "median_us regressed: " in result.err
    assert "median_us regressed" in (workspace.root / "now/report.xml").read_text()
    assert '<span class="move bad"' in (workspace.root / "now/report.html").read_text()
    compare(workspace, code=3)


def test_each_figure_moves_its_own_way(workspace, scripts):
    moves = {
        "accuracy": (90, 80, "regressed"),
        "top5.accuracy": (90, 95, "improved"),
        "batch_size": (32, 64, "moved"),
        "GB/s": (100, 50, "regressed"),
        "items_per_ms": (100, 200, "improved"),
        "idle_ms": (10, 90, "moved"),
        "a.hits": (5, 4, "regressed"),
        "b.hits": (5, 4, "improved"),
        "y.max_error": (0, 1e-9, "regressed"),
        "code_bytes": (1000, 1005, "within tolerance"),
        "sm_80.add.registers": (32, 16, "improved"),
        "loss": (0.5, "nan", "regressed"),
        "images_per_s": (100, 50, "regressed"),
        "wall_s": (100, 50, "improved"),
        "min_us": (10, 12, "within tolerance"),
        "max_us": (10, 90, "moved"),
        "widgets": (1, 2, "moved"),
        "gadgets": (1, 2, "regressed"),
        "backend": ("a", "<b>", "moved"),
        "old": (1, None, "gone"),
        "recent": (None, 1, "new"),
    }

    def declare(side):
        figures = {name: move[side] for name, move in moves.items() if move[side] is not None}
        ways = {"loss": "lower", "idle_ms": "neither", "*.hits": "higher", "b.hits": "lower"}
        scripts(t=(reporting(figures), f'metric_limits = {{"gadgets": "< 9"}}, metric_directions = {ways}'))

    declare(0)
    workspace.test("//...", "--report=main")
    declare(1)
    result, changes = compare(workspace, code=3)
    assert {name: verdict for name, (verdict, _) in changes.items()} == {n: m[2] for n, m in moves.items()}
    assert "accuracy regressed: 90 -> 80, and its tolerance is 1%" in result.err
    assert "says which way is better: batch_size (32 -> 64), widgets (1 -> 2)\n" in result.err
    assert "<td>&lt;b&gt;</td>" in (workspace.root / "now/report.html").read_text()

    flags = [f"--metric_tolerance={text}" for text in ("100%", "accuracy=9", "*.max_error=1e-6")]
    changes = compare(workspace, *flags, code=3)[1]
    assert [name for name, (verdict, _) in changes.items() if verdict == "regressed"] == ["accuracy", "loss"]


def test_one_slow_run_is_noise_and_five_are_not(workspace, timed):
    timed(10, 12, 11)
    assert runs(workspace.test("//...", "--report=main", "--timing_runs=3")) == 3
    timed(40, 30, 14.9)
    result, changes = compare(workspace)
    assert (runs(result), changes["median_us"][0]) == (3, "within tolerance")
    timed(40, 30, 15.1, 16, 17)
    result, changes = compare(workspace, code=3)
    assert (runs(result), changes["median_us"][0]) == (5, "regressed")


def test_a_test_whose_inputs_are_the_same_has_not_regressed(workspace, scripts):
    scripts(t=reporting({"median_us": 50}))
    workspace.test("//...", "--report=main")
    report = workspace.root / "main/report.json"
    report.write_text(report.read_text().replace('"value": 50', '"value": 5'))
    result, changes = compare(workspace, "--nocache_test_results")
    assert changes["median_us"] == ("moved", "the test and its inputs are the same") and runs(result) == 1


def test_a_timing_that_was_taken_beside_another_test_is_not_used(workspace, scripts, tmp_path):
    def declare(time):
        folder = tmp_path / str(time)
        meet = f"mkdir -p {folder}; touch {folder}/%s; until [[ -e {folder}/%s ]]; do sleep 0.01; done"
        local = 'tags = ["no-sandbox"]'
        scripts(
            t=(f"{meet % ('t', 'u')}; {reporting({'median_us': time})}", local), u=(meet % ("u", "t"), local)
        )

    declare(1)
    workspace.test("//...", "-j2", "--report=crowded")
    # That it was not alone is cached with it.
    workspace.pybuild("clean")
    assert runs(workspace.test("//...", "--report=main", "--timing_runs=1")) == 1
    declare(100)
    verdict, note = compare(workspace, "-j2", baseline="crowded")[1]["median_us"]
    assert verdict == "not compared" and "not timed alone" in note
    assert compare(workspace, code=3)[1]["median_us"] == ("regressed", "best of 5 against 1")


def test_a_timing_from_another_processor_or_device_is_not_compared(workspace, scripts):
    workspace.write({"cpuinfo": "model name : Other\ncpu family : 6\nmodel : 85\n"})
    elsewhere = {"PYBUILD_CPUINFO": str(workspace.root / "cpuinfo")}
    scripts(t=reporting({"median_us": 1, "device": "gfx900"}))
    workspace.test("//...", "--report=main", env=elsewhere)
    scripts(t=reporting({"median_us": 100, "device": "gfx900"}))
    verdict, note = compare(workspace)[1]["median_us"]
    assert verdict == "not compared" and "timed on Other (6/85) with gfx900, not on" in note
    # The cached result is from this processor, so the other one times it again.
    assert compare(workspace, env=elsewhere, code=3)[1]["median_us"][0] == "regressed"
    scripts(t=reporting({"median_us": 100, "device": "gfx90a"}))
    assert compare(workspace, env=elsewhere)[1]["median_us"][0] == "not compared"


def test_a_report_of_the_first_release_is_a_baseline_and_no_field_is_lost(workspace, scripts):
    figures = {"accuracy": 85, "median_us": 400, "y.max_error": 0, "backend": "cpu"}
    scripts(model=reporting(figures), broken=reporting({"accuracy": 1}))
    result, changes = compare(workspace, baseline=RELEASED_REPORT, code=3)
    assert "accuracy regressed: 91.5 -> 85" in result.err and "1 passed, 1 failed" in result.err
    assert changes["median_us"][0] == "not compared" and changes["backend"][0] == "unchanged"

    def fields(value, path=""):
        if isinstance(value, list):
            return {field for item in value for field in fields(item, path)}
        if not isinstance(value, dict) or path == ".counts":
            return {path}
        return {path}.union(*(fields(item, f"{path}.{name}") for name, item in value.items()))

    old, new = (
        json.loads(path.read_text()) for path in (RELEASED_REPORT, workspace.root / "now/report.json")
    )
    assert fields(old) <= fields(new) and old["format_version"] == new["format_version"]


def test_a_report_may_be_its_own_baseline_however_it_was_saved(workspace, scripts):
    scripts(t=reporting({"accuracy": 90}))
    workspace.test("//...", "--report=now")
    report = workspace.root / "now/report.json"
    report.write_bytes(b"\xef\xbb\xbf" + report.read_bytes().replace(b"\n", b"\r\n"))
    scripts(t=reporting({"accuracy": 80}))
    compare(workspace, baseline="now/report.json", code=3)
    compare(workspace, baseline="now", code=3)
    # That is how a regression is accepted.
    workspace.test("//...", "--report=now")
    assert compare(workspace, baseline="now")[1]["accuracy"][0] == "unchanged"


@pytest.mark.parametrize("between", ["fails", "is skipped", "does not build", "is left out", "does not load"])
def test_a_report_hands_on_the_figures_of_a_test_that_did_not_pass(workspace, scripts, between):
    scripts(t=reporting({"accuracy": 90}))
    workspace.test("//...", "--report=now")
    scripts(
        "broken(" if between == "does not load" else "",
        t={
            "fails": "false",
            "is skipped": "exit 77",
            "does not build": ("true", 'data = ["//nowhere"]'),
        }.get(between, ("true", 'tags = ["manual"]')),
    )
    for _ in range(2):
        compare(workspace, baseline="now", code=None)
    scripts(t=reporting({"accuracy": 80}))
    assert "accuracy regressed: 90 -> 80" in compare(workspace, baseline="now", code=3)[0].err
    scripts(t=reporting({"accuracy": 95}))
    compare(workspace, baseline="now")
    assert json.loads((workspace.root / "now/report.json").read_text())["kept_figures"] == []


def test_a_slowed_timing_does_not_become_the_baseline(workspace, scripts):
    scripts(t=reporting({"median_us": 1, "device": "gfx900"}))
    workspace.test("//...", "--report=now")
    scripts(t=reporting({"median_us": 100, "device": "gfx900"}))
    assert compare(workspace, "--run_under=env", baseline="now")[1]["median_us"][0] == "not compared"
    assert compare(workspace, baseline="now", code=3)[1]["median_us"] == ("regressed", "best of 5 against 1")


def test_a_figure_with_no_direction_is_named_until_it_has_one(workspace, scripts):
    scripts(t=reporting({"loss": 1, "latency": 1}))
    workspace.test("//...", "--report=now")
    worse = reporting({"loss": "nan", "latency": 9})
    scripts(t=worse)
    for _ in range(2):
        said = compare(workspace, "--test_summary=none", baseline="now")[0].err
        assert "WARNING: //:t: these figures moved" in said and "loss (1 -> nan), latency (1 -> 9)" in said
    scripts(t=(worse, 'metric_directions = {"loss": "lower", "latency": "neither"}'))
    for _ in range(2):
        result = compare(workspace, baseline="now", code=3)[0]
        assert "loss regressed" in result.err and "WARNING" not in result.err and not result.ran
        workspace.restart()


def test_a_bad_direction_is_an_error_at_its_target(workspace, scripts):
    scripts(t=("true", 'metric_directions = {"loss": "down"}'))
    errors = workspace.test(code=1).err
    assert "BUILD:2" in errors and "metric_directions: 'down' is no direction for 'loss'" in errors


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "cannot read the baseline: No such file"),
        ('{\n"format_version": 1,', "old.json:2: the baseline is not JSON"),
        ('{"format_version": 2}', "has the format 2"),
        ('{"format_version": 1, "tests": [{}]}', "lacks the field 'label'"),
        ("[]", "is not a report"),
    ],
)
def test_a_bad_baseline_is_refused_before_anything_runs(workspace, scripts, text, message):
    scripts(t="true")
    workspace.write({"old.json": text} if text else {})
    result = workspace.test("//...", "--baseline=old.json", code=2)
    assert message in result.err and not result.ran


@pytest.mark.parametrize("flag", ["--run_under=env", "--collect_code_coverage"])
def test_a_slowed_timing_is_no_baseline(workspace, scripts, flag):
    scripts(t=reporting({"median_us": 100, "accuracy": 90}))
    workspace.share_cache().test("//...", "--report=main", flag)
    scripts(t=reporting({"median_us": 50, "accuracy": 80}))
    result, changes = compare(workspace, code=3)
    assert changes["median_us"][0] == "not compared" and "slowed the baseline" in changes["median_us"][1]
    assert changes["accuracy"][0] == "regressed" and "1 timing could not be compared" in result.err


def test_a_report_hands_on_a_figure_that_a_filtered_run_left_out(workspace, scripts):
    script = "[[ $TESTBRIDGE_TEST_ONLY ]] || %s"
    scripts(t=script % reporting({"accuracy": 90}))
    workspace.test("//...", "--report=now")
    scripts(t=script % reporting({"accuracy": 80}))
    assert compare(workspace, "--test_filter=other", baseline="now")[1]["accuracy"][0] == "gone"
    assert compare(workspace, baseline="now", code=3)[1]["accuracy"][0] == "regressed"


def test_a_report_hands_on_the_timings_of_each_processor(workspace, scripts):
    workspace.write({"cpuinfo": "model name : Other\ncpu family : 6\nmodel : 85\n"})
    elsewhere = {"PYBUILD_CPUINFO": str(workspace.root / "cpuinfo")}
    scripts(t=reporting({"median_us": 1}))
    workspace.test("//...", "--report=now")
    scripts(t=reporting({"median_us": 100}))
    assert compare(workspace, baseline="now", env=elsewhere)[1]["median_us"][0] == "not compared"
    changes = compare(workspace, "--nocache_test_results", baseline="now", code=3)[1]
    assert changes["median_us"] == ("regressed", "best of 5 against 1")
    scripts(t=reporting({"median_us": 1000}))
    assert "100 -> 1000" in compare(workspace, baseline="now", env=elsewhere, code=3)[0].err


def test_a_slow_run_with_the_same_inputs_does_not_become_the_baseline(workspace, scripts):
    scripts(t=reporting({"median_us": 50}))
    workspace.test("//...", "--report=now")
    report = workspace.root / "now/report.json"
    report.write_text(report.read_text().replace('"value": 50', '"value": 5'))
    assert compare(workspace, "--nocache_test_results", baseline="now")[1]["median_us"][0] == "moved"
    scripts(t=reporting({"median_us": 40}))
    assert "5 -> 40" in compare(workspace, baseline="now", code=3)[0].err


def test_a_released_report_with_coverage_gives_no_timing(workspace, scripts):
    scripts(t=reporting({"median_us": 50}))
    changes = compare(workspace, baseline=RELEASED_REPORT.with_name("coverage_report_48ba6ef.json"))[1]
    assert changes["median_us"] == ("not compared", "coverage slowed the baseline")


def test_watch_follows_a_baseline_that_moves(workspace, scripts):
    scripts(t=reporting({"accuracy": 80}))
    workspace.test("//...", "--report=now")
    scripts(t=reporting({"accuracy": 90}))
    command = workspace.command("test", "//...", "--watch", "--baseline=now", "--report=now")
    options = {"cwd": workspace.root, "env": workspace.env, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **options) as watching:
        try:
            next(line for line in watching.stderr if "Watching" in line)
            workspace.write({"t.new": f"#!/bin/bash\n{reporting({'accuracy': 85})}\n"})
            (workspace.root / "t.new").replace(workspace.root / "t.sh")
            assert "90 -> 85" in next(line for line in watching.stderr if "-> 85" in line)
        finally:
            watching.terminate()
