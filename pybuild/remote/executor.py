"""The Execution service: starts an action and follows it to its end, across broken streams."""

import contextlib
import threading
import time
from collections.abc import Callable

from google.protobuf.message import DecodeError

from pybuild.remote.errors import Refused, RemoteUnavailable, Transient
from pybuild.remote.grpc_channel import REAPI, Channel, FailedPrecondition, Internal, NotFound
from pybuild.remote.messages import Message, reapi
from pybuild.remote.retrier import Retrier
from pybuild.remote.transport import Digest

DEADLINE_EXCEEDED = 4
_CANCEL_SECONDS = 1.0
# A stream that lasted this long was cut by a proxy's idle limit, and is no sign of a sick server.
_HEALTHY_STREAM_SECONDS = 1.0


class NotRun(Transient):
    """The server is there, but the action did not run. It may be started again."""


class InputsMayBeMissing(NotRun):
    """Perhaps the server evicted an input after it was checked."""


class Executor:
    def __init__(
        self, channel: Channel, retrier: Retrier, give_up: Callable[[RemoteUnavailable], None]
    ) -> None:
        self._channel = channel
        self._retrier = retrier
        self._give_up = give_up
        self._running: set[str] = set()
        self._lock = threading.Lock()
        self._watching = False
        self._closed = threading.Event()

    def connect(self) -> None:
        with self._lock:
            if self._watching:
                return
            try:
                if not self._retrier.call(self._channel.capabilities).execution_capabilities.exec_enabled:
                    raise RemoteUnavailable("it does not execute actions")
            except RemoteUnavailable as error:
                # Before the lock is released, so that those who wait for it do not each try in turn.
                self._give_up(error)
                raise
            self._watching = True
            threading.Thread(target=self._watch, name="remote-watch", daemon=True).start()

    def run(self, action: Digest) -> Message:
        """The ExecuteResponse of an action that ran to its end or to its timeout."""
        request = reapi.ExecuteRequest(
            instance_name=self._channel.instance,
            action_digest=action.to_message(),
            skip_cache_lookup=True,
        )
        operation = self._follow(request)
        if operation.error.code:
            raise _not_run(self._channel.error(operation.error))
        response = _response_of(operation)
        if response.status.code not in (0, DEADLINE_EXCEEDED):
            raise _not_run(self._channel.error(response.status, response.message))
        return response

    def remarks(self, response: Message) -> bytes:
        """What the server says of a finished action, such as where to see it, as lines for its log."""
        said = filter(None, map(self._channel.login.redact, (response.status.message, response.message)))
        return "".join(f"The remote executor says: {words}\n" for words in said).encode()

    def close(self, cancel: bool) -> None:
        """With `cancel`, first asks the server to stop what is running."""
        deadline = time.monotonic() + _CANCEL_SECONDS
        for name in self._running.copy() if cancel else ():
            if (left := deadline - time.monotonic()) > 0:
                with contextlib.suppress(RemoteUnavailable):
                    request = reapi.CancelOperationRequest(name=name)
                    self._channel.call(
                        "/google.longrunning.Operations/CancelOperation", request, reapi.Any, left
                    )
        self._closed.set()
        self._channel.close()

    def _follow(self, request: Message) -> Message:
        """The Operation, once it is done."""
        name, failures = "", 0
        try:
            while True:
                self._retrier.check()
                method = "WaitExecution" if name else "Execute"
                question = reapi.WaitExecutionRequest(name=name) if name else request
                started, answered = time.monotonic(), False
                try:
                    for operation in self._channel.receive(
                        f"{REAPI}.Execution/{method}", question, reapi.Operation, None
                    ):
                        if operation.done:
                            return operation
                        self._running.add(name := operation.name or name)
                        answered = True
                    failure = Transient("the stream of an action ended before the action did")
                except NotFound as error:
                    if not name:
                        raise _not_run(error) from None
                    # The server has forgotten the operation, so it starts again.
                    self._running.discard(name)
                    name, failure = "", Transient(str(error))
                except FailedPrecondition as error:
                    raise _not_run(error) from None
                except Transient as error:
                    if not name and isinstance(error, Internal):
                        raise _not_run(error) from None
                    failure = error
                healthy = (
                    answered and method != "Execute" and time.monotonic() - started > _HEALTHY_STREAM_SECONDS
                )
                failures = 1 if healthy else failures + 1
                self._retrier.back_off(failure, failures)
        finally:
            self._running.discard(name)

    def _watch(self) -> None:
        """An action may queue and run in silence for hours, so only a question can show a stalled server."""
        while not self._closed.wait(self._channel.timeout):
            try:
                self._retrier.call(self._channel.capabilities)
            except RemoteUnavailable as error:
                self._give_up(error)
                return


def _not_run(error: RemoteUnavailable) -> RemoteUnavailable:
    # buildbox-casd says INTERNAL where the protocol says FAILED_PRECONDITION.
    if isinstance(error, FailedPrecondition | NotFound | Internal):
        return InputsMayBeMissing(str(error), error.delay if isinstance(error, Transient) else 0.0)
    return NotRun(str(error), error.delay) if isinstance(error, Transient) else error


def _response_of(operation: Message) -> Message:
    with contextlib.suppress(DecodeError):
        response = reapi.ExecuteResponse.FromString(operation.response.value)
        # With neither, it would read as a success that made nothing.
        if response.HasField("result") or response.status.code:
            return response
    raise Refused("it finished an action without a result")
