"""What `repository_ctx` and `module_ctx` have in common: paths, files, programs and downloads.

Whatever is read outside the context's own folder is read through the engine first, and so is recorded.
A label may have to be fetched, which starts a method again, so each finds its paths before it writes.
"""

import contextlib
import functools
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, wait
from typing import ClassVar

from pybuild.api.label import Label
from pybuild.errors import UserError
from pybuild.network.logins import basic_authorization
from pybuild.repositories.archives import archive, download
from pybuild.repositories.archives.recipe import Download, filled_pattern, stated_checksum
from pybuild.repositories.rules import programs
from pybuild.repositories.services import Services
from pybuild.starlark.host import Function, HostObject, Struct, struct

# Bazel's names for processors, where they are not the kernel's.
_ARCHITECTURES = {"x86_64": "amd64"}
# What Bazel gives for a program that ran out of time.
_TIMED_OUT = 256


class Path(HostObject):
    starlark_type = "path"
    fields = ("basename", "dirname", "exists", "is_dir", "realpath")
    methods = ("get_child", "readdir")

    def __init__(self, context: "Context", text: str) -> None:
        self._context = context
        self.text = text

    @property
    def basename(self) -> str:
        return os.path.basename(self.text)

    @property
    def dirname(self) -> "Path | None":
        return None if self.text == "/" else self._context.at(os.path.dirname(self.text))

    @property
    def exists(self) -> bool:
        self._context.note(self.text, self._context.files.kind)
        return os.path.exists(self.text)

    @property
    def is_dir(self) -> bool:
        return self.exists and os.path.isdir(self.text)

    @property
    def realpath(self) -> "Path":
        if not self.exists:
            raise UserError(f"{self.text} does not exist")
        return self._context.at(self._context.real_path(self.text))

    def get_child(self, *relative_paths: str) -> "Path":
        return self._context.at(os.path.join(self.text, *relative_paths))

    def readdir(self, *, watch: str = "auto") -> list["Path"]:
        self._context.note(self.text, self._context.files.listing, watch)
        with as_user_error():
            return [self.get_child(name) for name in sorted(os.listdir(self.text))]

    def handle_prefix(self) -> str:
        return f"P{self.text}"

    def starlark_str(self) -> str:
        return self.text

    def starlark_repr(self) -> str:
        return f'"{self.text}"'


Place = str | Label | Path


class PendingDownload(HostObject):
    starlark_type = "PendingDownload"
    methods = ("wait",)
    is_slow = True

    def __init__(self, result: Callable[[], Struct]) -> None:
        self._result = result

    def wait(self) -> Struct:
        return self._result()


