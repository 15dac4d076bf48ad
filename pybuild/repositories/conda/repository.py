"""A `conda_repository`: its locked packages as one prefix, with a package of targets for each."""

import os
import re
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
from pybuild.repositories.conda.contents import Contents, distributions_among, read_contents
from pybuild.repositories.conda.environment import MARKER, STARTERS, Environment
from pybuild.repositories.conda.install import install
from pybuild.repositories.conda.lock import Request, locked_packages
from pybuild.repositories.conda.pkg_config import read_flags
from pybuild.repositories.fetching import Fetching
from pybuild.repositories.source import Provided
from pybuild.store.installation import Installation

# The toolchain and the interpreter bring these to every program, so no dependent links them.
_RUNTIME = re.compile(r"lib(gcc|stdcxx|gomp|gfortran\d*|python)(-ng)?|_openmp_mutex|python|sysroot_.*")
_LIBRARY = re.compile(r"lib/lib([^/]+)\.(so|a)")
_PKG_CONFIG = re.compile(r"(lib|share)/pkgconfig/[^/]+\.pc")
_SITE_PACKAGES = re.compile(r"(lib/python[^/]+/site-packages)/")
_NOT_DATA = re.compile(r"(bin|include)/.*|lib/(lib[^/]*|python[^/]+/.*)|.*[:\\].*")
_CXX_RUNTIME = "lib/libstdc++.so.6"


def provide(request: Request, lock_file: str, fetching: Fetching, pkgconf: Callable[[], str]) -> Provided:
    """`pkgconf` gives that program's path, and fetches it if need be."""
    environment = Environment(request.name, locked_packages(lock_file, request))
    installation = install(environment, request.title, fetching)
    files = _Prefix(installation, request.title).build_files()
    return Provided(installation.path, files, installation)


class _Contents:
    """What one package has for others to use. Paths are relative to the prefix."""

    def __init__(self, prefix: str, contents: Contents) -> None:
        self.version, self.depends, files = contents.version, contents.depends, contents.files
        self.files = files
        self.flags = read_flags(prefix, filter(_PKG_CONFIG.fullmatch, files))
        self.includes = [*self.flags.includes, *module_includes(files)]
        self.site_packages = next((found[1] for found in map(_SITE_PACKAGES.match, files) if found), "")
        self.distributions = list(distributions_among(files))
        self.mlir_library = mlir_bindings.library_among(files)
        # By the name that follows `-l`. A shared library sorts after its archive, and so wins.
        self.libraries = {found[1]: found[0] for found in map(_LIBRARY.fullmatch, sorted(files)) if found}
        # Those that its .pc files name, else all: some packages have extras that replace `malloc`.
        named = [self.libraries[name] for name in self.flags.libraries if name in self.libraries]
        self.linked = named or list(self.libraries.values())


class _Prefix:
    def __init__(self, installation: Installation, title: str) -> None:
        self._title, path = title, installation.path
        self._packages = {name: _Contents(path, each) for name, each in read_contents(installation).items()}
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

    def _closure(self, name: str) -> list[_Contents]:
        """The package, then what it depends on, each ahead of its own dependencies as a linker needs."""
        seen, order = set(), []

        def visit(name: str) -> None:
            seen.add(name)
            for other in self._packages[name].depends:
                if other in self._packages and other not in seen and not _RUNTIME.fullmatch(other):
                    visit(other)
            order.append(self._packages[name])

        visit(name)
        return order[::-1]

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
        own, closure, anchor = self._packages[name], self._closure(name), self._label(MARKER)
        site_packages = next((each.site_packages for each in closure if each.site_packages), "")
        common = {
            "anchor": anchor,
            "includes": list(
                dict.fromkeys(["include", *(path for each in closure for path in each.includes)])
            ),
            "defines": list(dict.fromkeys(define for each in closure for define in each.flags.defines)),
        }
        sources = [self._label(path) for path in own.files if path.endswith(NANOBIND_RUNTIME)]
        runtime = binding_runtime(sources, own.includes, anchor)
        text = HEADER + runtime
        if own.mlir_library:
            text = mlir_bindings.LOAD + text + self._mlir_bindings(name)
        has_mlir = any(each.mlir_library for each in closure)
        text += rule(
            "installed_package",
            name=name,
            **common,
            title=f"{self._title}//{name}",
            conda_package=name,
            distributions=own.distributions,
            mlir_bindings=f"//{self._mlir}:{mlir_bindings.TARGET}" if has_mlir else None,
            libraries=[
                self._label(path) for path in dict.fromkeys(p for each in closure for p in each.linked)
            ],
            cc_deps=[":binding_runtime"] if runtime else [],
            site_packages=site_packages,
            cxx_runtime=self._label(_CXX_RUNTIME) if site_packages and self._has_cxx_runtime else None,
        )
        for path in own.libraries.values():
            target = os.path.basename(path)
            text += rule("installed_package", name=target, **common, libraries=[self._label(path)])
        data = [self._label(path) for path in own.files if not _NOT_DATA.fullmatch(path)]
        return text + (rule("filegroup", name="data", srcs=data) if name != "data" else "")
