"""`pybuild compdb`."""

import json
import os
from typing import Any

import click

from pybuild.api.args import Expander
from pybuild.api.depset import depset
from pybuild.cli import flags as options
from pybuild.cli.invocation import Command, Invocation
from pybuild.cli.pattern_file import pattern_file_flag, patterns_of
from pybuild.errors import plural
from pybuild.insight.compdb import compiles, database, generated_inputs, given_databases, given_entries


@click.command(cls=Command, inherits=("build",))
@click.argument("patterns", nargs=-1)
@click.option("--output", metavar="FILE", help="Write here, not to compile_commands.json in the workspace.")
@pattern_file_flag
@options.build_flags
@click.pass_obj
def compdb(invocation: Invocation, /, patterns: tuple[str, ...], output: str | None, **flags: Any) -> int:
    """Write compile_commands.json for clangd, and build the generated headers that it needs."""
    options.require_downloads(flags)
    terminal = invocation.terminal
    asked = patterns_of(flags, patterns) if patterns or flags["target_pattern_file"] else ("//...",)
    request = options.request(flags, asked, invocation.folder)
    execution_options = options.execution_options(flags)
    path = options.absolute(output or os.path.join(invocation.workspace, "compile_commands.json"))
    with invocation.session(flags) as session:
        result = session.build(request, execution_options, execute=False)
        if result.exit_code and not request.keep_going:
            return result.exit_code
        found = compiles(result.analysis.everything, Expander(lambda _: [], session.interpreter.call))
        given = given_databases(result.analysis.goals)
        wanted = depset(given, transitive=[generated_inputs(found)])
        result.execution = session.make(wanted, execution_options)
        session.local.begin_build()
        session.local.link_sources()
        entries = database(found, session.exec_root)
        for folder in given if not result.exit_code else ():
            sources = os.path.realpath(session.repositories.services.path(folder.action.work.sources))
            entries += given_entries(folder, sources, session.exec_root)
    if not output and os.path.islink(path):
        # It often leads to the database of a CMake build, which is not ours to overwrite.
        os.unlink(path)
    with open(path, "w", encoding="utf-8", errors="surrogateescape") as file:
        file.write(json.dumps(entries, indent=1, ensure_ascii=False) + "\n")
    terminal.labelled("INFO", "green", f"Wrote {plural(len(entries), 'command')} to {path}")
    return result.exit_code
