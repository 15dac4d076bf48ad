import subprocess
import sys

import pytest

from pybuild.errors import UserError
from pybuild.repositories.catalog import RULES_DIR
from pybuild.repositories.modules.selection import version_order


def dep(name, version="", more=""):
    return f'bazel_dep(name = "{name}", version = "{version}", {more})\n'


def local(name):
    return f'local_path_override(module_name = "{name}", path = "{name}")\n'


def version(site, graph, *names):
    return (site.folder(graph, *names) / "version.txt").read_text().strip()


def failure(site, graph, *names):
    with pytest.raises(UserError) as caught:
        site.folder(graph, *names)
    return caught.value


def test_versions_sort_as_in_bazel():
    ordered = ["1.0-pre.2", "1.0-pre.10", "1.0-pre.a", "1.0", "1.0.0", "1.0.bcr.1", "1.2", "1.10", "head"]
    assert sorted(reversed(ordered), key=version_order) == ordered
    assert version_order("1.0+build") == version_order("1.0")


@pytest.mark.parametrize("served", [True, False])
def test_the_highest_request_wins_and_only_it_is_fetched(site, served):
    for number in ("1.2", "1.10", "2.0"):
        site.publish("base", number)
    site.publish(
        "mid", "1", dep("base", "1.10") + dep("base", "2.0", 'dev_dependency = True, repo_name = "b"')
    )
    registries = None if served else ("file://%workspace%/../served/registry",)
    graph = site.graph(dep("base", "1.2") + dep("mid", "1") + dep("absent", "1"), registries=registries)
    assert version(site, graph, "base") == "1.10"
    assert [path for path in site.requests if path.endswith(".tgz")] == ["/base-1.10.tgz"]
    assert site.folder(graph, "mid", "base") == site.folder(graph, "base")
    error = failure(site, graph, "absent")
    assert "@absent: version 1 is in no registry" in error.message and error.location.line == 3


def test_a_second_build_asks_no_registry(site):
    site.publish("base", "1")
    registries = (f"{site.url}/empty", f"{site.url}/registry")
    assert version(site, site.graph(dep("base", "1"), registries=registries), "base") == "1"
    site.requests.clear()
    assert version(site, site.graph(registries=registries), "base") == "1"
    assert site.requests == []


def test_registry_patches_and_overlays_are_verified_and_applied(site):
    patch = b"--- a/version.txt\n+++ b/version.txt\n@@ -1 +1 @@\n-1\n+patched\n"
    listed = {"patches": {"p": site.integrity(patch)}, "overlay": {"BUILD": site.integrity(b"# b")}}
    folder = site.publish("base", "1", patch_strip=1, **listed)
    for name, content in [("patches/p", patch + b"\n"), ("overlay/BUILD", b"# b")]:
        (folder / name).parent.mkdir()
        (folder / name).write_bytes(content)
    assert "does not have the checksum" in failure(site, site.graph(dep("base", "1")), "base").message
    (folder / "patches/p").write_bytes(patch)
    assert version(site, site.graph(), "base") == "patched"
    assert (site.folder(site.graph(), "base") / "BUILD").read_text() == "# b"


def test_single_version_override_pins_a_lower_version(site):
    site.publish("base", "1")
    site.publish("mid", "1", dep("base", "2"))
    graph = site.graph(dep("mid", "1") + 'single_version_override(module_name = "base", version = "1")')
    assert version(site, graph, "mid", "base") == "1"


def test_an_archive_override_is_read_late_and_never_gets_too_low_a_version(site):
    site.publish("base", "1")
    site.publish("base", "2")
    site.publish("extra", "1")
    source = site.archive("app.tgz", {"MODULE.bazel": dep("base", "2") + dep("extra", "1")})
    rest = dep("app") + f'archive_override(module_name = "app", {source})'
    graph = site.graph(dep("base", "1") + rest)
    assert version(site, graph, "base") == "1"
    assert "/app.tgz" not in site.requests
    assert "'base' is needed at version 2, but 1 was selected" in failure(site, graph, "app", "base").message
    graph = site.graph(dep("base", "2") + rest)
    assert (version(site, graph, "app", "base"), version(site, graph, "app", "extra")) == ("2", "1")


def test_each_repository_sees_only_the_names_that_it_declares(site):
    site.write("mid/MODULE.bazel", 'module(name = "mid")\n' + dep("base", "", 'repo_name = "b"') + dep("app"))
    site.write("base/MODULE.bazel", "")
    module = 'module(name = "app", version = "3")\n' + dep("mid", "", 'repo_name = "middle"')
    graph = site.graph(module + local("mid") + local("base"))
    assert (graph.root().name, graph.root().version) == ("app", "3")
    assert site.folder(graph, "middle", "b") == site.root / "base"
    assert site.folder(graph, "app") == site.folder(graph, "middle", "app") == site.root
    assert str(site.folder(graph, "middle", "platforms")) == f"{RULES_DIR}/repos/platforms"
    assert "no repository '@base' is visible from the main" in failure(site, graph, "base").message
    assert failure(site, graph, "mid").hint == "the module is called '@middle' there"
    assert failure(site, graph, "midle").hint == "did you mean 'middle'?"
    assert site.requests == []


