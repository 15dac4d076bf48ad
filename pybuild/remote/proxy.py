"""Which HTTP proxy, if any, stands between pybuild and a server."""

import contextlib
import ipaddress
import urllib.request
from urllib.parse import SplitResult, urlsplit

from pybuild.remote.endpoint import bad_flag


def proxy_for(host: str, port: int, is_secure: bool, flag: str) -> SplitResult | None:
    """The one in --remote_proxy, else in $https_proxy or $http_proxy unless $no_proxy covers the host."""
    if flag:
        return None if flag.startswith("unix:") else _parse(flag, "--remote_proxy")
    scheme = "https" if is_secure else "http"
    url = urllib.request.getproxies().get(scheme)
    if not url or _is_this_machine(host) or urllib.request.proxy_bypass(f"{host}:{port}"):
        return None
    return _parse(url, f"${scheme}_proxy")


def _parse(url: str, source: str) -> SplitResult:
    """No error repeats the URL, since it may hold a password."""
    with contextlib.suppress(ValueError):
        parts = urlsplit(url if "://" in url else f"http://{url}")
        if parts.scheme == "http" and parts.hostname:
            return parts._replace(netloc=parts.netloc if parts.port else f"{parts.netloc}:80", path="")
    hint = "--remote_proxy also takes unix:PATH, and $no_proxy names the hosts that need no proxy"
    raise bad_flag(f"{source} must be http://[USER:PASSWORD@]HOST[:PORT] for a remote server", hint)


def _is_this_machine(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
