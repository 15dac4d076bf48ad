"""Puts into words how two sets of an action's ingredients differ."""

import difflib
import functools
import json
import shlex
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any

from pybuild.errors import first_few
from pybuild.execution.keys import Ingredients
from pybuild.execution.policy import ON_WORKERS

# Says how two identities of the host differ; "" if that is not known.
HostChanges = Callable[[str, str], str]

_MAX_LISTED = 6
_MAX_WORDS = 12
_MAX_TEXT = 160
# Matching is quadratic at worst.
_MAX_MATCHED_WORDS = 2000
_SUBJECTS = {
    "outputs": "the list of outputs",
    "executable": "whether the output is executable",
    "target": "the link's target",
    "sandbox": "whether it runs in a sandbox",
    "network": "its access to the network",
    "device_patterns": "the devices that it asks for",
    "devices": "the devices that it sees",
    "hardware": "the model or driver of its devices",
    # Records of the first release have this in place of the five above.
    "requirements": "the execution requirements",
    "properties": "the execution properties",
    "cwd": "the working directory",
    "independent": "the tag host-independent",
    "pruned_by": "the depfile",
    "formats": "the report's formats",
}


def listing(names: Sequence[str]) -> str:
    return first_few(names, _MAX_LISTED)


def apart_from_inputs(old: Ingredients, new: Ingredients, host_changes: HostChanges) -> Iterator[str]:
    for name in sorted(old.toolchains.keys() | new.toolchains.keys()):
        before, after = (side.toolchains.get(name, "")[:8] or None for side in (old, new))
        if before != after:
            yield _change(f"the toolchain @{name}", before, after)
    if old.optional_inputs != new.optional_inputs:
        yield "the set of declared headers changed"
    if any(old.recipe.get(part) != new.recipe.get(part) for part in ("argv", "files")):
        yield from _command(old, new)
    for part in sorted((old.recipe.keys() | new.recipe.keys()) - {"argv", "files"}):
        was, now = old.recipe.get(part), new.recipe.get(part)
        if was == now:
            continue
        if part == "env":
            yield from _entries("the variable", was or {}, now or {})
        elif part == "substitutions":
            yield from _entries("the substitution", was or {}, now or {})
        elif part == "content":
            yield from _text("the content", tuple((was or "").split()), tuple((now or "").split()), ())
        elif part == "processor" and was and now:
            yield "the processor changed, and a JIT or a flag such as -march=native depends on it"
        elif part == "host":
            yield _host(was or "", now or "", host_changes)
        elif part == "isolation":
            if was and now:
                yield f"the kind of sandbox changed from {was} to {now}"
        elif part == "host_paths":
            if all(old.recipe.get(each) == new.recipe.get(each) for each in ("argv", "files", "host")):
                yield "a folder that it searches was mounted, or no longer is"
        elif part == "shortcut":
            yield "it was last built with --fast_recompile, which is not in force now"
        elif part in ("links", "mapping"):
            yield "the set of runfiles changed"
        else:
            yield _change(_SUBJECTS.get(part, part), was, now)


def _host(old: str, new: str, host_changes: HostChanges) -> str:
    if not (old and new):
        return "it now depends on the host" if new else "it no longer depends on the host"
    if old.startswith(ON_WORKERS) or new.startswith(ON_WORKERS):
        return "the remote executor changed, and with it the host"
    changes = host_changes(old, new)
    return f"the host changed: {changes}" if changes else "the host changed"


def _command(old: Ingredients, new: Ingredients) -> Iterator[str]:
    before, after = (
        tuple(word for text in (*r.get("argv", ()), *r.get("files", {}).values()) for word in text.split())
        for r in (old.recipe, new.recipe)
    )
    # An input that came or went is reported as such.
    return _text("the command", before, after, old.inputs.keys() ^ new.inputs.keys())


def _text(subject: str, old: tuple[str, ...], new: tuple[str, ...], known: Collection[str]) -> Iterator[str]:
    if old == new:
        yield f"{subject} changed in its spacing"
    elif sorted(old) == sorted(new):
        yield f"{subject} changed in the order of its words"
    elif (before := tuple(w for w in old if w not in known)) != (
        after := tuple(w for w in new if w not in known)
    ):
        edits = [_edit(*map(_phrase, pair)) for pair in _edits(*_without_common_ends(before, after))]
        yield f"{subject} changed: {listing(edits)}"


def _without_common_ends(old: tuple[str, ...], new: tuple[str, ...]) -> tuple[tuple[str, ...], ...]:
    for _ in ("start", "end"):
        same = next(
            (i for i, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new))
        )
        old, new = old[same:][::-1], new[same:][::-1]
    return old, new


@functools.lru_cache(256)
def _edits(old: tuple[str, ...], new: tuple[str, ...]) -> list[tuple[Sequence[str], Sequence[str]]]:
    if len(old) + len(new) > _MAX_MATCHED_WORDS:
        gone, come = sorted(set(old) - set(new)), sorted(set(new) - set(old))
        return [(gone, come) if gone or come else (old, new)]
    operations = difflib.SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    return [(old[a:b], new[c:d]) for operation, a, b, c, d in operations if operation != "equal"]


def _phrase(words: Sequence[str]) -> str:
    return _cut(" ".join(words[:_MAX_WORDS]) + " ..." * (len(words) > _MAX_WORDS))


def _edit(old: str, new: str) -> str:
    return (
        f"`{old}` became `{new}`" if old and new else f"`{new}` was added" if new else f"`{old}` was removed"
    )


def _entries(subject: str, old: dict[str, str], new: dict[str, str]) -> Iterator[str]:
    for name in sorted(old.keys() | new.keys()):
        if old.get(name) != new.get(name):
            yield _change(f"{subject} {name}", old.get(name), new.get(name))


def _change(subject: str, old: Any, new: Any) -> str:
    before, after = (_cut(shlex.quote(x) if isinstance(x, str) else json.dumps(x)) for x in (old, new))
    if old is None:
        return f"{subject} was added, as {after}"
    return f"{subject} was removed" if new is None else f"{subject} changed from {before} to {after}"


def _cut(text: str) -> str:
    return text if len(text) <= _MAX_TEXT else f"{text[: _MAX_TEXT // 2]}...{text[-_MAX_TEXT // 2 :]}"
