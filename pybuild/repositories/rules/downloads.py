"""A download of a rule or an extension. Several may run side by side."""

import os
from collections.abc import Callable, Mapping

from pybuild.errors import UserError
from pybuild.network.logins import basic_authorization
from pybuild.repositories.archives import download
from pybuild.repositories.archives.recipe import Download, filled_pattern
from pybuild.repositories.rules.folder import as_user_error
from pybuild.repositories.services import Services
from pybuild.starlark.host import HostObject
from pybuild.starlark.values import Struct, struct
from pybuild.store.buckets import Bucket

Auth = dict[str, dict[str, str]] | None
Headers = dict[str, str | list[str]] | None


class PendingDownload(HostObject):
    starlark_type = "PendingDownload"
    methods = ("wait",)
    is_slow = True

    def __init__(
        self, services: Services, subject: str, wanted: Download, use: Callable[[str], None], allow_fail: bool
    ) -> None:
        """`use` gets the file in `wait`: in the background it could meet a link that the rule is making."""
        self._downloader = downloader = services.fetching.downloader
        self._use = use
        # The rule would keep its answer to a forbidden download after the flag has gone.
        self._may_fail = allow_fail and downloader.is_allowed
        self._answer: Struct | None = None
        cache = services.fetching.folder(Bucket.DOWNLOADS)
        what = f"{subject}: {wanted.urls[0].partition('?')[0].rpartition('/')[2]}"
        progress = services.fetching.progress(what)

        def obtain() -> str:
            with progress as on_bytes:
                return downloader.obtain(wanted, cache, on_bytes)

        self.file = downloader.in_background(obtain)

    def wait(self) -> Struct:
        if self._answer is None:
            with as_user_error():
                self._answer = self._finish()
        return self._answer

    def _finish(self) -> Struct:
        try:
            file = self._downloader.result(self.file)
        except UserError as error:
            if self._may_fail:
                return struct(success=False, error=error.message)
            raise
        self._use(file)
        return _success(file)


def download_of(
    url: str | list[str], checksum: str, auth: Auth, headers: Headers, canonical_id: str
) -> Download:
    urls = (url,) if isinstance(url, str) else tuple(url)
    if not urls:
        raise UserError("a download needs a URL")
    common = {
        name: text if isinstance(text, str) else ", ".join(text) for name, text in (headers or {}).items()
    }
    return Download(
        urls, checksum, {each: common | _login((auth or {}).get(each)) for each in urls}, canonical_id
    )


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
