"""Blobs in zstd, for the servers that offer it."""

import sys
from collections.abc import Iterable, Iterator

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

# The protocol's numbers.
IDENTITY, ZSTD = 0, 1

_CHUNK = 1 << 20
# The fastest level that still shrinks object files to a third or so.
_LEVEL = 1


def compress(data: bytes) -> bytes:
    return zstd.compress(data, _LEVEL)


def compress_stream(chunks: Iterable[bytes]) -> Iterator[tuple[bytes, bool]]:
    """Each piece, and whether it is the last."""
    compressor = zstd.ZstdCompressor(_LEVEL)
    for chunk in chunks:
        if piece := compressor.compress(chunk):
            yield piece, False
    yield compressor.flush(), True


def decompress_stream(pieces: Iterable[bytes], size: int) -> Iterator[bytes]:
    """Ends early at damage, and soon after `size` bytes however many more there are."""
    decompressor = zstd.ZstdDecompressor()
    for piece in pieces:
        while piece or not (decompressor.needs_input or decompressor.eof):
            if decompressor.eof:
                decompressor = zstd.ZstdDecompressor()
            try:
                chunk = decompressor.decompress(piece, _CHUNK)
            except zstd.ZstdError:
                return
            # Another frame may follow.
            piece = decompressor.unused_data
            yield chunk
            size -= len(chunk)
            if size < 0:
                return
