"""Compares a test's figures with a baseline's, without taking noise for a regression."""

import dataclasses
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from pybuild.analysis.figures import Better, is_slowest_call, is_timing
from pybuild.errors import plural
from pybuild.testing.baseline import Baseline, Sample, figures_of, processors_of
from pybuild.testing.changes import Change, Tolerance, Verdict
from pybuild.testing.results import TestResult, changes_in

TIMING_TOLERANCE = Tolerance(25, relative=True)
OTHER_TOLERANCE = Tolerance(1, relative=True)
# A timing is a regression only when this many runs have all been too slow.
CONFIRMING_RUNS = 5
_NOT_ALONE = "it was not timed alone on this machine"
_NO_DIRECTION = "nothing says which way is better"


class Comparison(NamedTuple):
    # With none, nothing is compared.
    baseline: Baseline | None
    # Each with the pattern of the names that it is for. The last that matches holds.
    tolerances: Sequence[tuple[str, Tolerance]] = ()

    def applied_to(self, result: TestResult) -> TestResult:
        """A regression fails the test."""
        if not result.status.is_pass or not (changes := self._changes(result)):
            return result
        result = dataclasses.replace(result, changes=changes)
        reasons = [
            f"{change.figure} regressed: {change.values}, and its tolerance is {change.tolerance}"
            for change in changes
            if change.verdict is Verdict.REGRESSED
        ]
        return result.failed_for(reasons)

    def is_unsure_of(self, result: TestResult) -> bool:
        """Whether to time it once more, alone."""
        in_doubt = any(
            is_timing(change.figure) and (change.verdict is Verdict.REGRESSED or change.note == _NOT_ALONE)
            for change in self._changes(result)
        )
        return in_doubt and result.runs_timed_alone < CONFIRMING_RUNS

    def warnings(self, results: Sequence[TestResult]) -> Iterator[str]:
        if count := sum(change.verdict is Verdict.NOT_COMPARED for _, change in changes_in(results)):
            yield f"{plural(count, 'timing')} could not be compared with the baseline"
        for result in results:
            if moved := [f"{c.figure} ({c.values})" for c in result.changes if c.note == _NO_DIRECTION]:
                yield (
                    f"{result.name}: these figures moved, and failed nothing since no metric_directions "
                    f"says which way is better: {', '.join(moved)}"
                )

    def _changes(self, result: TestResult) -> tuple[Change, ...]:
        if self.baseline is None:
            return ()
        earlier, now = self.baseline.of(result), figures_of(result)
        return tuple(
            self._change(key[0], earlier.get(key, []), now.get(key, []), result.better(key[0]))
            for key in now | earlier
        )

    def _change(self, figure: str, before: list[Sample], after: list[Sample], way: Better | None) -> Change:
        tolerance = TIMING_TOLERANCE if is_timing(figure) else OTHER_TOLERANCE
        for pattern, given in self.tolerances:
            if fnmatchcase(figure, pattern):
                tolerance = given

        def change(verdict: Verdict, note: str = "") -> Change:
            return Change(figure, verdict, _best(before, way), _best(after, way), way, tolerance, note)

        if not before or not after:
            return change(Verdict.GONE if before else Verdict.NEW)
        if [sample.value for sample in before] == [sample.value for sample in after]:
            return change(Verdict.UNCHANGED)
        if not is_timing(figure):
            return change(*_judge(before, after, way, tolerance))
        if obstacle := _obstacle(before, after):
            return change(Verdict.NOT_COMPARED, obstacle)
        processor = min(processors_of(before) & processors_of(after))
        same_inputs = not _keys(processor, before).isdisjoint(_keys(processor, after))
        before, after = _timed_on(processor, before), _timed_on(processor, after)
        verdict, note = _judge(before, after, way, tolerance)
        if verdict in (Verdict.REGRESSED, Verdict.IMPROVED) or note == _NO_DIRECTION:
            if same_inputs:
                return change(Verdict.MOVED, "the test and its inputs are the same")
            if is_slowest_call(figure):
                return change(Verdict.MOVED, "the slowest call is noise")
            if way:
                note = f"best of {len(after)} against {len(before)}" if len(before) + len(after) > 2 else ""
        return change(verdict, note)


def _judge(
    before: list[Sample], after: list[Sample], way: Better | None, tolerance: Tolerance
) -> tuple[Verdict, str]:
    """A figure has moved when all its new values lie past all its old ones, by more than the tolerance."""
    old, new = _numbers(before), _numbers(after)
    if _best(before, way) == _best(after, way):
        return Verdict.UNCHANGED, ""
    rose = bool(old and new) and min(new) > max(old) + tolerance.around(max(old))
    fell = bool(old and new) and max(new) < min(old) - tolerance.around(min(old))
    if old and new and not rose and not fell:
        return Verdict.WITHIN, ""
    if not old or way is Better.NEITHER:
        return Verdict.MOVED, ""
    if way is None:
        return Verdict.MOVED, _NO_DIRECTION
    if not new:
        return Verdict.REGRESSED, "it is no longer a number"
    return Verdict.IMPROVED if rose == (way is Better.HIGHER) else Verdict.REGRESSED, ""


def _obstacle(before: list[Sample], after: list[Sample]) -> str:
    """Why these timings cannot be compared; "" if they can."""
    if slowed_by := after[0].conditions.slowed_by:
        return f"{slowed_by} slows it"
    if slowed_by := before[0].conditions.slowed_by:
        return f"{slowed_by} slowed the baseline"
    then = processors_of(before)
    if not then:
        return "the baseline was not timed alone: make it with --timing_runs"
    here = {sample.conditions.processor for sample in after if sample.conditions.processor}
    if then & processors_of(after):
        return ""
    # A result from a cache or a remote worker may have been timed elsewhere.
    if not any(sample.is_fresh and sample.conditions.alone for sample in after):
        return _NOT_ALONE
    return f"the baseline was timed on {' and '.join(sorted(then))}, not on {' and '.join(sorted(here))}"


def _timed_on(processor: str, samples: list[Sample]) -> list[Sample]:
    return [each for each in samples if each.conditions.alone and each.conditions.processor == processor]


def _keys(processor: str, samples: list[Sample]) -> set[str]:
    return {each.conditions.key for each in samples if each.conditions.processor == processor} - {""}


def _numbers(samples: list[Sample]) -> list[float]:
    return [sample.value for sample in samples if not isinstance(sample.value, str)]


def _best(samples: list[Sample], way: Better | None) -> float | str | None:
    numbers = _numbers(samples)
    if way in (Better.LOWER, Better.HIGHER) and numbers:
        return max(numbers) if way is Better.HIGHER else min(numbers)
    return samples[0].value if samples else None
