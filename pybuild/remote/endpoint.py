"""Where a server is and how to be let in. Credentials are held here and shown nowhere."""

import base64
import re
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

from pybuild.errors import ExitCode, UserError
from pybuild.remote.options import RemoteOptions

_DEFAULT_PORTS = {"grpc": 80, "grpcs": 443, "http": 80, "https": 443}
_HEADER = re.compile(r"([\w.-]+)=([ -~]*)", re.ASCII)
# Anything shorter would blank out ordinary words in a server's message.
_SHORTEST_SECRET = 6


@dataclass(frozen=True, slots=True)
class Endpoint:
    scheme: str
    host: str
    port: int
    path: str = field(repr=False)
    headers: tuple[tuple[str, str], ...] = field(repr=False)

    @property
    def is_grpc(self) -> bool:
        return self.scheme in ("grpc", "grpcs")

    @property
    def is_secure(self) -> bool:
        return self.scheme in ("grpcs", "https")

    @property
    def address(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    def __str__(self) -> str:
        return f"{self.scheme}://{self.address}"

    def redact(self, text: str) -> str:
        """A server's words on one line, without the credentials that it may have echoed."""
        for _, value in self.headers:
            # The last word is the token of "Bearer TOKEN".
            if len(secret := value.rpartition(" ")[2]) >= _SHORTEST_SECRET:
                text = text.replace(secret, "<redacted>")
        return "".join(letter if letter.isprintable() else " " for letter in text[:400]).strip()


def parse_endpoint(flag: str, url: str, options: RemoteOptions) -> Endpoint:
    """No error repeats the URL or a header, since either may hold a password."""
    try:
        # Without a scheme, Bazel takes grpcs.
        parts = urlsplit(url if "://" in url else f"grpcs://{url}")
        port = parts.port or _DEFAULT_PORTS[parts.scheme]
    except (ValueError, KeyError):
        parts = urlsplit("")
    if not parts.hostname or parts.query or parts.fragment:
        raise bad_flag(f"--{flag} must be grpc[s]://HOST[:PORT] or http[s]://HOST[:PORT][/PATH]")

    headers = []
    for position, header in enumerate(options.remote_header, 1):
        if not (match := _HEADER.fullmatch(header.strip())):
            raise bad_flag(f"--remote_header number {position} must be NAME=VALUE, in printable ASCII")
        headers.append((match[1].lower(), match[2].strip()))
    if parts.username is not None:
        login = f"{unquote(parts.username)}:{unquote(parts.password or '')}"
        headers.append(("authorization", "Basic " + base64.b64encode(login.encode()).decode()))

    endpoint = Endpoint(parts.scheme, parts.hostname, port, parts.path.rstrip("/"), tuple(headers))
    if endpoint.is_grpc and endpoint.path:
        raise bad_flag(f"--{flag} takes no path with gRPC", "name the instance with --remote_instance_name")
    if endpoint.is_secure:
        _check_certificates(options)
    return endpoint


def bad_flag(message: str, hint: str | None = None) -> UserError:
    return UserError(message, hint=hint, exit_code=ExitCode.BAD_COMMAND_LINE)


def _check_certificates(options: RemoteOptions) -> None:
    import ssl

    if bool(options.tls_client_certificate) != bool(options.tls_client_key):
        raise bad_flag("--tls_client_certificate and --tls_client_key go together")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        if options.tls_certificate:
            files = f"--tls_certificate={options.tls_certificate}"
            context.load_verify_locations(options.tls_certificate)
        if options.tls_client_key:
            files = f"--tls_client_certificate={options.tls_client_certificate} with its key"
            # An empty password makes an encrypted key an error rather than a prompt.
            context.load_cert_chain(options.tls_client_certificate, options.tls_client_key, "")
    except OSError as error:
        raise bad_flag(f"cannot load {files}: {error.strerror}", "each must be unencrypted PEM") from None
