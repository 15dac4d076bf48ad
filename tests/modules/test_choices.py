"""Versions, overrides and the toolchains of dependencies: what Bazel 9 chooses, or a warning."""

import json

import pytest

from pybuild.errors import UserError
from tests.cache.test_stored_analysis import in_a_new_process
from tests.modules.test_graph import dep, local, version

LOCAL = 'use_repo_rule("@bazel_tools//tools/build_defs/repo:local.bzl", "local_repository")'
LANG = """
tool = rule(lambda ctx: [platform_common.ToolchainInfo(label = ctx.label)])

def offer(name, type = Label("//:type")):
    tool(name = name + "_tool")
    native.toolchain(name = name, toolchain = name + "_tool", toolchain_type = type)

def user_of(type):
    def implementation(ctx):
        ctx.actions.write(ctx.outputs.out, str(getattr(ctx.toolchains[type], "label", "built in")))
    return rule(implementation, attrs = {"out": attr.output()}, toolchains = [type])

user = user_of("//:type")
user_of_cc = user_of("@bazel_tools//tools/cpp:toolchain_type")

def _hub(ctx):
    ctx.file("BUILD", 'load("@lang//:defs.bzl", "offer")\\noffer("t")')

hub = repository_rule(_hub)
tools = module_extension(lambda ctx: hub(name = "hub"))
"""
REGISTER = 'register_toolchains("//:all")\n'
ON_LANG = dep("lang", "1")


def offers(*names):
    return 'load("@lang//:defs.bzl", "offer")\n' + "".join(f'offer("{name}")\n' for name in names)


def warnings(result):
    return [line for line in result.err.splitlines() if line.startswith("WARNING")]


def downloads(site):
    return [path for path in site.requests if path.endswith(".tgz")]


def test_what_built_in_modules_ask_for_raises_versions(site):
    for name, numbers in {"zlib": ("1.2.11", "1.3.1.bcr.5"), "base": "123", "new": "1"}.items():
        for number in numbers:
            site.publish(name, number, dep("new", "1") * (number == "2"))
    site.publish("rules_cc", "5", dep("base", "2"))
    graph = site.graph(dep("zlib", "1.2.11") + dep("base", "1") + dep("rules_cc", "5"))
    assert [version(site, graph, *names) for names in (["zlib"], ["base"], ["base", "new"])] == [
        "1.3.1.bcr.5",
        "2",
        "1",
    ]
    assert downloads(site) == ["/zlib-1.3.1.bcr.5.tgz", "/base-2.tgz", "/new-1.tgz"]
    pinned = 'single_version_override(module_name = "zlib", version = "1.2.11")'
    assert version(site, site.graph(dep("zlib", "1.2.11") + pinned), "zlib") == "1.2.11"


def test_an_older_registry_raises_nothing_and_is_asked_again_only_by_force(site):
    site.publish("zlib", "1.2.11")
    site.publish("rules_cc", "0.2.14", dep("zlib", "9"))
    assert version(site, site.graph(dep("zlib", "1.2.11")), "zlib") == "1.2.11"
    site.publish("zlib", "1.3.1.bcr.5")
    site.requests.clear()
    assert version(site, site.graph(), "zlib") == "1.2.11" and site.requests == []
    assert version(site, site.graph(refetch="now"), "zlib") == "1.3.1.bcr.5"
    assert version(site, site.graph(), "zlib") == "1.3.1.bcr.5"


def test_a_local_registry_serves_offline_though_a_remote_one_might_raise_a_version(site):
    folder = site.publish("zlib", "1.2.11")
    (folder / "source.json").write_text(json.dumps({"type": "local_path", "path": str(folder)}))
    registries = (f"{site.served}/registry", f"{site.url}/remote")
    offline = site.graph(dep("zlib", "1.2.11"), registries=registries, may_download=False)
    assert site.folder(offline, "zlib") == folder
    assert len(site.warnings) == 1 and "lower than Bazel's" in site.warnings[0]
    site.intercept = lambda handler: not handler.send_error(403)
    with pytest.raises(UserError) as refusal:
        site.folder(site.graph(registries=registries), "zlib")
    assert "--repository_disable_download" in refusal.value.hint


