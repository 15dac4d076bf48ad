"""`pybuild version`."""

import click

from pybuild import __version__
from pybuild.cli.invocation import Command


@click.command(cls=Command)
@click.option("--gnu_format/--nognu_format", help="Print it as --version does.")
def version(gnu_format: bool) -> None:
    """Print pybuild's version."""
    click.echo(f"pybuild {__version__}" if gnu_format else f"Build label: {__version__}")
