"""`glob` and `subpackages`: walks of a package's folders."""

import bisect
import functools
import os
import re
from collections.abc import Iterator

from pybuild.api.label import join
from pybuild.engine.files import Kind
from pybuild.errors import UserError
from pybuild.repositories.catalog import Repositories, Repository


def leads_back(repository: Repository, folder: str, name: str) -> bool:
    """Whether a link to a folder would take a walk to where it has already been."""
    destination = os.path.realpath(repository.path(join(folder, name))).rstrip("/") + "/"
    # Only a link on the way makes a folder's real path differ from its parent's and its name.
    visited = [os.path.realpath(repository.root)]
    for part in filter(None, folder.split("/")):
        path = os.path.join(visited[-1], part)
        visited.append(os.path.realpath(path) if os.path.islink(path) else path)
    return any((path + "/").startswith(destination) for path in visited)


@functools.cache
def _segment_matcher(segment: str) -> re.Pattern[str]:
    # As in a shell, "*.c" leaves out hidden files; "*" alone does not.
    start = r"(?!\.)" if segment.startswith("*") and segment != "*" else ""
    *leading, last = map(re.escape, segment.split("*"))
    # Atomic groups keep many stars from taking exponential time.
    middle = "".join(f"(?>.*?{piece})" for piece in leading[1:])
    return re.compile(start + (f"{leading[0]}{middle}.*{last}" if leading else last), re.DOTALL)


def _segments(pattern: str) -> list[str]:
    segments = pattern.split("/")
    if {"", ".", ".."} & set(segments):
        raise UserError(
            f"invalid glob pattern {pattern!r}: it must be relative, with no '.', '..' or empty part"
        )
    if any("**" in segment and segment != "**" for segment in segments):
        raise UserError(f"invalid glob pattern {pattern!r}: '**' must be a whole part of the path")
    if "?" in pattern:
        raise UserError(f"invalid glob pattern {pattern!r}: the only wildcards are '*' and '**'")
    return segments


def _matches(segments: list[str], path: str) -> bool:
    positions = {0}
    parts = path.split("/")
    for segment in segments:
        if segment == "**":
            positions = set(range(min(positions), len(parts) + 1))
        else:
            match = _segment_matcher(segment).fullmatch
            positions = {at + 1 for at in positions if at < len(parts) and match(parts[at])}
        if not positions:
            return False
    return len(parts) in positions


class Globber:
    def __init__(self, repositories: Repositories, repository: Repository, package: str) -> None:
        self._repositories = repositories
        self._repository = repository
        self._package = package

    def find(self, include: list[str], exclude: list[str], kinds: set[str], allow_empty: bool) -> list[str]:
        """The sorted paths of the given kinds: "file", "folder" and "package"."""
        found: set[str] = set()
        hint = "pass allow_empty = True if that is expected, or --noincompatible_disallow_empty_glob for all"
        for pattern in include:
            matched = [path for path, kind in self._walk(_segments(pattern)) if kind in kinds]
            if not matched and not allow_empty:
                raise UserError(f"the pattern {pattern!r} matches nothing", hint=hint)
            found.update(matched)
        ordered = sorted(found) if exclude else []
        for pattern in exclude:
            segments = _segments(pattern)
            # Only the paths that start as the pattern does can match it. "d/**" takes in d itself.
            start = pattern.partition("*")[0].removesuffix("/")
            first, last = (bisect.bisect_left(ordered, start + end) for end in ("", "\U0010ffff"))
            candidates = ordered[first:last] if "*" in pattern else [pattern]
            found.difference_update(path for path in candidates if _matches(segments, path))
        if include and not found and not allow_empty:
            raise UserError("everything that these patterns match is excluded", hint=hint)
        return sorted(found)

    def _walk(self, segments: list[str]) -> Iterator[tuple[str, str]]:
        pending = [("", 0)]
        seen: set[tuple[str, int]] = set()
        while pending:
            folder, at = state = pending.pop()
            if state in seen:
                continue
            seen.add(state)
            recursive, last = segments[at] == "**", at == len(segments) - 1
            if recursive and not last:
                pending.append((folder, at + 1))
            # "d/**" takes in d itself.
            ends = set(segments[at + 1 :]) <= {"**"}
            match = _segment_matcher("*" if recursive else segments[at]).fullmatch
            inside = join(self._package, folder)
            entries = self._repositories.listing(self._repository, inside)
            if "*" not in segments[at]:
                entries = {segments[at]: entries[segments[at]]} if segments[at] in entries else {}
            for name, kind in entries.items():
                if not match(name):
                    continue
                path = join(folder, name)
                if kind is Kind.FILE:
                    if last:
                        yield path, "file"
                elif self._repositories.build_file(self._repository.name, join(inside, name)):
                    if ends:
                        yield path, "package"
                else:
                    if ends:
                        yield path, "folder"
                    if (
                        recursive
                        and kind is Kind.LINKED_FOLDER
                        and leads_back(self._repository, inside, name)
                    ):
                        continue
                    if recursive or not last:
                        pending.append((path, at if recursive else at + 1))
