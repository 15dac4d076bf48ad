"""Which rc files are read, and in what order their flags apply. Each order here is Bazel 9's."""

import re

import pytest

from pybuild import rcfile

RULES = """
    copts = rule(lambda ctx: print(" ".join(ctx.fragments.cpp.copts)), fragments = ["cpp"])
    word = rule(lambda ctx: print(ctx.build_setting_value), build_setting = config.string(flag = True))
    switch = rule(lambda ctx: print(ctx.build_setting_value), build_setting = config.bool(flag = True))
"""
BUILD = """
    load(":rules.bzl", "copts", "switch", "word")
    copts(name = "copts")
    word(name = "word", build_setting_default = "")
    switch(name = "switch", build_setting_default = True)
"""


@pytest.fixture
def bazels(workspace):
    """It has no .pybuildrc."""
    return workspace.write({"rules.bzl": RULES, "BUILD": BUILD})


def copts(workspace, *flags, **options):
    workspace.restart()
    return workspace.build("--nobuild", "//:copts", *flags, **options).printed[0]


def add_to_users(workspace, text):
    with (workspace.home / ".pybuildrc").open("a") as file:
        file.write(text + "\n")


def test_the_order_of_files_sections_and_sets(bazels, tmp_path, monkeypatch):
    lines = """
        test --copt=test
        build --copt=w1 --config=a --copt=w2
        common --copt=wc
        build:a --copt=a1 --config=b --copt=a2
        common:a --copt=ac
        build:b --copt=b
        import %workspace%/more.rc
        build --enable_platform_specific_config --copt=w3
        build:linux --copt=linux
    """
    bazels.write({".bazelrc": lines, "more.rc": "build --copt=more", "listed.rc": "build --copt=listed"})
    (bazels.home / ".bazelrc").write_text("common --copt=hc\nbuild --copt=h\nbuild:a --copt=ha")
    (tmp_path / "system.rc").write_text("build --copt=system")
    monkeypatch.setattr(rcfile, "SYSTEM_RC", str(tmp_path / "system.rc"))
    add_to_users(bazels, "startup --system_rc\nbuild --copt=own")
    bazels.env["BAZELRC"] = "listed.rc"
    before, after = "wc hc system w1 ac a1 b a2 ha w2 more", "w3 h listed own"
    assert copts(bazels, "--copt=c1", "--config=b") == f"{before} linux {after} c1 b"
    assert copts(bazels, "--enable_platform_specific_config") == f"{before} {after} linux"
    assert copts(bazels, "--noenable_platform_specific_config") == f"{before} {after}"


def test_startup_options_choose_the_files(bazels):
    bazels.write({".bazelrc": "build --copt=w", "1.rc": "build --copt=1 --absent", "2.rc": "build --copt=2"})
    (bazels.home / ".bazelrc").write_text("build --copt=h")

    def read(*options, code=0):
        flags = ("--nobuild", "//:copts", f"--registry={bazels.home}/no-registry")
        return bazels.process("--nosystem_rc", *options, "build", *flags, code=code)

    named = ("--bazelrc", "1.rc", "--bazelrc=.bazelrc", "--bazelrc=/dev/null", "--bazelrc=2.rc")
    assert read("--nohome_rc", *named).printed == ["w 1"]
    assert read("--noworkspace_rc").printed == ["h"]
    assert read("--ignore_all_rc_files", "--bazelrc=2.rc").printed == [""]
    assert "absent.rc, which is no file" in read("--bazelrc=absent.rc", code=2).err
    assert "before the command" in bazels.build("--nohome_rc", code=2).err


def test_a_pybuildrc_hides_bazels_files_and_says_so(bazels):
    bazels.write({".pybuildrc": "build --copt=w\nstartup --nosystem_rc"})
    (bazels.home / ".bazelrc").write_text("build --copt=h --absent")
    (bazels.home / ".pybuildrc").unlink()
    flags = ("--nobuild", "//:copts", f"--registry={bazels.home}/no-registry")
    result = bazels.build(*flags)
    assert result.printed == ["w"]
    assert "home/.bazelrc is not read" in result.err
    add_to_users(bazels, "")
    said = bazels.build(*flags, "--announce_rc").err
    assert "WARNING" not in said and "INFO: Not reading" in said
    add_to_users(bazels, "import ~/.bazelrc")
    assert bazels.build(*flags).printed == ["w h"]


def test_the_users_file_can_turn_bazels_off(bazels):
    (bazels.home / ".bazelrc").write_text("build --copt=h")
    add_to_users(bazels, "startup --nohome_rc\nbuild --copt=own")
    assert copts(bazels) == "own"


def test_bazels_cache_is_used_only_when_asked_for(bazels, tmp_path):
    theirs = tmp_path / "theirs"
    lines = f"build --config=shared\nbuild:shared --disk_cache={theirs} --remote_header=key=SECRET"
    (bazels.home / ".bazelrc").write_text(lines)
    result = bazels.pybuild("info", "disk_cache")
    assert result.out == f"{bazels.home}/.cache/pybuild/results\n"
    assert "unasked: --disk_cache --remote_header." in result.err and "SECRET" not in result.err
    assert bazels.pybuild("info", "disk_cache", "--config=shared").out == f"{theirs}\n"

    (bazels.home / ".bazelrc").write_text("build --disk_cache= --noremote_upload_local_results")
    result = bazels.pybuild("info", "disk_cache")
    assert (result.out, result.err) == ("\n", "")

    (bazels.home / ".bazelrc").write_text(lines + " --copt=once")
    add_to_users(bazels, "import ~/.bazelrc")
    assert bazels.pybuild("info", "disk_cache").out == f"{theirs}\n"
    assert copts(bazels) == "once"


