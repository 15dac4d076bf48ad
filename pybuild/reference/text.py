"""Entries as plain text, for `pybuild help`."""

import textwrap
from collections.abc import Iterable

from pybuild.api.rule import COMMON_ATTRIBUTES, TEST_ATTRIBUTES
from pybuild.reference.entries import Entry, Member

_MEMBERS = {"function": "Parameters", "provider": "Fields"}
TEST_ONLY_ATTRIBUTES = [name for name in TEST_ATTRIBUTES if name not in COMMON_ATTRIBUTES]


def members_heading(entry: Entry) -> str:
    return _MEMBERS.get(entry.kind, "Attributes")


def load_statement(entry: Entry) -> str:
    return f'load("{entry.load_from}", "{entry.name}")' if entry.load_from else ""


def render(entry: Entry, width: int) -> str:
    blocks = [f"{entry.name}: {entry.kind}", load_statement(entry)]
    # A paragraph with indented lines or bullets has a layout of its own.
    blocks += [
        paragraph if "\n " in f"\n{paragraph}" or "\n- " in paragraph else _fill(paragraph, width)
        for paragraph in entry.doc.split("\n\n")
    ]
    if entry.members:
        blocks.append("\n".join([f"{members_heading(entry)}:", *(_member(m, width) for m in entry.members)]))
    if entry.kind.endswith("rule"):
        shared = ["name", "visibility", "tags", *(TEST_ONLY_ATTRIBUTES if entry.kind == "test rule" else ())]
        blocks.append(_fill(f"Like every {entry.kind}, it also takes {', '.join(shared)} and others.", width))
    return "\n\n".join(filter(None, blocks))


def render_index(entries: Iterable[Entry], width: int) -> str:
    rows = {entry.name: entry.summary for entry in entries}
    indent = " " * (max(map(len, rows), default=0) + 4)
    return "\n".join(
        f"  {name}".ljust(len(indent)) + _fill(summary, width, indent).lstrip()
        for name, summary in rows.items()
    )


def _member(member: Member, width: int) -> str:
    facts = [member.type, "required" * member.required, member.default and f"default {member.default}"]
    head = f"  {member.name}" + (f" ({', '.join(filter(None, facts))})" if any(facts) else "")
    return f"{head}\n{_fill(member.doc, width, ' ' * 6)}".rstrip()


def _fill(text: str, width: int, indent: str = "") -> str:
    return textwrap.fill(
        text,
        width,
        initial_indent=indent,
        subsequent_indent=indent,
        break_long_words=False,
        break_on_hyphens=False,
    )
