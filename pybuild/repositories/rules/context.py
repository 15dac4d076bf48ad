"""What `repository_ctx` and `module_ctx` have in common.

A label may have to be fetched, which starts a method again, so each finds its paths before it writes.
"""

import contextlib
import functools
import os
import time
from collections.abc import Callable
from typing import ClassVar

from pybuild import programs
from pybuild.api.repository_rule import Declaring, declaring
from pybuild.errors import UserError
from pybuild.repositories.archives.recipe import Download, stated_checksum
from pybuild.repositories.rules.downloads import Auth, Headers, PendingDownload, download_of
from pybuild.repositories.rules.folder import Folder
from pybuild.repositories.rules.paths import Path, Paths, Place, Siblings
from pybuild.repositories.services import Services
from pybuild.starlark.host import Function, HostObject
from pybuild.starlark.strings import from_bytes, to_bytes
from pybuild.starlark.values import Struct, struct

# Bazel's names for processors, where they are not the kernel's.
_ARCHITECTURES = {"x86_64": "amd64"}
# What Bazel gives for a program that ran out of time.
_TIMED_OUT = 256


class Context(HostObject):
    fields: ClassVar[tuple[str, ...]] = ("os",)
    methods: ClassVar[tuple[str, ...]] = (
        "download", "download_and_extract", "execute", "extract", "file", "getenv", "path", "read",
        "report_progress", "watch", "which",
    )  # fmt: skip
    is_slow = True

    def __init__(
        self, services: Services, subject: str, folder: str, siblings: Siblings | None = None
    ) -> None:
        self._services = services
        self._subject = subject
        self._folder = Folder(folder, subject)
        self._paths = Paths(self._folder, services.files, services.path, siblings)
        self._downloads: list[PendingDownload] = []
        # What ends with the run.
        self._job = contextlib.ExitStack()
        # The line of progress, if there is one.
        self._shown = ""

    def run(
        self, implementation: Function, environ: tuple[str, ...], receiver: Declaring | None = None
    ) -> None:
        """`receiver` takes the calls of repository rules."""
        for variable in environ:
            self._services.variable(variable)
        with self._job:
            self._job.callback(declaring.reset, declaring.set(receiver))
            self._job.callback(self._show, "")
            self._services.interpreter.call(implementation, self)
            for pending in self._downloads:
                pending.wait()
            # Sealing it would change what it leads to.
            if os.path.islink(self._folder.path):
                raise UserError(
                    "a program has put a link in the place of the folder", hint='use symlink(path, "")'
                )

    @property
    def os(self) -> Struct:
        machine = os.uname().machine
        environ = self._services.environment()
        return struct(name="linux", arch=_ARCHITECTURES.get(machine, machine), environ=environ)

    def getenv(self, name: str, default: str | None = None) -> str | None:
        value = self._services.variable(name)
        return default if value is None else value

    def which(self, program: str) -> Path | None:
        if not program or "/" in program:
            raise UserError(f"which() takes the name of a program, with no '/', not '{program}'")
        found = self._services.program(program)
        return self._paths.at(found) if found else None

    def path(self, path: Place) -> Path:
        return self._paths.find(path)

    def read(self, path: Place, *, watch: str = "auto") -> str:
        return from_bytes(self._paths.content(path, watch)).removeprefix("\ufeff")

    def watch(self, path: Place) -> None:
        self._paths.note(self._paths.to_read(path), self._services.files.kind)

    def file(
        self, path: Place, content: str = "", executable: bool = True, legacy_utf8: bool = False
    ) -> None:
        self._folder.write(self._own(path), to_bytes(content), executable)

    def report_progress(self, status: str = "") -> None:
        self._show(f"{self._subject}: {status}" if status else self._subject)

    def execute(
        self,
        arguments: list[Place],
        timeout: int = 600,
        environment: dict[str, str | None] | None = None,
        quiet: bool = True,
        working_directory: str = "",
    ) -> Struct:
        command = [word if isinstance(word, str) else self._paths.resolve(word) for word in arguments]
        if not command:
            raise UserError("execute() needs a program")
        merged = {**self._services.environment_of_programs(), **(environment or {})}
        variables = {name: value for name, value in merged.items() if value is not None}
        folder = self._paths.resolve(working_directory)
        if not self._shown:
            self._show(self._subject)
        started = time.time()
        try:
            if self._folder.holds(os.path.realpath(folder)):
                os.makedirs(os.path.realpath(folder), exist_ok=True)
            done = programs.run(command, cwd=folder, env=variables, timeout=timeout, job=self._job)
        except OSError as error:
            return struct(return_code=1, stdout="", stderr=f"cannot run {command[0]}: {error}")
        stdout, stderr = from_bytes(done.stdout), from_bytes(done.stderr)
        if self._folder.unlock_new(started) and "Permission denied" in stderr:
            self._services.events.warning(
                f"in {self._subject}, {command[0]} made read-only files and was denied something; "
                "to edit a copy of another repository in the same command, run chmod -R u+w on it first"
            )
        if not quiet and (stdout or stderr):
            self._services.events.warning(f"from {self._subject}:\n{(stdout + stderr).rstrip()}")
        if done.code is None:
            return struct(return_code=_TIMED_OUT, stdout=stdout, stderr=stderr + "Timed out")
        code = done.code if done.code >= 0 else 128 - done.code
        return struct(return_code=code, stdout=stdout, stderr=stderr)

    def download(
        self,
        url: str | list[str],
        output: Place = "",
        sha256: str = "",
        executable: bool = False,
        allow_fail: bool = False,
        canonical_id: str = "",
        auth: Auth = None,
        headers: Headers = None,
        *,
        integrity: str = "",
        block: bool = True,
    ) -> Struct | PendingDownload:
        destination = self._own(output)

        def place(file: str) -> None:
            with open(file, "rb") as content:
                self._folder.write(destination, content, executable)

        wanted = download_of(url, stated_checksum(sha256, integrity), auth, headers, canonical_id)
        pending = self._start(wanted, place, allow_fail)
        return pending.wait() if block else pending

    def download_and_extract(
        self,
        url: str | list[str],
        output: Place = "",
        sha256: str = "",
        type: str = "",
        strip_prefix: str = "",
        allow_fail: bool = False,
        canonical_id: str = "",
        auth: Auth = None,
        headers: Headers = None,
        *,
        integrity: str = "",
        rename_files: dict[str, str] | None = None,
        stripPrefix: str = "",
    ) -> Struct:
        unpack = functools.partial(
            self._unpack, self._own(output), type, strip_prefix or stripPrefix, rename_files
        )
        wanted = download_of(url, stated_checksum(sha256, integrity), auth, headers, canonical_id)
        return self._start(wanted, unpack, allow_fail).wait()

    def extract(
        self,
        archive: Place,
        output: Place = "",
        strip_prefix: str = "",
        *,
        rename_files: dict[str, str] | None = None,
        watch_archive: str = "auto",
        type: str = "",
        stripPrefix: str = "",
    ) -> None:
        file = self._paths.to_read(archive, watch_archive)
        self._unpack(self._own(output), type, strip_prefix or stripPrefix, rename_files, file)

    def _start(self, wanted: Download, use: Callable[[str], None], allow_fail: bool) -> PendingDownload:
        for path in () if wanted.checksum else wanted.local_paths():
            self._paths.note(path, self._services.files.digest)
        self._downloads.append(PendingDownload(self._services, self._subject, wanted, use, allow_fail))
        self._job.callback(self._downloads[-1].file.cancel)
        return self._downloads[-1]

    def _unpack(
        self, destination: str, format: str, prefix: str, renames: dict[str, str] | None, file: str
    ) -> None:
        check_wanted = self._services.fetching.downloader.check_wanted
        for problem in self._folder.unpack(file, destination, format, prefix, renames or {}, check_wanted):
            self._services.events.warning(f"in {self._subject}, {problem}")

    def _own(self, place: Place) -> str:
        return self._folder.own(self._paths.resolve(place))

    def _show(self, what: str) -> None:
        if self._shown:
            self._services.events.fetching(self._shown, 1, 1)
        if what:
            self._services.events.fetching(what, 0, 0)
        self._shown = what
