"""Reads Bazel registries, which are folders of `modules/<name>/<version>/`, local or behind a URL."""

import base64
import contextlib
import functools
import hashlib
import io
import itertools
import json
import os
import pickle
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar, cast
from urllib.parse import quote, unquote

from pybuild import __version__
from pybuild.errors import UserError
from pybuild.repositories.archives.logins import without_logins
from pybuild.repositories.archives.recipe import (
    AddedFile,
    Archive,
    Checkout,
    Download,
    Folder,
    Patch,
    Recipe,
    checksum_of_integrity,
)
from pybuild.repositories.modules.declarations import Module
from pybuild.repositories.modules.module_file import evaluate_module
from pybuild.repositories.services import Services
from pybuild.store.buckets import Bucket
from pybuild.store.cache_entry import decode_data, encode_data
from pybuild.store.materialize import WrongContent, write_whole

_T = TypeVar("_T")
_FORMAT = 2
# It changes with the classes of declarations.py.
_MODULE_FORMAT = 1
# Notes that a registry lacks a file: which a later registry has, and which none may have.
_ABSENT = ".absent"
_MISSED = ".missed"
_REMOTE = ("https://", "http://")


class Entry(NamedTuple):
    """One version of a module in one registry."""

    registry: str
    folder: str
    module_file: bytes

    def __str__(self) -> str:
        return without_logins(f"{self.folder}/MODULE.bazel")


