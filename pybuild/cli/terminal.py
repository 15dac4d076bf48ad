"""What a command shows while it works: a live display on a terminal, plain lines in a pipe."""

import contextlib
import itertools
import os
import re
import sys
import threading
import time
from collections import deque
from collections.abc import Iterator
from typing import Any

import click

from pybuild.errors import Location, UserError
from pybuild.events import Events
from pybuild.rcfile import RcFiles
from pybuild.repositories.archives.logins import without_logins

# A command that ends sooner never pays for the live display.
_LIVE_AFTER_SECONDS = 0.25
_MAX_SHOWN_LOG = 1 << 20
_MAX_SHOWN_ACTIONS = 8
_MAX_SHOWN_CONTEXT = 12
_MAX_RECENT = 200
_REDRAW_SECONDS = 0.25
_REPEAT = "to repeat"
_FRAME = re.compile(r"(in .*), (?:called )?at (.+):(\d+):(\d+)")


class Terminal(Events):
    """Writes to standard error, as Bazel does; standard output is for a command's answer."""

    def __init__(self, workspace: str | None) -> None:
        self._workspace = workspace
        self._lock = threading.RLock()
        self._interactive = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
        self.color = self._interactive and not os.environ.get("NO_COLOR")
        # It hears of all that the terminal does. One that comes late can catch up from `recent`.
        self.listener = Events()
        self.recent: deque[str] = deque(maxlen=_MAX_RECENT)
        self.last_error: UserError | None = None
        # Once they are read. Their lines may have secrets.
        self.rc_files: RcFiles | None = None
        self._subcommands = self._timestamps = False
        self._verbose_failures = True
        # The kinds of message that are not shown, by Bazel's names.
        self._hidden: frozenset[str] = frozenset()
        self._columns = 0
        self._progress_seconds = self._next_progress = 0.0
        self._exec_root = ""
        self._live: Any = None
        self._done = self._total = 0
        self._running: dict[Any, float] = {}
        self._downloads: dict[str, tuple[int, int]] = {}

    def configure(self, flags: dict[str, Any], exec_root: str) -> None:
        self.color = {"yes": True, "no": False}.get(flags.get("color", ""), self.color)
        self._interactive = {"yes": True, "no": False}.get(flags.get("curses", ""), self._interactive)
        self._subcommands = flags.get("subcommands", False)
        self._verbose_failures = flags.get("verbose_failures", True)
        self._timestamps = flags.get("show_timestamps", False)
        self._hidden = flags.get("ui_event_filters", frozenset())
        if not flags.get("show_progress", True):
            self._hidden |= {"progress"}
        self._columns = flags.get("terminal_columns", 0)
        self._progress_seconds = flags.get("show_progress_rate_limit", 0.0)
        self._exec_root = exec_root
        self._done = self._total = 0

    def say(self, text: str, kind: str = "stderr") -> None:
        """`kind` is what --ui_event_filters knows it as."""
        if kind in self._hidden:
            return
        with self._lock:
            self._note(text + "\n")
            if self._live:
                from rich.text import Text

                self._live.console.print(
                    Text.from_ansi(text if self.color else click.unstyle(text)), soft_wrap=True
                )
            else:
                # A reader such as `head` may have gone, which is no reason to stop building.
                with contextlib.suppress(OSError):
                    click.echo(text, err=True, color=self.color)

    def labelled(self, label: str, colour: str, text: str) -> None:
        kind = "error" if label == "FAILED" else label.lower()
        self._stamped(f"{click.style(label + ':', fg=colour, bold=True)} {self.shorten(text)}", kind)

    def _stamped(self, text: str, kind: str) -> None:
        # A rehearsal notices `time.time`, so no quick answer repeats an old time.
        stamp = time.strftime("(%H:%M:%S) ", time.localtime(time.time())) if self._timestamps else ""
        self.say(stamp + text, kind)

    def _note(self, text: str) -> None:
        text = text if self.color or "\x1b" not in text else click.unstyle(text)
        self.recent.append(text)
        self.listener.shown(text)

    def _progress(self, text: str) -> None:
        if (now := time.monotonic()) >= self._next_progress:
            self._next_progress = now + self._progress_seconds
            self._stamped(text, "progress")

    def shorten(self, text: str) -> str:
        """Paths below the working directory are shown relative to it."""
        return (
            text.replace(os.getcwd().rstrip("/") + "/", "")
            if self._workspace and os.getcwd() != "/"
            else text
        )

    def printed(self, location: Location, text: str) -> None:
        self.labelled("DEBUG", "yellow", f"{location}: {text}")

    def explained(self, text: str) -> None:
        self.labelled("INFO", "green", text)

    def warning(self, text: str) -> None:
        self.labelled("WARNING", "magenta", text)

    def error(self, error: UserError) -> None:
        location, context = _from_users_side(error)
        message = f"{location}: {error.message}" if location else error.message
        if location and self.rc_files and location.file in self.rc_files.paths:
            from pybuild.cli import rc_announcement

            message = rc_announcement.secrets_of(self.rc_files).masked(message)
            excerpt = rc_announcement.excerpt(self.rc_files, location)
        else:
            excerpt = _excerpt(location) if location else None
        with self._lock:
            self.last_error = error
            self.labelled("ERROR", "red", without_logins(message))
            if error.log:
                self._show_log(error.log, "error")
            elif excerpt:
                self.say(without_logins(excerpt), "error")
            if error.hint:
                hint = self.shorten(without_logins(error.hint))
                self.say(f"  {click.style('hint:', fg='cyan')} {hint}", "error")
            for line in context[:_MAX_SHOWN_CONTEXT]:
                if not line.startswith(_REPEAT):
                    self.say(f"  {self.shorten(line)}", "error")
                elif self._verbose_failures:
                    self.say(f"  {line}", "error")

    def _show_log(self, log: bytes, kind: str) -> None:
        half = _MAX_SHOWN_LOG // 2
        if len(log) > _MAX_SHOWN_LOG:
            log = log[:half] + b"\n[... %d bytes left out ...]\n" % (len(log) - 2 * half) + log[-half:]
        self.say(log.decode(errors="replace").rstrip("\n"), kind)

    def fetching(self, what: str, done: int, total: int) -> None:
        with self._lock:
            if what not in self._downloads and not self._interactive:
                self._stamped(f"Fetching {what}" + (f" ({total / 1e6:.0f} MB)" if total else ""), "progress")
            self._downloads[what] = (done, total)

    def analyzed(self, analysis: Any) -> None:
        self.listener.analyzed(analysis)

    def planned(self, actions: int) -> None:
        self.listener.planned(actions)
        self._total = self._done + actions

    def action_started(self, action: Any, spawn: Any) -> None:
        self.listener.action_started(action, spawn)
        self._running[action] = time.monotonic()
        if self._subcommands:
            from pybuild.execution.failures import command_line

            heading = click.style("SUBCOMMAND:", fg="blue", bold=True)
            command = command_line(spawn, self._exec_root)
            self._stamped(f"{heading} {action.owner}: {action.description}\n{command}", "subcommand")

    def test_ran(self, run: Any) -> None:
        self.listener.test_ran(run)

    def action_finished(self, step: Any) -> None:
        self._done += 1
        if self._running.pop(step.action, None) and not self._interactive and not step.failed:
            self._progress(f"[{self._done}/{self._total}] {step.action.description}")
        if step.log and not step.failed:
            with self._lock:
                self.labelled("INFO", "green", f"From {step.action.description}:")
                self._show_log(step.log, "info")
        self.listener.action_finished(step)

    @contextlib.contextmanager
    def live(self) -> Iterator[None]:
        if not self._interactive or "progress" in self._hidden:
            yield
            return
        timer = threading.Timer(_LIVE_AFTER_SECONDS, self._start_live)
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
            timer.join()
            with self._lock:
                if self._live:
                    self._live.stop()
                self._live = None
                self._running.clear()

    def _start_live(self) -> None:
        from rich.console import Console
        from rich.live import Live

        # The resident process's own standard streams are not the terminal.
        width, height = os.get_terminal_size(sys.stderr.fileno()) if sys.stderr.isatty() else (0, 0)
        console = Console(
            file=sys.stderr,
            force_terminal=True,
            no_color=not self.color,
            highlight=False,
            width=self._columns or width or 80,
            height=height or 24,
            # It would not draw where TERM is dumb, even for --curses=yes.
            _environ={name: value for name, value in os.environ.items() if (name, value) != ("TERM", "dumb")},
        )
        live = Live(
            console=console,
            get_renderable=self._display,
            refresh_per_second=1 / min(max(self._progress_seconds, _REDRAW_SECONDS), 3600),
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        with self._lock:
            live.start()
            self._live = live

    def _display(self) -> Any:
        from rich.progress_bar import ProgressBar
        from rich.table import Table
        from rich.text import Text

        table = Table.grid(padding=(0, 1))
        table.add_column(justify="right")
        table.add_column(no_wrap=True, overflow="ellipsis")
        for what, (done, total) in list(self._downloads.items()):
            if not total:
                table.add_row(f"{done / 1e6:.0f} MB" if done else "", Text(f"Fetching {what}"))
            elif done < total:
                table.add_row(
                    ProgressBar(total, done, width=24),
                    Text(f"Fetching {what}: {done / 1e6:.0f} of {total / 1e6:.0f} MB"),
                )
        if self._total:
            table.add_row(
                ProgressBar(self._total, self._done, width=24), f"{self._done} of {self._total} actions"
            )
        for action, start in itertools.islice(list(self._running.items()), _MAX_SHOWN_ACTIONS):
            table.add_row(f"{time.monotonic() - start:.0f}s", Text(action.description))
        return table if table.rows else Text("Analyzing")


def _from_users_side(error: UserError) -> tuple[Location | None, list[str]]:
    """An error inside a built-in rule is placed where the user called it, which is what they can change."""
    from pybuild.repositories.catalog import RULES_DIR

    if error.location and error.location.file.startswith(f"{RULES_DIR}/"):
        for depth, line in enumerate(error.context):
            frame = _FRAME.fullmatch(line)
            if frame and not frame[2].startswith(f"{RULES_DIR}/"):
                inner = f"{frame[1]}, from @pybuild//rules{str(error.location).removeprefix(RULES_DIR)}"
                return Location(frame[2], int(frame[3]), int(frame[4])), [inner, *error.context[depth + 1 :]]
    return error.location, error.context


def _excerpt(location: Location) -> str | None:
    """The line of source, with a mark under the column."""
    try:
        with open(location.file, encoding="utf-8-sig", errors="replace") as file:
            line = next(itertools.islice(file, location.line - 1, None), "").rstrip() if location.line else ""
    except OSError:
        return None
    if not line.strip():
        return None
    start = max(location.column - 120, 0)
    line = line[start : start + 200]
    indent = "".join(c if c == "\t" else " " for c in line[: max(location.column - 1 - start, 0)])
    mark = f"\n{' ' * 5} | {indent}{click.style('^', fg='red')}" if location.column else ""
    return f"{location.line:>5} | {line}{mark}"
