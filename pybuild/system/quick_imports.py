"""Stand-ins for `signal` and `contextlib`, whose imports would add about a fifth to a worker's start."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
    from contextlib import suppress
else:
    # The same functions and numbers, without the enums.
    import _signal as signal

    class suppress:
        def __init__(self, *kinds):
            self._kinds = kinds

        def __enter__(self):
            pass

        def __exit__(self, kind, error, trace):
            return isinstance(error, self._kinds)


__all__ = ["signal", "suppress"]
