"""The syntax of requirements files: lines, variables and options, and the files that they include.

pip's own parser is private, and reads files behind the engine's back.
"""

import codecs
import getopt
import os
import re
import shlex
from collections.abc import Callable, Iterator
from typing import NamedTuple

from pybuild.engine.files import Files
from pybuild.errors import Location, UserError, did_you_mean

# All that pip takes or took in such a file. Those that end in `=` have a value.
_OPTIONS = (
    "requirement=", "constraint=", "editable=",
    "index-url=", "pypi-url=", "extra-index-url=", "no-index", "find-links=", "trusted-host=",
    "no-binary=", "only-binary=", "prefer-binary", "pre", "all-releases=", "only-final=",
    "require-hashes", "no-require-hashes", "use-feature=",
    "hash=", "config-settings=", "global-option=", "install-option=",
)  # fmt: skip
_LETTERS = {
    "-r": "--requirement",
    "-c": "--constraint",
    "-e": "--editable",
    "-i": "--index-url",
    "-f": "--find-links",
    "-C": "--config-settings",
}
_LONG_NAMES = _LETTERS | {"--pypi-url": "--index-url"}
_INCLUDES = ("--requirement", "--constraint")
# UTF-32's first, since one of them starts like one of UTF-16's.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}
_CODING = re.compile(rb"(?:.*\n)??#.*?coding[:=]\s*([-\w.]+)")
_COMMENT = re.compile(r"(?:^|\s)#(.*)")
_FIRST_OPTION = re.compile(r"(?:^|\s)-")
_PLAIN_HASH = re.compile(r"(?:^|\s)--hash=([\w:]+)(?!\S)")
VARIABLE = re.compile(r"\$\{([A-Z0-9_]+)\}")
URL = re.compile(r"[a-z][a-z0-9+.-]*://|file:", re.IGNORECASE)


class Option(NamedTuple):
    # Its long name in full, such as `--find-links`.
    name: str
    value: str = ""

    def __str__(self) -> str:
        return f"{self.name} {shlex.quote(self.value)}" if self.value else self.name


class Statement(NamedTuple):
    """One logical line."""

    location: Location
    # What comes before the options; "" if nothing does.
    requirement: str
    options: list[Option]
    # Those between it and the next.
    comments: str
    is_constraint: bool


class Reader(NamedTuple):
    files: Files
    variable: Callable[[str], str | None]

    def statements(self, path: str) -> Iterator[Statement]:
        """Those of an included file take the place of its `-r` or `-c`."""
        return self._statements(path, False, ())

    def _statements(self, path: str, is_constraint: bool, above: tuple[Location, ...]) -> Iterator[Statement]:
        """`above` has the lines that led here."""
        for number, line, comments in _lines(self._text(path, above)):
            location = Location(path, number)
            if "\0" in line or "%00" in line:
                hint = "a file in UTF-16 or UTF-32 must start with a byte order mark"
                raise UserError("this line has a NUL character", location, hint if "\0" in line else None)
            line = VARIABLE.sub(lambda found: self.variable(found[1]) or found[0], line)
            start = found.start() if (found := _FIRST_OPTION.search(line)) else len(line)
            requirement, options = line[:start].strip(), _options(line[start:], location)
            included = [] if requirement else [each for each in options if each.name in _INCLUDES]
            others = [each for each in options if each not in included]
            yield Statement(location, requirement, others, comments, is_constraint)
            for option in included:
                if URL.match(option.value):
                    hint = "keep a copy in the workspace, and give its path"
                    raise UserError(f"'{option}' is not supported, since it names a URL", location, hint)
                inner = os.path.normpath(os.path.join(os.path.dirname(path), option.value))
                # As in pip, `-r` gives requirements even in a file of constraints.
                yield from self._statements(inner, option.name == "--constraint", (*above, location))

    def _text(self, path: str, above: tuple[Location, ...]) -> str:
        content = self.files.read(path)
        if content is None:
            location = above[-1] if above else None
            raise UserError(f"the requirements file {path} does not exist", location, unset_hint(path))
        for index, location in enumerate(above):
            if self.files.real_path(location.file) == self.files.real_path(path):
                circle = [*(each.file for each in above[index:]), path]
                names = " -> ".join(os.path.relpath(each, os.path.dirname(above[0].file)) for each in circle)
                raise UserError(f"requirements files include each other in a circle: {names}", above[-1])
        marked = next((name for mark, name in _MARKS.items() if content.startswith(mark)), None)
        declared = found[1].decode() if (found := _CODING.match(content)) else "utf-8"
        try:
            return content.decode(marked or declared, errors="replace")
        except (LookupError, UnicodeError):
            raise UserError(f"'{declared}' is not an encoding of text", Location(path)) from None


def unset_hint(text: str) -> str | None:
    """As in pip, a variable that has no value is left as it is written."""
    names = sorted(set(VARIABLE.findall(text)))
    return f"the environment has no value for {' or '.join(names)}" if names else None


def _lines(text: str) -> Iterator[tuple[int, str, str]]:
    """Each logical line: its number, its text, and the comments between it and the next."""
    start, statement, comments, continued = 0, "", "", False
    for number, line in enumerate(text.splitlines(), 1):
        comment = _COMMENT.search(line)
        code = (line[: comment.start()] if comment else line).rstrip()
        if code and not continued:
            if statement:
                yield start, statement.strip(), comments
            start, statement, comments = number, "", ""
        # A hash needs no space before it, however its line is indented.
        statement += (" " if code.startswith("--") else "") + code.removesuffix("\\")
        comments += " " + comment[1] if comment else ""
        continued = code.endswith("\\")
    if statement:
        yield start, statement.strip(), comments


def _options(text: str, location: Location) -> list[Option]:
    # A file may have thousands of these, and shlex is slow.
    hashes = [Option("--hash", each) for each in _PLAIN_HASH.findall(text)]
    letters = "".join(f"{letter[1]}:" for letter in _LETTERS)
    try:
        found, rest = getopt.getopt(shlex.split(_PLAIN_HASH.sub("", text)), letters, list(_OPTIONS))
    except ValueError as error:
        raise UserError(f"cannot split the options of this line: {str(error).lower()}", location) from None
    except getopt.GetoptError as error:
        names, hint = [f"--{name.rstrip('=')}" for name in _OPTIONS], None
        if not any(name.startswith(f"--{error.opt}") for name in names) and f"-{error.opt}" not in _LETTERS:
            elsewhere = "pip's other options go in extra_pip_args"
            hint = (
                f"{near} If not, {elsewhere}"
                if (near := did_you_mean(f"--{error.opt}", names))
                else elsewhere
            )
        raise UserError(f"this is not a line of a requirements file: {error}", location, hint) from None
    if rest:
        hint = "a requirement starts its line, and the names in a list have only commas between them"
        raise UserError(f"'{rest[0]}' belongs to no option, and pip would pass over it", location, hint)
    return [*(Option(_LONG_NAMES.get(name, name), value) for name, value in found), *hashes]
