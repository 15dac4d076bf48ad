"""The CPU time that depending on wheels adds to each run of a test.

Run from the repository's root: python -m benchmarks.packages [REQUIREMENTS_FILE PACKAGE...]
The default is numpy, as examples/python_kernel pins it. Each package is imported by its own name.
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.sandbox import cpu_of

ROUNDS = 3
RUNS = 20
MODULE = """\
pip = use_extension("@rules_python//python/extensions:pip.bzl", "pip")
pip.parse(hub_name = "pypi", python_version = "3.12", requirements_lock = "//:requirements.txt")
use_repo(pip, "pypi")
"""
BUILD = """\
py_test(name = "alone", srcs = ["empty.py"], main = "empty.py")
py_test(name = "depending", srcs = ["empty.py"], main = "empty.py", deps = {deps})
py_test(name = "importing", srcs = ["importing.py"], deps = {deps})
"""


def main(requirements: str = "examples/python_kernel/requirements.txt", *packages: str) -> None:
    packages = packages or ("numpy",)
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        shutil.copy(requirements, root / "requirements.txt")
        (root / "MODULE.bazel").write_text(MODULE)
        (root / "BUILD").write_text(BUILD.format(deps=[f"@pypi//{name}" for name in packages]))
        (root / "empty.py").touch()
        (root / "importing.py").write_text(f"import {', '.join(packages)}\n")
        try:
            measure(root)
        finally:
            pybuild(root, "clean", "--expunge")


def pybuild(root: Path, *arguments: str) -> None:
    command = [sys.executable, "-P", "-m", "pybuild", *arguments]
    subprocess.run(
        command, cwd=root, env={**os.environ, "PYBUILD_NODAEMON": "1"}, check=True, capture_output=True
    )


def measure(root: Path) -> None:
    def test(name: str, runs: int) -> float:
        flags = ["--nocache_test_results", f"--runs_per_test={runs}", "--jobs=1", f"--registry={root}"]
        return cpu_of(lambda: pybuild(root, "test", f":{name}", *flags))

    test("importing", 1)
    runfiles = root / "pybuild-bin/importing.runfiles"
    (environment,) = (path.resolve() for path in runfiles.glob("pybuild+environment_*"))
    wheels = list(runfiles.glob("*/pybuild-wheel.json"))
    files = sum(len(names) for _, _, names in os.walk(environment))
    print(f"{len(wheels)} wheels; {files} files with the interpreter's")

    def bare(script: str) -> float:
        command = [environment / "bin/python3", "-B", root / script]
        return cpu_of(lambda: [subprocess.run(command, env={}, check=True) for _ in range(RUNS)]) / RUNS

    samples: dict[str, list[float]] = {}
    for _ in range(ROUNDS):
        for name in "alone", "depending", "importing":
            once = test(name, 1)
            samples.setdefault(f"{name}: a new process that runs it once", []).append(once)
            samples.setdefault(f"{name}: each further run", []).append((test(name, 1 + RUNS) - once) / RUNS)
        for script in "empty.py", "importing.py":
            samples.setdefault(f"{script}, with no pybuild", []).append(bare(script))
    for name, seconds in samples.items():
        print(f"{name:<45} {1000 * statistics.median(seconds):7.1f} ms")


if __name__ == "__main__":
    main(*sys.argv[1:])
