"""What every part of this package works with."""

import os
from collections.abc import Callable, Mapping
from typing import Any

from pybuild.api.label import Label, join
from pybuild.engine.files import Files
from pybuild.engine.memo import Engine, function_of, memoized
from pybuild.engine.replay import Functions
from pybuild.errors import UserError, did_you_mean
from pybuild.events import Events
from pybuild.repositories import ids
from pybuild.repositories.fetching import Fetching, RepositoryOptions
from pybuild.repositories.records import Records
from pybuild.repositories.source import Provided
from pybuild.repositories.store import Store
from pybuild.starlark.callbacks import Module as BzlFile
from pybuild.starlark.interpreter import Interpreter
from pybuild.workspace import output_base

# Inside a git hook these would point git at the user's own repository.
_OF_GIT_HOOKS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR")


class Services:
    def __init__(
        self,
        workspace: str,
        engine: Engine,
        files: Files,
        events: Events,
        builtin: Mapping[str, str],
        root_of: Callable[[str], str],
        facts: Callable[[], Functions],
        interpreter: Interpreter,
        load: Callable[[Label], BzlFile],
    ) -> None:
        """`builtin` has the folder of each repository that pybuild ships.

        `facts` gives the computations through which a rule learns of other repositories.
        """
        self.workspace = workspace
        self.engine = self._engine = engine
        self.files = files
        self.events = events
        self.builtin = builtin
        self._root_of = root_of
        self.interpreter = interpreter
        self.load = load
        self.store = Store(events, engine.interrupted, output_base(workspace))
        # Whatever in its options can change a result must be read with `option` instead.
        self.fetching = Fetching(RepositoryOptions(""))
        own = (*files.readers, function_of(self.variable), function_of(self.program))
        inputs = {function.__qualname__: function for function in own}
        self.records = Records(
            workspace,
            self.store,
            engine,
            files,
            lambda: {**inputs, **facts()},
            lambda: self.option("refetch"),
            events.warning,
        )

    def configure(self, options: RepositoryOptions) -> None:
        self.fetching.close()
        self.fetching = Fetching(options, self.events, self.engine.interrupted, self.store)
        for name, value in options._asdict().items():
            self.engine.set((function_of(self.option), name), value)

    @memoized
    def option(self, name: str) -> Any:
        """Set from outside."""

    @memoized
    def variable(self, name: str) -> str | None:
        given: dict[str, str] = dict(self.option("environment"))
        return given[name] if name in given else self.files.variable(name)

    @memoized
    def program(self, name: str) -> str | None:
        """Where PATH leads for this name. A reader is not disturbed by a new PATH that leads there too."""
        for folder in (self.variable("PATH") or "").split(":"):
            path = os.path.join(os.path.normpath(folder), name)
            is_there = os.path.isabs(path) and self.files.status(path)
            if is_there and os.path.isfile(path) and os.access(path, os.X_OK):
                return path
        return None

    def environment(self) -> dict[str, str]:
        """All the variables, unwatched."""
        return os.environ | dict(self.fetching.options.environment)

    def environment_of_programs(self) -> dict[str, str]:
        kept = {name: value for name, value in self.environment().items() if name not in _OF_GIT_HOOKS}
        return kept | {"GIT_TERMINAL_PROMPT": "0"}

    def about_to_fetch(self, name: str) -> None:
        if ids.is_llvm_project(name):
            self.events.warning(
                f"@{name} is LLVM's source, which takes hours to compile; "
                "with --prebuilt_llvm_project, its labels lead to an LLVM that is already built"
            )

    def path(self, label: Label) -> str:
        return os.path.normpath(join(self._root_of(label.repo_name), join(label.package, label.name)))

    def content(self, label: Label) -> bytes:
        content = self.files.read(self.path(label))
        if content is None:
            raise UserError(f"the file {label} does not exist")
        return content

    def watched(self, provided: Provided) -> Provided:
        """For a folder that may just have been made. From here on, it is made again if it is deleted."""
        self.files.refresh_below(provided.root)
        for path in provided.watched:
            self.files.status(path)
        return provided._replace(stamp=self.files.status(provided.root))

    def definition(self, file: Label, name: str) -> Any:
        """A global of a .bzl file, which may be a private one."""
        loaded = self.load(file)
        if name not in loaded.source.defined:
            raise UserError(
                f"{file} does not define '{name}'", hint=did_you_mean(name, loaded.source.defined)
            )
        return self.interpreter.read(loaded.symbol(name))
