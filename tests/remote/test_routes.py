"""The ways to a server: proxies, redirects and Unix sockets."""

import os
import tempfile

import pytest
import trustme
from remote import servers
from remote.faults import HttpServer, Relay

from pybuild.errors import UserError
from pybuild.remote.proxy import proxy_for


@pytest.fixture(autouse=True)
def no_ambient_proxy(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture(params=["plain", "tls"])
def target(request, protocol, tmp_path):
    """The port of a server of each scheme, and the flags that name it."""
    if request.param == "plain":
        yield protocol.port, {"remote_cache": protocol.url}
        return
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(tmp_path / "server.pem")
    is_grpc = protocol.scheme == "grpc"
    directives = f"""
        ssl_certificate {tmp_path}/server.pem; ssl_certificate_key {tmp_path}/server.pem;
        location / {{ {"grpc_pass" if is_grpc else "proxy_pass"} {protocol.url}; }}
    """
    with servers.Nginx(tmp_path / "front", directives, "ssl http2" if is_grpc else "ssl") as front:
        url = f"{protocol.scheme}s://127.0.0.1:{front.port}"
        yield front.port, {"remote_cache": url, "tls_certificate": str(tmp_path / "ca.pem")}


@pytest.fixture
def socket_path():
    # A socket's path must be short.
    with tempfile.TemporaryDirectory(prefix="a b") as folder:
        yield f"{folder}/socket"


def assert_results_cross(machine, spawn, **flags):
    first, second = machine(**flags), machine(**flags)
    result = first.share(spawn(), os.urandom(2 << 20))
    assert first.warnings == []
    assert second.lookup(spawn()) == result
    assert second.remote.download(result.outputs) == []


def test_an_http_proxy_with_a_login(target, machine, spawn):
    port, flags = target
    with Relay(port) as relay:
        assert_results_cross(machine, spawn, remote_proxy=relay.url.replace("//", "//ci:p%40ss@"), **flags)
    assert relay.heads
    for head in relay.heads:
        assert f"127.0.0.1:{port}" in head.split()[1] and "Basic Y2k6cEBzcw==" in head


@pytest.mark.parametrize("scheme", ["grpc", "http"])
def test_a_dead_proxy_costs_one_warning_without_its_password(machine, spawn, scheme):
    dead = f"127.0.0.1:{servers.free_port()}"
    client = machine(remote_cache=f"{scheme}://{dead}", remote_proxy=f"ci:sesame@{dead}", remote_retries=0)
    assert client.lookup(spawn()) is None
    (warning,) = client.warnings
    assert "Connection refused" in warning and "sesame" not in warning


def test_the_environment_names_the_proxy(monkeypatch):
    def chosen(host, is_secure=True):
        proxy = proxy_for(host, 443, is_secure, "")
        return proxy and proxy.geturl()

    monkeypatch.setenv("HTTPS_PROXY", "secure.invalid")
    monkeypatch.setenv("http_proxy", "http://plain.invalid:3128/")
    monkeypatch.setenv("no_proxy", "other.invalid, .inside.invalid")
    assert chosen("cache.invalid") == "http://secure.invalid:80"
    assert chosen("cache.invalid", is_secure=False) == "http://plain.invalid:3128"
    assert not any(map(chosen, ["cache.inside.invalid", "localhost", "127.0.0.1", "::1"]))

    monkeypatch.setenv("HTTPS_PROXY", "socks5://ci:sesame@secure.invalid")
    with pytest.raises(UserError, match=r"\$https_proxy must be http://") as error:
        chosen("cache.invalid")
    assert "sesame" not in str(error.value)


def test_a_unix_socket_as_a_proxy(target, machine, spawn, socket_path):
    port, flags = target
    flags["remote_cache"] = flags["remote_cache"].replace(str(port), str(servers.free_port()))
    with Relay(port, socket_path) as relay:
        assert_results_cross(machine, spawn, remote_proxy=relay.url, **flags)


def test_a_cluster_at_a_unix_socket(casd, machine, spawn, socket_path):
    with Relay(casd.port, socket_path):
        client = machine(remote_executor=f"unix://{socket_path}")
        assert client.remote.execute(spawn("echo ran"), True).log == b"ran\n"


@pytest.mark.parametrize("status", [302, 307])
def test_a_redirect_is_followed_and_credentials_stay_with_their_server(machine, spawn, status):
    def redirect(request):
        elsewhere = f"{storage.url}{request.path}?signature=a%2Fb"
        return status, {"location": elsewhere if "/moved/" in request.path else f"/moved{request.path}"}, b""

    with HttpServer() as storage, HttpServer(redirect) as front:
        assert_results_cross(machine, spawn, remote_cache=front.url, remote_header=("x-key=secret",))
    assert {request.headers["x-key"] for request in front.requests} == {"secret"}
    assert {request.headers["x-key"] for request in storage.requests} == {None}
    assert all(path.endswith("?signature=a%2Fb") for path in storage.store)


@pytest.mark.parametrize(
    ("location", "complaint"), [("again", "more than 8 times"), ("file:///x", "to file")]
)
def test_a_redirect_that_leads_nowhere(machine, spawn, location, complaint):
    with HttpServer(lambda _: (307, {"location": location}, b"")) as server:
        client = machine(server)
        assert client.lookup(spawn()) is None
    assert complaint in client.warnings[0]
