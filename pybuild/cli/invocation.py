"""One command line at work, and click's commands taught Bazel's spellings."""

import contextlib
import functools
import itertools
import os
import threading
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from pybuild import startup
from pybuild.cli.flag_values import MountPair
from pybuild.cli.rc_defaults import STARLARK_FLAG, TRUTH, Defaults, options_of
from pybuild.cli.terminal import Terminal
from pybuild.errors import ExitCode, Location, UserError
from pybuild.rcfile import RcFiles
from pybuild.store.marks import Marks
from pybuild.workspace import cache_dir, find_workspace

if TYPE_CHECKING:
    from pybuild.execution.options import ExecutionOptions
    from pybuild.session import Session

# A key of the context's `meta`: the command's words, with those of the rc files.
WORDS = "pybuild.words"
# Bazel's switches that have a third value, which here means yes.
_THIRD_VALUES = ("--cache_test_results=auto", "--subcommands=pretty_print")
# The files that tell of a build. Other commands take these with all the flags of `build`.
_REPORTS = ("--build_event_json_file", "--execution_log_json_file", "--export_record", "--profile")


class Launch(NamedTuple):
    """A program that takes the place of pybuild in the user's terminal."""

    argv: list[str]
    cwd: str
    env: dict[str, str]
    # The file on which it holds a shared lock.
    lock: str = ""


class Invocation:
    """Every command gets this as click's `obj`. A command returns an exit code, a Launch, or None for 0."""

    def __init__(
        self,
        open_session: "Callable[[str], Session]",
        interrupted: threading.Event,
        client: int,
        is_rehearsal: bool,
    ) -> None:
        # The id of the process that the user started, which a Launch replaces.
        self.client = client
        # Whether it runs only so that pybuild.quick can note what it looks at and says.
        self.is_rehearsal = is_rehearsal
        self.open_session = open_session
        self.interrupted = interrupted
        self.found_workspace = find_workspace(os.getcwd())
        self.terminal = Terminal(self.found_workspace)
        self._has_flags = False

    @property
    def workspace(self) -> str:
        if self.found_workspace is None:
            raise UserError(
                "this folder is not in a workspace: neither it nor any above it has a MODULE.bazel",
                hint="run 'pybuild init' to start one",
                exit_code=ExitCode.BAD_COMMAND_LINE,
            )
        return self.found_workspace

    @property
    def folder(self) -> str:
        """The working directory, relative to the workspace."""
        relative = os.path.relpath(os.getcwd(), self.workspace)
        return "" if relative == "." else relative

    @functools.cached_property
    def rc_files(self) -> RcFiles:
        files = self.terminal.rc_files = RcFiles(self.found_workspace)
        return files

    def take_flags(self, flags: dict[str, Any]) -> None:
        """The first are the command's own. It may parse those of `build` later."""
        if not self._has_flags:
            self.terminal.configure(flags, exec_root="")
        self._has_flags = True

    @contextlib.contextmanager
    def session(self, flags: dict[str, Any]) -> "Iterator[Session]":
        """The workspace's session, locked and fresh. `flags` has those of `repository_flags`."""
        from pybuild.cli.flags import repository_options

        session = self.open_session(self.workspace)
        self.terminal.configure(flags, session.exec_root)
        live = contextlib.nullcontext() if self.is_rehearsal else self.terminal.live()
        with (
            session.command(repository_options(flags), self.terminal, lambda: self._execution_options(flags)),
            live,
        ):
            yield session

    def _execution_options(self, flags: dict[str, Any]) -> "ExecutionOptions":
        """A command that has no flags for building takes those that `build` would."""
        from pybuild.cli.build import build
        from pybuild.cli.flags import execution_options

        if "spawn_strategy" not in flags:
            flags = build.make_context("build", [], click.get_current_context().parent, obj=self).params
        return execution_options(flags)

    def keep_collector_out(self) -> Marks:
        """For work in the cache folder outside a session. It lasts until the command ends."""
        marks = Marks(cache_dir(), self.interrupted)
        marks.keep_collector_out(self.terminal.warning)
        click.get_current_context().call_on_close(marks.let_collector_in)
        return marks


def usage_error(error: click.ClickException, location: Location | None = None) -> UserError:
    """One of click's errors, in the form of all others."""
    hint = None
    if isinstance(error, click.UsageError) and error.ctx:
        hint = f"see '{error.ctx.command_path.replace('pybuild', 'pybuild help', 1)}'"
        unknown = error.option_name if isinstance(error, click.NoSuchOption) else None
        if unknown in (*startup.SWITCHES, *startup.WITH_PATHS):
            hint = (
                "it is a startup option: it goes before the command"
                if error.ctx.parent
                else "it takes no value"
            )
        elif unknown and error.ctx.parent is None:
            hint = "flags follow the command, as in 'pybuild build -c opt //...'"
        elif unknown == "-m":
            hint = "a target with options needs quotes, as in --target='rocm -mcpu=gfx90a'"
    return UserError(error.format_message(), location, hint, ExitCode.BAD_COMMAND_LINE)


def _blamed(error: click.UsageError, words: list[str]) -> list[str]:
    """Those of the words that are the flag that the error is about."""
    names = [error.option_name] if isinstance(error, (click.NoSuchOption, click.BadOptionUsage)) else []
    if isinstance(error, click.BadParameter) and error.param:
        names = error.param.opts
    return [word for word in words if word.partition("=")[0] in names or word[:2] in names]


