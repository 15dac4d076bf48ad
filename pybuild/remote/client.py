"""One command's use of a remote cache and a remote executor."""

import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from pybuild.network.credential_helper import CredentialHelpers
from pybuild.remote import results
from pybuild.remote.action import Action, describe
from pybuild.remote.action_cache import ActionCache, Hit
from pybuild.remote.blobs import Blobs, Source, digest_of
from pybuild.remote.endpoint import Endpoint, bad_flag, parse_endpoint
from pybuild.remote.errors import Refused, RemoteUnavailable, Silent, Transient
from pybuild.remote.installations import Installations
from pybuild.remote.login import Login
from pybuild.remote.options import RemoteOptions
from pybuild.remote.retrier import Retrier
from pybuild.remote.transport import Digest, Transport
from pybuild.remote.uploader import Uploader
from pybuild.remote.variants import Variant
from pybuild.spawn import InputsChanged, Spawn, SpawnResult
from pybuild.store.content import ActionResult, Blob, Content
from pybuild.store.materialize import WrongContent, remove_link_above

if TYPE_CHECKING:
    from pybuild.remote.executor import Executor

T = TypeVar("T")


class Remote:
    """Thread-safe. A server that fails is given up on for the rest of the command, with one warning.

    Raises UserError for flags that cannot be right. `state_dir` keeps the hashes of toolchains.
    """

    def __init__(
        self, options: RemoteOptions, exec_root: str, state_dir: str, warn: Callable[[str], None]
    ) -> None:
        self._options = options
        self._exec_root = exec_root
        self._warn = warn
        self._warned: set[str] = set()
        self._lock = threading.Lock()
        self._properties = _default_properties(options)
        self._cache, self.executor_endpoint = _endpoints(options)
        self._retrier = Retrier(options)
        self._helpers = CredentialHelpers(options.credential_helpers)
        self._transport = _transport(self._cache, Login(self._cache, self._helpers), options)
        self._blobs = Blobs(self._transport, self._retrier)
        self._installations = Installations(state_dir)
        self._results = ActionCache(
            self._transport, self._retrier, self._blobs, self._describe, exec_root, self._cache.is_grpc
        )
        self._uploader = Uploader(
            self._blobs, self._transport, self._retrier, self._warn_of_cache, self._uploads_failed
        )
        # Why no more results are asked of a cache whose executor is still in use.
        self._lookup_failure = ""
        self._executor: Executor | None = None
        if endpoint := self.executor_endpoint:
            from pybuild.remote import executor, grpc_channel

            channel = grpc_channel.Channel(endpoint, Login(endpoint, self._helpers), options)
            self._executor = executor.Executor(channel, self._retrier, self._give_up)

    def lookup(self, spawn: Spawn, index_key: str, likely_variant: bool = False) -> Hit | list[bytes]:
        """A successful result, with some or all of the outputs and no others; or else the index's notes."""
        return self._ask(lambda: self._results.lookup(spawn, index_key, likely_variant)) or []

    def lookup_variants(self, spawn: Spawn, notes_by_key: dict[str, bytes]) -> Hit | None:
        return self._ask(lambda: self._results.lookup_variants(spawn, notes_by_key))

    def _ask(self, question: Callable[[], T]) -> T | None:
        if self._retrier.stopped or self._lookup_failure or not self._options.remote_accept_cached:
            return None
        try:
            return question()
        except Refused as error:
            self._warn_once("result", f"gave a result that is ignored: {error}")
        except RemoteUnavailable as error:
            if self._executor and not isinstance(error, Silent):
                self._lookup_failure = str(error)
            else:
                self._give_up(error)
        return None

    def upload(
        self, spawn: Spawn, result: ActionResult, replace: bool = True, variant: Variant | None = None
    ) -> None:
        """Returns at once. If an output changes before it is read, the result is not uploaded.

        Without `replace` a result that the server has stays, since later results may be built on it.
        """
        if self._options.remote_upload_local_results:
            self._uploader.add(lambda: self._results.upload_for(spawn, result, variant, replace))

    def download(self, outputs: dict[str, Content]) -> list[str]:
        """Returns the paths that could not be had. Raises OSError if one cannot be written."""
        root = self._exec_root + "/"
        for path in outputs:
            remove_link_above(self._exec_root, path)
        try:
            lost = self._blobs.download({root + path: content for path, content in outputs.items()})
        except RemoteUnavailable as error:
            self._give_up(error)
            return list(outputs)
        return [path.removeprefix(root) for path in lost]

    def execute(self, spawn: Spawn, cacheable: bool) -> SpawnResult:
        """Runs it whatever the cache holds.

        Raises InputsChanged for inputs that are nowhere, and RemoteUnavailable if it could not be run.
        """
        assert self._executor, "there is no --remote_executor"
        try:
            self._executor.connect()
            action = self._describe(spawn, cacheable)
            return self._execute(self._executor, spawn, action)
        except Refused:
            raise
        except RemoteUnavailable as error:
            self._give_up(error)
            self._retrier.check()
            raise

    def cancel(self) -> None:
        """Makes every call under way, and every later one, fail at once and in silence."""
        self._stop("the build was interrupted", cancel_actions=True)

    def close(self) -> None:
        """Waits for the uploads for as long as the server keeps taking them."""
        try:
            self._uploader.wait()
            if self._lookup_failure:
                self._warn_of_cache(f"could not be read, so the executor ran more: {self._lookup_failure}")
            if doubt := self._transport.doubt():
                self._helpers.forget()
                self._warn_once("server", doubt)
        finally:
            self._stop("the build has ended", cancel_actions=True)
            self._results.close()
            self._blobs.close()

    def _execute(self, executor: "Executor", spawn: Spawn, action: Action) -> SpawnResult:
        from pybuild.remote.executor import DEADLINE_EXCEEDED, InputsMayBeMissing, NotRun

        doubt_inputs, failures = False, 0
        while True:
            self._upload_inputs(spawn, action, again=doubt_inputs)
            try:
                response = executor.run(action.digest)
                result = results.decode(response.result, spawn, self._blobs)
                break
            except NotRun as error:
                failure: Transient = error
            except WrongContent:
                failure = Transient("it lost a part of the result")
            doubt_inputs, failures = isinstance(failure, InputsMayBeMissing), failures + 1
            self._retrier.back_off(failure, failures, final=Refused)
        if response.status.code == DEADLINE_EXCEEDED:
            result = result._replace(exit_code=-9, timed_out=True)
        return result._replace(log=result.log + executor.remarks(response)) if result.exit_code else result

    def _upload_inputs(self, spawn: Spawn, action: Action, again: bool) -> None:
        for installation in spawn.installations:
            self._installations.upload(installation, self._blobs, again)
        files = {path: digest_of(blob) for path, (blob, _) in spawn.inputs.items() if isinstance(blob, Blob)}
        sources: dict[Digest, Source] = {digest: spawn.inputs[path].origin for path, digest in files.items()}
        sources |= action.description | action.folders
        if again:
            self._blobs.forget(sources)
        lost = self._blobs.upload(sources)
        # Another input may hold the same bytes as one that was never downloaded.
        for path, digest in files.items():
            if digest in lost and not self._blobs.upload({digest: spawn.inputs[path].origin}):
                lost.remove(digest)
        if lost:
            raise InputsChanged([path for path, digest in files.items() if digest in lost])

    def _describe(self, spawn: Spawn, cacheable: bool = True) -> Action:
        return describe(spawn, self._installations, self._properties, cacheable)

    def _give_up(self, error: RemoteUnavailable) -> None:
        if not self._retrier.stopped:
            self._helpers.forget()
        # With an executor the failure is reported for the action that could not run.
        if not self._executor:
            self._warn_once("server", f"is left out of this build: {error}")
        self._stop(str(error), cancel_actions=False)

    def _uploads_failed(self, reason: str) -> None:
        if not self._retrier.stopped:
            self._helpers.forget()
        self._warn_once("server", f"takes no more uploads in this build: {reason}")

    def _stop(self, reason: str, cancel_actions: bool) -> None:
        with self._lock:
            if self._retrier.stopped:
                return
            self._retrier.stop(reason)
        self._uploader.stop()
        self._transport.close()
        if self._executor:
            self._executor.close(cancel_actions)

    def _warn_once(self, topic: str, text: str) -> None:
        with self._lock:
            if topic in self._warned:
                return
            self._warned.add(topic)
        self._warn_of_cache(text)

    def _warn_of_cache(self, text: str) -> None:
        if not self._retrier.stopped:
            self._warn(f"the remote cache {self._cache} {text.replace(self._exec_root + '/', '')}")


