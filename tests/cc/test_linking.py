"""What cc_ rules link, and where the programs run."""

import shutil
import subprocess

import pytest

SYSTEM_LLVM = "--llvm=/usr/lib/llvm-16"

# The program catches an exception of the library's, so both need one C++ runtime.
THROWING = {
    "lib/BUILD": """
        cc_library(name = "lib", srcs = ["lib.cc"], visibility = ["//visibility:public"])
    """,
    "lib/lib.cc": "void toss() { throw 42; }\n",
    "app/app.cc": """
        #include <stdio.h>
        void toss();
        int main() { try { toss(); } catch (int n) { printf("%d\\n", n); } }
    """,
    "app/BUILD": """
        cc_binary(name = "static", srcs = ["app.cc"], deps = ["//lib"], linkopts = ["-lstdc++"])
        cc_binary(name = "dynamic", srcs = ["app.cc"], deps = ["//lib"], linkstatic = False)
        genrule(name = "as_tool", outs = ["said"], tools = [":dynamic"], cmd = "$(location :dynamic) > $@")
        sh_test(name = "as_data", srcs = ["check.sh"], data = [":dynamic"])
    """,
    "app/check.sh": '#!/bin/sh\ntest "$(app/dynamic)" = 42\n',
}


def run(program, **env):
    return subprocess.run([program], cwd="/", env=env, capture_output=True, text=True, check=True).stdout


def loaded_by(program):
    return run(program, LD_TRACE_LOADED_OBJECTS="1")


@pytest.mark.parametrize("flags", [[], [SYSTEM_LLVM]], ids=["pinned", "system"])
def test_programs_run_wherever_they_are_used(workspace, tmp_path, flags):
    workspace.write(THROWING).test(*flags, "//...")
    assert workspace.read("app/said") == "42\n"
    assert run(workspace.output("app/dynamic")) == "42\n"
    assert "liblib" in loaded_by(workspace.output("app/dynamic"))
    alone = shutil.copy(workspace.output("app/static"), tmp_path)
    assert run(alone) == "42\n"
    assert ("libstdc++" in loaded_by(alone)) == bool(flags)


def test_outputs_do_not_depend_on_where_they_were_built(make_workspace):
    built = []
    for name, strategy in [("one", "sandboxed"), ("another", "local")]:
        workspace = make_workspace(name, home=f"{name}-home").write(THROWING)
        assert workspace.build("-c", "dbg", f"--spawn_strategy={strategy}", "//app:dynamic").ran
        built.append(workspace.output("app/dynamic").read_bytes())
    assert built[0] == built[1]
    assert b".debug_info" in built[0]
    assert b"toolchains" not in built[0]


def test_alwayslink_keeps_what_nothing_refers_to(workspace):
    workspace.write({
        "BUILD": """
            cc_library(name = "kept", srcs = ["say.c"], local_defines = ["WORD=kept"], alwayslink = True)
            cc_library(name = "dropped", srcs = ["say.c"], local_defines = ["WORD=dropped"])
            cc_library(name = "middle", deps = [":kept", ":dropped"], linkopts = ["-Wl,--defsym=main=start"])
            cc_binary(name = "app", srcs = ["app.c"], deps = [":middle"], features = ["fully_static_link"])
        """,
        "say.c": """
            int puts(const char *);
            __attribute__((constructor)) static void WORD(void) { puts(__func__); }
        """,
        "app.c": "int start(void) { return 0; }\n",
    }).build("//:app")  # fmt: skip
    assert run(workspace.output("app")) == "kept\n"
    assert b"ld-linux" not in workspace.output("app").read_bytes()[:2000]


def test_built_libraries_are_imported(workspace):
    workspace.write({
        "BUILD": """
            cc_library(name = "a", srcs = ["word.c"], local_defines = ["N=1"])
            cc_binary(name = "so", srcs = ["word.c"], local_defines = ["N=2"], linkshared = True)
            cc_import(name = "both", hdrs = ["word.h"], static_library = ":a", shared_library = ":so")
            cc_binary(name = "takes_archive", srcs = ["app.c"], deps = [":both"])
            cc_binary(name = "takes_shared", srcs = ["app.c"], deps = [":both"], linkstatic = False)
            cc_binary(name = "in_srcs", srcs = ["app.c", "word.h", ":so"])
        """,
        "word.h": "int word(void);\n",
        "word.c": "int word(void) { return N; }\n",
        "app.c": '#include <stdio.h>\n#include "word.h"\nint main() { printf("%d", word()); }\n',
    }).build()  # fmt: skip
    said = [run(workspace.output(name)) for name in ("takes_archive", "takes_shared", "in_srcs")]
    assert said == ["1", "2", "2"]
    assert "libstdc++" not in loaded_by(workspace.output("takes_shared"))


