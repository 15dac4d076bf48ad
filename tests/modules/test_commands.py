"""`fetch`, `mod graph`, and the flags about repositories."""

import json
import re
import threading

import pytest

HTTP = 'http_archive = use_repo_rule("@bazel_tools//tools/build_defs/repo:http.bzl", "http_archive")\n'
EXPORT = 'exports_files(["a.txt"])'


def copy(name, *repositories):
    srcs = [f"@{repository}//:a.txt" for repository in repositories]
    return f'genrule(name = "{name}", srcs = {srcs}, outs = ["{name}.out"], cmd = "cat $(SRCS) >$@")\n'


def archives(site, *names):
    sources = {name: site.archive(f"{name}.tgz", {"a.txt": name, "BUILD": EXPORT}) for name in names}
    return HTTP + "".join(f'http_archive(name = "{name}", {source})\n' for name, source in sources.items())


def test_fetch_gets_what_a_build_with_no_downloads_needs(workspace, site):
    workspace.write({"MODULE.bazel": archives(site, "a", "b", "c"), "BUILD": copy("g", "a")})
    message = workspace.fails(":g", "--repository_disable_download")
    assert "a.tgz is not in the cache, and --repository_disable_download forbids downloads" in message
    assert site.requests == []
    assert "Fetching @a" in workspace.pybuild("fetch", ":g").err
    assert workspace.build(":g", "--repository_disable_download").ran == ["//:g"]
    workspace.pybuild("fetch", "--repo=@c")
    assert site.requests == ["/a.tgz", "/c.tgz"]
    workspace.pybuild("fetch")
    assert site.requests == ["/a.tgz", "/c.tgz", "/b.tgz"]


def test_fetch_can_keep_going(workspace, site):
    workspace.write({"MODULE.bazel": archives(site, "a", "b", "c")})
    (site.served / "a.tgz").unlink()
    (site.served / "b.tgz").unlink()
    message = workspace.pybuild("fetch", "-k", code=1).err
    assert "cannot get @a" in message and "cannot get @b" in message and "/c.tgz" in site.requests


def test_a_forced_fetch_renews_what_no_checksum_pins(workspace, site):
    module = archives(site, "pinned") + f'http_archive(name = "loose", url = "{site.url}/loose.tgz")\n'
    rule = 'r = repository_rule(lambda ctx: print("ran"))'
    module += 'use_repo_rule("//:r.bzl", "r")(name = "made")'
    workspace.write({"MODULE.bazel": module, "r.bzl": rule, "BUILD": copy("g", "loose")})
    for text, flags, printed, expected in [
        ("1", [], ["ran"], "1"),
        ("2", [], [], "1"),
        ("3", ["--force"], ["ran"], "3"),
    ]:
        site.archive("loose.tgz", {"a.txt": text, "BUILD": EXPORT})
        assert workspace.pybuild("fetch", *flags).printed == printed
        workspace.build(":g")
        assert workspace.read("g.out") == expected
    assert site.requests.count("/pinned.tgz") == 1


@pytest.mark.parametrize("build_file", [copy("g", "a", "b"), copy("g", "a") + copy("h", "b")])
@pytest.mark.parametrize("pinned", [True, False])
def test_repositories_that_are_sure_to_be_needed_are_fetched_side_by_side(
    workspace, site, build_file, pinned
):
    module = archives(site, "a", "b", "unused")
    module = module if pinned else re.sub(', integrity = ".*"', "", module)
    workspace.write({"MODULE.bazel": module, "BUILD": build_file})
    # Neither download is answered until both have been asked for.
    both = threading.Barrier(2, timeout=20)
    site.intercept = lambda handler: both.wait() and None
    workspace.build()
    workspace.restart()
    workspace.pybuild("fetch", "//...")
    assert sorted(site.requests) == ["/a.tgz", "/b.tgz"] and not both.broken


def test_a_distdir_serves_a_file_with_the_right_checksum(workspace, site):
    workspace.write({"MODULE.bazel": archives(site, "a"), "BUILD": copy("g", "a"), "wrong/a.tgz": "x"})
    error = workspace.fails(":g", "--distdir=wrong", "--repository_disable_download")
    assert "wrong/a.tgz: the checksum is " in error and "forbids downloads" in error
    workspace.build(":g", "--distdir=wrong", f"--distdir={site.served}", "--repository_disable_download")
    assert workspace.read("g.out") == "a"


