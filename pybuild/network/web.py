"""One attempt to get what a URL holds."""

import os
import urllib.request
from collections.abc import Iterator, Mapping
from urllib.parse import unquote, urljoin, urlsplit

import urllib3
from urllib3.exceptions import HTTPError, LocationValueError, NewConnectionError, ProtocolError
from urllib3.exceptions import TimeoutError as Stalled

from pybuild import __version__
from pybuild.errors import UserError
from pybuild.network.credential_helper import CredentialHelpers
from pybuild.network.logins import login_headers, split_login
from pybuild.network.pools import client_context, origin_of, pool_manager

_STALL_SECONDS = 30
_MOST_REDIRECTS = 10
_CHUNK = 1 << 18


class NotFound(UserError):
    """The server answered that it has no such file."""


class Passing(Exception):
    """A failure that the next attempt may not meet."""

    def __init__(self, reason: object, pause: float = 0) -> None:
        super().__init__(reason)
        self.pause = pause


def chunks(url: str, headers: Mapping[str, str], helpers: CredentialHelpers) -> Iterator[tuple[bytes, int]]:
    """Each comes with the size of the whole, or 0 if that is unknown. No error repeats the URL."""
    try:
        if url.startswith("file://"):
            with open(unquote(urlsplit(url).path), "rb") as file:
                yield from (
                    (chunk, os.fstat(file.fileno()).st_size) for chunk in iter(lambda: file.read(_CHUNK), b"")
                )
            return
        with _answer(url, headers, helpers) as response:
            total = response.length_remaining or 0
            while chunk := response.read1(_CHUNK, decode_content=False):
                yield chunk, total
            if response.length_remaining:
                raise Passing(f"the download ended {response.length_remaining} bytes short")
    except (ValueError, LocationValueError):
        # Their own words would quote a part of it.
        raise UserError("this URL, or a header for it, is not valid") from None
    except NewConnectionError as error:
        raise UserError(str(error.__cause__ or error)) from None
    except (ProtocolError, Stalled) as error:
        raise Passing(error.args[-1]) from None
    except (HTTPError, OSError) as error:
        raise UserError(str(error)) from None


def _answer(url: str, given: Mapping[str, str], helpers: CredentialHelpers) -> urllib3.BaseHTTPResponse:
    """Follows redirects. Each server gets only the login that is meant for it."""
    headers = {"user-agent": f"pybuild/{__version__}"} | {name.lower(): text for name, text in given.items()}
    url, from_url = split_login(url)
    authorization, first = headers.pop("authorization", None) or from_url, urlsplit(url)[:2]
    for _ in range(_MOST_REDIRECTS):
        logins = login_headers(url, authorization if urlsplit(url)[:2] == first else None, helpers)
        response = _request(url, headers | logins)
        if 200 <= response.status < 300:
            return response
        response.close()
        if not (location := response.get_redirect_location()):
            break
        url = split_login(urljoin(url, location))[0]
    problem = f"HTTP Error {response.status}: {response.reason}"
    if response.status in (401, 403):
        helpers.forget()
    if response.status in (408, 429) or response.status >= 500:
        asked = response.headers.get("Retry-After", "")
        raise Passing(problem, int(asked) if asked.isdecimal() else 0)
    raise (NotFound if response.status == 404 else UserError)(problem)


def _request(url: str, headers: Mapping[str, str]) -> urllib3.BaseHTTPResponse:
    scheme, host, port = origin_of(urllib3.util.parse_url(url))
    proxy = None if urllib.request.proxy_bypass(f"{host}:{port}") else urllib.request.getproxies().get(scheme)
    # Reading the authorities is slow.
    context = client_context() if scheme == "https" else None
    manager = pool_manager(proxy, timeout=_STALL_SECONDS, ssl_context=context)
    return manager.urlopen("GET", url, redirect=False, headers=headers, preload_content=False)
