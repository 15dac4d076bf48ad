"""What the root's module file and the command line say. To ask fetches nothing, and reads no registry."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from pybuild.api.label import LabelParser
from pybuild.engine.memo import memoized
from pybuild.errors import UserError
from pybuild.repositories import ids
from pybuild.repositories.modules.declarations import REGISTRY_OVERRIDES, Extension, Module, Usage
from pybuild.repositories.modules.module_file import evaluate_module
from pybuild.repositories.services import Services


class Names(NamedTuple):
    """What a module file's names stand for, before the root has replaced any."""

    mapping: dict[str, str]
    usages: list[tuple[Extension, Usage]]


class Root:
    def __init__(self, services: Services, toolchains: Collection[str]) -> None:
        self._services = services
        self._engine = services.engine
        self._toolchains = toolchains

    @memoized
    def reads_workspace_file(self) -> bool:
        files, workspace = self._services.files, self._services.workspace
        if self._services.option("bzlmod") and files.read(f"{workspace}/MODULE.bazel") is not None:
            return False
        return any(files.kind(f"{workspace}/{name}") for name in ("WORKSPACE.bazel", "WORKSPACE"))

    @memoized
    def module(self) -> Module:
        return (not self.reads_workspace_file() and self.read(self._services.workspace, True)) or Module()

    def read(self, folder: str, is_root: bool = False) -> Module | None:
        """What the MODULE.bazel of a folder says."""
        path, read = f"{folder}/MODULE.bazel", self._services.files.read
        if not (source := read(path)) or source.isspace():
            return None if source is None else Module()
        with_dev = is_root and not self._services.option("ignores_dev_dependencies")
        return evaluate_module(source, "MODULE.bazel" if is_root else path, folder, read, is_root, with_dev)

    @memoized
    def namer(self) -> ids.BzlmodNamer:
        root = self.module()
        made = {*root.repositories, *(name for usage in root.usages for name in usage.imports)}
        supplied = {name for name, call in root.overrides.items() if call.function not in REGISTRY_OVERRIDES}
        return ids.BzlmodNamer(self._services.builtin, self._toolchains, root.name, made, supplied)

    def provides(self, module: str) -> bool:
        """Whether a module is the main one or built in, and so is never fetched."""
        canonical = self.namer().of_module(module)
        return not canonical or (self.namer().is_built_in(canonical) and canonical not in self.overrides())

    def is_prebuilt(self, canonical: str) -> bool:
        """Whether --prebuilt_llvm_project replaces it."""
        is_asked = ids.is_llvm_project(canonical) and self._services.option("prebuilt_llvm_project")
        return is_asked and canonical not in self.overrides()

    @memoized
    def overrides(self) -> Mapping[str, str]:
        """The folders of --override_repository and --override_module, by canonical name."""
        return {self._named_by_flag(name): folder for name, folder in self._services.option("overrides")}

    @memoized
    def reads_override(self, canonical: str) -> bool:
        """Whether a flag gives the repository its module file too, and not only the files to build."""
        by_flag = map(self._named_by_flag, self._services.option("overridden_modules"))
        return canonical in self.overrides() and (self.namer().is_built_in(canonical) or canonical in by_flag)

    def _named_by_flag(self, name: str) -> str:
        root, plain = self.module(), ids.without_mark(name)
        is_module = name in self._services.option("overridden_modules")
        if is_module and any(request.name == name for request in root.dependencies.values()):
            return self.namer().of_module(name)
        names = self.replaced(self.names(root, "").mapping)
        return names.get(name) or names.get(plain) or plain

    def names(self, module: Module, canonical: str) -> Names:
        namer, given = self.namer(), dict(self._services.option("overrides"))
        mapping = {module.repo_name: canonical} if module.repo_name else {}
        mapping |= {name: namer.of_module(asked.name) for name, asked in module.dependencies.items()}
        mapping |= {name: namer.of_rule(canonical, name) for name in module.repositories}

        def host(name: str, _: str) -> str:
            is_global = namer.is_built_in(name) or name in given
            return mapping.get(name, name if is_global else ids.spelled(ids.Unknown(name, canonical)))

        usages = []
        for usage in module.usages:
            try:
                extension = Extension(LabelParser(canonical, "", host).parse(usage.file), usage.name)
            except UserError as error:
                raise error.at(usage.location) from None
            usages.append((extension, usage))
            for name, imported in usage.imports.items():
                is_lost = isinstance(namer.identify(extension.file.repo_name), ids.Unknown)
                if name in namer.shipped or (is_lost and name in given):
                    mapping[name] = namer.of_rule(canonical, name)
                else:
                    mapping[name] = (
                        extension.file.repo_name if is_lost else extension.canonical(imported.name)
                    )
        return Names(mapping, usages)

    def replaced(self, mapping: Mapping[str, str]) -> dict[str, str]:
        replacements = self._replacements()
        return {name: replacements.get(canonical, canonical) for name, canonical in mapping.items()}

    @memoized
    def _replacements(self) -> dict[str, str]:
        """The repositories of extensions that the root puts others in the place of, for everyone."""
        names, namer = self.names(self.module(), ""), self.namer()
        replacements: dict[str, str] = {}
        for extension, usage in names.usages:
            for theirs, ours in usage.replaced.items():
                otherwise = ours if namer.is_built_in(ours) else ids.spelled(ids.Unknown(ours, ""))
                meant = names.mapping.get(ours, otherwise)
                replacements[extension.canonical(theirs)] = replacements.get(meant, meant)
        return replacements
