"""The table of commands."""

import importlib
import os
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from pybuild import __version__
from pybuild.cli.endings import ENDINGS, show_ending
from pybuild.cli.invocation import Invocation, Launch
from pybuild.errors import ExitCode, UserError, did_you_mean

if TYPE_CHECKING:
    from pybuild.session import Session

# Each command's module in this package. A module is imported only when its command is used.
COMMANDS = {
    "aquery": "query",
    "build": "build",
    "cache": "cache",
    "clean": "housekeeping",
    "compdb": "compdb",
    "coverage": "coverage",
    "cquery": "query",
    "explain": "explain",
    "fetch": "fetch",
    "help": "help",
    "info": "info",
    "init": "init",
    "install": "install",
    "lock": "lock",
    "mod": "mod",
    "query": "query",
    "report": "report",
    "run": "build",
    "shutdown": "housekeeping",
    "target": "target",
    "test": "test",
    "toolchain": "toolchain",
    "version": "version",
}
_COMPLETE = "_PYBUILD_COMPLETE"


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def invoke(self, ctx: click.Context) -> Any:
        """click would end the process, though it may be the resident one."""
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            return ExitCode.OUTPUT_CLOSED

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """click would cut each summary short at the end of its line."""
        commands = ((name, self.get_command(ctx, name)) for name in COMMANDS)
        with formatter.section("Commands"):
            formatter.write_dl([(name, found.get_short_help_str(200)) for name, found in commands if found])

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            if ctx.resilient_parsing:
                return None
            hint = did_you_mean(cmd_name, COMMANDS) or "see 'pybuild help'"
            raise UserError(
                f"there is no command '{cmd_name}'", hint=hint, exit_code=ExitCode.BAD_COMMAND_LINE
            )
        command: click.Command = getattr(
            importlib.import_module(f"pybuild.cli.{COMMANDS[cmd_name]}"), cmd_name
        )
        if ctx.resilient_parsing:
            from pybuild.cli.completion import teach

            teach(command)
        return command


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    epilog="'pybuild help COMMAND' describes a command, and 'pybuild help rules' lists the rules. "
    "Before the command go --output_base=DIR, --output_user_root=DIR, --bazelrc=FILE, --nohome_rc, "
    "--noworkspace_rc, --nosystem_rc and --ignore_all_rc_files.",
)
@click.version_option(__version__, message="pybuild %(version)s")
def pybuild() -> None:
    """A Bazel-style build system for GPU device libraries and ML compilers on LLVM."""


def run_command(
    argv: list[str],
    open_session: "Callable[[str], Session]",
    interrupted: threading.Event,
    client: int = 0,
    is_rehearsal: bool = False,
) -> int | Launch:
    """Runs a command line in the current directory and environment. Setting `interrupted` is Ctrl-C.

    Call it off the main thread: there, each entry into starlark-go costs ten times as much.
    """
    invocation = Invocation(open_session, interrupted, client or os.getpid(), is_rehearsal)
    try:
        if os.environ.get(_COMPLETE):
            from pybuild.cli.completion import complete

            return complete(pybuild, _COMPLETE)
        result: int | Launch | None = pybuild.main(argv, "pybuild", standalone_mode=False, obj=invocation)
        return result or ExitCode.SUCCESS
    except ENDINGS as error:
        return show_ending(invocation.terminal, error)
