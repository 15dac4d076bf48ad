"""Generated workspaces, and the tools that build them."""

import compileall
import os
import random
import subprocess
import sys
import time
from pathlib import Path

PACKAGE_SIZE = 20
CHECKOUT = Path(__file__).resolve().parents[1]


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def llvm_folder(installed: str | None = None) -> str:
    """The pinned LLVM, from the user's cache, unless an installed one is named."""
    from pybuild.repositories.fetching import Fetching, RepositoryOptions
    from pybuild.repositories.toolchain.repositories import provide
    from pybuild.workspace import cache_dir

    fetching = Fetching(RepositoryOptions(cache_dir()))
    return provide("llvm", str(CHECKOUT / "rules"), fetching, system_llvm=installed).installation.path


def package_of(action: int) -> str:
    package = action // PACKAGE_SIZE
    return f"g{package // 100}/p{package}"


def output_of(action: int) -> str:
    return f"{package_of(action)}/t{action}.out"


def generate(root: Path, actions: int, one_program: bool = False) -> None:
    """One graph for all three tools. Each action reads a source and up to three earlier outputs."""
    command = "head -qc 16 {}" if one_program else "cat {} | cksum"
    chance = random.Random(0)
    packages: dict[str, list[str]] = {}
    ninja = [f"rule sum\n  command = {command.format('$in')} > $out\n"]
    for action in range(actions):
        package = package_of(action)
        earlier = chance.sample(range(action), min(action, chance.randint(0, 3)))
        write(root / package / f"s{action}.txt", f"source {action}\n")
        srcs = [f"s{action}.txt", *(f"//{package_of(other)}:t{other}" for other in earlier)]
        packages.setdefault(package, ['package(default_visibility = ["//visibility:public"])\n']).append(
            f'genrule(name = "t{action}", srcs = {srcs}, outs = ["t{action}.out"], '
            f'cmd = "{command.format("$(SRCS)")} > $@")\n'
        )
        inputs = " ".join([f"{package}/s{action}.txt", *(f"ninja/{output_of(other)}" for other in earlier)])
        ninja.append(f"build ninja/{output_of(action)}: sum {inputs}\n")
    for package, lines in packages.items():
        write(root / package / "BUILD", "".join(lines))
    write(root / "build.ninja", "builddir = ninja\n" + "".join(ninja))
    write(root / ".bazelignore", "ninja\n")
    write(root / "WORKSPACE", "")


class Tool:
    """Builds everything in one workspace."""

    outputs = ""

    def __init__(self, root: Path, program: list[str], arguments: list[str]) -> None:
        self.root = root
        self.program = program
        self.arguments = arguments
        self.environment = dict(os.environ)

    def run(self, *words: str) -> str:
        ran = subprocess.run(
            [*self.program, *words], cwd=self.root, env=self.environment, capture_output=True, text=True
        )
        if ran.returncode:
            sys.exit(f"{self.program[0]} failed:\n{ran.stdout[-2000:]}{ran.stderr[-2000:]}")
        return ran.stdout

    def build(self, *flags: str) -> float:
        start = time.perf_counter()
        self.run(*self.arguments, *flags)
        return time.perf_counter() - start

    def output(self, action: int) -> str:
        return (self.root / self.outputs / output_of(action)).read_text()

    def megabytes(self, field: str = "VmHWM") -> float:
        """Of the resident process and all that it has started; by default each one's peak."""
        processes, total = [self.run("info", "server_pid").strip()], 0
        for process in processes:
            status = Path(f"/proc/{process}/status").read_text()
            total += sum(int(line.split()[1]) for line in status.splitlines() if line.startswith(field))
            for children in Path(f"/proc/{process}/task").glob("*/children"):
                processes += children.read_text().split()
        return total / 1024


class Ninja(Tool):
    outputs = "ninja"

    def __init__(self, root: Path, jobs: int) -> None:
        super().__init__(root, ["ninja"], [f"-j{jobs}"])


class Pybuild(Tool):
    outputs = "pybuild-bin"

    def __init__(self, root: Path, jobs: int) -> None:
        super().__init__(root, [sys.executable, "-P", "-m", "pybuild"], ["build", "//...", f"--jobs={jobs}"])
        self.jobs = jobs
        # An installation has its bytecode, whatever PYTHONDONTWRITEBYTECODE says.
        compileall.compile_dir(CHECKOUT / "pybuild", quiet=1)
        self.environment |= {"XDG_CACHE_HOME": f"{root}.cache", "PYTHONPATH": str(CHECKOUT)}


class Bazel(Tool):
    """conda-forge's Bazel 7, with no network. Its sandbox is off, since no row compares its cold build."""

    outputs = "bazel-bin"

    def __init__(self, root: Path, jobs: int, prefix: Path) -> None:
        program = [
            f"{prefix}/bin/bazel-real",
            f"--server_javabase={prefix}/lib/jvm",
            f"--output_user_root={prefix}/share/bazel",
            f"--output_base={root}.bazel",
            f"--bazelrc={root}.bazelrc",
        ]
        flags = ["--noenable_bzlmod", "--repository_disable_download"]
        # Bazel looks for this repository, though a genrule needs nothing from it.
        write(Path(f"{root}.rules_cc/WORKSPACE"), "")
        flags.append(f"--override_repository=rules_cc={root}.rules_cc")
        write(Path(f"{root}.bazelrc"), f"common {' '.join(flags)}\n")
        super().__init__(root, program, ["build", "//...", f"--jobs={jobs}", "--spawn_strategy=local"])
