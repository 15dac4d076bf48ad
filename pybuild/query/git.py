"""Which files may differ from those of a git revision."""

import functools
import os

from pybuild import programs
from pybuild.errors import ExitCode, UserError
from pybuild.repositories.catalog import OUTPUT_LINKS

_MAX_LINKS = 40


class Changes:
    """Between a revision and the working tree. All paths are absolute."""

    def __init__(self, workspace: str, revision: str, trusted: tuple[str, ...]) -> None:
        """Files in the `trusted` folders count as unchanged unless git says otherwise."""
        self._top = _git(workspace, "rev-parse", "--show-toplevel").removesuffix("\n")
        self._trusted = tuple(os.path.realpath(folder) + "/" for folder in trusted)
        problem = f"git knows no commit '{revision}'"
        verify = ("rev-parse", "--verify", "--end-of-options", revision + "^{commit}")
        commit = _git(workspace, *verify, problem=problem).strip()
        before = self._paths("ls-tree", "-z", "-r", "-t", "--name-only", commit)
        untracked = self._paths("ls-files", "-z", "--others", "--exclude-standard")
        links = {f"{os.path.realpath(workspace)}/{name}" for name in OUTPUT_LINKS}
        diff = ("diff", "-z", "--name-only", "--no-renames", "--ignore-submodules=none")
        self._changed = (self._paths(*diff, commit, "--") | untracked) - links
        retyped = self._paths(*diff, "--diff-filter=T", commit, "--")
        self._tracked = self._paths("ls-files", "-z", "--recurse-submodules")
        # The folders in which a name came or went, and those with any change below them.
        self._relisted: set[str] = set()
        self._above: set[str] = set()
        for path in self._changed:
            while path != self._top:
                if path in retyped or path not in before or not os.path.lexists(path) or _is_empty(path):
                    self._relisted.add(os.path.dirname(path))
                self._above.add(path := os.path.dirname(path))
        self._resolved = functools.cache(self._resolve)

    def touch(self, path: str) -> bool:
        """Whether git reports a change to the file, to the names in the folder, or to a link on the way."""
        real = self._resolved(path, 0)
        return real is None or real in self._relisted

    def may_touch(self, path: str) -> bool:
        """The same for all below a folder too, and true of a file that git does not track."""
        pending, seen = [path], set()
        for member in pending:
            real = self._resolved(member, 0)
            if real is None or real in self._above:
                return True
            if os.path.isdir(real):
                pending += [f"{real}/{name}" for name in os.listdir(real)] if real not in seen else []
                seen.add(real)
            elif real not in self._tracked and not real.startswith(self._trusted) and os.path.exists(real):
                return True
        return False

    def _resolve(self, path: str, links: int) -> str | None:
        """The real path, or None if it or any step towards it has changed."""
        folder, name = os.path.split(path)
        if folder == path:
            return path
        if (parent := self._resolved(folder, links)) is None:
            return None
        real = os.path.normpath(os.path.join(parent, name))
        if real in self._changed or links > _MAX_LINKS:
            return None
        if os.path.islink(real):
            return self._resolved(os.path.join(parent, os.readlink(real)), links + 1)
        return real

    def _paths(self, *arguments: str) -> set[str]:
        names = _git(self._top, *arguments).split("\0")
        return {os.path.join(self._top, name.rstrip("/")) for name in names if name}


def _is_empty(path: str) -> bool:
    """Git has no empty folders, so to it one has gone."""
    return os.path.isdir(path) and not os.listdir(path)


def _git(folder: str, *arguments: str, problem: str = "") -> str:
    ran = programs.run(["git", *arguments], cwd=folder)
    if ran.code:
        problem = problem or ran.stderr.decode(errors="replace").strip().removeprefix("fatal: ")
        raise UserError(f"--affected_since: {problem}", exit_code=ExitCode.BAD_COMMAND_LINE)
    return os.fsdecode(ran.stdout)
