"""An installed wheel: a folder that is laid out as a virtual environment with nothing else in it."""

import re

from pybuild.repositories.toolchain.python import minor_of

# It stands for the whole wheel as an action's input.
DESCRIPTION = "pybuild-wheel.json"
# Raise it when the same wheel comes to be laid out differently.
LAYOUT = 2


def normalize(name: str) -> str:
    """A package's name, as in labels."""
    return re.sub(r"[-_.]+", "_", name).lower()


def site_packages(python_version: str) -> str:
    return f"lib/python{minor_of(python_version)}/site-packages"
