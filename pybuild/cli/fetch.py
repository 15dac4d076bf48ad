"""`pybuild fetch`."""

import os
from typing import TYPE_CHECKING, Any

import click

from pybuild.cli import flags as options
from pybuild.cli.invocation import Command, Invocation
from pybuild.cli.pattern_file import pattern_file_flag, patterns_of
from pybuild.errors import ExitCode, UserError, one_for_each_cause
from pybuild.repositories.catalog import Repositories
from pybuild.repositories.declared import is_configure

if TYPE_CHECKING:
    from pybuild.session import Session


@click.command(cls=Command, inherits=("build",))
@click.argument("patterns", nargs=-1)
@options.repeated("repo", "Fetch this repository.", metavar="@NAME")
@options.switch("all", help="Fetch every repository that a module names.")
@options.switch("force", help="Run rules and extensions again, and fetch again what no checksum pins.")
@options.switch("configure", help="Run again the rules that have configure = True, and no others.")
@pattern_file_flag
@options.build_flags
@click.pass_obj
def fetch(invocation: Invocation, /, patterns: tuple[str, ...], repo: tuple[str, ...], **flags: Any) -> int:
    """Fetch the repositories and toolchains that targets need, so that building them needs no network.

    With no arguments it is as with --all //...
    """
    flags["refetch"] = os.urandom(8).hex() if flags["force"] and not flags["configure"] else ""
    is_told_what = patterns or repo or flags["target_pattern_file"]
    patterns = patterns_of(flags, patterns)
    errors: list[UserError] = []
    with invocation.session(flags) as session:
        repositories = session.repositories
        names = [_canonical(repositories, text) for text in repo]
        if flags["configure"]:
            repositories.services.records.forget_configured()
        if flags["all"] or not is_told_what:
            graph = repositories.modules()
            names += (
                name
                for name in graph.named_repositories()
                if not flags["configure"] or is_configure(repositories.services, graph, name)
            )
        repositories.expect(names)
        for name in names:
            try:
                repositories.get(name)
            except UserError as error:
                if not flags["keep_going"]:
                    raise
                errors.append(error)
        if not (is_told_what or flags["all"] or flags["configure"]) and _has_packages(session):
            # No module names the toolchains, nor each wheel.
            patterns = ("//...",)
        if patterns:
            errors += session.analyze(options.request(flags, patterns, invocation.folder)).errors
    for failure in one_for_each_cause((error, None) for error in errors):
        invocation.terminal.error(failure)
    if not errors:
        invocation.terminal.labelled("INFO", "green", "All that was asked for is fetched")
    return max((error.exit_code for error in errors), default=ExitCode.SUCCESS)


def _has_packages(session: "Session") -> bool:
    try:
        session.engine.get(session.analyzer.patterns.packages_below, "", "")
    except UserError:
        return False
    return True


def _canonical(repositories: Repositories, text: str) -> str:
    if not text.startswith("@") or "/" in text or ":" in text:
        raise click.UsageError(f"--repo takes @name or @@canonical_name, not '{text}'")
    return repositories.parser("", "").parse(text + "//:x").repo_name
