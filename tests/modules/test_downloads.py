"""The client for downloads, against a server that fails and asks for logins, and the patches after it."""

import base64
import io
import json
import os
import tarfile

import pytest

from pybuild.errors import UserError
from pybuild.repositories.archives import archive, download, patching
from pybuild.repositories.archives.download import Downloader

HTTP_FILE = 'use_repo_rule("@bazel_tools//tools/build_defs/repo:http.bzl", "http_file")'
LOGIN = "Basic " + base64.b64encode(b"ci:ses@me").decode()


def get(url, **options):
    sink = io.BytesIO()
    Downloader().copy(url, sink, **options)
    return sink.getvalue()


def answer(handler, code, body=b"", **headers):
    handler.send_response(code)
    for name, value in headers.items():
        handler.send_header(name.replace("_", "-"), value)
    handler.end_headers()
    handler.wfile.write(body)
    return True


def demand(site, authorization):
    site.intercept = lambda handler: (
        handler.headers["Authorization"] != authorization and answer(handler, 401)
    )


def test_a_failure_that_may_pass_is_tried_again_and_no_other(site, monkeypatch):
    monkeypatch.setattr(download, "_FIRST_PAUSE_SECONDS", 0)
    site.serve("f", b"whole")
    faults = [
        lambda handler: answer(handler, 503),
        lambda handler: answer(handler, 429),
        lambda handler: answer(handler, 200, b"cut short", Content_Length="100"),
        lambda handler: True,
    ]
    site.intercept = lambda handler: faults and faults.pop()(handler)
    assert get(f"{site.url}/f") == b"whole" and faults == []
    for code, attempts in [(403, 1), (500, 5)]:
        site.requests.clear()
        site.intercept = lambda handler, code=code: answer(handler, code)
        with pytest.raises(UserError, match=str(code)):
            get(f"{site.url}/f")
        assert len(site.requests) == attempts


def test_a_login_comes_from_the_url_or_from_netrc(site, tmp_path):
    site.serve("f", b"text")
    demand(site, LOGIN)
    with pytest.raises(UserError, match="401"):
        get(f"{site.url}/f")
    assert get(site.url.replace("//", "//ci:ses%40me@") + "/f") == b"text"
    (tmp_path / "netrc").write_text("machine 127.0.0.1 login ci password ses@me\r\n")
    assert get(f"{site.url}/f") == b"text"


def test_a_login_follows_a_redirect_only_within_its_server(site, make_site):
    other, seen = make_site("other"), []
    other.serve("f", b"text")
    other.intercept = lambda handler: seen.append(handler.headers["Authorization"])

    def redirect(handler):
        seen.append(handler.headers["Authorization"])
        return answer(handler, 302, Location="/second" if handler.path == "/first" else f"{other.url}/f")

    site.intercept = redirect
    assert get(f"{site.url}/first", headers={"authorization": "Bearer t"}) == b"text"
    assert seen == ["Bearer t", "Bearer t", None]


RULE = """
    load("@bazel_tools//tools/build_defs/repo:utils.bzl", "get_auth")

    def _get(ctx):
        ctx.download(ctx.attr.urls, "f", auth = get_auth(ctx, ctx.attr.urls))

    get = repository_rule(_get, attrs = {
        "urls": attr.string_list(), "netrc": attr.string(), "auth_patterns": attr.string_dict(),
    })
"""


@pytest.mark.parametrize("rule", [HTTP_FILE, 'use_repo_rule("//:get.bzl", "get")'])
def test_a_rule_can_name_a_netrc_and_the_form_of_the_header(workspace, site, rule):
    site.serve("f", b"text")
    demand(site, "Bearer token")
    netrc = site.write(
        "own_netrc", "# mine\nmachine other login a password b\nmachine 127.0.0.1\n\tpassword token"
    )
    patterns = '{"127.0.0.1": "Bearer <password>"}'
    module = f'{rule}(name = "f", urls = ["{site.url}/f"], netrc = "{netrc}", auth_patterns = {patterns})'
    workspace.write({"MODULE.bazel": module, "get.bzl": RULE, "BUILD": ""}).pybuild("fetch")
    assert site.requests == ["/f"]


@pytest.mark.parametrize("password", ["sesame", "se/same"])
def test_no_message_shows_a_password(workspace, site, password):
    url = site.url.replace("//", f"//ci:{password}@")
    module = f'bazel_dep(name = "gone", version = "1")\n{HTTP_FILE}(name = "f", url = "{url}/absent")'
    workspace.write({"MODULE.bazel": module})
    for name in ("gone", "f"):
        message = workspace.fails(f"@{name}//:x", f"--registry={url}/registry")
        assert "127.0.0.1" in message and "same" not in message and "ci:" not in message


