"""`pybuild mod`."""

import json
from collections.abc import Callable
from typing import Any

import click

from pybuild.api.label import LabelParser
from pybuild.cli import flags as options
from pybuild.cli.flag_values import keyword
from pybuild.cli.invocation import Command, Invocation
from pybuild.cli.rc_defaults import options_of
from pybuild.repositories.modules import definitions, tree
from pybuild.repositories.modules.declarations import Extension
from pybuild.repositories.modules.inspection import ROOT, Inspection, Key, bad_argument
from pybuild.repositories.modules.tree_formats import CHARSETS, Writer

_common_flags = options.group(
    click.option(
        "--base_module", default=str(ROOT), metavar="MODULE", help="The module in which an @name is read."
    ),
    options.repository_flags,
    click.pass_obj,
)
_tree_flags = options.group(
    click.option(
        "--output", type=keyword("text", "json", "graph"), default="text", help="The answer's form."
    ),
    click.option("--from", "starts", default=str(ROOT), metavar="MODULE,...", help="Start at these modules."),
    click.option("--depth", type=click.IntRange(min=1), help="How many levels to show below the root."),
    options.switch("verbose", help="Say why a module gets another version than was asked for."),
    options.switch("include_unused", help="Show the versions that were asked for and lost, too."),
    options.switch("cycles", default=True, help="Show the edges that lead back up."),
    click.option("--charset", type=keyword(*CHARSETS), default="utf8", help="What the tree is drawn with."),
    _common_flags,
)
_modules = click.argument("modules", nargs=-1, required=True)