def test_an_imported_library_brings_what_it_loads(workspace):
    workspace.write({
        "deep/BUILD": 'cc_library(name = "deep", srcs = ["deep.c"], visibility = ["//visibility:public"])',
        "deep/deep.c": "int deep(void) { return 0; }\n",
        "BUILD": """
            cc_binary(name = "so", srcs = ["so.c"], deps = ["//deep"], linkshared = True, linkstatic = False)
            cc_import(name = "imported", shared_library = ":so")
            cc_test(name = "by_import", srcs = ["t.c"], deps = [":imported"])
            cc_test(name = "by_srcs", srcs = ["t.c", ":so"])
        """,
        "so.c": "int deep(void);\nint call(void) { return deep(); }\n",
        "t.c": "int call(void);\nint main() { return call(); }\n",
    })  # fmt: skip
    assert workspace.test().err.count("PASSED") == 2


def test_dynamic_deps_leave_one_copy_of_a_library(workspace):
    workspace.write({
        "BUILD": """
            cc_library(name = "counter", srcs = ["counter.c"])
            cc_library(name = "user", srcs = ["user.c"], deps = [":counter"])
            cc_shared_library(name = "base", deps = [":counter"])
            cc_shared_library(
                name = "top", deps = [":user"], dynamic_deps = [":base"], shared_lib_name = "t.so.1"
            )
            cc_binary(name = "app", srcs = ["app.c"], deps = [":user", ":counter"], dynamic_deps = [":top"])
            cc_shared_library(name = "again", deps = [":user"])
            cc_binary(name = "twice", srcs = ["app.c"], dynamic_deps = [":base", ":again"])
        """,
        "counter.c": "int next(void) { static int count; return ++count; }\n",
        "user.c": "int next(void);\nint use(void) { return next(); }\n",
        "app.c": """
            #include <stdio.h>
            int next(void), use(void);
            int main() { use(); printf("%d", next()); }
        """,
    }).build("//:app")  # fmt: skip
    assert run(workspace.output("app")) == "2"
    assert "t.so.1" in loaded_by(workspace.output("app"))
    assert "libbase.so" in loaded_by(workspace.output("app"))
    assert "//:counter is linked into both" in workspace.fails("//:twice")


def test_onednn_and_what_it_loads_are_found(workspace):
    workspace.write({
        "BUILD": 'cc_binary(name = "app", srcs = ["app.c"], deps = ["@onednn"])',
        "app.c": """
            #include <dnnl.h>
            #include <stdio.h>
            int main() {
              float a = 6, b = 7, c = 0;
              dnnl_sgemm('N', 'N', 1, 1, 1, 1, &a, 1, &b, 1, 0, &c, 1);
              printf("%g", c);
            }
        """,
    }).build()  # fmt: skip
    assert run(workspace.output("app")) == "42"
    libraries = loaded_by(workspace.output("app")).splitlines()
    assert all("app.runfiles" in line for line in libraries if "gomp" in line or "stdc++" in line)


def test_googletest_reports_its_cases(workspace):
    workspace.write({
        "BUILD": 'cc_test(name = "t", srcs = ["t.cc"], deps = ["@gtest//:gtest_main"], env = {"WANT": "x"})',
        "t.cc": """
            #include <gtest/gtest.h>
            TEST(Case, Right) { EXPECT_STREQ(getenv("WANT"), "x"); }
            TEST(Case, Wrong) { EXPECT_EQ(1 + 1, 3); }
        """,
    })  # fmt: skip
    assert "Case.Wrong" in workspace.test(code=3).err
    workspace.test("//:t", "--test_filter=Case.Right")


def test_long_names_are_shortened(workspace):
    package, stem = "/".join(["a_package_with_a_long_name"] * 10), "é" * 126
    workspace.write({
        f"{package}/BUILD": f"""
            cc_library(name = "l", srcs = ["{stem}.c"])
            cc_test(name = "t", srcs = ["t.c"], deps = [":l"])
        """,
        f"{package}/{stem}.c": "int zero(void) { return 0; }\n",
        f"{package}/t.c": "int zero(void);\nint main(void) { return zero(); }\n",
    }).test()  # fmt: skip


@pytest.mark.parametrize("top", ["api", "imported", "fanned", "jit", "device"])
def test_building_a_library_builds_its_dependencies(workspace, top):
    workspace.write({
        "BUILD": """
            load("@pybuild//rules:defs.bzl", "jit_library", "opencl_headers", "opencl_bc_lib")
            cc_library(name = "broken", srcs = ["broken.c"])
            cc_library(name = "middle", implementation_deps = [":broken"])
            cc_library(name = "api", deps = [":middle"])
            cc_import(name = "imported", deps = [":middle"])
            cc_library(name = "fanned", deps = [":middle"], targets = ["llvm"])
            jit_library(name = "jit", deps = [":middle"])
            opencl_bc_lib(name = "bad", srcs = ["broken.cl"], copts = ["-cl-no-stdinc"])
            opencl_headers(name = "device", deps = [":bad"])
        """,
        "broken.c": "#error not C\n",
        "broken.cl": "#error not C\n",
    })  # fmt: skip
    assert "not C" in workspace.fails(f"//:{top}", "--jobs=1")


