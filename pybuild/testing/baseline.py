"""The figures of an earlier JSON report, and those of today's results in the same form."""

import json
import os
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from pybuild.analysis.figures import is_timing
from pybuild.errors import ExitCode, Location, UserError
from pybuild.testing.changes import Verdict
from pybuild.testing.conditions import Conditions
from pybuild.testing.results import Status, TestResult
from pybuild.testing.text import figure_value, printable

# It rises when a field is removed or changes its meaning.
FORMAT_VERSION = 1
# A test that times code on a GPU names it in this figure.
_DEVICE = "device"
_PASSES = (Status.PASSED.value, Status.FLAKY.value)


class Sample(NamedTuple):
    """A figure as one run reported it."""

    value: float | str
    conditions: Conditions
    # Whether this very command took it.
    is_fresh: bool


# By name, and by how often the test has reported that name before.
Figures = dict[tuple[str, int], list[Sample]]


class _Reading(NamedTuple):
    """Of one run of one shard."""

    run: int
    metrics: Sequence[tuple[str, float | str]]
    conditions: Conditions
    is_fresh: bool = False


class Baseline(NamedTuple):
    # By label and typed target.
    tests: dict[tuple[str, str], Figures]

    def of(self, result: TestResult) -> Figures:
        return self.tests.get(_key_of(result), {})

    def kept_after(self, results: Iterable[TestResult]) -> list[dict[str, Any]]:
        """Its figures that these results do not replace, for their report to hand on.

        So no failure, and no command that leaves a test out, lowers the bar for the next.
        """
        passed = {_key_of(result): result for result in results if result.status.is_pass}
        kept = []
        for (label, target), figures in self.tests.items():
            result = passed.get((label, target))
            now = _accepted_figures(result) if result else {}
            for (name, index), before in figures.items():
                if samples := _handed_on(name, before, now.get((name, index), [])):
                    values = [{"value": each.value, **each.conditions._asdict()} for each in samples]
                    place = {"label": label, "target": json.loads(target), "name": name, "index": index}
                    kept.append(place | {"samples": values})
        return kept


def read_baseline(path: str) -> Baseline:
    """`path` is a report, or the folder that `--report` wrote."""
    file = os.path.expanduser(path)
    if os.path.isdir(file):
        file = os.path.join(file, "report.json")

    def invalid(reason: str, line: int = 0) -> UserError:
        hint = "--baseline takes the report.json that 'pybuild test --report=DIR' writes"
        return UserError(reason, Location(file, line), hint, ExitCode.BAD_COMMAND_LINE)

    try:
        with open(file, "rb") as stream:
            document = json.load(stream)
        if (version := document["format_version"]) != FORMAT_VERSION:
            raise invalid(f"this report has the format {version!r}; pybuild reads {FORMAT_VERSION}")
        # For a report whose runs do not say it themselves.
        slowed_by = "coverage" if document.get("coverage") else ""
        tests = {_key(t["label"], t["target"]): _figures(_readings(t, slowed_by)) for t in document["tests"]}
        for kept in document.get("kept_figures", ()):
            figures = tests.setdefault(_key(kept["label"], kept["target"]), {})
            figures[printable(kept["name"]), int(kept["index"])] = [
                Sample(figure_value(str(each["value"])), _conditions(each), False) for each in kept["samples"]
            ]
    except OSError as error:
        raise invalid(f"cannot read the baseline: {error.strerror}") from None
    except json.JSONDecodeError as error:
        raise invalid(f"the baseline is not JSON: {error.msg}", error.lineno) from None
    except KeyError as error:
        raise invalid(f"the baseline is not a report: it lacks the field {error}") from None
    except (AttributeError, TypeError, ValueError) as error:
        raise invalid(f"the baseline is not a report: {error}") from None
    return Baseline(tests)


def figures_of(result: TestResult) -> Figures:
    """From the runs that passed."""
    return _figures(
        _Reading(
            run.action.run,
            [(name, figure_value(text)) for name, text in run.metrics],
            run.conditions,
            not run.ending.cached,
        )
        for run in result.runs
        if run.status.is_pass
    )


def processors_of(samples: list[Sample]) -> set[str]:
    """Those that gave a timing which can be compared."""
    return {sample.conditions.processor for sample in samples if sample.conditions.is_fit_for_timing}


def _accepted_figures(result: TestResult) -> Figures:
    """Without those that moved past their tolerance, and failed nothing only for what their note says."""
    excused = {change.figure for change in result.changes if change.verdict is Verdict.MOVED and change.note}
    return {place: samples for place, samples in figures_of(result).items() if place[0] not in excused}


def _handed_on(figure: str, before: list[Sample], after: list[Sample]) -> list[Sample]:
    """Empty if `after` takes the place of all. Each processor has a baseline of its own for a timing."""
    if not after:
        return before
    timed = processors_of(after)
    others = processors_of(before) - timed
    if not is_timing(figure) or not others:
        return []
    earlier = [sample for sample in before if sample.conditions.processor in others]
    return earlier + [sample for sample in after if sample.conditions.processor in timed]


def _key(label: str, target: Any) -> tuple[str, str]:
    return label, json.dumps(target, sort_keys=True)


def _key_of(result: TestResult) -> tuple[str, str]:
    target = result.configuration["target"]
    return _key(str(result.label), json.loads(target) if target else None)


def _conditions(entry: dict[str, Any], slowed_by: str = "") -> Conditions:
    slowed_by = printable(entry.get("slowed_by", slowed_by))
    return Conditions(printable(entry["processor"]), bool(entry["alone"]), str(entry["key"]), slowed_by)


def _readings(test: dict[str, Any], slowed_by: str) -> list[_Reading]:
    def metrics(entry: dict[str, Any]) -> list[tuple[str, float | str]]:
        return [(printable(each["name"]), figure_value(str(each["value"]))) for each in entry["metrics"]]

    runs = test["runs"]
    # The first reports had figures only for the whole test, and did not say how they were taken.
    if not any("metrics" in run for run in runs):
        return [_Reading(1, metrics(test), Conditions())] if test["status"] in _PASSES else []
    passed = [run for run in runs if run["status"] in _PASSES]
    return [_Reading(int(run["run"]), metrics(run), _conditions(run, slowed_by)) for run in passed]


def _figures(readings: Iterable[_Reading]) -> Figures:
    figures: Figures = {}
    seen: Counter[tuple[int, str]] = Counter()
    for run, metrics, conditions, is_fresh in readings:
        if device := dict(metrics).get(_DEVICE):
            conditions = conditions._replace(processor=f"{conditions.processor} with {device}")
        for name, value in metrics:
            figures.setdefault((name, seen[run, name]), []).append(Sample(value, conditions, is_fresh))
            seen[run, name] += 1
    return figures
