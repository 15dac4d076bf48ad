"""Evaluates MODULE.bazel."""

import itertools
import os
import re
from collections.abc import Callable, Iterator

from pybuild.errors import Location, UserError
from pybuild.repositories.modules.declarations import (
    REGISTRY_OVERRIDES,
    Call,
    Dependency,
    Import,
    Module,
    Read,
    Usage,
    checked_repository_name,
    plain,
)
from pybuild.starlark.host import Builtin, HostObject
from pybuild.starlark.script import caller, run_script

_MODULE_NAME = re.compile(r"[a-z]([a-z0-9._-]*[a-z0-9])?")
_VERSION = re.compile(r"([A-Za-z0-9]+(\.[A-Za-z0-9]+)*(-[A-Za-z0-9.-]+)?(\+[A-Za-z0-9.-]+)?)?")
_IDENTIFIER = re.compile(r"[A-Za-z_]\w*")
_OVERRIDES = ("local_path_override", "archive_override", "git_override", *REGISTRY_OVERRIDES)


def evaluate_module(
    source: bytes, filename: str, folder: str | None, read: Read, root: bool, with_dev: bool = False
) -> Module:
    """`folder` is where `include` finds files; a module from a registry has none.

    `with_dev` is for what counts only in the root, and not under --ignore_dev_dependency.
    """
    evaluation = _Evaluation(folder, read, root, with_dev)
    run_script(source, filename, evaluation.module_functions())
    return evaluation.result


def checked_patterns(patterns: tuple[str, ...]) -> tuple[str, ...]:
    for pattern in patterns:
        if not isinstance(pattern, str) or not pattern.startswith(("//", "@")):
            raise UserError(f"expected a pattern that starts with '//' or '@', not {pattern!r}")
    return patterns


def refuse_execution_platforms() -> UserError:
    return UserError(
        "register_execution_platforms() is not supported: the host is the one execution platform",
        hint="for a remote cluster use exec_properties or --remote_default_exec_properties",
    )


def _checked(value: str, pattern: re.Pattern[str], what: str) -> str:
    if not pattern.fullmatch(value):
        raise UserError(f"{value!r} is not a valid {what}")
    return value


def _pairs(names: tuple[str, ...], renamed: dict[str, str]) -> list[tuple[str, str]]:
    pairs = [*zip(names, names, strict=True), *renamed.items()]
    if not all(isinstance(name, str) for _, name in pairs):
        raise UserError("the name of a repository must be a string")
    return pairs


class _Extension(HostObject):
    """What `use_extension` gives."""

    starlark_type = "module_extension_proxy"

    def __init__(self, usage: Usage, ignored: bool, positions: Iterator[int]) -> None:
        self.usage = usage
        self.ignored = ignored
        self._positions = positions

    def starlark_getattr(self, name: str) -> object:
        def tag(**attributes: object) -> None:
            call = Call(name, plain(attributes), caller(), dev_dependency=self.usage.dev_dependency)
            self.usage.tags.append(call._replace(position=next(self._positions)))

        return Builtin(name, tag)


