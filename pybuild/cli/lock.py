"""`pybuild lock`."""

import os
from typing import Any

import click

from pybuild.cli import flags as options
from pybuild.cli.invocation import Command, Invocation
from pybuild.errors import ExitCode, UserError, did_you_mean


@click.command(cls=Command, inherits=("build",))
@click.argument("repositories", nargs=-1, metavar="[@REPOSITORY]...")
@click.option("--update", multiple=True, metavar="PACKAGE", help="Move this package to its newest version.")
@click.option("--update_all", is_flag=True, help="Move every package to its newest version.")
@options.repository_flags
@click.pass_obj
def lock(
    invocation: Invocation,
    /,
    repositories: tuple[str, ...],
    update: tuple[str, ...],
    update_all: bool,
    **flags: Any,
) -> None:
    """Choose the packages of each conda_repository, and write pybuild-lock.json.

    What is locked already stays as it is, as far as it can. Name a repository if another module or an
    extension declares it, and it is not yet in the lock.
    """
    # The solver is slow to import.
    from pybuild.repositories.conda.lock import LOCK_FILE, read_lock, write_lock
    from pybuild.repositories.conda.locking import changes, ignored_overrides, relock
    from pybuild.repositories.conda.package import host_platform
    from pybuild.repositories.package_rules import requests_to_lock
    from pybuild.workspace import cache_dir

    path, platform, terminal = f"{invocation.workspace}/{LOCK_FILE}", host_platform(), invocation.terminal
    platforms = read_lock(path)
    earlier = platforms.get(platform, {})
    with invocation.session(flags) as session:
        known = {name for entries in platforms.values() for name in entries}
        requests = requests_to_lock(
            session.repositories.services, session.repositories.modules(), repositories, known
        )

    locked_names = {package.name for entry in earlier.values() for package in entry.packages}
    for name in set(update) - locked_names:
        hint = did_you_mean(name, locked_names)
        raise UserError(
            f"{LOCK_FILE} has no package '{name}'", hint=hint, exit_code=ExitCode.BAD_COMMAND_LINE
        )
    for warning in ignored_overrides(os.environ, requests):
        terminal.warning(warning)
    later, helpers = {}, options.credential_helpers(flags)
    invocation.keep_collector_out()
    for request in requests:
        kept = None if update_all else earlier.get(request.name)
        later[request.name] = relock(request, kept, platform, cache_dir(), update, helpers, terminal.warning)
        for other, entries in platforms.items():
            entry = entries.get(request.name)
            if (
                other != platform
                and entry
                and (entry.mismatch(request, other) or entry.other_python(request))
            ):
                terminal.warning(f"{request.title} is out of date for {other}: run 'pybuild lock' there too")

    if later == earlier:
        terminal.say(f"{LOCK_FILE} is up to date" if later else "There is nothing to lock")
        return
    write_lock(path, platforms | {platform: later})
    titles = {request.name: request.title for request in requests}
    for name in sorted(earlier.keys() | later.keys()):
        if lines := list(changes(earlier.get(name), later.get(name))):
            terminal.say("\n  ".join([titles.get(name, f"@{name}"), *lines]))
    terminal.say(f"Wrote {LOCK_FILE}")
