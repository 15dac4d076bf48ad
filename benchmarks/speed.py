"""One graph of tiny actions under pybuild, Ninja and Bazel, in turn. It prints pybuild's ratios.

Bazel is conda-forge's: `micromamba create -p DIR -c conda-forge bazel=7.7.1`, then `--bazel DIR`.
"""

import argparse
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from graphs import Bazel, Ninja, Pybuild, Tool, generate, package_of, write

ROWS = ("noop", "edit", "cache", "new_noop", "new_edit", "clone", "test")


def report(case: str, own: float, peer: str, theirs: float, unit: str = "s") -> None:
    print(
        f"{case:<42} {own:9.3f} {unit:<4}{peer:<7}{theirs:9.3f} {unit:<4} ratio {own / theirs:.2f}",
        flush=True,
    )


def medians(tools: list[Tool], rounds: int, before: Callable[[int], object]) -> list[float]:
    """The tools take turns, so that a slow spell of the machine falls on all of them."""
    times = []
    for number in range(rounds):
        before(number)
        times.append([tool.build() for tool in tools])
    return [statistics.median(column) for column in zip(*times, strict=True)]


def check_agreement(tools: list[Tool], actions: int) -> None:
    for action in range(actions):
        if len({tool.output(action) for tool in tools}) != 1:
            sys.exit(f"the tools disagree on the output of action {action}")


def after_shutdown(pybuild: Pybuild, builds: list[Callable[[], float]]) -> list[float]:
    """The median of each. The first round is not counted, since it may have work to do."""

    def measure(build: Callable[[], float]) -> float:
        pybuild.run("shutdown")
        return build()

    times = [list(map(measure, builds)) for _ in range(12)]
    return [statistics.median(column) for column in zip(*times[1:], strict=True)]


class AgainstNinja:
    """Builds cold with both tools. Each name in ROWS is a method that measures more."""

    def __init__(self, pybuild: Pybuild, ninja: Ninja, actions: int) -> None:
        self.pybuild, self.ninja = pybuild, ninja
        self.both: list[Tool] = [pybuild, ninja]
        self.leaf = pybuild.root / package_of(actions - 1) / f"s{actions - 1}.txt"
        cold, self.ninja_cold = medians(self.both, 1, lambda _: None)
        report("Cold", cold, "Ninja", self.ninja_cold)
        self.peak = pybuild.megabytes()
        print(f"Peak memory after it: {self.peak:.0f} MiB")

    def noop(self) -> None:
        own, theirs = medians(self.both, 11, lambda _: None)
        report("No-op", own, "Ninja", theirs)

    def edit(self) -> None:
        own, theirs = medians(self.both, 11, lambda number: self.leaf.write_text(f"edit {number}\n"))
        report("One leaf edited", own, "Ninja", theirs)

    def cache(self) -> None:
        self.pybuild.run("clean")
        report("Everything from the disk cache", self.pybuild.build(), "Ninja", self.ninja_cold)

    def new_noop(self) -> None:
        pybuild = self.pybuild
        own, alone, theirs = after_shutdown(
            pybuild, [pybuild.build, lambda: pybuild.build("--nodaemon"), self.ninja.build]
        )
        report("No-op with no resident process", own, "Ninja", theirs)
        report("No-op with --nodaemon", alone, "Ninja", theirs)

    def new_edit(self) -> None:
        def edit(number: int) -> None:
            self.pybuild.run("shutdown")
            self.leaf.write_text(f"a later edit {number}\n")
            write(self.pybuild.root / f"README{number}", "")

        report(
            "New process, one source edited", medians([self.pybuild], 5, edit)[0], "Ninja", self.ninja_cold
        )

    def clone(self) -> None:
        root = self.pybuild.root
        clone = Pybuild(root.with_name("clone"), self.pybuild.jobs)
        shutil.copytree(root, clone.root, ignore=shutil.ignore_patterns("pybuild-*", "ninja"))
        shutil.copytree(f"{root}.cache/pybuild/results", f"{clone.root}.cache/pybuild/results")
        (clone.root / self.leaf.relative_to(root)).write_text("the clone's edit\n")
        report("Fresh clone with that, and the disk cache", clone.build(), "Ninja", self.ninja_cold)
        clone.run("shutdown")

    def test(self) -> None:
        pybuild = self.pybuild
        write(pybuild.root / "t/BUILD", 'sh_test(name = "t", srcs = ["t.sh"])')
        write(pybuild.root / "t/t.sh", "#!/bin/sh\n")
        (pybuild.root / "t/t.sh").chmod(0o755)
        testing = Pybuild(pybuild.root, pybuild.jobs)
        testing.arguments[0] = "test"
        test, build = after_shutdown(pybuild, [testing.build, pybuild.build])
        report("New process, `test` with nothing to do", test, "build", build)
        shutil.rmtree(pybuild.root / "t")


def against_bazel(pybuild: Pybuild, bazel: Bazel, actions: int, peak: float) -> None:
    both: list[Tool] = [pybuild, bazel]
    bazel.build()
    build_file = pybuild.root / package_of(actions - 1) / "BUILD"
    head, _, tail = build_file.read_text().rpartition("> $@")
    own, theirs = medians(
        both, 7, lambda number: build_file.write_text(f"{head}> $@; echo {number} >> $@{tail}")
    )
    report("One BUILD file edited", own, "Bazel", theirs)
    report("Peak memory", max(peak, pybuild.megabytes()), "Bazel", bazel.megabytes(), "MiB")
    theirs, own = medians([bazel, pybuild], 3, lambda _: [tool.run("shutdown") for tool in both])
    report("No-op with no resident process", own, "Bazel", theirs)
    check_agreement(both, actions)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--actions", type=int, default=10_000)
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--bazel", type=Path, help="the folder that Bazel is installed in")
    parser.add_argument(
        "--rows",
        nargs="*",
        choices=ROWS,
        default=ROWS,
        help="what to measure after the cold build and its memory",
    )
    parser.add_argument(
        "--one-program",
        action="store_true",
        help="start one program for each action, not a pipeline of two; it shortens a run of 100,000",
    )
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch, "graph")
        generate(root, options.actions, options.one_program)
        # pybuild reads a file again until its time stamps are two seconds old.
        time.sleep(2)
        print(f"{options.actions} actions, {options.jobs} jobs")
        pybuild = Pybuild(root, options.jobs)
        bazel = options.bazel and Bazel(root, options.jobs, options.bazel.resolve())
        try:
            rows = AgainstNinja(pybuild, Ninja(root, options.jobs), options.actions)
            for row in (row for row in ROWS if row in options.rows):
                getattr(rows, row)()
            medians(rows.both, 1, lambda _: None)
            check_agreement(rows.both, options.actions)
            if bazel:
                against_bazel(pybuild, bazel, options.actions, rows.peak)
        finally:
            for tool in filter(None, (pybuild, bazel)):
                tool.run("shutdown")


if __name__ == "__main__":
    main()
