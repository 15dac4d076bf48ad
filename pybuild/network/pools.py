"""urllib3's pools of connections, for downloads and remote caches alike."""

import ssl
from typing import Any
from urllib.parse import unquote, urlsplit

import urllib3
from urllib3.util import Url

Origin = tuple[str, str, int]


def origin_of(url: Url) -> Origin:
    return url.scheme or "", (url.host or "").strip("[]"), url.port or (443 if url.scheme == "https" else 80)


def pool_manager(proxy: str | None, **settings: Any) -> urllib3.PoolManager:
    """It neither tries again nor follows redirects. The proxy's URL may hold a login."""
    if not proxy:
        return urllib3.PoolManager(retries=False, **settings)
    parts = urlsplit(proxy := proxy if "://" in proxy else f"http://{proxy}")
    login = parts.username and f"{unquote(parts.username)}:{unquote(parts.password or '')}"
    headers = urllib3.make_headers(proxy_basic_auth=login)
    return urllib3.ProxyManager(proxy, proxy_headers=headers, retries=False, **settings)


def client_context(authority: str | None = None) -> ssl.SSLContext:
    """Trusts the authorities in the PEM file `authority`, else those of the system."""
    context = ssl.create_default_context(cafile=authority)
    # From 3.13 Python wants extensions that `openssl req -x509` leaves out, and that no other client needs.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context
