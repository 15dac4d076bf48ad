"""Keeps credentials out of records, build events, and what is shown of rc files."""

import functools
import hashlib
import itertools
import json
import os
import re
import threading
from collections.abc import Iterable, Iterator, Mapping

from pybuild.execution.keys import Ingredients
from pybuild.repositories.archives import logins

_SECRET_NAME = re.compile(r"TOKEN|SECRET|PASS(WOR)?D|PASSPHRASE|CREDENTIAL|AUTH(?!OR(?!IZ))|KEYS?(_|$)", re.I)
_USER_IN_URL = re.compile(r"(?<=://)[^/@\s]+(?=@)")
_IN_QUERY = re.compile(r"""([?&]([\w.-]+)=)(?!<hidden )([^&\s"']+)""")
_ASSIGNED = re.compile(r"([\w-]+)=")
_HEADER_FLAG = re.compile(r"--\w+_header")
_HEADER_NAME = re.compile(r"[\w-]+[=:]\s*(?=[^=])")
_ADDRESS_FLAG = re.compile(r"--(experimental_)?(remote_(cache|executor|proxy|downloader)|bes_backend)")
_MORE_THAN_A_HOST = re.compile(r"[@?]|[^:/]/.")
# A shorter value could be any word, so it is masked only after its name.
_SHORTEST_SECRET = 8


def without_logins(text: str) -> str:
    return _without_queries(_USER_IN_URL.sub(lambda match: _mask(match[0]), text))


def _without_queries(text: str) -> str:
    if "://" not in text:
        return text
    return _IN_QUERY.sub(lambda match: match[1] + _mask(match[3]) if _is_secret(match[2]) else match[0], text)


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

    def __init__(self) -> None:
        # It is replaced and never changed, since other threads read it. The longest come first.
        self._masks: dict[str, str] = {}
        self._known: set[tuple[str, str]] = set()
        self._lock = threading.Lock()

    def _add(self, before: str, value: str) -> None:
        """`before` is the text after which even a short value is known for what it is."""
        if not value or (before, value) in self._known:
            return
        self._known.add((before, value))
        # One may be printed line by line, or without the "Bearer" before it, or quoted for a shell.
        parts = (value, *value.splitlines(), *value.split()[1:], value.replace("'", "'\"'\"'"))
        masks = {part: _mask(value) for part in parts if len(part) >= _SHORTEST_SECRET}
        masks |= {before + form: before + _mask(value) for form in (value, parts[-1])}
        with self._lock:
            self._masks = dict(sorted((self._masks | masks).items(), key=lambda item: -len(item[0])))

    def add_variables(self, variables: Mapping[str, str]) -> None:
        """Those whose names say so."""
        for name, value in variables.items():
            if _is_secret(name) and not _is_path(value):
                self._add(f"{name}=", value)

    def add_words(self, words: list[str]) -> None:
        """Those of a command line, or of an rc file's line."""
        for found in filter(None, _secrets_in(words)):
            self._add(*found)

    def masked(self, text: str) -> str:
        for secret, mask in self._masks.items():
            text = text.replace(secret, mask)
        return _without_queries(logins.without_logins(text)) if "://" in text else text

    def masked_words(self, words: list[str]) -> list[str]:
        return [
            self.masked(word.removesuffix(found[1])) + _mask(found[1]) if found else self.masked(word)
            for word, found in zip(words, _secrets_in(words), strict=True)
        ]

    def masked_command(self, argv: Iterable[str]) -> list[str]:
        """A secret may be known only by the argument before it."""
        return [
            _mask(word) if (f"{before} ", word) in self._known else self.masked(word)
            for before, word in itertools.pairwise(["", *argv])
        ]

    def masked_variables(self, variables: Mapping[str, str]) -> dict[str, str]:
        self.add_variables(variables)
        return {
            name: _mask(value) if (f"{name}=", value) in self._known else self.masked(value)
            for name, value in variables.items()
        }


def _secrets_in(words: list[str]) -> Iterator[tuple[str, str] | None]:
    """For each word: the secret that it ends with, if any, after the text by which that is known."""
    waiting = last_value = ""
    found = None
    for word in words:
        flag, equals, value = word.partition("=")
        if waiting and (not word.startswith("-") or waiting.endswith("_arg")):
            flag, value = waiting, word
        elif not word.startswith("-"):
            # The rest of a value that lacks its quotes. Messages put such a word in quotes.
            is_rest = found and word and not word.startswith(("//", "@", ":"))
            yield (found := ("'", word) if is_rest else None)
            continue
        waiting = word if flag == word and not equals else ""
        yield (found := _secret_of(flag, value, last_value) if value else None)
        last_value = value or last_value


def _secret_of(flag: str, value: str, last_value: str) -> tuple[str, str] | None:
    if _HEADER_FLAG.fullmatch(flag):
        name = _HEADER_NAME.match(value)
        return (name[0], value[name.end() :]) if name else ("'", value)
    if _ADDRESS_FLAG.fullmatch(flag):
        return (f"{flag}=", value) if _MORE_THAN_A_HOST.search(value) else None
    # These only say where a secret is.
    if flag.startswith(("--credential_helper", "--tls_")):
        return None
    # As in --test_arg=--password --test_arg=VALUE.
    follows_option = flag.endswith("_arg") and last_value.startswith("-") and "=" not in last_value
    if follows_option and _is_secret(last_value) and not (value.startswith("--") or _is_path(value)):
        return f"{last_value} ", value
    for name in _ASSIGNED.finditer(text := f"{flag}={value}"):
        if _is_secret(name[1]) and (rest := text[name.end() :]) and not _is_path(rest):
            return name[0], rest
    return None


def _is_path(value: str) -> bool:
    """That of a key is no secret, and may start many others."""
    return value.startswith("/") and os.path.exists(value)


@functools.cache
def _is_secret(name: str) -> bool:
    return bool(_SECRET_NAME.search(name))


def _mask(value: str) -> str:
    """Enough to show that it changed, and too little to confirm a guess."""
    return f"<hidden {hashlib.sha256(value.encode(errors='surrogatepass')).hexdigest()[:4]}>"
