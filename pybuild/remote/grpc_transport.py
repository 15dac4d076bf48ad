"""The cache services of the Remote Execution API."""

import contextlib
import threading
import uuid
from collections.abc import Iterator, Sequence

from pybuild.remote import compression
from pybuild.remote.errors import Refused, RemoteUnavailable, Stalled, Transient
from pybuild.remote.grpc_channel import REAPI, Channel, Internal, NotFound
from pybuild.remote.messages import Message, reapi
from pybuild.remote.transport import Chunks, Digest, Limits

# Well under the 4 MiB that servers take in a message whether or not they say so.
_LIMITS = Limits(batch_bytes=1 << 20, batch_blobs=1000, query_blobs=10_000)


class GrpcTransport:
    def __init__(self, channel: Channel, may_compress: bool) -> None:
        self._may_compress = may_compress
        # Both are known once the limits are.
        self._compresses = self._takes_compressed_batches = False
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
        answer = self._call_store(
            "BatchReadBlobs",
            digests=map(Digest.to_message, digests),
            acceptable_compressors=[compression.ZSTD] if self._compresses else [],
        )
        sizes = {digest: digest.size for digest in digests}
        for blob in answer.responses:
            digest = Digest.from_message(blob.digest)
            if blob.status.code:
                if not isinstance(error := self._channel.error(blob.status), Refused | Internal):
                    raise error
            elif blob.compressor == compression.ZSTD:
                found[digest] = b"".join(compression.decompress_stream([blob.data], sizes.get(digest, 0)))
            else:
                found[digest] = blob.data
        return found

    def write_batch(self, blobs: dict[Digest, bytes]) -> None:
        requests = []
        for digest, data in blobs.items():
            request = reapi.BlobToUpdate(digest=digest.to_message(), data=data)
            if self._takes_compressed_batches and len(smaller := compression.compress(data)) < len(data):
                request.data, request.compressor = smaller, compression.ZSTD
            requests.append(request)
        for blob in self._call_store("BatchUpdateBlobs", requests=requests).responses:
            if blob.status.code:
                raise self._channel.error(blob.status)

    def read_stream(self, digest: Digest, offset: int) -> Iterator[bytes]:
        method, name = "/google.bytestream.ByteStream/Read", self._prefix + self._blob_name(digest)
        while True:
            # The offset counts plain bytes, even for a compressed blob.
            request = reapi.ReadRequest(resource_name=name, read_offset=offset)
            answers = self._channel.receive(method, request, reapi.ReadResponse, self._channel.timeout)
            chunks: Iterator[bytes] = (answer.data for answer in answers)
            if self._compresses:
                chunks = compression.decompress_stream(chunks, digest.size - offset)
            try:
                for chunk in chunks:
                    offset += len(chunk)
                    yield chunk
            except Stalled:
                # The deadline is for silence, not for size: a slow download goes on where it was.
                if offset == request.read_offset:
                    raise
                if offset < digest.size:
                    continue
            except Refused:
                pass
            return

    def write_stream(self, digest: Digest, chunks: Chunks) -> None:
        name = f"{self._prefix}uploads/{uuid.uuid4()}/{self._blob_name(digest)}"
        sent = 0

        def requests() -> Iterator[Message]:
            nonlocal sent
            plain = ((chunk, sent + len(chunk) == digest.size) for chunk in chunks())
            for piece, last in compression.compress_stream(chunks()) if self._compresses else plain:
                offset, sent = sent, sent + len(piece)
                yield reapi.WriteRequest(
                    resource_name=name, write_offset=offset, finish_write=last, data=piece
                )

        answer = self._channel.send("/google.bytestream.ByteStream/Write", requests(), reapi.WriteResponse)
        # A server that has the blob cuts the write short: with its full size, or with -1 if it is compressed.
        if answer.committed_size not in ((digest.size, sent, -1) if self._compresses else (digest.size,)):
            raise Transient(f"it kept {answer.committed_size} of a blob's {digest.size} bytes")

    def doubt(self) -> str:
        return ""

    def close(self) -> None:
        self._channel.close()

    def _blob_name(self, digest: Digest) -> str:
        return f"{'compressed-blobs/zstd' if self._compresses else 'blobs'}/{digest.sha256}/{digest.size}"

    def _ask_limits(self) -> Limits | RemoteUnavailable:
        try:
            offered = self._channel.capabilities().cache_capabilities
        except RemoteUnavailable as error:
            return error
        if self._may_compress:
            self._compresses = compression.ZSTD in offered.supported_compressors
            self._takes_compressed_batches = compression.ZSTD in offered.supported_batch_update_compressors
        stated = offered.max_batch_total_size_bytes
        return _LIMITS._replace(batch_bytes=stated) if 0 < stated < _LIMITS.batch_bytes else _LIMITS

    def _call_store(self, method: str, **fields: object) -> Message:
        request = getattr(reapi, f"{method}Request")(instance_name=self._instance, **fields)
        answer = getattr(reapi, f"{method}Response")
        return self._channel.call(f"{REAPI}.ContentAddressableStorage/{method}", request, answer)
