"""A build's record in Chrome's trace event format, which Perfetto opens."""

import heapq
from collections.abc import Iterable
from typing import Any

from pybuild.insight.lineage import Lineage, critical_path
from pybuild.insight.record import Entry, Record

# The resolution of a trace. Rounding both ends first keeps neighbours from overlapping.
_MICROSECONDS = 10**6


def lanes(entries: Iterable[Entry]) -> list[list[Entry]]:
    """As few rows as hold the entries with no overlap."""
    rows: list[list[Entry]] = []
    busy: list[tuple[float, int]] = []
    free: list[int] = []
    for entry in sorted(entries, key=lambda entry: entry.start):
        while busy and busy[0][0] <= entry.start:
            heapq.heappush(free, heapq.heappop(busy)[1])
        if not free:
            free.append(len(rows))
            rows.append([])
        row = heapq.heappop(free)
        rows[row].append(entry)
        heapq.heappush(busy, (entry.end, row))
    return rows


def tracks(record: Record) -> list[tuple[str, list[Entry]]]:
    """Commands, and apart from them cache hits and what pybuild does itself."""
    work = record.work
    commands = enumerate(lanes(entry for entry in work if entry.ran_command), 1)
    others = enumerate(lanes(entry for entry in work if not entry.ran_command), 1)
    return [(f"Commands {n}", row) for n, row in commands] + [(f"Others {n}", row) for n, row in others]


def trace(record: Record) -> dict[str, Any]:
    critical = [record.entries[index] for index in critical_path(record, Lineage.of(record))]
    events = [
        _name("process_name", 0, f"pybuild {record.title}"),
        _name("thread_name", 1, "Phases"),
        _slice(1, "Loading and analysis", "phase", 0.0, record.analysis_seconds, {}),
        _slice(1, "Execution", "phase", record.analysis_seconds, record.seconds, {}),
    ]
    for thread, (name, entries) in enumerate([("Critical path", critical), *tracks(record)], 2):
        events.append(_name("thread_name", thread, name))
        for entry in entries:
            category = "critical path" if entries is critical else entry.mnemonic
            details = {
                "target": entry.owner,
                "output": entry.path,
                "runner": entry.runner,
                "failed": entry.failed,
            }
            events.append(_slice(thread, entry.description, category, entry.start, entry.end, details))
    return {"traceEvents": events, "displayTimeUnit": "ms"}


def _name(kind: str, thread: int, name: str) -> dict[str, Any]:
    return {"ph": "M", "pid": 1, "tid": thread, "name": kind, "args": {"name": name}}


def _slice(
    thread: int, name: str, category: str, start: float, end: float, details: dict[str, Any]
) -> dict[str, Any]:
    first, last = round(start * _MICROSECONDS), round(end * _MICROSECONDS)
    times = {"ts": first, "dur": last - first}
    return {"ph": "X", "pid": 1, "tid": thread, "name": name, "cat": category, **times, "args": details}
