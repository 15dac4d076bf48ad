import io
import os
import subprocess
import tarfile
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from pybuild.errors import UserError

RULES = """\
http_archive = use_repo_rule("@bazel_tools//tools/build_defs/repo:http.bzl", "http_archive")
http_file = use_repo_rule("@bazel_tools//tools/build_defs/repo:http.bzl", "http_file")
"""
PATCH = "--- a/a.txt\n+++ b/a.txt\n@@ -1 +1 @@\n-old\n+{}\n"


def failure(site, module, name="lib"):
    with pytest.raises(UserError) as caught:
        site.folder(site.graph(module), name)
    return caught.value


def test_an_archive_is_fetched_at_first_need_and_once(site):
    source = site.archive("lib.tgz", {"lib-1/a.txt": "old\n"})
    graph = site.graph(RULES + f'http_archive(name = "lib", {source}, strip_prefix = "lib-1")')
    graph.canonical_name("lib", "")
    graph.registered()
    assert site.requests == []
    assert (site.folder(graph, "lib") / "a.txt").read_text() == "old\n"
    assert site.folder(site.graph(), "lib") == site.folder(graph, "lib")
    assert site.requests == ["/lib.tgz"]


def test_concurrent_builds_share_one_fetch(site):
    site.write("MODULE.bazel", RULES + f'http_archive(name = "lib", {site.archive("lib.tgz", {"a": ""})})')
    graphs = [site.graph() for _ in range(4)]
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(lambda graph: graph.locate("lib"), graphs))) == 1
    assert site.requests == ["/lib.tgz"]


def test_an_edited_patch_or_build_file_makes_a_new_folder_without_a_download(site):
    source = site.archive("lib.tgz", {"a.txt": "old\n"})
    options = 'patches = ["//third:fix.patch"], patch_strip = 1, build_file = "lib.BUILD"'
    site.write("MODULE.bazel", RULES + f'http_archive(name = "lib", {source}, {options})')
    for word, build in [("one", "# 1"), ("two", "# 1"), ("two", "# 2")]:
        site.write("third/fix.patch", PATCH.format(word))
        site.write("lib.BUILD", build)
        folder = site.folder(site.graph(), "lib")
        assert ((folder / "a.txt").read_text(), (folder / "BUILD.bazel").read_text()) == (word + "\n", build)
    assert site.requests == ["/lib.tgz"]


@pytest.mark.parametrize("spoil", [str.rstrip, "\ufeff{}".format, lambda text: text.replace("\n", "\r\n")])
def test_a_patch_from_another_editor_applies(site, spoil):
    site.write("fix.patch", spoil(PATCH.format("new")))
    source = site.archive("lib.tgz", {"a.txt": "old\n"})
    module = RULES + f'http_archive(name = "lib", {source}, patches = [":fix.patch"], patch_args = ["-p1"])'
    assert (site.folder(site.graph(spoil(module)), "lib") / "a.txt").read_bytes() == b"new\n"


def test_a_patch_that_does_not_apply_leaves_nothing(site):
    site.write("fix.patch", PATCH.format("new"))
    source = site.archive("lib.tgz", {"a.txt": "other\n"})
    error = failure(
        site, RULES + f'http_archive(name = "lib", {source}, patches = ["fix.patch"], patch_strip = 1)'
    )
    assert "the patch fix.patch does not apply" in error.message
    assert [path for path in (site.cache / "repositories").iterdir() if path.is_dir()] == []


def test_a_wrong_checksum_is_refused_at_its_line_and_a_mirror_is_tried(site):
    site.archive("good.tgz", {"a.txt": "good"})
    site.archive("bad.tgz", {"a.txt": "bad"})
    integrity = site.integrity((site.served / "good.tgz").read_bytes())
    module = RULES + f'http_archive(name = "lib", integrity = "{integrity}", urls = [%s])'
    error = failure(site, module % f'"{site.url}/bad.tgz"')
    assert "the checksum is" in error.message and integrity in error.message
    assert error.location[:2] == ("MODULE.bazel", 3)
    urls = ", ".join(f'"{site.url}/{name}.tgz"' for name in ("absent", "bad", "good"))
    assert (site.folder(site.graph(module % urls), "lib") / "a.txt").read_text() == "good"


def test_a_damaged_download_in_the_cache_is_replaced(site):
    module = (
        RULES + f'http_archive(name = "lib", {site.archive("lib.tgz", {"a": "sound"})}, add_prefix = "%s")'
    )
    site.folder(site.graph(module % "x"), "lib")
    next((site.cache / "downloads").iterdir()).write_bytes(b"damaged")
    assert (site.folder(site.graph(module % "y"), "lib") / "y/a").read_text() == "sound"


def test_an_unpinned_local_archive_follows_its_file(site):
    module = RULES + f'http_archive(name = "lib", url = "{(site.served / "lib.tgz").as_uri()}")'
    for text in ("one", "two"):
        site.archive("lib.tgz", {"a": text})
        assert (site.folder(site.graph(module), "lib") / "a").read_text() == text


