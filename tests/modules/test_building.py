"""Builds that use external and built-in repositories."""

HTTP = 'http_archive = use_repo_rule("@bazel_tools//tools/build_defs/repo:http.bzl", "http_archive")\n'
COPY = 'genrule(name = "g", srcs = [%s], outs = ["o"], cmd = "cat $(SRCS) >$@")\n'
EXPORT = 'filegroup(name = "all_text", srcs = glob(["*.txt"]), visibility = ["//visibility:public"])\n'


def build(workspace, site, *args, **options):
    return workspace.build(*args, f"--registry={site.url}/registry", **options)


def test_only_the_repositories_that_a_target_needs_are_fetched(make_workspace, site):
    workspace = make_workspace("app")
    folder = site.publish("base", "1", overlay={"BUILD": site.integrity(EXPORT.encode())})
    (folder / "overlay").mkdir()
    (folder / "overlay/BUILD").write_text(EXPORT)
    module = (
        'bazel_dep(name = "base", version = "1", repo_name = "b")\nbazel_dep(name = "gone", version = "1")\n'
    )
    others = 'filegroup(name = "own")\nfilegroup(name = "bad", srcs = ["@gone//:x"])'
    workspace.write({"MODULE.bazel": module, "BUILD": COPY % '"@b//:all_text"' + others})
    build(workspace, site, ":own")
    assert site.requests == []
    build(workspace, site, ":g")
    assert workspace.read("o") == "1\n"
    assert "MODULE.bazel:2:1: cannot get @gone" in build(workspace, site, ":bad", code=1).err


def test_an_edited_patch_reaches_the_next_build(make_workspace, site):
    workspace = make_workspace("app")
    source = site.archive("lib.tgz", {"a.txt": "old\n", "BUILD": EXPORT})
    module = HTTP + f'http_archive(name = "lib", {source}, patches = ["//:fix.patch"])'
    workspace.write({"MODULE.bazel": module, "BUILD": COPY % '"@lib//:all_text"'})
    for word in ("one", "two"):
        workspace.write({"fix.patch": f"--- a.txt\n+++ a.txt\n@@ -1 +1 @@\n-old\n+{word}\n"})
        build(workspace, site, ":g")
        assert workspace.read("o") == word + "\n"


def test_a_local_folder_with_a_build_file_follows_its_files(make_workspace, site):
    workspace = make_workspace("app")
    module = f"""
        local = use_repo_rule("@bazel_tools//tools/build_defs/repo:local.bzl", "new_local_repository")
        local(name = "lib", path = "{site.root}", build_file = "//:lib.BUILD")
    """
    workspace.write({"MODULE.bazel": module, "lib.BUILD": EXPORT, "BUILD": COPY % '"@lib//:all_text"'})
    for name, text, expected in [("a.txt", "1", "1"), ("b.txt", "2", "12"), ("a.txt", "3", "32")]:
        site.write(name, text)
        build(workspace, site, ":g")
        assert workspace.read("o") == expected


def test_override_repository_lasts_for_its_own_command(make_workspace, site):
    workspace = make_workspace("app")
    module = 'bazel_dep(name = "lib")\nlocal_path_override(module_name = "lib", path = "one")'
    workspace.write({"MODULE.bazel": module, "BUILD": COPY % '"@lib//:all_text"'})
    for name in ("one", "two"):
        workspace.write({f"{name}/MODULE.bazel": "", f"{name}/BUILD": EXPORT, f"{name}/a.txt": name})
    for flags, expected in [([], "one"), (["--override_repository=lib=two"], "two"), ([], "one")]:
        build(workspace, site, ":g", *flags)
        assert workspace.read("o") == expected


RUNFILES = {
    "MODULE.bazel": """
        module(name = "app")
        bazel_dep(name = "lib", repo_name = "words")
        local_path_override(module_name = "lib", path = "lib")
    """,
    "lib/MODULE.bazel": "",
    "lib/BUILD": EXPORT,
    "lib/a.txt": "far\n",
    "b.txt": "near\n",
    "show.sh": """
        #!/bin/bash
        source "${RUNFILES_DIR:-$0.runfiles}/bazel_tools/tools/bash/runfiles/runfiles.bash"
        cd / && cat "$(rlocation words/a.txt)" "$(rlocation app/b.txt)"
    """,
    "show.cc": """
        #include <stdio.h>
        #include "tools/cpp/runfiles/runfiles.h"
        int main(int, char** argv) {
          auto* runfiles = bazel::tools::cpp::runfiles::Runfiles::Create(argv[0], BAZEL_CURRENT_REPOSITORY);
          for (const char* name : {"words/a.txt", "app/b.txt"}) {
            char line[16];
            fputs(fgets(line, sizeof line, fopen(runfiles->Rlocation(name).c_str(), "r")), stdout);
          }
        }
    """,
    "BUILD": """
        DATA = ["b.txt", "@words//:all_text"]
        sh_binary(name = "sh", srcs = ["show.sh"], data = DATA, deps = ["@bazel_tools//tools/bash/runfiles"])
        cc_binary(name = "cc", srcs = ["show.cc"], data = DATA, deps = ["@bazel_tools//tools/cpp/runfiles"])
        genrule(name = "g", tools = [":sh"], outs = ["o"], cmd = "$(location :sh) >$@")
    """,
}


def test_the_runfiles_libraries_know_each_repositorys_names(make_workspace, site):
    workspace = make_workspace("app").write(RUNFILES).share_cache()
    build(workspace, site, ":g")
    assert workspace.read("o") == "far\nnear\n"
    assert workspace.pybuild("run", f"--registry={site.url}/registry", ":cc").out == "far\nnear\n"


def test_every_target_of_the_built_in_repositories_builds(workspace):
    build_file = """
        load("@rules_license//rules:license.bzl", "license")
        load("@rules_license//rules:package_info.bzl", "package_info")
        package(default_applicable_licenses = [":license"])
        license(name = "license", license_kinds = ["@rules_license//licenses/spdx:MIT"])
        package_info(name = "info", package_version = "1")
        config_setting(name = "clang", flag_values = {"@bazel_tools//tools/cpp:compiler": "clang"})
        genrule(name = "g", outs = ["o"], cmd = "echo >$@ " + select({":clang": "clang "}) +
            select({"@bazel_tools//src/conditions:linux_x86_64": "x86", "@platforms//cpu:arm64": "arm"}))
    """
    patterns = [
        "@platforms//...",
        "@rules_license//...",
        "@bazel_tools//...",
        "-@bazel_tools//tools/cpp/runfiles",
        "-@bazel_tools//tools/proto:all",
    ]
    workspace.write({"BUILD": build_file, "LICENSE": ""}).build("--", "//...", *patterns)
    assert workspace.read("o") == "clang x86\n"


def test_label_relative_reads_a_repositorys_name_as_the_calling_file_does(workspace):
    files = {
        "MODULE.bazel": 'bazel_dep(name = "lib", repo_name = "nick")\n'
        'local_path_override(module_name = "lib", path = "lib")',
        "lib/MODULE.bazel": 'module(name = "lib", repo_name = "me")',
        "lib/BUILD": "",
        "lib/far.bzl": 'def far(label): return label.relative("@me//:z")',
        "BUILD": """
            load("@nick//:far.bzl", "far")
            print(Label("//p:x").relative("@nick//:y"), far(Label("//:x")), Label("@nick//p").relative(":q"))
        """,
    }
    assert workspace.write(files).build(":all").printed == ["@lib//:y @lib//:z @lib//p:q"]
