"""Finds a prefix, or makes it. Finding one that is installed imports nothing heavy."""

import os

from pybuild.errors import ExitCode, UserError
from pybuild.repositories.conda.environment import Environment, has_moved
from pybuild.repositories.fetching import Fetching
from pybuild.store.buckets import Bucket
from pybuild.store.installation import Installation


def install(environment: Environment, what: str, fetching: Fetching) -> Installation:
    installation = environment.installation(fetching.options.cache_dir)
    parent = fetching.folder(Bucket.PREFIXES)

    def is_installed() -> bool:
        are_sound = (fetching.store.is_sound(folder, what) for folder in installation.folders)
        return all(are_sound) and not has_moved(installation)

    try:
        if not is_installed():
            from pybuild.repositories.conda.prefix import make_prefix

            with fetching.store.staging(f"{parent}/partial", what) as scratch:
                if not is_installed():
                    make_prefix(environment, installation, scratch, what, fetching)
    except (OSError, ValueError) as error:
        message = f"cannot install @{environment.name} in {parent}: {error}"
        hint = "if that folder is another's, its owner can run 'pybuild toolchain fetch'"
        raise UserError(
            message, None, None if os.access(parent, os.W_OK) else hint, ExitCode.ENVIRONMENT
        ) from None
    return installation
