"""One page on a build: where its time went, why it had work, and how its tests ended."""

import itertools
import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence

import networkx as nx

from pybuild.execution.options import Runner
from pybuild.insight.causes import explain_build
from pybuild.insight.lineage import Lineage, critical_path
from pybuild.insight.record import Entry, Record
from pybuild.insight.trace import tracks
from pybuild.reports.markup import Content, Markup, tag
from pybuild.reports.page import badge, bar, duration, errors_section, page, section, table, tiles
from pybuild.reports.pictures import Span, graph_picture, timeline
from pybuild.reports.tests_section import tests_section

_CACHES = (Runner.DISK_CACHE.value, Runner.REMOTE_CACHE.value)
# style.css has kind0 to kind6.
_COLOURS = 7
_MAX_ROWS = 10
_MAX_CRITICAL_ROWS = 25
_MAX_NODES = 60


def build_page(record: Record, exec_root: str) -> bytes:
    lineage, work, tests = Lineage.of(record), record.work, record.test_results(exec_root)
    critical = [record.entries[index] for index in critical_path(record, lineage)]
    kinds: dict[str, list[Entry]] = {}
    for entry in work:
        kinds.setdefault(entry.mnemonic, []).append(entry)
    kinds = dict(sorted(kinds.items(), key=lambda kind: -_total(kind[1])))
    colours = {name: f"kind{rank}" if rank < _COLOURS else "quiet" for rank, name in enumerate(kinds)}
    failed = record.errors or any(test.status.is_failure for test in tests)
    slowest = sorted(work, key=lambda entry: -entry.seconds)[:_MAX_ROWS]
    return page(
        f"pybuild {record.title}",
        badge("FAILED", "bad") if failed else badge("SUCCEEDED", "good"),
        tag(
            "p.note.when",
            time.strftime("Finished on %Y-%m-%d at %H:%M:%S %Z", time.localtime(record.finished_at)),
        ),
        _figures(record, critical),
        errors_section([error.replace(record.workspace + "/", "") for error in record.errors]),
        (
            _timeline(record, critical, colours),
            _critical_path(critical, colours),
            _kinds(kinds, colours),
            section("Slowest actions", _actions(slowest, colours)),
            _causes(record, lineage),
            _graph(record, lineage, critical),
        )
        if work
        else None,
        tests_section(tests) if tests else None,
    )


def _total(entries: Iterable[Entry]) -> float:
    return sum(entry.seconds for entry in entries)


def _figures(record: Record, critical: list[Entry]) -> Markup:
    commands = [entry for entry in record.work if entry.ran_command]
    counts = Counter(entry.runner for entry in record.work)
    others = max(record.commands - len(commands) - sum(counts[cache] for cache in _CACHES), 0)
    stopped = record.errors or counts[Runner.WOULD_RUN.value]
    executing = record.seconds - record.analysis_seconds
    return tiles(
        (value, caption, None)
        for value, caption in (
            (duration(record.seconds), "in all"),
            (duration(_total(critical)), "critical path"),
            (f"{_total(commands) / (executing or 1):.1f}", "run at once"),
            (f"{len(commands):,}", "commands run"),
            *((f"{counts[cache]:,}", cache + "s") for cache in _CACHES),
            (f"{others:,}", "up to date or not reached" if stopped else "up to date"),
        )
    )


def _timeline(record: Record, critical: list[Entry], colours: dict[str, str]) -> Markup:
    def span(entry: Entry) -> Span:
        tip = f"{entry.description}\n{entry.owner}\n{duration(entry.seconds)}, {entry.runner}"
        return Span(entry.start, entry.end, "bad" if entry.failed else colours[entry.mnemonic], tip)

    analysis = Span(
        0, record.analysis_seconds, "quiet", f"Loading and analysis\n{duration(record.analysis_seconds)}"
    )
    rows = [(name, list(map(span, row))) for name, row in (("Critical path", critical), *tracks(record))]
    legend = [_kind(name, colours) for name in itertools.islice(colours, _COLOURS)]
    return section(
        "Timeline", timeline([("Analysis", [analysis]), *rows], record.seconds), tag("p.legend", legend)
    )


