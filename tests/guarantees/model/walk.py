"""A random walk: each step changes something, builds or tests, and holds the result against a reference."""

import contextlib
import re

from harness import Workspace
from quick_answers import end_with_a_record, has_true_answer

from pybuild.quick import may_be_quick
from pybuild.quick.witness import Witness
from pybuild.session import Session


class Failure(Exception):
    """A reference's answer for a target that cannot be built."""


def change(weight):
    """Marks a method as a kind of step, and says how often it is drawn."""

    def mark(method):
        method.weight = weight
        return method

    return mark


class Walk:
    """A subclass has methods that are marked with `change`, and `check` and `close`."""

    def __init__(self, scratch, random, tally):
        self.scratch, self.random, self.tally = scratch, random, tally
        self.history, self.labels = [], []

    def step(self):
        methods = [method for method in vars(type(self)).values() if hasattr(method, "weight")]
        (method,) = self.random.choices(methods, [method.weight for method in methods])
        self.history.append(method.__name__)
        method(self)
        self.check()
        self.tally["steps"] += 1

    def pick(self, *choices):
        return self.random.choice(choices)

    def answers(self, reference):
        """What `reference` gives for each label that can be built."""
        expected = {}
        for label in self.labels:
            with contextlib.suppress(Failure):
                expected[label] = reference(label)
        return expected

    def build(self, workspace, expected, *flags):
        """Gives the result, and the files that pybuild names for each target that it built."""
        code = 0 if len(expected) == len(self.labels) else 1
        result = workspace.build(*self.labels, "-k", "--show_result=9", *flags, code=code)
        self.tally.update(failed_builds=bool(code), commands=len(result.ran))
        shown = re.findall(r"^Target (\S+) up-to-date.*((?:\n  \S+)*)", result.err, re.MULTILINE)
        return result, {label: [workspace.root / line for line in lines.split()] for label, lines in shown}

    def check_that_a_repeat_runs_nothing(self, workspace, result, *flags):
        again = workspace.build(*self.labels, "-k", "--show_result=9", *flags, code=result.code)
        assert [entry for entry in again.log if not entry["failed"]] == []


class Clone(Workspace):
    """Unless it is `resident`, each command has a session of its own, as under --nodaemon.

    A session that ends leaves a record if it can. Before each later command, its quick answer is tried.
    """

    resident = True

    def __init__(self, root, home, tally):
        super().__init__(root, home)
        self._tally = tally
        # The command lines of the session's last build that succeeded, and of the last record.
        self._built = self._recorded = None

    def pybuild(self, *args, **options):
        if self._recorded and has_true_answer(self, self._recorded):
            self._tally["quick_answers"] += 1
        elif self._recorded:
            self._tally["outdated_records"] += 1
            self._recorded = None
        try:
            result = super().pybuild(*args, **options)
            if may_be_quick(list(args)):
                self._built = None if result.code else list(args)
            return result
        finally:
            if not self.resident:
                self.restart()

    def restart(self):
        if self._built and not end_with_a_record(self, self._built):
            self._recorded = self._built
        self._built = None
        super().restart()

    def _open_session(self, root):
        if not self.resident:
            self._session = self._session or Session(root, Witness(), self.interrupted, lasts=False)
        return super()._open_session(root)
