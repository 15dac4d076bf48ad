"""`pybuild init`."""

import os
import shlex
from pathlib import Path

import click

from pybuild.cli.init_cmake import files_for_cmake
from pybuild.cli.invocation import Invocation
from pybuild.errors import ExitCode, UserError
from pybuild.repositories.catalog import RULES_DIR
from pybuild.workspace import ROOT_MARKERS, find_workspace

_IGNORED = "/pybuild-bin\n/pybuild-out\n/pybuild-testlogs\n/compile_commands.json\n"
_FILES = {
    "MODULE.bazel": "# This file marks the root of the workspace. Its dependencies are declared here.\n",
    ".gitignore": _IGNORED,
    ".pybuildrc": "# Each line is a command, and flags that it always gets.\ntest --test_output=errors\n",
}
# Only the kernel needs a toolchain, so the first build downloads nothing.
_SAMPLE = {
    "hello/BUILD": """\
# 'pybuild help rules' lists the rules that a BUILD file can use.

load("@pybuild//rules:defs.bzl", "clang_opencl_code")

genrule(
    name = "greeting",
    outs = ["greeting.txt"],
    cmd = "echo 'Hello, world' > $@",
)

sh_test(
    name = "greeting_test",
    srcs = ["greeting_test.sh"],
    data = [":greeting"],
)

# 'pybuild build //hello:scale' downloads LLVM, about 320 MB. The tag keeps it out of //...
clang_opencl_code(
    name = "scale",
    srcs = ["scale.cl"],
    tags = ["manual"],
    targets = ["rocm -mcpu=gfx90a", "nvptx -mcpu=sm_80"],
)
""",
    "hello/scale.cl": "kernel void scale(global float *x, float factor) { x[get_global_id(0)] *= factor; }\n",
    "hello/greeting_test.sh": "#!/bin/sh\ngrep Hello hello/greeting.txt\n",
}


@click.command()
@click.argument("folder", default=".", type=click.Path(file_okay=False))
@click.option(
    "--template",
    type=click.Choice(["hello", "mlir"]),
    help="A genrule, its test and a kernel, or an MLIR dialect with a pass, an opt tool and lit tests.",
)
@click.option(
    "--from", "origin", type=click.Choice(["cmake"]), help="Build the CMake project that is there, as it is."
)
@click.option("-D", "definitions", multiple=True, metavar="NAME=VALUE", help="For CMake: a cache variable.")
@click.option(
    "--path", default="", metavar="DIR", help="For CMake: where the project is, if it is not in FOLDER."
)
@click.option("--preset", default="", metavar="NAME", help="For CMake: a configure preset.")
@click.option(
    "--source_dir", default="", metavar="DIR", help="For CMake: the folder of the top CMakeLists.txt."
)
@click.option(
    "--toolchain",
    type=click.Choice(["host", "pinned"]),
    help="For CMake: the compilers that it finds, or the pinned clang, LLVM and MLIR.",
)
@click.pass_obj
def init(
    invocation: Invocation,
    /,
    folder: str,
    template: str | None,
    origin: str | None,
    definitions: tuple[str, ...],
    **settings: str,
) -> None:
    """Start a workspace, here or in FOLDER. No file is ever overwritten."""
    root, say = os.path.abspath(folder), invocation.terminal.say

    def exists(name: str) -> bool:
        return os.path.lexists(os.path.join(root, name))

    if origin and template:
        raise click.UsageError("--from takes a project that is there, so it does not go with --template")
    if not origin and (definitions or any(settings.values())):
        raise click.UsageError("-D, --path, --preset, --source_dir and --toolchain go with --from=cmake")
    sample = files_for_cmake(root, definitions, settings) if origin else {}
    if marker := next(filter(exists, ROOT_MARKERS), None):
        raise UserError(
            f"{root} is a workspace already: it has a {marker}", exit_code=ExitCode.BAD_COMMAND_LINE
        )
    outer = find_workspace(root)
    if not origin and template in (None, "hello"):
        sample = {} if exists("hello") else _SAMPLE
    elif template:
        sample = _read_template(template)
        # Half of a template would not build.
        if taken := next(filter(exists, sample), None):
            raise UserError(
                f"the template would write {os.path.normpath(os.path.join(folder, taken))}, which exists",
                hint="give a new folder, as in 'pybuild init --template=mlir my-compiler'",
                exit_code=ExitCode.BAD_COMMAND_LINE,
            )
    files = _FILES | sample
    # A .pybuildrc would hide it.
    if exists(".bazelrc"):
        del files[".pybuildrc"]
    for name, content in files.items():
        shown = os.path.normpath(os.path.join(folder, name))
        if _create(os.path.join(root, name), content):
            say(f"Created {shown}")
        else:
            lines = [line for line in content.splitlines() if not line.startswith("#")]
            say(f"Kept {shown}; add {', '.join(lines)} to it" if name.endswith("ignore") else f"Kept {shown}")
    if outer:
        invocation.terminal.warning(
            f"this is inside the workspace {outer}; add {os.path.relpath(root, outer)} to its .bazelignore"
        )
    if sample:
        say(f"Next: {'' if root == os.getcwd() else f'cd {shlex.quote(folder)} && '}pybuild test //...")


def _read_template(name: str) -> dict[str, str]:
    """The suffix .template keeps a BUILD file from being a package of @pybuild."""
    top = Path(RULES_DIR, "templates", name)
    return {
        str(path.relative_to(top)).removesuffix(".template"): path.read_text(encoding="utf-8")
        for path in sorted(top.rglob("*"))
        if path.is_file()
    }


def _create(path: str, content: str) -> bool:
    os.makedirs(os.path.dirname(path), exist_ok=True)
    mode = 0o777 if content.startswith("#!") else 0o666
    try:
        with open(path, "x", encoding="utf-8", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(content)
    except FileExistsError:
        return False
    return True
