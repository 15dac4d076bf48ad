"""`$(location ...)` and Make variables."""

import re
import shlex
from collections.abc import Mapping

from pybuild.api.file import File
from pybuild.api.label import Label, LabelParser
from pybuild.errors import UserError, did_you_mean

_MAX_DEPTH = 10
_FUNCTION = r"\((location|execpath|rootpath|rlocationpath)(s?) +([^)]*)\)"
_LOCATION = re.compile(rf"\${_FUNCTION}")
_VARIABLE = re.compile(rf"\$(?:{_FUNCTION}|\(([^)]*)\)|(.?))", re.DOTALL)


def callable_path(path: str) -> str:
    """The path in a form that a shell would not look up and a program would not take for an option."""
    return path if "/" in path and not path.startswith(("-", "@")) else f"./{path}"


class Expansion:
    def __init__(
        self, parser: LabelParser, files: Mapping[Label, list[File]], short_paths: bool = False
    ) -> None:
        self._parser = parser
        self._files = files
        self._short_paths = short_paths

    def locations(self, text: str) -> str:
        return _LOCATION.sub(lambda match: self._locate(*match.groups()), text)

    def variables(
        self, text: str, values: Mapping[str, str], literal: Mapping[str, str] | None = None, depth: int = 0
    ) -> str:
        """Expands `values` in turn. `literal` values and locations may be files' names, so are left alone."""

        def replace(match: re.Match[str]) -> str:
            if match[1]:
                return self._locate(*match.groups()[:3])
            name = match[4] if match[4] is not None else match[5]
            if name == "$":
                return "$"
            if literal and name in literal:
                return literal[name]
            if name not in values:
                hint = did_you_mean(name, [*values, *(literal or ())]) if len(name) > 1 else None
                raise UserError(f"{match[0]} is not defined", hint=hint or "write '$$' for a dollar sign")
            if depth > _MAX_DEPTH:
                raise UserError(f"{match[0]} is defined in terms of itself")
            return self.variables(values[name], values, literal, depth + 1)

        return _VARIABLE.sub(replace, text)

    def _locate(self, function: str, plural: str, text: str) -> str:
        label = self._parser.parse(text.strip())
        files = self._files.get(label)
        if files is None:
            raise UserError(
                f"$({function}{plural} {text}) names {label}, which is no input or output of this target",
                hint=did_you_mean(str(label), map(str, self._files)) or "add it to srcs, data or tools",
            )
        if not files or (len(files) > 1 and not plural):
            hint = f"use $({function}s {text})" if files else None
            raise UserError(f"$({function}{plural} {text}) stands for {len(files)} files", hint=hint)
        if function == "rlocationpath":
            paths = [file.runfiles_path for file in files]
        elif function == "rootpath" or (function == "location" and self._short_paths):
            paths = [callable_path(file.short_path) for file in files]
        else:
            paths = [callable_path(file.path) for file in files]
        return " ".join(map(shlex.quote, sorted(paths)))
