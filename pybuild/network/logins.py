"""Names and passwords."""

import base64
import netrc
import os
from urllib.parse import unquote, urlsplit

from pybuild.errors import Location, UserError
from pybuild.network.credential_helper import CredentialHelpers


def netrc_login(host: str, path: str = "") -> tuple[str, str] | None:
    """The login and password for a host, from `path`, else from $NETRC, else from ~/.netrc."""
    path = path or os.environ.get("NETRC") or os.path.expanduser("~/.netrc")
    try:
        entry = netrc.netrc(path).authenticators(host)
    except FileNotFoundError:
        return None
    except netrc.NetrcParseError as error:
        # Its message quotes a word of the file, which may be a password.
        raise UserError(f"{Location(path, error.lineno or 0)}: this is not a valid .netrc file") from None
    return entry and (entry[0], entry[2])


def split_login(url: str) -> tuple[str, str | None]:
    """The URL without its login, and the Authorization header that the login stands for."""
    parts = urlsplit(url)
    if parts.username is None:
        return url, None
    authorization = basic_authorization(unquote(parts.username), unquote(parts.password or ""))
    return parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl(), authorization


def login_headers(url: str, authorization: str | None, helpers: CredentialHelpers) -> dict[str, str]:
    """For a download: the credential helper's, over the given `authorization`, over that of .netrc."""
    if not authorization and (login := netrc_login(urlsplit(url).hostname or "")):
        authorization = basic_authorization(*login)
    from_helper = helpers.headers(url)
    joined = {name: ", ".join(text for key, text in from_helper if key == name) for name, _ in from_helper}
    return ({"authorization": authorization} if authorization else {}) | joined


def basic_authorization(login: str, password: str) -> str:
    return "Basic " + base64.b64encode(f"{login}:{password}".encode()).decode()
