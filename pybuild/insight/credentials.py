"""Keeps credentials out of records."""

import functools
import hashlib
import json
import re

from pybuild.execution.keys import Ingredients

_SECRET_NAME = re.compile(r"TOKEN|SECRET|PASS(WOR)?D|PASSPHRASE|CREDENTIAL|AUTH(?!OR(?!IZ))|KEYS?(_|$)", re.I)
_USER_IN_URL = re.compile(r"(?<=://)[^/@\s]+(?=@)")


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


@functools.cache
def _is_secret(name: str) -> bool:
    return bool(_SECRET_NAME.search(name))


def _mask(value: str) -> str:
    """Enough to show that it changed, and too little to confirm a guess."""
    return f"<hidden {hashlib.sha256(value.encode(errors='surrogatepass')).hexdigest()[:4]}>"
