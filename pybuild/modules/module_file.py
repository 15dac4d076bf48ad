"""Evaluates MODULE.bazel, and the simple form of WORKSPACE."""

import os
import re
from collections.abc import Callable

from pybuild.errors import Location, UserError
from pybuild.modules.declarations import REGISTRY_OVERRIDES, Call, Dependency, Module, Read, Unsupported
from pybuild.starlark.host import Builtin, HostObject
from pybuild.starlark.script import caller, run_script

_MODULE_NAME = re.compile(r"[a-z]([a-z0-9._-]*[a-z0-9])?")
_REPOSITORY_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9._-]*")
_VERSION = re.compile(r"([A-Za-z0-9]+(\.[A-Za-z0-9]+)*(-[A-Za-z0-9.-]+)?(\+[A-Za-z0-9.-]+)?)?")

_OVERRIDES = ("local_path_override", "archive_override", "git_override", *REGISTRY_OVERRIDES)
_RULE_FILES = {
    "http_archive": "@bazel_tools//tools/build_defs/repo:http.bzl",
    "http_file": "@bazel_tools//tools/build_defs/repo:http.bzl",
    "git_repository": "@bazel_tools//tools/build_defs/repo:git.bzl",
    "new_git_repository": "@bazel_tools//tools/build_defs/repo:git.bzl",
    "local_repository": "@bazel_tools//tools/build_defs/repo:local.bzl",
    "new_local_repository": "@bazel_tools//tools/build_defs/repo:local.bzl",
}


def evaluate_module(source: bytes, filename: str, folder: str | None, read: Read, root: bool) -> Module:
    """`folder` is where `include` finds files; a module from a registry has none."""
    evaluation = _Evaluation(folder, read, root)
    run_script(source, filename, evaluation.module_functions())
    return evaluation.finish()


def evaluate_workspace(source: bytes, filename: str, read: Read) -> Module:
    evaluation = _Evaluation(None, read, root=True)
    run_script(source, filename, evaluation.workspace_functions())
    return evaluation.finish()


def _checked(value: str, pattern: re.Pattern[str], what: str) -> str:
    if not pattern.fullmatch(value):
        raise UserError(f"{value!r} is not a valid {what}")
    return value


def _ignore_tag(**attributes: object) -> None:
    """An extension never runs, so its tags have no reader."""


class _Extension(HostObject):
    """What `use_extension` gives."""

    starlark_type = "module_extension_proxy"

    def __init__(self, origin: str, ignored: bool) -> None:
        self.origin = origin
        self.ignored = ignored
        # From the extension's name for a repository to the module's.
        self.imported: dict[str, str] = {}
        self.replaced: dict[str, str] = {}

    def starlark_getattr(self, name: str) -> object:
        return Builtin(name, _ignore_tag)


class _Evaluation:
    def __init__(self, folder: str | None, read: Read, root: bool) -> None:
        self._folder = folder
        self._read = read
        self._root = root
        self._module = Module()
        self._has_header = False
        self._named_at: dict[str, Location | None] = {}
        self._extensions: list[_Extension] = []
        self._included: set[str] = set()

    def finish(self) -> Module:
        for extension in self._extensions:
            for name in extension.imported.keys() & extension.replaced.keys():
                self._module.aliases[extension.imported[name]] = extension.replaced[name]
        return self._module

    def module_functions(self) -> dict[str, object]:
        return {
            "module": self.module,
            "bazel_dep": self.bazel_dep,
            "include": self.include,
            "use_extension": self.use_extension,
            "use_repo": self.use_repo,
            "use_repo_rule": self.use_repo_rule,
            "override_repo": self.override_repo,
            "inject_repo": self.inject_repo,
            "register_targets": self._registration(self._module.targets),
            **self._registrations(),
            **{name: self._override(name) for name in _OVERRIDES},
        }

    def workspace_functions(self) -> dict[str, object]:
        return {
            "workspace": self.workspace,
            **self._registrations(),
            **{name: self.use_repo_rule(file, name) for name, file in _RULE_FILES.items()},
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
        self._module.name = name and _checked(name, _MODULE_NAME, "module name")
        self._module.version = _checked(version, _VERSION, "version")
        if repo_name or name:
            self._module.repo_name = self._claim(repo_name or name)

    def workspace(self, *, name: str) -> None:
        self._module.name = self._module.repo_name = self._claim(name)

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
            self._module.constraints.append(dependency)
        else:
            self._module.dependencies[self._claim(repo_name or name)] = dependency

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
        origin = f"the module extension '{extension_name}' of {extension_bzl_file}"
        self._extensions.append(_Extension(origin, self._ignores(dev_dependency)))
        return self._extensions[-1]

    def use_repo(self, extension: _Extension, /, *names: str, **renamed: str) -> None:
        if extension.ignored:
            return
        for ours, theirs in [*zip(names, names, strict=True), *renamed.items()]:
            self._module.repositories[self._claim(ours)] = Unsupported(extension.origin, caller())
            extension.imported[theirs] = ours

    def override_repo(self, extension: _Extension, /, *names: str, **renamed: str) -> None:
        if self._root:
            extension.replaced.update(zip(names, names, strict=True), **renamed)

    def inject_repo(self, extension: _Extension, /, *names: str, **renamed: str) -> None:
        """It changes only what the extension's own repositories see, and none of those is made."""

    def use_repo_rule(self, repo_rule_bzl_file: str, repo_rule_name: str) -> Builtin:
        def declare(*, name: str, dev_dependency: bool = False, **attributes: object) -> None:
            if self._ignores(dev_dependency):
                return
            self._module.repositories[self._claim(name)] = (
                Call(repo_rule_name, attributes, caller())
                if _RULE_FILES.get(repo_rule_name) == repo_rule_bzl_file
                else Unsupported(f"the repository rule '{repo_rule_name}' of {repo_rule_bzl_file}", caller())
            )

        return Builtin(repo_rule_name, declare)

    def _override(self, function: str) -> Callable[..., None]:
        def override(*, module_name: str, **attributes: object) -> None:
            if _checked(module_name, _MODULE_NAME, "module name") in self._module.overrides:
                raise UserError(f"the module '{module_name}' is overridden twice")
            self._module.overrides[module_name] = Call(function, attributes, caller())

        return override

    def _registrations(self) -> dict[str, object]:
        return {
            "register_toolchains": self._registration(self._module.toolchains),
            "register_execution_platforms": self.register_execution_platforms,
        }

    def register_execution_platforms(self, *patterns: str, dev_dependency: bool = False) -> None:
        if patterns and self._root:
            raise UserError(
                "register_execution_platforms() is not supported: the host is the one execution platform",
                hint="for a remote cluster use exec_properties or --remote_default_exec_properties",
            )

    def _registration(self, registered: list[str]) -> Callable[..., None]:
        def register(*patterns: str, dev_dependency: bool = False) -> None:
            for pattern in patterns:
                if not pattern.startswith(("//", "@")):
                    raise UserError(f"expected a pattern that starts with '//' or '@', not {pattern!r}")
            if not self._ignores(dev_dependency):
                registered.extend(patterns)

        return register

    def _ignores(self, dev_dependency: bool) -> bool:
        return dev_dependency and not self._root

    def _claim(self, name: str) -> str:
        if _checked(name, _REPOSITORY_NAME, "repository name") in self._named_at:
            raise UserError(f"the repository name '{name}' is already used at {self._named_at[name]}")
        self._named_at[name] = caller()
        return name
