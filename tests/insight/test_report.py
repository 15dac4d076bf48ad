"""`--profile` and `pybuild report`."""

import gzip
import itertools
import json
from html.parser import HTMLParser

from pybuild.insight.lineage import Lineage, critical_path
from pybuild.insight.record import Entry, Record
from pybuild.insight.report import build_page

NAME = "<img src=x>&amp;"
FILES = {
    "BUILD": f"""
        genrule(name = "slow", outs = ["slow.out"], cmd = "touch $@")
        genrule(name = "side", outs = ["side.out"], cmd = "touch $@")
        genrule(name = "{NAME}", srcs = [":slow"], outs = ["last.out"], cmd = "touch $@")
        sh_test(name = "t", srcs = ["t.sh"], data = ["last.out"])
    """,
    "t.sh": "#!/bin/sh\necho '<script>it broke</script>'; exit 1",
}


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)

    def handle_data(self, data):
        self.texts.append(data.strip())


def record_of(durations, needs):
    """Each action starts when the one before it ends."""
    entries, now = [], 0.0
    for i, seconds in enumerate(durations):
        path = f"pybuild-out/k8/bin/{i}"
        inputs = {f"pybuild-out/k8/bin/{other}": "1" for other in needs(i)}
        ingredients = json.dumps([{"outputs": {path: "file"}}, inputs, {}, ""]).encode()
        names = (path, f"//p{i % 500}:t{i}", f"Kind{i % 9}", f"Making {i}", "sandbox")
        entries.append(Entry(*names, now, now := now + seconds, False, False, False, ingredients, None))
    return Record("build //...", "/w", 0.0, 0.0, now, len(entries), [], entries, [])


def test_the_trace(workspace):
    workspace.write(FILES).test("//...", "--profile=trace.json.gz", code=3)
    events = json.loads(gzip.decompress((workspace.root / "trace.json.gz").read_bytes()))["traceEvents"]
    threads = {e["args"]["name"]: e["tid"] for e in events if e["name"] == "thread_name"}
    slices = [e for e in events if e["ph"] == "X"]
    for thread in threads.values():
        row = [e for e in slices if e["tid"] == thread]
        assert all(0 <= a["ts"] <= a["ts"] + a["dur"] <= b["ts"] for a, b in itertools.pairwise(row))
    assert sorted(e["args"]["target"] for e in slices if e["cat"] == "Genrule") == [
        f"//:{NAME}",
        "//:side",
        "//:slow",
    ]
    workspace.pybuild("report", "--profile=again.json")
    assert json.loads((workspace.root / "again.json").read_text())["traceEvents"] == events
    workspace.build("//:side", "--profile=nothing.json")
    assert "Genrule" not in (workspace.root / "nothing.json").read_text()


def test_the_critical_path_is_the_longest_chain():
    record = record_of([1, 5, 1, 3, 1, 6], {0: [], 1: [], 2: [0, 1], 3: [0], 4: [2, 3], 5: []}.get)
    assert critical_path(record, Lineage.of(record)) == [1, 2, 4]


def test_the_page_shows_the_build_and_keeps_text_as_text(workspace):
    workspace.write(FILES).test(code=3)
    workspace.restart()
    assert "pybuild-out/report.html" in workspace.pybuild("report").err
    page = Page((workspace.root / "pybuild-out/report.html").read_text())
    assert not {"img", "script", "link"} & set(page.tags)
    wanted = {
        "FAILED",
        "Timeline",
        "Critical path",
        "Target graph",
        f"//:{NAME}",
        "<script>it broke</script>",
    }
    assert wanted <= set(page.texts)
    # From slow to the odd name, and from there to the test.
    assert page.tags.count("path") == 2


def test_the_page_shows_a_failed_build(workspace):
    workspace.write({"BUILD": 'genrule(name = "a", outs = ["o"], cmd = "echo no luck; false")'}).fails()
    workspace.pybuild("report", "--output=page.html")
    assert any(text.endswith("no luck") for text in Page((workspace.root / "page.html").read_text()).texts)


def test_the_page_of_a_large_build_stays_small():
    page = build_page(record_of([0.002] * 10_000, lambda i: [i - 1] * bool(i)), "")
    assert len(Page(page.decode()).tags) < 4000 and b"slowest 25 of 10,000" in page