class Registries:
    def __init__(self, services: Services) -> None:
        self._services = services

    def ask_ahead(self, wanted: list[tuple[str, str, tuple[str, ...]]], once: bool) -> None:
        """Gets the module files of several names and versions side by side, so that `find` need not wait."""
        remote = [
            (name, version, tuple(itertools.takewhile(lambda url: url.startswith(_REMOTE), registries)))
            for name, version, registries in wanted
        ]
        if len(remote := [entry for entry in remote if all(entry)]) > 1:
            downloader = self._services.fetching.downloader
            finds = [functools.partial(self.find, *each, once) for each in remote]
            for future in [downloader.in_background(find) for find in finds]:
                with contextlib.suppress(UserError):
                    downloader.result(future)

    def reason_yanked(self, entry: Entry) -> str | None:
        """Why the registry has withdrawn this version, as it stood when it was first asked."""
        module, _, version = entry.folder.rpartition("/")
        place = f"{module}/metadata.json"
        try:
            # It changes with each release, so each version has a copy of its own, or a note of its lack.
            content = self._get(place, f"{place}#{version}")
            if content is None and not place.startswith("/"):
                self._keep(self._cached(f"{place}#{version}"), b"{}")
            reason = json.loads(content or b"{}").get("yanked_versions", {}).get(version)
        except (UserError, ValueError, AttributeError):
            # Only a warning depends on it, and a build from the cache must work with no network.
            return None
        return None if reason is None else str(reason)

    def find(self, name: str, version: str, registries: tuple[str, ...], once: bool) -> Entry | None:
        """The entry of the first registry that has it. With `once`, one that lacked it is not asked again."""
        remote = []
        for registry in map(self._normalized, registries):
            folder = f"{registry}/modules/{name}/{version}"
            if not registry.startswith("/"):
                remote.append(f"{folder}/MODULE.bazel")
            if (source := self._get(f"{folder}/MODULE.bazel", once=once)) is not None:
                # Remembering who lacked it lets the next build run offline.
                for url in remote[: None if registry.startswith("/") else -1]:
                    self._keep(self._cached(url, _ABSENT), b"")
                return Entry(registry, folder, source)
        return None

    def module(self, entry: Entry) -> Module:
        """What an entry's module file says. A graph has hundreds, so each is evaluated once and kept."""
        digest = hashlib.sha256(entry.module_file).hexdigest()
        path = self._cached(f"{_MODULE_FORMAT} {__version__} {entry} {digest}")
        if kept := self._kept(path):
            return cast(Module, pickle.loads(kept))
        module = evaluate_module(entry.module_file, str(entry), None, self._services.files.read, root=False)
        self._keep(path, pickle.dumps(module))
        return module

    def recipe(self, entry: Entry) -> Recipe:
        return self._from_source(entry, self._recipe)

    def rule(self, entry: Entry) -> tuple[str, dict[str, object]]:
        """The repository rule that stands for an entry in Bazel, and its attributes."""
        return self._from_source(entry, self._rule)

    def _from_source(self, entry: Entry, read: Callable[[Entry, Any], _T]) -> _T:
        try:
            return read(entry, json.loads(self._required(f"{entry.folder}/source.json")))
        except KeyError as error:
            raise UserError(f"{entry.folder}/source.json lacks {error}") from None
        except (ValueError, TypeError, AttributeError) as error:
            raise UserError(f"{entry.folder}/source.json is malformed: {error}") from None

    def _rule(self, entry: Entry, fields: Any) -> tuple[str, dict[str, object]]:
        source = self._recipe(entry, {**fields, "patches": {}, "overlay": {}}).source
        if isinstance(source, Folder):
            return "local_repository", {"path": source.path}
        folder = f"file://{entry.folder}" if entry.folder.startswith("/") else entry.folder
        patches, overlay = fields.get("patches", {}), fields.get("overlay", {})
        remote_patches = {f"{folder}/patches/{name}": integrity for name, integrity in patches.items()}
        if not isinstance(source, Archive):
            given = {name: value for name, value in fields.items() if name not in ("type", "patches")}
            return "git_repository", given | ({"remote_patches": remote_patches} if patches else {})
        digest = base64.b64encode(hashlib.sha256(entry.module_file).digest()).decode()
        return "http_archive", {
            "urls": source.download.urls,
            "integrity": fields["integrity"],
            "strip_prefix": fields.get("strip_prefix", ""),
            "remote_patches": remote_patches,
            "remote_file_urls": {name: [f"{folder}/overlay/{name}"] for name in overlay},
            "remote_file_integrity": overlay,
            "remote_module_file_urls": [f"{folder}/MODULE.bazel"],
            "remote_module_file_integrity": f"sha256-{digest}",
            "remote_patch_strip": fields.get("patch_strip", 0),
            "type": source.format or None,
        }

    def _recipe(self, entry: Entry, fields: Any) -> Recipe:
        kind = fields.get("type", "archive")
        source: Archive | Checkout
        if kind == "local_path":
            if not entry.registry.startswith("/"):
                raise UserError("only a local registry can hold a module of type 'local_path'")
            settings = json.loads(self._get(f"{entry.registry}/bazel_registry.json") or b"{}")
            path = os.path.join(entry.registry, settings.get("module_base_path", ""), fields["path"])
            return Recipe(Folder(os.path.normpath(path)))
        if kind == "git_repository":
            revision = fields.get("commit") or "refs/tags/" + fields["tag"]
            source = Checkout(str(fields["remote"]), str(revision), bool(fields.get("init_submodules")))
        elif kind == "archive":
            urls = tuple(map(str, [fields["url"], *fields.get("mirror_urls", ())]))
            download = Download(urls, checksum_of_integrity(fields["integrity"]))
            source = Archive(download, fields.get("archive_type", ""))
        else:
            raise UserError(f"the type '{kind}' in {entry.folder}/source.json is not supported")
        strip = (f"-p{int(fields.get('patch_strip', 0))}",)
        return Recipe(
            source,
            str(fields.get("strip_prefix") or ""),
            files=tuple(AddedFile(*file, executable=True) for file in self._listed(entry, fields, "overlay")),
            patches=tuple(Patch(name, text, strip) for name, text in self._listed(entry, fields, "patches")),
        )

    def _listed(self, entry: Entry, fields: Any, folder: str) -> tuple[tuple[str, bytes], ...]:
        """The verified files that source.json lists under `folder`."""
        files = []
        for name, integrity in fields.get(folder, {}).items():
            place = f"{entry.folder}/{folder}/{name if entry.folder.startswith('/') else quote(name)}"
            content = self._required(place)
            algorithm, _, digits = checksum_of_integrity(integrity).partition("-")
            if hashlib.new(algorithm, content).hexdigest() != digits:
                if not place.startswith("/"):
                    os.unlink(self._cached(place))
                raise UserError(f"{place} does not have the checksum {integrity}")
            files.append((name, content))
        return tuple(files)

    def _normalized(self, registry: str) -> str:
        """A URL, or an absolute path."""
        if registry.startswith(_REMOTE):
            return registry.rstrip("/")
        if registry.startswith("file://"):
            registry = unquote(registry.removeprefix("file://"))
        workspace = self._services.workspace
        path = os.path.normpath(os.path.join(workspace, registry.replace("%workspace%", workspace)))
        if not os.path.isdir(path):
            raise UserError(f"the registry {registry} is neither a folder nor an http or https URL")
        return path

    def _required(self, place: str) -> bytes:
        if (content := self._get(place)) is None:
            raise UserError(f"the registry has no {place}")
        return content

    def _get(self, place: str, kept_as: str = "", once: bool = False) -> bytes | None:
        if place.startswith("/"):
            return self._services.files.read(place)
        # A published version never changes, so it is asked for once.
        cached = self._cached(kept_as or place)
        if (kept := self._kept(cached)) is not None:
            return kept
        notes = (_ABSENT, _MISSED) if once else (_ABSENT,)
        if any(os.path.exists(self._cached(kept_as or place, note)) for note in notes):
            return None
        # A file that was asked for before should not cost the import of an HTTP client.
        from pybuild.network.web import NotFound

        content = io.BytesIO()
        try:
            self._services.fetching.downloader.copy(place, content)
        except NotFound:
            self._keep(cached + _MISSED, b"")
            return None
        self._keep(cached, content.getvalue())
        return content.getvalue()

    def _cached(self, url: str, suffix: str = "") -> str:
        name = hashlib.sha256(f"{_FORMAT} {url}".encode()).hexdigest()
        path = f"{self._services.fetching.folder(Bucket.REGISTRIES)}/{name}{suffix}"
        # `pybuild cache gc` goes by the time of the last use.
        with contextlib.suppress(OSError):
            os.utime(path)
        return path

    def _keep(self, path: str, content: bytes) -> None:
        write_whole(path, encode_data(os.path.basename(path), content))

    def _kept(self, path: str) -> bytes | None:
        """None also if it has changed since."""
        with contextlib.suppress(OSError, WrongContent), open(path, "rb") as file:
            return decode_data(os.path.basename(path), file.read())
        return None
