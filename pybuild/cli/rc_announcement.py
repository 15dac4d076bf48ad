"""What `--announce_rc` and errors show of rc files, with no credential in it."""

import itertools
from collections.abc import Iterable, Iterator

from pybuild.errors import Location
from pybuild.insight.credentials import Secrets
from pybuild.rcfile import NAME, Line, RcFiles


def secrets_of(files: RcFiles) -> Secrets:
    """A line that does not apply may be shown too, in an error."""
    secrets = Secrets()
    for line in files.lines:
        secrets.add_words(line.words)
    return secrets


def excerpt(files: RcFiles, location: Location) -> str | None:
    """Its words, and not its text, whose quotes and comments could hide a secret from the masks."""
    for line in files.lines:
        if (line.path, line.number) == location[:2]:
            return f"{line.number:>5} | {line.section} {_shown([line], secrets_of(files))}"
    return None


def announcement(command: str, lines: list[Line], files: RcFiles) -> Iterator[str]:
    """`lines` are those that apply. The plain ones are listed first, and then the sets of `--config`."""
    secrets = secrets_of(files)
    for path in files.hidden:
        yield f"Not reading {path}, since this workspace has a {NAME}"
    plain = (line for line in lines if ":" not in line.section)
    for (section, path), group in itertools.groupby(plain, lambda line: (line.section, line.path)):
        kind = f"'{section}'" if section == command else f"Inherited '{section}'"
        yield f"Reading rc options for '{command}' from {path}:\n  {kind} options: {_shown(group, secrets)}"
    named = (line for line in lines if ":" in line.section)
    for (section, path), group in itertools.groupby(named, lambda line: (line.section, line.path)):
        yield f"Found applicable config definition {section} in file {path}: {_shown(group, secrets)}"


def _shown(lines: Iterable[Line], secrets: Secrets) -> str:
    return " ".join(word or "''" for line in lines for word in secrets.masked_words(line.words))
