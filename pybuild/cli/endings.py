"""The one place where errors become exit codes."""

import traceback

import click

from pybuild.cli.invocation import usage_error
from pybuild.cli.terminal import Terminal
from pybuild.errors import ExitCode, UserError

# All that can end a command.
ENDINGS = (Exception, KeyboardInterrupt, SystemExit)


def show_ending(terminal: Terminal, error: BaseException) -> ExitCode:
    match error:
        case click.exceptions.NoArgsIsHelpError():
            error.show()
            return ExitCode.BAD_COMMAND_LINE
        # The first is click's own answer to a closed pipe, when it prints help or the version.
        case SystemExit() | BrokenPipeError():
            return ExitCode.OUTPUT_CLOSED
        case click.ClickException():
            shown = usage_error(error)
        case UserError():
            shown = error
        case KeyboardInterrupt() | click.Abort():
            shown = UserError("interrupted", exit_code=ExitCode.INTERRUPTED)
        case OSError():
            message = f"{error.filename}: {error.strerror}" if error.filename else str(error)
            shown = UserError(message, exit_code=ExitCode.ENVIRONMENT)
        case _:
            trace = "".join(traceback.format_exception(error))
            shown = UserError(f"this is a fault in pybuild itself:\n{trace}", exit_code=ExitCode.INTERNAL)
    terminal.error(shown)
    return shown.exit_code
