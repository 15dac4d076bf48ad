"""Turns an override or a repository rule into a full description of the folder that it makes."""

import base64
import binascii
import hashlib
import os
import re
from collections.abc import Callable
from typing import NamedTuple, TypeVar

from pybuild.errors import UserError, did_you_mean
from pybuild.modules.declarations import Call

_T = TypeVar("_T")


class Download(NamedTuple):
    """One file. `checksum` is `algorithm-hex`, or empty if none was stated."""

    urls: tuple[str, ...]
    checksum: str


class Archive(NamedTuple):
    download: Download
    format: str


class SingleFile(NamedTuple):
    download: Download
    path: str
    executable: bool


class Checkout(NamedTuple):
    remote: str
    revision: str
    submodules: bool


class Folder(NamedTuple):
    """A local folder, shown through links so that files can be added beside its own."""

    path: str


class Patch(NamedTuple):
    name: str
    text: bytes
    arguments: tuple[str, ...]


class Recipe(NamedTuple):
    """The steps, in the order of the fields. Equal recipes make equal folders."""

    source: Archive | SingleFile | Checkout | Folder
    strip_prefix: str = ""
    add_prefix: str = ""
    files: tuple[tuple[str, bytes], ...] = ()
    patches: tuple[Patch, ...] = ()
    commands: tuple[str, ...] = ()


def checksum_of_integrity(integrity: str) -> str:
    """Converts a Subresource Integrity string, `algorithm-base64`."""
    algorithm, _, encoded = integrity.partition("-")
    try:
        digest = base64.b64decode(encoded, validate=True)
    except (binascii.Error, ValueError):
        digest = b""
    if algorithm not in ("sha256", "sha384", "sha512") or len(digest) != hashlib.new(algorithm).digest_size:
        raise UserError(f"the integrity '{integrity}' is not sha256-, sha384- or sha512- and a base64 digest")
    return f"{algorithm}-{digest.hex()}"


class Attributes:
    """A call's attributes. Each is taken once, and any that nothing took is an error."""

    def __init__(self, call: Call, file_of_label: Callable[[str], bytes]) -> None:
        self._function = call.function
        self._left = {name: value for name, value in call.attributes.items() if value is not None}
        self._known: list[str] = []
        self._file_of_label = file_of_label

    def take(self, name: str, default: _T) -> _T:
        self._known.append(name)
        value = self._left.pop(name, default)
        if not isinstance(value, type(default)):
            raise UserError(f"'{name}' of {self._function} must be of type {type(default).__name__}")
        return value

    def required(self, name: str) -> str:
        if not (value := self.take(name, "")):
            raise UserError(f"{self._function} needs '{name}'")
        return value

    def strings(self, name: str) -> tuple[str, ...]:
        self._known.append(name)
        values = self._left.pop(name, ())
        if name == "urls" and isinstance(values, str):
            return (values,)
        if not isinstance(values, list | tuple) or not all(isinstance(value, str) for value in values):
            raise UserError(f"'{name}' of {self._function} must be a list of strings")
        return tuple(values)

    def skip(self, *names: str) -> None:
        """Accepts attributes that cannot change the folder on this system."""
        for name in names:
            self._left.pop(name, None)

    def finish(self) -> None:
        for name in self._left:
            raise UserError(
                f"the attribute '{name}' of {self._function} is not supported",
                hint=did_you_mean(name, self._known),
            )

    def download(self) -> Download:
        urls = tuple(filter(None, (self.take("url", ""), *self.strings("urls"))))
        if not urls:
            raise UserError(f"{self._function} needs 'url' or 'urls'")
        self.skip("canonical_id")
        sha256, integrity = self.take("sha256", ""), self.take("integrity", "")
        if sha256 and integrity:
            raise UserError("give 'sha256' or 'integrity', not both")
        if sha256 and not re.fullmatch(r"[0-9a-fA-F]{64}", sha256):
            raise UserError(f"the sha256 '{sha256}' is not 64 hexadecimal digits")
        return Download(
            urls, f"sha256-{sha256.lower()}" if sha256 else integrity and checksum_of_integrity(integrity)
        )

    def patches(self) -> tuple[Patch, ...]:
        if self.take("patch_tool", "") not in ("", "patch"):
            raise UserError("a 'patch_tool' other than 'patch' is not supported")
        arguments = (f"-p{self.take('patch_strip', 0)}", *self.strings("patch_args"))
        return tuple(Patch(label, self._file_of_label(label), arguments) for label in self.strings("patches"))

    def commands(self) -> tuple[str, ...]:
        self.skip("patch_cmds_win")
        return self.strings("patch_cmds")

    def build_file(self) -> tuple[tuple[str, bytes], ...]:
        self.skip("workspace_file", "workspace_file_content")
        label, content = self.take("build_file", ""), self.take("build_file_content", "")
        if label and content:
            raise UserError("give 'build_file' or 'build_file_content', not both")
        if not label and not content:
            return ()
        return (("BUILD.bazel", self._file_of_label(label) if label else content.encode()),)


def recipe_of(call: Call, workspace: str, file_of_label: Callable[[str], bytes]) -> Recipe:
    attributes = Attributes(call, file_of_label)
    if call.function == "http_file":
        recipe = _single_file(attributes)
    elif call.function in ("local_path_override", "local_repository", "new_local_repository"):
        folder = Folder(os.path.normpath(os.path.join(workspace, attributes.required("path"))))
        recipe = Recipe(folder, files=attributes.build_file() if call.function.startswith("new_") else ())
    else:
        is_git = "git_" in call.function
        recipe = Recipe(
            _checkout(attributes) if is_git else Archive(attributes.download(), attributes.take("type", "")),
            attributes.take("strip_prefix", ""),
            attributes.take("add_prefix", ""),
            attributes.build_file(),
            attributes.patches(),
            attributes.commands(),
        )
    attributes.finish()
    return recipe


def _single_file(attributes: Attributes) -> Recipe:
    path = attributes.take("downloaded_file_path", "downloaded")
    build = f'filegroup(name = "file", srcs = [{path!r}], visibility = ["//visibility:public"])\n'
    if path in ("BUILD", "BUILD.bazel"):
        raise UserError(f"'downloaded_file_path' cannot be {path}")
    source = SingleFile(attributes.download(), path, attributes.take("executable", False))
    return Recipe(source, add_prefix="file", files=(("file/BUILD.bazel", build.encode()),))


def _checkout(attributes: Attributes) -> Checkout:
    attributes.skip("shallow_since", "verbose")
    prefixes = {"commit": "", "tag": "refs/tags/", "branch": "refs/heads/"}
    revisions = [prefix + value for name, prefix in prefixes.items() if (value := attributes.take(name, ""))]
    if len(revisions) != 1:
        raise UserError("give exactly one of 'commit', 'tag' and 'branch'")
    submodules = attributes.take("init_submodules", False) | attributes.take(
        "recursive_init_submodules", False
    )
    return Checkout(attributes.required("remote"), revisions[0], submodules)
