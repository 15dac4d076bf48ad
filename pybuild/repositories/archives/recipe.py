"""Turns an override or a repository rule into a full description of the folder that it makes."""

import base64
import binascii
import hashlib
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar
from urllib.parse import unquote, urlsplit

from pybuild.errors import UserError, did_you_mean
from pybuild.repositories.modules.declarations import Call
from pybuild.starlark.strings import to_bytes

_T = TypeVar("_T")


@dataclass(frozen=True)
class Download:
    """One file. `checksum` is `algorithm-hex`, or empty if none was stated."""

    urls: tuple[str, ...]
    checksum: str
    # For each URL. They may hold a login, which has no part in naming the result.
    headers: Mapping[str, Mapping[str, str]] = field(default_factory=dict, repr=False)
    # A kept copy will do only if it was downloaded under the same one. With "" any will.
    canonical_id: str = ""

    def local_paths(self) -> list[str]:
        return [unquote(urlsplit(url).path) for url in self.urls if url.startswith("file://")]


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
    # The names in it, once they have been read.
    entries: tuple[str, ...] = ()


class Patch(NamedTuple):
    name: str
    text: bytes
    # The first is -p and a number.
    arguments: tuple[str, ...]
    tool: str = ""


class AddedFile(NamedTuple):
    path: str
    content: bytes
    executable: bool = False


class Recipe(NamedTuple):
    """The steps, in the order of the fields. Equal recipes make equal folders."""

    source: Archive | SingleFile | Checkout | Folder
    strip_prefix: str = ""
    add_prefix: str = ""
    files: tuple[AddedFile, ...] = ()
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


def stated_checksum(sha256: str, integrity: str) -> str:
    """The checksum that one of the two attributes gives, or "" if neither does."""
    if sha256 and integrity:
        raise UserError("give 'sha256' or 'integrity', not both")
    if sha256 and not re.fullmatch(r"[0-9a-fA-F]{64}", sha256):
        raise UserError(f"the sha256 '{sha256}' is not 64 hexadecimal digits")
    return f"sha256-{sha256.lower()}" if sha256 else integrity and checksum_of_integrity(integrity)


def filled_pattern(pattern: str, login: str, password: str) -> str:
    """The Authorization header that an entry of `auth_patterns` stands for."""
    return pattern.replace("<login>", login).replace("<password>", password)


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
        checksum = stated_checksum(self.take("sha256", ""), self.take("integrity", ""))
        return Download(urls, checksum, self._logins(urls), self.take("canonical_id", ""))

    def _logins(self, urls: tuple[str, ...]) -> dict[str, dict[str, str]]:
        netrc, patterns = self.take("netrc", ""), self.take("auth_patterns", dict[str, str]())
        if not netrc and not patterns:
            return {}
        # Few rules name a login, and this is slow to import.
        from pybuild.network.logins import basic_authorization, netrc_login

        headers = {}
        for url in urls:
            host = urlsplit(url).hostname or ""
            if login := netrc_login(host, netrc):
                pattern = patterns.get(host)
                text = filled_pattern(pattern, *login) if pattern else basic_authorization(*login)
                headers[url] = {"Authorization": text}
        return headers

    def patches(self) -> tuple[Patch, ...]:
        if (tool := self.take("patch_tool", "")) not in ("", "patch"):
            raise UserError("a 'patch_tool' other than 'patch' is not supported")
        arguments = (f"-p{self.take('patch_strip', 0)}", *self.strings("patch_args"))
        labels = self.strings("patches")
        return tuple(Patch(label, self._file_of_label(label), arguments, tool) for label in labels)

    def commands(self) -> tuple[str, ...]:
        self.skip("patch_cmds_win")
        return self.strings("patch_cmds")

    def build_file(self) -> tuple[AddedFile, ...]:
        self.skip("workspace_file", "workspace_file_content")
        label, content = self.take("build_file", ""), self.take("build_file_content", "")
        if label and content:
            raise UserError("give 'build_file' or 'build_file_content', not both")
        if not label and not content:
            return ()
        return (AddedFile("BUILD.bazel", self._file_of_label(label) if label else to_bytes(content)),)

    def files(self) -> tuple[AddedFile, ...]:
        labels = self.take("files", dict[str, str]())
        return tuple(AddedFile(path, self._file_of_label(label)) for path, label in labels.items())


def recipe_of(call: Call, workspace: str, file_of_label: Callable[[str], bytes]) -> Recipe:
    attributes = Attributes(call, file_of_label)
    if call.function == "http_file":
        path = attributes.take("downloaded_file_path", "downloaded")
        recipe = _single_file(attributes, "file", path, ("file",))
    elif call.function == "http_jar":
        path = attributes.take("downloaded_file_name", "downloaded.jar")
        recipe = _single_file(attributes, "jar", path, ("file", "jar"))
    elif call.function in ("local_path_override", "local_repository", "new_local_repository"):
        folder = Folder(os.path.normpath(os.path.join(workspace, attributes.required("path"))))
        recipe = Recipe(folder, files=attributes.build_file() if call.function.startswith("new_") else ())
    else:
        is_git = "git_" in call.function
        recipe = Recipe(
            _checkout(attributes) if is_git else Archive(attributes.download(), attributes.take("type", "")),
            attributes.take("strip_prefix", ""),
            attributes.take("add_prefix", ""),
            attributes.files() + attributes.build_file(),
            attributes.patches(),
            attributes.commands(),
        )
    attributes.finish()
    return recipe


def _single_file(attributes: Attributes, package: str, path: str, targets: tuple[str, ...]) -> Recipe:
    if path in ("BUILD", "BUILD.bazel"):
        raise UserError(f"the downloaded file cannot be called {path}")
    build = "".join(
        f'filegroup(name = "{name}", srcs = [{path!r}], visibility = ["//visibility:public"])\n'
        for name in targets
    )
    source = SingleFile(attributes.download(), path, bool(attributes.take("executable", 0)))
    return Recipe(source, add_prefix=package, files=(AddedFile(f"{package}/BUILD.bazel", build.encode()),))


def _checkout(attributes: Attributes) -> Checkout:
    attributes.skip("shallow_since", "verbose")
    prefixes = {"commit": "", "tag": "refs/tags/", "branch": "refs/heads/"}
    revisions = [prefix + value for name, prefix in prefixes.items() if (value := attributes.take(name, ""))]
    if len(revisions) != 1:
        raise UserError("give exactly one of 'commit', 'tag' and 'branch'")
    submodules = [attributes.take(name, 0) for name in ("init_submodules", "recursive_init_submodules")]
    return Checkout(attributes.required("remote"), revisions[0], any(submodules))
