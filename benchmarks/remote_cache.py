"""A fresh clone's build from a remote cache that is 20 ms away, over gRPC and over HTTP.

Each of the tiny actions reads a source and up to three earlier outputs, and every output is downloaded.
The time is that of the whole command, with no resident process. The peers are the same build run here,
and the time that one round trip for each action would take if they came one after another.
"""

import argparse
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path[:0] = [str(ROOT), str(ROOT / "tests")]

from remote.faults import Wire  # noqa: E402
from remote.servers import Casd, Nginx  # noqa: E402

PACKAGE_SIZE = 20


def write_workspace(root: Path, actions: int) -> None:
    choose = random.Random(0)
    for number in range(actions):
        package = root / f"p{number // PACKAGE_SIZE}"
        package.mkdir(parents=True, exist_ok=True)
        (package / f"{number}.in").write_text(f"{number}\n")
        earlier = choose.sample(range(number), min(number, choose.randint(0, 3)))
        sources = [f"{number}.in", *(f"//p{each // PACKAGE_SIZE}:t{each}" for each in earlier)]
        with open(package / "BUILD", "a") as build:
            build.write(
                f'genrule(name = "t{number}", srcs = {sources}, outs = ["{number}.out"], '
                'cmd = "cksum $(SRCS) >$@", visibility = ["//visibility:public"])\n'
            )
    (root / "MODULE.bazel").touch()


def build_fresh_clone(actions: int, *flags: str) -> tuple[float, Counter[str], dict[str, bytes]]:
    """The seconds, how many actions each runner served, and the outputs."""
    with tempfile.TemporaryDirectory() as folder:
        root, log = Path(folder, "clone"), Path(folder, "log")
        write_workspace(root, actions)
        environment = os.environ | {
            "XDG_CACHE_HOME": folder,
            "PYTHONPATH": str(ROOT),
            "PYBUILD_NODAEMON": "1",
        }
        command = [sys.executable, "-m", "pybuild", "build", "//...", f"--execution_log_json_file={log}"]
        start = time.perf_counter()
        done = subprocess.run([*command, *flags], cwd=root, env=environment, capture_output=True, text=True)
        seconds = time.perf_counter() - start
        if done.returncode or "WARNING" in done.stderr:
            sys.exit(done.stderr)
        runners = Counter(json.loads(line)["runner"] for line in log.read_text().splitlines())
        return seconds, runners, {path.name: path.read_bytes() for path in root.glob("pybuild-bin/*/*.out")}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--actions", type=int, default=1000)
    parser.add_argument("--latency", type=float, default=20, help="milliseconds added to each round trip")
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    actions, latency = arguments.actions, arguments.latency / 1000

    local, _, expected = build_fresh_clone(actions)
    assert len(expected) == actions
    print(f"{'one round trip for each action':34}{actions * latency:6.2f} s")
    print(f"{'no cache':34}{local:6.2f} s")
    for kind in Casd, Nginx:
        with tempfile.TemporaryDirectory() as folder, kind(folder) as server, Wire(server, latency) as wire:
            filling = build_fresh_clone(actions, f"--remote_cache={wire.url}")[0]
            times = []
            for _ in range(arguments.runs):
                seconds, runners, outputs = build_fresh_clone(actions, f"--remote_cache={wire.url}")
                assert runners == {"remote cache hit": actions} and outputs == expected
                times.append(seconds)
        for name, seconds in ("all misses, uploaded", filling), ("all hits", statistics.median(times)):
            print(f"{f'{server.scheme}, {name}':34}{seconds:6.2f} s  {seconds / local:.2f} of no cache")


if __name__ == "__main__":
    main()
