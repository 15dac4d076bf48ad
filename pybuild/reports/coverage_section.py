"""The section of a page that shows which lines the tests reach."""

from pybuild.reports.markup import Markup, tag
from pybuild.reports.page import bar, preformatted, section, tiles
from pybuild.testing.coverage import Coverage, FileCoverage, Share


def coverage_section(coverage: Coverage) -> Markup:
    shares = coverage.shares
    figures = [
        (s.percentage, f"{s.reached} of {s.total} {name}", None) for name, s in shares.items() if s.total
    ]
    files = [_file(path, file, coverage.sources.get(path)) for path, file in coverage.measured]
    unmeasured = tag(
        "details",
        tag("summary.note", f"Sources with no code, or that no test runs here: {len(coverage.unmeasured)}"),
        preformatted("\n".join(coverage.unmeasured)),
    )
    return section(
        "Coverage",
        tiles(figures),
        (
            tag(
                "label.filter.spaced", tag("input", type="checkbox"), "Hide files whose every line is reached"
            ),
            tag("div.tests", files),
            tag(
                "p.note.spaced", "A red line was not reached. An amber one has a branch that was never taken."
            ),
        )
        if files
        else tag("p.note", "No line was measured."),
        tag("div.spaced", unmeasured) if coverage.unmeasured else None,
    )


def _file(path: str, file: FileCoverage, origin: str | None) -> Markup:
    share = Share.of(file.lines.values())
    missed = ", ".join(file.missed_ranges())
    row = tag(
        "summary.row.covered",
        tag("span.name", tag("code", path), tag("span.note", f"not reached: {missed}") if missed else None),
        tag("span.time", f"{share.reached} of {share.total}"),
        bar(share.reached / share.total),
        tag("span.time", share.percentage),
    )
    body = _source(file, origin) if origin else None
    return tag("details.test" if missed else "details.test.fine", row, tag("div.more", body))


def _source(file: FileCoverage, origin: str) -> Markup:
    with open(origin, encoding="utf-8-sig", errors="replace") as source:
        texts = [line.rstrip("\n") for line in source]
    untaken = {line for (line, _, _), count in file.branches.items() if not count}
    rows = []
    for number, text in enumerate(texts, 1):
        count = file.lines.get(number)
        tone, tip = "", ""
        if count == 0:
            tone = ".bad"
        elif count and number in untaken:
            tone, tip = ".warn", "a branch on this line was never taken"
        elif count:
            tone = ".good"
        cells = (tag("td", str(number)), tag("td", "" if count is None else str(count)), tag("td", text))
        rows.append(tag(f"tr{tone}", cells, title=tip))
    return tag("div.source", tag("table", rows), tabindex="0")
