"""Tries again after transient failures, until the server is given up on."""

import random
import threading
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from pybuild.remote.errors import RemoteUnavailable, Silent, Stalled, Transient
from pybuild.remote.options import RemoteOptions

_FIRST_DELAY = 0.05
_LONGEST_DELAY = 5.0

P = ParamSpec("P")
T = TypeVar("T")


class Retrier:
    def __init__(self, options: RemoteOptions) -> None:
        self._retries = options.remote_retries
        self._timeout = options.remote_timeout
        # A build can do without a mere cache, and is sooner done than if it waited long for one.
        self._patient = bool(options.remote_executor)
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

    def back_off(
        self, error: Transient, failures: int, final: type[RemoteUnavailable] = RemoteUnavailable
    ) -> None:
        """Waits before the next try. If there is to be none it raises `final`, which no caller retries."""
        self.check()
        if isinstance(error, Stalled) and (failures > self._retries or not self._patient):
            raise Silent(str(error))
        if failures > self._retries:
            raise final(str(error))
        if error.delay > self._timeout and not self._patient:
            raise final(f"{error}; it asks for a wait of {error.delay:.0f} s, more than --remote_timeout")
        # The jitter keeps a fleet of clients from all coming back at the same moment.
        delay = min(_FIRST_DELAY * 2 ** min(failures - 1, 10), _LONGEST_DELAY) * random.uniform(0.75, 1.25)
        self._stopped.wait(min(max(delay, error.delay), threading.TIMEOUT_MAX))
        self.check()

    def check(self) -> None:
        if self.stopped:
            raise RemoteUnavailable(self._reason)
