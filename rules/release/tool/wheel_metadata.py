"""The text files of a wheel's .dist-info folder."""

import os
import re
from collections.abc import Iterator
from typing import Any

from mistake import Mistake
from packaging.markers import Marker
from packaging.metadata import ExceptionGroup, Metadata, RFC822Message
from packaging.requirements import InvalidRequirement, Requirement
from packaging.tags import parse_tag
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

_CONTENT_TYPES = {".md": "text/markdown", ".rst": "text/x-rst"}
# Attributes, by their names in the metadata.
_PLAIN_FIELDS = {
    "name": "distribution",
    "summary": "summary",
    "home_page": "homepage",
    "author": "author",
    "author_email": "author_email",
    "license": "license",
    "requires_python": "python_requires",
    "classifiers": "classifiers",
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
    if extra:
        own = f"({requirement.marker}) and " if requirement.marker else ""
        requirement.marker = Marker(f'{own}extra == "{extra}"')
    return str(requirement)


def _version(wheel: dict[str, Any]) -> str:
    try:
        version = str(Version(wheel["version"]))
    except InvalidVersion:
        version = ""
    if not version or not wheel["stem"].endswith(f"-{version}"):
        raise Mistake(f"version: '{wheel['version']}' is not a version as PEP 440 defines one")
    return version


def metadata(wheel: dict[str, Any]) -> Metadata:
    fields = {field: wheel[name] for field, name in _PLAIN_FIELDS.items() if wheel[name]}
    fields |= {"metadata_version": "2.1", "version": _version(wheel)}
    fields["project_urls"] = dict(sorted(wheel["project_urls"].items()))
    if path := wheel["description_file"]:
        by_extension = _CONTENT_TYPES.get(os.path.splitext(path)[1], "text/plain")
        fields["description_content_type"] = wheel["description_content_type"] or by_extension
        fields["description"] = _text_of(path)
    extras: dict[str, list[str]] = dict(wheel["extra_requires"])
    for extra, path in wheel["extra_requires_files"]:
        extras[extra] = extras.get(extra, []) + _requirements_in(path)
    always = _requirements_in(wheel["requires_file"]) if wheel["requires_file"] else wheel["requires"]
    fields["provides_extra"] = sorted(extras)
    try:
        # The extras are checked before they are put into markers.
        Metadata.from_raw(fields)
        fields["requires_dist"] = [
            _requirement(text, extra)
            for extra, texts in sorted({"": always, **extras}.items())
            for text in texts
        ]
        return Metadata.from_raw(fields)
    except ExceptionGroup as group:
        raise Mistake("; ".join(map(str, group.exceptions))) from None


def metadata_file(described: Metadata) -> str:
    """The library writes the names of fields in lower case, which not every reader takes."""
    written, message = described.as_rfc822(), RFC822Message()
    for name, value in written.raw_items():
        message.set_raw(name.title(), value)
    message.set_payload(written.get_payload())
    return str(message)


def left_out(wheel: dict[str, Any], described: Metadata) -> Iterator[str]:
    """Tells of each installed package that the wheel's modules import and its metadata does not ask for."""
    required = {canonicalize_name(each.name) for each in described.requires_dist}
    for title, distributions in wheel["installed"]:
        names = [canonicalize_name(name) for name in (*distributions, title.rpartition("/")[2])]
        if required.isdisjoint(names):
            fix = f'add "{names[0]}" to requires' if distributions else "pip has no name for it"
            if names == ["mlir-python-bindings"]:
                fix = "mlir_python_package makes a copy of it that a wheel can hold"
            yield f"{wheel['label']} needs {title}, and neither holds nor requires it: {fix}"


def wheel_file(tags: list[str], is_pure: bool) -> str:
    message = RFC822Message()
    message["Wheel-Version"], message["Generator"] = "1.0", "pybuild"
    message["Root-Is-Purelib"] = str(is_pure).lower()
    for tag in sorted(map(str, parse_tag("-".join(tags)))):
        message["Tag"] = tag
    return str(message)


def entry_points(groups: dict[str, list[str]]) -> str:
    return "\n".join("".join(f"{line}\n" for line in (f"[{name}]", *groups[name])) for name in sorted(groups))