def test_a_bazelrc_is_split_into_words_as_by_bazel(bazels):
    bazels.write({".bazelrc": r"""build --copt="x\y" --copt='p\q' --copt='"#"' --copt=a#b"""})
    assert copts(bazels) == 'xy pq "#" a'
    bazels.write({".pybuildrc": r"build --copt='p\q'"})
    assert copts(bazels) == r"p\q"


def test_an_empty_word_is_a_value_or_nothing(bazels):
    result = bazels.write({".bazelrc": """build "" --disk_cache "" --keep_going ''"""}).pybuild(
        "info", "disk_cache"
    )
    assert (result.out, result.err) == ("\n", "")


@pytest.mark.parametrize("name", [".pybuildrc", ".bazelrc"])
def test_a_comment_may_be_in_any_encoding(bazels, name):
    assert copts(bazels.write({name: b"# caf\xe9\nbuild --copt=a  # \xe9"})) == "a"


def test_where_a_relative_import_is_found(bazels):
    bazels.write({".bazelrc": "import %workspace%/tools/a.rc", "tools/a.rc": "try-import user.rc"})
    assert copts(bazels.write({"user.rc": "build --copt=top", "in/BUILD": ""}), cwd="in") == "top"
    assert copts(bazels.write({"in/user.rc": "build --copt=here"}), cwd="in") == "here"
    assert copts(bazels.write({"tools/user.rc": "build --copt=beside"})) == "beside"


def test_the_file_that_asks_for_a_cache_is_the_one_named(bazels):
    (bazels.home / ".bazelrc").write_text("build --config=remote")
    said = bazels.write({".bazelrc": "build:remote --disk_cache=theirs"}).pybuild("info", "disk_cache").err
    assert f"write 'import {bazels.home}/.bazelrc'" in said


def test_the_terminals_flags_hold_for_what_is_said_of_rc_files(bazels):
    bazels.write({".bazelrc": "build --absent --announce_rc"})
    assert bazels.pybuild("info", "workspace", "--ui_event_filters=-info,-warning").err == ""
    said = bazels.pybuild("info", "workspace", "--show_timestamps", "--color=yes").err
    assert re.search(r"\(\d\d:\d\d:\d\d\) \x1b.*WARNING", said)


def test_an_import_for_some_versions(bazels, monkeypatch):
    monkeypatch.setattr(rcfile, "BAZEL_VERSION", "8.1.2")
    true = [">=8.1.2", ">8", "<10.0.0", "<=8.2", "==8.1.2", "!=8.1.0", "~8", "~8.1", "~8.1.1", ">8.1.2-rc1"]
    false = [">8.1.2", "<8.1.2", "==8.1", "!=8.1.2", "~7", "~8.0", "~8.1.3", ">=9.0.0"]
    bazels.write({f"{each}.rc": f"build --copt={each}" for each in true + false})
    lines = (f"try-import-if-bazel-version {each} %workspace%/{each}.rc" for each in (*true, *false, ">1"))
    assert copts(bazels.write({".bazelrc": "\n".join(lines)})).split() == true
    said = bazels.write({".bazelrc": "#\ntry-import-if-bazel-version 9 a.rc"}).build(code=2).err
    assert ".bazelrc:2: try-import-if-bazel-version takes a condition" in said


def test_announce_rc(bazels):
    lines = """
        common --announce_rc
        build --config=a
        build --remote_header=key=SECRET --remote_header key=SECRET --bes_header=key=SECRET
        build:a --action_env=API_TOKEN=SECRET --define=a=b --distdir=https://me:SECRET@localhost/
        build:unused -k
    """
    said = bazels.write({".bazelrc": lines}).build("--nobuild", "//:word").err
    said = re.sub(r"<hidden \w+>", "<hidden>", said)
    assert "INFO: Reading rc options for 'build' from .bazelrc:\n  Inherited 'common' options: --ann" in said
    assert "  'build' options: --config=a --remote_header=key=<hidden> --remote_header key=<hidden>" in said
    assert "config definition build:a in file .bazelrc: --action_env=API_TOKEN=<hidden> --define=a=b" in said
    assert "SECRET" not in said and "unused" not in said
    assert "Reading" not in bazels.build("--nobuild", "//:word", "--noannounce_rc").err


@pytest.mark.parametrize("name", [".pybuildrc", ".bazelrc"])
def test_flag_alias(bazels, name):
    lines = """
        common --flag_alias fast=//:switch --nofast
        build --config=a
        build --flag_alias=say=@//:word
        build:a --say=set
    """
    result = bazels.write({name: lines}).build("//:switch", "//:word")
    assert sorted(result.printed) == ["False", "set"] and "WARNING" not in result.err
    assert bazels.build("//:word", "--say=typed").printed == ["typed"]
    assert bazels.build("//:word", "--flag_alias=copt=//:word", "--copt=taken").printed == ["taken"]
    assert bazels.pybuild("query", "//:word").err == ""
    assert "--late" in bazels.build("--late", "--flag_alias=late=//:switch", code=2).err
    assert "NAME=//LABEL" in bazels.build("--flag_alias=a-b=//:word", code=2).err
