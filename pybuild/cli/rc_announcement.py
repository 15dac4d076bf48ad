"""What `--announce_rc` prints: Bazel's words, with no credential among them."""

import itertools
import re
from collections.abc import Iterator

from pybuild.insight.credentials import holds_credentials
from pybuild.rcfile import NAME, Line
from pybuild.repositories.archives.logins import without_logins

_ASSIGNED = re.compile(r"([\w-]+)=")


def announcement(command: str, lines: list[Line], hidden: list[str]) -> Iterator[str]:
    """`lines` are those that apply. The plain ones are listed first, and then the sets of `--config`."""
    for path in hidden:
        yield f"Not reading {path}, since this workspace has a {NAME}"
    plain = (line for line in lines if ":" not in line.section)
    for (section, path), group in itertools.groupby(plain, lambda line: (line.section, line.path)):
        kind = f"'{section}'" if section == command else f"Inherited '{section}'"
        yield f"Reading rc options for '{command}' from {path}:\n  {kind} options: {_shown(group)}"
    named = (line for line in lines if ":" in line.section)
    for (section, path), group in itertools.groupby(named, lambda line: (line.section, line.path)):
        yield f"Found applicable config definition {section} in file {path}: {_shown(group)}"


def _shown(lines: Iterator[Line]) -> str:
    words = [word for line in lines for word in line.words]
    return " ".join(itertools.starmap(_masked, itertools.pairwise(["", *words])))


def _masked(before: str, word: str) -> str:
    """Hides the value of a header, and of a variable or flag whose name says that it is secret."""
    if before.startswith("--") and "=" not in before and not word.startswith("-"):
        return _masked("", f"{before}={word}").removeprefix(f"{before}=")
    is_header = word.partition("=")[0].endswith("_header")
    for position, name in enumerate(_ASSIGNED.finditer(word)):
        if (is_header and position) or holds_credentials({name[1]: ""}):
            return without_logins(word[: name.end()]) + "<hidden>"
    return without_logins(word)
