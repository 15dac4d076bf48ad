"""The files that a program needs when it runs."""

from collections.abc import Callable

from pybuild.api.depset import EMPTY, Depset, depset
from pybuild.api.file import MAIN_RUNFILES, File
from pybuild.errors import UserError
from pybuild.starlark.host import HostObject
from pybuild.starlark.values import struct


class Runfiles(HostObject):
    __slots__ = ("files", "root_symlinks", "symlinks")
    starlark_type = "runfiles"
    fields = ("empty_filenames", "files", "root_symlinks", "symlinks")
    methods = ("merge", "merge_all")
    empty_filenames = EMPTY

    def __init__(
        self, files: Depset = EMPTY, symlinks: Depset = EMPTY, root_symlinks: Depset = EMPTY
    ) -> None:
        self.files = files
        # Structs of `path` and `target_file`.
        self.symlinks = symlinks
        self.root_symlinks = root_symlinks

    def merge(self, other: "Runfiles") -> "Runfiles":
        return self.merge_all([other])

    def merge_all(self, other: "list[Runfiles]") -> "Runfiles":
        parts = [part for part in (self, *other) if not part.is_empty()]
        if not parts:
            return self
        return Runfiles(
            depset(transitive=[part.files for part in parts]),
            depset(transitive=[part.symlinks for part in parts if part.symlinks.children]),
            depset(transitive=[part.root_symlinks for part in parts if part.root_symlinks.children]),
        )

    def is_empty(self) -> bool:
        return not (self.files.children or self.symlinks.children or self.root_symlinks.children)

    def entries(self) -> list[tuple[str, File]]:
        """Each file with its path in the runfiles tree. Several may want one path."""
        return [
            *((_from_main(link.get("path")), link.get("target_file")) for link in self.symlinks.to_list()),
            *((file.runfiles_path, file) for file in self.files.to_list()),
            *((link.get("path"), link.get("target_file")) for link in self.root_symlinks.to_list()),
        ]

    def layout(self) -> dict[str, File]:
        """The file that gets each path: the last that wants it."""
        return dict(self.entries())

    def all_files(self) -> Depset:
        links = self.symlinks.to_list() + self.root_symlinks.to_list()
        return depset([link.get("target_file") for link in links], transitive=[self.files])


NO_RUNFILES = Runfiles()


def _from_main(path: str) -> str:
    return path.removeprefix("../") if path.startswith("../") else f"{MAIN_RUNFILES}/{path}"


def symlink_set(links: dict[str, File] | Depset | None, from_root: bool) -> Depset:
    if isinstance(links, Depset):
        return links
    if not links:
        return EMPTY
    for path in links:
        if (
            path.startswith("/")
            or ".." in (path if from_root else _from_main(path)).split("/")
            or path.startswith("..//")
        ):
            raise UserError(f"the runfiles path {path!r} leaves the runfiles tree")
    return depset([struct(path=path, target_file=file) for path, file in links.items()])


class FilesToRun(HostObject):
    """A program with its runfiles tree."""

    __slots__ = ("_make_tree", "_tree", "executable")
    starlark_type = "FilesToRunProvider"
    fields = ("executable", "repo_mapping_manifest", "runfiles_manifest")
    repo_mapping_manifest = runfiles_manifest = None

    def __init__(self, executable: File | None, make_tree: Callable[[], File] | None = None) -> None:
        self.executable = executable
        self._make_tree = make_tree
        self._tree: File | None = None

    @property
    def tree(self) -> File | None:
        """Made on first use, since laying out runfiles walks their depset."""
        if self._make_tree:
            self._tree, self._make_tree = self._make_tree(), None
        return self._tree

    def inputs(self) -> list[File]:
        return [file for file in (self.executable, self.tree) if file]
