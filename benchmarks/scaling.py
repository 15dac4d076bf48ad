"""Shapes that make a build system quadratic, each at one size and at a quarter of it; and memory over time.

Work that is linear takes about four times as long at the full size.
"""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path

from graphs import Pybuild, generate, package_of, write

from pybuild.workspace import cache_dir

LIBRARY = """\
def _library(ctx):
    out = ctx.actions.declare_file(ctx.label.name + ".txt")
    inherited = depset(transitive = [dep.files for dep in ctx.attr.deps])
    ctx.actions.write(out, ctx.label.name)
    return DefaultInfo(files = depset([out], transitive = [inherited]))

library = rule(_library, attrs = {"deps": attr.label_list()})
"""
LINKS = """\
def _links(ctx):
    made = [ctx.actions.declare_file("links/" + file.basename) for file in ctx.files.srcs]
    for link, file in zip(made, ctx.files.srcs):
        ctx.actions.symlink(output = link, target_file = file)
    return DefaultInfo(files = depset(made))

links = rule(_links, attrs = {"srcs": attr.label_list(allow_files = True)})
"""
HEADERS = """\
def _headers(ctx):
    info = cc_common.merge_cc_infos(direct_cc_infos = [dep[CcInfo] for dep in ctx.attr.deps])
    return [info, DefaultInfo(files = depset(info.compilation_context.direct_headers))]

headers = rule(_headers, attrs = {"deps": attr.label_list()})
"""
LIBRARIES = """\
load(":headers.bzl", "headers")
[cc_library(name = "l%d" % i, hdrs = ["a.h"], defines = ["ROUND=%d" % ROUND]) for i in range(50)]
[headers(name = "h%d" % i, deps = ["l%d" % i]) for i in range(50)]
cc_library(name = "all", deps = ["h%d" % i for i in range(50)])
"""


def chain(root: Path, size: int) -> None:
    write(root / "t0.out", "start\n")
    rule = 'genrule(name = "t%d" % i, srcs = ["t%d.out" % (i - 1)], outs = ["t%d.out" % i], cmd = "cp $< $@")'
    write(root / "BUILD", f"[{rule} for i in range(1, {size + 1})]")


def many_inputs(root: Path, size: int) -> None:
    for number in range(size):
        write(root / f"in/{number // 100}/{number}.txt", f"{number}\n")
    command = "find in -type f | sort | xargs cat > $@"
    write(root / "BUILD", f'genrule(name = "a", srcs = glob(["in/**"]), outs = ["a.txt"], cmd = "{command}")')


def deep_depsets(root: Path, size: int) -> None:
    """Each library passes on the files of the three before it, and one command reads them all."""
    write(root / "library.bzl", LIBRARY)
    write(
        root / "BUILD",
        'load(":library.bzl", "library")\n'
        '[library(name = "l%d" % i, deps = ["l%d" % j for j in range(max(i - 3, 0), i)])'
        f" for i in range({size})]\n"
        f'genrule(name = "a", srcs = ["l{size - 1}"], outs = ["a.txt"], cmd = "cat $(SRCS) > $@")\n',
    )


def equal_links(root: Path, size: int) -> None:
    """One command reads links to files of equal content, as `strip_include_prefix` makes of headers."""
    for number in range(size):
        write(root / f"in/{number}.txt", "the same\n")
    write(root / "links.bzl", LINKS)
    write(
        root / "BUILD",
        'load(":links.bzl", "links")\n'
        'links(name = "links", srcs = glob(["in/*"]))\n'
        'genrule(name = "a", srcs = ["links"], outs = ["a.txt"], cmd = "cat $(RULEDIR)/links/* > $@")\n',
    )


def data_chain(root: Path, size: int) -> None:
    """Each library has the one before it in `data`, and a program needs the last."""
    for number in range(size):
        write(root / f"{number}.sh", "")
        write(root / f"{number}.txt", "")
    write(root / "main.sh", "#!/bin/sh\n")
    (root / "main.sh").chmod(0o755)
    write(
        root / "BUILD",
        '[sh_library(name = "l%d" % i, srcs = ["%d.sh" % i], data = ["%d.txt" % i] + ["l%d" % (i - 1)][:i])'
        f" for i in range({size})]\n"
        f'sh_binary(name = "main", srcs = ["main.sh"], data = ["l{size - 1}"])\n',
    )


def cold(shape: Callable[[Path, int], None], size: int) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch, "workspace")
        write(root / "MODULE.bazel", "")
        shape(root, size)
        pybuild = Pybuild(root, jobs=2)
        try:
            # The first survey of the host would hide how the rest grows.
            return pybuild.build("--host_identity=benchmark")
        finally:
            pybuild.run("shutdown")


def memory_over_rounds(rounds: int = 500, actions: int = 1000) -> None:
    """Every other round analyzes C++ libraries and a user's rule again, whose providers cross both ways."""
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch, "workspace")
        generate(root, actions)
        write(root / "cc/a.h", "")
        pybuild = Pybuild(root, jobs=2)
        # The toolchain comes from the user's cache.
        toolchains = Path(pybuild.environment["XDG_CACHE_HOME"], "pybuild/toolchains")
        toolchains.parent.mkdir(parents=True, exist_ok=True)
        toolchains.symlink_to(Path(cache_dir(), "toolchains"))
        folder = root / package_of(actions - 1)
        head, _, tail = (folder / "BUILD").read_text().rpartition("> $@")
        try:
            for number in range(rounds + 1):
                if number % 2:
                    write(folder / "BUILD", f"{head}> $@; echo {number} >> $@{tail}")
                    write(root / "cc/BUILD", f"ROUND = {number}\n{LIBRARIES}")
                    write(root / "cc/headers.bzl", f"ROUND = {number}\n{HEADERS}")
                else:
                    write(folder / f"s{actions - 1}.txt", f"{number}\n")
                pybuild.build()
                if number % 100 == 0:
                    print(f"After {number} rounds of edit and build: {pybuild.megabytes('VmRSS'):.1f} MiB")
        finally:
            pybuild.run("shutdown")


SIZES = {chain: 10_000, many_inputs: 20_000, deep_depsets: 5_000, equal_links: 8_000, data_chain: 10_000}


def main() -> None:
    names = [*(shape.__name__ for shape in SIZES), "memory"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    wanted = parser.parse_args().only
    for shape, size in SIZES.items():
        if shape.__name__ in wanted:
            small, large = cold(shape, size // 4), cold(shape, size)
            times = f"{small:.2f} s at {size // 4}, {large:.2f} s at {size}"
            print(f"{shape.__name__}: {times}: {large / small:.1f}x")
    if "memory" in wanted:
        memory_over_rounds()


if __name__ == "__main__":
    main()
