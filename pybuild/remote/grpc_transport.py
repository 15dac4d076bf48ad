"""The cache services of the Remote Execution API."""

import contextlib
import threading
import uuid
from collections.abc import Iterator, Sequence

from pybuild.remote.errors import Refused, RemoteUnavailable, Stalled, Transient
from pybuild.remote.grpc_channel import REAPI, Channel, Internal, NotFound
from pybuild.remote.messages import Message, reapi
from pybuild.remote.transport import Digest, Limits

# Well under the 4 MiB that servers take in a message whether or not they say so.
_LIMITS = Limits(batch_bytes=1 << 20, batch_blobs=1000, query_blobs=10_000)


class GrpcTransport:
    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._instance = channel.instance
        self._prefix = f"{channel.instance}/" if channel.instance else ""
        self._limits: Limits | RemoteUnavailable | None = None
        self._lock = threading.Lock()

    def limits(self) -> Limits:
        known = self._limits
        if not isinstance(known, Limits):
            with self._lock:
                # Those who queued behind a try that failed share its failure, not each wait for their own.
                if self._limits is known:
                    self._limits = self._ask_limits()
                known = self._limits
        if isinstance(known, RemoteUnavailable):
            raise known
        assert known is not None
        return known

    def get_result(self, action: Digest) -> Message | None:
        self.limits()
        request = reapi.GetActionResultRequest(
            instance_name=self._instance, action_digest=action.to_message(), inline_stdout=True
        )
        with contextlib.suppress(NotFound):
            return self._channel.call(f"{REAPI}.ActionCache/GetActionResult", request, reapi.ActionResult)
        return None

    def put_result(self, action: Digest, result: Message) -> None:
        request = reapi.UpdateActionResultRequest(
            instance_name=self._instance, action_digest=action.to_message(), action_result=result
        )
        self._channel.call(f"{REAPI}.ActionCache/UpdateActionResult", request, reapi.ActionResult)

    def find_missing(self, digests: Sequence[Digest]) -> list[Digest]:
        answer = self._call_store("FindMissingBlobs", blob_digests=map(Digest.to_message, digests))
        missing = set(map(Digest.from_message, answer.missing_blob_digests))
        return [digest for digest in digests if digest in missing]

    def read_batch(self, digests: Sequence[Digest]) -> dict[Digest, bytes]:
        found = {}
        for blob in self._call_store("BatchReadBlobs", digests=map(Digest.to_message, digests)).responses:
            if not blob.status.code:
                found[Digest.from_message(blob.digest)] = blob.data
            elif not isinstance(error := self._channel.error(blob.status), Refused | Internal):
                raise error
        return found

    def write_batch(self, blobs: dict[Digest, bytes]) -> None:
        requests = [{"digest": digest.to_message(), "data": data} for digest, data in blobs.items()]
        for blob in self._call_store("BatchUpdateBlobs", requests=requests).responses:
            if blob.status.code:
                raise self._channel.error(blob.status)

    def read_stream(self, digest: Digest, offset: int) -> Iterator[bytes]:
        method, name = (
            "/google.bytestream.ByteStream/Read",
            f"{self._prefix}blobs/{digest.sha256}/{digest.size}",
        )
        while True:
            request = reapi.ReadRequest(resource_name=name, read_offset=offset)
            try:
                for answer in self._channel.receive(
                    method, request, reapi.ReadResponse, self._channel.timeout
                ):
                    offset += len(answer.data)
                    yield answer.data
            except Stalled:
                # The deadline is for silence, not for size: a slow download goes on where it was.
                if offset == request.read_offset:
                    raise
                if offset < digest.size:
                    continue
            except Refused:
                pass
            return

    def write_stream(self, digest: Digest, chunks: Iterator[bytes]) -> None:
        def requests() -> Iterator[Message]:
            name, offset = f"{self._prefix}uploads/{uuid.uuid4()}/blobs/{digest.sha256}/{digest.size}", 0
            for chunk in chunks:
                last = offset + len(chunk) == digest.size
                yield reapi.WriteRequest(
                    resource_name=name, write_offset=offset, finish_write=last, data=chunk
                )
                offset += len(chunk)

        answer = self._channel.send("/google.bytestream.ByteStream/Write", requests(), reapi.WriteResponse)
        # The full size is also the answer when the server cuts the write short because it has the blob.
        if answer.committed_size != digest.size:
            raise Transient(f"it kept {answer.committed_size} of a blob's {digest.size} bytes")

    def close(self) -> None:
        self._channel.close()

    def _ask_limits(self) -> Limits | RemoteUnavailable:
        try:
            stated = self._channel.capabilities().cache_capabilities.max_batch_total_size_bytes
        except RemoteUnavailable as error:
            return error
        return _LIMITS._replace(batch_bytes=stated) if 0 < stated < _LIMITS.batch_bytes else _LIMITS

    def _call_store(self, method: str, **fields: object) -> Message:
        request = getattr(reapi, f"{method}Request")(instance_name=self._instance, **fields)
        answer = getattr(reapi, f"{method}Response")
        return self._channel.call(f"{REAPI}.ContentAddressableStorage/{method}", request, answer)
