"""What is known of a wheel once it is installed."""

from typing import NamedTuple

# In each wheel's folder. It stands for the whole wheel as an action's input.
DESCRIPTION = "pybuild-wheel.json"


class Wheel(NamedTuple):
    file: str
    # Its metadata's Requires-Dist and Provides-Extra.
    requires: list[str]
    extras: list[str]
    # The rest are paths in its folder. Scripts are in Python, and programs are not.
    scripts: list[str]
    programs: list[str]
    includes: list[str]
    binding_sources: list[str]
