"""Connections to an HTTP cache, and to wherever it redirects: direct, by a proxy, or by a Unix socket."""

import contextlib
import socket
import ssl
import threading
import weakref
from collections.abc import Iterator
from typing import Any

import urllib3
from urllib3.util import Url

from pybuild.network.pools import Origin, client_context, origin_of, pool_manager
from pybuild.remote.endpoint import Endpoint
from pybuild.remote.errors import Transient
from pybuild.remote.options import RemoteOptions
from pybuild.remote.proxy import proxy_for

_CONNECTIONS = 128


class Connections:
    def __init__(self, endpoint: Endpoint, options: RemoteOptions) -> None:
        self._endpoint = endpoint
        self._options = options
        self._home = (endpoint.scheme, endpoint.host, endpoint.port)
        self._sockets: weakref.WeakValueDictionary[int, socket.socket] = weakref.WeakValueDictionary()
        self._pools = {self._home: self._new_pool(self._home)}
        self._lock = threading.Lock()
        self._closed = False

    def send(
        self, method: str, url: Url, body: Iterator[bytes] | bytes | None, headers: urllib3.HTTPHeaderDict
    ) -> urllib3.BaseHTTPResponse:
        """One request, whose answer is still to be read. Raises urllib3's errors."""
        origin = origin_of(url)
        with self._lock:
            if self._closed:
                raise Transient("the connection was closed")
            pool = self._pools[origin] = self._pools.get(origin) or self._new_pool(origin)
        # A proxy is told the whole URL, unless it only carries a tunnel.
        target = url.url if pool.proxy and url.scheme == "http" else url.request_uri
        return pool.urlopen(
            method, target, body, headers, redirect=False, assert_same_host=False, preload_content=False
        )

    def close(self) -> None:
        with self._lock:
            self._closed = True
        for pool in self._pools.values():
            pool.close()
        for reference in self._sockets.valuerefs():
            if connection := reference():
                with contextlib.suppress(OSError):
                    socket.socket.shutdown(connection, socket.SHUT_RDWR)

    def _new_pool(self, origin: Origin) -> urllib3.HTTPConnectionPool:
        scheme, host, port = origin
        timeout = self._options.remote_timeout
        settings: dict[str, Any] = {"timeout": timeout, "maxsize": _CONNECTIONS}
        if scheme == "https":
            settings["ssl_context"] = self._tls_context(origin)
        proxy = proxy_for(host, port, scheme == "https", self._options.remote_proxy)
        pool = pool_manager(proxy.geturl() if proxy else None, **settings).connection_from_host(
            host, port, scheme
        )
        sockets, path = self._sockets, self._endpoint.socket if origin == self._home else ""

        class Connection(pool.ConnectionCls):  # type: ignore[name-defined, misc]
            # urllib3 has no way to interrupt a request, so `close` needs to know the sockets.
            def connect(self) -> None:
                super().connect()
                sockets[self.sock.fileno()] = self.sock

            def _new_conn(self) -> Any:
                return _connect_to_file(path, timeout) if path else super()._new_conn()

        pool.ConnectionCls = Connection
        return pool

    def _tls_context(self, origin: Origin) -> ssl.SSLContext:
        options = self._options
        context = client_context(options.tls_certificate or None)
        if origin != self._home:
            # A private server may redirect to a public bucket.
            context.load_default_certs()
        elif options.tls_client_key:
            context.load_cert_chain(options.tls_client_certificate, options.tls_client_key)
        return context


def _connect_to_file(path: str, timeout: float) -> socket.socket:
    connection = socket.socket(socket.AF_UNIX)
    try:
        connection.settimeout(timeout)
        connection.connect(path)
    except OSError:
        connection.close()
        raise
    return connection