def test_a_shared_form_gets_its_linkopts_and_its_runtime(workspace):
    workspace.write({
        "BUILD": """
            cc_library(name = "own", srcs = ["sum.c"], copts = ["-fopenmp"],
                       linkopts = ["-fopenmp", "-Wl,--wrap=abs", "-pie"])
            cc_library(name = "bare", srcs = ["sum.c"], copts = ["-fopenmp", "-Dabs=__wrap_abs"])
            cc_test(name = "a", srcs = ["main.c"], deps = [":own"])
            cc_test(name = "b", srcs = ["main.c"], deps = [":bare"], linkopts = ["-fopenmp"])
        """,
        "sum.c": """
            int abs(int);
            int __wrap_abs(int n) { return 1; }
            int sum(int n) {
              int total = 0, (*volatile each)(int) = abs;
            #pragma omp parallel for reduction(+ : total) num_threads(2)
              for (int i = 0; i < n; i++) total += each(i);
              return total;
            }
        """,
        "main.c": "int sum(int);\nint main(void) { return sum(10) != 10; }\n",
    }).test()  # fmt: skip


def test_a_shared_library_holds_what_it_exports_and_loses_nothing_else(workspace):
    workspace.write({
        "BUILD": """
            cc_library(name = "util", srcs = ["used.c", "spare.c"])
            cc_library(name = "core", srcs = ["core.c"], deps = [":util"], targets = ["llvm"])
            cc_library(name = "api", deps = [":core"])
            cc_shared_library(name = "all", deps = [":api"], exports_filter = ["//:__subpackages__"])
            cc_shared_library(name = "part", deps = [":api"])
            [cc_test(name = n + "_test", srcs = ["main.c"], deps = [":api"], dynamic_deps = [n])
             for n in ("all", "part")]
        """,
        "used.c": "int used(void) { static int count; return ++count; }\n",
        "spare.c": "int used(void);\nint spare(void) { return used(); }\n",
        "core.c": "int used(void);\nint core(void) { return used(); }\n",
        "main.c": "int core(void), spare(void);\nint main(void) { return core() + spare() - 3; }\n",
    }).test("//:all_test", "//:part_test")  # fmt: skip
    assert b"spare" in workspace.output("liball.so").read_bytes()
    part = workspace.output("libpart.so").read_bytes()
    assert (b"core" in part, b"spare" in part) == (True, False)


def test_a_shared_library_is_imported_by_its_interface_and_a_genrule_may_be_in_deps(workspace):
    build = """
        genrule(name = "table", outs = ["table.inc"], cmd = "echo 0 > $@")
        cc_binary(name = "libf.so", srcs = ["f.c", "table.inc"], deps = [":table"], linkshared = True)
        filegroup(name = "interface", srcs = ["libf.so"], output_group = "interface_library")
        cc_import(name = "f", interface_library = ":interface", shared_library = "libf.so")
        cc_test(name = "t", srcs = ["t.c"], deps = [":f"])
    """
    sources = {
        "f.c": 'int f(void) { return\n#include "table.inc"\n; }',
        "t.c": "int f(); int main() { return f(); }",
    }
    said = workspace.write({"BUILD": build, **sources}).test(":t").err
    assert "//:table gives no library or linker script" in said


def test_under_run_a_program_in_data_loads_the_toolchains_runtime_and_a_prebuilt_library(workspace):
    build = """
        cc_binary(name = "libmade.so", srcs = ["n.c"], linkshared = True)
        cc_import(name = "n", shared_library = "lib/libmade.so")
        cc_binary(name = "inner", srcs = ["inner.cc"], deps = [":n"])
        sh_binary(name = "outer", srcs = ["outer.sh"], data = [":inner"])
    """
    workspace.write({
        "BUILD": build,
        "n.c": "int n(void) { return 0; }",
        "inner.cc": 'extern "C" int n();\nint main() { delete new int; return n(); }',
        "outer.sh": "#!/bin/sh\n./inner && LD_TRACE_LOADED_OBJECTS=1 ./inner\n",
    }).build(":libmade.so")  # fmt: skip
    workspace.write({"lib/libmade.so": workspace.output("libmade.so").read_bytes()})
    for _ in range(2):
        assert "/external/llvm/lib/libstdc++" in workspace.pybuild("run", ":outer").out
