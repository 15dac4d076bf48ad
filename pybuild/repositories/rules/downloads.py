"""The downloads of one rule or extension, which may run side by side."""

import functools
import os
from collections.abc import Callable, Mapping
from concurrent.futures import Future, wait

from pybuild.errors import UserError
from pybuild.network.logins import basic_authorization
from pybuild.repositories.archives import download
from pybuild.repositories.archives.recipe import Download, filled_pattern
from pybuild.repositories.rules.folder import as_user_error
from pybuild.repositories.services import Services
from pybuild.starlark.host import HostObject, Struct, struct
from pybuild.store.buckets import Bucket

Auth = dict[str, dict[str, str]] | None
Headers = dict[str, str | list[str]] | None


class PendingDownload(HostObject):
    starlark_type = "PendingDownload"
    methods = ("wait",)
    is_slow = True

    def __init__(self, result: Callable[[], Struct]) -> None:
        self._result = result

    def wait(self) -> Struct:
        return self._result()


class Downloads:
    def __init__(self, services: Services, subject: str) -> None:
        self._services = services
        self._subject = subject
        self._started: list[Future[Struct]] = []

    def start(self, wanted: Download, use: Callable[[str], None], allow_fail: bool) -> PendingDownload:
        """`use` is given the path of the file."""
        downloader, events = self._services.fetching.downloader, self._services.events
        cache = self._services.fetching.folder(Bucket.DOWNLOADS)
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
                return _success(file)

        self._started.append(downloader.in_background(work))
        return PendingDownload(functools.partial(downloader.result, self._started[-1]))

    def finish(self) -> None:
        for started in self._started:
            self._services.fetching.downloader.result(started)

    def close(self) -> None:
        """Nothing may write in the folder once it has been given up."""
        wait([started for started in self._started if not started.cancel()])


def download_of(url: str | list[str], checksum: str, auth: Auth, headers: Headers) -> Download:
    urls = (url,) if isinstance(url, str) else tuple(url)
    if not urls:
        raise UserError("a download needs a URL")
    common = {
        name: text if isinstance(text, str) else ", ".join(text) for name, text in (headers or {}).items()
    }
    return Download(urls, checksum, {each: common | _login((auth or {}).get(each)) for each in urls})


def _login(auth: Mapping[str, str] | None) -> dict[str, str]:
    if not auth:
        return {}
    login, password = auth.get("login", ""), auth.get("password", "")
    if auth.get("type") == "basic":
        return {"Authorization": basic_authorization(login, password)}
    if auth.get("type") == "pattern" and "pattern" in auth:
        return {"Authorization": filled_pattern(auth["pattern"], login, password)}
    raise UserError("an entry of 'auth' must have the type 'basic', or the type 'pattern' and a pattern")


def _success(file: str) -> Struct:
    """A downloaded file is named by its checksum."""
    stated = os.path.basename(file)
    sha256 = stated if stated.startswith("sha256-") else download.checksum(file, "sha256")
    return struct(
        success=True,
        sha256=sha256.removeprefix("sha256-"),
        integrity=download.integrity(stated),
        size_bytes=os.path.getsize(file),
    )
