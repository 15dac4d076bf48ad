"""Reads a target from any of its spellings, and checks it against its kind."""

import contextlib
import fnmatch
import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from pybuild.errors import UserError, did_you_mean
from pybuild.targets import text_form
from pybuild.targets.model import KIND_ATTRS, LLVM_TRIPLE, MAX_NESTING, Kind, Option, OptionType, TypedTarget

_PYTHON_TYPES: dict[str, Any] = {"bool": bool, "int": int, "string": str, "array": list, "map": dict}
_NOT_TEXT = re.compile(r"[\x00\ud800-\udfff]")


class OptionError(UserError):
    """A mistake at some depth in a target. Its message starts with the way there."""

    def __init__(self, path: str, problem: str, hint: str | None) -> None:
        super().__init__(f"{path.removeprefix('.')}: {problem}", hint=hint)
        self.path = path
        self.problem = problem


@contextlib.contextmanager
def inside(step: str) -> Iterator[None]:
    """Puts `step`, such as ".host" or "[2]", at the front of the path of any mistake."""
    try:
        yield
    except OptionError as error:
        raise OptionError(step + error.path, error.problem, error.hint) from None
    except UserError as error:
        # A mistake in another declaration has its own place.
        raise (error if error.location else OptionError(step, error.message, error.hint)) from None


def nearest(name: str, candidates: Iterable[str], plural: str) -> str:
    """A hint: the nearest candidate, or else all of them."""
    names = sorted(candidates)
    return did_you_mean(name, names) or f"the {plural} are {', '.join(names)}"


def option_of(kind: Kind, name: str) -> Option:
    if name not in kind.options:
        raise UserError(
            f"the kind '{kind.name}' has no option {name!r}", hint=nearest(name, kind.options, "options")
        )
    return kind.options[name]


@dataclass(frozen=True, slots=True)
class Reader:
    kinds: Mapping[str, Kind]
    tags: Collection[str] = ()
    # Gives the target that a label or a tag names, or None for any other text.
    declared: Callable[[str], TypedTarget | None] = lambda _: None
    # Has the last word on each target that is read, nested ones too.
    check: Callable[[TypedTarget], None] = lambda _: None
    depth: int = 0

    def target(self, spec: Any) -> TypedTarget:
        """`spec` is a label, a tag, the string form, JSON, or a dict."""
        if self.depth > MAX_NESTING:
            raise UserError("targets are nested too deeply")
        if isinstance(spec, dict):
            return self._from_dict(spec)
        if not isinstance(spec, str):
            raise _mismatch(spec, OptionType("target"))
        spec = spec.strip()
        if spec.startswith("{"):
            return self._from_dict(_decode(spec))
        return self.declared(spec) or self._from_text(spec)

    def kind(self, name: str, others: Collection[str] = ()) -> Kind:
        """`others` are the tags that could have stood in its place."""
        if name not in self.kinds:
            what = "kind or tag" if others else "kind"
            hint = did_you_mean(name, [*self.kinds, *others]) or (
                f"the kinds are {', '.join(sorted(self.kinds))}, and a chip is an option, as in "
                "'rocm -mcpu=gfx90a'; register_targets in MODULE.bazel adds more"
            )
            raise UserError(f"there is no target {what} {name!r}", hint=hint)
        return self.kinds[name]

    def of_kind(self, kind: Kind, given: Mapping[str, Any]) -> TypedTarget:
        options = {}
        for name, value in given.items():
            option = option_of(kind, name)
            with inside(f".{name}"):
                options[name] = self.option_value(value, option)
        options |= _processor_names(kind, options)
        for name, option in kind.options.items():
            if name not in options and (default := _default(option, options.get("mcpu"))) is not None:
                with inside(f".{name}"):
                    options[name] = self.option_value(default, option)
        if "host" in options:
            with inside(".host"):
                _as_host(options["host"])
        device = [options["device"]] if "device" in options else []
        keys = dict.fromkeys([*options.pop("keys", ()), *device, *kind.default_keys])
        target = TypedTarget(kind, options.pop("tag", ""), tuple(keys), options)
        self.check(target)
        return target

    def with_host(self, target: TypedTarget, host: Any) -> TypedTarget:
        """The target with this host in place of any that it had."""
        with inside(".host"):
            return replace(target, options={**target.options, "host": _as_host(self.target(host))})

    def option_value(self, value: Any, option: Option) -> Any:
        checked = self._value(value, option.type)
        if option.values and value not in option.values:
            allowed = ", ".join(map(json.dumps, option.values))
            hint = did_you_mean(value, option.values) if isinstance(value, str) else None
            raise UserError(f"want one of {allowed}, but got {json.dumps(value)}", hint=hint)
        return checked

    def _from_dict(self, spec: dict[str, Any]) -> TypedTarget:
        if "kind" not in spec:
            raise UserError("a target needs a 'kind'", hint=f"the kinds are {', '.join(sorted(self.kinds))}")
        with inside(".kind"):
            kind = self.kind(self._value(spec["kind"], OptionType("string")))
        # A transition may hand back the configuration's own JSON, and TVM's has what it derives from `mcpu`.
        derived = [name for name in spec if name == KIND_ATTRS or str(name).startswith("feature.")]
        return self.of_kind(kind, {name: spec[name] for name in spec if name not in ("kind", *derived)})

    def _from_text(self, text: str) -> TypedTarget:
        name, texts = text_form.split(text)
        if name in self.tags:
            raise UserError(f"the tag '{name}' cannot be followed by options")
        kind = self.kind(name, () if texts else self.tags)
        given = {}
        for name, value in texts.items():
            option = option_of(kind, name)
            with inside(f".{name}"):
                given[name] = text_form.value_of(value, option.type)
        return self.of_kind(kind, given)

    def _value(self, value: Any, wanted: OptionType) -> Any:
        if wanted.name == "target":
            return replace(self, depth=self.depth + 1).target(value)
        if value.__class__ is not _PYTHON_TYPES[wanted.name]:
            raise _mismatch(value, wanted)
        if wanted.element is None:
            return _scalar(value)
        if isinstance(value, list):
            return [self._element(index, element, wanted.element) for index, element in enumerate(value)]
        return {_scalar(key): self._element(key, value[key], wanted.element) for key in sorted(value)}

    def _element(self, key: int | str, value: Any, wanted: OptionType) -> Any:
        with inside(f"[{json.dumps(key)}]"):
            return self._value(value, wanted)


