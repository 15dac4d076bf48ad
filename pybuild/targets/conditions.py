"""Refuses a `config_setting` on the typed target that could never match."""

from pybuild.errors import UserError
from pybuild.targets import text_form
from pybuild.targets.model import Option, OptionType
from pybuild.targets.reader import Reader, inside, nearest


def check_condition(reader: Reader, path: str, wanted: str) -> None:
    """`path` is what follows "target.", such as "host.mcpu". One kind that could match is enough."""
    with inside(f"target.{path}"):
        mistakes = []
        for option in _options_at(reader, path.split(".")):
            # An array matches when it holds the value.
            single = (
                Option(option.type.element) if option.type.name == "array" and option.type.element else option
            )
            try:
                if single.type.name not in ("bool", "int", "string"):
                    raise UserError(f"a value of type {option.type} cannot be compared as a whole")
                reader.option_value(text_form.value_of(wanted, single.type), single)
                return
            except UserError as error:
                mistakes.append(error)
        raise mistakes[0]


def _options_at(reader: Reader, steps: list[str]) -> list[Option]:
    members = {"kind": [Option(OptionType("string"), values=tuple(sorted(reader.kinds)))]}
    for kind in reader.kinds.values():
        for name, option in kind.options.items():
            members.setdefault(name, []).append(option)
    options = [Option(OptionType("target"))]
    for step in steps:
        found = [Option(o.type.element) for o in options if o.type.name == "map" and o.type.element]
        if any(option.type.name == "target" for option in options):
            if step == "tag":
                raise UserError("a tag is only a name, and no part of the configuration", hint="use 'keys'")
            found += members.get(step, [])
            if not found:
                raise UserError(f"no kind has an option {step!r}", hint=nearest(step, members, "options"))
        if not found:
            raise UserError(f"a value of type {options[0].type} has no part {step!r}")
        options = found
    return options
