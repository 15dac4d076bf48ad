"""--run_under, with a real gdb."""

GDB = "gdb -q -nx -batch -ex 'break twice' -ex run -ex next -ex 'print y'"
TWICE = """
    int twice(int x) {
      int y = 2 * x;
      return y;
    }
    int main(int argc, char** argv) { return twice(argc) - 4; }
"""


def test_a_command_is_shell_text_before_the_program(workspace, scripts, testlogs):
    scripts(t=('echo "$GREETING [$1] in $PWD"', """args = ["'a b'"]"""))
    assert "hello [a b] in" in workspace.pybuild("run", ":t", "--run_under=env 'GREETING=hello'").out
    assert workspace.pybuild("run", ":t", f"--run_under=cd {workspace.root} &&").out.endswith(
        f"{workspace.root}\n"
    )
    workspace.test()
    assert workspace.test(":t", "--run_under=env GREETING=hi").ran == ["//:t"]
    assert "hi [a b]" in (testlogs / "t/test.log").read_text()
    assert (
        "no-such-wrapper: command not found"
        in workspace.test(":t", "--run_under=no-such-wrapper", "--test_output=errors", code=3).err
    )


def test_a_label_is_built_and_brings_its_runfiles(workspace, scripts, testlogs):
    scripts(t="echo ran")
    wrapper = """
        #!/bin/bash
        cat "${RUNFILES_DIR:-$0.runfiles}/_main/tools/word.txt"; echo "$1"; shift; exec "$@"
    """
    build = 'sh_binary(name = "wrap", srcs = ["wrap.sh"], data = ["word.txt"])\nfilegroup(name = "nothing")'
    workspace.write({"tools/BUILD": build, "tools/wrap.sh": wrapper, "tools/word.txt": "one\n"})
    assert workspace.pybuild("run", ":t", "--run_under=//tools:wrap -v").out == "one\n-v\nran\n"
    for word in ("one", "two"):
        workspace.write({"tools/word.txt": f"{word}\n"})
        workspace.test("//:t", "--run_under=:wrap -v", cwd="tools")
        assert (testlogs / "t/test.log").read_text() == f"{word}\n-v\nran\n"
    for command in ("run", "test"):
        result = workspace.pybuild(command, ":t", "--run_under=//tools:nothing", code=2)
        assert "--run_under: //tools:nothing is not executable" in result.err


def test_limits_on_timings_are_lifted_and_it_says_so(workspace, scripts):
    script = r"""printf 'median_us\t9\n' >"$TEST_METRICS_FILE" """
    scripts(t=(script, 'metric_limits = {"median_us": "< 5"}'))
    workspace.test(code=3)
    assert "timings are neither checked nor repeated" in workspace.test(":t", "--run_under=env").err


def test_gdb_stops_at_a_breakpoint_and_shows_the_source(workspace):
    workspace.write({"src/BUILD": 'cc_binary(name = "twice", srcs = ["twice.c"])', "src/twice.c": TWICE})
    shown = workspace.pybuild("run", "-c", "dbg", f"--run_under={GDB}", "//src:twice", "--", "argument").out
    assert "twice (x=2) at" in shown and "int y = 2 * x;" in shown and "$1 = 4" in shown


def test_gdb_stops_in_a_jit_test(workspace):
    build = (
        'load("@pybuild//rules:defs.bzl", "jit_test")\njit_test(name = "t", srcs = ["twice.c"], args = ["a"])'
    )
    # Without optimization, C's `inline` has no body to call.
    source = "inline int four(void) { return 4; }" + TWICE.replace("- 4", "- four()")
    # LLVM has functions of this name too, and runs them first.
    source, gdb = source.replace("twice", "scale"), GDB.replace("break twice", "break twice.c:scale")
    workspace.share_cache().write({"src/BUILD": build, "src/twice.c": source})
    workspace.test("//src:t", "-c", "dbg")
    shown = workspace.pybuild("run", "-c", "dbg", f"--run_under={gdb} -ex continue", "//src:t").out
    assert "scale (x=2) at" in shown and "int y = 2 * x;" in shown and "$1 = 4" in shown
