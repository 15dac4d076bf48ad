"""Symbolic macros: functions with typed attributes, whose targets are their own business."""

from dataclasses import dataclass
from typing import Any

from pybuild.api.attribute import Attribute, in_attribute
from pybuild.api.label import Label
from pybuild.api.rule import COMMON_ATTRIBUTES, MacroCall, RuleKind, current_package
from pybuild.api.select import DEFAULT_CONDITION, Branches, Select
from pybuild.errors import UserError, did_you_mean
from pybuild.starlark.host import Call, Function, Wrapper

_AUTOMATIC = ("name", "visibility")


@dataclass(eq=False)
class Macro(Wrapper):
    starlark_type = "macro"

    implementation: Function
    attributes: dict[str, Attribute]
    # The attributes that are None unless they are given, so that they can be passed on as they came.
    inherited: frozenset[str]
    finalizer: bool
    defined_in: Label
    doc: str
    name: str = ""

    def exported_as(self, name: str) -> None:
        self.name = self.name or name

    def starlark_repr(self) -> str:
        return f"<macro {self.name}>"

    def enter(self, /, *args: Any, **given: Any) -> Call | None:
        package = current_package()
        if not self.name:
            raise UserError("a macro must be a global of its .bzl file before it is called")
        if args:
            raise UserError(f"{self.name}() takes its attributes by name only")
        values = {name: self._read(name, value) for name, value in given.items() if value is not None}
        for name, attribute in self.attributes.items():
            if attribute.mandatory and name not in values:
                raise UserError(f"{self.name}() needs the attribute '{name}'")
        passed = [
            label
            for name, value in values.items()
            if self.attributes[name].depends
            for label in self.attributes[name].labels(value)
        ]
        call = MacroCall(values["name"], self.defined_in, frozenset(passed), self.finalizer, package.macro)
        arguments = {name: self._argument(name, values) for name in self.attributes}
        arguments["visibility"] = list(package.visibility_here(values.get("visibility")))
        return package.enter_macro(call, Call(self.implementation, (), arguments))

    def leave(self, returned: str) -> None:
        if returned != "NoneType":
            raise UserError(f"the macro {self.name} must return None, not a {returned}")
        current_package().leave_macro()

    def _read(self, name: str, value: Any) -> Any:
        if name not in self.attributes or name[0] == "_":
            public = [known for known in self.attributes if known[0] != "_"]
            raise UserError(f"{self.name} has no attribute '{name}'", hint=did_you_mean(name, public))
        try:
            value = self.attributes[name].read(value, current_package().parser)
            if not isinstance(value, Select):
                self.attributes[name].check(value)
        except UserError as error:
            raise in_attribute(error, name, self.name) from None
        return value

    def _argument(self, name: str, values: dict[str, Any]) -> Any:
        attribute = self.attributes[name]
        value = values.get(name, None if name in self.inherited else attribute.default)
        # A macro that needs plain values should fail for its author, not for the first user of select.
        if attribute.configurable and value is not None and not isinstance(value, Select):
            return Select((Branches({DEFAULT_CONDITION: value}, ""),))
        return value


def define_macro(
    file: Label,
    implementation: Function,
    attrs: dict[str, Attribute | None],
    inherit_attrs: RuleKind | Macro | str | None,
    finalizer: bool,
    doc: str,
) -> Macro:
    if isinstance(inherit_attrs, str) and inherit_attrs != "common":
        raise UserError(f'inherit_attrs must be a rule, a macro or "common", not "{inherit_attrs}"')
    offered = COMMON_ATTRIBUTES if inherit_attrs == "common" else getattr(inherit_attrs, "attributes", {})
    inherited = {name: a for name, a in offered.items() if name[0] != "_" and name not in attrs}
    for name, attribute in attrs.items():
        if name in _AUTOMATIC:
            raise UserError(f"every macro has the attribute '{name}' already")
        if attribute and isinstance(attribute.default, Function):
            raise UserError(f"the attribute '{name}' of a macro cannot have a computed default")
    own = {name: attribute for name, attribute in attrs.items() if attribute}
    automatic = {name: COMMON_ATTRIBUTES[name] for name in _AUTOMATIC}
    return Macro(implementation, inherited | own | automatic, frozenset(inherited), finalizer, file, doc)
