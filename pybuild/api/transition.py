"""Build settings, and the transitions that change them."""

from dataclasses import dataclass
from typing import Any

from pybuild.api.label import LabelParser
from pybuild.starlark.host import Function, HostObject, Namespace

NATIVE_OPTION = "//command_line_option:"


@dataclass(eq=False)
class BuildSetting(HostObject):
    starlark_type = "BuildSetting"

    type: str
    flag: bool
    # Whether the flag may be given more than once, each adding to a list.
    repeatable: bool = False


@dataclass(eq=False)
class Transition(HostObject):
    starlark_type = "transition"
    keeps_functions = True

    # Reads the names of its settings, which its function must see as they were written.
    parser: LabelParser
    implementation: Function | None
    inputs: list[str]
    outputs: list[str]
    # What an analysis test sets, in place of an implementation.
    settings: dict[str, Any] | None = None

    @property
    def reads_typed_target(self) -> bool:
        return NATIVE_OPTION + "target" in self.inputs


def _setting_of_type(name: str) -> Any:
    def setting(
        *, flag: bool = False, allow_multiple: bool = False, repeatable: bool = False
    ) -> BuildSetting:
        return BuildSetting(name, flag, allow_multiple or repeatable)

    return setting


def _exec(exec_group: str | None = None) -> str:
    return "exec"


def _target() -> str:
    return "target"


NO_OPTIONS = Transition(LabelParser("", ""), None, [], [])


def _none() -> Transition:
    return NO_OPTIONS


CONFIG = Namespace(
    "config",
    exec=_exec,
    none=_none,
    target=_target,
    **{name: _setting_of_type(name) for name in ("bool", "int", "string", "string_list")},
)
