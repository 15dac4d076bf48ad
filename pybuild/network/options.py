"""The flags of credential helpers. Every command imports this, and only some run a helper."""

from typing import NamedTuple


class HelperOptions(NamedTuple):
    # Each is a scope and a program. A scope is a host, `*.` and a domain, or "" for every host.
    programs: tuple[tuple[str, str], ...] = ()
    # Where they run.
    workspace: str = "/"
    timeout: float = 10.0
    # How long an answer is good for, unless it says so itself.
    cache_duration: float = 1800.0
