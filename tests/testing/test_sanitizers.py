"""What a sanitizer finds fails the test, with a stack that names the line."""

import re

import pytest

LOADS = 'load("@pybuild//rules:defs.bzl", "jit_input", "jit_output", "jit_test", "opencl_bc_lib")\n'
OVERFLOW = """
    __attribute__((noinline)) int add(int a, int b) {
      return a + b;
    }
    int main(int argc, char** argv) { volatile int sum = add(2147483647, argc); return sum == 0; }
"""
HEAP = """
    #include <stdlib.h>
    __attribute__((noinline)) void fill(volatile int* p) {
      p[3] = 1;
    }
    int main(void) { int* p = malloc(12); fill(p); free(p); return 0; }
"""
# ThreadSanitizer can miss two accesses at the same instant. A relaxed flag parts them, and orders nothing.
RACE = """
    #include <pthread.h>
    _Alignas(64) volatile int shared, done;
    void* bump(void* unused) { shared++; __atomic_store_n(&done, 1, __ATOMIC_RELAXED); return 0; }
    int main(void) {
      pthread_t t;
      pthread_create(&t, 0, bump, 0);
      while (!__atomic_load_n(&done, __ATOMIC_RELAXED)) {}
      bump(0);
      return pthread_join(t, 0);
    }
"""


@pytest.fixture
def log(testlogs):
    return lambda name: (testlogs / name / "test.log").read_text()


@pytest.mark.parametrize(
    ("feature", "source", "report", "frame"),
    [
        ("ubsan", OVERFLOW, "runtime error: signed integer overflow", r"add \S*bad.c:2"),
        ("asan", HEAP, "heap-buffer-overflow", r"fill \S*bad.c:3"),
        ("tsan", RACE, "data race", r"bump \S*bad.c:3"),
    ],
    ids=["ubsan", "asan", "tsan"],
)
def test_a_finding_fails_a_cc_test_and_a_jit_test(workspace, statuses, log, feature, source, report, frame):
    build = """
        cc_test(name = "cc", srcs = ["bad.c"])
        jit_test(name = "jit", srcs = ["bad.c"])
        jit_test(name = "good", srcs = ["good.c"])
    """
    files = {"BUILD": LOADS + build.replace("        ", ""), "bad.c": source, "good.c": "int main(void) {}"}
    result = workspace.share_cache().write(files).test("//...", f"--features={feature}", code=3)
    assert statuses(result)["//:cc"] == statuses(result)["//:jit"] == "FAILED"
    assert statuses(result)["//:good"].endswith("PASSED")
    for name in ("cc", "jit"):
        assert report in log(name) and re.search(rf"#0 .*{frame}", log(name)), log(name)


def test_a_tool_that_a_script_starts_elsewhere_and_the_users_own_options(workspace, scripts, log):
    tool = 'cc_binary(name = "tool", srcs = ["tool.c"], features = ["asan"])'
    scripts(tool, t=('tool=$PWD/tool; cd /; "$tool"', 'data = [":tool"]'))
    leak = "#include <stdlib.h>\nvoid* volatile p;\nint main(void) { p = malloc(9); p = 0; }"
    workspace.write({"tool.c": leak}).test(code=3)
    assert re.search(r"9 byte\(s\).* in main \S*tool.c:3", log("t"), re.DOTALL), log("t")
    assert "tool.c:3" in workspace.pybuild("run", ":tool", code=-6).err
    workspace.test(":t", "--test_env=ASAN_OPTIONS=detect_leaks=0")


def test_asan_checks_llvm_ir_and_the_padding_of_buffers(workspace, statuses, log):
    copy = """
        define void @copy(ptr %x, ptr %y) {
          %address = getelementptr i32, ptr %x, i64 INDEX
          %ignored = load volatile i32, ptr %address
          ret void
        }
    """
    call = (
        'entry = "copy", arguments = [jit_input("x", "i32", [3]), jit_output("y", "i32", [1], expected = 0)]'
    )
    build = LOADS + "".join(f'jit_test(name = "at_{n}", srcs = ["{n}.ll"], {call})\n' for n in (2, 3))
    build += (
        'jit_test(name = "by_flag", srcs = ["heap.c"], copts = ["-fsanitize=address"], tags = ["manual"])'
    )
    files = {f"{n}.ll": copy.replace("INDEX", str(n)) for n in (2, 3)}
    workspace.share_cache().write(files | {"BUILD": build, "heap.c": HEAP})
    workspace.test()
    result = workspace.test("//...", "--features=asan", code=3)
    assert statuses(result)["//:at_2"].endswith("PASSED")
    assert "FAILED: `copy` touched element 3 of `x`, which has 3 elements" in log("at_3")
    workspace.test(":by_flag", code=3)
    assert "heap-buffer-overflow" in log("by_flag")


@pytest.mark.parametrize(
    ("target", "feature", "message"),
    [
        ('jit_test(name = "t", srcs = ["a.ll"])', "ubsan", "ubsan cannot check a.ll, which is LLVM IR"),
        ('opencl_bc_lib(name = "t", srcs = ["a.cl"])', "asan", "asan cannot check code for a device"),
        ('cc_test(name = "t", srcs = ["a.c"])', "msan", "the feature 'msan' is not supported"),
    ],
)
def test_a_sanitizer_that_cannot_be_applied_is_an_error(workspace, target, feature, message):
    workspace.write({"BUILD": LOADS + target, "a.ll": "", "a.cl": "", "a.c": ""})
    assert message in workspace.fails(":t", f"--features={feature}", "--nobuild")
    workspace.write({"BUILD": f'{LOADS}{target[:-1]}, features = ["-{feature}"])'})
    workspace.build(":t", f"--features={feature}", "--nobuild")
