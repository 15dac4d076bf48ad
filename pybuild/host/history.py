"""Says how two identities of the host differ, from the notes that the surveyor leaves."""

import functools
import marshal
import os
import re
from typing import Any

from pybuild.errors import first_few

_MOST_LISTED = 6


def parts_of(identity: str, memo_folder: str) -> dict[str, str]:
    """A digest for each folder near the top; none if the identity is not this machine's."""
    return dict(_note(identity, memo_folder).get("parts", {}))


@functools.lru_cache(16)
def what_changed(old: str, new: str, memo_folder: str) -> str:
    """Names the files if the surveyor saw them change, else their folders. "" if nothing is known."""
    changes: dict[str, str] = {}
    at, seen = new, set()
    while at != old and at not in seen and (note := _note(at, memo_folder)):
        seen.add(at)
        # To the reader, a file that was added and then changed was added.
        changes |= {
            path: event for path, event in note["changes"].items() if changes.get(path) != "was removed"
        }
        at = note["earlier"]
    if at == old and changes:
        return first_few([f"{path} {event}" for path, event in changes.items()], _MOST_LISTED)
    return differing_parts(parts_of(old, memo_folder), parts_of(new, memo_folder))


def differing_parts(old: dict[str, str], new: dict[str, str]) -> str:
    names = sorted(name for name in old.keys() | new.keys() if old.get(name) != new.get(name))
    if "--host_identity" in names:
        names = ["--host_identity"]
    return f"it differs in {first_few(names, _MOST_LISTED)}" if old and new else ""


def _note(identity: str, memo_folder: str) -> dict[str, Any]:
    if not re.fullmatch(r"[0-9a-f]+", identity):
        return {}
    try:
        with open(os.path.join(memo_folder, f"identity-{identity}"), "rb") as file:
            return dict(marshal.load(file))
    except (OSError, EOFError, ValueError, TypeError):
        return {}