def test_a_version_that_was_missed_is_found_once_a_module_asks_for_it(site):
    site.publish("zlib", "1.2.11")
    assert version(site, site.graph(dep("zlib", "1.2.11")), "zlib") == "1.2.11"
    site.publish("zlib", "1.3.1.bcr.5")
    assert version(site, site.graph(dep("zlib", "1.3.1.bcr.5")), "zlib") == "1.3.1.bcr.5"


def test_a_module_that_only_an_archive_override_uses_is_not_held_to_the_built_in_request(site):
    for name, number in [("zlib", "1.3.1.bcr.5"), ("zlib", "2"), ("base", "1")]:
        site.publish(name, number)
    source = site.archive("app.tgz", {"MODULE.bazel": dep("zlib", "2")})
    graph = site.graph(dep("base", "1") + dep("app") + f'archive_override(module_name = "app", {source})')
    assert version(site, graph, "app", "zlib") == "2"


def test_the_roots_patch_changes_what_a_module_of_a_registry_asks_for(site):
    for number in "12":
        site.publish("base", number)
    site.publish("lib", "1", dep("base", "1"))
    hunk = "--- a/MODULE.bazel\n+++ b/MODULE.bazel\n@@ -2 +2 @@\n"
    site.write("p", f"{hunk}-{dep('base', '1')}+{dep('base', '2')}")
    module = dep("lib", "1") + dep("base", "1")
    module += 'single_version_override(module_name = "lib", patches = ["//:p"], patch_strip = 1)'
    assert version(site, site.graph(module), "base") == "2" and site.warnings == []
    site.write("p", f"{hunk}-other\n+{dep('base', '2')}")
    assert version(site, site.graph(), "base") == "1" and "is not applied to" in site.warnings[0]


def test_local_modules_ask_no_registry_for_the_built_in_ones(site):
    site.write("near/MODULE.bazel", dep("rules_cc", "1"))
    graph = site.graph(dep("near") + local("near"), overrides={"extra": str(site.served)})
    assert site.folder(graph, "extra", "near") == site.root / "near" and site.requests == []


@pytest.fixture
def copy(site):
    """Overrides `lib` with a folder whose MODULE.bazel has another idea of `@dep`."""
    for name in ("one", "two"):
        site.publish(name, name)
    site.write("copy/MODULE.bazel", dep("two", "two", 'repo_name = "dep"'))
    return {"lib": str(site.root / "copy")}


@pytest.mark.parametrize(
    ("root", "modules", "expected"),
    [
        (dep("lib", "1"), (), "one"),
        (dep("lib", "1"), ("lib",), "two"),
        (dep("lib") + local("lib"), (), "two"),
        (dep("lib", "0.in.no.registry"), (), "two"),
        (dep("one", "one", 'repo_name = "dep"') + LOCAL + '(name = "lib", path = "gone")', (), "one"),
    ],
)
def test_an_override_changes_names_only_where_the_module_file_is_the_folders(
    site, copy, root, modules, expected
):
    site.publish("lib", "1", dep("one", "one", 'repo_name = "dep"'))
    graph = site.graph(root, overrides=copy, overridden_modules=modules)
    assert site.folder(graph, "lib") == site.root / "copy"
    assert version(site, graph, "lib", "dep") == expected and site.warnings == []


def test_an_override_serves_with_a_warning_where_the_registry_is_out_of_reach(site):
    site.write("copy/MODULE.bazel", dep("platforms", "1", 'repo_name = "dep"'))
    graph = site.graph(dep("lib", "1"), overrides={"lib": str(site.root / "copy")}, may_download=False)
    assert graph.canonical_name("dep", "lib") == "platforms"
    assert len(site.warnings) == 1 and "@lib takes its dependencies from" in site.warnings[0]


def test_an_overridden_repository_of_an_extension_keeps_its_name_and_its_siblings(site, copy):
    site.write("BUILD", "")
    site.write(
        "e.bzl",
        "empty = repository_rule(lambda ctx: None)\n"
        'e = module_extension(lambda ctx: [empty(name = name) for name in ("lib", "dep")] and None)',
    )
    graph = site.graph('use_repo(use_extension("//:e.bzl", "e"), "lib")', overrides=copy)
    assert graph.canonical_name("lib", "") == "+e+lib" and site.folder(graph, "lib") == site.root / "copy"
    assert graph.canonical_name("dep", "+e+lib") == "+e+dep"
    site.write("e.bzl", 'fail("broken")')
    assert site.graph(overrides=copy).canonical_name("platforms", "+e+lib") == "platforms"


