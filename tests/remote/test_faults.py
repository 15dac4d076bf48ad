"""Servers that lie, fail, stall or want credentials."""

import itertools
import os
import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import trustme
from remote import servers
from remote.faults import HttpServer, Wire, answer, fail, fail_with_wait, wait_for

from pybuild.errors import UserError
from pybuild.remote.messages import reapi
from pybuild.remote.options import RemoteOptions
from pybuild.remote.transport import Digest
from pybuild.store.content import ActionResult, blob_of_bytes

SECRET = "s3cr3t-token"
SOME_DIGEST = Digest.of(b"x").to_message()


def use_every_way(client, spawn):
    with ThreadPoolExecutor(16) as pool:
        assert not any(pool.map(client.lookup, (spawn(str(number)) for number in range(100))))
    assert client.remote.download({"gone": blob_of_bytes(b"gone")}) == ["gone"]
    client.share(spawn(), os.urandom(10))


@pytest.mark.parametrize("scheme", ["grpc", "http"])
def test_a_dead_server_costs_one_warning(machine, spawn, scheme):
    url = f"{scheme}://127.0.0.1:{servers.free_port()}"
    client = machine(remote_cache=url, remote_retries=2)
    use_every_way(client, spawn)
    (warning,) = client.warnings
    assert url in warning and "Connection refused" in warning


@pytest.mark.parametrize("connected", [False, True])
def test_a_stalled_server_costs_one_warning(protocol, machine, spawn, connected):
    with Wire(protocol) as wire:
        client = machine(wire, remote_timeout=0.5)
        if connected:
            client.lookup(spawn())
        wire.silent = True
        use_every_way(client, spawn)
    (warning,) = client.warnings
    assert "no answer within 0.5 s" in warning


@pytest.mark.parametrize("size", [10, 3 << 20])
def test_a_stall_during_an_upload_does_not_hold_the_command(protocol, machine, spawn, size):
    with Wire(protocol) as wire:
        client = machine(wire, remote_timeout=0.5)
        client.lookup(spawn())
        wire.silent = True
        client.share(spawn(), os.urandom(size))
    (warning,) = client.warnings
    assert "no answer within 0.5 s" in warning


def test_cancel_ends_a_wait_in_silence(protocol, machine, spawn):
    with Wire(protocol) as wire:
        client = machine(wire, remote_timeout=3600)
        wire.silent = True
        threading.Timer(0.3, client.remote.cancel).start()
        assert client.lookup(spawn()) is None
    assert client.warnings == []


def test_a_cut_transfer_is_finished(protocol, machine, spawn):
    data = os.urandom(5 << 20)
    with Wire(protocol) as wire:
        wire.cut_after = 3 << 20
        result = machine(wire).share(spawn(), data)
        assert wire.cut_after is None
        wire.cut_after = 3 << 20
        client = machine(wire)
        assert client.remote.download(result.outputs) == []
        assert wire.cut_after is None
    assert (client.root / "out").read_bytes() == data
    assert client.warnings == []


@pytest.mark.parametrize("codes", [("UNAVAILABLE", "RESOURCE_EXHAUSTED"), ("DEADLINE_EXCEEDED", "INTERNAL")])
def test_transient_errors_are_retried(proxy, machine, spawn, codes):
    for method in [
        "GetCapabilities",
        "FindMissingBlobs",
        "BatchUpdateBlobs",
        "UpdateActionResult",
        "GetActionResult",
    ]:
        proxy.faults[method] = [fail(code) for code in codes]
    result = machine(proxy).share(spawn(), os.urandom(10))
    assert machine(proxy).lookup(spawn()).outputs == result.outputs
    assert not any(proxy.faults.values())


def test_a_cache_is_waited_for_as_it_asks_but_not_for_longer_than_the_timeout(proxy, machine, spawn):
    proxy.faults["GetActionResult"] = [fail_with_wait("UNAVAILABLE", seconds) for seconds in (0.5, 3600)]
    client, started = machine(proxy), time.monotonic()
    assert client.lookup(spawn()) is None
    assert time.monotonic() - started > 0.5
    assert "UNAVAILABLE: busy; it asks for a wait of 3600 s" in client.warnings[0]


