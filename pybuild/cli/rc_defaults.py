"""The flags that rc files add to one command. Each word of theirs is obeyed, or named to the user."""

import itertools
import re
from collections.abc import Callable, Iterator, Mapping

import click

from pybuild.cli.rcfile import NAME, Line, RcFiles
from pybuild.errors import ExitCode, Location, UserError, did_you_mean

STARLARK_FLAG = re.compile(r"--(no)?((?:@|//)[^=]*)(?:=(.*))?", re.DOTALL)
Options = Mapping[str, click.Option]

_EVERY_COMMAND = ("always", "common")
_WITHOUT_RC_FILES = ("init", "toolchain")
# A .bazelrc may have lines for these. They could never apply.
_ONLY_IN_BAZEL = (
    "analyze-profile", "canonicalize-flags", "config", "cquery", "dump", "license", "mobile-install",
    "print_action", "sync", "vendor",
)  # fmt: skip


def options_of(command: click.Command) -> dict[str, click.Option]:
    options = [param for param in command.params if isinstance(param, click.Option)]
    return {name: option for option in options for name in (*option.opts, *option.secondary_opts)}


class Defaults:
    def __init__(
        self, files: RcFiles, ctx: click.Context, inherits: tuple[str, ...], warn: Callable[[str], None]
    ) -> None:
        self._files = files
        self._root = ctx.find_root()
        self._options = options_of(ctx.command)
        self._warn = warn
        # A subcommand such as `cache gc` has its group's lines.
        nested = ctx.parent is not None and ctx.parent is not self._root
        name = (ctx.parent if nested and ctx.parent else ctx).command.name or ""
        self._sections = [*_EVERY_COMMAND, *inherits, name]
        # All the flags of these sections are meant for this command. Of the others it takes what it has.
        self._own = {*(() if nested else [name]), *(inherits if "--jobs" in self._options else ())}
        self._ignored: dict[str, None] = {}
        # Where each word that came from a file was last written.
        self.origins: dict[str, Location] = {}

    def added_to(self, args: list[str]) -> list[str]:
        self._check_sections()
        words = self._words_of("", ())
        remaining = iter(args)
        for word in remaining:
            if word == "--":
                words += (word, *remaining)
            elif word.partition("=")[0] == "--config":
                words += self._config(word.partition("=")[2] or next(remaining, ""), (), None, insist=True)
            else:
                words += (word, *self._value_of(word, remaining))
        if self._ignored:
            self._warn(f"pybuild ignores these flags of .bazelrc: {' '.join(self._ignored)}")
        return words

    def _check_sections(self) -> None:
        assert isinstance(self._root.command, click.Group)
        commands = [*_EVERY_COMMAND, *self._root.command.list_commands(self._root)]
        for section, lines in self._files.sections.items():
            command, line = section.partition(":")[0], lines[-1]
            if line.is_bazels and command == "startup":
                words = (word for each in lines for word in each.words if word.startswith("-"))
                self._ignored.update(dict.fromkeys(word.partition("=")[0] for word in words))
            elif command in _WITHOUT_RC_FILES:
                self._warn(f"{line.location}: '{command}' reads no rc file, so this line is ignored")
            elif command not in commands and not (line.is_bazels and command in _ONLY_IN_BAZEL):
                problem = f"there is no command '{command}', so this line is ignored"
                self._warn(str(UserError(problem, line.location, did_you_mean(command, commands))))

    def _words_of(self, suffix: str, active: tuple[str, ...]) -> list[str]:
        return [
            word
            for command in self._sections
            for line in self._files.sections.get(command + suffix, ())
            for word in self._applicable(command, line, active)
        ]

    def _config(self, name: str, active: tuple[str, ...], where: Location | None, insist: bool) -> list[str]:
        defined = [section for section in self._files.sections if section.partition(":")[2] == name]
        if name in active:
            raise UserError(f"--config={name} refers to itself", where, None, ExitCode.BAD_COMMAND_LINE)
        if not name or not defined:
            hint = did_you_mean(name, (section.partition(":")[2] for section in self._files.sections))
            raise UserError(f"no {NAME} defines --config={name}", where, hint, ExitCode.BAD_COMMAND_LINE)
        if insist and not any(section.partition(":")[0] in self._sections for section in defined):
            self._warn(f"--config={name} has no flags for this command, only as {', '.join(defined)}")
        return self._words_of(f":{name}", (*active, name))

    def _applicable(self, command: str, line: Line, active: tuple[str, ...]) -> Iterator[str]:
        is_own = command in self._own
        self.origins.update(dict.fromkeys(line.words, line.location))
        remaining = iter(line.words)
        # Whether a word that is no flag may be the value of one that was left out.
        after_skipped = False
        for word in remaining:
            name, equals, value = word.partition("=")
            may_be_value, after_skipped = after_skipped, False
            if name == "--config":
                yield from self._config(value or next(remaining, ""), active, line.location, insist=is_own)
            elif word == "--enable_platform_specific_config":
                yield from self._words_of(":linux", (*active, "linux")) if "linux" not in active else ()
            elif word == "--nodaemon":
                self._warn(f"{line.location}: --nodaemon is ignored in an rc file; set PYBUILD_NODAEMON=1")
            elif _option_for(word, self._options):
                yield from (word, *self._value_of(word, remaining))
            elif is_own and not line.is_bazels:
                # It is a pattern, or a mistake that the parser will name.
                yield word
            elif not word.startswith("-"):
                if not may_be_value and (is_own or command in _EVERY_COMMAND):
                    self._warn(f"{line.location}: '{word}' is no flag, so it is ignored")
            elif not is_own and (command == "build" or self._is_for_another_command(word)):
                after_skipped = not equals
            elif line.is_bazels:
                self._ignored[name], after_skipped = None, not equals
            else:
                yield word

    def _value_of(self, word: str, remaining: Iterator[str]) -> Iterator[str]:
        option = self._options.get(word)
        return itertools.islice(remaining, 1 if option and not option.is_flag else 0)

    def _is_for_another_command(self, word: str) -> bool:
        """This imports the other commands, so it is asked last."""
        pending = [self._root.command]
        for group in pending:
            assert isinstance(group, click.Group)
            for name in group.list_commands(self._root):
                command = group.get_command(self._root, name)
                if isinstance(command, click.Group):
                    pending.append(command)
                elif command and _option_for(word, options_of(command)):
                    return True
        return False


def _option_for(word: str, options: Options) -> click.Option | None:
    if STARLARK_FLAG.fullmatch(word):
        return options.get("--starlark_flag")
    # A short flag may have its value joined to it, as in -j4.
    return options.get(word.partition("=")[0] if word.startswith("--") else word[:2])
