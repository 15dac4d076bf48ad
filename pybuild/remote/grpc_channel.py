"""A connection to a gRPC server, with its status codes turned into pybuild's errors."""

import contextlib
import functools
import os
import time
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote

from google.protobuf.message import DecodeError

from pybuild.remote.endpoint import Endpoint
from pybuild.remote.errors import Denied, Refused, RemoteUnavailable, Stalled, Transient
from pybuild.remote.login import Login
from pybuild.remote.messages import Message, reapi
from pybuild.remote.options import RemoteOptions
from pybuild.remote.proxy import proxy_for

# gRPC reads these as it loads. Left alone, it logs to the terminal and hooks every fork.
os.environ.setdefault("GRPC_VERBOSITY", "NONE")
os.environ.setdefault("GRPC_ENABLE_FORK_SUPPORT", "0")

import grpc

REAPI = "/build.bazel.remote.execution.v2"
_SHA256 = 1
_CODES = {code.value[0]: code.name for code in grpc.StatusCode}
_TRANSIENT = {
    "UNAVAILABLE",
    "DEADLINE_EXCEEDED",
    "RESOURCE_EXHAUSTED",
    "ABORTED",
    "INTERNAL",
    "UNKNOWN",
    "CANCELLED",
}
# A server that enforces our deadline starts its clock a little late or early.
_NEARLY = 0.9
_CHANNEL_OPTIONS: list[tuple[str, int | str]] = [
    ("grpc.max_receive_message_length", 64 << 20),
    # Otherwise the first second of retries would fail without even trying to connect.
    ("grpc.initial_reconnect_backoff_ms", 100),
    # A new command starts afresh rather than inherit the last one's wait to reconnect.
    ("grpc.use_local_subchannel_pool", 1),
]


class NotFound(Refused):
    pass


class FailedPrecondition(Refused):
    pass


class Internal(Transient):
    """Also what some servers say of a blob that is missing or damaged."""


