"""Loading and analysis of many C++ libraries in a new process, in processor time.

python benchmarks/analysis.py [--libraries 3000] [--against OTHER_CHECKOUT]

The peer is the other checkout, or else this one with the built-in rules in starlark-go.
"""

import argparse
import random
import resource
import tempfile
from pathlib import Path

from graphs import Pybuild, package_of, write


def generate(root: Path, libraries: int) -> None:
    """Each library has three sources, two headers, and one to five of the earlier libraries as deps."""
    chance = random.Random(0)
    packages: dict[str, list[str]] = {}
    for number in range(libraries):
        package = package_of(number)
        srcs = [f"l{number}_{part}.cc" for part in "abc"]
        hdrs = [f"l{number}_{part}.h" for part in "ab"]
        for name in srcs + hdrs:
            write(root / package / name, "")
        earlier = chance.sample(range(number), min(number, chance.randint(1, 5)))
        deps = [f"//{package_of(other)}:l{other}" for other in earlier]
        packages.setdefault(package, ['package(default_visibility = ["//visibility:public"])\n']).append(
            f'cc_library(name = "l{number}", srcs = {srcs}, hdrs = {hdrs}, deps = {deps})\n'
        )
    for package, lines in packages.items():
        write(root / package / "BUILD", "".join(lines))
    write(root / "MODULE.bazel", "")


def processor_seconds(root: Path, environment: dict[str, str]) -> float:
    pybuild = Pybuild(root, jobs=2)
    # The toolchain comes from the user's cache, as does the rules' bytecode. Nothing else is cached.
    del pybuild.environment["XDG_CACHE_HOME"]
    pybuild.environment |= environment
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    pybuild.build("--nobuild", "--nodaemon", "--disk_cache=", f"--registry={root.as_uri()}")
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    pybuild.run("clean", "--expunge", "--nodaemon")
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--libraries", type=int, default=3000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--against", type=Path, help="another checkout of pybuild, to compare with")
    options = parser.parse_args()
    peer = (
        {"PYTHONPATH": str(options.against.resolve())}
        if options.against
        else {"PYBUILD_RULES": "starlark-go"}
    )
    times: tuple[list[float], list[float]] = ([], [])
    for _ in range(options.rounds):
        for seconds, environment in zip(times, ({}, peer), strict=True):
            # A workspace of its own each time, so that no stored analysis is found.
            with tempfile.TemporaryDirectory() as scratch:
                generate(Path(scratch), options.libraries)
                seconds.append(processor_seconds(Path(scratch), environment))
    own, other = map(min, times)
    print(f"{options.libraries} libraries: {own:.2f} s, {1000 * own / options.libraries:.2f} ms each")
    print(f"{options.against or 'starlark-go'}: {other:.2f} s; the ratio is {own / other:.2f}")


if __name__ == "__main__":
    main()
