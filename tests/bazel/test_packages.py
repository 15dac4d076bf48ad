"""Macros, globs, visibility and select."""

import pytest

SHOW = """
def _show(ctx):
    print(ctx.label.name, ctx.attr.words, ctx.attr.table)

show = rule(_show, attrs = {"words": attr.string_list(), "table": attr.string_dict()})
"""


def test_a_macro_sees_its_callers_package(workspace):
    workspace.write(
        {
            "lib/BUILD": "",
            "lib/a.bzl": """
                def pair(name, **kwargs):
                    native.genrule(name = name, outs = [name + ".txt"], cmd = "echo 1 >$@", **kwargs)
                    made = native.existing_rule(name)
                    print(native.package_name(), made["kind"], made["tags"], list(native.existing_rules()))
                    print(Label(":x").package, native.package_relative_label(":x").package)
            """,
            "p/q/BUILD": 'load("//lib:a.bzl", "pair")\npair("one", tags = ["t"], srcs = None)',
        }
    )
    assert workspace.build("//p/q:one").printed == ['p/q genrule ("t",) ["one"]', "lib p/q"]
    assert workspace.read("p/q/one.txt") == "1\n"


def test_a_flag_allows_empty_globs(workspace):
    workspace.write({"BUILD": 'filegroup(name = "x", srcs = glob(["*.c"]))'})
    workspace.build("//:x", "--noincompatible_disallow_empty_glob")
    workspace.restart()
    assert "matches nothing" in workspace.fails("//:x")
    workspace.write({"BUILD": 'filegroup(name = "x", srcs = glob(["*.c"], allow_empty = False))'})
    assert "matches nothing" in workspace.fails("//:x", "--noincompatible_disallow_empty_glob")


def test_glob(workspace):
    globs = {
        'glob(["*.c"])': '["a.c", "b.c"]',
        'glob(["**/*.c"], exclude = ["b.*"])': '["a.c", "d/e/f.c"]',
        'glob(["d/**"], exclude_directories = 0)': '["d", "d/e", "d/e/f.c"]',
        'glob(["*"], exclude = ["*.c", "BUILD"])': '["sp ace"]',
        'glob(["**"], exclude = ["d/**", "*"], allow_empty = True)': "[]",
        'subpackages(include = ["**"])': '["sub"]',
    }
    names = ["b.c", "a.c", "sp ace", "d/e/f.c", "sub/BUILD", "sub/g.c"]
    build = "".join(f"print({call})\n" for call in globs) + 'filegroup(name = "x")'
    workspace.write({f"p/{name}": "" for name in names} | {"p/BUILD": build})
    assert workspace.build("//p:x").printed == list(globs.values())


def test_each_pattern_of_a_glob_must_match_and_a_new_file_is_seen(workspace):
    build = 'genrule(name = "g", srcs = glob(["*.a", "*.b"]), outs = ["o"], cmd = "echo $(SRCS) >$@")'
    workspace.write({"BUILD": build, "1.a": ""})
    assert "'*.b' matches nothing" in workspace.fails(":g")
    workspace.write({"2.b": ""}).build(":g")
    assert workspace.read("o") == "1.a 2.b\n"


@pytest.mark.parametrize(
    ("visibility", "allowed"),
    [
        ("None", []),
        ('["//visibility:public"]', ["a", "a/b", "a/c", "d"]),
        ('["//a:__pkg__"]', ["a"]),
        ('["//a:__subpackages__"]', ["a", "a/b", "a/c"]),
        ('[":most"]', ["a", "a/c"]),
        ('[":more"]', ["a", "a/c", "d"]),
    ],
)
def test_visibility(workspace, visibility, allowed):
    users = ["a", "a/b", "a/c", "d"]
    workspace.write({f"{user}/BUILD": 'filegroup(name = "u", srcs = ["//lib"])' for user in users})
    library = f"""
        package_group(name = "most", packages = ["//a/...", "-//a/b"])
        package_group(name = "more", packages = ["//d"], includes = [":most"])
        filegroup(name = "lib", visibility = {visibility})
    """
    workspace.write({"lib/BUILD": library})
    assert [user for user in users if workspace.build(f"//{user}:u", code=None).code == 0] == allowed


@pytest.mark.parametrize(
    ("used", "message"),
    [
        ("//lib:exported.txt", None),
        ("//lib:out.txt", None),
        ("//lib:front", None),
        ("//lib:back", "//lib:back is not visible"),
        ("//lib:loose.txt", 'add exports_files(["loose.txt"])'),
        ("//lib:sub/inner.txt", "//lib:sub/inner.txt"),
        ("//lib:for_tests", "for tests only"),
        ("//lib:disguised", "'srcs' of filegroup //:u: //lib:disguised is for tests only"),
        ("//lib:frnt", "did you mean 'front'"),
        (":u", "depend on each other"),
    ],
)
def test_what_another_package_can_use(workspace, used, message):
    library = """
        package(default_visibility = ["//visibility:public"])
        exports_files(["exported.txt"])
        genrule(name = "g", outs = ["out.txt"], cmd = "touch $@")
        filegroup(name = "back", visibility = ["//visibility:private"])
        alias(name = "front", actual = ":back")
        filegroup(name = "for_tests", testonly = True)
        alias(name = "disguised", actual = ":for_tests")
    """
    workspace.write(
        {f"lib/{name}": "" for name in ("exported.txt", "loose.txt", "sub/BUILD", "sub/inner.txt")}
    )
    workspace.write({"lib/BUILD": library, "BUILD": f'filegroup(name = "u", srcs = ["{used}"])'})
    if message:
        err = workspace.fails(":u")
        assert message in err and "BUILD:1:1" in err
    else:
        workspace.build(":u")


