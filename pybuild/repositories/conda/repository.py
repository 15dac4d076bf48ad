"""A `conda_repository`: its locked packages as one prefix, with a package of targets for each."""

import os
import re
import shlex
from collections.abc import Callable

from pybuild.repositories.build_file import (
    HEADER,
    NANOBIND_RUNTIME,
    PUBLIC,
    binding_runtime,
    module_includes,
    rule,
)
from pybuild.repositories.conda import mlir_bindings
from pybuild.repositories.conda.cc_memo import remembered_targets
from pybuild.repositories.conda.cc_targets import Targets, closure
from pybuild.repositories.conda.contents import Contents, distributions_among, read_contents
from pybuild.repositories.conda.environment import MARKER, STARTERS, Environment
from pybuild.repositories.conda.install import install
from pybuild.repositories.conda.lock import Request, locked_packages
from pybuild.repositories.conda.usage import Usage
from pybuild.repositories.fetching import Fetching
from pybuild.repositories.source import Provided
from pybuild.store.installation import Installation

_SITE_PACKAGES = re.compile(r"(lib/python[^/]+/site-packages)/")
_NOT_DATA = re.compile(r"(bin|include)/.*|lib/(lib[^/]*|python[^/]+/.*)|.*[:\\].*")
_CXX_RUNTIME = "lib/libstdc++.so.6"


def provide(request: Request, lock_file: str, fetching: Fetching, pkgconf: Callable[[], str]) -> Provided:
    """`pkgconf` gives that program's path, and fetches it if need be."""
    environment = Environment(request.name, locked_packages(lock_file, request))
    installation = install(environment, request.title, fetching)
    targets = remembered_targets(installation, request.title, fetching, pkgconf)
    files = _Prefix(installation, request.title, targets).build_files()
    return Provided(installation.path, files, installation)


class _Contents:
    """What one package has for others to use. Paths are relative to the prefix."""

    def __init__(self, contents: Contents) -> None:
        self.version, self.depends, files = contents.version, contents.depends, contents.files
        self.files = files
        self.site_packages = next((found[1] for found in map(_SITE_PACKAGES.match, files) if found), "")
        self.distributions = list(distributions_among(files))
        self.mlir_library = mlir_bindings.library_among(files)


class _Prefix:
    def __init__(self, installation: Installation, title: str, targets: Targets) -> None:
        self._title, self._targets, path = title, targets, installation.path
        self._contents = read_contents(installation)
        self._packages = {name: _Contents(each) for name, each in self._contents.items()}
        self._programs = sorted(name for name in os.listdir(f"{path}/{STARTERS}") if ":" not in name)
        self._has_cxx_runtime = os.path.exists(f"{path}/{_CXX_RUNTIME}")
        self._mlir = next((name for name, package in self._packages.items() if package.mlir_library), "")

    def build_files(self) -> dict[str, str]:
        programs = (rule("alias", name=name, actual=f"//:{STARTERS}/{name}") for name in self._programs)
        files = {"BUILD": "", "bin/BUILD": PUBLIC + "".join(programs)}
        return files | {f"{name}/BUILD": self._build_file(name) for name in self._packages}

    def _label(self, path: str) -> str:
        top, _, rest = path.partition("/")
        return f"//{top}:{rest}" if rest and (top == "bin" or top in self._packages) else f"//:{path}"

    def _cc_attributes(self, usage: Usage) -> dict[str, object]:
        return {
            "anchor": self._label(MARKER),
            "includes": usage.includes,
            "defines": usage.defines,
            "copts": usage.copts,
            "libraries": list(map(self._label, usage.libraries)),
            "whole": usage.whole,
            "grouped": usage.grouped,
            "as_needed": usage.as_needed,
            "linkopts": [word for option in usage.linkopts for word in shlex.split(option)],
            "cc_warnings": usage.left_out,
            "cc_errors": usage.problems,
        }

    def _mlir_bindings(self, name: str) -> str:
        own = self._packages[name]
        needed = {other: self._packages[other] for other in own.depends if other in self._packages}
        return mlir_bindings.declaration(
            title=f"{self._title}//{name}",
            version=own.version,
            files=own.files,
            needed_files=[path for each in needed.values() for path in each.files],
            py_deps=[f"//{other}" for other, each in needed.items() if each.distributions],
            label=self._label,
        )

    def _build_file(self, name: str) -> str:
        own, needed = self._packages[name], [self._packages[each] for each in closure(name, self._contents)]
        site_packages = next((each.site_packages for each in needed if each.site_packages), "")
        sources = [self._label(path) for path in own.files if path.endswith(NANOBIND_RUNTIME)]
        runtime = binding_runtime(sources, module_includes(own.files) if sources else [], self._label(MARKER))
        text = HEADER + runtime
        if own.mlir_library:
            text = mlir_bindings.LOAD + text + self._mlir_bindings(name)
        has_mlir = any(each.mlir_library for each in needed)
        text += rule(
            "installed_package",
            name=name,
            **self._cc_attributes(self._targets[name][name]),
            title=f"{self._title}//{name}",
            conda_package=name,
            distributions=own.distributions,
            mlir_bindings=f"//{self._mlir}:{mlir_bindings.TARGET}" if has_mlir else None,
            cc_deps=[":binding_runtime"] if runtime else [],
            site_packages=site_packages,
            cxx_runtime=self._label(_CXX_RUNTIME) if site_packages and self._has_cxx_runtime else None,
        )
        for target, usage in self._targets[name].items():
            if target != name:
                text += rule("installed_package", name=target, **self._cc_attributes(usage))
        data = [self._label(path) for path in own.files if not _NOT_DATA.fullmatch(path)]
        return text + (rule("filegroup", name="data", srcs=data) if name != "data" else "")
