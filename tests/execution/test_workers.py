"""Persistent workers serve many actions, each of which stays an action of its own."""

import contextlib
import os
from pathlib import Path

import pytest
from harness import processes_with, wait_until

# It writes the input's text, and how many requests it has served. The proto is read and written by hand.
TOOL = """#!/usr/bin/env python3
import json, os, sys

def work(arguments, served):
    source, output = arguments
    text = open(source).read()
    if text == "crash" and served:
        sys.exit("the worker's last words")
    if text == "chatter" and served:
        print("hello", flush=True)
    if text == "fail":
        return 3, "it failed \\u00e9"
    seen = " ".join(sorted(name for name in os.listdir(".") if name.endswith(".in")))
    open(output, "w").write(f"{text} {served} {seen} VERSION")
    return 0, ""

def number(stream):
    value = shift = 0
    while (byte := stream.read(1) or sys.exit()):
        value |= (byte[0] & 127) << shift
        shift += 7
        if byte[0] < 128:
            return value

if sys.argv[-1] != "--persistent_worker":
    code, said = work(open(sys.argv[-1][1:]).read().splitlines(), 0)
    print(said, end="")
    sys.exit(code)
for served in range(1, 100):
    if sys.argv[1] == "json":
        request = json.loads(sys.stdin.readline() or sys.exit())
        assert request["arguments"][0] in [each["path"] for each in request["inputs"]]
        code, said = work(request["arguments"], served)
        print(json.dumps({"exitCode": code, "output": said + '"}'[:code]}, indent=1), end="", flush=True)
    else:
        import io
        body, arguments = io.BytesIO(sys.stdin.buffer.read(number(sys.stdin.buffer))), []
        while body.read(1) == b"\\x0a":
            arguments.append(body.read(number(body)).decode())
        code, said = work(arguments, served)
        response = bytes([8, code, 18, len(said.encode())]) + said.encode()
        os.write(1, bytes([len(response)]) + response)
"""
RULE = """
    def _work(ctx):
        out = ctx.actions.declare_file(ctx.label.name + ".out")
        args = ctx.actions.args().add(ctx.file.src).add(out)
        args.use_param_file("@%s", use_always = True).set_param_file_format("multiline")
        ctx.actions.run(
            executable = ctx.executable._tool, arguments = [ctx.attr.protocol, args],
            inputs = [ctx.file.src], outputs = [out],
            execution_requirements = {"supports-workers": "1", "requires-worker-protocol": ctx.attr.protocol},
        )
        return DefaultInfo(files = depset([out]))

    work = rule(_work, attrs = {
        "src": attr.label(allow_single_file = True),
        "protocol": attr.string(),
        "_tool": attr.label(default = ":tool.py", executable = True, cfg = "exec", allow_files = True),
    })
"""


def own_processes(*argv):
    """Tests in other processes start the same commands, so only this one's descendants count."""

    def is_descendant(process):
        with contextlib.suppress(OSError):
            while process not in (0, os.getpid()):
                process = int(Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[1])
        return process == os.getpid()

    return set(filter(is_descendant, processes_with(*argv)))


@pytest.fixture(params=["json", "proto"])
def project(workspace, request):
    targets = f'[work(name = n, src = n + ".in", protocol = "{request.param}") for n in ["a", "b"]]'
    files = {"tool.py": TOOL, "rule.bzl": RULE, "BUILD": f'load(":rule.bzl", "work")\n{targets}'}
    workspace.protocol = request.param
    return workspace.write(files | {"a.in": "a", "b.in": "b"})


@pytest.mark.parametrize("sandbox", ["namespaces", "plain"])
def test_one_process_serves_actions_that_each_see_their_own_inputs(project, sandbox):
    project.env["PYBUILD_SANDBOX"] = sandbox
    assert project.build(":a", "-j1").ran + project.build(":b", "-j1").ran == ["//:a", "//:b"]
    assert [project.read("a.out"), project.read("b.out")] == ["a 1 a.in VERSION", "b 2 b.in VERSION"]
    assert project.write({"a.in": "edited"}).build("//...", "-j1").ran == ["//:a"]
    assert project.read("a.out") == "edited 3 a.in VERSION"
    worker = ("python3", "./tool.py", project.protocol, "--persistent_worker")
    started = own_processes(*worker)
    assert len(started) == 1
    project.restart()
    wait_until(lambda: started.isdisjoint(processes_with(*worker)))


def test_an_edited_tool_gets_a_new_process(project):
    project.build(":a")
    project.write({"tool.py": TOOL.replace("VERSION", "new")}).build(":a")
    assert project.read("a.out") == "a 1 a.in new"


def test_a_failure_is_the_actions_own(project):
    said = project.write({"a.in": "fail"}).fails(":a")
    assert "failed with exit code 3" in said
    assert "it failed é" in said
    project.build(":b")
    assert project.read("b.out").startswith("b 2")


@pytest.mark.parametrize(("text", "warning"), [("crash", "the worker's last words"), ("chatter", "hello")])
def test_a_worker_that_breaks_gives_way_to_the_plain_command(project, text, warning):
    result = project.write({"a.in": text, "b.in": text}).build("//...", "-j1")
    assert result.err.count("so its actions run as plain commands") == 1
    assert warning in result.err
    assert project.read("b.out") == f"{text} 0 b.in VERSION"


def test_workers_can_be_turned_off(project):
    project.build(":a", "--spawn_strategy=sandboxed")
    assert project.read("a.out") == "a 0 a.in VERSION"


def test_an_unknown_protocol_is_refused(project):
    project.write({"BUILD": 'load(":rule.bzl", "work")\nwork(name = "a", src = "a.in", protocol = "xml")'})
    assert "requires-worker-protocol" in project.fails(":a")


def test_llvms_workers_give_the_plain_commands_bytes_and_words(workspace):
    build = (
        'load("@pybuild//rules:defs.bzl", "opencl_bc_lib")\nopencl_bc_lib(name = "l", srcs = glob(["*.cl"]))'
    )
    sources = {
        f"{name} é.cl": f"float f{i}(float x) {{ return sin(x) * {i}; }}" for i, name in enumerate("abc")
    }
    workspace.write({"BUILD": build, **sources})
    outcomes = []
    for flag in ("--spawn_strategy=worker,sandboxed", "--spawn_strategy=sandboxed"):
        flags = ("//...", "--disk_cache=", "-j1", flag)
        assert "WARNING" not in workspace.write({"bad.cl": ""}).build(*flags).err
        if "worker" in flag:
            for program in ("bin/clang", "bin/llvm-link", "bin/opt"):
                assert own_processes(f"external/llvm/{program}", "--persistent_worker")
        library = workspace.output("l.amdgcn.bc").read_bytes()
        said = workspace.write({"bad.cl": "int broken = ;"}).fails(*flags)
        outcomes.append((library, said[said.index("ERROR") : said.index("FAILED")]))
        workspace.pybuild("clean")
    assert outcomes[0] == outcomes[1]
    assert "bad.cl:1:14: error: expected expression" in outcomes[0][1]
