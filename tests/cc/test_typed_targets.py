"""C++ for other processors."""

ARM = "llvm -mtriple=aarch64-unknown-linux-gnu -mcpu=neoverse-n1 -mattr=+sve"
X86 = "llvm -mtriple=x86_64-unknown-linux-gnu -mcpu=haswell -fast-math"
EM_X86_64, EM_AARCH64 = 62, 183

SOURCE = """
    #include <stdint.h>
    #if __ARM_FEATURE_SVE && __ARM_FEATURE_DOTPROD
    const char built_for[] = "for-sve";
    #elif __AVX2__ && __FAST_MATH__
    const char built_for[] = "for-fast-avx2";
    #else
    const char built_for[] = "for-plain";
    #endif
"""


def machine(path):
    data = path.read_bytes()
    return data[data.index(b"\x7fELF") + 18]


def test_the_target_decides_the_code_and_a_gpu_target_has_its_host_decide(workspace):
    workspace.write({"BUILD": 'cc_library(name = "a", srcs = ["a.c"])', "a.c": SOURCE})
    for target, word in [
        (ARM, b"for-sve"),
        ("rocm", b"for-plain"),
        (f"rocm -host='{X86}'", b"for-fast-avx2"),
    ]:
        archive = workspace.build(f"--target={target}", "//:a").made[-1]
        assert word in workspace.output(archive).read_bytes()


def test_targets_builds_a_rule_and_its_dependencies_for_each(workspace):
    workspace.write({
        "BUILD": f"""
            TARGETS = ["{ARM}", "{X86}"]
            cc_library(name = "a", srcs = ["a.c"], targets = TARGETS)
            cc_binary(
                name = "app", srcs = ["app.c"], deps = [":a"], linkopts = ["-nostdlib"], targets = TARGETS
            )
        """,
        "a.c": SOURCE,
        "app.c": "extern const char built_for[];\nconst char *_start(void) { return built_for; }\n",
    })  # fmt: skip
    assert sum(path.endswith("/a.o") for path in workspace.build().made) == 2
    for name in ("liba.a", "app"):
        built = {
            machine(path): path.read_bytes() for path in workspace.output("").glob(f"*/per_target/{name}")
        }
        assert b"for-sve" in built[EM_AARCH64]
        assert b"for-fast-avx2" in built[EM_X86_64]


def test_headers_that_all_targets_share_are_found(workspace):
    workspace.write({
        "p/BUILD": """
            genrule(name = "gen", outs = ["inc/made.h"], cmd = "echo 'enum { MADE };' > $@")
            cc_library(name = "made", hdrs = [":gen"], includes = ["inc"])
            cc_import(name = "moved", hdrs = ["moved.h"], include_prefix = "new")
            cc_library(name = "a", srcs = ["a.c", "b.c"], deps = [":made", ":moved"])
        """,
        "p/moved.h": "enum { MOVED };\n",
        "p/a.c": '#include "p/inc/made.h"\nint a = MADE;\n',
        "p/b.c": "#include <made.h>\n#include <new/moved.h>\nint b = MADE + MOVED;\n",
    })  # fmt: skip
    archive = workspace.build(f"--target={ARM}", "//p:a").made[-1]
    assert machine(workspace.output(archive)) == EM_AARCH64


def test_nothing_of_this_machine_passes_for_another(workspace):
    workspace.write({
        "BUILD": """
            cc_binary(name = "app", srcs = ["app.c"])
            cc_library(name = "hosted", srcs = ["app.c"])
            platform(name = "board", constraint_values = ["@platforms//cpu:riscv64", "@platforms//os:none"])
        """,
        "app.c": "#include <stdio.h>\nint main() {}\n",
    })  # fmt: skip
    riscv = "--target=llvm -mtriple=riscv64-unknown-elf"
    assert "no C library to link for riscv64-unknown-elf" in workspace.fails(riscv, "//:app")
    assert "'stdio.h' file not found" in workspace.fails(riscv, "//:hosted")
    assert "clang needs a triple" in workspace.fails("--platforms=//:board", "//:app")
