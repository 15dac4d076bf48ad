"""The repository rules of the built-in repositories whose implementation is Python."""

import pkgutil
from collections.abc import Callable

from pybuild.errors import UserError
from pybuild.repositories.provided import Provided, Request

# From the string that `repository_rule` is given to "module:function", which is imported at its first use.
_IMPLEMENTATIONS = {
    "conda_repository": "pybuild.repositories.package_rules:conda_repository",
    "pip_hub": "pybuild.repositories.package_rules:pip_hub",
    "python_repository": "pybuild.repositories.package_rules:python_repository",
}


def python_rule(name: str) -> Callable[[Request], Provided]:
    if name not in _IMPLEMENTATIONS:
        raise UserError(f"pybuild has no repository rule '{name}'")
    function: Callable[[Request], Provided] = pkgutil.resolve_name(_IMPLEMENTATIONS[name])
    return function
