"""What a command shows while it works: a live display on a terminal, plain lines in a pipe."""

import contextlib
import itertools
import os
import re
import sys
import threading
import time
from collections.abc import Iterator
from typing import Any

import click

from pybuild.errors import Location, UserError
from pybuild.events import Events
from pybuild.repositories.archives.logins import without_logins

# A command that ends sooner never pays for the live display.
_LIVE_AFTER_SECONDS = 0.25
_MAX_SHOWN_LOG = 1 << 20
_MAX_SHOWN_ACTIONS = 8
_MAX_SHOWN_CONTEXT = 12
_FRAME = re.compile(r"(in .*), (?:called )?at (.+):(\d+):(\d+)")


class Terminal(Events):
    """Writes to standard error, as Bazel does; standard output is for a command's answer."""

    def __init__(self, workspace: str | None) -> None:
        self._workspace = workspace
        self._lock = threading.RLock()
        self._interactive = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
        self.color = self._interactive and not os.environ.get("NO_COLOR")
        self._subcommands = False
        self._exec_root = ""
        self._live: Any = None
        self._done = self._total = 0
        self._running: dict[Any, float] = {}
        self._downloads: dict[str, tuple[int, int]] = {}

    def configure(self, flags: dict[str, Any], exec_root: str) -> None:
        self.color = {"yes": True, "no": False}.get(flags["color"], self.color)
        self._subcommands = flags.get("subcommands", False)
        self._exec_root = exec_root
        self._done = self._total = 0

    def say(self, text: str) -> None:
        with self._lock:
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
        self.say(f"{click.style(label + ':', fg=colour, bold=True)} {self.shorten(text)}")

    def shorten(self, text: str) -> str:
        """Paths below the working directory are shown relative to it."""
        return (
            text.replace(os.getcwd().rstrip("/") + "/", "")
            if self._workspace and os.getcwd() != "/"
            else text
        )

    def printed(self, location: Location, text: str) -> None:
        self.labelled("DEBUG", "yellow", f"{location}: {text}")

    def warning(self, text: str) -> None:
        self.labelled("WARNING", "magenta", text)

    def error(self, error: UserError) -> None:
        location, context = _from_users_side(error)
        message = f"{location}: {error.message}" if location else error.message
        with self._lock:
            self.labelled("ERROR", "red", without_logins(message))
            if error.log:
                self.show_log(error.log)
            elif location and (excerpt := _excerpt(location)):
                self.say(without_logins(excerpt))
            if error.hint:
                self.say(f"  {click.style('hint:', fg='cyan')} {self.shorten(without_logins(error.hint))}")
            for line in context[:_MAX_SHOWN_CONTEXT]:
                self.say("  " + (line if line.startswith("to repeat") else self.shorten(line)))

    def show_log(self, log: bytes) -> None:
        half = _MAX_SHOWN_LOG // 2
        if len(log) > _MAX_SHOWN_LOG:
            log = log[:half] + b"\n[... %d bytes left out ...]\n" % (len(log) - 2 * half) + log[-half:]
        self.say(log.decode(errors="replace").rstrip("\n"))

    def fetching(self, what: str, done: int, total: int) -> None:
        with self._lock:
            if what not in self._downloads and not self._interactive:
                self.say(f"Fetching {what}" + (f" ({total / 1e6:.0f} MB)" if total else ""))
            self._downloads[what] = (done, total)

    def planned(self, actions: int) -> None:
        self._total = self._done + actions

    def action_started(self, action: Any, spawn: Any) -> None:
        self._running[action] = time.monotonic()
        if self._subcommands:
            from pybuild.execution.failures import command_line

            heading = click.style("SUBCOMMAND:", fg="blue", bold=True)
            self.say(
                f"{heading} {action.owner}: {action.description}\n{command_line(spawn, self._exec_root)}"
            )

    def action_finished(self, step: Any) -> None:
        self._done += 1
        if self._running.pop(step.action, None) and not self._interactive and not step.failed:
            self.say(f"[{self._done}/{self._total}] {step.action.description}")
        if step.log and not step.failed:
            with self._lock:
                self.labelled("INFO", "green", f"From {step.action.description}:")
                self.show_log(step.log)

    @contextlib.contextmanager
    def live(self) -> Iterator[None]:
        if not self._interactive:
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
        width, height = os.get_terminal_size(sys.stderr.fileno())
        console = Console(
            file=sys.stderr, no_color=not self.color, highlight=False, width=width or 80, height=height or 24
        )
        live = Live(
            console=console,
            get_renderable=self._display,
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
