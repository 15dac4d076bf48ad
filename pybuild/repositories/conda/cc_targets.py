"""What each label of a `conda_repository` gives C and C++."""

import os
import re
from collections.abc import Iterable, Mapping

from pybuild.repositories.build_file import module_includes
from pybuild.repositories.conda.alternatives import Libraries
from pybuild.repositories.conda.contents import Contents
from pybuild.repositories.conda.usage import Usage, in_common, merged

# The toolchain and the interpreter bring these to every program, so no dependent links them.
_RUNTIME = re.compile(r"lib(gcc|stdcxx|gomp|gfortran\d*|python)(-ng)?|_openmp_mutex|python|sysroot_.*")
_LIBRARY = re.compile(r"lib/lib([^/]+)\.(so|a)")
_SHARED_LIBRARY = re.compile(r"lib/lib[^/]+\.so(\.[^/]*)?")
_AFFIXES = re.compile(r"^lib|-(devel|dev|base)$")

# By package, then by the name of the target.
Targets = dict[str, dict[str, Usage]]


def cc_targets(
    title: str, prefix: str, packages: Mapping[str, Contents], read: Mapping[str, Usage]
) -> Targets:
    """`read` has what each .pc file says, by its path."""
    libraries = Libraries(prefix)
    known = {name: _Package(f"{title}//{name}", each, read, libraries) for name, each in packages.items()}
    return {
        name: _targets(name, {each: known[each] for each in closure(name, packages)}, libraries)
        for name in packages
    }


def closure(name: str, packages: Mapping[str, Contents]) -> list[str]:
    """The package, then what it depends on, each ahead of its own dependencies as a linker needs."""
    seen, order = set(), []

    def visit(name: str) -> None:
        seen.add(name)
        for other in packages[name].depends:
            if other in packages and other not in seen and not _RUNTIME.fullmatch(other):
                visit(other)
        order.append(name)

    visit(name)
    return order[::-1]


class _Package:
    def __init__(
        self, title: str, contents: Contents, read: Mapping[str, Usage], libraries: Libraries
    ) -> None:
        self.title, self.depends, self._files = title, contents.depends, set(contents.files)
        matches = map(_LIBRARY.fullmatch, sorted(path for path in self._files if path.startswith("lib/lib")))
        # By the name that follows `-l`. A shared library sorts after its archive, and so wins.
        by_name = {found[1]: found[0] for found in matches if found}
        self.libraries = list(by_name.values())
        self.includes = module_includes(self._files)
        # By the file's name. As for pkgconf, lib/ comes before share/.
        self.pc_files: dict[str, Usage] = {}
        for path in sorted(read.keys() & self._files):
            self.pc_files.setdefault(os.path.basename(path), read[path])
        # Of a file that pkgconf refuses, nothing is known.
        self.readable = {
            name: each
            for name, each in self.pc_files.items()
            if not each.problems or each.as_dependency() != Usage()
        }
        self.rivals = libraries.rivals(self.readable)
        self.plain = self._choose()

    def only_passes_on(self) -> bool:
        """Whether it says nothing of which of a dependency's alternatives it was built for."""
        return not self.readable and not any(map(_SHARED_LIBRARY.fullmatch, self._files))

    def labelled(self, name: str) -> Usage:
        """A .pc file, with its label in each message."""
        usage, label = self.pc_files[name], f"{self.title}:{name}"
        problems = [f"{label} cannot be used: {problem}" for problem in usage.problems]
        left_out = [f"{label} has the flag '{flag}', which is left out" for flag in usage.left_out]
        return Usage(**vars(usage) | {"problems": problems, "left_out": left_out})

    def agreeing(self, names: Iterable[str]) -> list[Usage]:
        """Those of these .pc files that have no alternative among them."""
        names = list(names)
        return [
            self.labelled(name).as_part() for name in names if self.rivals.get(name, set()).isdisjoint(names)
        ]

    def _choose(self) -> Usage:
        """What its plain label stands for, apart from its dependencies."""
        if not self.pc_files:
            return Usage(libraries=self.libraries)
        stem = _AFFIXES.sub("", self.title.rpartition("/")[2])
        named = (name for name in self.pc_files if _AFFIXES.sub("", name.removesuffix(".pc")) == stem)
        main = next(named, None)
        if not main and self.rivals:
            labels = "".join(f"\n  {self.title}:{name}" for name in self.pc_files)
            return Usage(
                problems=[f"{self.title} has libraries that exclude each other; choose from:{labels}"]
            )
        if not main and (len(self.pc_files) == 1 or all(each.problems for each in self.pc_files.values())):
            main = next(iter(self.pc_files))
        asked = [self.labelled(main)] if main else []
        parts = self.agreeing(name for name in self.readable if main not in self.rivals.get(name, ()))
        # Libraries that no .pc file names are extras, such as one that replaces `malloc`.
        names_any = any(path in self._files for each in self.readable.values() for path in each.libraries)
        return merged([*asked, *parts, Usage(libraries=[] if names_any else self.libraries)])


def _targets(name: str, needed: Mapping[str, _Package], libraries: Libraries) -> dict[str, Usage]:
    own, *others = needed.values()
    below = merged([_as_dependency(other, needed, libraries) for other in list(needed)[1:]])
    folders = [
        "include",
        *own.includes,
        *below.includes,
        *(path for each in others for path in each.includes),
    ]
    headers, alone = Usage(includes=folders), own.plain
    targets = {pc_file: merged([own.labelled(pc_file), headers]) for pc_file in own.pc_files}
    for path in own.libraries:
        naming = _naming(libraries.real(path), needed.values(), libraries)
        if naming:
            flags = in_common(naming)
        elif own.rivals:
            flags = in_common(list(own.readable.values()))
        else:
            flags = merged([alone, below])
        linkopts = [
            flag for flag in flags.linkopts if naming and flag not in flags.foreign and "-l:" not in flag
        ]
        only = Usage(libraries=[path], linkopts=linkopts)
        targets[os.path.basename(path)] = merged([flags.for_compiling(), headers, only])
    return targets | {name: merged([alone, headers, below])}


def _naming(library: str, packages: Iterable[_Package], libraries: Libraries) -> list[Usage]:
    """The .pc files that are for a library, or else those that link it among others."""
    files = [usage for package in packages for usage in package.readable.values()]
    linking = [usage for usage in files if library in map(libraries.real, usage.libraries)]
    return [usage for usage in linking if libraries.real(usage.libraries[0]) == library] or linking


def _as_dependency(name: str, needed: Mapping[str, _Package], libraries: Libraries) -> Usage:
    """What one of the `needed` packages adds to the plain label of the first."""
    package = needed[name]
    dependents = [each for each in needed.values() if name in each.depends]
    if not package.readable:
        # As with mkl and mkl-devel, another package may have the .pc files that choose among its libraries.
        chosen = {
            path for each in dependents for usage in each.readable.values() for path in usage.libraries[:1]
        }
        return Usage(libraries=package.libraries if chosen.isdisjoint(package.libraries) else [])
    if not package.rivals or all(each.only_passes_on() for each in dependents):
        return package.plain.as_dependency()
    # A dependent with .pc files has made its choice in `Requires`. Any other shows it by what it loads.
    loaded = libraries.loaded_by(path for each in dependents if not each.readable for path in each.libraries)
    in_use = (
        name
        for name, usage in package.readable.items()
        if usage.libraries and libraries.real(usage.libraries[0]) in loaded
    )
    headers = Usage(includes=in_common(list(package.readable.values())).includes)
    return merged([*package.agreeing(in_use), headers]).as_dependency()