@pytest.mark.parametrize("overridden", ["lib", "dep"])
def test_an_override_keeps_a_repo_mapping(site, overridden):
    site.write("WORKSPACE", 'local_repository(name = "lib", path = "lib", repo_mapping = {"@dep": "@other"})')
    graph = site.graph(overrides={overridden: str(site.served), "extra": str(site.served)})
    assert [graph.canonical_name("dep", viewer) for viewer in ("lib", "extra")] == ["other", "dep"]


class Project:
    """A workspace that needs a toolchain of a type that the module `lang` defines."""

    def __init__(self, workspace, site):
        self.workspace, self.site = workspace, site
        self.flags = [f"--registry={site.url}/registry"]
        workspace.write({"BUILD": 'load("@lang//:defs.bzl", "user")\nuser(name = "u", out = "chosen")'})
        kind = 'toolchain_type(name = "type", visibility = ["//visibility:public"])'
        self.publish("lang", REGISTER, {"defs.bzl": LANG, "BUILD": offers("t") + kind})

    def publish(self, name, needs, files=None):
        """In the registry, and in the workspace's folder of that name."""
        folder = self.site.publish(name, "1", needs)
        files = {"MODULE.bazel": (folder / "MODULE.bazel").read_text(), "BUILD": offers("t"), **(files or {})}
        self.workspace.write({f"{name}/{path}": text for path, text in files.items()})
        self.site.archive(f"{name}.tgz", files)
        integrity = self.site.integrity((self.site.served / f"{name}.tgz").read_bytes())
        source = {"url": f"{self.site.url}/{name}.tgz", "integrity": integrity}
        (folder / "source.json").write_text(json.dumps(source))

    def choose(self, module, *flags):
        """The toolchain's label, and the warnings."""
        result = self.workspace.write({"MODULE.bazel": module}).build(":u", *self.flags, *flags)
        return self.workspace.read("chosen").removesuffix("_tool").lstrip("@"), warnings(result)


@pytest.fixture
def project(workspace, site):
    return Project(workspace, site)


def test_modules_are_tried_breadth_first_as_they_are_declared(project):
    for name in ("zed", "abe"):
        project.publish(name, ON_LANG + REGISTER)
    project.publish("mid", dep("zed", "1"))
    for order, expected in [("zed abe lang", "zed"), ("lang zed", "lang"), ("mid abe lang", "abe")]:
        module = "".join(dep(name, "1") for name in order.split()) + local("zed") + local("abe")
        assert project.choose(module) == (f"{expected}//:t", [])


def test_a_local_module_behind_one_from_a_registry_counts(project):
    project.publish("zed", ON_LANG + REGISTER)
    project.publish("mid", dep("zed", "1"))
    project.workspace.write({"lang/MODULE.bazel": 'module(name = "lang")'})
    assert project.choose(ON_LANG + dep("mid", "1") + local("zed") + local("lang")) == ("zed//:t", [])


def test_a_dependency_may_register_what_the_types_own_extension_makes(project, site):
    uses = 'use_repo(use_extension("@lang//:defs.bzl", "tools"), "hub")\nregister_toolchains("@hub//:all")'
    project.publish("zed", ON_LANG + uses)
    assert project.choose(dep("zed", "1") + ON_LANG) == ("lang++tools+hub//:t", [])
    assert downloads(site) == ["/lang.tgz"]


def test_a_folder_of_a_local_registry_counts_if_it_could_have_one(project, site):
    project.publish("zed", ON_LANG + REGISTER)
    project.publish("stranger", REGISTER, {"BUILD": 'fail("loaded")'})
    for name in ("zed", "stranger"):
        source = {"type": "local_path", "path": str(project.workspace.root / name)}
        (site.served / f"registry/modules/{name}/1/source.json").write_text(json.dumps(source))
    project.flags = [f"--registry={site.served}/registry"]
    assert project.choose(dep("stranger", "1") + dep("zed", "1") + ON_LANG) == ("zed//:t", [])


