"""The JSON that pins and locks share: a format number, then entries by platform and by name."""

import json
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from pybuild.errors import ExitCode, Location, UserError
from pybuild.store.materialize import write_whole

Entry = TypeVar("Entry")


def read_document(
    path: str, noun: str, hint: str, read_entry: Callable[[dict[str, Any]], Entry], newest_format: int = 1
) -> dict[str, dict[str, Entry]]:
    """`noun` is what to call the file in an error."""

    def invalid(reason: str, line: int = 0) -> UserError:
        return UserError(reason, Location(path, line), hint, ExitCode.ENVIRONMENT)

    try:
        with open(path, encoding="utf-8-sig") as file:
            document = json.load(file)
        formats = range(1, newest_format + 1)
        if (found := document["format"]) not in formats:
            reason = f"this {noun} has format {found!r}; pybuild reads {' and '.join(map(str, formats))}"
            if isinstance(found, int) and found > newest_format:
                raise UserError(reason, Location(path), "a newer pybuild wrote it", ExitCode.ENVIRONMENT)
            raise invalid(reason)
        return {
            platform: {name: read_entry(entry) for name, entry in entries.items()}
            for platform, entries in document["platforms"].items()
        }
    except OSError as error:
        raise invalid(f"cannot read the {noun}: {error.strerror}") from None
    except json.JSONDecodeError as error:
        raise invalid(f"the {noun} is not JSON: {error.msg}", error.lineno) from None
    except KeyError as error:
        raise invalid(f"the {noun} lacks the field {error}") from None
    except (AttributeError, TypeError, ValueError) as error:
        raise invalid(f"the {noun} is malformed: {error}") from None


def write_document(
    path: str,
    platforms: Mapping[str, Mapping[str, Entry]],
    write_entry: Callable[[Entry], object],
    format_: int = 1,
) -> None:
    written = {
        platform: {name: write_entry(entry) for name, entry in entries.items()}
        for platform, entries in sorted(platforms.items())
    }
    text = json.dumps({"format": format_, "platforms": written}, indent=1)
    write_whole(path, f"{text}\n".encode())
