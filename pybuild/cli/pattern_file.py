"""`--target_pattern_file`, for more patterns than a command line holds."""

import click

from pybuild.cli.flags import Flags, absolute
from pybuild.errors import ExitCode, Location, UserError

pattern_file_flag = click.option(
    "--target_pattern_file", default="", metavar="FILE", help="Read the patterns from here, one to a line."
)


def patterns_of(flags: Flags, given: tuple[str, ...], if_none: str = "") -> tuple[str, ...]:
    """Those of the file, or else of the command line. `if_none` is the error if it has neither."""
    path = absolute(flags["target_pattern_file"])
    if not path:
        if if_none and not given:
            raise click.UsageError(if_none)
        return tuple(pattern.lstrip(" ") for pattern in given)
    if given:
        raise click.UsageError("give patterns on the command line or by --target_pattern_file, but not both")
    try:
        with open(path, encoding="utf-8-sig") as file:
            return tuple(filter(None, (line.partition("#")[0].strip() for line in file)))
    except (OSError, UnicodeError) as error:
        reason = error.strerror if isinstance(error, OSError) else "it is not UTF-8"
        message = f"cannot read this --target_pattern_file: {reason}"
        raise UserError(message, Location(path), exit_code=ExitCode.BAD_COMMAND_LINE) from None
