"""Finds a prefix, or makes it. Finding one that is installed imports nothing heavy."""

from pybuild.repositories.conda.environment import Environment, is_installed
from pybuild.repositories.fetching import Fetching
from pybuild.store.installation import Installation


def install(environment: Environment, what: str, fetching: Fetching) -> Installation:
    installation = environment.installation(fetching.options.cache_dir)
    if not is_installed(installation):
        from pybuild.repositories.conda.prefix import make_prefix

        make_prefix(environment, installation, what, fetching)
    return installation
