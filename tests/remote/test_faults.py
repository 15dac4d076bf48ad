"""Servers that lie, fail, stall or want credentials."""

import itertools
import os
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import trustme
from remote import servers
from remote.faults import Wire, answer, fail, wait_for

from pybuild.errors import UserError
from pybuild.remote.messages import reapi
from pybuild.remote.options import RemoteOptions
from pybuild.remote.transport import Digest
from pybuild.store.content import ActionResult, blob_of_bytes

SECRET = "s3cr3t-token"
SOME_DIGEST = Digest.of(b"x").to_message()


@pytest.fixture(params=["casd", "nginx"])
def protocol(request):
    """One server for each protocol."""
    return request.getfixturevalue(request.param)


def use_every_way(client, spawn):
    with ThreadPoolExecutor(16) as pool:
        assert not any(pool.map(client.remote.lookup, (spawn(str(number)) for number in range(100))))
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
            client.remote.lookup(spawn())
        wire.silent = True
        use_every_way(client, spawn)
    (warning,) = client.warnings
    assert "no answer within 0.5 s" in warning


@pytest.mark.parametrize("size", [10, 3 << 20])
def test_a_stall_during_an_upload_does_not_hold_the_command(protocol, machine, spawn, size):
    with Wire(protocol) as wire:
        client = machine(wire, remote_timeout=0.5)
        client.remote.lookup(spawn())
        wire.silent = True
        client.share(spawn(), os.urandom(size))
    (warning,) = client.warnings
    assert "no answer within 0.5 s" in warning


def test_cancel_ends_a_wait_in_silence(protocol, machine, spawn):
    with Wire(protocol) as wire:
        client = machine(wire, remote_timeout=3600)
        wire.silent = True
        threading.Timer(0.3, client.remote.cancel).start()
        assert client.remote.lookup(spawn()) is None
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


def test_transient_errors_are_retried(proxy, machine, spawn):
    for method in [
        "GetCapabilities",
        "FindMissingBlobs",
        "BatchUpdateBlobs",
        "UpdateActionResult",
        "GetActionResult",
    ]:
        proxy.faults[method] = [fail("UNAVAILABLE"), fail("RESOURCE_EXHAUSTED")]
    result = machine(proxy).share(spawn(), os.urandom(10))
    assert machine(proxy).remote.lookup(spawn()).outputs == result.outputs
    assert not any(proxy.faults.values())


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
        assert client.remote.lookup(spawn()) == result
        client.remote.close()
    (warning,) = client.warnings
    assert f"HTTP {status}" in warning


def test_one_blob_too_large_does_not_stop_other_uploads(machine, spawn, tmp_path):
    directives = f"location / {{ {servers.Nginx.CACHE} client_max_body_size 1k; }}"
    with servers.Nginx(tmp_path / "small", directives) as small:
        client = machine(small)
        client.remote.upload(spawn("big"), ActionResult({"out": client.write("out", b"1" * 5000)}, b"", 0.0))
        client.remote.upload(spawn("small"), ActionResult({}, b"log", 0.0))
        client.remote.close()
        assert machine(small).remote.lookup(spawn("big")) is None
        assert machine(small).remote.lookup(spawn("small")).log == b"log"
    (warning,) = client.warnings
    assert "HTTP 413" in warning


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
        assert client.remote.lookup(spawn(output_dirs=("tree",))) is None
    (warning,) = client.warnings
    assert "is ignored" in warning


def test_a_link_never_stands_for_a_declared_file(proxy, machine, spawn):
    lie = reapi.ActionResult(output_symlinks=[{"path": "out", "target": "/etc/passwd"}])
    proxy.faults["GetActionResult"] = [answer(lie)]
    assert machine(proxy).remote.lookup(spawn()).outputs == {}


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
    assert client.remote.lookup(spawn()) is None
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
    assert client.remote.lookup(spawn()).outputs == result.outputs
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
        assert machine(remote_cache=right).remote.lookup(spawn()) == result
        client = machine(remote_cache=right.replace("%40", ""))
        use_every_way(client, spawn)
    assert client.warnings == [
        f"the remote cache {server.url} is left out of this build: "
        "the credentials are wrong, missing or not enough (HTTP 401 Unauthorized)"
    ]


def test_a_token_that_the_server_echoes_is_not_shown(proxy, machine, spawn):
    proxy.faults["GetActionResult"] = [fail("UNAUTHENTICATED", f"bad token {SECRET}\x1b[2J")]
    client = machine(proxy, remote_header=(f"authorization=Bearer {SECRET}",))
    client.remote.lookup(spawn())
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
        assert machine(team).remote.lookup(spawn()) == result
