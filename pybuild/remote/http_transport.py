"""Bazel's HTTP cache protocol: GET and PUT of /ac/SHA256 and /cas/SHA256."""

import contextlib
import socket
import ssl
import weakref
from collections.abc import Iterator, Sequence
from typing import Any
from urllib.parse import quote

import urllib3
from google.protobuf.message import DecodeError

from pybuild.remote.endpoint import Endpoint
from pybuild.remote.errors import Denied, Refused, RemoteUnavailable, Stalled, Transient
from pybuild.remote.messages import Message, reapi
from pybuild.remote.options import RemoteOptions
from pybuild.remote.transport import Digest, Limits

_CHUNK = 1 << 20
_CONNECTIONS = 128
_LARGEST_RESULT = 64 << 20
# Sending a blob this small costs no more than asking whether it is needed.
_NOT_WORTH_ASKING = 16 << 10
_TRANSIENT = {408, 409, 425, 429, 500, 502, 503, 504}


class HttpTransport:
    def __init__(self, endpoint: Endpoint, options: RemoteOptions) -> None:
        self._endpoint = endpoint
        self._timeout = options.remote_timeout
        self._headers = urllib3.HTTPHeaderDict(endpoint.headers)
        settings: dict[str, Any] = {"timeout": self._timeout, "maxsize": _CONNECTIONS, "retries": False}
        if endpoint.is_secure:
            settings["ssl_context"] = context = ssl.create_default_context(
                cafile=options.tls_certificate or None
            )
            if options.tls_client_key:
                context.load_cert_chain(options.tls_client_certificate, options.tls_client_key)
        self._pool = urllib3.connection_from_url(str(endpoint), **settings)
        self._sockets: weakref.WeakValueDictionary[int, socket.socket] = weakref.WeakValueDictionary()
        sockets = self._sockets

        # urllib3 has no way to interrupt a request, so `close` needs to know the sockets.
        class Connection(self._pool.ConnectionCls):  # type: ignore[name-defined, misc]
            def connect(self) -> None:
                super().connect()
                sockets[self.sock.fileno()] = self.sock

        self._pool.ConnectionCls = Connection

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
            self._put("cas", digest, data, digest.size)

    def read_stream(self, digest: Digest, offset: int) -> Iterator[bytes]:
        # The protocol promises no ranges, so a second try skips what the first one delivered.
        with self._request("GET", "cas", digest) as response:
            for chunk in response.stream(_CHUNK) if response else ():
                yield chunk[offset:]
                offset = max(offset - len(chunk), 0)

    def write_stream(self, digest: Digest, chunks: Iterator[bytes]) -> None:
        self._put("cas", digest, chunks, digest.size)

    def close(self) -> None:
        self._pool.close()
        for reference in self._sockets.valuerefs():
            if connection := reference():
                with contextlib.suppress(OSError):
                    socket.socket.shutdown(connection, socket.SHUT_RDWR)

    def _has(self, digest: Digest) -> bool:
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

    def _put(self, kind: str, digest: Digest, body: bytes | Iterator[bytes], size: int) -> None:
        with self._request("PUT", kind, digest, body, size) as response:
            if response is None:
                raise RemoteUnavailable("HTTP 404 Not Found")
            response.drain_conn()

    @contextlib.contextmanager
    def _request(
        self,
        method: str,
        kind: str,
        digest: Digest,
        body: bytes | Iterator[bytes] | None = None,
        size: int = 0,
    ) -> Iterator[urllib3.BaseHTTPResponse | None]:
        """The successful response, or None for 404."""
        url = f"{quote(self._endpoint.path, '/%:@=+')}/{kind}/{digest.sha256}"
        headers = self._headers if body is None else self._headers | {"content-length": str(size)}
        try:
            # A redirect would take the credentials to a server that the user never named.
            response = self._pool.urlopen(method, url, body, headers, redirect=False, preload_content=False)
            try:
                if response.status == 404:
                    response.drain_conn()
                    yield None
                elif response.status // 100 == 2:
                    yield response
                else:
                    raise self._error(response)
            finally:
                # A response that was read to its end has already given its connection back.
                response.close()
                response.release_conn()
        except urllib3.exceptions.HTTPError as error:
            raise self._failure(error) from None

    def _error(self, response: urllib3.BaseHTTPResponse) -> RemoteUnavailable:
        text = f"HTTP {response.status} {self._endpoint.redact(response.reason or '')}"
        if response.status in (401, 403, 407):
            return Denied(text)
        if response.status in _TRANSIENT:
            delay = response.headers.get("retry-after", "")
            return Transient(text, float(delay) if delay.isdecimal() else 0.0)
        return Refused(text) if response.status == 413 else RemoteUnavailable(text)

    def _failure(self, error: Exception) -> RemoteUnavailable:
        # urllib3's own messages repeat the URL, whose path may be a secret.
        cause = error.__cause__ or error.__context__ or error
        if isinstance(cause, TimeoutError):
            return Stalled(self._timeout)
        text = self._endpoint.redact(getattr(cause, "strerror", None) or type(cause).__name__)
        return RemoteUnavailable(text) if isinstance(cause, ssl.SSLCertVerificationError) else Transient(text)