def _processor_names(kind: Kind, options: Mapping[str, Any]) -> dict[str, str]:
    """To LLVM, `arch` and `mcpu` are one thing; in a kind that has both, either sets the other."""
    names = [name for name in ("arch", "mcpu") if name in kind.options and LLVM_TRIPLE in kind.attrs]
    given = {options[name] for name in names if name in options}
    if len(given) > 1:
        raise UserError("'arch' and 'mcpu' name different processors")
    return {name: processor for processor in given for name in names}


def _as_host(target: TypedTarget) -> TypedTarget:
    if "host" in target.options:
        raise UserError("a host cannot have a host of its own")
    return target


def _default(option: Option, mcpu: object) -> Any:
    for pattern, value in option.default_by_mcpu.items():
        if isinstance(mcpu, str) and fnmatch.fnmatchcase(mcpu, pattern):
            return value
    return option.default


def _scalar(value: Any) -> Any:
    if isinstance(value, str) and _NOT_TEXT.search(value):
        raise UserError(f"{value!r} holds a NUL, or is not valid UTF-8")
    if isinstance(value, int) and not -(2**63) <= value < 2**63:
        raise UserError(f"{value} does not fit in 64 bits")
    return value


def _mismatch(value: Any, wanted: OptionType) -> UserError:
    got = "an array" if isinstance(value, list) else "a map" if isinstance(value, dict) else json.dumps(value)
    return UserError(f"want {wanted}, but got {'the string ' * isinstance(value, str)}{got}")


def _decode(text: str) -> dict[str, Any]:
    try:
        spec: dict[str, Any] = json.loads(text, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        raise UserError(f"invalid JSON: {error}") from None
    return spec


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members: dict[str, Any] = {}
    for name, value in pairs:
        if name in members:
            raise UserError(f"{name!r} is given twice")
        members[name] = value
    return members
