"""Headers for one server or the other, and credential helpers."""

import base64
import hashlib
import json
import os
import uuid

import pytest
from remote.faults import HttpServer, fail

from pybuild.errors import UserError
from pybuild.network.credential_helper import CredentialHelpers
from pybuild.network.options import HelperOptions

# Each run gives another token, and adds its question to a file.
HELPER = """#!/bin/sh
    [ "$1" = get ] && { cat; echo; } >>asked
    echo '{"headers": {"Authorization": ["Bearer token-'$(wc -l <asked)'"]}%s}'
"""
BUILD = 'genrule(name = "g", outs = ["out"], cmd = "echo %s >$@")'


@pytest.fixture
def helper(workspace):
    """Writes a helper, and gives the options for it."""

    def write(text=HELPER % "", **options):
        workspace.write({"helper": text})
        return HelperOptions((("", str(workspace.root / "helper")),), str(workspace.root), **options)

    return write


def asked(workspace):
    return [json.loads(line)["uri"] for line in (workspace.root / "asked").read_text().splitlines()]


def wants(token):
    return lambda request: request.headers["authorization"] != token and (401, {}, b"")


def test_each_server_gets_its_own_headers(proxy, machine, spawn):
    headers = {"remote_header": ("a=1",), "remote_cache_header": ("c=2",), "remote_exec_header": ("e=3",)}
    machine(remote_executor=proxy.url, **headers).remote.execute(spawn(), True)
    sent = {method: "".join(name for name in "ace" if name in found) for method, found in proxy.metadata}
    assert (sent["FindMissingBlobs"], sent["Execute"]) == ("ac", "ae")


def test_a_build_asks_the_helper_once_and_shows_no_token(workspace, helper):
    helper()
    with HttpServer(wants("Bearer token-1")) as server:
        flags = (f"--remote_cache={server.url}/team", "--credential_helper=127.0.0.1=%workspace%/helper")
        for text in "ab":
            result = workspace.write({"BUILD": BUILD % text}).build("//:g", *flags, "-s")
            assert "WARNING" not in result.err and "token-1" not in result.err
    assert asked(workspace) == [f"{server.url}/team"]
    assert len(server.store) == 4


def test_a_rejected_token_is_renewed(proxy, workspace, helper, machine, spawn):
    with HttpServer(wants("Bearer token-2")) as server:
        client = machine(server, credential_helpers=helper(), remote_header=("Authorization=the flag's",))
        client.share(spawn(), b"data")
    assert client.warnings == [] and len(server.store) == 2

    proxy.faults["GetActionResult"] = [fail("UNAUTHENTICATED")]
    client = machine(proxy, credential_helpers=helper())
    assert client.lookup(spawn()) is None and client.warnings == []
    tokens = [found["authorization"] for method, found in proxy.metadata if method == "GetActionResult"]
    assert len(set(tokens)) == 2
    assert (
        asked(workspace)[-1]
        == proxy.url.replace("grpc", "https") + "/build.bazel.remote.execution.v2.ActionCache"
    )


def test_a_token_that_is_never_accepted_is_not_shown(proxy, helper, machine, spawn):
    def echo(context, answers):
        fail("UNAUTHENTICATED", dict(context.invocation_metadata())["authorization"])(context, answers)

    proxy.faults["GetActionResult"] = [echo] * 2
    client = machine(proxy, credential_helpers=helper(), remote_retries=1)
    client.lookup(spawn())
    assert client.warnings[0].endswith("not enough (UNAUTHENTICATED: Bearer <redacted>)")


@pytest.mark.parametrize(
    ("expires", "duration", "runs"),
    [("", 60, 1), ("", 0, 2), ("2000-01-01T00:00:00Z", 60, 2), ("2100-01-01T00:00:00.5+02:00", 0, 1)],
)
def test_an_answer_is_kept_until_it_expires(workspace, helper, expires, duration, runs):
    options = helper(HELPER % f', "expires": "{expires}"', cache_duration=duration)
    for _ in range(2):
        CredentialHelpers(options).headers("https://cache.invalid")
    assert len(asked(workspace)) == runs


def test_an_answer_is_not_given_to_another_environment(workspace, helper, monkeypatch):
    options = helper(HELPER % "")
    for profile, folder in (("one", "/a"), ("one", "/b"), ("two", "/b")):
        monkeypatch.setenv("CLOUD_PROFILE", profile)
        monkeypatch.setenv("PWD", folder)
        CredentialHelpers(options).headers("https://cache.invalid")
    assert len(asked(workspace)) == 2


