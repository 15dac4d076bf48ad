"""What a work folder has of a `.git`: enough to describe the checkout, and none of its history's bulk."""

import os
from collections.abc import Callable, Iterator

from pybuild.sandbox.layer import FOLDER, SHOWN, SOURCE

NAME = ".git"


def entries(dot_git: str, watch: Callable[[str, bool], None]) -> Iterator[tuple[str, str, str]]:
    """The name, kind and real path of each. In a submodule or a second work tree, `.git` is a file."""
    own = dot_git if os.path.isdir(dot_git) else _named_in(dot_git, watch)
    common = _named_in(f"{own}/commondir", watch) if os.path.isfile(f"{own}/commondir") else own
    watch(own, True)
    watch(common, True)
    files = [f"{own}/HEAD", f"{own}/index", f"{common}/packed-refs", f"{common}/shallow"]
    # A submodule's says where its files are.
    if own == dot_git:
        files.append(f"{own}/config")
    yield from ((os.path.basename(path), SOURCE, path) for path in files if os.path.isfile(path))
    if os.path.isdir(f"{common}/objects"):
        # They are named by their content, so it does not matter which others there are.
        yield "objects", SHOWN, os.path.realpath(f"{common}/objects")
        yield "refs", FOLDER, f"{common}/refs"
        # Scripts that want to hear of commits look for a log in it, and make one.
        yield "logs", FOLDER, ""


def _named_in(file: str, watch: Callable[[str, bool], None]) -> str:
    watch(file, False)
    with open(file, "rb") as text:
        named = os.fsdecode(text.readline()).removeprefix("gitdir:").strip()
    return os.path.realpath(os.path.join(os.path.dirname(file), named))
