"""Finds the module extension that makes a repository, and that repository's declaration."""

from collections.abc import Iterator

from pybuild.errors import Location, UserError, did_you_mean
from pybuild.repositories.ids import Undeclared
from pybuild.repositories.modules.declarations import Declared, Extension, Usage
from pybuild.repositories.modules.extension_runs import ExtensionRuns
from pybuild.repositories.modules.members import Members
from pybuild.repositories.services import Services


class Extensions:
    """`host`, `name` and `repository` are the parts of a canonical name. They do not name the .bzl file."""

    def __init__(self, services: Services, members: Members) -> None:
        self._members = members
        self.result = ExtensionRuns(services, members).result

    def declaration(self, host: str, name: str, repository: str) -> Declared:
        extension, usage = self.find(host, name, repository)
        if usage.isolate:
            raise UserError("use_extension(isolate = True) is not supported", usage.location)
        try:
            made = self.result(extension)
        except UserError as error:
            raise error.within(str(extension), usage.location or Location("MODULE.bazel")) from None
        location = (_imports(usage, repository) or [usage.location])[0]
        if repository not in made:
            listing = f"it makes {', '.join(sorted(made)[:10])}" if made else "it makes none"
            hint = did_you_mean(repository, made) or listing
            raise Undeclared(f"{extension} makes no repository '{repository}'", location, hint)
        return Declared(made[repository]._replace(location=location), host, extension.file.package)

    def find(self, host: str, name: str, repository: str) -> tuple[Extension, Usage]:
        """The use that imports the repository; else one whose extension makes it; else any."""
        for modules in self._ever_more_modules():
            every = (use for module in modules for use in self._members.names(module).usages)
            uses = [
                (used, usage) for used, usage in every if (used.file.repo_name, used.name) == (host, name)
            ]
            makers = [(used, usage) for used, usage in uses if _imports(usage, repository)]
            makers = makers or [(used, usage) for used, usage in uses if repository in self.result(used)]
            if len(files := sorted({str(used.file) for used, _ in makers})) > 1:
                raise UserError(
                    f"{' and '.join(files)} each have an extension '{name}' that makes '{repository}', "
                    "so the two repositories would have one canonical name",
                    makers[0][1].location,
                )
            if makers:
                return makers[0]
        if not uses:
            raise UserError(f"no module uses an extension '{name}' of {f'@{host}' if host else 'the root'}")
        return uses[0]

    def _ever_more_modules(self) -> Iterator[list[str]]:
        """Each step may cost more: nothing, a look at local folders, at registries, and a fetch."""
        resolver = self._members.resolver
        yield [""]
        yield self._members.modules(lambda name: resolver.local_folder(name) is not None)
        yield self._members.modules(lambda name: not resolver.is_sealed(name))
        yield self._members.modules()


def _imports(usage: Usage, repository: str) -> list[Location | None]:
    """Where `use_repo` names it."""
    return [each.location for each in usage.imports.values() if each.name == repository]
