"""Bazel's HTTP cache protocol: GET and PUT of /ac/SHA256 and /cas/SHA256."""

import contextlib
import email.utils
import ssl
import time
from collections.abc import Iterator, Sequence
from urllib.parse import quote, urljoin

import urllib3
from google.protobuf.message import DecodeError
from urllib3.util import Url, parse_url

from pybuild.network.pools import origin_of
from pybuild.remote.endpoint import Endpoint
from pybuild.remote.errors import Denied, Refused, RemoteUnavailable, Stalled, Transient
from pybuild.remote.http_connections import Connections
from pybuild.remote.login import Login
from pybuild.remote.messages import Message, reapi
from pybuild.remote.options import RemoteOptions
from pybuild.remote.transport import Chunks, Digest, Limits

_CHUNK = 1 << 20
_LARGEST_RESULT = 64 << 20
# Sending a blob this small costs no more than asking whether it is needed.
_NOT_WORTH_ASKING = 16 << 10
_MOST_REDIRECTS = 8
_TRANSIENT = {408, 409, 425, 429, 500, 502, 503, 504}
# A bucket says 403 of a missing key, to a caller who may not list it.
_ABSENT = {204, 403, 404}
_HEAD_REFUSED = {400, 401, 405, 501}
_BODY_REFUSED = {400, 406, 412, 413, 415, 422, 451}


