"""What `-c opt` strips from what is shipped, and where debuggers find it again."""

import os
import subprocess
import tarfile

import pytest
from cc.test_toolchains import FROM_LISTS, REGISTERED, register
from harness import pin_without

LOAD = 'load("@pybuild//rules:defs.bzl", "release")\n'
PROJECT = {
    "BUILD": LOAD + """
cc_binary(name = "host", srcs = ["host.c"], copts = ["-g"], linkopts = ["-rdynamic"])
cc_binary(name = "plugin.so", srcs = ["plugin.c"], linkshared = True)
cc_binary(name = "kept", srcs = ["host.c"], features = ["no_stripping"])
cc_library(name = "archive", srcs = ["plugin.c"], copts = ["-g"])
genrule(name = "append", srcs = [":host"], outs = ["packed"], cmd = "(cat $<; echo payload) >$@")
release(name = "kit", programs = [":host", ":kept"], libraries = [":archive"], extension = "tar",
        files = {":plugin.so": "lib/", ":packed": "bin/"})
""",
    "host.c": """
        #include <dlfcn.h>
        int service(void) { return 42; }
        int main(int count, char **words) {
          int (*run)(void) = dlsym(dlopen(words[1], RTLD_NOW), "run");
          return run() != 42;
        }
    """,
    "plugin.c": "int service(void);\nint run(void) { return service(); }\n",
}  # fmt: skip


def unpack(archive, folder):
    with tarfile.open(archive) as members:
        members.extractall(folder, filter="tar")


def test_the_symbols_are_beside_the_release(workspace, elsewhere, tmp_path, files_in):
    workspace.share_cache().write(PROJECT).build(":kit", "-c", "opt", "--output_groups=+debug")
    unpack(workspace.output("kit.tar"), elsewhere.world)
    kit = elsewhere.world / "kit"
    elsewhere("kit/bin/host", "kit/lib/plugin.so")
    for name in ("bin/host", "lib/plugin.so"):
        assert not {".symtab", ".debug_info"} & set(elsewhere("readelf", "-SW", kit / name).split())
    for name in ("bin/kept", "bin/packed", "lib/libarchive.a"):
        assert (kit / name).read_bytes() == workspace.output(os.path.basename(name)).read_bytes()

    llvm = workspace.pybuild("toolchain", "fetch", "llvm").out.split(maxsplit=1)[1].strip()
    symbols = elsewhere("nm", "-D", kit / "bin/host").split()
    command = [
        f"{llvm}/bin/llvm-symbolizer",
        f"--obj={kit}/bin/host",
        "0x" + symbols[symbols.index("service") - 2],
    ]
    assert "host.c" not in subprocess.check_output(command, text=True)
    unpack(workspace.output("kit.debug.tar"), elsewhere.world)
    assert "host.c:2" in subprocess.check_output(command, text=True)
    assert "Line 2 of" in elsewhere("gdb", "-batch", "-nx", "-ex", "info line service", "kit/bin/host")

    workspace.pybuild("install", ":kit", "-c", "opt", "--prefix", tmp_path / "p")
    assert files_in(tmp_path / "p") == files_in(kit)
    assert all((tmp_path / "p" / name).read_bytes() == (kit / name).read_bytes() for name in files_in(kit))


@pytest.mark.parametrize(
    ("flags", "debug"),
    [("-c opt", ["bin/.debug/host.debug"]), ("-c opt --features=no_stripping", []), ("-c dbg", [])],
)
def test_the_mode_and_a_feature_decide(workspace, tmp_path, files_in, flags, debug):
    workspace.share_cache().write(PROJECT).pybuild(
        "install", ":host", *flags.split(), "--prefix", tmp_path / "p"
    )
    assert files_in(tmp_path / "p") == [*debug, "bin/host"]
    assert (b".debug_info" in (tmp_path / "p/bin/host").read_bytes()) == (not debug)


@pytest.mark.parametrize("objcopy", ["/usr/bin/objcopy", "/bin/false"])
def test_a_registered_toolchain_strips_with_its_own_objcopy(workspace, objcopy):
    config = FROM_LISTS.replace('"ar":', f'"objcopy": "{objcopy}", "ar":')
    build = 'cc_binary(name = "a", srcs = ["a.c"])\nrelease(name = "kit", programs = [":a"])'
    files = {"gcc/BUILD": config + REGISTERED % "", "BUILD": LOAD + build, "a.c": "int main(void) {}"}
    said = register(workspace).write(files).build(":kit", "-c", "opt").err
    with tarfile.open(workspace.output("kit.tar.gz")) as archive:
        has_symbols = b".symtab" in archive.extractfile("kit/bin/a").read()
    assert has_symbols == ("has bin/a with its symbols" in said) == (objcopy == "/bin/false")


def test_a_release_without_code_needs_no_compiler(workspace):
    workspace.write({
        "pybuild-toolchain.json": pin_without("llvm"),
        "BUILD": LOAD + 'sh_binary(name = "say", srcs = ["say.sh"], data = ["a"])\n'
        'release(name = "kit", programs = [":say"], files = {"a": "share/"})',
        "say.sh": "#!/bin/sh\n",
        "a": "",
    })  # fmt: skip
    assert "WARNING" not in workspace.build(":kit", "-c", "opt").err
    assert [path.name for path in workspace.output("").glob("*.tar.gz")] == ["kit.tar.gz"]
