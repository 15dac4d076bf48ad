"""One command line at work, and click's commands taught Bazel's spellings."""

import contextlib
import functools
import itertools
import os
import re
import threading
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from pybuild.cli import rcfile
from pybuild.cli.terminal import Terminal
from pybuild.errors import ExitCode, Location, UserError, did_you_mean
from pybuild.workspace import find_workspace

if TYPE_CHECKING:
    from pybuild.session import Session

_STARLARK_FLAG = re.compile(r"--(no)?((?:@|//)[^=]*)(?:=(.*))?", re.DOTALL)
_TRUTH = {"true": "", "yes": "", "1": "", "false": "no", "no": "no", "0": "no"}


class Launch(NamedTuple):
    """A program that takes the place of pybuild in the user's terminal."""

    argv: list[str]
    cwd: str
    env: dict[str, str]


class Invocation:
    """Every command gets this as click's `obj`. A command returns an exit code, a Launch, or None for 0."""

    def __init__(self, open_session: "Callable[[str], Session]", interrupted: threading.Event) -> None:
        self.open_session = open_session
        self.interrupted = interrupted
        self.found_workspace = find_workspace(os.getcwd())
        self.terminal = Terminal(self.found_workspace)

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
    def rc_files(self) -> rcfile.RcFiles:
        return rcfile.read_files(self.found_workspace)

    @contextlib.contextmanager
    def session(self, flags: dict[str, Any]) -> "Iterator[Session]":
        """The workspace's session, locked and fresh. `flags` has those of `repository_flags`."""
        from pybuild.cli.flags import repository_options

        session = self.open_session(self.workspace)
        self.terminal.configure(flags, session.exec_root)
        with session.command(repository_options(flags), self.terminal), self.terminal.live():
            yield session


def usage_error(error: click.ClickException, location: Location | None = None) -> UserError:
    """One of click's errors, in the form of all others."""
    hint = None
    if isinstance(error, click.UsageError) and error.ctx:
        hint = f"see '{error.ctx.command_path.replace('pybuild', 'pybuild help', 1)}'"
        if isinstance(error, click.NoSuchOption) and error.ctx.parent is None:
            hint = "flags follow the command, as in 'pybuild build -c opt //...'"
        elif isinstance(error, click.NoSuchOption) and error.option_name == "-m":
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

    def __init__(self, *args: Any, inherits: tuple[str, ...] = (), **kwargs: Any) -> None:
        """`inherits` names the commands whose sections of `.pybuildrc` apply too, most general first."""
        super().__init__(*args, **kwargs)
        self._inherits = inherits

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if not isinstance(ctx.obj, Invocation):
            return super().parse_args(ctx, list(self._respell(args)))
        self._check_sections(ctx, ctx.obj)
        words = self._with_defaults(ctx.obj, args)
        try:
            return super().parse_args(ctx, list(self._respell(words)))
        except click.UsageError as error:
            if (written := _blamed(error, words)) and not _blamed(error, args):
                raise usage_error(error, ctx.obj.rc_files.origins.get(written[-1])) from None
            raise

    def _check_sections(self, ctx: click.Context, invocation: Invocation) -> None:
        files, root = invocation.rc_files, ctx.find_root()
        assert isinstance(root.command, click.Group)
        commands = ["common", *root.command.list_commands(root)]
        for section in () if files.is_bazels else files.sections:
            if (command := section.partition(":")[0]) not in commands:
                problem = f"there is no command '{command}', so this line is ignored"
                mistake = UserError(problem, files.origins[section], did_you_mean(command, commands))
                invocation.terminal.warning(str(mistake))

    def _with_defaults(self, invocation: Invocation, args: list[str]) -> list[str]:
        written, is_bazels = invocation.rc_files.sections, invocation.rc_files.is_bazels
        commands = ["common", *self._inherits, self.name or ""]
        sections: rcfile.Sections = {}
        for section, words in written.items():
            command, _, config = section.partition(":")
            known, unknown = self._split_known(words, written)
            # A flag meant for another command is no mistake in a section that this one only inherits.
            strict = command == self.name or (command == "build" and "--jobs" in self._options())
            sections[section] = words if strict and not is_bazels else known
            if is_bazels and strict and unknown and (not config or f"--config={config}" in args):
                invocation.terminal.warning(f"pybuild ignores these flags of .bazelrc: {' '.join(unknown)}")
        defaults = [word for command in commands for word in sections.get(command, ())]
        return rcfile.expand([*defaults, *args], commands, sections)

    def _options(self) -> dict[str, click.Option]:
        options = [param for param in self.params if isinstance(param, click.Option)]
        return {name: option for option in options for name in (*option.opts, *option.secondary_opts)}

    def _split_known(self, words: list[str], sections: rcfile.Sections) -> tuple[list[str], list[str]]:
        """The flags that this command takes, with their values, and the names of the others."""
        options = self._options()
        known: list[str] = []
        unknown: list[str] = []
        remaining = iter(words)
        for word in remaining:
            name = "--starlark_flag" if _STARLARK_FLAG.fullmatch(word) else word.partition("=")[0]
            if word == "--enable_platform_specific_config":
                known += ["--config=linux"] * any(section.endswith(":linux") for section in sections)
            elif option := options.get(name):
                known += (word, *itertools.islice(remaining, word == name and not option.is_flag))
            elif word.startswith("-"):
                unknown.append(name)
        return known, unknown

    def _respell(self, args: list[str]) -> Iterator[str]:
        options = self._options()
        remaining = iter(args)
        for word in remaining:
            name, equals, value = word.partition("=")
            option = options.get(name)
            if word == "--":
                yield from (word, *remaining)
            elif flag := _STARLARK_FLAG.fullmatch(word):
                yield f"--starlark_flag={flag[2]}={flag[3] if flag[3] is not None else not flag[1]}"
            elif word.startswith(("-//", "-@", "-:")):
                # The space keeps click from reading it as options.
                yield " " + word
            elif option and option.secondary_opts and value.lower() in _TRUTH:
                yield f"--{_TRUTH[value.lower()]}{name.removeprefix('--')}"
            elif option and not option.is_flag and not equals:
                yield from (word, *itertools.islice(remaining, 1))
            else:
                yield word