def test_the_narrowest_scope_wins(workspace):
    scopes = ["", "*.invalid", "*.team.invalid", "cache.team.invalid"]
    script = """#!/bin/sh\necho '{"headers": {"scope": ["%s"]}}'"""
    workspace.write({f"helper{scope}": script % scope for scope in scopes})
    programs = tuple((scope, f"./helper{scope}") for scope in scopes)
    helpers = CredentialHelpers(HelperOptions(programs, str(workspace.root)))
    for host, scope in zip(
        ["localhost", "myteam.invalid", "team.invalid", "CACHE.team.invalid"], scopes, strict=True
    ):
        assert helpers.headers(f"https://{host}:8/x") == (("scope", scope),)
    assert CredentialHelpers(HelperOptions(programs[1:])).headers("https://localhost") == ()


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("#!/bin/sh\necho sesame; echo please log in >&2; exit 3", "exited with code 3: please log in"),
        ("#!/bin/sh\necho sesame", "did not print JSON"),
        ("""#!/bin/sh\necho '{"headers": {"a": "sesame"}}'""", "did not print JSON"),
        ("""#!/bin/sh\nprintf %s '{"headers": {"a": ["sesame\\r\\nb: c"]}}'""", "did not print JSON"),
        ("#!/bin/sh\nexec sleep 60", "gave no answer in 0.5 s"),
        ("not a program", "cannot be run: Permission denied"),
    ],
)
def test_a_helper_that_fails_is_named(helper, text, complaint):
    with pytest.raises(UserError, match=f"the credential helper .*/helper {complaint}") as error:
        CredentialHelpers(helper(text, timeout=0.5 if "sleep" in text else 60)).headers(
            "https://cache.invalid"
        )
    assert "sesame" not in str(error.value)


def test_a_build_goes_on_without_the_cache_if_the_helper_fails(workspace, helper):
    helper("#!/bin/sh\necho please log in >&2; exit 1")
    with HttpServer() as server:
        flags = (f"--remote_cache={server.url}", "--credential_helper=%workspace%/helper")
        result = workspace.write({"BUILD": BUILD % "a"}).build("//:g", *flags)
    assert result.err.count("WARNING") == 1 and "please log in" in result.err
    assert server.requests == []


def test_a_cache_takes_its_login_from_netrc(workspace):
    (workspace.home / ".netrc").write_text("machine 127.0.0.1 login ci password sesame\n")
    with HttpServer(wants("Basic " + base64.b64encode(b"ci:sesame").decode())) as server:
        workspace.write({"BUILD": BUILD % "a"}).build("//:g", f"--remote_cache={server.url}")
    assert len(server.store) == 2


def test_the_helper_serves_downloads_and_its_token_follows_no_redirect(workspace, helper):
    helper()
    data = os.urandom(8)

    def guard(request):
        return wants("Bearer token-1")(request) or (302, {"location": f"{elsewhere}/file"}, b"")

    with HttpServer(lambda _: (200, {}, data)) as storage, HttpServer(guard) as front:
        elsewhere = storage.url.replace("127.0.0.1", "localhost")
        module = f"""
            http_file = use_repo_rule("@bazel_tools//tools/build_defs/repo:http.bzl", "http_file")
            http_file(name = "f", url = "{front.url}/file", sha256 = "{hashlib.sha256(data).hexdigest()}")
        """
        workspace.write({"MODULE.bazel": module})
        assert "401" in workspace.fails("@f//file")
        assert "cannot be run" in workspace.fails("@f//file", "--credential_helper=no-such-helper")
        workspace.build("@f//file", "--credential_helper=127.0.0.1=%workspace%/helper")
    assert asked(workspace) == [f"{front.url}/file"]
    assert [request.headers["authorization"] for request in storage.requests] == [None]


def test_a_build_can_refuse_cached_results_and_replace_them(nginx, make_workspace):
    build = BUILD % f"{uuid.uuid4().hex} $$RANDOM$$RANDOM"
    first, second, third = (make_workspace(name, f"{name}-home").write({"BUILD": build}) for name in "abc")
    cache = f"--remote_cache={nginx.url}"
    first.build("//:g", cache)
    assert second.build("//:g", cache, "--noremote_accept_cached").ran == ["//:g"]
    assert third.build("//:g", cache).ran == []
    assert third.read("out") == second.read("out") != first.read("out")
