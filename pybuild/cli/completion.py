"""Shell completion: click's, taught labels and rule names."""

import contextlib
import os
import re
from typing import Any

import click
from click.shell_completion import BashComplete, CompletionItem, FishComplete, ZshComplete, split_arg_string

from pybuild.api.label import join
from pybuild.api.rule import Rule
from pybuild.engine.files import Kind
from pybuild.errors import ExitCode, UserError
from pybuild.reference.entries import builtin_names
from pybuild.reference.reader import Reader
from pybuild.workspace import find_workspace

_NAME_IN_TEXT = re.compile(rb"""\bname\s*=\s*["']([^"'\s]+)["']\s*[,)]""")
# A name with anything else would be shell syntax once it is on the command line.
_PLAIN = re.compile(r"[\w@%+=:./-]+")


def complete(group: click.Group, variable: str) -> int:
    name, _, request = os.environ[variable].partition("_")
    shells = {"bash": _Bash, "zsh": ZshComplete, "fish": FishComplete}
    if name not in shells or request not in ("source", "complete"):
        raise UserError(
            f"{variable} must be bash_source, zsh_source or fish_source", exit_code=ExitCode.BAD_COMMAND_LINE
        )
    shell = shells[name](group, {}, "pybuild", variable)
    # A message would land in the middle of the line that is being typed.
    with contextlib.suppress(Exception):
        click.echo(shell.source() if request == "source" else shell.complete())
    return ExitCode.SUCCESS


def teach(command: click.Command) -> None:
    """Makes a command's arguments complete. Its process only completes, so their types can be replaced."""
    for parameter in command.params:
        # An argument's metavar is its name.
        match parameter.metavar or (isinstance(parameter, click.Argument) and str(parameter.name).upper()):
            case "TOPIC":
                parameter.type = _Topic()
            case "PATTERN" | "PATTERNS" | "LABEL" | "EXPRESSION" | "SPEC":
                parameter.type = _Pattern()
            case "FILE" | "ARGUMENTS":
                parameter.type = click.Path()
            case "DIR":
                parameter.type = click.Path(file_okay=False)


class _Bash(BashComplete):
    """Bash splits words at ':' and '=', so this reads the line itself, and answers for the last piece."""

    source_template = BashComplete.source_template.replace(
        'COMP_WORDS="${COMP_WORDS[*]}" COMP_CWORD=$COMP_CWORD',
        'COMP_WORDS="${COMP_LINE:0:COMP_POINT}" COMP_CWORD="$2"',
    )

    def get_completion_args(self) -> tuple[list[str], str]:
        line = os.environ["COMP_WORDS"]
        words = split_arg_string(line)[1:]
        return (words, "") if line.endswith(" ") else (words[:-1], words[-1])

    def format_completion(self, item: CompletionItem[Any]) -> str:
        # click completes the value of --flag=value by itself.
        typed = re.sub(r"^--[^=]*=", "", self.get_completion_args()[1])
        settled = typed.removesuffix(os.environ["COMP_CWORD"])
        return f"{item.type},{item.value.removeprefix(settled)}"


class _Topic(click.ParamType[str]):
    name = "topic"

    def shell_complete(self, ctx: click.Context, param: click.Parameter, incomplete: str) -> list[Any]:
        root = ctx.find_root()
        assert isinstance(root.command, click.Group)
        topics = {*root.command.list_commands(root), "rules", *builtin_names(Reader())}
        return [CompletionItem(topic) for topic in sorted(topics) if topic.startswith(incomplete)]


class _Pattern(click.ParamType[str]):
    name = "pattern"

    def shell_complete(self, ctx: click.Context, param: click.Parameter, incomplete: str) -> list[Any]:
        root = find_workspace(os.getcwd())
        if root is None:
            return []
        labels = _Labels(root)
        found = labels.starting_with(incomplete if incomplete not in ("", "/") else "//")
        # The shell would put a space after a lone answer, so one that is half a label is carried on.
        while len(found) == 1 and found[0].endswith(("/", ":")):
            found = labels.starting_with(found[0])
        return [CompletionItem(text) for text in found]


class _Labels:
    def __init__(self, root: str) -> None:
        self._reader = Reader(root)
        self._repositories = self._reader.repositories
        self._main = self._repositories.get("")
        self._here = os.path.relpath(os.getcwd(), root).removesuffix(".")

    def starting_with(self, typed: str) -> list[str]:
        start, base = ("//", "") if typed.startswith("//") else ("", self._here)
        path, colon, _ = typed.removeprefix(start).partition(":")
        if colon:
            found = [f"{path}:{name}" for name in ("all", *self._targets(join(base, path).rstrip("/")))]
        else:
            parent = path.rpartition("/")[0]
            found = [join(parent, "..."), *[":"] * (not parent and self._is_package(base))]
            for name in self._folders(join(base, parent).rstrip("/")):
                folder = join(parent, name)
                found += [f"{folder}/", *[f"{folder}:"] * self._is_package(join(base, folder))]
        return [start + text for text in found if (start + text).startswith(typed) and _PLAIN.fullmatch(text)]

    def _folders(self, folder: str) -> list[str]:
        entries = self._repositories.listing(self._main, folder)
        return sorted(name for name, kind in entries.items() if kind is not Kind.FILE and name[0] != ".")

    def _is_package(self, folder: str) -> bool:
        return self._repositories.build_file(self._main.name, folder) is not None

    def _targets(self, package: str) -> list[str]:
        build_file = self._repositories.build_file(self._main.name, package)
        if build_file is None:
            raise UserError(f"there is no package //{package}")
        try:
            targets = self._reader.package(package).targets
            return sorted(name for name, target in targets.items() if isinstance(target, Rule))
        except UserError:
            # It is broken, or loads from another module. The names that it spells out are still known.
            text = self._repositories.read(self._main.name, join(package, build_file)) or b""
            return sorted({name.decode() for name in _NAME_IN_TEXT.findall(text)})
