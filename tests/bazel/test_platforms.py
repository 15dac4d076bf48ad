"""What follows from a platform: its flags, platform_mappings, and the choice of toolchains."""

import pytest

BUILD = """
    platform(name = "board", constraint_values = ["@platforms//cpu:riscv64"], flags = FLAGS)
    genrule(name = "it", outs = ["out"], cmd = "echo $(TARGET_CPU) $(COMPILATION_MODE) >$@")
"""


def with_flags(*flags):
    return {"BUILD": BUILD.replace("FLAGS", repr(list(flags)))}


@pytest.mark.parametrize("restarts", [False, True])
def test_mappings_count_from_when_they_appear(workspace, restarts):
    def built():
        if restarts:
            workspace.restart()
        workspace.build("//:it", "--cpu=mine")
        return workspace.read("out").split()

    workspace.write(with_flags())
    assert built() == ["x86_64", "fastbuild"]
    # As Windows saves it.
    mappings = "\ufeffflags:\r\n  --cpu=mine\r\n    //:board\r\n"
    workspace.write({"platform_mappings": mappings.encode()})
    assert built() == ["riscv64", "fastbuild"]
    workspace.write(with_flags("--compilation_mode=dbg"))
    assert built() == ["riscv64", "dbg"]
    (workspace.root / "platform_mappings").unlink()
    assert built() == ["x86_64", "fastbuild"]


def test_a_triple_decides_the_processor_unless_a_platform_is_named(workspace):
    workspace.write(with_flags() | {"platform_mappings": "flags:\n--cpu=k8\n//:board"})
    for flags, processor in (([], "aarch64"), (["--platforms=//:board"], "riscv64")):
        said = workspace.pybuild("aquery", "//:it", "--target=llvm -mtriple=aarch64-linux-gnu", *flags).out
        assert f"echo {processor} " in said


def test_entries_for_other_systems_are_passed_over(workspace):
    mappings = """
        platforms:
          @apple//:phone
            --ios_multi_cpus=arm64
          //:board
            --compilation_mode=opt
        flags:
          --ios_multi_cpus=arm64
            @apple//:phone
    """
    workspace.write(with_flags() | {"platform_mappings": mappings}).build("//:it")
    workspace.build("//:it", "--platforms=//:board")
    assert workspace.read("out") == "riscv64 opt\n"


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (with_flags("--fancy"), "the flags of //:board: pybuild does not support the option 'fancy'"),
        (with_flags("--target=llvm"), "the flags of //:board: a platform cannot set --target"),
        (with_flags("opt"), "the flags of //:board: 'opt' is no flag"),
        (with_flags("--strip=maybe"), "one of always, sometimes, never"),
        ({"platform_mappings": "platforms:\n//:board\n--fancy"}, "platform_mappings:2: pybuild does not"),
        ({"platform_mappings": "\n\nflags:\n//:board"}, "platform_mappings:3: '//:board' is out of place"),
        ({"platform_mappings": "flags:\n--cpu=a"}, "platform_mappings:2: no platform follows --cpu=a"),
    ],
)
def test_mistakes(workspace, files, message):
    assert message in workspace.write(with_flags() | files).fails("//:it", "--platforms=//:board")


def test_a_file_of_mappings_that_is_named_must_be_there(workspace):
    said = workspace.write(with_flags()).build("//:it", "--platform_mappings=none", code=2).err
    assert "--platform_mappings: the workspace has no file none" in said


def test_resolution_is_explained(workspace):
    workspace.write({
        "MODULE.bazel": 'register_toolchains("//:all")',
        "defs.bzl": """
            tool = rule(lambda ctx: platform_common.ToolchainInfo())
            user = rule(lambda ctx: [], toolchains = ["//:type"])
        """,
        "BUILD": """
            load(":defs.bzl", "tool", "user")
            toolchain_type(name = "type")
            config_setting(name = "opt", values = {"compilation_mode": "opt"})
            tool(name = "tool")
            [toolchain(name = name, toolchain = "tool", toolchain_type = "type", **more) for name, more in {
                "a": {"target_compatible_with": ["@platforms//os:windows"]},
                "b": {"exec_compatible_with": ["@platforms//os:windows"]},
                "c": {"target_settings": [":opt"]},
            }.items()]
            user(name = "user")
        """,
    })  # fmt: skip
    said = workspace.fails("//:user", "--toolchain_resolution_debug=//:type")
    assert "ToolchainResolution: Performing resolution of //:type for target platform @platforms" in said
    assert said.splitlines()[1:5] == [
        "  Rejected toolchain //:a; //:a needs @platforms//os:windows",
        "  Rejected toolchain //:b; the execution platform lacks @platforms//os:windows",
        "  Rejected toolchain //:c; mismatching config settings: //:opt",
        "  No toolchain was found",
    ]
    for _ in range(2):
        said = workspace.build("//:user", "-c", "opt", "--toolchain_resolution_debug=user").err
        assert "Selected //:tool, the toolchain of //:c" in said
        workspace.restart()
    assert "Selected" not in workspace.build("//:user", "-c", "opt", "--toolchain_resolution_debug=x").err
