"""`pybuild clean` and `shutdown`."""

from typing import Any

import click

from pybuild.cli import flags as options
from pybuild.cli.invocation import Command, Invocation


@click.command(cls=Command, inherits=("build",))
@options.switch("expunge", help="Remove all else that is kept for this workspace too.")
@options.repository_flags
@click.pass_obj
def clean(invocation: Invocation, /, expunge: bool, **flags: Any) -> None:
    """Remove the outputs. The disk cache stays, so building again compiles nothing."""
    with invocation.session(flags) as session:
        session.clean(expunge)


@click.command(cls=Command)
def shutdown() -> None:
    """End the workspace's resident process. The next command starts another."""
