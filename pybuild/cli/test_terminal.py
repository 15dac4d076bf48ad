"""What `pybuild test` shows while tests run."""

import codecs
import contextlib
import os
from typing import Any

import click

from pybuild.api.action import TestAction
from pybuild.api.file import OUTPUT_ROOT
from pybuild.cli.terminal import Terminal
from pybuild.testing import summary
from pybuild.testing.results import Run

_FOOTER = "=" * 80


class TestTerminal(Terminal):
    """Shows each run as it ends."""

    def __init__(self, workspace: str, test_output: str, earlier: Terminal) -> None:
        super().__init__(workspace)
        self.recent = earlier.recent
        self._test_output = test_output
        self._shown: set[TestAction] = set()
        self._ended: list[Run] = []
        # The run whose output is being streamed. They take turns.
        self._streaming: TestAction | None = None
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._line_is_open = False

    def configure(self, flags: dict[str, Any], exec_root: str) -> None:
        super().configure(flags, exec_root)
        if self._test_output == "streamed":
            # A live display would draw over a line that is not yet complete.
            self._interactive = False

    def action_printed(self, action: Any, chunk: bytes) -> None:
        with self._lock:
            if action is not self._streaming:
                self._streaming = action
                self.say(_heading(action), "stdout")
            self._stream(self._decoder.decode(chunk))

    def say(self, text: str, kind: str = "stderr") -> None:
        with self._lock:
            if self._line_is_open:
                self._stream("\n")
            super().say(text, kind)

    def test_ran(self, run: Any) -> None:
        super().test_ran(run)
        self._ended.append(run)

    def action_finished(self, step: Any) -> None:
        if step.action is self._streaming:
            self._stream(self._decoder.decode(b"", final=True))
            self.say(_FOOTER, "stdout")
        super().action_finished(step)
        while self._ended:
            self.show_run(self._ended.pop())

    def show_run(self, run: Run) -> None:
        if run.action in self._shown:
            return
        self._shown.add(run.action)
        failed = run.status.is_failure
        with self._lock:
            if failed:
                text = f"{summary.coloured(run.status)}: {_subject(run.action)} (see {self.log_path(run)})"
                self._stamped(text, "timeout" if run.ending.timed_out else "fail")
            for warning in run.warnings:
                self.warning(f"{_subject(run.action)}: {warning}")
            wanted = {"all": True, "errors": failed, "streamed": run.ending.cached}
            if wanted.get(self._test_output):
                self.say(f"{_heading(run.action)}\n{run.log.rstrip()}\n{_FOOTER}", "stdout")

    def log_path(self, run: Run) -> str:
        return self.output_path(f"{run.action.log_folder}/test.log")

    def output_path(self, exec_path: str) -> str:
        """Through the workspace's links where they lead to it."""
        path = f"{self._exec_root}/{exec_path}"
        for name in ("pybuild-testlogs", OUTPUT_ROOT):
            link = f"{self._workspace}/{name}"
            if os.path.islink(link) and path.startswith((destination := os.readlink(link)) + "/"):
                return self.shorten(link + path.removeprefix(destination))
        return path

    def _stream(self, text: str) -> None:
        if text and "stdout" not in self._hidden:
            self._note(text)
            self._line_is_open = not text.endswith("\n")
            with contextlib.suppress(OSError):
                click.echo(text, nl=False, err=True, color=self.color)


def _subject(action: TestAction) -> str:
    return action.description.removeprefix("Testing ")


def _heading(action: TestAction) -> str:
    return f"{'=' * 20} Test output for {_subject(action)}:"
