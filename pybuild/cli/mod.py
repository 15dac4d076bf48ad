"""`pybuild mod`."""

from typing import Any

import click

from pybuild.cli import flags as options
from pybuild.cli.invocation import Command, Invocation
from pybuild.repositories.modules import tree


@click.group()
def mod() -> None:
    """Show the modules that the workspace depends on."""


@mod.command(cls=Command, inherits=("mod",))
@click.option(
    "--output", type=click.Choice(list(tree.FORMATS)), default="text", help="The form of the answer."
)
@options.repository_flags
@click.pass_obj
def graph(invocation: Invocation, /, output: str, **flags: Any) -> None:
    """Print the graph of modules, with the version that each gets."""
    with invocation.session(flags) as session:
        root = tree.of(session.repositories.modules())
    click.echo(tree.FORMATS[output](root))
