"""A CMake project of your choice under pybuild, and under the same CMake with Ninja, with and without ccache.

python benchmarks/cmake.py CHECKOUT [--targets NAME...] [--source_dir DIR] [--pin FILE] [-DNAME=VALUE...]

The checkout is copied. With --pin, both take the LLVM of that pybuild-toolchain.json.
ccache must be on PATH. A second clone lies in another folder, and has the first one's cache.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from graphs import Pybuild, Tool, write
from speed import medians, report

from pybuild.workspace import cache_dir


class Comparison:
    def __init__(self, folder: Path, arguments: argparse.Namespace) -> None:
        self._folder, self._arguments = folder, arguments
        self._options = [f"-D{definition}" for definition in arguments.D]
        # The toolchains are there already, as the peer's are.
        self._cache = folder / "cache"
        (self._cache / "pybuild").mkdir(parents=True)
        (self._cache / "pybuild/toolchains").symlink_to(f"{cache_dir()}/toolchains")

    def pybuild(self, name: str, checkout: Path, targets: list[str], *settings: str) -> Pybuild:
        tool = Pybuild(self._clone(name, checkout), self._arguments.jobs)
        tool.environment["XDG_CACHE_HOME"] = str(self._cache)
        tool.arguments[1:2] = [f"//:{target}" for target in targets] or ["//..."]
        tool.arguments.append(f"--registry={self._folder.as_uri()}")
        tool.run("init", "--from=cmake", *settings)
        if self._arguments.pin:
            shutil.copy(self._arguments.pin, tool.root / "pybuild-toolchain.json")
        # So that no file is too fresh to be known by its times.
        time.sleep(2)
        return tool

    def project(self, name: str) -> Pybuild:
        arguments = self._arguments
        settings = [
            f"--source_dir={arguments.source_dir}",
            *(["--toolchain=pinned"] if arguments.pin else []),
        ]
        return self.pybuild(name, arguments.checkout, arguments.targets, *settings, *self._options)

    def ninja(self, name: str, toolchains: dict[str, str], *options: str) -> tuple[Tool, float]:
        """Also gives the time of configuring and building."""
        arguments, root = self._arguments, self._clone(name, self._arguments.checkout)
        ninja = Tool(
            root, [f"{toolchains['cmake']}/bin/ninja"], ["-C", "b", f"-j{arguments.jobs}", *arguments.targets]
        )
        folders = [
            f"{toolchains[name]}/bin" for name in ("cmake", "llvm_sdk", "python") if name in toolchains
        ]
        ninja.environment |= {
            "PATH": ":".join([*folders, "/usr/local/bin:/usr/bin:/bin"]),
            "CCACHE_DIR": f"{self._folder}/ccache",
            "CCACHE_BASEDIR": str(root),
            "CCACHE_NOHASHDIR": "1",
        }
        if sdk := toolchains.get("llvm_sdk"):
            flags = f"-Wl,-rpath,{sdk}/lib -Wl,-rpath-link,{sdk}/lib"
            ninja.environment |= {"CC": "clang", "CXX": "clang++", "CMAKE_PREFIX_PATH": sdk, "LDFLAGS": flags}
        cmake = Tool(
            root, ["cmake"], ["-GNinja", "-S", arguments.source_dir or ".", "-B", "b", *self._options]
        )
        cmake.environment = ninja.environment
        return ninja, cmake.build(*options) + ninja.build()

    def _clone(self, name: str, checkout: Path) -> Path:
        subprocess.run(["cp", "-a", checkout, self._folder / name], check=True)
        return self._folder / name


def ran(tool: Pybuild) -> tuple[float, list[str]]:
    """The time of a build, and the kind of each command that it ran."""
    log = Path(f"{tool.root}.log")
    seconds = tool.build(f"--execution_log_json_file={log}")
    entries = map(json.loads, log.read_text().splitlines())
    return seconds, [entry["mnemonic"] for entry in entries if entry["runner"] == "sandbox"]


def own_seconds(tool: Pybuild) -> float:
    """The processor time of the resident process and its helpers, without that of their commands."""
    processes, ticks = [tool.run("info", "server_pid").strip()], 0
    for process in processes:
        fields = Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()
        # The surveyor's ended children count too, since they are no commands.
        is_surveyor = "pybuild.host.surveyor" in Path(f"/proc/{process}/cmdline").read_text()
        ticks += sum(map(int, fields[11 : 15 if is_surveyor else 13]))
        for children in Path(f"/proc/{process}/task").glob("*/children"):
            processes += children.read_text().split()
    return ticks / os.sysconf("SC_CLK_TCK")


def compare(
    comparison: Comparison, folder: Path, arguments: argparse.Namespace, started: list[Pybuild]
) -> None:
    # This machine has used pybuild before: its rules are compiled, and its host has been surveyed.
    write(folder / "empty/CMakeLists.txt", "cmake_minimum_required(VERSION 3.20)\nproject(empty NONE)\n")
    started.append(earlier := comparison.pybuild("earlier", folder / "empty", []))
    earlier.build()
    names = ["cmake", *(["llvm_sdk", "python"] if arguments.pin else [])]
    toolchains = dict(
        line[1:].split(" ", 1) for line in earlier.run("toolchain", "fetch", *names).splitlines()
    )
    earlier.run("shutdown")

    started.append(first := comparison.project("first"))
    cold, commands = ran(first)
    own = own_seconds(first)
    ninja, ninja_cold = comparison.ninja("ninja", toolchains)
    report("Cold", cold, "Ninja", ninja_cold)
    print(f"{len(commands)} commands; pybuild's own CPU time is {1000 * own / len(commands):.1f} ms for each")
    own_noop, ninja_noop = medians([first, ninja], 11, lambda _: None)
    report("No-op", own_noop, "Ninja", ninja_noop)
    for readme in first.root.glob("README*"):
        readme.write_text(readme.read_text() + "\n")
    print("After an edit to the README it ran:", ran(first)[1])
    write(first.root / arguments.source_dir / "new_file.txt", "new\n")
    print("After a new file it ran:", ran(first)[1])
    first.run("shutdown")

    started.append(second := comparison.project("second"))
    clone, commands = ran(second)
    print("A second clone ran:", commands)
    report("A second clone", clone, "Ninja", ninja_cold)
    launchers = [
        f"-DCMAKE_{language}_COMPILER_LAUNCHER={shutil.which('ccache')}" for language in ("C", "CXX")
    ]
    comparison.ninja("ccache-first", toolchains, *launchers)
    report("A second clone", clone, "ccache", comparison.ninja("ccache-second", toolchains, *launchers)[1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--targets", nargs="+", default=[])
    parser.add_argument("--source_dir", default="")
    parser.add_argument("--pin", type=Path)
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("-D", action="append", default=[])
    arguments, started = parser.parse_args(), list[Pybuild]()
    if not shutil.which("ccache"):
        sys.exit("ccache is not on PATH")
    with tempfile.TemporaryDirectory() as folder:
        try:
            compare(Comparison(Path(folder), arguments), Path(folder), arguments, started)
        finally:
            for tool in started:
                tool.run("shutdown")


if __name__ == "__main__":
    main()
