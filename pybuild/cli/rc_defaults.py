"""The flags that rc files add to one command. Each word of theirs is obeyed, or named to the user."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

import click

from pybuild import startup
from pybuild.errors import ExitCode, Location, UserError, did_you_mean
from pybuild.rcfile import NAME, Line, RcFiles
from pybuild.workspace import StartupError

STARLARK_FLAG = re.compile(r"--(no)?((?:@|//)[^=]*)(?:=(.*))?", re.DOTALL)
TRUTH = dict.fromkeys(["true", "t", "yes", "y", "1"], True) | dict.fromkeys(
    ["false", "f", "no", "n", "0"], False
)
Options = Mapping[str, click.Option]

_EVERY_COMMAND = ("always", "common")
# A .bazelrc may have lines for these. They could never apply.
_ONLY_IN_BAZEL = (
    "analyze-profile", "canonicalize-flags", "config", "dump", "license", "mobile-install",
    "print_action", "sync", "vendor",
)  # fmt: skip
# These choose a cache or a server, or what is sent to one.
_OF_CACHES = ("--disk_cache", "--remote_", "--tls_")
_PLATFORM_SWITCH, _PLATFORM = "enable_platform_specific_config", "linux"
_ALIAS = re.compile(r"(\w+)=(?:--)?((?:@|//)[^=]+)")


def options_of(command: click.Command) -> dict[str, click.Option]:
    options = [param for param in command.params if isinstance(param, click.Option)]
    return {name: option for option in options for name in (*option.opts, *option.secondary_opts)}


class _Flag(NamedTuple):
    """A flag with the word that is its value, or may be; or a word that is no flag."""

    words: list[str]
    # None for the command line.
    line: Line | None
    # The file of the line that asks for it, be it by way of --config, if that line is ambient.
    ambient: str

    @property
    def name(self) -> str:
        return self.words[0].partition("=")[0]

    @property
    def value(self) -> str:
        return self.words[1] if len(self.words) > 1 else self.words[0].partition("=")[2]

    @property
    def location(self) -> Location | None:
        return _location(self.line) if self.line else None


class Defaults:
    def __init__(self, files: RcFiles, ctx: click.Context, inherits: tuple[str, ...]) -> None:
        self._files = files
        self._root = ctx.find_root()
        self._options = options_of(ctx.command)
        # A subcommand such as `cache gc` has its group's lines.
        nested = ctx.parent is not None and ctx.parent is not self._root
        self._name = (ctx.parent if nested and ctx.parent else ctx).command.name or ""
        self._commands = list(dict.fromkeys([*_EVERY_COMMAND, *inherits, self._name]))
        # All the flags of these sections are meant for this command. Of the others it takes what it has.
        self._own = {*(() if nested else [self._name]), *(inherits if "--jobs" in self._options else ())}
        self._sections: dict[str, list[Line]] = {}
        for line in files.lines:
            self._sections.setdefault(line.section, []).append(line)
        # The lines that apply, in their order.
        self._used: list[Line] = []
        # The names of flags, by file.
        self._ignored: dict[str, dict[str, None]] = {}
        self._withheld: dict[str, dict[str, None]] = {}
        # Where each word that came from a file was last written.
        self.origins: dict[str, Location] = {}
        # To be shown once the flags are parsed, since some of them say how.
        self.announced: list[str] = []
        self.warnings: list[str] = []
        # The other flags are gathered all the same, since one may say where to report these.
        self.mistakes = list(map(_of_startup, files.mistakes))

    def added_to(
        self, args: list[str], aliases_of_modules: Callable[[list[str]], dict[str, str]]
    ) -> list[str]:
        """The function is asked, with the flags that are known, if a line of Bazel's has one that is not."""
        self._check_sections()
        end = args.index("--") if "--" in args else len(args)
        flags = self._of_sections("", (), None) + self._expanded(args[:end], None, (), "")
        flags, platform = self._without_switch(flags, _PLATFORM_SWITCH)
        if platform:
            position, switch = platform
            flags[position:position] = self._of_sections(
                f":{_PLATFORM}", (_PLATFORM,), switch.ambient or None
            )
        flags, _ = self._without_switch(flags, _PLATFORM_SWITCH)
        flags, announce = self._without_switch(flags, "announce_rc")
        if announce:
            from pybuild.cli.rc_announcement import announcement

            self.announced += announcement(self._name, self._used, self._files)
        flags = self._without_aliases(flags)
        may_ask = "--starlark_flag" in self._options and not self.mistakes
        if may_ask and any(map(self._is_unknown_of_bazels, flags)):
            known = [word for flag in flags if _option_for(flag.name, self._options) for word in flag.words]
            aliases = aliases_of_modules(known)
            flags = [_aliased(flag, aliases) if self._is_unknown_of_bazels(flag) else flag for flag in flags]
        words = [word for flag in flags for word in self._applicable(flag)]
        self._name_what_is_left()
        return words + args[end:]

    def _check_sections(self) -> None:
        assert isinstance(self._root.command, click.Group)
        commands = [*_EVERY_COMMAND, "startup", *self._root.command.list_commands(self._root)]
        for line in self._sections.get("startup", ()):
            known = (*startup.PLACES, *(() if line.is_bazels else startup.AMBIENT_SWITCHES))
            names = (word.partition("=")[0] for word in line.words if word.startswith("-"))
            for name in (name for name in names if name not in known):
                if line.is_bazels:
                    self._ignore(line, name)
                else:
                    problem = f"a startup line cannot have {name}, so it is ignored"
                    self.warnings.append(str(UserError(problem, _location(line), did_you_mean(name, known))))
        for section, lines in self._sections.items():
            command, line = section.partition(":")[0], lines[-1]
            if command == "startup" and section != command:
                # Bazel applies those of the host's system only.
                if not line.is_bazels or section == f"startup:{_PLATFORM}":
                    self._warn(line, "a startup line cannot be part of a set, so it is ignored")
            elif command in startup.WITHOUT_RC_FILES:
                self._warn(line, f"'{command}' reads no rc file, so this line is ignored")
            elif command not in commands and not (line.is_bazels and command in _ONLY_IN_BAZEL):
                problem = f"there is no command '{command}', so this line is ignored"
                self.warnings.append(
                    str(UserError(problem, _location(line), did_you_mean(command, commands)))
                )

    def _of_sections(self, suffix: str, active: tuple[str, ...], ambient: str | None) -> list[_Flag]:
        """With None, each line asks for its own flags."""
        lines = [line for command in self._commands for line in self._sections.get(command + suffix, ())]
        flags = []
        for line in lines:
            self._used.append(line)
            own = line.path if line.is_ambient else ""
            flags += self._expanded(line.words, line, active, own if ambient is None else ambient)
        return flags

    def _expanded(
        self, words: list[str], line: Line | None, active: tuple[str, ...], ambient: str
    ) -> list[_Flag]:
        """Each --config gives way to its flags."""
        flags, position = [], 0
        while position < len(words):
            count = 2 if self._takes_next(words[position], words[position + 1 : position + 2], line) else 1
            flag = _Flag(words[position : position + count], line, ambient)
            if flag.name == "--config":
                flags += self._config(flag, active)
            elif line and flags and _is_rest_of_header(flags[-1], flag):
                self._warn(
                    line, f"a word after {flags[-1].name} is ignored; a value with a space needs quotes"
                )
            elif flag.words != [""] or not (line and line.is_bazels):
                flags.append(flag)
            position += count
        return flags

    def _takes_next(self, word: str, following: list[str], line: Line | None) -> bool:
        if word in ("--config", "--flag_alias"):
            return True
        if option := self._options.get(word):
            return not option.is_flag
        # A flag of Bazel's or of another command may have a value, which goes where the flag goes.
        is_unknown = word.startswith("-") and "=" not in word and not _option_for(word, self._options)
        is_switch = word.removeprefix("--").removeprefix("no") in (_PLATFORM_SWITCH, "announce_rc")
        return bool(line and following) and is_unknown and not is_switch and not following[0].startswith("-")

    def _config(self, flag: _Flag, active: tuple[str, ...]) -> list[_Flag]:
        name = flag.value
        defined = [section for section in self._sections if section.partition(":")[2] == name]
        if name in active:
            self._refuse(f"--config={name} refers to itself", flag)
            return []
        if not name or not defined:
            hint = did_you_mean(name, (section.partition(":")[2] for section in self._sections))
            self._refuse(f"no {NAME} defines --config={name}", flag, hint)
            return []
        insist = not flag.line or _command(flag.line) in self._own
        if insist and not any(section.partition(":")[0] in self._commands for section in defined):
            self.warnings.append(
                f"--config={name} has no flags for this command, only as {', '.join(defined)}"
            )
        return self._of_sections(f":{name}", (*active, name), flag.ambient)

    def _without_switch(self, flags: list[_Flag], name: str) -> tuple[list[_Flag], tuple[int, _Flag] | None]:
        """The other flags; and, if the switch ends up on, its last use and that one's place among them."""
        others: list[_Flag] = []
        last = None
        for flag in flags:
            if flag.name not in (f"--{name}", f"--no{name}"):
                others.append(flag)
            elif (is_on := TRUTH.get(flag.value.lower() or "yes")) is None:
                self._refuse(f"{flag.name} is true or false, not {flag.value!r}", flag)
            else:
                last = (len(others), flag) if is_on and flag.name == f"--{name}" else None
        return others, last

    def _without_aliases(self, flags: list[_Flag]) -> list[_Flag]:
        """Each --flag_alias holds for the flags after it. Bazel reads sets last, so theirs know them all."""
        declared = [flag for flag in flags if flag.name == "--flag_alias"]
        if not declared:
            return flags
        every = {parts[1]: parts[2] for flag in declared if (parts := _ALIAS.fullmatch(flag.value))}
        others, so_far = [], dict[str, str]()
        for flag in flags:
            if flag.name != "--flag_alias":
                others.append(_aliased(flag, every if flag.line and ":" in flag.line.section else so_far))
            elif parts := _ALIAS.fullmatch(flag.value):
                so_far[parts[1]] = parts[2]
            else:
                hint = (
                    "the name has letters, digits and underscores, and the label is that of a build setting"
                )
                self._refuse(f"--flag_alias takes NAME=//LABEL, not {flag.value!r}", flag, hint)
        return others

    def _is_unknown_of_bazels(self, flag: _Flag) -> bool:
        return bool(flag.line and flag.line.is_bazels) and not _option_for(flag.name, self._options)

    def _applicable(self, flag: _Flag) -> Iterator[str]:
        line, word = flag.line, flag.words[0]
        if line is None:
            yield from flag.words
            return
        command = _command(line)
        is_own = command in self._own
        self.origins.update(dict.fromkeys(flag.words, _location(line)))
        if word == "--nodaemon":
            self._warn(line, "--nodaemon is ignored in an rc file; set PYBUILD_NODAEMON=1")
        elif option := _option_for(word, self._options):
            if flag.ambient and _may_share(flag, option):
                self._withheld.setdefault(flag.ambient, {})[flag.name] = None
            else:
                yield from flag.words
        elif is_own and not line.is_bazels:
            # It is a pattern, or a mistake that the parser will name.
            yield from flag.words
        elif not word.startswith("-"):
            if is_own or command in _EVERY_COMMAND:
                from pybuild.cli.rc_announcement import secrets_of

                self._warn(line, secrets_of(self._files).masked(f"'{word}' is no flag, so it is ignored"))
        elif not is_own and (command == "build" or self._is_for_another_command(word)):
            pass
        elif line.is_bazels:
            self._ignore(line, flag.name)
        else:
            yield from flag.words

    def _ignore(self, line: Line, name: str) -> None:
        self._ignored.setdefault(line.path if line.is_ambient else ".bazelrc", {})[name] = None

    def _name_what_is_left(self) -> None:
        warn = self.warnings.append
        for path, names in self._ignored.items():
            warn(f"pybuild ignores these flags of {path}: {' '.join(names)}")
        for path, names in self._withheld.items():
            warn(
                f"{path} is Bazel's, so pybuild takes no cache or server from it unasked: {' '.join(names)}. "
                f"To use them, write 'import {path}' in ~/{NAME}"
            )
        for path in () if self._files.user_has_own else self._files.hidden:
            warn(
                f"{path} is not read, since this workspace has a {NAME}. "
                f"Put your own flags in ~/{NAME}; an empty one ends this warning"
            )

    def _warn(self, line: Line, text: str) -> None:
        self.warnings.append(f"{_location(line)}: {text}")

    def _refuse(self, message: str, flag: _Flag, hint: str | None = None) -> None:
        self.mistakes.append(UserError(message, flag.location, hint, ExitCode.BAD_COMMAND_LINE))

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


