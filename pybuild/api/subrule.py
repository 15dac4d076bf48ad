"""Calls between implementations: of a subrule, and of the rule that a rule extends."""

from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, Protocol

from pybuild.api.attribute import Attribute
from pybuild.api.file import File
from pybuild.api.rule import Definition, RuleKind
from pybuild.errors import UserError
from pybuild.starlark.host import Call, Wrapper


class RunningContext(Protocol):
    # The rule or aspect, then each parent or subrule whose implementation has been entered from it.
    implementations: list[Definition]

    def subrule_arguments(self, subrule: "Subrule") -> tuple[Any, dict[str, Any]]: ...

    def read_source(self, file: File) -> bytes | None: ...


running_context: ContextVar[RunningContext | None] = ContextVar("running_context", default=None)


@dataclass(eq=False, kw_only=True)
class Subrule(Definition, Wrapper):
    """A function that brings tools and toolchains along, which the rules that call it need not know."""

    starlark_type = "Subrule"
    passes_arguments = True

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, attribute in self.attributes.items():
            if name[0] != "_" or attribute.type not in ("label", "label_list"):
                raise UserError(f"a subrule's attributes must be private labels, and '{name}' is not")
            if attribute.cfg not in ("exec", "target"):
                raise UserError(f"the attribute '{name}' of a subrule cannot have a transition")

    def enter(self, /, *args: Any, **kwargs: Any) -> Call:
        ctx = running_context.get()
        if ctx is None or self.implementation is None:
            raise UserError("a subrule can only be called from the implementation of a rule or an aspect")
        caller = ctx.implementations[-1]
        if self not in caller.subrules:
            raise UserError(f"{caller.name} must name the subrule {self.name} in its 'subrules'")
        context, implicit = ctx.subrule_arguments(self)
        ctx.implementations.append(self)
        return Call(self.implementation, (context,), implicit)

    def leave(self, returned: str) -> None:
        _leave()


class _Super(Wrapper):
    """`ctx.super`. The prelude gives it `ctx`."""

    passes_arguments = True

    def enter(self, /, *args: Any, **kwargs: Any) -> Call:
        ctx = running_context.get()
        kind = ctx.implementations[-1] if ctx else None
        if not (ctx and isinstance(kind, RuleKind) and kind.parent and kind.parent.implementation):
            raise UserError("ctx.super() is only for the implementation of a rule that has a parent")
        ctx.implementations.append(kind.parent)
        return Call(kind.parent.implementation, (), {})

    def leave(self, returned: str) -> None:
        _leave()


SUPER = _Super()


def _leave() -> None:
    ctx = running_context.get()
    assert ctx
    ctx.implementations.pop()


def with_their_own(subrules: tuple[Definition, ...]) -> list[Definition]:
    """These subrules, and all that they may call."""
    found = list(dict.fromkeys(subrules))
    for subrule in found:
        found += [inner for inner in subrule.subrules if inner not in found]
    return found


def hidden_name(subrule: Definition, name: str) -> str:
    """What a subrule's attribute is called among those of a rule. The subrule itself may have no name yet."""
    assert subrule.implementation
    return f"{name} of {subrule.defined_in}%{subrule.implementation.name}"


def hidden_attributes(subrules: list[Definition]) -> dict[str, Attribute]:
    attributes: dict[str, Attribute] = {}
    for subrule in subrules:
        for name, attribute in subrule.attributes.items():
            if attributes.setdefault(hidden_name(subrule, name), attribute) is not attribute:
                raise UserError(
                    "two subrules of one rule cannot share both an implementation and an attribute"
                )
    return attributes
