"""Which .bzl files are compiled, and their bytecode, which is kept in the user's cache folder."""

import functools
import importlib.util
from pathlib import Path

import xxhash

from pybuild import starlark
from pybuild.repositories.catalog import RULES_DIR
from pybuild.starlark.source import Source
from pybuild.store.buckets import Bucket
from pybuild.system import checked_file
from pybuild.workspace import cache_dir


def _compilers_digest() -> bytes:
    files = sorted(Path(starlark.__file__).parent.rglob("*.py"))
    return xxhash.xxh3_128_digest(b"\0".join([importlib.util.MAGIC_NUMBER, *map(Path.read_bytes, files)]))


# Taken now, since the files may be replaced while this code runs.
_COMPILER = _compilers_digest()


def is_compiled(filename: str) -> bool:
    """Not the stand-ins of rules/repos: they are libraries, whose callers may share lists and closures."""
    return filename.startswith(f"{RULES_DIR}/") and not filename.startswith(f"{RULES_DIR}/repos/")


def compiled_source(data: bytes, filename: str) -> Source:
    name = xxhash.xxh3_128_hexdigest(b"\0".join([_COMPILER, ascii(filename).encode(), data]))
    path = f"{Bucket.COMPILED_RULES.under(cache_dir())}/{name}"
    if stored := checked_file.read(path):
        return Source.restored(stored)
    source = _compiled(data, filename)
    if source.code:
        checked_file.write(path, source.stored())
    return source


@functools.lru_cache(maxsize=256)
def _compiled(data: bytes, filename: str) -> Source:
    """For when the cache folder does not keep it."""
    return Source(data, filename, declarative=False, compiled=True)
