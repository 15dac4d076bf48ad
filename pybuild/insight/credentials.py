"""Keeps credentials out of records and of build events."""

import functools
import hashlib
import json
import os
import re
import threading
from collections.abc import Mapping

from pybuild.execution.keys import Ingredients
from pybuild.repositories.archives import logins

_SECRET_NAME = re.compile(r"TOKEN|SECRET|PASS(WOR)?D|PASSPHRASE|CREDENTIAL|AUTH(?!OR(?!IZ))|KEYS?(_|$)", re.I)
_USER_IN_URL = re.compile(r"(?<=://)[^/@\s]+(?=@)")
# A shorter value could be any word, so it is masked only after its name.
_SHORTEST_SECRET = 8


def without_logins(text: str) -> str:
    return _USER_IN_URL.sub(lambda match: _mask(match[0]), text)


def holds_credentials(environment: dict[str, str]) -> bool:
    return any(_is_secret(name) or "://" in value for name, value in environment.items())


def concealed(data: bytes) -> bytes:
    """Encoded ingredients, with the credentials among their variables masked."""
    ingredients = Ingredients.decode(data)
    environment = ingredients.recipe.get("env", {})
    if not holds_credentials(environment):
        return data
    for name, value in environment.items():
        environment[name] = _mask(value) if _is_secret(name) else without_logins(value)
    return json.dumps(ingredients).encode()


class Secrets:
    """Values that are known to be secret, and so are masked in whatever text they turn up."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        # It is replaced and never changed, since other threads read it. The longest come first.
        self._masks: dict[str, str] = {}
        self._known: set[tuple[str, str]] = set()
        self._lock = threading.Lock()
        self.add_variables(environment)

    def add(self, name: str, value: str) -> None:
        if not value or (name, value) in self._known:
            return
        self._known.add((name, value))
        # One may be printed line by line, or without the "Bearer" before it, or quoted for a shell.
        parts = (value, *value.splitlines(), *value.split()[1:], value.replace("'", "'\"'\"'"))
        masks = {part: _mask(value) for part in parts if len(part) >= _SHORTEST_SECRET}
        masks |= {f"{name}={form}": f"{name}={_mask(value)}" for form in (value, parts[-1])}
        with self._lock:
            self._masks = dict(sorted((self._masks | masks).items(), key=lambda item: -len(item[0])))

    def add_variables(self, variables: Mapping[str, str]) -> None:
        """Those whose names say so. The path of a key is no secret, and may start many others."""
        for name, value in variables.items():
            if _is_secret(name) and not (value.startswith("/") and os.path.exists(value)):
                self.add(name, value)

    def masked(self, text: str) -> str:
        for secret, mask in self._masks.items():
            text = text.replace(secret, mask)
        return logins.without_logins(text) if "://" in text else text

    def masked_variables(self, variables: Mapping[str, str]) -> dict[str, str]:
        self.add_variables(variables)
        return {
            name: _mask(value) if (name, value) in self._known else self.masked(value)
            for name, value in variables.items()
        }


@functools.cache
def _is_secret(name: str) -> bool:
    return bool(_SECRET_NAME.search(name))


def _mask(value: str) -> str:
    """Enough to show that it changed, and too little to confirm a guess."""
    return f"<hidden {hashlib.sha256(value.encode(errors='surrogatepass')).hexdigest()[:4]}>"
