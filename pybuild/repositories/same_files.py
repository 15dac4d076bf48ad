"""Compares what two runs of a rule made. Their folders' names are random, and the files may hold them."""

import filecmp
import os
import stat
from pathlib import Path

# A larger file is not searched for its folder's name.
_LARGEST_SEARCHED = 64 << 20


def have_same_files(old: str, new: str) -> bool:
    """Whether they differ in nothing but times, and in that one names `old` where the other names `new`."""
    names = os.fsencode(os.path.basename(new)), os.fsencode(os.path.basename(old))
    pending = [(Path(old), Path(new))]
    try:
        for ours, theirs in pending:
            one, other = ours.lstat(), theirs.lstat()
            if stat.S_IFMT(one.st_mode) != stat.S_IFMT(other.st_mode):
                return False
            if stat.S_ISDIR(one.st_mode):
                entries = set(os.listdir(ours))
                same = entries == set(os.listdir(theirs))
                pending += ((ours / name, theirs / name) for name in entries)
            elif stat.S_ISLNK(one.st_mode):
                same = os.readlink(bytes(ours)) == os.readlink(bytes(theirs)).replace(*names)
            elif one.st_size != other.st_size or (one.st_mode ^ other.st_mode) & stat.S_IXUSR:
                same = False
            elif stat.S_ISREG(one.st_mode) and one.st_size <= _LARGEST_SEARCHED:
                same = ours.read_bytes() == theirs.read_bytes().replace(*names)
            else:
                same = filecmp.cmp(ours, theirs, shallow=False)
            if not same:
                return False
    except OSError:
        return False
    return True
