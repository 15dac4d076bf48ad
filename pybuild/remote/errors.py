"""How a server fails."""


class RemoteUnavailable(Exception):
    """The server did not do what was asked. The message is for the user, and holds no credentials."""


class Transient(RemoteUnavailable):
    """A failure that may be gone on another try."""


class Stalled(RemoteUnavailable):
    """No answer came within --remote_timeout."""


class Denied(RemoteUnavailable):
    """The server refused the credentials, or wants some."""


class BadResult(RemoteUnavailable):
    """The server answered with a result that cannot be used. Other results may be fine."""
