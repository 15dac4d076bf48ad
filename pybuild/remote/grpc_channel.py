"""A connection to a gRPC server, with its status codes turned into pybuild's errors."""

import contextlib
import functools
import os
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from google.protobuf.message import DecodeError

from pybuild.remote.endpoint import Endpoint
from pybuild.remote.errors import Denied, Refused, RemoteUnavailable, Stalled, Transient
from pybuild.remote.messages import Message, reapi
from pybuild.remote.options import RemoteOptions

# gRPC reads these as it loads. Left alone, it logs to the terminal and hooks every fork.
os.environ.setdefault("GRPC_VERBOSITY", "NONE")
os.environ.setdefault("GRPC_ENABLE_FORK_SUPPORT", "0")

import grpc

REAPI = "/build.bazel.remote.execution.v2"
_SHA256 = 1
_CODES = {code.value[0]: code.name for code in grpc.StatusCode}
_TRANSIENT = {"UNAVAILABLE", "RESOURCE_EXHAUSTED", "ABORTED", "INTERNAL", "UNKNOWN", "CANCELLED"}
_CHANNEL_OPTIONS = [
    ("grpc.max_receive_message_length", 64 << 20),
    # Otherwise the first second of retries would fail without even trying to connect.
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.enable_http_proxy", 0),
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
    def __init__(self, endpoint: Endpoint, options: RemoteOptions) -> None:
        self.instance = options.remote_instance_name
        self.timeout = options.remote_timeout
        self._endpoint = endpoint
        self._closed = False
        about = reapi.RequestMetadata(
            tool_details={"tool_name": "pybuild"}, tool_invocation_id=str(uuid.uuid4())
        )
        self._metadata = (
            *((name, value.encode() if name.endswith("-bin") else value) for name, value in endpoint.headers),
            ("build.bazel.remote.execution.v2.requestmetadata-bin", about.SerializeToString()),
        )
        if endpoint.is_secure:
            files = (options.tls_certificate, options.tls_client_key, options.tls_client_certificate)
            credentials = grpc.ssl_channel_credentials(*(Path(f).read_bytes() if f else None for f in files))
            self._channel: Any = grpc.secure_channel(
                f"dns:///{endpoint.address}", credentials, _CHANNEL_OPTIONS
            )
        else:
            self._channel = grpc.insecure_channel(f"dns:///{endpoint.address}", _CHANNEL_OPTIONS)
        # Requests and answers cross as bytes.
        self._unary = functools.cache(self._channel.unary_unary)

    def call(self, method: str, request: Message, answer: Message, timeout: float | None = None) -> Message:
        with self._translated_errors():
            data = self._unary(method)(request.SerializeToString(), timeout or self.timeout, self._metadata)
            return answer.FromString(data)

    def receive(
        self, method: str, request: Message, answer: Message, timeout: float | None
    ) -> Iterator[Message]:
        with self._translated_errors():
            stream = self._channel.unary_stream(method)(request.SerializeToString(), timeout, self._metadata)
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
            with self._translated_errors():
                call = self._channel.stream_unary(method).future(counted(), None, self._metadata)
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

    def error(self, status: Message) -> RemoteUnavailable:
        """The error for a google.rpc.Status that is not OK."""
        code = _CODES.get(status.code, "UNKNOWN")
        text = f"{code}: {self._endpoint.redact(status.message)}".removesuffix(": ")
        if code in ("UNAUTHENTICATED", "PERMISSION_DENIED"):
            return Denied(text)
        if code == "DEADLINE_EXCEEDED":
            return Stalled(self.timeout)
        if code == "UNIMPLEMENTED":
            return RemoteUnavailable(text)
        if code in _TRANSIENT:
            return (Internal if code == "INTERNAL" else Transient)(text, _retry_delay(status))
        return {"NOT_FOUND": NotFound, "FAILED_PRECONDITION": FailedPrecondition}.get(code, Refused)(text)

    def close(self) -> None:
        self._closed = True
        self._channel.close()

    @contextlib.contextmanager
    def _translated_errors(self) -> Iterator[None]:
        try:
            yield
        except grpc.RpcError as error:
            raise self.error(_status_of(error)) from None
        except DecodeError:
            raise Refused("its answer is not a message of the protocol") from None
        except (ValueError, grpc.FutureCancelledError):
            if not self._closed:
                raise
            raise Transient("the connection was closed") from None


def _status_of(error: Any) -> Message:
    status = reapi.Status()
    with contextlib.suppress(DecodeError):
        status.ParseFromString(dict(error.trailing_metadata() or ()).get("grpc-status-details-bin", b""))
    status.code, status.message = error.code().value[0], error.details() or ""
    return status


def _retry_delay(status: Message) -> float:
    for detail in status.details:
        if detail.type_url.endswith("/google.rpc.RetryInfo"):
            with contextlib.suppress(DecodeError):
                delay = reapi.RetryInfo.FromString(detail.value).retry_delay
                return float(delay.seconds + delay.nanos / 1e9)
    return 0.0
