"""The clock that the kernel stamps files by. It moves in ticks, and so lags behind `time.time_ns`."""

import time

_CLOCK_REALTIME_COARSE = 5
# A time that is further ahead is by another machine's clock.
_LONGEST_TICK_NANOSECONDS = 50_000_000


def now() -> int:
    """No file that changes from now on gets an earlier time."""
    return time.clock_gettime_ns(_CLOCK_REALTIME_COARSE)


def wait_until_after(moment: int) -> None:
    """Every file that changes afterwards gets a later time."""
    while 0 <= moment - now() < _LONGEST_TICK_NANOSECONDS:
        time.sleep(0.001)
