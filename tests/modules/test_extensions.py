"""Module extensions, and the macros of a WORKSPACE file."""

import pytest

TEXT_RULE = """
    def _text(ctx):
        ctx.file("out", ctx.attr.text + (ctx.read(ctx.attr.after) if ctx.attr.after else ""))
        ctx.file("BUILD", 'exports_files(["out"])\\n' + ctx.attr.build)
        ctx.file("value.bzl", "VALUE = %r" % ctx.attr.text)

    _ATTRS = {"text": attr.string(), "after": attr.label(), "build": attr.string()}
    text = repository_rule(_text, attrs = _ATTRS)
"""
WORDS = """
    load(":text.bzl", "text")

    def _words(ctx):
        print("ran")
        said = [
            "%s@%s%s:%s" % (m.name, m.version, "!" if m.is_root else "", tag.word) +
            ("?" if ctx.is_dev_dependency(tag) else "")
            for m in ctx.modules
            for tag in m.tags.say
        ]
        text(name = "all", text = " ".join(said), after = "@end//:out")
        text(name = "end", text = ".")
        text(name = "broken", after = "//:absent")
        return ctx.extension_metadata(reproducible = True)

    _say = tag_class({"word": attr.string(mandatory = True)})
    words = module_extension(_words, tag_classes = {"say": _say})
"""
USE = 'words = use_extension("@lib//:words.bzl", "words")\n'
ROOT = """
module(name = "app", version = "2")
bazel_dep(name = "lib")
bazel_dep(name = "mid")
local_path_override(module_name = "lib", path = "lib")
local_path_override(module_name = "mid", path = "mid")
"""


def copy(label):
    return f'genrule(name = "g", srcs = ["{label}"], outs = ["o"], cmd = "cp $< $@")\n'


@pytest.fixture
def project(workspace):
    return workspace.write(
        {
            "MODULE.bazel": ROOT + USE + 'words.say(word = "a")\nuse_repo(words, said = "all")\n',
            "BUILD": copy("@said//:out")
            + 'filegroup(name = "own", srcs = ["@lib//:BUILD", "@mid//:nothing"])',
            "lib/MODULE.bazel": 'module(name = "lib")',
            "lib/BUILD": 'exports_files(["BUILD"])',
            "lib/text.bzl": TEXT_RULE,
            "lib/words.bzl": WORDS,
            "mid/MODULE.bazel": 'module(name = "mid", version = "1")\nbazel_dep(name = "lib")\n'
            + USE
            + 'words.say(word = "m")\nuse_repo(words, "end")\n'
            + 'use_extension("@lib//:words.bzl", "words", dev_dependency = True).say(word = "dev")\n',
            "mid/BUILD": 'filegroup(name = "nothing", visibility = ["//visibility:public"])\n'
            + copy("@end//:out"),
        }
    )


def edit(workspace, path, old, new):
    text = (workspace.root / path).read_text()
    assert old in text
    return workspace.write({path: text.replace(old, new).encode()})


def test_an_extension_sees_every_modules_tags_and_runs_only_when_needed(project):
    assert project.build(":own").printed == []
    edit(project, "MODULE.bazel", USE, USE + USE.replace(")", ', dev_dependency = True).say(word = "d")')[8:])
    assert project.build(":g").printed == ["ran"]
    assert project.read("o") == "app@2!:d? app@2!:a mid@1:m."


@pytest.mark.parametrize("new_process", [False, True])
def test_an_extension_runs_again_exactly_when_its_code_or_tags_change(project, new_process):
    project.build(":g")
    for path, old, new, expected in [
        ("MODULE.bazel", USE, "\n\n" + USE, []),
        ("MODULE.bazel", 'said = "all"', '"end", said = "all"', []),
        ("lib/BUILD", "exports", "# edited\nexports", []),
        ("mid/MODULE.bazel", '"dev"', '"other"', []),
        ("MODULE.bazel", '"a"', '"b"', ["ran"]),
        ("mid/MODULE.bazel", '"m"', '"n"', ["ran"]),
        ("lib/text.bzl", "def _text", "# edited\ndef _text", ["ran"]),
    ]:
        if new_process:
            project.restart()
        assert edit(project, path, old, new).build(":g").printed == expected, (path, new)
    assert project.read("o") == "app@2!:b mid@1:n."


def test_an_extension_that_reads_no_module_needs_no_registry(workspace, site):
    extension = 'load(":text.bzl", "text")\ne = module_extension(lambda ctx: text(name = "r", text = "x"))'
    module = 'bazel_dep(name = "far", version = "1")\nuse_repo(use_extension("//:e.bzl", "e"), "r")'
    workspace.write(
        {"MODULE.bazel": module, "e.bzl": extension, "text.bzl": TEXT_RULE, "BUILD": copy("@r//:out")}
    )
    workspace.build(":g", f"--registry={site.url}/registry")
    assert workspace.read("o") == "x" and site.requests == []


