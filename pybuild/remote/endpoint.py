"""Where a server is, and the headers that the flags give for it."""

import os
import re
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from pybuild.errors import ExitCode, UserError
from pybuild.network.credential_helper import Headers
from pybuild.network.logins import basic_authorization, netrc_login, split_login
from pybuild.remote.options import RemoteOptions

_DEFAULT_PORTS = {"grpc": 80, "grpcs": 443, "http": 80, "https": 443}
_HEADER = re.compile(r"([\w.-]+)=([ -~]*)", re.ASCII)


@dataclass(frozen=True, slots=True)
class Endpoint:
    scheme: str
    host: str
    port: int
    path: str = field(repr=False)
    headers: Headers = field(repr=False)
    # The Unix socket by which it is reached, if any.
    socket: str = ""

    @property
    def is_grpc(self) -> bool:
        return self.scheme in ("grpc", "grpcs")

    @property
    def is_secure(self) -> bool:
        return self.scheme in ("grpcs", "https")

    @property
    def address(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def authority(self) -> str:
        """The address as a URL has it."""
        return self.address.removesuffix(f":{_DEFAULT_PORTS[self.scheme]}")

    def __str__(self) -> str:
        return f"unix:{self.socket}" if self.socket else f"{self.scheme}://{self.address}"


def parse_endpoint(flag: str, url: str, header_flag: str, options: RemoteOptions) -> Endpoint:
    """No error repeats the URL or a header, since either may hold a password."""
    headers = _headers("remote_header", options) + _headers(header_flag, options)
    if socket := _socket(url):
        return Endpoint("grpc", "localhost", 80, "", tuple(headers), socket)
    try:
        # Without a scheme, Bazel takes grpcs.
        parts = urlsplit(url if "://" in url else f"grpcs://{url}")
        port = parts.port or _DEFAULT_PORTS[parts.scheme]
    except (ValueError, KeyError):
        parts = urlsplit("")
    if not parts.hostname or parts.query or parts.fragment:
        raise bad_flag(f"--{flag} must be grpc[s]://HOST[:PORT], http[s]://HOST[:PORT][/PATH] or unix:PATH")
    if login := split_login(parts.geturl())[1]:
        headers.append(("authorization", login))
    elif "authorization" not in dict(headers) and (entry := netrc_login(parts.hostname)):
        headers.append(("authorization", basic_authorization(*entry)))

    path, socket = parts.path.rstrip("/"), _socket(options.remote_proxy)
    endpoint = Endpoint(parts.scheme, parts.hostname, port, path, tuple(headers), socket)
    if endpoint.is_grpc and endpoint.path:
        raise bad_flag(f"--{flag} takes no path with gRPC", "name the instance with --remote_instance_name")
    if endpoint.is_secure:
        _check_certificates(options)
    return endpoint


def bad_flag(message: str, hint: str | None = None) -> UserError:
    return UserError(message, hint=hint, exit_code=ExitCode.BAD_COMMAND_LINE)


def _headers(flag: str, options: RemoteOptions) -> list[tuple[str, str]]:
    headers = []
    for position, header in enumerate(getattr(options, flag), 1):
        if not (match := _HEADER.fullmatch(header.strip())):
            raise bad_flag(f"--{flag} number {position} must be NAME=VALUE, in printable ASCII")
        headers.append((match[1].lower(), match[2].strip()))
    return headers


def _socket(url: str) -> str:
    """The file that unix:PATH or unix://PATH names; "" for any other URL."""
    match = re.fullmatch(r"unix:(?://)?(.+)", url)
    return os.path.abspath(match[1]) if match else ""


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