def test_what_would_take_a_fetch_is_named_by_every_process_until_the_root_chooses(project, site):
    project.publish("zed", ON_LANG + REGISTER)
    module = dep("zed", "1") + ON_LANG
    chosen, (warning,) = project.choose(module)
    assert chosen == "lang//:t" and "@zed (//:all)" in warning and "@lang//:t was taken" in warning
    stored = in_a_new_process(project.workspace, "build", ":u", *project.flags)
    assert not stored.analyzed and warnings(stored) == [warning]
    assert downloads(site) == ["/lang.tgz"]
    assert project.choose(module + 'register_toolchains("@lang//:t")') == ("lang//:t", [])
    assert project.choose(module + 'register_toolchains("@zed//:all")') == ("zed//:t", [])


def test_a_module_that_could_not_have_won_is_not_named(project):
    project.publish("stranger", REGISTER)
    project.publish("plain", ON_LANG)
    project.publish("late", ON_LANG + REGISTER)
    module = dep("stranger", "1") + dep("plain", "1") + dep("absent", "1") + ON_LANG + dep("late", "1")
    assert project.choose(module) == ("lang//:t", [])


def test_a_module_whose_file_is_not_at_hand_is_named(project, site):
    sealed = f'archive_override(module_name = "zed", {site.archive("zed.tgz", {"MODULE.bazel": ""})})\n'
    module = dep("zed", "1") + ON_LANG + local("lang")
    for more, flags in [(sealed, []), ("", ["--repository_disable_download"])]:
        chosen, (warning,) = project.choose(module + more, *flags)
        assert chosen == "lang//:t" and "@zed (if any)" in warning
    assert site.requests == []


def test_the_error_for_no_toolchain_names_what_was_passed_over(project):
    project.publish("zed", ON_LANG + REGISTER)
    project.workspace.write({"lang/MODULE.bazel": 'module(name = "lang")'})
    project.workspace.write({"MODULE.bazel": ON_LANG + dep("zed", "1") + local("lang")})
    assert "@zed (//:all) were passed over" in project.workspace.fails(":u", *project.flags)


def test_for_the_compiler_names_tell_which_modules_to_look_at(project, site):
    for name in ("zed", "zed_toolchain"):
        project.publish(name, dep("rules_cc", "1") + REGISTER)
    project.workspace.write(
        {"BUILD": 'load("@lang//:defs.bzl", "user_of_cc")\nuser_of_cc(name = "u", out = "chosen")'}
    )
    module = ON_LANG + local("lang") + dep("zed", "1")
    assert project.choose(module) == ("built in", []) and site.requests == []
    chosen, (warning,) = project.choose(module + dep("zed_toolchain", "1"))
    assert chosen == "built in" and "by @zed_toolchain (//:all) were" in warning
    made = 'use_repo(use_extension("@%s//:e.bzl", "e"), "hub")\nregister_toolchains("@hub//:all")'
    for maker, count in [("rules_other", 0), ("gcc", 1)]:
        project.workspace.write({"zed/MODULE.bazel": dep(maker, "1") + made % maker})
        assert len(project.choose(module + local("zed"))[1]) == count


def test_the_order_within_patterns(project):
    packages = {"p": ("b", "a"), "p/q": ("z",), "p/q-s": ("x",)}
    project.workspace.write({f"{package}/BUILD": offers(*names) for package, names in packages.items()})
    assert project.choose(ON_LANG + 'register_toolchains("//p/...")')[0] == "//p/q:z"
    for extra, expected in [("//p:all", "a"), ("//p:a,//p:b", "b"), ("-//p:a,//p:all", "b")]:
        assert project.choose(ON_LANG, f"--extra_toolchains={extra}")[0] == f"//p:{expected}"


def test_tags_keep_their_order_across_two_uses_of_an_extension(site):
    site.write("BUILD", "")
    site.write(
        "e.bzl",
        """
r = repository_rule(lambda ctx: ctx.file("seen", ctx.attr.text), attrs = {"text": attr.string()})
def _e(ctx):
    r(name = "made", text = "".join([tag.n for tag in ctx.modules[0].tags.t]))
e = module_extension(_e, tag_classes = {"t": tag_class({"n": attr.string()})})
""",
    )
    uses = 'a = use_extension("//:e.bzl", "e")\nb = use_extension("//:e.bzl", "e", dev_dependency = True)\n'
    graph = site.graph(uses + 'a.t(n = "1")\nb.t(n = "2")\na.t(n = "3")\nuse_repo(a, "made")')
    assert (site.folder(graph, "made") / "seen").read_text() == "123"