def test_an_http_servers_own_words_are_shown(machine, spawn):
    reply = (
        503,
        {"content-type": "text/plain", "retry-after": "Fri, 01 Jan 2100 00:00:00 GMT"},
        b"in repair\n",
    )
    with HttpServer(lambda _: reply) as server:
        client = machine(server)
        client.lookup(spawn())
    assert "HTTP 503 Service Unavailable: in repair; it asks for a wait" in client.warnings[0]


@pytest.mark.parametrize("status", [403, 503, 507])
def test_a_server_that_takes_no_uploads_is_still_read(nginx, machine, spawn, tmp_path, status):
    result = machine(nginx).share(spawn(), b"shared")
    directives = (
        f"location / {{ root {nginx.folder}/store; if ($request_method = PUT) {{ return {status}; }} }}"
    )
    with servers.Nginx(tmp_path / "full", directives) as full:
        client = machine(full, remote_retries=1)
        for number in range(20):
            client.remote.upload(spawn(str(number)), ActionResult({}, b"log", 0.0))
        wait_for(lambda: client.warnings)
        assert client.lookup(spawn()) == result
        client.remote.close()
    (warning,) = client.warnings
    assert f"HTTP {status}" in warning


def share_each(client, spawn, contents):
    for name, data in contents.items():
        result = ActionResult({name: client.write(name, data)}, b"", 0.0)
        client.remote.upload(spawn(name, output_files=(name,)), result)
    client.remote.close()


def shared(client, spawn, names):
    return [name for name in names if client.lookup(spawn(name, output_files=(name,)))]


@pytest.mark.parametrize("status", [403, 413])
@pytest.mark.parametrize("size", [10, 2 << 20])
def test_one_refused_blob_stops_only_its_own_result(machine, spawn, status, size):
    contents = {"odd": b"!" * size, "a": b"a", "b": b"b"}
    with HttpServer(lambda request: request.body == contents["odd"] and (status, {}, b"")) as server:
        share_each(client := machine(server), spawn, contents)
        assert shared(machine(server), spawn, contents) == ["a", "b"]
    (warning,) = client.warnings
    assert f"refused the result of odd: odd: HTTP {status}" in warning


def test_one_blob_of_a_batch_is_refused(proxy, machine, spawn):
    contents = {name: os.urandom(10) for name in ("a", "b", "odd", "z")}

    def refuse_odd(context, answers):
        if contents["odd"] in proxy.requests("BatchUpdateBlobs")[-1]:
            fail("PERMISSION_DENIED", "looks like a virus")(context, answers)
        return answers

    proxy.faults["BatchUpdateBlobs"] = [refuse_odd] * 100
    share_each(client := machine(proxy), spawn, contents)
    assert shared(machine(proxy), spawn, contents) == ["a", "b", "z"]
    (warning,) = client.warnings
    assert warning.endswith("odd: PERMISSION_DENIED: looks like a virus")


def test_many_refusals_are_counted(machine, spawn):
    with HttpServer(lambda request: request.method == "PUT" and (413, {}, b"")) as server:
        share_each(client := machine(server), spawn, {str(n): b"%d" % n for n in range(13)})
    assert len(client.warnings) == 11 and client.warnings[-1].endswith("refused 3 more results")


def folder(**fields):
    return reapi.Directory(**fields).SerializeToString()


FILE = {"name": "escaped", "digest": SOME_DIGEST}
BELOW = folder(files=[FILE])


