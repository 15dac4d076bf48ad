"""Applies unified diffs as Bazel does: at any offset, with no fuzz, whatever ends the lines."""

import codecs
import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from pybuild.errors import UserError
from pybuild.repositories.archives import archive

_HUNK = re.compile(rb"@@ -(\d+)(?:,(\d+))? \+\d+(?:,(\d+))? @@")
_NO_FILE = "/dev/null"


class _Hunk(NamedTuple):
    start: int
    # Each is its mark, which is a space, "-" or "+", and its text without the end.
    lines: list[tuple[bytes, bytes]]
    lacks_last_newline: bool


@dataclass
class _Change:
    old: str = ""
    new: str = ""
    # "rename" or "copy", where git says so.
    move: str = ""
    mode: int | None = None
    hunks: list[_Hunk] = field(default_factory=list)


def is_unified(text: bytes) -> bool:
    return bool(re.search(rb"(?m)^(@@ -\d|diff --git )", text.removeprefix(codecs.BOM_UTF8)))


def apply(text: bytes, strip: int, folder: str, on_read: Callable[[str], object] = lambda path: None) -> None:
    """`strip` is how many leading parts of each path to drop. `on_read` hears of each file that is read."""
    for change in _parse(text):
        _apply(change, strip, folder, on_read)


def apply_to_one(text: bytes, strip: int, name: str, content: bytes) -> bytes:
    """The content of the file `name` after the patch. What it does to other files is left out."""
    for change in _parse(text):
        if _NO_FILE not in (change.old, change.new) and name == _stripped(change.new, strip):
            content = b"".join(_patched(content.splitlines(keepends=True), change.hunks, name))
    return content


def _parse(text: bytes) -> list[_Change]:
    remaining = re.split(
        rb"\r?\n", text.removeprefix(codecs.BOM_UTF8).removesuffix(b"\n").removesuffix(b"\r")
    )
    remaining.reverse()
    changes: list[_Change] = []
    in_git_header = False
    while remaining:
        line = remaining.pop()
        if line.startswith(b"diff --git "):
            names = re.fullmatch(rb'diff --git ("[^"]*"|.*?) ("[^"]*"|b/.*|\S*)', line)
            changes.append(_Change(_name(names[1]), _name(names[2])) if names else _Change())
            in_git_header = True
        elif line.startswith(b"--- ") and remaining and remaining[-1].startswith(b"+++ "):
            if not in_git_header:
                changes.append(_Change())
            changes[-1].old, changes[-1].new = _name(line[4:]), _name(remaining.pop()[4:])
            in_git_header = False
        elif changes and (header := _HUNK.match(line)):
            changes[-1].hunks.append(_hunk(header, remaining))
        elif in_git_header:
            _read_git_header(line, changes[-1])
    if not changes:
        raise UserError("it names no file")
    return changes


def _read_git_header(line: bytes, change: _Change) -> None:
    if line.startswith((b"GIT binary patch", b"Binary files ")):
        raise UserError(f"it changes {change.new} as a binary file, which is not supported")
    if mode := re.fullmatch(rb"new (file )?mode ([0-7]+)", line):
        change.mode = int(mode[2], 8)
        change.old = _NO_FILE if mode[1] else change.old
    elif line.startswith(b"deleted file mode "):
        change.new = _NO_FILE
    elif line.startswith((b"rename from ", b"copy from ")):
        change.move = line.split()[0].decode()


def _name(text: bytes) -> str:
    name, _, stamp = text.partition(b"\t")
    # `diff -N` marks an absent file by the start of the epoch, in any time zone.
    if re.match(rb"(1970-01-01|1969-12-31) \d\d:\d0:00(\.0+)? ", stamp):
        return _NO_FILE
    if name.startswith(b'"'):
        name = name.strip(b'"').decode("unicode_escape").encode("latin-1")
    return os.fsdecode(re.sub(rb"\s+\d{4}-\d\d-\d\d \d\d:.*", b"", name).strip())


