"""What the implementation of a repository rule is given."""

import os
from collections.abc import Callable
from typing import Any

from pybuild.engine.files import Kind
from pybuild.errors import UserError
from pybuild.repositories import ids
from pybuild.repositories.archives import patching
from pybuild.repositories.rules.context import Context
from pybuild.repositories.rules.folder import as_user_error
from pybuild.repositories.rules.paths import Path, Place, Siblings
from pybuild.repositories.services import Services
from pybuild.starlark.host import Namespace
from pybuild.starlark.strings import to_bytes
from pybuild.store.removal import remove

# Through these members a rule learns nothing of the machine.
_INWARD = {"attr", "file", "name", "original_name", "repo_metadata"}


class RepositoryContext(Context):
    starlark_type = "repository_ctx"
    fields = (*Context.fields, "attr", "name", "original_name", "workspace_root")
    methods = (
        *Context.methods,
        "delete",
        "patch",
        "rename",
        "repo_metadata",
        "symlink",
        "template",
        "watch_tree",
    )
    takes_nul = ("file", "template")

    def __init__(
        self,
        services: Services,
        name: str,
        folder: str,
        values: dict[str, Any],
        is_declared: Callable[[str], bool],
    ) -> None:
        self._used: set[str] = set()
        super().__init__(services, f"@{name}", folder, Siblings(name, is_declared))
        self.name = name
        self.original_name = ids.own_name(name)
        self.attr = Namespace("repository_ctx.attr", name=name, **values)
        self.workspace_root = self._paths.at(services.workspace)

    def __getattribute__(self, name: str) -> Any:
        if name in RepositoryContext.fields or name in RepositoryContext.methods:
            self._used.add(name)
        return super().__getattribute__(name)

    def has_only_written(self) -> bool:
        """Whether the rule has made its files from its attributes alone."""
        return self._used <= _INWARD

    def symlink(self, target: Place, link_name: Place) -> None:
        destination, link = self._paths.resolve(target), self._own(link_name)
        with as_user_error():
            if link == self._folder.own(self._folder.path):
                # The whole repository is another folder. A link for each entry keeps this one a folder.
                for entry in self._paths.at(destination).readdir():
                    os.symlink(entry.text, self._folder.vacant(f"{link}/{entry.basename}"))
            else:
                os.symlink(destination, self._folder.vacant(link))

    def template(
        self,
        path: Place,
        template: Place,
        substitutions: dict[str, str] | None = None,
        executable: bool = True,
        *,
        watch_template: str = "auto",
    ) -> None:
        content = self._paths.content(template, watch_template)
        for old, new in (substitutions or {}).items():
            content = content.replace(to_bytes(old), to_bytes(new))
        self._folder.write(self._own(path), content, executable)

    def patch(self, patch_file: Place, strip: int = 0, *, watch_patch: str = "auto") -> None:
        text = self._paths.content(patch_file, watch_patch)
        try:
            with as_user_error():
                patching.apply(text, strip, self._folder.inner(self._folder.path), self._paths.to_read)
        except UserError as error:
            name = patch_file.text if isinstance(patch_file, Path) else patch_file
            raise UserError(f"the patch {name} does not apply: {error.message}", hint=error.hint) from None

    def delete(self, path: str | Path) -> bool:
        place = self._own(path)
        existed = os.path.lexists(place)
        with as_user_error():
            remove(place)
            os.makedirs(self._folder.path, exist_ok=True)
        return existed

    def rename(self, src: Place, dst: Place) -> None:
        old, new = self._own(src), self._own(dst)
        with as_user_error():
            os.rename(old, self._folder.vacant(new))

    def watch_tree(self, path: Place) -> None:
        top = self._paths.resolve(path)
        if not os.path.isdir(top):
            raise UserError(f"watch_tree() takes a folder, and {top} is none")
        folders, seen = [top], {os.path.realpath(self._folder.path)}
        for folder in folders:
            if (real := os.path.realpath(folder)) not in seen:
                seen.add(real)
                self._services.files.names(folder)
                for name, kind in sorted(self._services.files.listing(folder).items()):
                    if kind is Kind.FILE:
                        self._services.files.digest(os.path.join(folder, name))
                    else:
                        folders.append(os.path.join(folder, name))

    def repo_metadata(self, *, reproducible: bool = False, attrs_for_reproducibility: Any = None) -> None:
        """It lets Bazel share the folder between workspaces. Here a rule's folder is never shared."""
