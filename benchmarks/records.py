"""What keeping a build's record costs, as a share of the same build, and what reading it costs.

python benchmarks/records.py [ACTIONS]
"""

import contextlib
import io
import os
import statistics
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any
from unittest import mock

from graphs import generate, package_of, write

from pybuild.cli import building
from pybuild.cli.main import run_command
from pybuild.daemon.watcher import new_watcher
from pybuild.session import Session

REPEATS = 21


def measure(root: Path, actions: int) -> None:
    interrupted = threading.Event()
    session = Session(str(root), new_watcher(), interrupted)
    keep, spent = building._keep_records, []

    def timed(*arguments: Any) -> None:
        start = time.perf_counter()
        keep(*arguments)
        spent.append(time.perf_counter() - start)

    def run(*words: str) -> float:
        start = time.perf_counter()
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()) as err:
            code = run_command(list(words), lambda _: session, interrupted)
        if code:
            sys.exit(err.getvalue()[-2000:])
        return time.perf_counter() - start

    def show(name: str, totals: list[float]) -> None:
        total, record = statistics.median(totals), statistics.median(spent[-len(totals) :])
        print(f"{name:22} {total * 1000:9.1f} ms, record {record * 1000:7.3f} ms, {record / total:.2%}")

    def edit(number: int) -> float:
        write(root / package_of(actions - 1) / f"s{actions - 1}.txt", f"edit {number}\n")
        return run("build", "//...")

    with contextlib.closing(session), mock.patch.object(building, "_keep_records", timed):
        show(f"{actions} actions", [run("build", "//...")])
        for command in (["explain"], ["report"], ["query", "rdeps(//..., //g0/p0:s0.txt)"]):
            print(f"{command[0]:22} {run(*command) * 1000:9.1f} ms")
        print(f"the page has {(root / 'pybuild-out/report.html').stat().st_size // 1000} kB")
        show("one action", [edit(number) for number in range(REPEATS)])
        show("nothing to do", [run("build", "//...") for _ in range(REPEATS)])


def main() -> None:
    actions = int(sys.argv[1]) if sys.argv[1:] else 10_000
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder).resolve() / "workspace"
        os.environ["XDG_CACHE_HOME"] = f"{folder}/cache"
        generate(root, actions)
        with contextlib.chdir(root), ThreadPoolExecutor(1) as thread:
            thread.submit(measure, root, actions).result()


if __name__ == "__main__":
    main()
