"""A cold build of a generated device library: pybuild against the plain commands under Ninja.

Both use the same LLVM and must give the same IR. The plain commands parse OpenCL's header once for each
source. They get prepare-builtins ready-made, while pybuild's time includes building it.
"""

import argparse
import compileall
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from graphs import CHECKOUT, llvm_folder
from speed import report

BUILD = """\
load("@pybuild//rules:defs.bzl", "llvm_link", "opencl_bc_lib")

llvm_link(name = "irif", srcs = ["irif.ll"])

opencl_bc_lib(
    name = "lib",
    srcs = glob(["src/*.cl"]),
    hdrs = glob(["inc/*.h"]),
    includes = ["inc"],
    builtin_bitcode = [":irif"],
)
"""

NINJA = """\
rule compile
  command = {llvm}/bin/clang -Iinc -Werror -Wno-error=atomic-alignment -x cl -Xclang -cl-std=CL2.0 $
    -target amdgcn-amd-amdhsa -fvisibility=protected -Xclang -finclude-default-header $
    -nogpulib {header_option} -Xclang -mcode-object-version=none $
    -emit-llvm -Xclang -mlink-builtin-bitcode -Xclang irif.bc -c $in -o $out
rule link
  command = {llvm}/bin/llvm-link $in -o $out
rule library
  command = {llvm}/bin/llvm-link -o link0.bc @objects && $
    {llvm}/bin/llvm-link -internalize -only-needed link0.bc -o internal.bc && $
    {llvm}/bin/opt -passes=strip internal.bc -o strip.bc && ./prepare-builtins strip.bc $out
  rspfile = objects
  rspfile_content = $in
build irif.bc: link irif.ll
"""

IRIF = """\
declare float @llvm.fma.f32(float, float, float)
define float @irif_fma(float %x, float %y, float %z) alwaysinline nounwind {
  %result = call float @llvm.fma.f32(float %x, float %y, float %z)
  ret float %result
}
"""


def generate(folder: Path, count: int, llvm: str) -> list[str]:
    """Writes sources shaped like a math library's: a range reduction, a polynomial, special cases."""
    numbers = random.Random(0)
    for name in "src", "inc":
        (folder / name).mkdir(parents=True)
    (folder / "inc/common.h").write_text("float irif_fma(float, float, float);\n#define FMA irif_fma\n")
    sources = [f"src/f{index:04}.cl" for index in range(count)]
    for index, source in enumerate(sources):
        terms = "".join(
            f"    p = FMA(p, r, {numbers.random():.8f}f);\n" for _ in range(numbers.randint(4, 12))
        )
        (folder / source).write_text(
            f'#include "common.h"\n\nfloat f{index}(float x) {{\n'
            f"    float n = __builtin_rintf(x * {1 + numbers.random():.8f}f), r = x - n, p = 0;\n{terms}"
            "    return x != x ? x : x > 88 ? INFINITY : p * as_float(((int)n + 127) << 23);\n}\n"
        )
    probe = [f"{llvm}/bin/clang", "-target", "amdgcn-amd-amdhsa", "-nogpulib", "-x", "cl", "-S", "-emit-llvm"]
    empty = subprocess.check_output([*probe, "/dev/null", "-o", "-"], text=True)
    target = [line for line in empty.splitlines(keepends=True) if line.startswith("target ")]
    (folder / "irif.ll").write_text("".join(target) + IRIF)
    return sources


def measure(command: list[str], folder: Path) -> float:
    environment = os.environ | {"PYTHONPATH": str(CHECKOUT), "PYBUILD_NODAEMON": "1"}
    start = time.perf_counter()
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    seconds = time.perf_counter() - start
    if done.returncode:
        sys.exit(done.stdout + done.stderr)
    # Another kind of sandbox, or a broken worker, would explain another ratio.
    sys.stderr.writelines(line for line in done.stderr.splitlines(keepends=True) if "WARNING" in line)
    return seconds


def with_pybuild(folder: Path, options: argparse.Namespace, llvm: str) -> tuple[float, Path]:
    generate(folder, options.sources, llvm)
    (folder / "MODULE.bazel").touch()
    (folder / "BUILD").write_text(BUILD)
    command = [sys.executable, "-m", "pybuild", "build", "//:lib", f"--jobs={options.jobs}"]
    command += [f"--disk_cache={folder}-cache", *([f"--llvm={llvm}"] if options.llvm else [])]
    taken, library = measure(command, folder), folder / "lib.amdgcn.bc"
    library.write_bytes((folder / "pybuild-bin" / library.name).read_bytes())
    # Its output base is in the user's cache folder.
    subprocess.run([*command[:3], "clean", "--expunge", "--nodaemon"], cwd=folder, check=True)
    return taken, library


def with_ninja(folder: Path, options: argparse.Namespace, llvm: str) -> tuple[float, Path]:
    sources = generate(folder, options.sources, llvm)
    header_option = "" if options.builtin_table else "-cl-no-stdinc"
    (folder / "build.ninja").write_text(
        NINJA.format(llvm=llvm, header_option=header_option)
        + "".join(f"build {source}.bc: compile {source} | irif.bc\n" for source in sources)
        + f"build lib.amdgcn.bc: library {' '.join(f'{source}.bc' for source in sources)}\n"
    )
    library = next(Path(llvm, "lib").glob("libLLVM*.so*"))
    source = CHECKOUT / "rules/opencl/prepare_builtins.c"
    link = [f"-Wl,-rpath,{llvm}/lib", "-Wl,--allow-shlib-undefined", "-o", folder / "prepare-builtins"]
    subprocess.run([f"{llvm}/bin/clang", source, library, *link], check=True)
    return measure(["ninja", f"-j{options.jobs}"], folder), folder / "lib.amdgcn.bc"


def text_of(library: Path, llvm: str) -> bytes:
    return subprocess.check_output([f"{llvm}/bin/llvm-dis"], input=library.read_bytes())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sources", type=int, default=600)
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=1, help="report the median of this many")
    parser.add_argument("--llvm", help="an installed LLVM, in place of the pinned one")
    parser.add_argument(
        "--builtin-table",
        action="store_true",
        help="leave -cl-no-stdinc out of the plain commands, so that clang skips most of the header",
    )
    options = parser.parse_args()

    llvm = llvm_folder(options.llvm)
    # An installation has its bytecode, whatever PYTHONDONTWRITEBYTECODE says.
    compileall.compile_dir(CHECKOUT / "pybuild", quiet=1)
    one_source = argparse.Namespace(**vars(options) | {"sources": 1})

    rounds = []
    for _ in range(options.rounds):
        with tempfile.TemporaryDirectory() as scratch:
            theirs, their_library = with_ninja(Path(scratch, "ninja"), options, llvm)
            ours, our_library = with_pybuild(Path(scratch, "pybuild"), options, llvm)
            if text_of(our_library, llvm) != text_of(their_library, llvm):
                sys.exit("the two libraries differ")
            rounds.append((ours, theirs, with_pybuild(Path(scratch, "one"), one_source, llvm)[0]))

    ours, theirs, fixed = map(statistics.median, zip(*rounds, strict=True))
    print(f"{options.sources} sources, {options.jobs} jobs, the same IR from both")
    report("Cold", ours, "Ninja", theirs)
    # More jobs shorten Ninja's time, and hardly this.
    report("Of that, what a single source takes", fixed, "Ninja", theirs)


if __name__ == "__main__":
    main()
