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


def against_ninja(pybuild: Pybuild, ninja: Ninja, actions: int) -> float:
    """Gives pybuild's peak memory after the cold build."""
    both: list[Tool] = [pybuild, ninja]
    cold, ninja_cold = medians(both, 1, lambda _: None)
    report("Cold", cold, "Ninja", ninja_cold)
    peak = pybuild.megabytes()
    print(f"Peak memory after it: {peak:.0f} MiB")
    own, theirs = medians(both, 11, lambda _: None)
    report("No-op", own, "Ninja", theirs)
    leaf = pybuild.root / package_of(actions - 1) / f"s{actions - 1}.txt"
    own, theirs = medians(both, 11, lambda number: leaf.write_text(f"edit {number}\n"))
    report("One leaf edited", own, "Ninja", theirs)
    pybuild.run("clean")
    report("Everything from the disk cache", pybuild.build(), "Ninja", ninja_cold)
    check_agreement(both, actions)
    without_a_resident_process(pybuild, leaf, ninja_cold)
    ninja.build()
    check_agreement(both, actions)
    return peak


def without_a_resident_process(pybuild: Pybuild, leaf: Path, ninja_cold: float) -> None:
    def edit(number: int) -> None:
        pybuild.run("shutdown")
        leaf.write_text(f"a later edit {number}\n")
        write(pybuild.root / f"README{number}", "")

    report("New process, one source edited", medians([pybuild], 5, edit)[0], "Ninja", ninja_cold)

    clone = Pybuild(pybuild.root.with_name("clone"), pybuild.jobs)
    shutil.copytree(pybuild.root, clone.root, ignore=shutil.ignore_patterns("pybuild-*", "ninja"))
    shutil.copytree(f"{pybuild.root}.cache/pybuild/results", f"{clone.root}.cache/pybuild/results")
    (clone.root / leaf.relative_to(pybuild.root)).write_text("the clone's edit\n")
    report("Fresh clone with that, and the disk cache", clone.build(), "Ninja", ninja_cold)
    clone.run("shutdown")

    write(pybuild.root / "t/BUILD", 'sh_test(name = "t", srcs = ["t.sh"])')
    write(pybuild.root / "t/t.sh", "#!/bin/sh\n")
    (pybuild.root / "t/t.sh").chmod(0o755)
    testing = Pybuild(pybuild.root, pybuild.jobs)
    testing.arguments[0] = "test"
    both: list[Tool] = [testing, pybuild]
    medians(both, 1, lambda _: None)
    times = [[medians([tool], 1, lambda _: pybuild.run("shutdown"))[0] for tool in both] for _ in range(5)]
    test, build = map(statistics.median, zip(*times, strict=True))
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
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch, "graph")
        generate(root, options.actions)
        # pybuild reads a file again until its time stamps are two seconds old.
        time.sleep(2)
        print(f"{options.actions} actions, {options.jobs} jobs")
        pybuild = Pybuild(root, options.jobs)
        bazel = options.bazel and Bazel(root, options.jobs, options.bazel.resolve())
        try:
            peak = against_ninja(pybuild, Ninja(root, options.jobs), options.actions)
            if bazel:
                against_bazel(pybuild, bazel, options.actions, peak)
        finally:
            for tool in filter(None, (pybuild, bazel)):
                tool.run("shutdown")


if __name__ == "__main__":
    main()
