"""The text files of a wheel's .dist-info folder."""

import itertools
import os
import re
from collections.abc import Iterator
from typing import Any

from mistake import Mistake
from packaging.metadata import ExceptionGroup, Metadata
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

_CONTENT_TYPES = {".md": "text/markdown", ".rst": "text/x-rst"}
_PLAIN_FIELDS = {
    "summary": "Summary",
    "homepage": "Home-page",
    "author": "Author",
    "author_email": "Author-email",
    "license": "License",
    "python_requires": "Requires-Python",
}


def _text_of(path: str) -> str:
    try:
        with open(path, encoding="utf-8-sig") as file:
            return file.read()
    except UnicodeDecodeError as error:
        raise Mistake(f"{path} is not UTF-8: {error}") from None


def _requirements_in(path: str) -> list[str]:
    lines = (re.sub(r"(^|\s)#.*", "", line).strip() for line in _text_of(path).splitlines())
    return [line for line in lines if line]


def _requirement(text: str, extra: str = "") -> str:
    try:
        requirement = Requirement(text)
    except InvalidRequirement as error:
        raise Mistake(f"'{text}' is not a requirement: {error}") from None
    if not extra:
        return str(requirement)
    marker, requirement.marker = requirement.marker, None
    return f"{requirement} ; " + (f"({marker}) and " if marker else "") + f'extra == "{extra}"'


def _version(wheel: dict[str, Any]) -> str:
    try:
        version = str(Version(wheel["version"]))
    except InvalidVersion:
        version = ""
    if not version or not wheel["stem"].endswith(f"-{version}"):
        raise Mistake(f"version: '{wheel['version']}' is not a version as PEP 440 defines one")
    return version


def _fields(wheel: dict[str, Any]) -> Iterator[tuple[str, str]]:
    yield "Metadata-Version", "2.1"
    yield "Name", wheel["distribution"]
    yield "Version", _version(wheel)
    yield from ((field, wheel[name]) for name, field in _PLAIN_FIELDS.items() if wheel[name])
    yield from (("Project-URL", f"{label}, {url}") for label, url in sorted(wheel["project_urls"].items()))
    yield from (("Classifier", classifier) for classifier in wheel["classifiers"])
    if path := wheel["description_file"]:
        by_extension = _CONTENT_TYPES.get(os.path.splitext(path)[1], "text/plain")
        yield "Description-Content-Type", wheel["description_content_type"] or by_extension
    for text in _requirements_in(wheel["requires_file"]) if wheel["requires_file"] else wheel["requires"]:
        yield "Requires-Dist", _requirement(text)
    extras: dict[str, list[str]] = dict(wheel["extra_requires"])
    for extra, path in wheel["extra_requires_files"]:
        extras[extra] = extras.get(extra, []) + _requirements_in(path)
    for extra, texts in sorted(extras.items()):
        yield "Provides-Extra", canonicalize_name(extra)
        yield from (("Requires-Dist", _requirement(text, canonicalize_name(extra))) for text in texts)


def metadata(wheel: dict[str, Any]) -> str:
    # A further line of a value is indented, so that it cannot pass for a field.
    text = "".join(
        f"{name}: " + "\n        ".join(value.splitlines()) + "\n" for name, value in _fields(wheel)
    )
    text += "\n" + (_text_of(wheel["description_file"]) if wheel["description_file"] else "")
    try:
        Metadata.from_email(text)
    except ExceptionGroup as group:
        raise Mistake("; ".join(map(str, group.exceptions))) from None
    return text


def left_out(wheel: dict[str, Any]) -> Iterator[str]:
    """Tells of each installed package that the wheel's modules import and its metadata does not ask for."""
    required = {
        canonicalize_name(Requirement(text).name)
        for field, text in _fields(wheel)
        if field == "Requires-Dist"
    }
    for title, distributions in wheel["installed"]:
        names = [canonicalize_name(name) for name in (*distributions, title.rpartition("/")[2])]
        if required.isdisjoint(names):
            fix = f'add "{names[0]}" to requires' if distributions else "pip has no name for it"
            if names == ["mlir-python-bindings"]:
                fix = "mlir_python_package makes a copy of it that a wheel can hold"
            yield f"{wheel['label']} needs {title}, and neither holds nor requires it: {fix}"


def wheel_file(tags: list[str], is_pure: bool) -> str:
    lines = ["Wheel-Version: 1.0", "Generator: pybuild", f"Root-Is-Purelib: {str(is_pure).lower()}"]
    lines += (f"Tag: {'-'.join(tag)}" for tag in itertools.product(*(part.split(".") for part in tags)))
    return "".join(f"{line}\n" for line in lines)


def entry_points(groups: dict[str, list[str]]) -> str:
    return "\n".join("".join(f"{line}\n" for line in (f"[{name}]", *groups[name])) for name in sorted(groups))
