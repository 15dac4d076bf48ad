"""A command that builds. However it ends, it leaves the --build_event_json_file that it was asked for."""

from typing import TYPE_CHECKING, Any

import click

from pybuild.cli.endings import ENDINGS, show_ending
from pybuild.cli.invocation import WORDS, Command, Invocation, Launch
from pybuild.errors import UserError, WorkAhead

if TYPE_CHECKING:
    from pybuild.cli.event_file import EventFile

_FLAG = "--build_event_json_file"
# A key of the context's `meta`.
_EVENT_FILE = "pybuild.event_file"


def event_file() -> "EventFile | None":
    """That of the command that is running."""
    found: EventFile | None = click.get_current_context().meta.get(_EVENT_FILE)
    return found


class BuildingCommand(Command):
    writes_reports = True

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if not isinstance(ctx.obj, Invocation):
            return super().parse_args(ctx, args)
        typed = ctx.meta[WORDS] = list(args)
        try:
            extra = super().parse_args(ctx, args)
        except (UserError, click.ClickException) as error:
            if not (file := self._event_file(ctx, typed)):
                raise
            ctx.exit(file.end(show_ending(ctx.obj.terminal, error)))
        if ctx.params["build_event_json_file"]:
            ctx.meta[_EVENT_FILE] = self._event_file(ctx, typed)
        return extra

    def invoke(self, ctx: click.Context) -> Any:
        if not (file := ctx.meta.get(_EVENT_FILE)):
            return super().invoke(ctx)
        try:
            outcome = super().invoke(ctx)
        except ENDINGS as error:
            outcome = show_ending(ctx.obj.terminal, error)
        return (file.end(0) or outcome) if isinstance(outcome, Launch) else file.end(outcome)

    def _event_file(self, ctx: click.Context, typed: list[str]) -> "EventFile | None":
        if not any(word.startswith(_FLAG) for word in ctx.meta[WORDS]):
            return None
        if ctx.obj.is_rehearsal:
            raise WorkAhead
        from pybuild.cli.event_file import EventFile

        return EventFile.asked_for(ctx, typed, ctx.meta[WORDS])
