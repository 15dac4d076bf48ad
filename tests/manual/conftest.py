"""The `reader` fixture, which does what a page of the manual says in a real shell."""

import re
import shlex
import subprocess
import sys

import pytest
from harness import SHARED_CACHE

BLOCK = re.compile(r"([^\n]*)\n\n```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)


def _loosened(text):
    """Without what differs from run to run: times and alignment."""
    return " ".join(re.sub(r"\d+(\.\d+)? ?m?s\b", "TIME", text).split())


class PageReader:
    """Follows a page, whose code blocks are of three kinds.

    - One after a line that ends in `path`: is that file.
    - `sh` has a command on each line. It must succeed, unless its comment starts with "fails".
    - `console` has commands after `$`, each followed by the starts of some lines that it prints. It must
      succeed, unless those hold ERROR or FAILED.
    """

    def __init__(self, workspace):
        (workspace.root / "MODULE.bazel").unlink()
        with open(workspace.home / ".pybuildrc", "a") as flags:
            flags.write(f"build --disk_cache='{SHARED_CACHE}'\n")
        self.program = workspace.home / "bin/pybuild"
        self.program.parent.mkdir()
        self.program.write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -P -m pybuild "$@"\n')
        self.program.chmod(0o755)
        self.env = {**workspace.env, "PATH": f"{self.program.parent}:{workspace.env['PATH']}"}
        del self.env["PYBUILD_NODAEMON"]
        self.folder = workspace.root
        self.commands = []
        self._visited = {self.folder}

    def follow(self, page, skip=lambda command: False):
        for before, language, text in BLOCK.findall(page.read_text()):
            if language == "sh":
                for line in filter(None, text.splitlines()):
                    if not skip(line):
                        self.run(line, fails="# fails" in line)
            elif language == "console":
                for command, shown in re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", text, re.MULTILINE):
                    self._compare(command, shown)
            elif named := re.search(r"`([\w./]+)`:$", before):
                (self.folder / named[1]).parent.mkdir(parents=True, exist_ok=True)
                (self.folder / named[1]).write_text(text)

    def run(self, command, fails=False):
        self.commands.append(command)
        if command.startswith("cd "):
            self.folder /= command.split()[1]
            self._visited.add(self.folder)
            return ""
        ran = subprocess.run(
            ["bash", "-c", command],
            cwd=self.folder,
            env=self.env,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert ran.returncode in ((1, 2, 3) if fails else (0,)), f"$ {command}\n{ran.stdout}"
        return ran.stdout

    def close(self):
        for folder in self._visited:
            subprocess.run([self.program, "shutdown"], cwd=folder, env=self.env, check=True)

    def _compare(self, command, shown):
        output = self.run(command, fails="ERROR" in shown or "FAILED" in shown)
        remaining = iter(map(_loosened, output.splitlines()))
        for line in shown.splitlines():
            # The shared cache may have any result already.
            variants = (_loosened(line), _loosened(line.replace("PASSED", "(cached) PASSED")))
            assert any(got.startswith(variants) for got in remaining), (
                f"no {line!r} in:\n$ {command}\n{output}"
            )


@pytest.fixture
def reader(workspace):
    made = PageReader(workspace)
    yield made
    made.close()