def _endpoints(options: RemoteOptions) -> tuple[Endpoint, Endpoint | None]:
    if options.remote_timeout <= 0 or options.remote_retries < 0:
        raise bad_flag("--remote_timeout must be positive, and --remote_retries not negative")
    flag = "remote_cache" if options.remote_cache else "remote_executor"
    cache = parse_endpoint(flag, getattr(options, flag), "remote_cache_header", options)
    if not options.remote_executor:
        return cache, None
    executor = parse_endpoint("remote_executor", options.remote_executor, "remote_exec_header", options)
    if not (cache.is_grpc and executor.is_grpc):
        raise bad_flag("remote execution needs grpc:// or grpcs://, for --remote_cache too")
    return cache, executor


def _transport(endpoint: Endpoint, login: Login, options: RemoteOptions) -> Transport:
    if endpoint.is_grpc:
        from pybuild.remote.grpc_channel import Channel
        from pybuild.remote.grpc_transport import GrpcTransport

        return GrpcTransport(Channel(endpoint, login, options), options.remote_cache_compression)
    from pybuild.remote.http_transport import HttpTransport

    return HttpTransport(endpoint, login, options)


def _default_properties(options: RemoteOptions) -> dict[str, str]:
    properties = {}
    for text in options.remote_default_exec_properties:
        name, equals, value = text.partition("=")
        if not (name and equals):
            raise bad_flag(f"--remote_default_exec_properties={text} must be NAME=VALUE")
        properties[name] = value
    return properties
