"""What the implementation of a module extension is given."""

import functools
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from pybuild.api.repository_rule import ModuleExtension
from pybuild.repositories.modules.declarations import Call
from pybuild.repositories.rules.context import Context
from pybuild.repositories.services import Services
from pybuild.starlark.host import HostObject, Namespace


class Use(NamedTuple):
    """What one module asks of an extension."""

    canonical: str
    name: str
    version: str
    tags: list[Call]
    # Whether any of it is not a dev_dependency.
    is_needed: bool


class Tag(HostObject):
    starlark_type = "bazel_module_tag"

    def __init__(self, call: Call) -> None:
        self.call = call

    def starlark_getattr(self, name: str) -> Any:
        if name not in self.call.attributes:
            raise AttributeError(name)
        return self.call.attributes[name]

    def starlark_dir(self) -> Iterable[str]:
        return self.call.attributes

    def starlark_repr(self) -> str:
        return f"'{self.call.function}' tag"


class BazelModule(HostObject):
    starlark_type = "bazel_module"
    fields = ("is_root", "name", "tags", "version")

    def __init__(self, use: Use, tag_classes: Iterable[str]) -> None:
        self.name, self.version, self.is_root = use.name, use.version, not use.canonical
        tags = {name: [Tag(call) for call in use.tags if call.function == name] for name in tag_classes}
        self.tags = Namespace("tags", **tags)


class ModuleContext(Context):
    starlark_type = "module_ctx"
    fields = (*Context.fields, "modules", "root_module_has_non_dev_dependency")
    methods = (*Context.methods, "extension_metadata", "is_dev_dependency")

    def __init__(
        self,
        services: Services,
        subject: str,
        folder: str,
        extension: ModuleExtension,
        root: Use,
        uses: Callable[[], list[Use]],
    ) -> None:
        super().__init__(services, subject, folder)
        self._extension = extension
        self._uses = uses
        self.root_module_has_non_dev_dependency = root.is_needed

    @functools.cached_property
    def modules(self) -> list[BazelModule]:
        """Only an extension that asks for this needs the whole graph of modules."""
        return [BazelModule(use, self._extension.tag_classes) for use in self._uses()]

    def is_dev_dependency(self, tag: Tag) -> bool:
        return tag.call.dev_dependency

    def extension_metadata(
        self,
        *,
        root_module_direct_deps: str | list[str] | None = None,
        root_module_direct_dev_deps: str | list[str] | None = None,
        reproducible: bool = False,
    ) -> None:
        """It serves `bazel mod tidy` and the lock file, and pybuild has neither."""
