"""fork_server.so, under a program that leaves as much behind as it can."""

import pytest

RULE = """
    SERVER = "@pybuild//rules/opencl:fork_server.so"

    def _steps(ctx):
        outputs = []
        for index, mischief in enumerate(ctx.attr.mischiefs):
            output = ctx.actions.declare_file(str(index))
            ctx.actions.run(
                executable = ctx.executable.tool,
                arguments = [mischief, output.path],
                inputs = outputs[-1:],
                outputs = [output],
                tools = [ctx.file._server],
                env = {"LD_PRELOAD": ctx.file._server.path, "SEEN": "0"},
                execution_requirements = {"supports-workers": "1"},
            )
            outputs.append(output)
        return DefaultInfo(files = depset(outputs))

    steps = rule(_steps, attrs = {
        "mischiefs": attr.string_list(),
        "tool": attr.label(executable = True, cfg = "exec"),
        "_server": attr.label(default = SERVER, cfg = "exec", allow_single_file = True),
    })
"""
TOOL = r"""
    #include <dlfcn.h>
    #include <pthread.h>
    #include <stdio.h>
    #include <stdlib.h>
    #include <string.h>
    #include <sys/mman.h>
    #include <unistd.h>

    int global;
    __thread int local;
    char *early, *page;

    __attribute__((constructor)) static void before_main(void) {
      early = calloc(1, 1);
      page = mmap(0, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    }

    static void *count_on(void *unused) {
      for (;;) __atomic_add_fetch(&global, 1, __ATOMIC_RELAXED);
    }

    int main(int argc, char **argv) {
      FILE *out = fopen(argv[2], "w");
      int loaded = !!dlopen("libresolv.so.2", RTLD_NOW | RTLD_NOLOAD);
      fprintf(out, "%d%d%d%d%d%s\n", global++, local++, (*early)++, (*page)++, loaded, getenv("SEEN"));
      fprintf(out, "%d %p\n%d\n", fileno(out), malloc(100 << 20), getppid());

      setenv("SEEN", "1", 1);
      dlopen("libresolv.so.2", RTLD_NOW);
      for (int each = 0; each < 200; each++) memset(malloc(100000), 1, 100000);
      pthread_t thread;
      pthread_create(&thread, 0, count_on, 0);
      if (!strcmp(argv[1], "unmap")) munmap(page, 4096);
      if (!strcmp(argv[1], "shout")) printf("%10000s\n", "the end");
      if (!strcmp(argv[1], "crash")) abort();
    }
"""


def prepare(workspace, *mischiefs):
    build = f"""
        load(":rule.bzl", "steps")
        cc_binary(name = "tool", srcs = ["tool.c"], linkopts = ["-ldl", "-lpthread"])
        steps(name = "steps", tool = ":tool", mischiefs = {list(mischiefs)})
    """
    return workspace.write({"rule.bzl": RULE, "tool.c": TOOL, "BUILD": build})


@pytest.mark.parametrize("sandbox", ["", "plain"])
def test_each_step_starts_afresh(workspace, sandbox):
    prepare(workspace, "none", "shout", "unmap", "none", "none")
    result = workspace.build("//:steps", "--jobs=1", env={"PYBUILD_SANDBOX": sandbox})
    assert "plain commands" not in result.err and " " * 9990 + "the end" in result.err
    states, places, servers = zip(
        *(workspace.read(str(index)).splitlines() for index in range(5)), strict=True
    )
    assert set(states) == {"000000"}
    assert len(set(places[:3])) == 1
    # Once a step has spoiled the memory that it shared, another process serves.
    assert servers[0] == servers[1] == servers[2] != servers[3] == servers[4]


def test_a_crash_is_the_steps_own(workspace):
    assert "was killed: Aborted" in prepare(workspace, "none", "crash").fails("//:steps", "--jobs=1")
