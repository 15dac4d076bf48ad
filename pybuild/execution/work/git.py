"""What a work folder has of a `.git`: enough to describe the checkout, and none of its history's bulk."""

import os
from collections.abc import Callable, Iterator

from pybuild.sandbox.layer import FOLDER, SHOWN, SOURCE

NAME = ".git"


def entries(dot_git: str, watch: Callable[[str], None]) -> Iterator[tuple[str, str, str]]:
    """The name, kind and real path of each, which may not exist. `watch` takes each folder that they rest on.

    In a submodule or a second work tree, `.git` is a file that says where the folder is.
    """
    watch(os.path.dirname(dot_git))
    own = dot_git if os.path.isdir(dot_git) else _named_in(dot_git)
    common = _named_in(f"{own}/commondir") if os.path.isfile(f"{own}/commondir") else own
    watch(own)
    watch(common)
    names = ["HEAD", "index", *(name for name in os.listdir(own) if name.startswith("sharedindex."))]
    # A submodule's says where its files are.
    names += ["config"] if own == dot_git else []
    yield from ((name, SOURCE, f"{own}/{name}") for name in names)
    yield from ((name, SOURCE, f"{common}/{name}") for name in ("packed-refs", "shallow"))
    if os.path.isdir(f"{common}/objects"):
        # Objects are named by their content, so it does not matter which others there are.
        yield "objects/info/alternates", SHOWN, os.path.realpath(f"{common}/objects")
        yield "refs", FOLDER, f"{common}/refs"
        # Scripts that want to hear of commits make a log if they find none.
        yield from ((name, FOLDER, "") for name in ("logs", "objects", "objects/info"))


def is_in_git(path: str) -> bool:
    return f"/{NAME}/" in path


def _named_in(file: str) -> str:
    with open(file, "rb") as text:
        named = os.fsdecode(text.readline()).removeprefix("gitdir:").strip()
    return os.path.realpath(os.path.join(os.path.dirname(file), named))
