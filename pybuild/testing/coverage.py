"""Coverage in lcov's format: read from each run, merged, and written again."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from pybuild.api.file import OUTPUT_ROOT
from pybuild.errors import Location, UserError

COVERAGE_FILE = "coverage.dat"
COMBINED_REPORT = f"{OUTPUT_ROOT}/_coverage/_coverage_report.dat"


class Share(NamedTuple):
    reached: int
    total: int

    @classmethod
    def of(cls, counts: Iterable[int]) -> "Share":
        hits = [count > 0 for count in counts]
        return cls(sum(hits), len(hits))

    @property
    def percentage(self) -> str:
        """Rounded down, so that 100% means every one."""
        return f"{1000 * self.reached // self.total / 10:.1f}%" if self.total else "-"


@dataclass
class FileCoverage:
    """How often each line ran, each function was called, and each branch was taken."""

    lines: Counter[int] = field(default_factory=Counter)
    functions: Counter[str] = field(default_factory=Counter)
    function_lines: dict[str, int] = field(default_factory=dict)
    # By line, block and number.
    branches: Counter[tuple[int, str, str]] = field(default_factory=Counter)

    def add(self, kind: str, text: str) -> None:
        """Takes one line of a record. Totals are left out, since they are worked out again."""
        fields = text.split(",")
        if kind == "DA":
            self.lines[int(fields[0])] += int(fields[1])
        elif kind == "FN":
            # Since lcov 2, the last line may follow the first.
            name = ",".join(fields[2:] if len(fields) > 2 and fields[1].isdecimal() else fields[1:])
            self.function_lines[name] = int(fields[0])
            self.functions[name] += 0
        elif kind == "FNDA":
            self.functions[",".join(fields[1:])] += int(fields[0])
        elif kind == "BRDA":
            taken = 0 if fields[-1] == "-" else int(fields[-1])
            self.branches[int(fields[0]), fields[1], ",".join(fields[2:-1])] += taken

    def lines_of_uncalled(self) -> dict[int, list[str]]:
        """The lines that did not run because their function did not, with that function's names."""
        starting: defaultdict[int, list[str]] = defaultdict(list)
        for name, line in self.function_lines.items():
            starting[line].append(name)
        found: dict[int, list[str]] = {}
        names: list[str] = []
        for line in sorted(self.lines.keys() | starting.keys()):
            names = starting.get(line, names)
            if self.lines.get(line) == 0 and names and not any(self.functions[name] for name in names):
                found[line] = names
        return found

    def record(self) -> Iterator[str]:
        yield from (f"FN:{line},{name}" for name, line in sorted(self.function_lines.items()))
        yield from (f"FNDA:{count},{name}" for name, count in sorted(self.functions.items()))
        yield from _totals("FN", self.functions.values())
        for (line, block, number), count in sorted(self.branches.items()):
            yield f"BRDA:{line},{block},{number},{count if count or self.lines[line] else '-'}"
        yield from _totals("BR", self.branches.values())
        yield from (f"DA:{line},{count}" for line, count in sorted(self.lines.items()))
        yield from _totals("L", self.lines.values())

    def missed_ranges(self) -> list[str]:
        """Such as "12-15". Lines without code do not end one."""
        ranges: list[list[int]] = [[]]
        for line, count in sorted(self.lines.items()):
            if count:
                ranges.append([])
            else:
                ranges[-1].append(line)
        return [f"{lines[0]}-{lines[-1]}" if len(lines) > 1 else str(lines[0]) for lines in ranges if lines]


@dataclass
class Coverage:
    # By path from the workspace's root.
    files: dict[str, FileCoverage]
    # Where each instrumented source is on disk, whether any line of it was measured or not.
    sources: dict[str, str]

    def lcov(self) -> bytes:
        records = [[f"SF:{path}", *file.record(), "end_of_record"] for path, file in self.measured]
        return "".join(f"{line}\n" for record in records for line in record).encode(errors="surrogateescape")

    @property
    def measured(self) -> list[tuple[str, FileCoverage]]:
        return [(path, self.files[path]) for path in sorted(self.files) if self.files[path].lines]

    @property
    def unmeasured(self) -> list[str]:
        """The sources that hold no code, or that no test runs on this machine."""
        return sorted(self.sources.keys() - dict(self.measured).keys())

    @property
    def lines(self) -> Share:
        return Share.of(count for file in self.files.values() for count in file.lines.values())

    @property
    def functions(self) -> Share:
        return Share.of(count for file in self.files.values() for count in file.functions.values())

    @property
    def branches(self) -> Share:
        return Share.of(count for file in self.files.values() for count in file.branches.values())

    @property
    def shares(self) -> dict[str, Share]:
        return {"lines": self.lines, "functions": self.functions, "branches": self.branches}


def read_files(paths: Iterable[str]) -> dict[str, FileCoverage]:
    """Adds up the records of these lcov files.

    Where a function is not compiled for use, clang takes all its lines for code, comments too. So the
    lines of a function that was not called count only if no other record has it called.
    """
    files: defaultdict[str, FileCoverage] = defaultdict(FileCoverage)
    uncalled: defaultdict[tuple[str, str], set[int]] = defaultdict(set)
    for source, record in itertools.chain.from_iterable(map(_records, paths)):
        for line, names in record.lines_of_uncalled().items():
            del record.lines[line]
            for name in names:
                uncalled[source, name].add(line)
        files[source].lines.update(record.lines)
        files[source].functions.update(record.functions)
        files[source].function_lines.update(record.function_lines)
        files[source].branches.update(record.branches)
    for (source, name), lines in uncalled.items():
        if not files[source].functions[name]:
            files[source].lines.update(dict.fromkeys(lines, 0))
    return dict(files)


def _records(path: str) -> list[tuple[str, FileCoverage]]:
    records, current = [], FileCoverage()
    with open(path, encoding="utf-8-sig", errors="surrogateescape") as file:
        for number, line in enumerate(file, 1):
            kind, _, text = line.rstrip("\n").partition(":")
            if kind == "SF":
                records.append((text, current := FileCoverage()))
            try:
                current.add(kind, text)
            except (IndexError, ValueError):
                raise UserError(f"this {kind} line is not lcov's", Location(path, number)) from None
    return records


def _totals(prefix: str, counts: Iterable[int]) -> list[str]:
    share = Share.of(counts)
    return [f"{prefix}F:{share.total}", f"{prefix}H:{share.reached}"] if share.total else []