class HttpTransport:
    def __init__(self, endpoint: Endpoint, login: Login, options: RemoteOptions) -> None:
        self._endpoint = endpoint
        self._login = login
        self._url = f"{endpoint.scheme}://{endpoint.authority}{quote(endpoint.path, '/%:@=+')}"
        self._timeout = options.remote_timeout
        self._encoding = "zstd" if options.remote_cache_compression else "identity"
        self._connections = Connections(endpoint, options)
        self._takes_head = True
        self._statuses: set[int] = set()

    def limits(self) -> Limits:
        return Limits(batch_bytes=_CHUNK, batch_blobs=1, query_blobs=1)

    def get_result(self, action: Digest) -> Message | None:
        data = self._get("ac", action, _LARGEST_RESULT)
        try:
            return None if data is None else reapi.ActionResult.FromString(data)
        except DecodeError:
            raise Refused("it is not an ActionResult message") from None

    def put_result(self, action: Digest, result: Message) -> None:
        data = result.SerializeToString()
        self._put("ac", action, data, len(data))

    def find_missing(self, digests: Sequence[Digest]) -> list[Digest]:
        return [digest for digest in digests if digest.size <= _NOT_WORTH_ASKING or not self._has(digest)]

    def read_batch(self, digests: Sequence[Digest]) -> dict[Digest, bytes]:
        found = {digest: self._get("cas", digest, digest.size) for digest in digests}
        return {digest: data for digest, data in found.items() if data is not None}

    def write_batch(self, blobs: dict[Digest, bytes]) -> None:
        for digest, data in blobs.items():
            try:
                self._put("cas", digest, data, digest.size)
            except Denied:
                # A bucket may let a caller make a key, and not replace one.
                if not self._has(digest):
                    raise

    def read_stream(self, digest: Digest, offset: int) -> Iterator[bytes]:
        # The protocol promises no ranges, so a second try skips what the first one delivered.
        with contextlib.suppress(Refused), self._request("GET", "cas", digest) as response:
            for chunk in response.stream(_CHUNK) if response else ():
                yield chunk[offset:]
                offset = max(offset - len(chunk), 0)

    def write_stream(self, digest: Digest, chunks: Chunks) -> None:
        self._put("cas", digest, chunks, digest.size)

    def doubt(self) -> str:
        if self._statuses == {403}:
            return (
                "answered 403 Forbidden to every request: either the credentials are wrong, "
                "or it is a bucket that holds none of these results and may not be listed"
            )
        return ""

    def close(self) -> None:
        self._connections.close()

    def _has(self, digest: Digest) -> bool:
        if not self._takes_head:
            return False
        with self._request("HEAD", "cas", digest) as response:
            if response is None:
                return False
            response.drain_conn()
            return response.headers.get("content-length") in (None, str(digest.size))

    def _get(self, kind: str, digest: Digest, longest: int) -> bytes | None:
        with self._request("GET", kind, digest) as response:
            if response is None:
                return None
            data = bytearray()
            for chunk in response.stream(_CHUNK):
                data += chunk
                if len(data) > longest:
                    break
            return bytes(data)

    def _put(self, kind: str, digest: Digest, body: bytes | Chunks, size: int) -> None:
        with self._request("PUT", kind, digest, body, size) as response:
            assert response
            response.drain_conn()

    @contextlib.contextmanager
    def _request(
        self, method: str, kind: str, digest: Digest, body: bytes | Chunks | None = None, size: int = 0
    ) -> Iterator[urllib3.BaseHTTPResponse | None]:
        """The successful response, or None if what is asked for is not to be had."""
        from_helper = self._login.from_helper(self._url)
        credentials = urllib3.HTTPHeaderDict(self._login.with_flags(from_helper))
        headers = {"GET": {"accept-encoding": self._encoding}, "PUT": {"content-length": str(size)}}
        url = parse_url(f"{self._url}/{kind}/{digest.sha256}")
        try:
            response = self._follow(method, url, body, headers.get(method, {}), credentials)
            status = response.status
            self._statuses.add(status)
            try:
                if method == "HEAD" and status in _HEAD_REFUSED:
                    self._takes_head = False
                    yield None
                elif method != "PUT" and status in _ABSENT:
                    response.drain_conn()
                    yield None
                elif status // 100 == 2:
                    yield response
                elif status == 401:
                    raise self._login.rejection(self._url, from_helper, self._words(response))
                else:
                    raise self._error(method, response)
            finally:
                # A response that was read to its end has already given its connection back.
                response.close()
                response.release_conn()
        except urllib3.exceptions.HTTPError as error:
            raise self._failure(error) from None

    def _follow(
        self,
        method: str,
        url: Url,
        body: bytes | Chunks | None,
        headers: dict[str, str],
        credentials: urllib3.HTTPHeaderDict,
    ) -> urllib3.BaseHTTPResponse:
        """The answer at the end of any redirects. No server that the user never named gets credentials."""
        endpoint = self._endpoint
        named = {(endpoint.scheme, endpoint.host, endpoint.port)}
        if endpoint.port == 80:
            named.add(("https", endpoint.host, 443))
        for _ in range(_MOST_REDIRECTS):
            sent = credentials | headers if origin_of(url) in named else urllib3.HTTPHeaderDict(headers)
            response = self._connections.send(method, url, body() if callable(body) else body, sent)
            location = response.get_redirect_location()
            # After a PUT, 303 does not say that the body was kept, nor where to send it.
            if not location or (method == "PUT" and response.status == 303):
                return response
            response.drain_conn()
            previous, url = url, parse_url(urljoin(url.url, location))
            if url.scheme not in ("https", previous.scheme):
                raise RemoteUnavailable(f"it redirects from {previous.scheme} to {url.scheme}")
        raise RemoteUnavailable(f"it redirects more than {_MOST_REDIRECTS} times")

    def _words(self, response: urllib3.BaseHTTPResponse) -> str:
        """The status, and what the server says of it unless that is a page for a browser."""
        text = f"HTTP {response.status} {response.reason or ''}".strip()
        kind = response.headers.get("content-type", "")
        if kind.startswith(("text/plain", "application/xml", "application/json")):
            with contextlib.suppress(urllib3.exceptions.HTTPError):
                text += ": " + response.read(4096).decode(errors="replace").strip()
        # A bucket repeats the path, which may be a secret.
        if self._endpoint.path:
            text = text.replace(self._endpoint.path.lstrip("/"), "...")
        return self._login.redact(text.removesuffix(": "))

    def _error(self, method: str, response: urllib3.BaseHTTPResponse) -> RemoteUnavailable:
        text = self._words(response)
        if response.status in (403, 407):
            return Denied(text)
        if response.status in _TRANSIENT:
            return Transient(text, _seconds_until(response.headers.get("retry-after", "0")))
        if method == "PUT" and response.status in _BODY_REFUSED:
            return Refused(text)
        return RemoteUnavailable(text)

    def _failure(self, error: Exception) -> RemoteUnavailable:
        if isinstance(error, urllib3.exceptions.DecodeError):
            return Refused("it is not compressed as the server says")
        if isinstance(error, urllib3.exceptions.ProxyError):
            reason = error.original_error.__cause__ or error.original_error
            return Transient(self._login.redact(f"the proxy failed: {reason}"))
        # urllib3's own messages repeat the URL, whose path may be a secret.
        cause = error.__cause__ or error.__context__ or error
        if isinstance(cause, TimeoutError):
            return Stalled(self._timeout)
        text = self._login.redact(getattr(cause, "strerror", None) or type(cause).__name__)
        return RemoteUnavailable(text) if isinstance(cause, ssl.SSLCertVerificationError) else Transient(text)


def _seconds_until(retry_after: str) -> float:
    if retry_after.isdecimal():
        return float(retry_after)
    date = email.utils.parsedate_tz(retry_after)
    return email.utils.mktime_tz(date) - time.time() if date else 0.0