CONDITIONS = """
load(":show.bzl", "show")
config_setting(name = "opt", values = {"compilation_mode": "opt"})
config_setting(name = "fast", define_values = {"speed": "fast"})
config_setting(name = "opt_fast", values = {"compilation_mode": "opt", "define": "speed=fast"})
config_setting(name = "apple", values = {"apple_platform_type": "ios", "cpu": "ios_arm64"})
"""


@pytest.mark.parametrize(
    ("flags", "word"),
    [
        ([], "plain"),
        (["-c", "opt"], "opt"),
        (["--define=speed=fast"], "fast"),
        (["-c", "opt", "--define=speed=fast"], "both"),
    ],
)
def test_select_takes_the_most_special_branch(workspace, flags, word):
    target = """show(
        name = "s",
        words = ["<"] + select({
            ":opt": ["opt"], ":fast": ["fast"], ":opt_fast": ["both"], ":apple": [],
            "//conditions:default": ["plain"],
        }) + select({"@platforms//os:linux": [">"], "@platforms//os:macos": []}),
        table = {"a": "1"} | select({"//conditions:default": {"b": "2"}}),
    )"""
    workspace.write({"show.bzl": SHOW, "BUILD": CONDITIONS + target})
    assert workspace.build(":s", *flags).printed == [f's ["<", "{word}", ">"] {{"a": "1", "b": "2"}}']


@pytest.mark.parametrize(
    ("attribute", "message"),
    [
        ('words = select({":opt": ["a"], ":fast": ["b"]})', "several conditions match"),
        ('words = select({":apple": []})', "no condition matches"),
        ('words = select({":apple": []}, no_match_error = "only apples")', "only apples"),
        ('tags = select({":opt": []})', "cannot be a select"),
        ('words = "a"', 'write ["a"]'),
        ('compatible_with = ["//e:e"]', "does not support 'compatible_with'"),
        ('exec_compatible_with = ["@platforms//os:windows"]', "@platforms//os:windows"),
    ],
)
def test_a_bad_attribute_is_named(workspace, attribute, message):
    workspace.write({"show.bzl": SHOW, "BUILD": CONDITIONS + f'show(name = "s", {attribute})'})
    err = workspace.fails(":s", "-c", "opt", "--define=speed=fast")
    assert message in err and "BUILD:6:" in err


def test_an_incompatible_target_is_skipped_by_a_wildcard_and_an_error_by_name(workspace):
    build = """
        genrule(name = "no", outs = ["n"], cmd = "false", target_compatible_with = ["@platforms//os:windows"])
        filegroup(name = "above", srcs = [":no"])
        genrule(name = "yes", outs = ["y"], cmd = "echo y >$@",
                target_compatible_with = ["@platforms//os:linux"])
    """
    workspace.write({"BUILD": build}).build("//:all")
    assert workspace.read("y") == "y\n"
    assert "//:no needs @platforms//os:windows" in workspace.fails(":above")


def test_the_visibility_check_can_be_turned_off(workspace):
    workspace.write(
        {"lib/BUILD": 'filegroup(name = "lib")', "BUILD": 'filegroup(name = "u", srcs = ["//lib"])'}
    )
    workspace.build(":u", "--nocheck_visibility")
    assert 'add "//:__pkg__" to its visibility' in workspace.fails(":u")


def test_an_unknown_option_fails_only_the_targets_that_test_it(workspace):
    build = """
        config_setting(name = "jvm", values = {"java_runtime_version": "21"})
        filegroup(name = "plain")
        filegroup(name = "user", srcs = select({":jvm": []}), tags = ["manual"])
    """
    workspace.write({"BUILD": build}).build("//...")
    assert "does not support the option 'java_runtime_version'" in workspace.fails(":user")


def test_a_deprecated_target_is_named_to_other_packages(workspace):
    old = """
        package(default_deprecation = "use :new", default_visibility = ["//visibility:public"])
        filegroup(name = "old")
        filegroup(name = "neighbour", srcs = [":old"], deprecation = "")
    """
    workspace.write({"lib/BUILD": old, "BUILD": 'filegroup(name = "user", srcs = ["//lib:old"])'})
    assert "WARNING" not in workspace.build("//lib:neighbour").err
    assert "//:user: it depends on //lib:old, which is deprecated: use :new" in workspace.build(":user").err
