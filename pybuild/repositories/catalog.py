"""Picks each repository's source, and serves its files."""

import contextlib
import os
import platform
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from pybuild.api.label import Label, LabelParser, join
from pybuild.engine.files import Files, Kind
from pybuild.engine.memo import Cycle, Engine, function_of, memoized
from pybuild.engine.replay import Functions
from pybuild.errors import UserError
from pybuild.events import Events
from pybuild.repositories import ids
from pybuild.repositories.environments.members import Choice, Members, choose
from pybuild.repositories.environments.source import Combined
from pybuild.repositories.fetching import RepositoryOptions as RepositoryOptions
from pybuild.repositories.modules.declarations import Dependency
from pybuild.repositories.modules.graph import ModuleGraph
from pybuild.repositories.package_rules import Toolchain
from pybuild.repositories.python_versions import passed_over
from pybuild.repositories.services import Services
from pybuild.repositories.settings import Settings, read_settings
from pybuild.repositories.source import Local, Source
from pybuild.repositories.toolchain import repositories as toolchains
from pybuild.repositories.toolchain.llvm_project import PrebuiltProject
from pybuild.starlark.callbacks import Module as BzlFile
from pybuild.starlark.interpreter import Interpreter
from pybuild.starlark.strings import to_bytes
from pybuild.store.installation import Installation

_PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
# A wheel holds the rules inside the package; a checkout has them beside it.
BUILTIN_ROOT = f"{_PACKAGE}/builtin" if os.path.isdir(f"{_PACKAGE}/builtin") else os.path.dirname(_PACKAGE)
RULES_DIR = f"{BUILTIN_ROOT}/rules"
BUILD_FILES = ("BUILD.bazel", "BUILD")
OUTPUT_LINKS = ("pybuild-bin", "pybuild-out", "pybuild-testlogs")


def _host_cpu() -> str:
    """As @platforms//cpu names it."""
    machine = platform.machine()
    return {"i686": "x86_32", "armv7l": "armv7", "ppc64": "ppc"}.get(machine, machine)


def _is_hidden(settings: Settings, folder: str, name: str, kind: Kind) -> bool:
    if not folder and (name in OUTPUT_LINKS or (kind is Kind.LINKED_FOLDER and name.startswith("bazel-"))):
        return True
    if settings.ignored and join(folder, name) in settings.ignored:
        return True
    return bool(settings.ignored_folders) and kind is not Kind.FILE and settings.ignores(join(folder, name))


@dataclass(frozen=True, slots=True)
class Repository:
    name: str
    root: str
    settings: Settings = field(default_factory=Settings)
    # An installation's only packages are those whose BUILD files are laid over its folder.
    installation: Installation | None = None
    overlay: Mapping[str, str] = field(default_factory=dict)
    # Differs once the folder has been made anew, so that a repository with links into it is made anew too.
    stamp: object = None

    def path(self, relative: str) -> str:
        return join(self.root, relative)


