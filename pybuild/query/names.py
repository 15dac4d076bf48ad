"""How an answer spells a label."""

import functools

from pybuild.api.label import Label
from pybuild.repositories.catalog import Repositories


class LabelNames:
    """A repository goes by the name that the main one has for it, so an answer can be given to `build`."""

    def __init__(self, repositories: Repositories, canonical: bool) -> None:
        self._modules = repositories.modules
        self._canonical = canonical
        self._prefix = functools.cache(self._find_prefix)

    def of(self, label: Label) -> str:
        return f"{self._prefix(label.repo_name)}//{label.package}:{label.name}"

    def _find_prefix(self, repo_name: str) -> str:
        if self._canonical:
            return f"@@{repo_name}"
        if not repo_name:
            return ""
        modules = self._modules()
        # Listing the names of a WORKSPACE file would fetch all that it loads from.
        declared = {} if modules.reads_workspace_file() else modules.mapping("")
        for name in (*(name for name, canonical in declared.items() if canonical == repo_name), repo_name):
            if modules.canonical_name(name, "") == repo_name:
                return f"@{name}"
        return f"@@{repo_name}"
