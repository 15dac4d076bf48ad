"""Outputs that BUILD files and rules read, and that are therefore built in the middle of loading."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from pybuild.analysis.analyzer import Analyzer
from pybuild.api.configuration import NO_CONFIGURATION
from pybuild.api.depset import Depset, depset
from pybuild.api.file import File
from pybuild.api.label import Label
from pybuild.api.target import Target
from pybuild.engine.files import status_of
from pybuild.engine.memo import Engine, Key
from pybuild.errors import UserError
from pybuild.execution.options import Step
from pybuild.execution.summary import Execution


class _Read(NamedTuple):
    file: File
    path: str
    status: object
    content: bytes


class EarlyOutputs:
    """`read` is a computation of the engine, and a fact of stored analyses."""

    def __init__(
        self,
        engine: Engine,
        analyzer: Callable[[], Analyzer],
        make: Callable[[Depset], Execution],
        exec_root: str,
    ) -> None:
        self._engine = engine
        self._analyzer = analyzer
        self._make = make
        self._exec_root = exec_root
        self._known: dict[Key, _Read] = {}
        self._steps: list[Step] = []

    def __bool__(self) -> bool:
        return bool(self._known)

    def read(self, repo_name: str, package: str, name: str) -> bytes:
        label = Label(repo_name, package, name)
        target: Target = self._engine.get(self._analyzer().configured, label, NO_CONFIGURATION)
        files = target.files.to_list()
        if len(files) != 1 or not files[0].action or files[0].is_directory:
            raise UserError(f"read_output() takes a target that makes one file, and {label} does not")
        with self._engine.aside():
            execution = self._make(target.files)
        self._steps += execution.steps
        if execution.errors:
            code = execution.errors[0].exit_code
            raise UserError(f"{label} says what to build, and could not be made", exit_code=code)
        path = files[0].on_disk(self._exec_root)
        known = _Read(files[0], path, status_of(path), Path(path).read_bytes())
        self._known[self.read, repo_name, package, name] = known
        return known.content

    def current(self) -> Depset:
        """The files on which the present analysis rests."""
        return depset(
            [each.file for key, each in self._known.items() if self._engine.is_current(key, each.content)]
        )

    def forget_outdated(self, is_up_to_date: Callable[[File], bool]) -> None:
        """If one comes out the same again, its readers are not disturbed."""
        self._forget([key for key, each in self._known.items() if not is_up_to_date(each.file)])

    def forget_overwritten(self) -> list[File]:
        """Those that the build has made again since they were read, and differently."""
        moved = {
            key: each for key, each in self._known.items() if status_of(each.path) not in (None, each.status)
        }
        differing = [key for key, each in moved.items() if Path(each.path).read_bytes() != each.content]
        self._forget(differing)
        return [moved[key].file for key in differing]

    def take_steps(self) -> list[Step]:
        """What has been done for them since the last call."""
        steps, self._steps = self._steps, []
        return steps

    def _forget(self, keys: list[Key]) -> None:
        for key in keys:
            self._engine.forget(key)
            del self._known[key]
