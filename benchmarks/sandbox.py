"""The CPU time that the sandbox adds to a tiny action, against a bare spawn and bubblewrap.

Run from the repository's root: python -m benchmarks.sandbox
"""

import os
import resource
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from pybuild.sandbox.runner import SandboxRunner
from pybuild.spawn import Input, Spawn
from pybuild.store.content import blob_of_file

ACTIONS = 200
ROUNDS = 7
OUTPUT = "pybuild-out/bin/pkg/{}.out"


def cpu_seconds() -> float:
    """Of this process and its descendants that have ended."""
    dead = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + dead.ru_utime + dead.ru_stime


def cpu_of(work: Callable[[], None]) -> float:
    before = cpu_seconds()
    work()
    return cpu_seconds() - before


def sources(root: Path, prefix: str, count: int) -> dict[str, Input]:
    inputs = {}
    for number in range(count):
        path = f"{prefix}/{number // 50}/{number}.h"
        origin = root / path
        origin.parent.mkdir(parents=True, exist_ok=True)
        origin.write_text(f"// {path}\n" * 50)
        inputs[path] = Input(blob_of_file(str(origin)), str(origin))
    return inputs


def actions(root: Path, shared: dict[str, Input]) -> list[Spawn]:
    """Each copies a source that no other reads."""
    return [
        Spawn(
            ("/bin/cp", path, OUTPUT.format(number)),
            {},
            {**shared, path: source},
            output_files=(OUTPUT.format(number),),
        )
        for number, (path, source) in enumerate(sources(root, "own", ACTIONS).items())
    ]


def piped(spawn: Spawn, *bashs_arguments: str) -> Spawn:
    """A genrule's `cat | cksum` in place of the copy. With arguments, it is left to Bash."""
    script = "set -euo pipefail; cat {} | cksum > {}".format(*spawn.argv[1:])
    return replace(spawn, argv=("/bin/bash", "-c", script, *bashs_arguments), env={"PATH": "/usr/bin:/bin"})


def run_directly(root: Path, spawns: list[Spawn], wrapper: list[str]) -> None:
    os.chdir(root)
    for spawn in spawns:
        argv = [*wrapper, *spawn.argv]
        assert os.waitpid(os.posix_spawn(argv[0], argv, {}), 0)[1] == 0


def run_and_hash(root: Path, spawns: list[Spawn]) -> None:
    """The least that a content-hashed build without a sandbox would do."""
    for spawn in spawns:
        subprocess.run(
            spawn.argv, cwd=root, env={}, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=True
        )
        blob_of_file(f"{root}/{spawn.output_files[0]}")


def run_sandboxed(root: Path, spawns: list[Spawn]) -> None:
    pool = SandboxRunner(str(root / "scratch"), str(root), (), print)
    for spawn in spawns:
        assert pool.run(spawn).exit_code == 0
    pool.close()


def measure(root: Path) -> None:
    few, many = actions(root, sources(root, "few", 4)), actions(root, sources(root, "many", 499))
    cases: dict[str, tuple[list[Spawn], Callable[[list[Spawn]], None]]] = {
        "bare spawn": (few, lambda spawns: run_directly(root, spawns, [])),
        "subprocess, output hashed": (few, lambda spawns: run_and_hash(root, spawns)),
        "sandbox, 5 inputs": (few, lambda spawns: run_sandboxed(root, spawns)),
        "sandbox, 500 inputs": (many, lambda spawns: run_sandboxed(root, spawns)),
    }
    for name, arguments in (("a pipeline, plain", ()), ("a pipeline, by Bash", ("bash",))):
        cases[name] = (
            [piped(spawn, *arguments) for spawn in few],
            lambda spawns: run_sandboxed(root, spawns),
        )
    if bwrap := shutil.which("bwrap"):
        # Without --as-pid-1 bubblewrap does not wait for the command, whose time would go uncounted.
        mounts = ["--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev", "--bind", str(root), str(root)]
        wrapper = [bwrap, "--unshare-all", "--as-pid-1", *mounts]
        cases["bubblewrap, no staging"] = (few, lambda spawns: run_directly(root, spawns, wrapper))

    def cost(spawns: list[Spawn], run: Callable[[list[Spawn]], None]) -> float:
        shutil.rmtree(root / "pybuild-out", ignore_errors=True)
        (root / OUTPUT).parent.mkdir(parents=True)
        return cpu_of(lambda: run(spawns))

    samples: dict[str, list[float]] = {name: [] for name in cases}
    for _ in range(ROUNDS):
        for name, (spawns, run) in cases.items():
            # Starting and closing cost the same for one action as for all.
            samples[name].append((cost(spawns, run) - cost(spawns[:1], run)) / (ACTIONS - 1))
    bare = statistics.median(samples["bare spawn"])
    for name, seconds in samples.items():
        each = statistics.median(seconds)
        print(f"{name:27}{each * 1e3:6.2f} ms of CPU, {(each - bare) * 1e3:+.2f} ms, {each / bare:.2f}x")
    print(f"{'a worker, start to close':27}{cost(few[:1], cases['sandbox, 5 inputs'][1]) * 1e3:6.0f} ms")
    for count in (2_000, 20_000):
        large = [Spawn(("/bin/true",), {}, sources(root, "large", count))]
        total = cost(large, cases["sandbox, 5 inputs"][1])
        print(f"{f'{count:,} new inputs':27}{total / count * 1e6:6.0f} us each, with their removal")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        measure(Path(folder))
