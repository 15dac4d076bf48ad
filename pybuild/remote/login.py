"""The credentials that one server is sent. They are shown nowhere."""

from pybuild.errors import UserError
from pybuild.network.credential_helper import CredentialHelpers, Headers
from pybuild.remote.endpoint import Endpoint
from pybuild.remote.errors import Denied, RemoteUnavailable, Transient

# Anything shorter would blank out ordinary words in a server's message.
_SHORTEST_SECRET = 6
_LONGEST_MESSAGE = 1000


class Login:
    def __init__(self, endpoint: Endpoint, helpers: CredentialHelpers) -> None:
        self._from_flags = endpoint.headers
        self._helpers = helpers
        self._values = {value for _, value in endpoint.headers}

    def from_helper(self, url: str, rejected: Headers | None = None) -> Headers:
        try:
            headers = self._helpers.headers(url, rejected)
        except UserError as error:
            raise RemoteUnavailable(self.redact(error.message)) from None
        self._values.update([value for _, value in headers])
        return headers

    def with_flags(self, from_helper: Headers) -> Headers:
        """All the headers of a request. The helper's replace those of the same name."""
        names = {name for name, _ in from_helper}
        return (*(header for header in self._from_flags if header[0] not in names), *from_helper)

    def rejection(self, url: str, from_helper: Headers, answer: str) -> RemoteUnavailable:
        """The error for a request that was not authenticated. A token may just have expired."""
        renewed = self.from_helper(url, rejected=from_helper) != from_helper
        return Transient(str(Denied(answer))) if renewed else Denied(answer)

    def redact(self, text: str) -> str:
        """A server's words on one line, without the credentials that it may have echoed."""
        for value in self._values.copy():
            # The last word is the token of "Bearer TOKEN".
            if len(secret := value.rpartition(" ")[2]) >= _SHORTEST_SECRET:
                text = text.replace(secret, "<redacted>")
        return "".join(letter if letter.isprintable() else " " for letter in text[:_LONGEST_MESSAGE]).strip()
