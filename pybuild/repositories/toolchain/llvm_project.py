"""--prebuilt_llvm_project: the source of the stand-in, which says if the project pins another LLVM."""

import contextlib
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass

from pybuild.api.label import Label
from pybuild.errors import UserError
from pybuild.repositories import ids
from pybuild.repositories.build_file import literal
from pybuild.repositories.modules.declarations import Call, Declared, Dependency
from pybuild.repositories.modules.graph import ModuleGraph
from pybuild.repositories.services import Services
from pybuild.repositories.source import Provided, Source
from pybuild.repositories.toolchain.llvm_config import stated_version

_RELEASE = re.compile(r"(?:llvmorg-|llvm-project-|^)(\d+\.\d+\.\d+(?:-rc\d+)?)")
_COMMIT = re.compile(r"\b[0-9a-f]{40}\b")


@dataclass(frozen=True)
class PrebuiltProject(Source):
    services: Services
    graph: ModuleGraph
    name: str

    def provide(self) -> Provided:
        # WORKSPACE is still being read when it needs the sources.
        if ids.own_name(self.name) != ids.LLVM_SOURCES:
            self._compare_versions()
        return Provided(f"{self.services.builtin['pybuild']}/rules/llvm_project")

    def _compare_versions(self) -> None:
        prefix = os.path.dirname(self.services.path(Label("llvm", "", "include")))
        version = stated_version(prefix)
        revision = os.fsdecode(
            self.services.files.read(f"{prefix}/include/llvm/Support/VCSRevision.h") or b""
        )
        for word in self._declared_words():
            if release := _RELEASE.search(word):
                pinned, is_in_use = f"LLVM {release[1]}", release[1] == version
            elif commit := _COMMIT.search(word):
                pinned, is_in_use = f"LLVM's commit {commit[0][:12]}", commit[0] in revision
            else:
                continue
            if not is_in_use:
                self.services.events.warning(
                    f"the project pins {pinned}, and --prebuilt_llvm_project gives it LLVM {version}; "
                    "if that does not suit, choose another with 'pybuild toolchain pin' or --llvm"
                )
            return

    def _declared_words(self) -> Iterator[str]:
        """Those that may name a version, in the declarations of the project and of its sources."""
        for name in (self.name, self.graph.canonical_name(ids.LLVM_SOURCES, self.name)):
            with contextlib.suppress(UserError):
                match self.graph.origin(name):
                    case Declared(call):
                        yield from _words_of(call)
                    case Dependency(module, version):
                        yield from _words_of(self.graph.root().overrides.get(module))
                        yield version
        # Under Bazel 7, a project with a MODULE.bazel may still take LLVM from its WORKSPACE.
        with contextlib.suppress(UserError):
            yield from _words_of(self.graph.start_of_workspace_file().repositories.get(ids.LLVM_SOURCES))


def with_interface(mlir: Provided) -> Provided:
    """Adds to @mlir a list of the files after which LLVM's Bazel files name their targets."""
    headers = f"{mlir.root}/include/mlir"
    paths = (f"{folder}/{name}" for folder, _, names in os.walk(headers) for name in names)
    inner = (path.removeprefix(f"{headers}/") for path in paths)
    named = sorted(
        path for path in inner if path.endswith(".td") or (path.endswith(".h") and path.count("/") == 1)
    )
    return mlir._replace(overlay={**mlir.overlay, "interface.bzl": f"INTERFACE = {literal(named)}\n"})


def _words_of(call: Call | None) -> Iterator[str]:
    for name in ("commit", "tag", "version", "strip_prefix", "url", "urls"):
        if value := call and call.attributes.get(name):
            yield str(value)
