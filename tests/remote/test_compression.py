"""zstd. None of the real servers here offers it, so these speak it as the protocol describes."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from remote.faults import HttpServer

from pybuild.remote.compression import ZSTD, decompress_stream, zstd
from pybuild.remote.grpc_channel import grpc
from pybuild.remote.messages import reapi


class ZstdStore(grpc.GenericRpcHandler):
    """Keeps blobs, and counts their bytes on the wire. The first read of each stream breaks halfway."""

    def __init__(self):
        self.blobs, self.moved, self.broken = {}, 0, set()

    def service(self, details):
        method = getattr(self, details.method.rpartition("/")[2])
        return grpc.stream_stream_rpc_method_handler(method, None, lambda answer: answer.SerializeToString())

    def GetCapabilities(self, *_):
        offered = {"supported_compressors": [ZSTD], "supported_batch_update_compressors": [ZSTD]}
        yield reapi.ServerCapabilities(cache_capabilities=offered)

    def UpdateActionResult(self, *_):
        yield reapi.ActionResult()

    def FindMissingBlobs(self, requests, _):
        asked = reapi.FindMissingBlobsRequest.FromString(next(requests)).blob_digests
        yield reapi.FindMissingBlobsResponse(missing_blob_digests=asked)

    def BatchUpdateBlobs(self, requests, _):
        for blob in reapi.BatchUpdateBlobsRequest.FromString(next(requests)).requests:
            self._keep(blob.digest.hash, blob.data, blob.compressor)
        yield reapi.BatchUpdateBlobsResponse()

    def BatchReadBlobs(self, requests, _):
        request = reapi.BatchReadBlobsRequest.FromString(next(requests))
        compressor = max(request.acceptable_compressors, default=0)
        blobs = [
            {"digest": digest, "data": self._give(digest.hash, 0, compressor), "compressor": compressor}
            for digest in request.digests
        ]
        yield reapi.BatchReadBlobsResponse(responses=blobs)

    def Write(self, requests, _):
        data = b""
        for request in map(reapi.WriteRequest.FromString, requests):
            assert request.write_offset == len(data)
            data += request.data
        assert request.finish_write
        name = request.resource_name
        self._keep(name.split("/")[-2], data, "/compressed-blobs/zstd/" in name)
        yield reapi.WriteResponse(committed_size=len(data))

    def Read(self, requests, context):
        request = reapi.ReadRequest.FromString(next(requests))
        name = request.resource_name
        data = self._give(name.split("/")[-2], request.read_offset, name.startswith("compressed-blobs/zstd/"))
        yield reapi.ReadResponse(data=data[: len(data) // 2])
        if name not in self.broken:
            self.broken.add(name)
            context.abort(grpc.StatusCode.UNAVAILABLE, "cut")
        yield reapi.ReadResponse(data=data[len(data) // 2 :])

    def _keep(self, sha256, data, compressed):
        self.moved += len(data)
        self.blobs[sha256] = zstd.decompress(data) if compressed else data

    def _give(self, sha256, offset, compressed):
        data = self.blobs[sha256][offset:]
        data = zstd.compress(data) if compressed else data
        self.moved += len(data)
        return data


@pytest.fixture
def store():
    server = grpc.server(ThreadPoolExecutor(4), [store := ZstdStore()])
    store.url = f"grpc://127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    server.start()
    yield store
    server.stop(0).wait()


def text(size):
    return b"".join(os.urandom(10).hex().encode().ljust(1000) for _ in range(size // 1000))


@pytest.mark.parametrize("size", [100_000, 3_000_000])
@pytest.mark.parametrize("compress", [True, False])
def test_blobs_are_compressed_both_ways(store, machine, spawn, size, compress):
    first, second = (machine(store, remote_cache_compression=compress) for _ in range(2))
    result = first.share(spawn(), data := text(size))
    assert store.blobs[result.outputs["out"].sha256] == data
    assert second.remote.download(result.outputs) == []
    assert first.warnings + second.warnings == []
    assert store.moved < size / 10 if compress else store.moved >= 2 * size


def test_a_server_that_does_not_offer_it_is_sent_plain_bytes(proxy, machine, spawn):
    machine(proxy).share(spawn(), data := text(10_000))
    assert data in b"".join(proxy.requests("BatchUpdateBlobs"))


@pytest.mark.parametrize("size", [100_000, 3_000_000])
@pytest.mark.parametrize("is_sound", [True, False])
def test_an_http_server_may_compress_what_it_sends(machine, spawn, size, is_sound):
    def compressed(request):
        if request.headers["accept-encoding"] == "zstd":
            data = zstd.compress(server.store[request.path])
            return 200, {"content-encoding": "zstd"}, data if is_sound else data[::-1]

    with HttpServer(compressed) as server:
        result = machine(server).share(spawn(), text(size))
        client = machine(server)
        assert client.remote.download(result.outputs) == ([] if is_sound else ["out"])
    assert client.warnings == []


def test_a_stream_may_have_several_frames_and_cannot_fill_the_memory():
    frames = zstd.compress(b"one") + zstd.compress(b"two")
    for cut in range(len(frames)):
        assert b"".join(decompress_stream([frames[:cut], frames[cut:]], 6)) == b"onetwo"
    assert len(b"".join(decompress_stream([zstd.compress(bytes(50 << 20))], 10))) == 1 << 20