@pytest.mark.parametrize(
    "members",
    [
        {"../../../../escaped": "x"},
        {"{outside}/escaped": "x"},
        {"link": (tarfile.SYMTYPE, "{outside}"), "link/escaped": "x"},
        {"link": (tarfile.SYMTYPE, "../../../.."), "link/escaped": "x"},
        {"hard": (tarfile.LNKTYPE, "../../../../secret")},
        {"pipe": (tarfile.FIFOTYPE, "")},
    ],
)
def test_an_archive_cannot_reach_outside_its_folder(site, tmp_path, members):
    (tmp_path / "secret").write_text("secret")
    members = {
        name.format(outside=tmp_path): value
        if value == "x"
        else (value[0], value[1].format(outside=tmp_path))
        for name, value in members.items()
    }
    error = failure(site, RULES + f'http_archive(name = "lib", {site.archive("lib.tgz", members)})')
    assert any(words in error.message for words in ("outside", "through a symbolic link", "is not a file"))
    assert list(tmp_path.rglob("escaped")) == []


def test_a_hard_link_that_is_named_as_a_folder_overwrites_nothing(site, tmp_path):
    (kept := tmp_path / "kept").write_text("kept")
    members = {"x": "x", "d/x": (tarfile.SYMTYPE, str(kept)), "d": (tarfile.LNKTYPE, "x")}
    failure(site, RULES + f'http_archive(name = "lib", {site.archive("lib.tgz", members)})')
    assert kept.read_text() == "kept"


@pytest.mark.parametrize("target", ["/etc", "../x", "a/up/.."])
def test_a_link_that_leaves_an_archive_is_left_out_with_a_warning(site, target):
    members = {"a/up": (tarfile.SYMTYPE, ".."), "link": (tarfile.SYMTYPE, target)}
    module = RULES + f'http_archive(name = "lib", {site.archive("lib.tgz", members)})'
    folder = site.folder(site.graph(module), "lib")
    assert os.listdir(folder) == ["a"] and (folder / "a/up").is_symlink()
    assert site.warnings == [f"in @lib, the link 'link' is left out: it points outside, to '{target}'"]


def test_a_zip_keeps_modes_and_inner_links_and_is_held_to_its_folder(site):
    def zipped(*members):
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as file:
            for name, mode, text in members:
                member = zipfile.ZipInfo(name)
                member.external_attr = mode << 16
                file.writestr(member, text)
        return RULES + f'http_archive(name = "lib", {site.serve("lib.zip", buffer.getvalue())})'

    folder = site.folder(site.graph(zipped(("bin/run", 0o100755, "x"), ("run", 0o120777, "bin/run"))), "lib")
    assert os.access(folder / "run", os.X_OK) and (folder / "run").is_symlink()
    assert "outside" in failure(site, zipped(("../escaped", 0o100644, "x"))).message


def test_http_file(site):
    source = site.serve("tool", b"#!/bin/sh\n")
    module = RULES + f'http_file(name = "lib", {source}, downloaded_file_path = "t.sh", executable = True)'
    folder = site.folder(site.graph(module), "lib")
    assert os.access(folder / "file/t.sh", os.X_OK)
    assert "'t.sh'" in (folder / "file/BUILD.bazel").read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ('colour = "x"', "the attribute 'colour' of http_archive is not supported"),
        ('strip_prefix = "lib-2"', "did you mean 'lib-1'"),
        ('strip_prefix = "../.."', "outside"),
        ("strip_prefix = 1", "must be of type str"),
        ('patches = ["//:absent.patch"]', "//:absent.patch does not exist"),
        ('build_file = "@lib//:x"', "one of its own files"),
        ('patch_cmds = ["echo why; false"]', "why"),
        ('type = "zip"', "not a sound zip"),
    ],
)
def test_bad_attributes(site, options, message):
    source = site.archive("lib.tgz", {"lib-1/a": ""})
    error = failure(site, RULES + f'http_archive(name = "lib", {source}, {options})')
    assert message in str(error) and error.location.line == 3


def test_git_override_takes_the_stated_commit(site):
    def git(*arguments):
        command = ["git", "-c", "user.name=t", "-c", "user.email=t@example.com", *arguments]
        return subprocess.check_output(command, cwd=site.root / "origin", text=True).strip()

    site.write("origin/MODULE.bazel", 'module(name = "lib")')
    git("init", "--quiet")
    commits = {}
    for text in ("first", "second"):
        site.write("origin/a.txt", text)
        git("add", ".")
        git("commit", "--quiet", "-m", text)
        commits[text] = git("rev-parse", "HEAD")
    git("tag", "v2")
    module = f'bazel_dep(name = "lib")\ngit_override(module_name = "lib", remote = "{site.root}/origin", %s)'
    for revision, text in [
        (f'commit = "{commits["first"]}"', "first"),
        (f'commit = "{commits["first"][:10]}"', "first"),
        ('tag = "v2"', "second"),
    ]:
        folder = site.folder(site.graph(module % revision), "lib")
        assert (folder / "a.txt").read_text() == text and not (folder / ".git").exists()
    assert "git cannot get" in failure(site, module % f'commit = "{"0" * 40}"').message
