"""`pybuild help`."""

import shutil
from typing import Any

import click

from pybuild.cli import flags as options
from pybuild.cli.invocation import Command, Invocation
from pybuild.errors import ExitCode, UserError, did_you_mean
from pybuild.reference import markdown as page
from pybuild.reference import text
from pybuild.reference.entries import Entry, builtin_names, describe, describe_builtin
from pybuild.reference.families import by_family
from pybuild.reference.reader import Reader

_MAX_WIDTH = 110


@click.command(cls=Command, inherits=("build",))
@click.argument("topic", nargs=-1)
@click.option("--markdown", is_flag=True, help="Print the reference of every built-in rule, as Markdown.")
@options.repository_flags
@click.pass_context
def help(ctx: click.Context, /, topic: tuple[str, ...], markdown: bool, **flags: Any) -> None:
    """Describe a command or a rule.

    TOPIC is a command, 'rules' for a list of the built-in rules, one of those rules, a file such as
    //pkg:defs.bzl, or something that it defines, as //pkg:defs.bzl%name.
    """
    width = min(shutil.get_terminal_size().columns, _MAX_WIDTH)
    root = ctx.find_root()
    assert isinstance(root.command, click.Group)
    commands, name = root.command.list_commands(root), " ".join(topic)
    if markdown and topic:
        raise click.UsageError("--markdown takes no topic")
    if markdown:
        click.echo(page.render(_builtin_entries()))
    elif not topic or topic[0] in commands:
        click.echo(_command_help(root, topic))
        # The one name that is both a command and a rule.
        if name == "target":
            click.echo(f"\n{text.render(describe_builtin(Reader(), name), width)}")
    elif name == "rules":
        for family, entries in by_family(_builtin_entries()).items():
            click.echo(f"{family.title}:\n{text.render_index(entries, width)}\n")
        click.echo("'pybuild help NAME' describes one of these.")
    elif "%" in name or name.endswith(".bzl"):
        click.echo(_own_help(ctx.obj, flags, name, width))
    elif name in (names := builtin_names(reader := Reader())):
        click.echo(text.render(describe_builtin(reader, name), width))
    else:
        raise UserError(
            f"there is no command or built-in rule '{name}'",
            hint=did_you_mean(name, [*commands, *names, "rules"])
            or "'pybuild help rules' lists the rules; name one of your own as //pkg:defs.bzl%name",
            exit_code=ExitCode.BAD_COMMAND_LINE,
        )


def _command_help(ctx: click.Context, words: tuple[str, ...]) -> str:
    for word in words:
        command = ctx.command.get_command(ctx, word) if isinstance(ctx.command, click.Group) else None
        if command is None:
            raise click.UsageError(f"'{ctx.command_path}' has no command '{word}'")
        ctx = click.Context(command, ctx, word)
    return ctx.get_help()


def _builtin_entries() -> list[Entry]:
    reader = Reader()
    return [describe_builtin(reader, name) for name in builtin_names(reader)]


def _own_help(invocation: Invocation, flags: options.Flags, topic: str, width: int) -> str:
    label, _, name = topic.partition("%")
    if label.startswith("@pybuild//"):
        reader, folder = Reader(), ""
    else:
        reader = Reader(invocation.workspace, options.repository_options(flags), invocation.terminal)
        folder = invocation.folder
    file = reader.repositories.parser("", folder).parse(label)
    if name:
        return text.render(describe(reader, file, name), width)
    return text.render_index((describe(reader, file, each) for each in reader.public_names(file)), width)