class _Subcommands(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """As in Bazel, flags may come before the subcommand too."""
        known = (each for command in self.commands.values() for each in options_of(command).items())
        with_values, position = {name for name, option in known if not option.is_flag}, 0
        while position < len(args) and args[position] not in self.commands:
            position += 2 if args[position] in with_values else 1
        if position < len(args) and args[0].startswith("-"):
            args = [args[position], *args[:position], *args[position + 1 :]]
        return super().parse_args(ctx, args)


@click.group(cls=_Subcommands)
def mod() -> None:
    """Show the modules that the workspace depends on.

    A module is written as <root>, NAME, NAME@VERSION, @APPARENT_NAME or @@CANONICAL_NAME.
    """


def _subcommand(function: Callable[..., None]) -> click.Command:
    command: click.Command = mod.command(function.__name__, cls=Command, inherits=("mod",))(function)
    return command


@_subcommand
@_tree_flags
def graph(invocation: Invocation, /, **flags: Any) -> None:
    """Print the graph of modules, with the version that each gets."""
    _print_tree(invocation, flags)


@_subcommand
@click.argument("modules", nargs=-1)
@_tree_flags
def deps(invocation: Invocation, /, modules: tuple[str, ...], **flags: Any) -> None:
    """Print what these modules depend on directly."""
    starts = ",".join(modules) or flags["starts"]
    _print_tree(invocation, flags | {"starts": starts, "depth": flags["depth"] or (2 if modules else 1)})


@_subcommand
@_modules
@_tree_flags
def explain(invocation: Invocation, /, modules: tuple[str, ...], **flags: Any) -> None:
    """Print which modules ask for these, and which of the root's dependencies lead to them."""
    _print_tree(invocation, flags | {"depth": flags["depth"] or 1}, modules)


@_subcommand
@_modules
@_tree_flags
def path(invocation: Invocation, /, modules: tuple[str, ...], **flags: Any) -> None:
    """Print a shortest path to each of these modules."""
    _print_tree(invocation, flags, modules, only_one=True)


@_subcommand
@_modules
@_tree_flags
def all_paths(invocation: Invocation, /, modules: tuple[str, ...], **flags: Any) -> None:
    """Print a shortest path to these modules through each module that asks for them."""
    _print_tree(invocation, flags, modules)


@_subcommand
@click.argument("repositories", nargs=-1, required=True)
@_common_flags
def show_repo(invocation: Invocation, /, repositories: tuple[str, ...], **flags: Any) -> None:
    """Print the rule that makes each of these repositories or modules."""
    with invocation.session(flags) as session:
        modules = Inspection(session.repositories.modules())
        base, named = _base(modules, flags), {}
        for argument in repositories:
            if argument.startswith("@"):
                named[argument] = modules.repository(argument, base)
            else:
                named |= {str(key): modules.canonical(key) for key in modules.find(argument)}
        services = session.repositories.services
        texts = [f"## {name}:\n{definitions.of_repository(modules, services, named[name])}" for name in named]
    click.echo("\n".join(texts))


@_subcommand
@click.argument("extensions", nargs=-1, required=True)
@click.option("--extension_usages", metavar="MODULE,...", help="List only the uses in these modules.")
@_common_flags
def show_extension(invocation: Invocation, /, extensions: tuple[str, ...], **flags: Any) -> None:
    """Run extensions, such as @foo//:ext.bzl%name, and print what they make and who uses them."""
    with invocation.session(flags) as session:
        modules = Inspection(session.repositories.modules())
        users = options.comma_list(flags["extension_usages"] or "")
        shown = _find(modules, users, flags) or modules.used
        found = [_extension(modules, text, _base(modules, flags)) for text in extensions]
        texts = [definitions.of_extension(modules, extension, shown) for extension in found]
    click.echo("\n".join(texts))


@_subcommand
@click.argument("repositories", nargs=-1, required=True)
@options.repository_flags
@click.pass_obj
def dump_repo_mapping(invocation: Invocation, /, repositories: tuple[str, ...], **flags: Any) -> None:
    """Print as JSON what names mean in these repositories. Give canonical names, and '' for the main one."""
    with invocation.session(flags) as session:
        modules, mappings = Inspection(session.repositories.modules()), []
        for canonical in map(modules.known_as, repositories):
            modules.graph.origin(canonical)
            own = {} if canonical else {"": ""}
            mappings.append({**own, **modules.graph.mapping(canonical), "bazel_tools": "bazel_tools"})
    for mapping in mappings:
        click.echo(json.dumps(mapping, separators=(",", ":")))


def _print_tree(
    invocation: Invocation, flags: options.Flags, wanted: tuple[str, ...] = (), only_one: bool = False
) -> None:
    with invocation.session(flags) as session:
        modules = Inspection(session.repositories.modules(), flags["include_unused"])
        starts = _find(modules, options.comma_list(flags["starts"]), flags)
        targets = _find(modules, wanted, flags)
        outline = tree.paths(modules, starts, targets, only_one) if targets else tree.below(modules, starts)
        root = tree.drawn(modules, outline, targets, flags["depth"], flags["cycles"])
        writer = Writer(modules, flags["verbose"])
        if flags["output"] == "text":
            text = writer.text(root, flags["charset"])
        else:
            text = writer.json(root) if flags["output"] == "json" else writer.graphviz(root)
    click.echo(text)


def _base(modules: Inspection, flags: options.Flags) -> Key:
    return modules.find(flags["base_module"])[-1]


def _find(modules: Inspection, arguments: tuple[str, ...], flags: options.Flags) -> list[Key]:
    return [key for argument in arguments for key in modules.find(argument, _base(modules, flags))]


def _extension(modules: Inspection, text: str, base: Key) -> Extension:
    label, _, name = text.rpartition("%")
    module, slashes, file = label.partition("//")
    if not (slashes and name):
        raise bad_argument(f"{text!r} is not an extension such as @rules_foo//foo:extensions.bzl%foo")
    if module.startswith("@"):
        owner = modules.repository(module, base)
    else:
        owner = modules.canonical(modules.find(module)[0] if module else base)
    return Extension(LabelParser(owner, "").parse(f"//{file}"), name)
