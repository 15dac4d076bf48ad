"""Bazel's credential helpers: programs that are told a URL, and answer with the headers to send to it."""

import json
import os
import re
import threading
import time
from collections import defaultdict
from datetime import datetime
from typing import NamedTuple
from urllib.parse import urlsplit

from pybuild import programs
from pybuild.errors import ExitCode, UserError
from pybuild.network.options import HelperOptions

# Names are in lower case.
Headers = tuple[tuple[str, str], ...]

_NAME = re.compile(r"[\w.-]+", re.ASCII)
_VALUE = re.compile(r"[ -~]*")
# So that a token does not expire on its way to the server.
_EXPIRY_MARGIN_SECONDS = 5
# Any other variable may say who the user is, as AWS_PROFILE does.
_SHELLS_OWN = ("PWD", "OLDPWD", "SHLVL", "_")


class _Answer(NamedTuple):
    headers: Headers
    expires: float


# By workspace, program, URL and environment. The resident process keeps them between commands, in memory.
_answers: dict[tuple[object, ...], _Answer] = {}


class CredentialHelpers:
    """For one command, and any thread. Raises UserError for a helper that fails."""

    def __init__(self, options: HelperOptions) -> None:
        self._options = options
        self._environment = frozenset(item for item in os.environ.items() if item[0] not in _SHELLS_OWN)
        self._programs = dict(options.programs)
        self._locks: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)
        self._lock = threading.Lock()
        # Those who waited for a helper that failed share its failure, not each wait for their own.
        self._failures: dict[str, str] = {}

    def headers(self, url: str, rejected: Headers | None = None) -> Headers:
        """`rejected` is an earlier answer that the server did not accept, and is not given from memory."""
        program = self._program_for(urlsplit(url).hostname or "")
        if program is None:
            return ()
        key = (self._options.workspace, program, url, self._environment)
        with self._lock:
            lock = self._locks[url]
        with lock:
            answer = _answers.get(key)
            if url not in self._failures and (
                answer is None or answer.expires <= time.time() or answer.headers == rejected
            ):
                try:
                    answer = _answers[key] = self._ask(program, url)
                except _Failed as failure:
                    self._failures[url] = f"the credential helper {program} {failure}"
            if answer is None or url in self._failures:
                raise UserError(self._failures[url], exit_code=ExitCode.ENVIRONMENT)
            return answer.headers

    def forget(self) -> None:
        """Makes the next command ask again, since its user may have logged in by then."""
        _answers.clear()

    def _program_for(self, host: str) -> str | None:
        """The narrowest scope wins. `*.example.com` covers example.com too."""
        labels = host.split(".")
        scopes = [host, *("*." + ".".join(labels[start:]) for start in range(len(labels))), ""]
        return next((self._programs[scope] for scope in scopes if scope in self._programs), None)

    def _ask(self, program: str, url: str) -> _Answer:
        options = self._options
        question = json.dumps({"uri": url}).encode()
        try:
            ran = programs.run(
                [program, "get"], input=question, cwd=options.workspace, timeout=options.timeout
            )
        except OSError as error:
            raise _Failed(f"cannot be run: {error.strerror}") from None
        if ran.code is None:
            raise _Failed(f"gave no answer in {options.timeout:g} s (--credential_helper_timeout)")
        if ran.code:
            said = ran.stderr.decode(errors="replace").strip()
            raise _Failed(f"exited with code {ran.code}: {said}".removesuffix(": "))
        try:
            return _read_answer(ran.stdout, options.cache_duration)
        except (ValueError, TypeError, AttributeError):
            # What it printed may hold a secret.
            raise _Failed('did not print JSON such as {"headers": {"Name": ["value"]}}') from None


class _Failed(Exception):
    """Says what the helper did."""


def _read_answer(text: bytes, cache_duration: float) -> _Answer:
    document = json.loads(text)
    headers = []
    for name, values in (document.get("headers") or {}).items():
        if not (_NAME.fullmatch(name) and isinstance(values, list) and all(map(_VALUE.fullmatch, values))):
            raise ValueError(name)
        headers += [(name.lower(), value.strip()) for value in values]
    if expires := document.get("expires"):
        return _Answer(tuple(headers), datetime.fromisoformat(expires).timestamp() - _EXPIRY_MARGIN_SECONDS)
    return _Answer(tuple(headers), time.time() + cache_duration)
