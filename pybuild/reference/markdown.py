"""docs/rules.md, which `pybuild help --markdown` prints."""

import re
from collections.abc import Iterable

from pybuild.api.rule import COMMON_ATTRIBUTES
from pybuild.loading.predeclared import DEFINITIONS
from pybuild.reference.entries import Entry, Member
from pybuild.reference.families import by_family
from pybuild.reference.text import TEST_ONLY_ATTRIBUTES, members_heading

REGENERATE = "./pybuildw help --markdown > docs/rules.md"


def render(entries: list[Entry]) -> str:
    families = by_family(entries)
    index = [
        (family.title, ", ".join(f"[`{entry.name}`](#{entry.name.lower()})" for entry in members))
        for family, members in families.items()
    ]
    blocks = [
        f"<!-- Made from the rules' own doc strings by: {REGENERATE} -->",
        "# Rule reference",
        f"`pybuild help NAME` prints any entry of this page. Load a name from `{DEFINITIONS}`, "
        "unless its entry says that it needs no `load`.",
        _table(("Family", "Names"), index),
        f"Every rule also takes Bazel's common attributes: {_codes(COMMON_ATTRIBUTES)}. "
        f"A program takes `args`, and [a test](testing.md) takes {_codes(TEST_ONLY_ATTRIBUTES)}.",
    ]
    for family, members in families.items():
        blocks += [f"## {family.title}", family.page and f"See also [{family.page}]({family.page})."]
        blocks += [block for entry in members for block in _entry(entry)]
    return "\n\n".join(filter(None, blocks))


def _entry(entry: Entry) -> list[str]:
    kind = f"*{entry.kind.capitalize()}{'' if entry.load_from else '; needs no `load`'}.*"
    columns = {
        members_heading(entry)[:-1]: [f"`{member.name}`" for member in entry.members],
        "Type": [member.type for member in entry.members],
        "Default": [_default(member) for member in entry.members],
        "Meaning": [_escape(member.doc) for member in entry.members],
    }
    used = {heading: cells for heading, cells in columns.items() if any(cells)}
    table = _table(tuple(used), zip(*used.values(), strict=True)) if used else ""
    return [f"### {entry.name}", f"{kind} {_escape(entry.doc)}".rstrip(), table]


def _default(member: Member) -> str:
    return "required" if member.required else member.default and f"`{member.default}`"


def _table(headings: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> str:
    lines = ["| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in (headings, *rows)]
    return "\n".join([lines[0], "|---" * len(headings) + "|", *lines[1:]])


def _codes(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _escape(text: str) -> str:
    """A doc string marks code with backticks, and has no other markup."""
    return re.sub(r"(`[^`]*`)|([<*])", lambda match: match[1] or f"\\{match[2]}", text)