def test_a_yanked_version_is_warned_of_and_an_overlay_is_executable(site):
    folder = site.publish("base", "1", overlay={"run.sh": site.integrity(b"#!/bin/sh\n")})
    (folder / "overlay").mkdir()
    (folder / "overlay/run.sh").write_text("#!/bin/sh\n")
    (folder.parent / "metadata.json").write_text(json.dumps({"yanked_versions": {"1": "it leaks"}}))
    made = site.folder(site.graph('bazel_dep(name = "base", version = "1")'), "base")
    assert os.access(made / "run.sh", os.X_OK)
    assert site.warnings == ["the registry has yanked version 1 of base: it leaks"]


def test_a_zstd_archive(site):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as tar:
        tar.add(site.write("a.txt", "text"), "a.txt")
    source = site.serve("lib.tar.zst", archive.zstd.compress(buffer.getvalue()))
    module = HTTP_FILE.replace("http_file", "http_archive") + f'(name = "lib", {source})'
    assert (site.folder(site.graph(module), "lib") / "a.txt").read_text() == "text"


HEADER = "--- a/f\n+++ b/f\n"


@pytest.mark.parametrize(
    ("before", "patch", "after"),
    [
        ("a\r\nb\r\nc\r\n", "@@ -1,3 +1,3 @@\n a\n-b\n+B\n c\n", "a\r\nB\r\nc\r\n"),
        ("a\nb\nc\nd\ne\n", "@@ -1,3 +1,3 @@\n a\n b\n-c\n+C\n", "a\nb\nC\nd\ne\n"),
        ("a\nb", "@@ -1,2 +1,3 @@\n a\n b\n+c\n", "a\nb\nc\n"),
        ("a\nb\n", "@@ -2 +2 @@\n-b\n+B\n\\ No newline at end of file\n", "a\nB"),
        ("a\nb", "@@ -2 +2 @@\n-b\n\\ No newline at end of file\n+b\n", "a\nb\n"),
        ("x\nx\na\n\nb\n", "@@ -1,3 +1,3 @@\n a\n\n-b\n+B\n", "x\nx\na\n\nB\n"),
        ("a\nx\na\n", "@@ -3 +3 @@\n-a\n+A\n", "a\nx\nA\n"),
        ("-- a\nb\n", "@@ -1,2 +1,2 @@\n--- a\n+++ a\n b\n", "++ a\nb\n"),
        ("a\n", "@@ -0,0 +1 @@\n+first\n@@ -1,0 +3 @@\n+last\n", "first\na\nlast\n"),
    ],
)
def test_patches_that_bazel_applies(tmp_path, before, patch, after):
    (tmp_path / "f").write_bytes(before.encode())
    patching.apply((HEADER + patch).encode(), 1, str(tmp_path))
    assert (tmp_path / "f").read_bytes() == after.encode()


def test_a_patch_from_git_adds_renames_and_deletes(tmp_path):
    for name in ("old", "gone", "tool"):
        (tmp_path / name).write_text("a\n")
    patch = """\
Subject: words before the patch
---
diff --git a/old b/sub/new
rename from old
rename to sub/new
diff --git a/tool b/tool
old mode 100644
new mode 100755
diff --git a/empty b/empty
new file mode 100644
diff --git a/gone b/gone
deleted file mode 100644
--- a/gone
+++ /dev/null
@@ -1 +0,0 @@
-a
--- /dev/null
+++ b/with space\t2024-01-01 00:00:00
@@ -0,0 +1 @@
+b
--
2.40
"""
    patching.apply(patch.encode(), 1, str(tmp_path))
    files = {
        str(path.relative_to(tmp_path)): path.read_text() for path in tmp_path.rglob("*") if path.is_file()
    }
    assert files == {"sub/new": "a\n", "tool": "a\n", "empty": "", "with space": "b\n"}
    assert os.access(tmp_path / "tool", os.X_OK)


@pytest.mark.parametrize(
    ("patch", "message"),
    [
        (HEADER + "@@ -1 +1 @@\n-other\n+b\n", "f does not have the lines of the hunk at line 1"),
        (HEADER + "@@ -1,2 +1,3 @@\n-a\n+b\n", "does not have the lines that it counts"),
        ("--- a/g\n+++ b/g\n@@ -1 +1 @@\n-a\n+b\n", "there is no file g"),
        ("--- /dev/null\n+++ b/../g\n@@ -0,0 +1 @@\n+b\n", "leads outside"),
    ],
)
def test_patches_that_do_not_apply(tmp_path, patch, message):
    (tmp_path / "f").write_text("a\n")
    with pytest.raises(UserError, match=message):
        patching.apply(patch.encode(), 1, str(tmp_path))