def test_repo_env_takes_the_place_of_a_variable(workspace):
    rule = 'r = repository_rule(lambda ctx: print(ctx.getenv("V"), ctx.execute(["printenv", "V"]).stdout[0]))'
    workspace.write(
        {"MODULE.bazel": 'use_repo_rule("//:r.bzl", "r")(name = "x")', "r.bzl": rule, "BUILD": ""}
    )
    assert workspace.pybuild("fetch", env={"V": "a"}).printed == ["a a"]
    assert workspace.pybuild("fetch", "--repo_env=V=b", env={"V": "a"}).printed == ["b b"]
    assert workspace.pybuild("fetch", "--repo_env=V=b", "--repo_env=W=x", env={"V": "c"}).printed == []


def test_noenable_bzlmod_reads_the_workspace_file(workspace):
    files = {"near/BUILD": EXPORT, "near/a.txt": "", "BUILD": copy("g", "near")}
    workspace.write({"WORKSPACE": 'local_repository(name = "near", path = "near")', **files})
    assert "no repository '@near' is visible" in workspace.fails(":g")
    workspace.build(":g", "--noenable_bzlmod")


def test_mod_graph(workspace, site):
    def needs(name, version):
        return f'bazel_dep(name = "{name}", version = "{version}")\n'

    site.publish("base", "1")
    site.publish("base", "2", needs("platforms", "1"))
    site.publish("mid", "1", needs("base", "2") + needs("gone", "1"))
    module = (
        'module(name = "app", version = "3")\n' + needs("base", "1") + needs("mid", "1") + needs("near", "")
    )
    module += 'local_path_override(module_name = "near", path = "near")'
    workspace.write({"MODULE.bazel": module, "near/MODULE.bazel": needs("app", "")})

    def graph(*flags):
        return workspace.pybuild("mod", "graph", f"--registry={site.url}/registry", *flags).out

    assert [line.rstrip() for line in graph("--verbose").strip().splitlines()] == [
        "<root> (app@3)",
        "├───base@2 (was 1, cause mid@1)",
        "│   └───platforms@_ (built in)",
        "├───mid@1",
        "│   ├───base@2 (*)",
        "│   └───gone@1 (in no registry)",
        "└───near@_",
        "    └───<root> (app@3)(cycle)",
    ]
    assert [each["key"] for each in json.loads(graph("--output=json"))["dependencies"]] == [
        "base@2",
        "mid@1",
        "near@_",
    ]
    assert '"mid@1" -> "base@2"' in graph("--output=graph")
    assert [path for path in site.requests if path.endswith(".tgz")] == []


def test_flag_alias(workspace):
    rules = """
        word = rule(lambda ctx: print(ctx.build_setting_value), build_setting = config.string(flag = True))
        switch = rule(lambda ctx: print(ctx.build_setting_value), build_setting = config.bool(flag = True))
    """
    build_file = """
        load(":flags.bzl", "switch", "word")
        word(name = "word", build_setting_default = "")
        switch(name = "switch", build_setting_default = True)
    """
    module = 'flag_alias(name = "say", starlark_flag = "//:word")\nflag_alias("fast", "//:switch")'
    workspace.write({"MODULE.bazel": module, "flags.bzl": rules, "BUILD": build_file})
    assert sorted(workspace.build("--say=hello", "--nofast", "//...").printed) == ["False", "hello"]
    assert "--sey" in workspace.build("--sey=hello", "//...", code=2).err
    workspace.write({".bazelrc": "build --say=again --absent"})
    result = workspace.build("//:word")
    assert result.printed == ["again"]
    assert "flags of .bazelrc: --absent\n" in result.err


def test_ignore_dev_dependency(workspace):
    module = """
        bazel_dep(name = "tool", dev_dependency = True)
        local_path_override(module_name = "tool", path = "tool")
    """
    copy = 'genrule(name = "a", srcs = ["@tool//:a.txt"], outs = ["b.txt"], cmd = "cp $< $@")'
    workspace.write({"MODULE.bazel": module, "BUILD": copy})
    workspace.write({"tool/MODULE.bazel": "", "tool/BUILD": EXPORT, "tool/a.txt": ""}).build("//:a")
    # The second has the stored analysis of the first before it.
    for _ in range(2):
        assert "no repository '@tool' is visible" in workspace.fails("//:a", "--ignore_dev_dependency")
        workspace.build("//:a")
        workspace.restart()
    # As in Bazel, the overrides go too.
    workspace.write({"MODULE.bazel": module.replace("dev_dependency = True", 'version = "1"')})
    assert "is in no registry" in workspace.fails("//:a", "--ignore_dev_dependency")
