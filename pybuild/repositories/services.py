"""What every part of this package works with."""

import functools
import os
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from pybuild.api.label import Label, join
from pybuild.engine.files import Files
from pybuild.engine.memo import Engine
from pybuild.errors import UserError, did_you_mean
from pybuild.events import Events
from pybuild.network.options import HelperOptions
from pybuild.repositories.provided import Provided, Request
from pybuild.repositories.records import Records
from pybuild.workspace import output_base

if TYPE_CHECKING:
    from pybuild.repositories.archives.download import Downloader
    from pybuild.repositories.archives.fetch import Fetcher
    from pybuild.starlark.callbacks import Module as BzlFile
    from pybuild.starlark.interpreter import Interpreter

# Inside a git hook these would point git at the user's own repository.
_OF_GIT_HOOKS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR")


class RepositoryOptions(NamedTuple):
    cache_dir: str
    system_llvm: str | None = None
    overrides: tuple[tuple[str, str], ...] = ()
    registries: tuple[str, ...] = ()
    # Without it, WORKSPACE is read even where there is a MODULE.bazel.
    bzlmod: bool = True
    # Variables that repository rules and extensions see in place of the user's.
    environment: tuple[tuple[str, str], ...] = ()
    may_download: bool = True
    # Folders that may hold a download already.
    distdirs: tuple[str, ...] = ()
    # A value that was never given before makes everything that no checksum pins be fetched again.
    refetch: str = ""
    credential_helpers: HelperOptions = HelperOptions()


class Services:
    # The layer above lends these, since a repository rule is loaded as any other Starlark is.
    interpreter: "Interpreter"
    load: "Callable[[Label], BzlFile]"

    def __init__(
        self,
        workspace: str,
        engine: Engine,
        files: Files,
        events: Events,
        builtin: Mapping[str, str],
        repository: Callable[[str], Provided],
        python_rule: Callable[[str], Callable[[Request], Provided]],
    ) -> None:
        """`builtin` has the folder of each repository that pybuild ships."""
        self.workspace = workspace
        self.engine = engine
        self.files = files
        self.events = events
        self.builtin = builtin
        self.repository = repository
        self.python_rule = python_rule
        # Whatever can change a result must be read with `option` instead.
        self.options = RepositoryOptions("")
        # The computations that a record may list as read, by the name that it gives them.
        self.inputs: dict[str, Callable[..., Any]] = {
            **{f"files{reader.__name__}": reader for reader in files.readers},
            "variable": self._variable,
            "program": self._program,
        }
        self.records = Records(
            output_base(workspace), engine, files, self.inputs, lambda: self.option("refetch")
        )

    def configure(self, options: RepositoryOptions) -> None:
        self.finish()
        self.options = options
        for name, value in options._asdict().items():
            self.engine.set((self._option, name), value)

    def finish(self) -> None:
        """Ends the fetches that the command started and did not wait for."""
        if downloader := vars(self).pop("downloader", None):
            downloader.close()
        vars(self).pop("fetches", None)

    def option(self, name: str) -> Any:
        return self.engine.get(self._option, name)

    def variable(self, name: str) -> str | None:
        value: str | None = self.engine.get(self._variable, name)
        return value

    def program(self, name: str) -> str | None:
        """Where PATH leads for this name. A reader is not disturbed by a new PATH that leads there too."""
        path: str | None = self.engine.get(self._program, name)
        return path

    def environment(self) -> dict[str, str]:
        """All the variables, unwatched."""
        return os.environ | dict(self.options.environment)

    def environment_of_programs(self) -> dict[str, str]:
        kept = {name: value for name, value in self.environment().items() if name not in _OF_GIT_HOOKS}
        return kept | {"GIT_TERMINAL_PROMPT": "0"}

    def path(self, label: Label) -> str:
        return os.path.normpath(join(self.repository(label.repo_name).root, join(label.package, label.name)))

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

    @functools.cached_property
    def downloader(self) -> "Downloader":
        """Each command has its own."""
        from pybuild.repositories.archives.download import Downloader

        options = self.options
        return Downloader(
            options.may_download, options.distdirs, self.engine.interrupted, options.credential_helpers
        )

    @functools.cached_property
    def fetches(self) -> "Fetcher":
        """Each command has its own."""
        from pybuild.repositories.archives.fetch import Fetcher

        return Fetcher(self)

    def _option(self, name: str) -> None:
        """Set from outside."""

    def _variable(self, name: str) -> str | None:
        given: dict[str, str] = dict(self.option("environment"))
        return given[name] if name in given else self.files.variable(name)

    def _program(self, name: str) -> str | None:
        for folder in (self.variable("PATH") or "").split(":"):
            path = os.path.join(os.path.normpath(folder), name)
            is_there = os.path.isabs(path) and self.files.status(path)
            if is_there and os.path.isfile(path) and os.access(path, os.X_OK):
                return path
        return None