def _location(line: Line) -> Location:
    return Location(line.path, line.number)


def _command(line: Line) -> str:
    return line.section.partition(":")[0]


def _of_startup(error: StartupError) -> UserError:
    location = Location(error.path, error.number) if error.path else None
    return UserError(error.message, location, error.hint, ExitCode.BAD_COMMAND_LINE)


def _is_rest_of_header(before: _Flag, flag: _Flag) -> bool:
    """As a pattern, it would be named in errors."""
    is_header = before.name.endswith("_header") and before.line is flag.line
    return is_header and not flag.name.startswith(("-", "//", "@", ":"))


def _option_for(word: str, options: Options) -> click.Option | None:
    if STARLARK_FLAG.fullmatch(word):
        return options.get("--starlark_flag")
    # A short flag may have its value joined to it, as in -j4.
    return options.get(word.partition("=")[0] if word.startswith("--") else word[:2])


def _may_share(flag: _Flag, option: click.Option) -> bool:
    """Whether it could send results or a login anywhere. What turns a cache or an upload off cannot."""
    turns_off = TRUTH.get(flag.value.lower()) is False if option.is_flag else not flag.value
    return flag.name.startswith(_OF_CACHES) and not turns_off


def _aliased(flag: _Flag, aliases: Mapping[str, str]) -> _Flag:
    for start in ("--", "--no"):
        if flag.name.startswith(start) and (label := aliases.get(flag.name.removeprefix(start))):
            return flag._replace(
                words=[start + label + flag.words[0].removeprefix(flag.name), *flag.words[1:]]
            )
    return flag