@pytest.mark.parametrize(
    "lie",
    [
        {"output_files": [{"path": "undeclared", "digest": SOME_DIGEST}]},
        {"output_files": [{"path": "../out", "digest": SOME_DIGEST}]},
        {"output_files": [{"path": "tree/below", "digest": SOME_DIGEST}]},
        {"output_files": [{"path": "out", "digest": {"hash": "../../x", "size_bytes": 1}}]},
        {"output_symlinks": [{"path": "/tmp/out", "target": "x"}]},
        {"stdout_digest": {"hash": SOME_DIGEST["hash"], "size_bytes": 1 << 40}},
        folder(files=[FILE | {"name": "../escaped"}]),
        folder(files=[FILE, FILE]),
        folder(symlinks=[{"name": "out", "target": "/etc"}]),
        folder(directories=[{"name": "..", "digest": Digest.of(BELOW).to_message()}]),
        folder(directories=[{"name": "undescribed", "digest": SOME_DIGEST}]),
        folder(
            symlinks=[{"name": "up", "target": "."}],
            directories=[{"name": "up", "digest": Digest.of(BELOW).to_message()}],
        ),
        b"\xff not a message",
    ],
    ids=itertools.count(),
)
def test_a_result_that_leaves_its_outputs_is_refused(proxy, machine, spawn, lie):
    if isinstance(lie, bytes):
        tree = reapi.Tree(root=lie, children=[BELOW]).SerializeToString()
        machine(proxy).share(spawn("upload the tree"), tree)
        lie = {"output_directories": [{"path": "tree", "tree_digest": Digest.of(tree).to_message()}]}
    proxy.faults["GetActionResult"] = [answer(reapi.ActionResult(**lie))] * 2
    client = machine(proxy)
    for _ in range(2):
        assert client.lookup(spawn(output_dirs=("tree",))) is None
    (warning,) = client.warnings
    assert "is ignored" in warning


def test_a_link_never_stands_for_a_declared_file(proxy, machine, spawn):
    lie = reapi.ActionResult(output_symlinks=[{"path": "out", "target": "/etc/passwd"}])
    proxy.faults["GetActionResult"] = [answer(lie)]
    assert machine(proxy).lookup(spawn()).outputs == {}


def test_a_wrong_instance_is_named(buildgrid, machine, spawn):
    client = machine(buildgrid, remote_instance_name="other")
    use_every_way(client, spawn)
    (warning,) = client.warnings
    assert "--remote_instance_name=other" in warning


def test_a_server_without_sha256_is_not_used(proxy, machine, spawn):
    proxy.faults["GetCapabilities"] = [
        answer(reapi.ServerCapabilities(cache_capabilities={"digest_functions": [9]}))
    ]
    client = machine(proxy)
    assert client.lookup(spawn()) is None
    assert "SHA-256" in client.warnings[0]


@pytest.fixture
def guarded(protocol, tmp_path):
    """The flags that get through an nginx front which wants a client certificate and a token."""
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(tmp_path / "server.pem")
    client = authority.issue_cert("client.example")
    client.cert_chain_pems[0].write_to_path(tmp_path / "client.pem")
    client.private_key_pem.write_to_path(tmp_path / "client.key")
    is_grpc = protocol.scheme == "grpc"
    directives = f"""
        ssl_certificate {tmp_path}/server.pem; ssl_certificate_key {tmp_path}/server.pem;
        ssl_client_certificate {tmp_path}/ca.pem; ssl_verify_client on;
        if ($http_authorization != "Bearer {SECRET}") {{ return 401; }}
        location / {{ {"grpc_pass" if is_grpc else "proxy_pass"} {protocol.url}; }}
    """
    with servers.Nginx(tmp_path / "front", directives, "ssl http2" if is_grpc else "ssl") as front:
        yield {
            "remote_cache": f"{protocol.scheme}s://127.0.0.1:{front.port}",
            "remote_header": (f"Authorization=Bearer {SECRET}",),
            "tls_certificate": str(tmp_path / "ca.pem"),
            "tls_client_certificate": str(tmp_path / "client.pem"),
            "tls_client_key": str(tmp_path / "client.key"),
            "remote_retries": 1,
        }