class _Evaluation:
    def __init__(self, folder: str | None, read: Read, root: bool, with_dev: bool) -> None:
        self._folder = folder
        self._read = read
        self._root = root
        self._with_dev = with_dev
        self.result = Module()
        self._has_header = False
        self._named_at: dict[str, Location | None] = {}
        self._included: set[str] = set()
        self._tag_positions = itertools.count()

    def module_functions(self) -> dict[str, object]:
        return {
            "module": self.module,
            "bazel_dep": self.bazel_dep,
            "include": self.include,
            "use_extension": self.use_extension,
            "use_repo": self.use_repo,
            "use_repo_rule": self.use_repo_rule,
            "override_repo": self.override_repo,
            "inject_repo": self.override_repo,
            "register_targets": self._registration(self.result.targets),
            "register_toolchains": self._registration(self.result.toolchains),
            "register_execution_platforms": self.register_execution_platforms,
            "flag_alias": self.flag_alias,
            **{name: self._override(name) for name in _OVERRIDES},
        }

    def module(
        self,
        *,
        name: str = "",
        version: str = "",
        repo_name: str = "",
        compatibility_level: int = 0,
        bazel_compatibility: object = (),
    ) -> None:
        if self._has_header:
            raise UserError("module() is called twice")
        self._has_header = True
        self.result.name = name and _checked(name, _MODULE_NAME, "module name")
        self.result.version = _checked(version, _VERSION, "version")
        if repo_name or name:
            self.result.repo_name = self._claim(repo_name or name)

    def bazel_dep(
        self,
        *,
        name: str,
        version: str = "",
        repo_name: str | None = "",
        dev_dependency: bool = False,
        max_compatibility_level: int = -1,
    ) -> None:
        dependency = Dependency(
            _checked(name, _MODULE_NAME, "module name"), _checked(version, _VERSION, "version"), caller()
        )
        if self._ignores(dev_dependency):
            return
        if repo_name is None:
            self.result.constraints.append(dependency)
        else:
            self.result.dependencies[self._claim(repo_name or name)] = dependency

    def include(self, label: str) -> None:
        if self._folder is None:
            raise UserError("a module from a registry cannot use include()")
        parts = re.fullmatch(r"//([^:]*):([^:]+\.MODULE\.bazel)", label)
        relative = os.path.join(*parts.groups()) if parts else ""
        if not relative or os.path.isabs(relative) or ".." in relative.split("/"):
            raise UserError(f"include() takes a label like '//package:name.MODULE.bazel', not {label!r}")
        if relative in self._included:
            raise UserError(f"{label} is included twice")
        self._included.add(relative)
        path = os.path.join(self._folder, relative)
        source = self._read(path)
        if source is None:
            raise UserError(f"the included file {relative} does not exist")
        run_script(source, relative if self._root else path, self.module_functions())

    def use_extension(
        self,
        extension_bzl_file: str,
        extension_name: str,
        *,
        dev_dependency: bool = False,
        isolate: bool = False,
    ) -> _Extension:
        name = _checked(extension_name, _IDENTIFIER, "name of an extension")
        usage = Usage(extension_bzl_file, name, caller(), dev_dependency, isolate)
        if not self._ignores(dev_dependency):
            self.result.usages.append(usage)
        return _Extension(usage, self._ignores(dev_dependency), self._tag_positions)

    def use_repo(self, extension: _Extension, /, *names: str, **renamed: str) -> None:
        if extension.ignored:
            return
        for ours, theirs in _pairs(names, renamed):
            theirs = theirs.replace("{name}", self.result.name).replace("{version}", self.result.version)
            extension.usage.imports[self._claim(ours)] = Import(checked_repository_name(theirs), caller())

    def override_repo(self, extension: _Extension, /, *names: str, **renamed: str) -> None:
        """Serves `inject_repo` too, which differs only in that the extension lacks the name."""
        if self._with_dev:
            extension.usage.replaced.update(_pairs(names, renamed))

    def use_repo_rule(self, repo_rule_bzl_file: str, repo_rule_name: str) -> Builtin:
        def declare(*, name: str, dev_dependency: bool = False, **attributes: object) -> None:
            if not self._ignores(dev_dependency):
                call = Call(repo_rule_name, plain(attributes), caller(), repo_rule_bzl_file)
                self.result.repositories[self._claim(name)] = call

        return Builtin(repo_rule_name, declare)

    def flag_alias(self, name: str, starlark_flag: str) -> None:
        (label,) = checked_patterns((starlark_flag,))
        self.result.flag_aliases[_checked(name, _IDENTIFIER, "name of a flag")] = label

    def _override(self, function: str) -> Callable[..., None]:
        def override(*, module_name: str, **attributes: object) -> None:
            if _checked(module_name, _MODULE_NAME, "module name") in self.result.overrides:
                raise UserError(f"the module '{module_name}' is overridden twice")
            if self._with_dev:
                self.result.overrides[module_name] = Call(function, plain(attributes), caller())

        return override

    def register_execution_platforms(self, *patterns: str, dev_dependency: bool = False) -> None:
        if patterns and self._root and not self._ignores(dev_dependency):
            raise refuse_execution_platforms()

    def _registration(self, registered: list[str]) -> Callable[..., None]:
        def register(*patterns: str, dev_dependency: bool = False) -> None:
            checked_patterns(patterns)
            if not self._ignores(dev_dependency):
                registered.extend(patterns)

        return register

    def _ignores(self, dev_dependency: bool) -> bool:
        return dev_dependency and not self._with_dev

    def _claim(self, name: str) -> str:
        if checked_repository_name(name) in self._named_at:
            raise UserError(f"the repository name '{name}' is already used at {self._named_at[name]}")
        self._named_at[name] = caller()
        return name
