"""The order in which aspects are applied, and what each sees of the others."""

from typing import Any, NamedTuple

from pybuild.api.providers import satisfies
from pybuild.api.rule import Aspect
from pybuild.errors import UserError


class Application(NamedTuple):
    aspect: Aspect
    # The values of its public attributes, which it takes from the rule that asks for it.
    parameters: tuple[tuple[str, Any], ...]
    # The earlier aspects whose providers it sees.
    sees: tuple["Application", ...]


def applications(
    aspects: tuple[Aspect, ...], values: dict[str, Any], later: tuple[Application, ...] = ()
) -> tuple[Application, ...]:
    """The aspects that an attribute asks for, after those that they require, and before `later`."""
    ordered: list[Aspect] = []
    pending = list(reversed(aspects))
    while pending:
        needed = [aspect for aspect in pending[-1].requires if aspect not in ordered]
        if needed:
            pending += reversed(needed)
        elif (aspect := pending.pop()) not in ordered:
            ordered.append(aspect)
    result: list[Application] = []
    for aspect in ordered:
        public = [name for name in aspect.attributes if not name.startswith("_")]
        parameters = tuple((name, values.get(name, aspect.attributes[name].default)) for name in public)
        for name, value in parameters:
            if not isinstance(value, (str, int)):
                raise UserError(
                    f"the attribute '{name}' of the aspect {aspect.name} must be a string, an int or a bool"
                )
        result.append(Application(aspect, parameters, _seen_by(aspect, result)))
    for application in later:
        if all(application[:2] != earlier[:2] for earlier in result):
            sees = tuple(dict.fromkeys((*_seen_by(application.aspect, result), *application.sees)))
            result.append(application._replace(sees=sees))
    return tuple(result)


def _seen_by(aspect: Aspect, earlier: list[Application]) -> tuple[Application, ...]:
    return tuple(
        other
        for other in earlier
        if other.aspect in aspect.requires
        or (
            aspect.required_aspect_providers
            and satisfies(other.aspect.provides, aspect.required_aspect_providers)
        )
    )
