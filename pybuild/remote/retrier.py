"""Tries again after transient failures, until the server is given up on."""

import random
import threading
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from pybuild.remote.errors import RemoteUnavailable, Transient

_FIRST_DELAY = 0.05
_LONGEST_DELAY = 5.0

P = ParamSpec("P")
T = TypeVar("T")


class Retrier:
    def __init__(self, retries: int) -> None:
        self._retries = retries
        self._stopped = threading.Event()
        self._reason = ""

    @property
    def stopped(self) -> bool:
        return self._stopped.is_set()

    def stop(self, reason: str) -> None:
        """Makes every later call, and every one that is waiting to try again, fail at once."""
        self._reason = self._reason or reason
        self._stopped.set()

    def call(self, function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        failures = 0
        while True:
            self.check()
            try:
                return function(*args, **kwargs)
            except Transient as error:
                failures += 1
                self.back_off(error, failures)

    def back_off(self, error: Transient, failures: int) -> None:
        """Waits before the next try, or raises if there is to be none."""
        if failures <= self._retries:
            # The jitter keeps a fleet of clients from all coming back at the same moment.
            delay = _FIRST_DELAY * 2 ** min(failures - 1, 10) * random.uniform(0.75, 1.25)
            self._stopped.wait(min(max(delay, error.delay), _LONGEST_DELAY))
        self.check()
        if failures > self._retries:
            # No longer transient, so that a caller's own retries do not multiply these.
            raise RemoteUnavailable(str(error))

    def check(self) -> None:
        if self.stopped:
            raise RemoteUnavailable(self._reason)
