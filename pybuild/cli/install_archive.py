"""Lays out an archive of what another build system would install."""

import os
import shutil
import stat
import tarfile
from collections.abc import Callable

from pybuild.errors import UserError, first_few
from pybuild.sandbox.files import is_within


def unpack(archive: str, prefixes: list[str], tree: str, warn: Callable[[str], None]) -> None:
    """Its names are absolute paths. What lies below one of the `prefixes` goes into `tree`."""
    tops, elsewhere = sorted(map(os.path.normpath, filter(None, prefixes)), key=len, reverse=True), []
    os.makedirs(tree, exist_ok=True)
    with tarfile.open(archive) as members:
        for member in members:
            path = os.path.normpath("/" + member.name)
            top = next((top for top in tops if is_within(path, top)), None)
            if top is None:
                elsewhere += [] if member.isdir() else [path]
            elif path != top:
                _place(members, member, os.path.join(tree, os.path.relpath(path, top)), tree)
    if elsewhere:
        warn(f"the project would install {first_few(elsewhere, 3)} outside the prefix; that is left out")


def _place(members: tarfile.TarFile, member: tarfile.TarInfo, place: str, tree: str) -> None:
    folder = place if member.isdir() else os.path.dirname(place)
    if not is_within(os.path.realpath(folder), os.path.realpath(tree)):
        raise UserError(f"cannot install {member.name}: a link on the way leads out of the prefix")
    os.makedirs(folder, exist_ok=True)
    if member.isdir():
        os.chmod(place, member.mode | stat.S_IRWXU)
        return
    if os.path.lexists(place):
        raise UserError(f"two targets install {os.path.relpath(place, tree)}", hint="install them apart")
    if member.issym():
        os.symlink(member.linkname, place)
    elif content := members.extractfile(member):
        with open(place, "xb") as file:
            shutil.copyfileobj(content, file)
        os.chmod(place, member.mode)
