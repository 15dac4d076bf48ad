"""What a result depends on that is known only once its command has run."""

import functools
import json
import zlib
from array import array
from collections.abc import Iterable
from typing import NamedTuple

_MOST_BYTES = 16 << 20


class Reads(NamedTuple):
    """Without any, a result rests on all its inputs and on nothing else."""

    # The prunable inputs that were used; None for all.
    used: tuple[str, ...] | None = None
    # The `name_code` of each file that it looked for, packed. None if it may have looked for any.
    sought: bytes | None = None
    # By the paths that the command knew them by.
    host_files: tuple[str, ...] = ()
    # The host's folders in which it looked. One that ends in a slash stands for all below it too.
    host_folders: tuple[str, ...] = ()
    # Whether it depends on these although its policy does not say so.
    whole_host: bool = False
    processor: bool = False
    # The paths of its work folder that count, if it has one. A folder that it listed ends in a slash.
    work: tuple[str, ...] | None = None

    @property
    def goes_outside(self) -> bool:
        """Whether it rests on more than the declared inputs."""
        on_machine = self.host_files or self.host_folders or self.whole_host or self.processor
        return bool(on_machine) or self.work is not None

    def sought_codes(self) -> set[int] | None:
        return None if self.sought is None else set(array("I", self.sought))

    def plain(self) -> list[object]:
        return [self.used, None if self.sought is None else self.sought.hex(), *self[2:]]

    def encode(self) -> bytes:
        return b"" if self == NO_READS else zlib.compress(json.dumps(self.plain()).encode(), 1)

    @staticmethod
    def decode(data: bytes) -> "Reads | None":
        """None if it is damaged. Others write to caches too."""
        if not data:
            return NO_READS
        try:
            used, sought, files, folders, whole_host, processor, work = json.loads(
                zlib.decompressobj().decompress(data, _MOST_BYTES)
            )
            return Reads(
                None if used is None else _paths(used),
                None if sought is None else array("I", bytes.fromhex(sought)).tobytes(),
                _paths(files),
                _paths(folders),
                bool(whole_host),
                bool(processor),
                None if work is None else _paths(work),
            )
        except (zlib.error, ValueError, TypeError, RecursionError):
            return None


NO_READS = Reads()


@functools.lru_cache(1 << 17)
def name_code(path: str) -> int:
    """Equal for any two files of which a search could find one in place of the other."""
    name = path.rpartition("/")[2].removesuffix(".gch").removesuffix(".pch")
    if name.endswith(".so"):
        name = name.removesuffix(".so") + ".a"
    return zlib.crc32(name.encode(errors="surrogatepass"))


def pack_names(paths: Iterable[str]) -> bytes:
    return array("I", sorted(set(map(name_code, paths)))).tobytes()


def _paths(texts: Iterable[str]) -> tuple[str, ...]:
    paths = tuple(texts)
    if "\0" in "".join(paths):
        raise ValueError("no path holds a null byte")
    return paths