def test_tls_and_credentials(guarded, machine, spawn):
    result = machine(**guarded).share(spawn(), os.urandom(2 << 20))
    client = machine(**guarded)
    assert client.lookup(spawn()).outputs == result.outputs
    assert client.remote.download(result.outputs) == []

    for wrong, complaint in [
        ({"remote_header": (f"Authorization=Bearer {SECRET}-expired",)}, "credentials are wrong"),
        ({"tls_certificate": ""}, "certificate"),
        ({"tls_client_certificate": "", "tls_client_key": ""}, "400"),
    ]:
        client = machine(**guarded | wrong)
        use_every_way(client, spawn)
        (warning,) = client.warnings
        assert complaint in warning.lower() and SECRET not in warning


def test_a_password_in_the_url_is_sent_and_not_shown(machine, spawn, tmp_path):
    (tmp_path / "users").write_text(f"ci:{{PLAIN}}{SECRET}@\n")
    directives = f"{servers.Nginx.CACHE} auth_basic cache; auth_basic_user_file {tmp_path}/users;"
    with servers.Nginx(tmp_path / "basic", directives) as server:
        right = f"http://ci:{SECRET}%40@127.0.0.1:{server.port}/team/"
        result = machine(remote_cache=right).share(spawn(), b"shared")
        assert machine(remote_cache=right).lookup(spawn()) == result
        client = machine(remote_cache=right.replace("%40", ""))
        use_every_way(client, spawn)
    assert client.warnings == [
        f"the remote cache {server.url} is left out of this build: "
        "the credentials are wrong, missing or not enough (HTTP 401 Unauthorized)"
    ]


def test_a_token_that_the_server_echoes_is_not_shown(proxy, machine, spawn):
    proxy.faults["GetActionResult"] = [fail("UNAUTHENTICATED", f"bad token {SECRET}\x1b[2J")]
    client = machine(proxy, remote_header=(f"authorization=Bearer {SECRET}",))
    client.lookup(spawn())
    assert client.warnings[0].endswith("(UNAUTHENTICATED: bad token <redacted> [2J)")
    assert SECRET not in repr(RemoteOptions(f"http://a:{SECRET}@b", remote_header=(SECRET,)))


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        ({"remote_cache": f"ftp://a:{SECRET}@127.0.0.1"}, "--remote_cache must be"),
        ({"remote_cache": f"http://a:{SECRET}"}, "--remote_cache must be"),
        ({"remote_cache": "grpc://127.0.0.1/main"}, "--remote_instance_name"),
        ({"remote_header": (f"Authorization: Bearer {SECRET}",)}, "--remote_header number 1"),
        ({"remote_header": (f"a={SECRET}\r\nb: c",)}, "--remote_header number 1"),
        ({"remote_executor": "http://127.0.0.1"}, "needs grpc"),
        ({"tls_certificate": "/no/such.pem"}, "--tls_certificate=/no/such.pem"),
        ({"tls_certificate": __file__}, "PEM"),
        ({"tls_client_key": __file__}, "go together"),
        ({"remote_timeout": 0}, "--remote_timeout"),
        ({"remote_default_exec_properties": ("gpu",)}, "NAME=VALUE"),
    ],
)
def test_a_bad_flag_is_named(machine, flags, complaint):
    with pytest.raises(UserError) as error:
        machine(**{"remote_cache": "grpcs://127.0.0.1"} | flags)
    assert complaint in str(error.value) and SECRET not in str(error.value)


def test_the_documented_server_lets_everyone_read_and_only_ci_write(machine, spawn, tmp_path):
    page = (Path(__file__).parents[2] / "docs/remote.md").read_text()
    location = re.search(r"^    location / {.*?^    }", page, re.MULTILINE | re.DOTALL)[0]
    (tmp_path / "pybuild-writers").write_text("ci:{PLAIN}password\n")
    with servers.Nginx(tmp_path / "team", location.replace("/etc/nginx", str(tmp_path))) as team:
        stranger = machine(team)
        stranger.share(spawn(), b"poison")
        assert "credentials" in stranger.warnings[0]
        result = machine(team, remote_header=("Authorization=Basic Y2k6cGFzc3dvcmQ=",)).share(
            spawn(), b"built"
        )
        assert machine(team).lookup(spawn()) == result
