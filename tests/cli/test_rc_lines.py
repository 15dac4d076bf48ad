"""Each word of an rc file is obeyed, or named."""

import pytest

BUILD = 'genrule(name = "mode", outs = ["mode.txt"], cmd = "echo $(COMPILATION_MODE) > $@")'


@pytest.mark.parametrize(
    "lines",
    [
        "common -copt",
        "common -c opt --test_output errors",
        "always --compilation_mode=opt",
        "common --config a\ncommon:a --config=b\nbuild:b -c opt",
        "build --enable_platform_specific_config\ncommon:linux -c opt",
    ],
)
@pytest.mark.parametrize("name", [".pybuildrc", ".bazelrc"])
def test_obeyed(workspace, name, lines):
    assert "WARNING" not in workspace.write({"BUILD": BUILD, name: lines}).build().err
    assert workspace.read("mode.txt") == "opt\n"
    assert workspace.pybuild("query", "//...").err == ""


@pytest.mark.parametrize("lines", ["common --remote_cahce=x", "build --config=a\ncommon:a --remote_cahce=x"])
def test_a_flag_that_no_command_has_is_an_error(workspace, lines):
    said = workspace.write({"BUILD": BUILD, ".pybuildrc": lines}).build(code=2).err
    assert f".pybuildrc:{len(lines.splitlines())}: " in said
    assert "--remote_cache" in said


@pytest.mark.parametrize(
    ("name", "lines", "warning"),
    [
        (".bazelrc", "common --absent 1", "flags of .bazelrc: --absent"),
        (".bazelrc", "build --config a\nbuild:a --config=b\nbuild:b --absent", "flags of .bazelrc: --absent"),
        (".bazelrc", "startup --host_jvm_args=-Xmx2g", "flags of .bazelrc: --host_jvm_args"),
        (".pybuildrc", "startup --output_bsae=/x", "did you mean '--output_base'"),
        (".bazelrc", "biuld -k", "there is no command 'biuld'"),
        (".bazelrc", "build //other", "'//other' is no flag"),
        (".pybuildrc", "common stray", "'stray' is no flag"),
        (".pybuildrc", "build --nodaemon", "set PYBUILD_NODAEMON=1"),
        (".pybuildrc", "build --config=a\ntest:a -k", "--config=a has no flags for this command"),
        (".pybuildrc", "toolchain --llvm_version=19", "'toolchain' reads no rc file"),
    ],
)
def test_named(workspace, name, lines, warning):
    said = workspace.write({"BUILD": BUILD, name: lines}).build().err
    assert warning in said
    assert said.count("WARNING") == 1


def test_a_set_that_is_not_in_use_is_not_named(workspace):
    assert (
        "WARNING"
        not in workspace.write({"BUILD": BUILD, ".bazelrc": "build:a --absent\ncquery -k"}).build().err
    )


def test_the_users_file_is_strict_beside_a_bazelrc(workspace):
    with (workspace.home / ".pybuildrc").open("a") as file:
        file.write("build --absent\n")
    assert "--absent" in workspace.write({"BUILD": BUILD, ".bazelrc": ""}).build(code=2).err


def test_a_subcommand_takes_its_groups_lines(workspace, tmp_path):
    (workspace.home / ".cache/pybuild/toolchains").unlink()
    workspace.write({".pybuildrc": f"cache --disk_cache={tmp_path}/elsewhere"})
    assert f"{tmp_path}/elsewhere" in workspace.pybuild("cache", "stats").out