class Channel:
    def __init__(self, endpoint: Endpoint, login: Login, options: RemoteOptions) -> None:
        self.instance = options.remote_instance_name
        self.timeout = options.remote_timeout
        self.login = login
        self._authority = endpoint.authority
        self._closed = False
        about = reapi.RequestMetadata(
            tool_details={"tool_name": "pybuild"},
            tool_invocation_id=options.invocation_id or str(uuid.uuid4()),
        )
        self._about = ("build.bazel.remote.execution.v2.requestmetadata-bin", about.SerializeToString())
        self._channel = _open(endpoint, options)
        # Requests and answers cross as bytes.
        self._unary = functools.cache(self._channel.unary_unary)

    def call(self, method: str, request: Message, answer: Message, timeout: float | None = None) -> Message:
        timeout = timeout or self.timeout
        with self._calling(method, timeout) as metadata:
            data = self._unary(method)(request.SerializeToString(), timeout, metadata)
            return answer.FromString(data)

    def receive(
        self, method: str, request: Message, answer: Message, timeout: float | None
    ) -> Iterator[Message]:
        with self._calling(method, timeout) as metadata:
            stream = self._channel.unary_stream(method)(request.SerializeToString(), timeout, metadata)
            try:
                yield from map(answer.FromString, stream)
            finally:
                stream.cancel()

    def send(self, method: str, requests: Iterator[Message], answer: Message) -> Message:
        """May take any time, so long as the server keeps taking requests."""
        sent = 0
        failures: list[Exception] = []

        def counted() -> Iterator[bytes]:
            nonlocal sent
            try:
                for request in requests:
                    sent += 1
                    yield request.SerializeToString()
            except Exception as error:
                # gRPC would log it from its own thread. The stream just ends, unfinished.
                failures.append(error)

        try:
            with self._calling(method, None) as metadata:
                call = self._channel.stream_unary(method).future(counted(), None, metadata)
                while True:
                    sent_before = sent
                    with contextlib.suppress(grpc.FutureTimeoutError):
                        return answer.FromString(call.result(self.timeout))
                    if sent == sent_before:
                        call.cancel()
                        raise Stalled(self.timeout)
        finally:
            if failures:
                raise failures[0]

    def capabilities(self) -> Message:
        request = reapi.GetCapabilitiesRequest(instance_name=self.instance)
        try:
            found = self.call(f"{REAPI}.Capabilities/GetCapabilities", request, reapi.ServerCapabilities)
        except Refused as error:
            raise RemoteUnavailable(f"{error}; is --remote_instance_name={self.instance} right?") from None
        if found.low_api_version.major > 2:
            raise RemoteUnavailable("it does not speak version 2 of the Remote Execution API")
        if (
            found.cache_capabilities.digest_functions
            and _SHA256 not in found.cache_capabilities.digest_functions
        ):
            raise RemoteUnavailable("it does not take SHA-256 digests")
        return found

    def error(self, status: Message, remark: str = "") -> RemoteUnavailable:
        """The error for a google.rpc.Status that is not OK. `remark` is what else the server said."""
        code = _CODES.get(status.code, "UNKNOWN")
        text = ": ".join(filter(None, [code, self.login.redact(status.message), self.login.redact(remark)]))
        # A server that says when to come back invites a retry, whatever the code.
        if (delay := _retry_delay(status)) is not None or code in _TRANSIENT:
            may_lack_a_blob = code in ("INTERNAL", "FAILED_PRECONDITION")
            return (Internal if may_lack_a_blob else Transient)(text, delay or 0.0)
        if code in ("UNAUTHENTICATED", "PERMISSION_DENIED"):
            return Denied(text)
        if code == "UNIMPLEMENTED":
            return RemoteUnavailable(text)
        return {"NOT_FOUND": NotFound, "FAILED_PRECONDITION": FailedPrecondition}.get(code, Refused)(text)

    def close(self) -> None:
        self._closed = True
        self._channel.close()

    @contextlib.contextmanager
    def _calling(self, method: str, timeout: float | None) -> Iterator[list[tuple[str, str | bytes]]]:
        """Gives the metadata of a call, and translates its errors."""
        # As Bazel names a service to a credential helper.
        url = f"https://{self._authority}{method.rpartition('/')[0]}"
        from_helper = self.login.from_helper(url)
        headers = self.login.with_flags(from_helper)
        started = time.monotonic()
        try:
            yield [*((k, v.encode() if k.endswith("-bin") else v) for k, v in headers), self._about]
        except grpc.RpcError as failure:
            status = _status_of(failure)
            code, error = _CODES[status.code], self.error(status)
            if code == "DEADLINE_EXCEEDED" and timeout and time.monotonic() - started > _NEARLY * timeout:
                error = Stalled(self.timeout)
            elif code == "UNAUTHENTICATED" and isinstance(error, Denied):
                error = self.login.rejection(url, from_helper, error.answer)
            raise error from None
        except DecodeError:
            raise Refused("its answer is not a message of the protocol") from None
        except (ValueError, grpc.FutureCancelledError):
            if not self._closed:
                raise
            raise Transient("the connection was closed") from None


def _open(endpoint: Endpoint, options: RemoteOptions) -> Any:
    target, settings = f"dns:///{endpoint.address}", list(_CHANNEL_OPTIONS)
    if proxy := proxy_for(endpoint.host, endpoint.port, endpoint.is_secure, options.remote_proxy):
        settings.append(("grpc.http_proxy", proxy.geturl()))
    else:
        settings.append(("grpc.enable_http_proxy", 0))
    if endpoint.socket:
        target = f"unix:{quote(os.fsencode(endpoint.socket))}"
        settings.append(("grpc.default_authority", endpoint.authority))
        if endpoint.is_secure:
            settings.append(("grpc.ssl_target_name_override", endpoint.host))
    if not endpoint.is_secure:
        return grpc.insecure_channel(target, settings)
    files = (options.tls_certificate, options.tls_client_key, options.tls_client_certificate)
    credentials = grpc.ssl_channel_credentials(*(Path(f).read_bytes() if f else None for f in files))
    return grpc.secure_channel(target, credentials, settings)


def _status_of(error: Any) -> Message:
    status = reapi.Status()
    with contextlib.suppress(DecodeError):
        status.ParseFromString(dict(error.trailing_metadata() or ()).get("grpc-status-details-bin", b""))
    status.code, status.message = error.code().value[0], error.details() or ""
    return status


def _retry_delay(status: Message) -> float | None:
    for detail in status.details:
        if detail.type_url.endswith("/google.rpc.RetryInfo"):
            with contextlib.suppress(DecodeError):
                delay = reapi.RetryInfo.FromString(detail.value).retry_delay
                return float(delay.seconds + delay.nanos / 1e9)
    return None
