"""`pybuild info`."""

import functools
import os
from collections.abc import Callable
from typing import Any

import click

import pybuild
from pybuild.api.configuration import Configuration
from pybuild.api.context import make_variables
from pybuild.api.file import OUTPUT_ROOT
from pybuild.cli import flags as options
from pybuild.cli.invocation import Command, Invocation
from pybuild.errors import ExitCode, UserError, did_you_mean
from pybuild.session import Session
from pybuild.store.buckets import Bucket
from pybuild.workspace import cache_dir


@click.command(cls=Command, inherits=("build",))
@click.argument("keys", nargs=-1)
@options.switch("show_make_env", help="Take the Make variables as keys too.")
@options.build_flags
@click.pass_obj
def info(invocation: Invocation, /, keys: tuple[str, ...], show_make_env: bool, **flags: Any) -> None:
    """Print where things are; with one key, only its value."""
    with invocation.session(flags) as session:

        @functools.cache
        def configuration() -> Configuration:
            """It may need other modules, so it waits for a key that depends on it."""
            request = options.request(flags, (), invocation.folder)
            base: Configuration = session.engine.get(session.requests.configurations, request)[0]
            return base

        facts = _facts(session, flags, configuration)
        if show_make_env:
            facts = {**make_variables(configuration()), **facts}
        asked = ((key, facts[key]) for key in keys or sorted(facts) if key in facts)
        answers = [(key, value if isinstance(value, str) else value()) for key, value in asked]
    for key, value in answers:
        click.echo(value if len(keys) == 1 else f"{key}: {value}")
    if unknown := [key for key in keys if key not in facts]:
        raise UserError(
            f"there is no key {' or '.join(map(repr, unknown))}",
            hint=did_you_mean(unknown[0], facts) or "'pybuild info' lists them all",
            exit_code=ExitCode.BAD_COMMAND_LINE,
        )


def _facts(
    session: Session, flags: options.Flags, configuration: Callable[[], Configuration]
) -> dict[str, str | Callable[[], str]]:
    output_path = f"{session.exec_root}/{OUTPUT_ROOT}"

    def outputs() -> str:
        return f"{session.exec_root}/{configuration().bin_dir}"

    def test_logs() -> str:
        return f"{output_path}/{configuration().short_id}/testlogs"

    return {
        "bazel-bin": outputs,
        "bazel-genfiles": outputs,
        "bazel-testlogs": test_logs,
        "disk_cache": options.disk_cache(flags),
        "execution_root": session.exec_root,
        "install_base": os.path.dirname(pybuild.__file__),
        "output_base": session.output_base,
        "output_path": output_path,
        "package_path": "%workspace%",
        "pybuild-bin": outputs,
        "pybuild-testlogs": test_logs,
        "release": f"release {pybuild.__version__}",
        "repository_cache": Bucket.DOWNLOADS.under(cache_dir()),
        "server_pid": str(os.getpid()),
        "toolchains": Bucket.PREFIXES.under(cache_dir()),
        "workspace": session.root,
    }