def _hunk(header: re.Match[bytes], remaining: list[bytes]) -> _Hunk:
    old, new = int(header[2] or 1), int(header[3] or 1)
    start = int(header[1]) - 1 if old else int(header[1])
    lines: list[tuple[bytes, bytes]] = []
    lacks_last_newline = False
    while remaining and (old > 0 or new > 0 or remaining[-1].startswith(b"\\")):
        line = remaining.pop()
        # Editors strip the space that marks an empty line of context.
        mark = line[:1] or b" "
        if mark == b"\\":
            lacks_last_newline |= bool(lines) and lines[-1][0] != b"-"
            continue
        if mark not in b" -+":
            remaining.append(line)
            break
        lines.append((mark, line[1:]))
        if mark != b"+":
            old -= 1
        if mark != b"-":
            new -= 1
    # They also strip such lines from the end of the file.
    if old != new or old < 0 or (old and remaining):
        raise UserError(f"the hunk '{header[0].decode()}' does not have the lines that it counts")
    return _Hunk(start, lines, lacks_last_newline)


def _apply(change: _Change, strip: int, folder: str, on_read: Callable[[str], object]) -> None:
    old, new = ("" if name == _NO_FILE else _stripped(name, strip) for name in (change.old, change.new))
    present = [name for name in (old, new) if name and os.path.lexists(archive.inside(folder, name))]
    adds = not old or (change.hunks and all(mark == b"+" for h in change.hunks for mark, _ in h.lines))
    if not present and not adds:
        raise UserError(f"there is no file {old}", hint="see whether patch_strip is right")
    source = present[0] if present else ""
    lines, mode = [], 0o644
    if source:
        path = archive.inside(folder, source)
        # A link is read through, and replaced by the patched file.
        on_read(path)
        with open(path, "rb") as file:
            lines, mode = file.readlines(), os.stat(path).st_mode
    content = b"".join(_patched(lines, change.hunks, source or new))
    if not new or change.move == "rename":
        os.unlink(archive.inside(folder, source))
    if new or content:
        path = archive.create(folder, new if change.move or not source else source)
        if change.mode == 0o120000:
            os.symlink(os.fsdecode(content), path)
            return
        with open(path, "xb") as file:
            file.write(content)
        os.chmod(path, 0o755 if (change.mode or mode) & 0o100 else 0o644)


def _stripped(name: str, strip: int) -> str:
    parts = re.split("/+", name)
    if len(parts) <= strip:
        raise UserError(f"{strip} leading parts cannot be dropped from the path {name}")
    return "/".join(parts[strip:])


def _patched(lines: list[bytes], hunks: list[_Hunk], name: str) -> list[bytes]:
    newline = b"\r\n" if lines and lines[0].endswith(b"\r\n") else b"\n"
    bare = [line.removesuffix(b"\n").removesuffix(b"\r") for line in lines]
    result: list[bytes] = []
    done = offset = 0
    for hunk in hunks:
        wanted = [text for mark, text in hunk.lines if mark != b"+"]
        places = sorted(
            range(done, len(lines) - len(wanted) + 1), key=lambda at: abs(at - hunk.start - offset)
        )
        found = next((at for at in places if bare[at : at + len(wanted)] == wanted), None)
        if found is None:
            raise UserError(f"{name} does not have the lines of the hunk at line {hunk.start + 1}")
        result += lines[done:found]
        done, offset = found, found - hunk.start
        for mark, text in hunk.lines:
            if mark == b"+":
                if result and not result[-1].endswith(b"\n"):
                    result[-1] += newline
                result.append(text + newline)
                continue
            if mark == b" ":
                result.append(lines[done])
            done += 1
        if hunk.lacks_last_newline and done == len(lines):
            result[-1] = result[-1].removesuffix(newline)
    return result + lines[done:]