class Command(click.Command):
    """Takes flags from `.pybuildrc`, `--noflag`, `--flag=false`, `--//pkg:flag` and `-//pattern`."""

    writes_reports = False

    def __init__(self, *args: Any, inherits: tuple[str, ...] = (), **kwargs: Any) -> None:
        """`inherits` names the commands whose sections of `.pybuildrc` apply too, most general first."""
        super().__init__(*args, **kwargs)
        self._inherits = inherits
        self._last_parsed: tuple[list[str], dict[str, Any]] | None = None

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if not isinstance(ctx.obj, Invocation):
            return super().parse_args(ctx, list(self._respell(args)))
        terminal, defaults = ctx.obj.terminal, Defaults(ctx.obj.rc_files, ctx, self._inherits)
        words = defaults.added_to(args, functools.partial(self._aliases_for_bazelrc, ctx))
        ctx.meta[WORDS] = words
        try:
            if defaults.mistakes:
                raise defaults.mistakes[0]
            extra = self._parse_with_origins(ctx, args, words, defaults)
            ctx.obj.take_flags(ctx.params)
        finally:
            for text in defaults.announced:
                terminal.labelled("INFO", "green", text)
            for text in defaults.warnings:
                terminal.warning(text)
        if not self.writes_reports and "build_event_json_file" in ctx.params:
            for name in _REPORTS:
                if ctx.params[name[2:]] and any(word.partition("=")[0] == name for word in args):
                    terminal.warning(f"'{self.name}' writes no {name}, so that flag is ignored")
        return extra

    def _parse_with_origins(
        self, ctx: click.Context, args: list[str], words: list[str], defaults: Defaults
    ) -> list[str]:
        try:
            try:
                return self._parse(ctx, words)
            except click.NoSuchOption:
                if "--starlark_flag" not in options_of(self):
                    raise
                ctx.meta[WORDS] = self._without_aliases(ctx, words)
                return self._parse(ctx, ctx.meta[WORDS])
        except click.UsageError as error:
            if (written := _blamed(error, words)) and not _blamed(error, args):
                raise usage_error(error, defaults.origins.get(written[-1])) from None
            raise

    def _parse(self, ctx: click.Context, words: list[str]) -> list[str]:
        """Keeps the last answer, since parsing is most of the resident process's work in a no-op build."""
        if self._last_parsed and self._last_parsed[0] == words and not ctx.obj.is_rehearsal:
            ctx.params.update(self._last_parsed[1])
            return []
        extra = super().parse_args(ctx, list(self._respell(words)))
        # These are checked against the disk, which may change.
        paths = [param.name for param in self.params if isinstance(param.type, (click.Path, MountPair))]
        if not extra and not any(ctx.params.get(name) for name in paths):
            self._last_parsed = words, dict(ctx.params)
        return extra

    def _aliases_of_modules(self, ctx: click.Context, words: list[str]) -> dict[str, str]:
        """The label of a build setting for each short name that `flag_alias` gives."""
        # The other flags say which modules there are. Any mistake in them is shown by the real parsing.
        trial = click.Context(self, ctx.parent, ignore_unknown_options=True, allow_extra_args=True)
        try:
            super().parse_args(trial, list(self._respell(words)))
            with ctx.obj.session(trial.params) as session:
                aliases: dict[str, str] = session.repositories.modules().flag_aliases()
        except (UserError, click.UsageError):
            return {}
        return aliases

    def _aliases_for_bazelrc(self, ctx: click.Context, words: list[str]) -> dict[str, str]:
        """Most have some flag that pybuild lacks, so the modules are asked only if the root has aliases."""
        with (
            contextlib.suppress(OSError),
            open(f"{ctx.obj.found_workspace or ''}/MODULE.bazel", "rb") as file,
        ):
            if b"flag_alias" in file.read():
                return self._aliases_of_modules(ctx, words)
        return {}

    def _without_aliases(self, ctx: click.Context, words: list[str]) -> list[str]:
        aliases = self._aliases_of_modules(ctx, words)
        spellings = {
            f"--{no}{name}": f"--{no}{label}" for name, label in aliases.items() for no in ("", "no")
        }
        spellings = {flag: long for flag, long in spellings.items() if flag not in options_of(self)}
        end = words.index("--") if "--" in words else len(words)
        parts = (word.partition("=") for word in words[:end])
        return [spellings.get(flag, flag) + equals + value for flag, equals, value in parts] + words[end:]

    def _respell(self, args: list[str]) -> Iterator[str]:
        options = options_of(self)
        remaining = iter(args)
        for word in remaining:
            name, equals, value = word.partition("=")
            option = options.get(name)
            if word == "--":
                yield from (word, *remaining)
            elif flag := STARLARK_FLAG.fullmatch(word):
                yield f"--starlark_flag={flag[2]}={flag[3] if flag[3] is not None else not flag[1]}"
            elif word.startswith(("-//", "-@", "-:")):
                # The space keeps click from reading it as options.
                yield " " + word
            elif option and option.secondary_opts and value.lower() in TRUTH:
                yield f"--{'' if TRUTH[value.lower()] else 'no'}{name.removeprefix('--')}"
            elif word.lower() in _THIRD_VALUES:
                yield name
            elif option and not option.is_flag and not equals:
                yield from (word, *itertools.islice(remaining, 1))
            else:
                yield word
