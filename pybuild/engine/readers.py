"""The readers of a graph's node, as an ordered set.

Most nodes have one or two, and a tuple of those takes a fifth of the memory of a dict.
"""

from typing import TypeVar

T = TypeVar("T")
Readers = tuple[T, ...] | dict[T, None]

_MOST_IN_A_TUPLE = 8


def with_reader(readers: Readers[T], reader: T) -> Readers[T]:
    """The result takes the place of `readers`, which may have changed."""
    if isinstance(readers, dict):
        readers[reader] = None
        return readers
    if reader in readers:
        return readers
    more = (*readers, reader)
    return more if len(more) <= _MOST_IN_A_TUPLE else dict.fromkeys(more)


def without_reader(readers: Readers[T], reader: T) -> Readers[T]:
    """The result takes the place of `readers`, which may have changed."""
    if isinstance(readers, dict):
        readers.pop(reader, None)
        return readers
    return tuple([other for other in readers if other is not reader])