def test_a_canonical_name_means_the_same_whatever_was_built_before(project):
    project.write({"BUILD": copy("@@lib++words+end//:out")}).build(":g")
    assert project.read("o") == "."
    edit(project, "MODULE.bazel", 'bazel_dep(name = "lib")\n', "")
    project.write({"BUILD": copy("@@lib//:BUILD")}).restart()
    project.build(":g")


@pytest.mark.parametrize(
    ("line", "flags"),
    [
        ('override_repo(words, end = "mine")', []),
        ('use_repo(words, "end")', ["--override_repository=end=mine"]),
        ("", ["--override_repository=lib++words+end=mine"]),
    ],
)
def test_the_root_replaces_a_repository_for_everyone(project, line, flags):
    local = 'use_repo_rule("@bazel_tools//tools/build_defs/repo:local.bzl", "local_repository")'
    edit(project, "MODULE.bazel", USE, f'{USE}{local}(name = "mine", path = "mine")\n{line}\n')
    project.write({"mine/BUILD": 'exports_files(["out"])', "mine/out": "!"}).build(":g", "@mid//:g", *flags)
    assert project.read("o").endswith("m!") and project.read("external/mid/o") == "!"


def test_inject_repo_shows_an_extensions_repositories_one_of_the_roots(project):
    edit(project, "lib/words.bzl", '"@end//:out"', '"@given//:BUILD"')
    assert "no repository '@given' is visible from @lib++words+all" in project.fails(":g")
    edit(project, "MODULE.bazel", USE, USE + 'inject_repo(words, given = "lib")\n').build(":g")
    assert project.read("o").endswith('exports_files(["BUILD"])')


def test_the_module_of_a_toolchain_type_may_register_toolchains_that_its_extension_makes(project):
    rules = """
        tool = rule(lambda ctx: [platform_common.ToolchainInfo(word = "made")])
        user = rule(lambda ctx: print(ctx.toolchains["@lib//:type"].word), toolchains = ["@lib//:type"])
    """
    build = """load('@lib//:rules.bzl', 'tool')\\ntool(name = 't')\\n"""
    build += """toolchain(name = 'c', toolchain = ':t', toolchain_type = '@lib//:type')"""
    edit(project, "lib/words.bzl", 'text = "."', f'build = "{build}"')
    project.write(
        {
            "lib/MODULE.bazel": 'module(name = "lib")\n'
            + USE
            + 'use_repo(words, "end")\nregister_toolchains("@end//:all")',
            "lib/BUILD": 'toolchain_type(name = "type", visibility = ["//visibility:public"])',
            "lib/rules.bzl": rules,
            "BUILD": 'load("@lib//:rules.bzl", "user")\nuser(name = "u")\nsh_library(name = "s")',
        }
    )
    assert project.build(":s").printed == []
    assert project.build(":u").printed == ["ran", "made"]


@pytest.mark.parametrize(
    ("path", "old", "new", "place", "message"),
    [
        ("MODULE.bazel", '"all"', '"al"', "MODULE.bazel:8:", "makes no repository 'al'"),
        ("MODULE.bazel", "words.say", "words.sey", "MODULE.bazel:7:", "did you mean 'say'?"),
        ("mid/MODULE.bazel", 'word = "m"', "", "mid/MODULE.bazel:4:", "needs the attribute 'word'"),
        ("lib/words.bzl", 'text = "."', "text = 1", "lib/words.bzl:12:", "want a string"),
        (
            "lib/words.bzl",
            '"broken"',
            '"end"',
            "lib/words.bzl:13:",
            "has declared a repository 'end' already",
        ),
        ("lib/words.bzl", "words = module", "other = module", "MODULE.bazel:6:", "does not define 'words'"),
        ("MODULE.bazel", '"@lib//', '"@lob//', "BUILD:1:", "no repository '@lob' is visible"),
    ],
)
def test_mistakes(project, path, old, new, place, message):
    error = edit(project, path, old, new).fails(":g")
    assert f"ERROR: {place}" in error and message in error


WORKSPACE = """
workspace(name = "old")
WORD = "a"

load("//:deps.bzl", "declare")
declare("first", WORD)

load("@first//:value.bzl", "VALUE")
declare("second", VALUE + WORD, after = "@renamed//:out", repo_mapping = {"@renamed": "@first"})
declare("first", "too late")

load("@absent//:x.bzl", "x")
"""
DEPS = """
    load("@bazel_tools//tools/build_defs/repo:utils.bzl", "maybe")
    load(":text.bzl", "text")

    def declare(name, word, **more):
        maybe(text, name, text = word, **more)
"""


def test_a_workspace_file_runs_macros_and_loads_from_what_it_has_declared(workspace):
    files = {"WORKSPACE": WORKSPACE, "deps.bzl": DEPS, "text.bzl": TEXT_RULE, "BUILD": copy("@second//:out")}
    (workspace.write(files).root / "MODULE.bazel").unlink()
    workspace.build("@old//:g")
    assert workspace.read("o") == "aaa"
    edit(workspace, "WORKSPACE", '"a"', '"b"').build(":g")
    assert workspace.read("o") == "bbb"
    error = workspace.fails("@third//:out")
    assert "WORKSPACE:11:" in error and "needs the repository '@absent' before it has declared it" in error
