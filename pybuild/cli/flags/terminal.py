"""The flags that say what a command shows while it works."""

from collections.abc import Iterable
from typing import Any

import click

from pybuild.cli.flag_values import keyword
from pybuild.cli.flags.common import group, repeated, switch

# Bazel's kinds of message. pybuild has none of those in the second row.
_KINDS = frozenset({
    "debug", "error", "fail", "info", "progress", "stderr", "stdout", "subcommand", "timeout", "warning",
    "cancelled", "depchecker", "fatal", "finish", "pass", "start",
})  # fmt: skip


def _hidden_kinds(ctx: click.Context, param: click.Parameter, filters: Iterable[str]) -> frozenset[str]:
    hidden: set[str] = set()
    for text in filters:
        words = text.lower().split(",")
        if any(word[:1] not in ("+", "-") for word in words):
            hidden = set(_KINDS)
        for word in filter(None, words):
            kind = word[1:] if word[0] in "+-" else word
            if kind not in _KINDS:
                raise click.BadParameter(f"{kind!r} is not one of {', '.join(sorted(_KINDS))}", ctx, param)
            (hidden.add if word[0] == "-" else hidden.discard)(kind)
    return frozenset(hidden)


class _Seconds(click.ParamType[float]):
    name = "seconds"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        """Scripts give -1 for no limit."""
        return max(0.0, click.FLOAT.convert(value, param, ctx))


terminal_flags = group(
    click.option(
        "--curses",
        type=keyword("yes", "no", "auto"),
        default="auto",
        help="Show progress in a live display, and not line by line.",
    ),
    click.option("--terminal_columns", type=click.IntRange(min=0), default=0, help="That display's width."),
    switch("show_progress", default=True, help="With --noshow_progress, show neither."),
    click.option(
        "--show_progress_rate_limit",
        type=_Seconds(),
        default=0.0,
        help="The least time between two reports of progress.",
    ),
    switch("show_timestamps", help="Start each message with the time of day."),
    repeated(
        "ui_event_filters",
        "Hide kinds of message, as in -info,-debug; or name the only ones to show.",
        metavar="KINDS",
        callback=_hidden_kinds,
    ),
)
