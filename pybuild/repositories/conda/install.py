"""Finds a prefix, or makes it. Finding one that is installed imports nothing heavy."""

import os
from collections.abc import Callable
from pathlib import Path

from pybuild.errors import ExitCode, UserError
from pybuild.repositories.conda.environment import Environment, has_moved
from pybuild.repositories.fetching import Fetching
from pybuild.repositories.store import Store
from pybuild.store.buckets import Bucket
from pybuild.store.installation import Installation


def install(environment: Environment, what: str, fetching: Fetching) -> Installation:
    installation = environment.installation(fetching.options.cache_dir)
    parent = fetching.folder(Bucket.PREFIXES)

    def make(scratch: Path) -> None:
        from pybuild.repositories.conda.prefix import make_prefix

        make_prefix(environment, installation, scratch, what, fetching)

    try:
        make_unless_there(installation, what, fetching.store, make)
    except (OSError, ValueError) as error:
        message = f"cannot install @{environment.name} in {parent}: {error}"
        hint = "if that folder is another's, its owner can run 'pybuild toolchain fetch'"
        raise UserError(
            message, None, None if os.access(parent, os.W_OK) else hint, ExitCode.ENVIRONMENT
        ) from None
    return installation


def make_unless_there(
    installation: Installation, what: str, store: Store, make: Callable[[Path], None]
) -> None:
    """`make` is given an empty folder beside the installation's, and publishes it from there."""

    def is_there() -> bool:
        are_sound = (store.is_sound(folder, what) for folder in installation.folders)
        return all(are_sound) and not has_moved(installation)

    if not is_there():
        with store.staging(f"{os.path.dirname(installation.path)}/partial", what) as scratch:
            if not is_there():
                make(scratch)