class Context(HostObject):
    fields: ClassVar[tuple[str, ...]] = ("os",)
    methods: ClassVar[tuple[str, ...]] = (
        "download", "download_and_extract", "execute", "extract", "file", "getenv", "path", "read",
        "report_progress", "watch", "which",
    )  # fmt: skip
    is_slow = True

    def __init__(self, services: Services, subject: str, folder: str) -> None:
        self.files = services.files
        self._services = services
        self._subject = subject
        self._folder = folder
        # Starlark compares host objects by identity.
        self._paths: dict[str, Path] = {}
        self._downloads: list[Future[Struct]] = []
        self._shown: set[str] = set()

    def run(self, implementation: Function) -> None:
        try:
            self._services.interpreter.call(implementation, self)
            for started in self._downloads:
                self._services.downloader.result(started)
        finally:
            # Nothing may write in the folder once it has been given up.
            wait([started for started in self._downloads if not started.cancel()])
            for what in self._shown:
                self._services.events.fetching(what, 1, 1)

    def at(self, text: str) -> Path:
        text = os.path.normpath(text)
        if text not in self._paths:
            self._paths[text] = Path(self, text)
        return self._paths[text]

    def note(self, path: str, read: Callable[[str], object], watch: str = "auto") -> None:
        """Makes a look at `path` one of the things that were read."""
        if watch not in ("auto", "yes", "no"):
            raise UserError(f"'watch' must be 'auto', 'yes' or 'no', not '{watch}'")
        if watch != "no":
            real = os.path.realpath(path)
            if not self._holds(real):
                read(real if self._holds(path) else path)

    def real_path(self, path: str) -> str:
        return os.path.realpath(path) if self._holds(path) else self.files.real_path(path)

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
        return self.at(found) if found else None

    def path(self, path: Place) -> Path:
        return self.at(self._resolve(path))

    def read(self, path: Place, *, watch: str = "auto") -> str:
        try:
            return self._content(path, watch).decode("utf-8-sig")
        except UnicodeDecodeError:
            raise UserError(f"{self._resolve(path)} is not UTF-8 text") from None

    def watch(self, path: Place) -> None:
        place = self._resolve(path)
        self.note(place, self.files.kind)
        self.note(place, self.files.digest)

    def file(
        self, path: Place, content: str = "", executable: bool = True, legacy_utf8: bool = False
    ) -> None:
        self._write(self._own(path), content.encode(), executable)

    def report_progress(self, status: str = "") -> None:
        for what in self._shown:
            self._services.events.fetching(what, 1, 1)
        self._show(f"{self._subject}: {status}" if status else self._subject)

    def execute(
        self,
        arguments: list[Place],
        timeout: int = 600,
        environment: dict[str, str | None] | None = None,
        quiet: bool = True,
        working_directory: str = "",
    ) -> Struct:
        command = [word if isinstance(word, str) else self._resolve(word) for word in arguments]
        if not command:
            raise UserError("execute() needs a program")
        merged = {**programs.inherited(self._services.environment()), **(environment or {})}
        variables = {name: value for name, value in merged.items() if value is not None}
        folder = self._resolve(working_directory)
        if not self._shown:
            self._show(self._subject)
        try:
            os.makedirs(folder, exist_ok=True)
            done = programs.run(command, folder, variables, self._services.downloader.check_wanted, timeout)
        except (OSError, ValueError) as error:
            return struct(return_code=1, stdout="", stderr=f"cannot run {command[0]}: {error}")
        stdout, stderr = done.stdout.decode(errors="replace"), done.stderr.decode(errors="replace")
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
        auth: dict[str, dict[str, str]] | None = None,
        headers: dict[str, str | list[str]] | None = None,
        *,
        integrity: str = "",
        block: bool = True,
    ) -> Struct | PendingDownload:
        destination = self._own(output)

        def place(file: str) -> None:
            _make_way(destination)
            os.chmod(shutil.copyfile(file, destination), 0o755 if executable else 0o644)

        wanted = self._download_of(url, stated_checksum(sha256, integrity), auth, headers)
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
        auth: dict[str, dict[str, str]] | None = None,
        headers: dict[str, str | list[str]] | None = None,
        *,
        integrity: str = "",
        rename_files: dict[str, str] | None = None,
        stripPrefix: str = "",
    ) -> Struct:
        unpack = functools.partial(
            self._unpack, self._own(output), type, strip_prefix or stripPrefix, rename_files
        )
        wanted = self._download_of(url, stated_checksum(sha256, integrity), auth, headers)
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
        file, destination = self._resolve(archive, watch_archive), self._own(output)
        self.note(file, self.files.digest, watch_archive)
        with as_user_error():
            self._unpack(destination, type, strip_prefix or stripPrefix, rename_files, file)

    def _download_of(
        self,
        url: str | list[str],
        checksum: str,
        auth: Mapping[str, Mapping[str, str]] | None,
        headers: Mapping[str, str | list[str]] | None,
    ) -> Download:
        urls = (url,) if isinstance(url, str) else tuple(url)
        if not urls:
            raise UserError("a download needs a URL")
        common = {
            name: text if isinstance(text, str) else ", ".join(text) for name, text in (headers or {}).items()
        }
        wanted = Download(urls, checksum, {each: common | _login((auth or {}).get(each)) for each in urls})
        for path in () if checksum else wanted.local_paths():
            self.note(path, self.files.digest)
        return wanted

    def _start(self, wanted: Download, use: Callable[[str], None], allow_fail: bool) -> PendingDownload:
        downloader, events = self._services.downloader, self._services.events
        cache = os.path.join(self._services.options.cache_dir, "downloads")
        what = f"{self._subject}: {wanted.urls[0].partition('?')[0].rpartition('/')[2]}"

        def work() -> Struct:
            with as_user_error():
                events.fetching(what, 0, 0)
                try:
                    file = downloader.obtain(wanted, cache, functools.partial(events.fetching, what))
                except UserError as error:
                    # The rule would keep its answer to this failure after the flag has gone.
                    if allow_fail and downloader.is_allowed:
                        return struct(success=False, error=error.message)
                    raise
                finally:
                    events.fetching(what, 1, 1)
                use(file)
                stated = os.path.basename(file)
                sha256 = stated if stated.startswith("sha256-") else download.checksum(file, "sha256")
                return struct(
                    success=True,
                    sha256=sha256.removeprefix("sha256-"),
                    integrity=download.integrity(stated),
                    size_bytes=os.path.getsize(file),
                )

        self._downloads.append(downloader.in_background(work))
        return PendingDownload(functools.partial(downloader.result, self._downloads[-1]))

    def _unpack(
        self, destination: str, format: str, prefix: str, renames: Mapping[str, str] | None, file: str
    ) -> None:
        # A link that is written to is replaced, but one that is unpacked into would be followed.
        self._own(os.path.join(destination, "*"))
        with tempfile.TemporaryDirectory(dir=os.path.dirname(self._folder)) as scratch:
            archive.unpack(file, format, scratch, self._services.downloader.check_wanted)
            for old, new in (renames or {}).items():
                if os.path.lexists(source := archive.inside(scratch, old)):
                    os.replace(source, archive.create(scratch, new))
            kept = archive.stripped(scratch, prefix)
            inner = os.path.relpath(destination, self._folder)
            links = [os.path.join(inner, link) for link in archive.links_in(kept)]
            archive.merge(kept, destination)
        for problem in archive.drop_outward_links(links, self._folder):
            self._services.events.warning(f"in {self._subject}, {problem}")

    def _show(self, what: str) -> None:
        self._shown.add(what)
        self._services.events.fetching(what, 0, 0)

    def _resolve(self, place: Place, watch: str = "auto") -> str:
        if isinstance(place, Label):
            path = self._services.path(place)
            # It may be on its way to a program, and nobody can tell what that reads.
            self.note(path, self.files.digest, watch)
            return path
        if isinstance(place, str) and "\0" in place:
            raise UserError("a path cannot hold a NUL character")
        return place.text if isinstance(place, Path) else os.path.normpath(os.path.join(self._folder, place))

    def _holds(self, path: str) -> bool:
        return path == self._folder or path.startswith(self._folder + "/")

    def _own(self, place: Place) -> str:
        """A path that may be written."""
        path = self._resolve(place)
        if not self._holds(path):
            raise UserError(f"cannot write {path}: it is outside the folder of {self._subject}")
        if path != self._folder and not self._holds(os.path.realpath(os.path.dirname(path))):
            raise UserError(
                f"cannot write {path}: a link on the way leads out of the folder of {self._subject}"
            )
        return path

    def _content(self, place: Place, watch: str) -> bytes:
        path = self._resolve(place, watch)
        self.note(path, self.files.digest, watch)
        with as_user_error(), open(path, "rb") as file:
            return file.read()

    def _write(self, path: str, content: bytes, executable: bool) -> None:
        with as_user_error():
            _make_way(path)
            with open(path, "xb") as file:
                file.write(content)
            os.chmod(path, 0o755 if executable else 0o644)


def _make_way(path: str) -> None:
    archive.create(*os.path.split(path))


def _login(auth: Mapping[str, str] | None) -> dict[str, str]:
    if not auth:
        return {}
    login, password = auth.get("login", ""), auth.get("password", "")
    if auth.get("type") == "basic":
        return {"Authorization": basic_authorization(login, password)}
    if auth.get("type") == "pattern" and "pattern" in auth:
        return {"Authorization": filled_pattern(auth["pattern"], login, password)}
    raise UserError("an entry of 'auth' must have the type 'basic', or the type 'pattern' and a pattern")


@contextlib.contextmanager
def as_user_error() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UserError(f"{error.filename}: {error.strerror}" if error.filename else str(error)) from None
