"""`--run_under`: the command, such as a debugger, that a program or a test is started by."""

import os
import re
import shlex
from collections.abc import Sequence
from typing import NamedTuple

from pybuild.analysis.typed_targets import LABEL_STARTS
from pybuild.api.file import File
from pybuild.api.providers import ExecutionInfo
from pybuild.api.target import Target
from pybuild.errors import ExitCode, UserError

# A launcher script whose target has this requirement finds the command in this variable, and starts the
# real program with it.
_APPLIES_IT = "applies-run-under"
_VARIABLE = "PYBUILD_RUN_UNDER"


class RunUnder(NamedTuple):
    # A label, or the first word of a shell command.
    program: str
    # Shell text.
    options: str

    @classmethod
    def parse(cls, text: str) -> "RunUnder | None":
        words = text.split(maxsplit=1)
        return cls(words[0], "".join(words[1:])) if words else None

    @property
    def is_label(self) -> bool:
        return self.program.startswith(LABEL_STARTS)

    @property
    def is_gdb(self) -> bool:
        """Also rocgdb, cuda-gdb and gdb-multiarch."""
        return bool(re.fullmatch(r"[\w-]*gdb(-[\w.]+)?", os.path.basename(self.program)))

    def at(self, path: str) -> "RunUnder":
        """With the file that its label names."""
        return self._replace(program=shlex.quote(path))

    def finding_sources(self, folders: Sequence[str]) -> "RunUnder":
        """Objects name their sources by relative paths, and the program runs elsewhere."""
        if not self.is_gdb:
            return self
        options = [shlex.quote(f"--directory={folder}") for folder in folders]
        return self._replace(options=" ".join([*options, self.options]))

    def start(self, target: Target, argv: Sequence[str]) -> tuple[list[str], dict[str, str]]:
        """The command line that stands for `argv`, and the variables that it needs."""
        # "cd DIR &&" is no wrapper, and would lead a launcher away from its files.
        requirements = target.info(ExecutionInfo).get("requirements", ())
        handed_on = _APPLIES_IT in requirements and not self.options.rstrip().endswith(("&&", ";"))
        words = [self.program, self.options]
        if self.is_gdb and handed_on:
            # The code to stop in is loaded only when the program runs.
            words.insert(1, "-iex 'set breakpoint pending on'")
        if self.is_gdb and "--args" not in self.options.split():
            # gdb would take the program's arguments for its own.
            words.append("--args")
        command = " ".join(words)
        if handed_on:
            return list(argv), {_VARIABLE: command}
        return ["/bin/bash", "-c", f'{command} "$@"', "run_under", *argv], {}


def require_program(target: Target) -> File:
    program = target.files_to_run.executable
    if not program or not (target.files_to_run.tree or target.is_file):
        raise UserError(f"--run_under: {target.label} is not executable", exit_code=ExitCode.BAD_COMMAND_LINE)
    return program
