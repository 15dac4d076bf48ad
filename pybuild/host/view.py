"""Which of this machine's files a command is shown, and where."""

import os
from typing import NamedTuple

from pybuild.sandbox.files import is_within, parent_of
from pybuild.sandbox.namespaces import SYSTEM_FOLDERS

# The kernel's own files change all the time, and are no part of an image.
FOLDERS = tuple(folder for folder in SYSTEM_FOLDERS if folder != "/sys")
_MOST_LINKS = 40


class HostView(NamedTuple):
    # Of --sandbox_add_mount_pair: the real path, and the path that commands know it by.
    mounts: tuple[tuple[str, str], ...] = ()
    # Real paths that are not shown although they lie in a folder that is.
    hidden: tuple[str, ...] = ()

    def roots(self) -> dict[str, str]:
        """The real path of each folder that is shown. Where /bin leads into /usr, it is not among them."""
        found = {}
        for folder in filter(os.path.isdir, FOLDERS):
            real = os.path.realpath(folder)
            if real == folder or not any(is_within(real, other) for other in FOLDERS):
                found[folder] = real
        return found | {target: source for source, target in self.mounts}

    def hiding(self, *paths: str) -> "HostView":
        """Only those that would be shown are listed, so that most workspaces have the same view."""
        roots = self.roots().values()
        inside = {real for real in map(os.path.realpath, paths) if any(is_within(real, r) for r in roots)}
        return self._replace(hidden=tuple(sorted(inside - {source for source, _ in self.mounts})))

    def shows(self, real: str, roots: dict[str, str]) -> bool:
        shown = max((len(root) for root in roots.values() if is_within(real, root)), default=0)
        return shown > max((len(path) for path in self.hidden if is_within(real, path)), default=0)

    def resolve(self, path: str) -> list[str]:
        """The real path of each link and folder on a command's way to `path`, and last that of its end."""
        way, inside, names, links = [], "", path.split("/")[::-1], 0
        while names:
            name = names.pop()
            if name == "..":
                inside = parent_of(inside)
            elif name not in ("", "."):
                way.append(real := self._source_of(f"{inside}/{name}"))
                if links < _MOST_LINKS and os.path.islink(real):
                    target, links = os.readlink(real), links + 1
                    inside = "" if target.startswith("/") else inside
                    names += target.split("/")[::-1]
                else:
                    inside = f"{inside}/{name}"
        return [*way, self._source_of(inside or "/")]

    def _source_of(self, inside: str) -> str:
        for source, target in sorted(self.mounts, key=lambda pair: -len(pair[1])):
            if is_within(inside, target):
                return source + inside[len(target) :]
        return inside