def _kind(name: str, colours: dict[str, str]) -> Markup:
    return tag(f"span.key.{colours[name]}", name)


def _timed(seconds: float, longest: float) -> Content:
    return tag("span.timed", bar(seconds / (longest or 1)), tag("span.time", duration(seconds)))


def _actions(entries: Sequence[Entry], colours: dict[str, str]) -> Markup:
    longest = max(entry.seconds for entry in entries)
    rows = (
        (
            tag(f"span.key.{colours[entry.mnemonic]}", entry.description),
            tag("code", entry.owner),
            badge("FAILED", "bad") if entry.failed else entry.runner,
            _timed(entry.seconds, longest),
        )
        for entry in entries
    )
    return tag("div.card", table(("Action", "Target", "Runner", "Time"), rows))


def _critical_path(critical: list[Entry], colours: dict[str, str]) -> Markup:
    shown = sorted(sorted(critical, key=lambda e: -e.seconds)[:_MAX_CRITICAL_ROWS], key=lambda e: e.start)
    note = "Each action needs the one before it, so more jobs would not shorten this."
    if len(shown) < len(critical):
        note += f" These are the slowest {len(shown)} of {len(critical):,}."
    return section("Critical path", _actions(shown, colours), tag("p.note", note))


def _kinds(kinds: dict[str, list[Entry]], colours: dict[str, str]) -> Markup:
    longest = max(map(_total, kinds.values()))
    rows = (
        (
            _kind(name, colours),
            f"{len(entries):,}",
            f"{sum(entry.runner in _CACHES for entry in entries):,}",
            duration(_total(entries) / len(entries)),
            _timed(_total(entries), longest),
        )
        for name, entries in kinds.items()
    )
    headings = ("Kind", "Actions", "Cache hits", "Mean", "Time")
    return section("Time by kind of action", tag("div.card", table(headings, rows)))


def _causes(record: Record, lineage: Lineage) -> Markup:
    explanation = explain_build(record, lineage)
    causes = itertools.islice(explanation.causes(), _MAX_ROWS)
    rows = ((cause.text, f"{len(cause.direct):,}", f"{len(cause.indirect):,}") for cause in causes)
    more = len(explanation.roots) - _MAX_ROWS
    return section(
        "Why there was work",
        tag("div.card", table(("Cause", "Actions", "Through their outputs"), rows)),
        tag("p.note", f"'pybuild explain --all' lists {more:,} more causes.") if more > 0 else None,
    )


def _graph(record: Record, lineage: Lineage, critical: list[Entry]) -> Markup:
    work = record.work
    noun, group = _grouping({entry.owner for entry in work})
    members: dict[str, list[Entry]] = {}
    for entry in work:
        members.setdefault(group(entry.owner), []).append(entry)
    on_path = {group(entry.owner) for entry in critical}
    graph: nx.DiGraph[str] = nx.DiGraph()
    for name, entries in sorted(members.items(), key=lambda member: -_total(member[1]))[:_MAX_NODES]:
        colour = "bad" if any(entry.failed for entry in entries) else "kind0" if name in on_path else "quiet"
        caption = f"{len(entries):,} action{'s' * (len(entries) > 1)}, {duration(_total(entries))}"
        graph.add_node(name, colour=colour, caption=caption)
    names = [group(entry.owner) for entry in record.entries]
    edges = {(names[maker], name) for index, name in enumerate(names) for maker in lineage.needs(index)}
    graph.add_edges_from(sorted((a, b) for a, b in edges if a != b and a in graph and b in graph))
    which = f"{len(graph)} slowest of the {len(members):,} {noun}" if len(graph) < len(members) else noun
    note = f"The {which} that had work, each right of those whose outputs it read. Blue is the critical path."
    return section("Target graph", graph_picture(graph), tag("p.note", note))


def _grouping(owners: set[str]) -> tuple[str, Callable[[str], str]]:
    """Targets, or else packages, if there are few enough to draw."""
    if len(owners) <= _MAX_NODES:
        return "targets", str
    return "packages", lambda owner: owner.rpartition(":")[0]
