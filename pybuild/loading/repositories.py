"""Where each repository's files are."""

import os
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import NamedTuple

from pybuild.api.label import LabelParser, join
from pybuild.engine.files import Files, Kind
from pybuild.engine.memo import Engine
from pybuild.errors import Location, UserError
from pybuild.events import Events
from pybuild.modules.graph import ModuleGraph
from pybuild.store.installation import Installation
from pybuild.toolchain import repositories as toolchains
from pybuild.toolchain.pins import WORKSPACE_PIN

_PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
# A wheel holds the rules inside the package; a checkout has them beside it.
BUILTIN_ROOT = f"{_PACKAGE}/builtin" if os.path.isdir(f"{_PACKAGE}/builtin") else os.path.dirname(_PACKAGE)
RULES_DIR = f"{BUILTIN_ROOT}/rules"
BUILD_FILES = ("BUILD.bazel", "BUILD")
OUTPUT_LINKS = ("pybuild-bin", "pybuild-out", "pybuild-testlogs")


class RepositoryOptions(NamedTuple):
    cache_dir: str
    system_llvm: str | None = None
    overrides: tuple[tuple[str, str], ...] = ()
    registries: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Repository:
    name: str
    root: str
    # Folders that .bazelignore names.
    ignored: frozenset[str] = frozenset()
    # A toolchain is one package, whose BUILD file and .bzl files are laid over its folder.
    installation: Installation | None = None
    overlay: dict[str, str] = field(default_factory=dict)

    def path(self, relative: str) -> str:
        return join(self.root, relative)


class Repositories:
    def __init__(self, workspace: str, engine: Engine, files: Files, events: Events) -> None:
        self._workspace = workspace
        self._engine = engine
        self._files = files
        self._events = events
        # What the module graph has read. It reads as it goes, so the engine cannot follow it.
        self._module_files: dict[str, bytes | None] = {}
        self._module_folders: dict[str, dict[str, Kind]] = {}
        self._epoch = 0
        self.roots: dict[str, str] = {}

    def configure(self, options: RepositoryOptions) -> None:
        """Called at the start of each command, once the files are fresh."""
        try:
            changed = any(self._files.read(path) != data for path, data in self._module_files.items())
            changed |= any(self._files.listing(path) != held for path, held in self._module_folders.items())
        except UserError:
            changed = True
        if changed:
            self._module_files.clear()
            self._module_folders.clear()
            self._epoch += 1
        self._engine.set((self._options,), options)
        self._engine.set((self._module_epoch,), self._epoch)

    def modules(self) -> ModuleGraph:
        graph: ModuleGraph = self._engine.get(self._modules)
        return graph

    def module_inputs(self) -> list[str]:
        """The files and folders that decide which repositories there are, of those read so far."""
        return [*self._module_files, *self._module_folders]

    def get(self, name: str) -> Repository:
        """The repository, fetched if this is its first use."""
        repository: Repository = self._engine.get(self._repository, name)
        return repository

    def parser(self, repo_name: str, package: str) -> LabelParser:
        return LabelParser(repo_name, package, self.modules().canonical_name)

    def read(self, repository: Repository, path: str) -> bytes | None:
        if path in repository.overlay:
            return repository.overlay[path].encode()
        return self._files.read(repository.path(path))

    def listing(self, repository: Repository, folder: str) -> dict[str, Kind]:
        """A folder's entries, less those that belong to no package."""
        entries = self._files.listing(repository.path(folder))
        hidden: Collection[str] = ()
        if not folder:
            hidden = [
                name
                for name, kind in entries.items()
                if name in OUTPUT_LINKS or (kind is Kind.LINKED_FOLDER and name.startswith("bazel-"))
            ]
        if repository.ignored:
            hidden = [*hidden, *(name for name in entries if join(folder, name) in repository.ignored)]
        return {name: kind for name, kind in entries.items() if name not in hidden} if hidden else entries

    def build_file(self, repository: Repository, package: str) -> str | None:
        """The name of the file that makes this folder a package."""
        if repository.installation:
            return None if package else "BUILD"
        if any((package + "/").startswith(ignored + "/") for ignored in repository.ignored):
            return None
        entries = self._files.listing(repository.path(package))
        return next((name for name in BUILD_FILES if entries.get(name) is Kind.FILE), None)

    def _options(self) -> None:
        """Set from outside."""

    def _module_epoch(self) -> None:
        """Set from outside."""

    def _modules(self) -> ModuleGraph:
        options: RepositoryOptions = self._engine.get(self._options)
        self._engine.get(self._module_epoch)
        builtin = {name: f"{RULES_DIR}/repos/{name}" for name in os.listdir(f"{RULES_DIR}/repos")}
        return ModuleGraph(
            self._workspace,
            builtin={"pybuild": BUILTIN_ROOT, **builtin, **dict.fromkeys(toolchains.NAMES, "")},
            overrides=dict(options.overrides),
            registries=options.registries,
            cache_dir=options.cache_dir,
            read=self._read_module_file,
            list_folder=self._list_module_folder,
            progress=self._events.fetching,
        )

    def _read_module_file(self, path: str) -> bytes | None:
        data = self._module_files[path] = self._files.read(path)
        return data

    def _list_module_folder(self, path: str) -> dict[str, Kind]:
        entries = self._module_folders[path] = self._files.listing(path)
        return entries

    def _repository(self, name: str) -> Repository:
        root = self.modules().locate(name)
        repository = self._toolchain(name) if not root else Repository(name, root, self._ignored(name, root))
        self.roots[name] = repository.root
        return repository

    def _ignored(self, name: str, root: str) -> frozenset[str]:
        # In a checkout, @pybuild shares its root with a workspace that ignores rules/.
        if name == "pybuild":
            return frozenset()
        path = f"{root}/.bazelignore"
        lines = (self._files.read(path) or b"").decode("utf-8-sig", errors="replace").splitlines()
        for number, line in enumerate(lines, 1):
            if line.startswith("/"):
                raise UserError("a path in .bazelignore is relative to the workspace", Location(path, number))
        return frozenset(
            os.path.normpath(line.strip()) for line in lines if line.strip()[:1] not in ("", "#")
        )

    def _toolchain(self, name: str) -> Repository:
        options: RepositoryOptions = self._engine.get(self._options)
        pin_file = f"{self._workspace}/{WORKSPACE_PIN}"
        provided = toolchains.provide(
            name,
            rules_dir=RULES_DIR,
            cache_dir=options.cache_dir,
            pin_file=pin_file if self._files.status(pin_file) else None,
            system_llvm=options.system_llvm,
            progress=self._events.fetching,
        )
        for path in provided.watched:
            self._files.status(path)
        return Repository(
            name, provided.installation.path, frozenset(), provided.installation, provided.files
        )
