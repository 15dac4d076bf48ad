"""`pybuild report`."""

import os
from typing import Any

import click

from pybuild.cli import flags as options
from pybuild.cli.invocation import Command, Invocation
from pybuild.insight import record as records
from pybuild.session import is_output_link


@click.command(cls=Command)
@click.option("--output", metavar="FILE", help="Write here, not to pybuild-out/report.html.")
@click.option("--profile", metavar="FILE", help="Write its trace too, which Perfetto opens.")
@options.repository_flags
@click.pass_obj
def report(invocation: Invocation, /, output: str | None, profile: str | None, **flags: Any) -> None:
    """Write a page on the last build: timeline, critical path, cache hits, targets and tests."""
    from pybuild.insight.report import build_page
    from pybuild.insight.trace import trace

    with invocation.session(flags) as session:
        record = records.load(session.output_base)
        page = build_page(record, session.exec_root)
        link = f"{session.root}/pybuild-out"
        folder = link if is_output_link(link) and os.path.isdir(link) else session.output_base
    path = options.absolute(output or f"{folder}/report.html")
    with open(path, "wb") as file:
        file.write(page)
    if profile:
        records.write_json(options.absolute(profile), trace(record))
    invocation.terminal.labelled("INFO", "green", f"Report: {path}")