def test_a_built_in_name_needs_no_registry_and_can_be_shadowed(site):
    site.write("googletest/MODULE.bazel", "")
    graph = site.graph(
        dep("platforms", "9") + dep("googletest", "", 'repo_name = "gtest"') + local("googletest")
    )
    assert str(site.folder(graph, "platforms")) == f"{RULES_DIR}/repos/platforms"
    assert site.folder(graph, "gtest") == site.root / "googletest"
    assert graph.canonical_name("gtest", "platforms") == "gtest"
    assert site.requests == []


@pytest.mark.parametrize("name", ["base", "b", "base+", "base~"])
def test_override_repository_takes_any_of_a_repositorys_names(site, name):
    site.write("elsewhere/BUILD", "")
    graph = site.graph(dep("base", "1", 'repo_name = "b"'), overrides={name: str(site.root / "elsewhere")})
    assert site.folder(graph, "b") == site.root / "elsewhere"
    assert site.requests == []


def test_a_missing_rule_or_extension_fails_only_when_needed_at_its_line(site):
    site.write("deps/more.MODULE.bazel", '\nuse_repo_rule("//:r.bzl", "custom")(name = "made", size = 1)')
    graph = site.graph(
        'ext = use_extension("//:e.bzl", "sdk")\n'
        'ext.version(number = "1")\n'
        'use_repo(ext, "tools", renamed = "other")\n'
        'include("//deps:more.MODULE.bazel")\n'
        'override_repo(ext, other = "platforms")\n'
        'bazel_dep(name = "platforms")\n'
    )
    error = failure(site, graph, "tools")
    assert "cannot load //:e.bzl" in error.message and error.location[:2] == ("MODULE.bazel", 1)
    error = failure(site, graph, "made")
    assert "cannot load //:r.bzl" in error.message and error.location[:2] == ("deps/more.MODULE.bazel", 2)
    assert graph.canonical_name("renamed", "") == "platforms"
    assert site.folder(site.graph(overrides={"tools": str(site.served)}), "tools") == site.served


def test_toolchains_do_not_depend_on_what_was_fetched(site):
    site.publish("far", "1", 'register_toolchains("//:far")')
    site.write("near/MODULE.bazel", dep("far", "1") + 'register_toolchains("//:near", "@far//:other")')
    registrations = 'register_toolchains("//:a", "//:b")\nregister_targets("//targets:all")\n'
    graph = site.graph(registrations + dep("far", "1") + dep("near") + local("near"))
    expected = [("//:a", "", True), ("//:b", "", True), ("//:near", "near", True)]
    expected.append(("@far//:other", "near", False))
    assert graph.registered("bazel_tools") == expected and site.requests == []
    graph.locate("far")
    assert graph.registered("bazel_tools") == expected
    assert graph.registered("far")[2:] == [
        ("//:far", "far", True),
        expected[2],
        ("@far//:other", "near", True),
    ]
    assert graph.targets() == ["//targets:all"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('bazel_dep(name = "Upper")', "not a valid module name"),
        ('bazel_dep(name = "a", version = "../1")', "not a valid version"),
        ('bazel_dep(name = "b", repo_name = "first")', "already used at MODULE.bazel:1"),
        ('bazel_dep(name = "a", verison = "1")', "verison"),
        ('register_toolchains(":relative")', "starts with"),
        ('include("//..:x.MODULE.bazel")', "takes a label"),
        ('use_repo("text", "a")', "module_extension_proxy"),
    ],
)
def test_a_mistake_in_the_file_names_its_line(site, line, message):
    with pytest.raises(UserError, match=message) as caught:
        site.graph(dep("first") + line)
    assert caught.value.location[:2] == ("MODULE.bazel", 2)


def test_a_plain_workspace_file(site):
    source = site.archive("lib.tgz", {"a": "text"})
    site.write("near/a", "near")
    site.write(
        "WORKSPACE",
        'workspace(name = "old")\n'
        'load("@bazel_tools//tools/build_defs/repo:http.bzl", "http_archive")\n'
        f'http_archive(name = "lib", {source})\n'
        'new_local_repository(name = "near", path = "near", build_file_content = "# b")\n',
    )
    graph = site.graph()
    assert (site.folder(graph, "lib") / "a").read_text() == "text"
    assert {path.read_text() for path in site.folder(graph, "lib", "near").iterdir()} == {"near", "# b"}


def test_an_empty_module_file_imports_nothing_heavy(site):
    site.write("MODULE.bazel", "")
    program = f"""
import sys, threading
from pybuild.engine.files import Files, Watcher
from pybuild.engine.memo import Engine
from pybuild.events import Events
from pybuild.repositories.catalog import Repositories, RepositoryOptions
engine = Engine(threading.Event())
repositories = Repositories("{site.root}", engine, Files(engine, Watcher(), ()), Events(), None, None)
repositories.configure(RepositoryOptions(""))
repositories.get("")
heavy = {{"pybuild.repositories.declared", "pybuild.repositories.modules.resolver", "urllib3", "tarfile"}}
print(repositories.modules().toolchains("bazel_tools", 1), heavy & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[] set()\n"
