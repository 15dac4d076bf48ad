"""How often `pybuild test --baseline` fails unchanged kernels, and how often it catches slowed ones.

python benchmarks/false_alarms.py [TRIALS]

Each command gives the tests another variable. So nothing is cached, and the rule that a test with the
same inputs has not regressed never applies: what is measured is the treatment of noise.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from pybuild.testing.comparison import TIMING_TOLERANCE

KERNELS = """\
#include <stdlib.h>

// PERCENT=150 makes every kernel do half as much again.
static int work(int amount) {
  static int percent;
  if (!percent) percent = atoi(getenv("PERCENT"));
  return (long)amount * percent / 100;
}
void latency(volatile float* y) {
  for (int i = work(100); i--;) y[0] = y[0] * 0.5f;
}
void saxpy(float* y) {
  for (int r = work(20); r--;) for (int i = 0; i < 2048; ++i) y[i] = 2 * y[i + 2048] + y[i];
}
void matmul(float* y) {
  for (int r = work(2); r--;)
    for (int i = 0; i < 64; ++i) for (int j = 0; j < 64; ++j) for (int k = 0; k < 64; ++k)
      y[i * 64 + j] += y[4096 + i * 64 + k] * y[8192 + k * 64 + j];
}
void stream(volatile float* y) {
  for (int r = work(2); r--;) for (int i = 0; i < 1 << 20; i += 16) y[i] = y[i];
}
"""
# Each with its buffer's size and its calls.
SHAPES = {"latency": (1, 2000), "saxpy": (4096, 500), "matmul": (12288, 50), "stream": (1 << 20, 20)}
BUILD = f"""\
load("@pybuild//rules:defs.bzl", "jit_scratch", "jit_test")

[
    jit_test(
        name = name,
        srcs = ["kernels.c"],
        entry = name,
        arguments = [jit_scratch("y", "f32", [size])],
        repeat = calls,
    )
    for name, (size, calls) in {SHAPES}.items()
]
"""
GATED = ("min_us", "median_us")


def pybuild(root: Path, *words: str) -> None:
    ran = subprocess.run([sys.executable, "-m", "pybuild", *words], cwd=root, capture_output=True, text=True)
    assert ran.returncode in (0, 3), ran.stderr


def test(root: Path, report: str, *flags: str, percent: int = 100) -> list[dict]:
    variables = (f"--test_env=PERCENT={percent}", f"--test_env=COMMAND={os.urandom(4).hex()}")
    pybuild(root, "test", "//...", f"--report={report}", *variables, *flags)
    tests: list[dict] = json.loads((root / report / "report.json").read_text())["tests"]
    return tests


def first_run_is_slower(before: dict, after: dict) -> bool:
    """What a comparison of one run with one run would say."""
    old, new = ({each["name"]: each["value"] for each in test["metrics"]} for test in (before, after))
    return any(new[name] > old[name] + TIMING_TOLERANCE.around(old[name]) for name in GATED)


def main(trials: int = 25) -> None:
    failed: Counter[str] = Counter()
    loads = []
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        registry = f"common --registry={root.as_uri()}\n"
        for name, text in {
            "MODULE.bazel": "",
            ".pybuildrc": registry,
            "BUILD": BUILD,
            "kernels.c": KERNELS,
        }.items():
            (root / name).write_text(text)
        try:
            for _ in range(trials):
                test(root, "one", "-j1")
                before = test(root, "five", "--timing_runs=5")
                rows = {
                    "unchanged, --timing_runs=5": test(root, "now", "--baseline=five"),
                    "unchanged, --timing_runs=1": test(root, "now", "--baseline=one"),
                    "twice the work": test(root, "now", "--baseline=five", percent=200),
                }
                for name, tests in rows.items():
                    failed[name] += sum(each["status"] == "FAILED" for each in tests)
                plain = map(first_run_is_slower, before, rows["unchanged, --timing_runs=5"])
                failed["unchanged, one run against one run"] += sum(plain)
                loads.append(os.getloadavg()[0])
        finally:
            pybuild(root, "clean", "--expunge")
            pybuild(root, "shutdown")
    print(f"Load average: {min(loads):.1f} to {max(loads):.1f}, median {statistics.median(loads):.1f}")
    for name, count in failed.items():
        print(f"{name}: {count} of {trials * len(SHAPES)} comparisons fail")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
