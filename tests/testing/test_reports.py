"""test_report and --report."""

import json
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest

MARKUP = "</pre><script>alert(1)</script><img src=x onerror='a'>&amp;\"]]>"
METRICS = r"printf 'accuracy\t91.5\ncalls\t500\nerror\tnan\ntime\t3 ms\n' > $TEST_METRICS_FILE"
REPORT = """
    test_suite(name = "suite")
    test_report(name = "report", tests = ["suite", "ok"])
"""


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.texts = set(), set(), []
        self.feed(path.read_text())

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attrs)

    def handle_data(self, data):
        self.texts.append(data.strip())


def by_label(path):
    return {test["label"]: test for test in json.loads(path.read_text())["tests"]}


@pytest.fixture
def mixed(scripts):
    never = "true", 'target_compatible_with = ["@platforms//:incompatible"]'
    scripts(REPORT, ok=METRICS, bad="echo wrong sum; exit 2", never=never)


def test_the_rule_reports_failures_without_failing(workspace, mixed, testlogs):
    workspace.build("//:report")
    document = json.loads(workspace.read("report.json"))
    assert (document["format_version"], document["success"]) == (1, False)
    assert document["counts"] == {"PASSED": 1, "SKIPPED": 1, "FAILED": 1}
    bad, never, ok = document["tests"]
    assert [(run["reason"], run["log"]) for run in bad["runs"]] == [("exited with code 2", "wrong sum\n")]
    assert "incompatible" in never["reason"]
    metrics = {metric["name"]: metric["value"] for metric in ok["metrics"]}
    assert metrics == {"accuracy": 91.5, "calls": 500, "error": "nan", "time": "3 ms"}

    root = ElementTree.parse(workspace.output("report.xml")).getroot()
    assert [root.get(name) for name in ("tests", "failures", "errors", "skipped")] == ["3", "1", "0", "1"]
    assert root.findtext("testsuite[@name='//:bad']/system-out") == "wrong sum\n"
    assert root.find(".//property[@name='metric.accuracy']").get("value") == "91.5"

    assert {"//:bad", "FAILED", "wrong sum", "accuracy", "91.5"} <= {
        *Page(workspace.output("report.html")).texts
    }
    assert (testlogs / "bad/test.log").read_text() == "wrong sum\n"


def test_the_rule_follows_the_latest_results(workspace, mixed):
    workspace.test(code=3)
    assert workspace.build("//:report").ran == ["//:bad"]
    tests = by_label(workspace.output("report.json"))
    assert (tests["//:ok"]["cached"], tests["//:bad"]["cached"]) == (True, False)
    workspace.write({"bad.sh": "#!/bin/bash\n"}).build("//:report")
    assert json.loads(workspace.read("report.json"))["success"]
    assert workspace.build("//:report").ran == []
    assert by_label(workspace.output("report.json"))["//:bad"]["cached"]


def test_building_everything_runs_no_test(workspace, mixed):
    assert workspace.build().ran == []


def test_testing_a_report_judges_its_tests(workspace, mixed, statuses):
    result = workspace.test("//:report", code=3)
    assert statuses(result) == {"//:ok": "PASSED", "//:bad": "FAILED", "//:never": "SKIPPED"}
    assert len(by_label(workspace.output("report.json"))) == 3


def test_a_report_can_be_an_input(workspace, scripts):
    build = """
        test_report(name = "r", tests = ["t"])
        genrule(name = "g", srcs = ["r.xml"], outs = ["o"], cmd = "grep -c '<failure' $< > $@", testonly = 1)
    """
    scripts(build, t="false")
    workspace.build("//:g")
    assert workspace.read("o") == "1\n"


def test_the_rule_takes_only_tests(workspace, scripts):
    scripts('filegroup(name = "group")\ntest_report(name = "r", tests = ["group"])')
    assert "//:group is neither a test nor a test suite" in workspace.fails("//:r")


def test_the_flag_reports_what_could_not_be_built(workspace, scripts):
    broken = 'genrule(name = "broken", outs = ["never"], cmd = "echo no such luck; exit 1")'
    scripts(broken, package="p", ok="true", unbuilt=("true", 'data = ["never"]'))
    workspace.test(":all", "-k", "--report=new/folder", cwd="p", code=1)
    folder = workspace.root / "p/new/folder"
    statuses = {label: test["status"] for label, test in by_label(folder / "report.json").items()}
    assert statuses == {"//p:ok": "PASSED", "//p:unbuilt": "FAILED TO BUILD"}
    assert ElementTree.parse(folder / "report.xml").find("*[@name='//p:unbuilt']/testcase/error") is not None
    assert any("no such luck" in text for text in Page(folder / "report.html").texts)


def test_an_earlier_success_never_outlives_a_broken_build_file(workspace, scripts, tmp_path):
    scripts(ok="true")
    workspace.test("//...", f"--report={tmp_path}")
    assert json.loads((tmp_path / "report.json").read_text())["success"]
    workspace.write({"BUILD": "("}).test("//...", f"--report={tmp_path}", code=1)
    document = json.loads((tmp_path / "report.json").read_text())
    assert (document["success"], document["tests"], len(document["errors"])) == (False, [], 1)
    assert ElementTree.parse(tmp_path / "report.xml").getroot().get("errors") == "1"


def test_a_flaky_test_keeps_its_failed_attempts(workspace, scripts, tmp_path, fails_at_first):
    scripts(t=(fails_at_first(1), 'flaky = True, tags = ["no-sandbox"]'))
    workspace.test("//:t", f"--report={tmp_path}")
    test = by_label(tmp_path / "report.json")["//:t"]
    assert (test["status"], test["runs"][0]["failed_attempts"]) == ("FLAKY", ["attempt 1\n"])
    assert {"FLAKY", "attempt 1"} <= {*Page(tmp_path / "report.html").texts}


def test_all_that_a_test_says_stays_text(workspace, scripts, tmp_path):
    suite = ElementTree.Element("testsuite")
    ElementTree.SubElement(ElementTree.SubElement(suite, "testcase", name=MARKUP), "failure", message=MARKUP)
    script = r"""
        cat markup; cat result.xml > $XML_OUTPUT_FILE; paste markup markup > $TEST_METRICS_FILE
        touch $TEST_UNDECLARED_OUTPUTS_DIR/{'<img src=x>',$'\xff'}; false
    """
    scripts(t=(script, 'data = ["markup", "result.xml"]'))
    workspace.write({"markup": MARKUP, "result.xml": ElementTree.tostring(suite)})
    workspace.test("//:t", f"--report={tmp_path}", code=3)
    page = Page(tmp_path / "report.html")
    assert page.texts.count(MARKUP) == 5
    assert "<img src=x>\n\ufffd" in page.texts
    assert page.tags.isdisjoint({"script", "img", "link"})
    assert page.attributes.isdisjoint({"src", "href", "onerror"})
    assert ElementTree.parse(tmp_path / "report.xml").find("*/testcase").get("name") == MARKUP
