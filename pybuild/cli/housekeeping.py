"""`pybuild clean`, `info` and `shutdown`."""

import os
from typing import Any

import click

from pybuild import __version__
from pybuild.api.file import OUTPUT_ROOT
from pybuild.cli import flags as options
from pybuild.cli.invocation import Command, Invocation
from pybuild.errors import ExitCode, UserError, did_you_mean
from pybuild.workspace import cache_dir


@click.command(cls=Command, inherits=("build",))
@options.switch("expunge", help="Remove all else that is kept for this workspace too.")
@options.repository_flags
@click.pass_obj
def clean(invocation: Invocation, /, expunge: bool, **flags: Any) -> None:
    """Remove the outputs. The disk cache stays, so building again compiles nothing."""
    with invocation.session(flags) as session:
        session.clean(expunge)


@click.command(cls=Command, inherits=("build",))
@click.argument("keys", nargs=-1)
@options.build_flags
@click.pass_obj
def info(invocation: Invocation, /, keys: tuple[str, ...], **flags: Any) -> None:
    """Print where things are; with a key, only its value."""
    with invocation.session(flags) as session:
        configuration, _ = session.engine.get(
            session.requests.configurations, options.request(flags, (), invocation.folder)
        )
        output_path = f"{session.exec_root}/{OUTPUT_ROOT}"
        facts = {
            "disk_cache": options.disk_cache(flags),
            "execution_root": session.exec_root,
            "output_base": session.output_base,
            "output_path": output_path,
            "pybuild-bin": f"{session.exec_root}/{configuration.bin_dir}",
            "pybuild-testlogs": f"{output_path}/{configuration.short_id}/testlogs",
            "release": f"release {__version__}",
            "server_pid": str(os.getpid()),
            "toolchains": f"{cache_dir()}/toolchains",
            "workspace": session.root,
        }
    for key in keys or facts:
        if key not in facts:
            raise UserError(
                f"there is no key '{key}'", hint=did_you_mean(key, facts), exit_code=ExitCode.BAD_COMMAND_LINE
            )
        click.echo(facts[key] if len(keys) == 1 else f"{key}: {facts[key]}")


@click.command(cls=Command)
def shutdown() -> None:
    """End the workspace's resident process. The next command starts another."""
