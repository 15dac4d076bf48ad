"""How a server fails."""


class RemoteUnavailable(Exception):
    """The server did not do what was asked. The message is for the user, and holds no credentials."""


class Transient(RemoteUnavailable):
    """A failure that may be gone on another try, which the server wants no sooner than `delay` seconds."""

    def __init__(self, message: str, delay: float = 0.0) -> None:
        super().__init__(message)
        self.delay = delay


class Stalled(Transient):
    def __init__(self, seconds: float) -> None:
        super().__init__(f"no answer within {seconds:g} s (--remote_timeout)")


class Silent(RemoteUnavailable):
    """It stalled, and is not to be asked again."""


class Denied(RemoteUnavailable):
    def __init__(self, answer: str) -> None:
        super().__init__(f"the credentials are wrong, missing or not enough ({answer})")
        self.answer = answer


class Refused(RemoteUnavailable):
    """One action, result or blob is unacceptable, to the server or to us. Others may be fine."""
