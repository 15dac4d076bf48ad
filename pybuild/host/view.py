"""Which of this machine's files a command is shown, and where."""

import contextlib
import functools
import os
from dataclasses import dataclass
from typing import NamedTuple

from pybuild.sandbox.files import is_within, parent_of
from pybuild.sandbox.namespaces import SYSTEM_FOLDERS

# The kernel's own files change all the time, and are no part of an image.
FOLDERS = tuple(folder for folder in SYSTEM_FOLDERS if folder != "/sys")
_MOST_LINKS = 40


class Way(NamedTuple):
    # The real path of each link and folder that a command passes, and last that of the end.
    paths: list[str]
    # Where it ends, as the command knows that place.
    inside: str
    # Whether a sandbox lets it get there.
    is_shown: bool

    @property
    def end(self) -> str:
        return self.paths[-1]


@dataclass(frozen=True)
class HostView:
    # Of --sandbox_add_mount_pair: the real path, and the path that commands know it by.
    mounts: tuple[tuple[str, str], ...] = ()
    # Real paths that are not shown although they lie in a folder that is.
    hidden: tuple[str, ...] = ()

    @functools.cached_property
    def mount_points(self) -> tuple[str, ...]:
        return tuple(target for _, target in self.mounts)

    @functools.cached_property
    def roots(self) -> dict[str, str]:
        """The real path of each folder that is shown. Where /bin leads into /usr, it is not among them."""
        found = {}
        for folder in filter(os.path.isdir, FOLDERS):
            real = os.path.realpath(folder)
            if real not in self.hidden and (real == folder or not any(is_within(real, f) for f in FOLDERS)):
                found[folder] = real
        return found | {target: source for source, target in self.mounts}

    def hiding(self, *paths: str) -> "HostView":
        """Only those that would be shown are listed, so that most workspaces have the same view."""
        inside = set(filter(self.is_in_a_root, map(os.path.realpath, paths)))
        return HostView(self.mounts, tuple(sorted(inside - {source for source, _ in self.mounts})))

    def is_in_a_root(self, real: str) -> bool:
        return any(is_within(real, root) for root in self.roots.values())

    def resolve(self, path: str) -> Way:
        paths, inside, names = [], "", path.split("/")[::-1]
        links: list[str] = []
        while names:
            name = names.pop()
            if name == "..":
                inside = parent_of(inside)
            elif name not in ("", "."):
                paths.append(real := self._source_of(f"{inside}/{name}"))
                if len(links) < _MOST_LINKS and os.path.islink(real):
                    links.append(f"{inside}/{name}")
                    target = os.readlink(real)
                    inside = "" if target.startswith("/") else inside
                    names += target.split("/")[::-1]
                else:
                    inside = f"{inside}/{name}"
        paths.append(self._source_of(inside or "/"))
        return Way(paths, inside, all(map(self._shows, (*links, inside))))

    def listing(self, folder: Way) -> dict[str, bool]:
        """The names in it, each with whether it is sure to be shown as a plain file."""
        names = {}
        with contextlib.suppress(OSError), os.scandir(folder.end) as entries:
            for entry in entries:
                names[entry.name] = entry.is_file(follow_symlinks=False) and entry.path not in self.hidden
        for target in self.mount_points:
            if target.startswith(prefix := f"{folder.inside}/"):
                names[target.removeprefix(prefix).partition("/")[0]] = False
        return names

    @functools.cached_property
    def _tops(self) -> list[str]:
        """Where commands find what is shown, the innermost first."""
        return sorted({*FOLDERS, *map(os.path.realpath, FOLDERS), *self.mount_points}, key=len, reverse=True)

    def _shows(self, inside: str) -> bool:
        top = next((top for top in self._tops if is_within(inside, top)), None)
        if top is None:
            return False
        real, root = self._source_of(inside), self._source_of(top)
        return not any(is_within(real, path) and is_within(path, root) for path in self.hidden)

    def _source_of(self, inside: str) -> str:
        for source, target in sorted(self.mounts, key=lambda pair: -len(pair[1])):
            if is_within(inside, target):
                return source + inside[len(target) :]
        return inside