class Repositories:
    def __init__(
        self,
        workspace: str,
        engine: Engine,
        files: Files,
        events: Events,
        interpreter: Interpreter,
        load: Callable[[Label], BzlFile],
    ) -> None:
        """`load` gives a .bzl file, since a repository rule is loaded as any other Starlark is."""
        self._engine = engine
        self._files = files
        self._events = events
        builtin = {name: f"{RULES_DIR}/repos/{name}" for name in sorted(os.listdir(f"{RULES_DIR}/repos"))}
        builtin["pybuild"] = BUILTIN_ROOT
        self.services = Services(
            workspace,
            engine,
            files,
            events,
            builtin,
            lambda name: self.get(name).root,
            self._facts_of_rules,
            interpreter,
            load,
        )
        self._graph = ModuleGraph(self.services, toolchains.REPOSITORIES)
        self.roots: dict[str, str] = {}
        # By name, which is a digest of the members.
        self._environments: dict[str, Members] = {}
        # The computations through which loading learns of repositories; see pybuild.engine.replay.
        self.facts: Functions = {
            "repository": self._repository,
            "content": function_of(self.read),
            "exists": function_of(self.exists),
            "build_file": function_of(self.build_file),
            "python": function_of(self.check_python),
            "environment": function_of(self.choose_environment),
            "empty_globs": function_of(self.allows_empty_globs),
            **self._graph.facts,
        }

    def configure(self, options: RepositoryOptions) -> None:
        """Called at the start of each command, once the files are fresh."""
        self.services.configure(options)

    def mend(self, folders: Iterable[str]) -> None:
        """Has the repositories of these damaged folders ask their sources again when next needed."""
        for folder in folders:
            self.services.store.guard.forget(folder)
            self._engine.set((self._damage, folder), object())

    def modules(self) -> ModuleGraph:
        return self._graph

    def get(self, name: str) -> Repository:
        """The repository, fetched if this is its first use."""
        try:
            repository: Repository = self._engine.get(self._repository, name)
        except Cycle:
            in_order = self._graph.reads_workspace_file()
            raise UserError(
                f"@{name} needs one of its own files in order to be fetched",
                hint="WORKSPACE must declare a repository above any load from it" if in_order else None,
            ) from None
        return repository

    def expect(self, names: Iterable[str]) -> None:
        """Starts to fetch, side by side, repositories that are sure to be needed."""
        passed_by = (*self.services.builtin, *toolchains.REPOSITORIES)
        new = [name for name in dict.fromkeys(names) if name and name not in self.roots]
        new = [name for name in new if name not in passed_by]
        if len(new) > 1:
            with self._engine.aside():
                for name in new:
                    # Whatever is wrong is said when the repository is needed.
                    with contextlib.suppress(UserError):
                        self._source(name).start()

    @memoized
    def check_python(self, name: str) -> None:
        """For a repository that has Python programs: warns once if its module asks for another Python."""
        if mismatch := passed_over(self.services, self._graph, name):
            self._events.warning(str(mismatch))

    @memoized
    def choose_environment(self, interpreter: str, packages: tuple[str, ...]) -> Choice:
        """From here on, `get` knows the environment's name."""
        choice = choose(interpreter, packages, lambda name: self.get(name).installation)
        self._environments[choice.members.name] = choice.members
        return choice

    @memoized
    def allows_empty_globs(self) -> bool:
        return bool(self.services.option("allows_empty_globs"))

    def parser(self, repo_name: str, package: str) -> LabelParser:
        return LabelParser(repo_name, package, self._graph.canonical_name)

    def absence(self, name: str) -> str | None:
        """A hint for something that is not in this repository, if the repository is the reason."""
        if self._graph.is_prebuilt(name):
            return "--prebuilt_llvm_project gives only what an installed LLVM has; see docs/llvm-project.md"
        if name == "pybuild" or name not in self.services.builtin or name in self._graph.overrides():
            return None
        return f"@{name} is pybuild's stand-in, which has only a part of the real one; see docs/bazel.md"

    def listing(self, repository: Repository, folder: str) -> dict[str, Kind]:
        """A folder's entries, less those that belong to no package."""
        entries = self._files.listing(repository.path(folder))
        settings = repository.settings
        if folder and folder not in settings.above_ignored and not settings.ignored_folders:
            return entries
        return {name: kind for name, kind in entries.items() if not _is_hidden(settings, folder, name, kind)}

    @memoized
    def read(self, repo_name: str, path: str) -> bytes | None:
        repository = self.get(repo_name)
        if path in repository.overlay:
            return to_bytes(repository.overlay[path])
        return self._files.read(repository.path(path))

    @memoized
    def exists(self, repo_name: str, path: str) -> bool:
        """Unlike a listing, it is not disturbed by other files in the folder."""
        repository = self.get(repo_name)
        folder, _, name = path.rpartition("/")
        kind = self._files.listing(repository.path(folder)).get(name)
        is_listed = kind is not None and not _is_hidden(repository.settings, folder, name, kind)
        return is_listed or name in repository.overlay or name == "."

    @memoized
    def build_file(self, repo_name: str, package: str) -> str | None:
        """The name of the file that makes this folder a package."""
        repository = self.get(repo_name)
        if self.is_deleted(repo_name, package):
            return None
        if repository.installation and not package and "BUILD.bazel" not in repository.overlay:
            return "BUILD"
        if repository.overlay:
            laid = next((name for name in BUILD_FILES if join(package, name) in repository.overlay), None)
            if laid or repository.installation:
                return laid
        if repository.settings.ignores(package):
            return None
        entries = self._files.listing(repository.path(package))
        return next((name for name in BUILD_FILES if entries.get(name) is Kind.FILE), None)

    def is_deleted(self, repo_name: str, package: str) -> bool:
        """By --deleted_packages."""
        return any(
            self._stands_for(written, repo_name)
            for written, name in self.services.option("deleted_packages")
            if name == package
        )

    def deleted_in_vain(self, options: RepositoryOptions) -> list[str]:
        """Those of --deleted_packages whose repositories do not exist."""
        try:
            return [
                f"{written}//{name}"
                for written, name in options.deleted_packages
                if written.lstrip("@") and not any(self._stands_for(written, each) for each in self._named())
            ]
        except UserError:
            # Whatever is wrong with the modules is said when they are needed.
            return []

    def _named(self) -> Iterator[str]:
        """The other modules come last, since they may have to be fetched."""
        yield from ("", *self.services.builtin, *toolchains.REPOSITORIES, *self._graph.overrides())
        yield from self._graph.mapping("").values()
        yield from self._graph.named_repositories()

    def _stands_for(self, written: str, repo_name: str) -> bool:
        """A canonical name may be spelled as in Bazel."""
        return self.parser("", "").parse(f"{written}//:_").repo_name == repo_name or (
            written.startswith("@@") and written[2:] in self._graph.bazel_names(repo_name)
        )

    def _facts_of_rules(self) -> Functions:
        """The others are left out, so that a rule's record lists the very files that it has loaded."""
        return {name: self.facts[name] for name in ("repository", "build_file", "name", "is_declared")}

    def _source(self, name: str) -> Source:
        if members := self._environments.get(name):
            sources = (self.get(each).installation for each in members.repositories)
            return Combined(self.services, members, {source.name: source for source in sources if source})
        if self._graph.is_prebuilt(name):
            return PrebuiltProject(self.services, self._graph, name)
        origin = self._graph.origin(name)
        if isinstance(origin, ids.BuiltIn):
            return Toolchain(self.services, self._graph, name)
        if origin == Local(platforms := self.services.builtin["platforms"]):
            return Local(platforms, {"host/cpu.bzl": f'CPU = "{_host_cpu()}"\n'})
        if isinstance(origin, Local):
            return origin
        # Many workspaces have no such repository, and it is slow to import.
        from pybuild.repositories.declared import Module, Rule

        if isinstance(origin, Dependency):
            return Module(self.services, self._graph, origin)
        return Rule(self.services, self._graph, name, origin)

    def _repository(self, name: str) -> Repository:
        provided = self._source(name).provide()
        self.roots[name] = provided.root
        for folder in provided.installation.folders if provided.installation else (provided.root,):
            self._engine.get(self._damage, folder)
        # In a checkout, @pybuild shares its root with a workspace that ignores rules/.
        has_none = provided.installation or name == "pybuild"
        settings = Settings() if has_none else read_settings(self._files, provided.root)
        return Repository(
            name, provided.root, settings, provided.installation, provided.overlay, provided.stamp
        )

    def _damage(self, folder: str) -> None:
        """Set from outside."""
