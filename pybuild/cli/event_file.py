"""`--build_event_json_file`: joins a command and its terminal to the stream of its build."""

import os
import uuid
from dataclasses import dataclass

import click

from pybuild.analysis.request import Request
from pybuild.cli.flags import Flags
from pybuild.cli.invocation import Invocation
from pybuild.cli.rc_announcement import secrets_of
from pybuild.cli.rc_defaults import options_of
from pybuild.errors import ExitCode, UserError
from pybuild.events import Events
from pybuild.insight.build_events.command_line import CommandLine, Words
from pybuild.insight.build_events.stream import Stream


@dataclass
class EventFile:
    """Under --watch, each build writes the file anew."""

    invocation: Invocation
    path: str
    command_line: CommandLine
    _stream: Stream | None = None

    @classmethod
    def asked_for(cls, ctx: click.Context, typed: list[str], words: list[str]) -> "EventFile | None":
        """`words` has the rc files' flags too. They may be words that the parser has refused."""
        line = CommandLine(ctx.info_name or "", _sorted(ctx.command, typed), _sorted(ctx.command, words))
        if not (path := line.all.last("build_event_json_file")):
            return None
        # As in Bazel, a relative path starts from the workspace.
        return cls(ctx.obj, os.path.join(ctx.obj.found_workspace or "", os.path.expanduser(path)), line)

    def begin(self, flags: Flags, request: Request) -> Stream:
        stream = self._open(flags["invocation_id"], request.patterns)
        stream.describe(
            flags["build_metadata"], request, flags.get("build", True) and not flags.get("dry_run")
        )
        return stream

    def end(self, exit_code: int) -> int:
        """Gives the command's exit code. A command that failed before its build gets a short stream."""
        terminal = self.invocation.terminal
        try:
            if self._stream or terminal.last_error:
                stream = self._stream or self._open(self.command_line.all.last("invocation_id"), None)
                stream.end(exit_code, terminal.last_error)
        except UserError as error:
            # `begin` may have failed in the same way.
            if not terminal.last_error or terminal.last_error.cause != error.cause:
                terminal.error(error)
            exit_code = exit_code or ExitCode.ENVIRONMENT
        self._stream, terminal.listener, terminal.last_error = None, Events(), None
        terminal.recent.clear()
        return exit_code

    def _open(self, invocation_id: str, patterns: tuple[str, ...] | None) -> Stream:
        terminal, workspace = self.invocation.terminal, self.invocation.found_workspace or ""
        name, secrets = invocation_id or str(uuid.uuid4()), secrets_of(self.invocation.rc_files)
        stream = Stream(self.path, name, self.command_line, workspace, patterns, secrets)
        stream.shown("".join(terminal.recent))
        self._stream = terminal.listener = stream
        return stream


def _sorted(command: click.Command, words: list[str]) -> Words:
    """Each flag becomes one word, by its long name."""
    options, found, remaining = options_of(command), Words([], []), iter(words)
    for word in remaining:
        name, equals, value = (
            word.partition("=") if word.startswith("--") else (word[:2], word[2:3], word[2:])
        )
        option = options.get(name)
        if word == "--":
            found.others.extend(remaining)
        elif not word.startswith("-") or word.startswith(("-//", "-@", "-:")):
            found.others.append(word)
        elif option and not option.is_flag:
            found.flags.append(f"{option.opts[0]}={value if equals else next(remaining, '')}")
        else:
            found.flags.append(option.opts[0] if option and len(word) == 2 else word)
    return found
