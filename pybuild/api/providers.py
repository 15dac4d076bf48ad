"""Providers: those that a .bzl file defines, and the built-in ones."""

from collections.abc import Callable, Container
from typing import Any

from pybuild.api.depset import Depset
from pybuild.api.file import File, file_set
from pybuild.api.runfiles import Runfiles
from pybuild.api.work_folder import WorkFolder
from pybuild.errors import UserError, did_you_mean
from pybuild.starlark.display import starlark_repr
from pybuild.starlark.host import Function, HostObject, type_name
from pybuild.starlark.signatures import call_checked
from pybuild.starlark.values import Constructor, FrozenNamespace, struct

UNNAMED = "<unexported provider>"


class Provider(Constructor):
    """Its instances are structs."""

    __slots__ = ("allowed", "doc")
    starlark_type = "Provider"

    def __init__(
        self,
        name: str = UNNAMED,
        allowed: list[str] | None = None,
        doc: str = "",
        init: Function | None = None,
    ) -> None:
        super().__init__(name, init)
        self.allowed = allowed
        self.doc = doc

    def allowed_fields(self) -> list[str] | None:
        return self.allowed

    def exported_as(self, name: str) -> None:
        if self.name == UNNAMED:
            self.name = name

    def starlark_repr(self) -> str:
        return f"<provider {self.name}>"


class _RawConstructor(Constructor):
    __slots__ = ("_provider",)

    def __init__(self, provider: Provider) -> None:
        super().__init__("raw constructor")
        self._provider = provider

    def allowed_fields(self) -> list[str] | None:
        return self._provider.allowed

    def instance_type(self) -> Constructor:
        return self._provider


def provider(
    doc: str | None = None, *, fields: list[str] | dict[str, str] | None = None, init: Function | None = None
) -> Provider | tuple[Provider, Constructor]:
    defined = Provider(allowed=None if fields is None else list(fields), doc=doc or "", init=init)
    return (defined, _RawConstructor(defined)) if init else defined


class BuiltinProvider(HostObject):
    """Its instances are Python's, since the core reads them."""

    __slots__ = ("_fields", "name")
    starlark_type = "Provider"

    def __init__(self, name: str, fields: Callable[..., dict[str, Any]] | None = None) -> None:
        """`fields` turns a call's arguments into an instance's fields. Without it only the core makes one."""
        self.name = name
        self._fields = fields

    def starlark_call(self, /, *args: Any, **kwargs: Any) -> "Info":
        if self._fields is None:
            raise UserError(f"{self.name} cannot be made in Starlark")
        return Info(self, **call_checked(self.name, self._fields, list(args), kwargs))

    def starlark_repr(self) -> str:
        return f"<provider {self.name}>"


class Info(FrozenNamespace):
    """An instance of a built-in provider."""

    __slots__ = ("provider",)

    def __init__(self, provider: BuiltinProvider, /, **fields: Any) -> None:
        super().__init__(provider.name, **fields)
        self.provider = provider

    @property
    def starlark_type(self) -> str:  # type: ignore[override]
        return self.name

    def starlark_index(self, key: Any) -> Any:
        if not self.starlark_contains(key):
            raise UserError(f"there is no output group {key!r}", hint=did_you_mean(str(key), self.members))
        return self.members[key]

    def starlark_contains(self, key: Any) -> bool:
        if self.provider is not OutputGroupInfo:
            return super().starlark_contains(key)
        return isinstance(key, str) and key in self.members

    def starlark_iterate(self) -> list[Any]:
        return sorted(self.members) if self.provider is OutputGroupInfo else super().starlark_iterate()

    def starlark_repr(self) -> str:
        return starlark_repr(struct(**self.members))


AnyProvider = Provider | BuiltinProvider


def _default_info(
    *,
    files: Depset | None = None,
    runfiles: Runfiles | None = None,
    data_runfiles: Runfiles | None = None,
    default_runfiles: Runfiles | None = None,
    executable: File | None = None,
) -> dict[str, Any]:
    if runfiles and (data_runfiles or default_runfiles):
        raise UserError("DefaultInfo takes 'runfiles', or 'data_runfiles' and 'default_runfiles', not both")
    return {
        "files": None if files is None else file_set("files", files),
        "data_runfiles": data_runfiles or runfiles,
        "default_runfiles": default_runfiles or runfiles,
        "executable": executable,
        "files_to_run": None,
    }


def _output_groups(**groups: Any) -> dict[str, Any]:
    for name, files in groups.items():
        if not isinstance(files, Depset) and not _all_files(files):
            raise UserError(
                f"output group '{name}' must be a depset or a list of Files, not {type_name(files)}"
            )
    return {name: file_set(name, files) for name, files in groups.items()}


def _all_files(files: Any) -> bool:
    return type(files) in (list, tuple) and all(isinstance(file, File) for file in files)


def run_environment(
    environment: dict[str, str] | None = None, inherited_environment: list[str] | None = None
) -> dict[str, Any]:
    return {"environment": environment or {}, "inherited_environment": list(inherited_environment or ())}


def _execution_info(
    requirements: dict[str, str] | None = None,
    exec_group: str = "test",
    work_folder: WorkFolder | None = None,
) -> dict[str, Any]:
    return {"requirements": requirements or {}, "exec_group": exec_group, "work_folder": work_folder}


def _template_variables(vars: dict[str, str]) -> dict[str, Any]:
    return {"variables": vars}


def _feature_flag(*, value: str) -> dict[str, Any]:
    return {"value": value}


def _test_result(success: bool, message: str) -> dict[str, Any]:
    return {"success": success, "message": message}


DefaultInfo = BuiltinProvider("DefaultInfo", _default_info)
OutputGroupInfo = BuiltinProvider("OutputGroupInfo", _output_groups)
RunEnvironmentInfo = BuiltinProvider("RunEnvironmentInfo", run_environment)
ExecutionInfo = BuiltinProvider("ExecutionInfo", _execution_info)
TemplateVariableInfo = BuiltinProvider("TemplateVariableInfo", _template_variables)
FeatureFlagInfo = BuiltinProvider("FeatureFlagInfo", _feature_flag)
AnalysisTestResultInfo = BuiltinProvider("AnalysisTestResultInfo", _test_result)
AnalysisFailureInfo = BuiltinProvider("AnalysisFailureInfo")
InstrumentedFilesInfo = BuiltinProvider("InstrumentedFilesInfo")
ConstraintSettingInfo = BuiltinProvider("ConstraintSettingInfo")
ConstraintValueInfo = BuiltinProvider("ConstraintValueInfo")
PlatformInfo = BuiltinProvider("PlatformInfo")
ConfigMatchingInfo = BuiltinProvider("ConfigMatchingProvider")
DeclaredToolchainInfo = BuiltinProvider("DeclaredToolchainInfo")
ToolchainTypeInfo = BuiltinProvider("ToolchainTypeInfo")
PackageSpecificationInfo = BuiltinProvider("PackageSpecificationInfo")
ToolchainInfo = Provider("ToolchainInfo")

# Any one of the inner tuples will do.
ProviderChoices = tuple[tuple[AnyProvider, ...], ...]


def provider_choices(providers: list[AnyProvider] | list[list[AnyProvider]] | None) -> ProviderChoices:
    given: list[Any] = list(providers or ())
    if given and not isinstance(given[0], (list, tuple)):
        given = [given]
    return tuple(map(tuple, given))


def satisfies(available: Container[AnyProvider], choices: ProviderChoices) -> bool:
    for choice in choices:
        for wanted in choice:
            if wanted not in available and wanted is not DefaultInfo:
                break
        else:
            return True
    return False
