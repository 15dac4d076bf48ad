"""`pybuild explain`."""

import itertools
import json
import time
from collections import Counter
from collections.abc import Iterator
from typing import Any

import click

from pybuild.cli import flags as options
from pybuild.cli.invocation import Command, Invocation
from pybuild.errors import plural
from pybuild.insight import portable
from pybuild.insight import record as records
from pybuild.insight.causes import Explanation, Subject, explain_build
from pybuild.insight.lineage import Lineage
from pybuild.query.targets import TargetGraph
from pybuild.testing.text import printable

_MAX_CAUSES = 10
_MAX_ACTIONS = 6


@click.command(cls=Command, inherits=("build",))
@click.argument("patterns", nargs=-1)
@click.option(
    "--compare",
    nargs=2,
    metavar="FIRST SECOND",
    help="Say why the second of two exported records could not reuse the results of the first.",
)
@click.option("--all", "everything", is_flag=True, help="List every cause and every action.")
@click.option("--output", type=click.Choice(["text", "json"]), default="text", help="The form of the answer.")
@options.repository_flags
@click.pass_obj
def explain(
    invocation: Invocation, /, patterns: tuple[str, ...], compare: tuple[str, str] | None, **flags: Any
) -> None:
    """Say why the last build had work to do, or why these targets had."""
    if compare:
        first, second = (portable.read(path) for path in compare)
        explanation = portable.compare(first, second)
        heading = f"From {first.file} to {second.file}, which has {plural(len(second.subjects), 'action')}:"
    else:
        with invocation.session(flags) as session:
            record = records.load(session.output_base)
        explanation = explain_build(record, Lineage.of(record))
        when = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(record.finished_at))
        heading = f"The last build with work to do was '{record.title}', at {when}."
    if patterns:
        with invocation.session(flags) as session:
            targets = TargetGraph(session.analyzer, invocation.folder)
            named = {label for text in patterns for label in targets.matching(text)}
            owners = {x for label in named for x in targets.tests(label) | targets.through_aliases(label)}
        explanation.restrict(set(map(str, owners)))
    if flags["output"] == "json":
        click.echo(json.dumps(_document(explanation), indent=2))
        return
    nothing = (
        "No action differs." if compare else "It had no work" + " for these targets" * bool(patterns) + "."
    )
    lines = list(_lines(explanation, flags["everything"])) or [nothing]
    click.echo("\n".join([printable(heading), *lines]))


def _document(explanation: Explanation) -> list[dict[str, Any]]:
    return [
        {
            "cause": cause.text,
            "direct": [subject._asdict() for subject in cause.direct],
            "indirect": [subject._asdict() for subject in cause.indirect],
        }
        for cause in explanation.causes()
    ]


def _lines(explanation: Explanation, everything: bool) -> Iterator[str]:
    for cause in itertools.islice(explanation.causes(), None if everything else _MAX_CAUSES):
        yield "\n" + click.style(printable(cause.text), bold=True)
        yield from _actions(cause.direct, "  ", everything)
        if cause.indirect:
            yield f"  and so, through outputs that changed, {plural(len(cause.indirect), 'more action')}:"
            yield from _actions(cause.indirect, "    ", everything)
    if not everything and (more := len(explanation.roots) - _MAX_CAUSES) > 0:
        yield f"\n... and {plural(more, 'more cause')}; name a target, or add --all"


def _actions(subjects: list[Subject], indent: str, everything: bool) -> Iterator[str]:
    lines = [
        printable(
            f"{indent}{s.owner}: {s.description}"
            + (f" ({s.outcome})" if s.outcome not in ("", "ran") else "")
        )
        for s in subjects
    ]
    if not everything and len(lines) > _MAX_ACTIONS + 1:
        half = _MAX_ACTIONS // 2
        outcomes = Counter(subject.outcome for subject in subjects[half:-half] if subject.outcome)
        counts = ", ".join(f"{outcome}: {count}" for outcome, count in outcomes.most_common())
        lines[half:-half] = [f"{indent}... {len(lines) - 2 * half} more" + f" ({counts})" * bool(counts)]
    yield from lines
