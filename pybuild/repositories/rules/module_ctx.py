"""What the implementation of a module extension is given."""

import functools
from collections.abc import Callable, Iterable
from typing import Any

from pybuild.repositories.modules.declarations import Call
from pybuild.repositories.rules.context import Context
from pybuild.repositories.services import Services
from pybuild.starlark.host import HostObject, Namespace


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

    def __init__(
        self, name: str, version: str, is_root: bool, is_needed: bool, kinds: Iterable[str], tags: list[Call]
    ) -> None:
        """`is_needed` says whether any of its uses of the extension is not a dev_dependency."""
        self.name, self.version, self.is_root, self.is_needed = name, version, is_root, is_needed
        self.tags = Namespace(
            "tags", **{kind: [Tag(tag) for tag in tags if tag.function == kind] for kind in kinds}
        )


class ModuleContext(Context):
    starlark_type = "module_ctx"
    fields = (*Context.fields, "modules", "root_module_has_non_dev_dependency")
    methods = (*Context.methods, "extension_metadata", "is_dev_dependency")

    def __init__(
        self,
        services: Services,
        subject: str,
        folder: str,
        root: BazelModule,
        modules: Callable[[], list[BazelModule]],
    ) -> None:
        super().__init__(services, subject, folder)
        self._modules = modules
        self.root_module_has_non_dev_dependency = root.is_needed

    @functools.cached_property
    def modules(self) -> list[BazelModule]:
        """Only an extension that asks for this needs the whole graph of modules."""
        return self._modules()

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
