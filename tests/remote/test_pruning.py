"""A teammate's result serves for as long as the headers that it read are the same."""

import uuid

import pytest
from remote.faults import HttpServer

# A compiler in the shell's language, since each new home would have to hash a real one.
RULE = """
    def _compile(ctx):
        out, depfile = ctx.actions.declare_file("a.o"), ctx.actions.declare_file("a.d")
        ctx.actions.run_shell(
            command = 'include() { echo a.o: $1 >&3; . ./$1; }; exec >$1 3>$2; . ./a.c',
            arguments = [out.path, depfile.path],
            inputs = [ctx.file.src],
            outputs = [out, depfile],
            depfile = depfile,
            depfile_inputs = ctx.files.hdrs,
        )
        return DefaultInfo(files = depset([out]))

    compile = rule(_compile, attrs = {
        "src": attr.label(allow_single_file = True),
        "hdrs": attr.label_list(allow_files = True),
    })
"""


@pytest.fixture
def clone(make_workspace):
    """Makes a workspace with a home of its own, and with these edits."""
    files = {
        "rule.bzl": RULE,
        "BUILD": 'load(":rule.bzl", "compile")\ncompile(name = "l", src = "a.c", hdrs = glob(["*.h"]))',
        "a.c": f"if [ -e hiding.h ]; then include hiding.h; else include used.h; fi # {uuid.uuid4().hex}",
        "used.h": "echo 1",
        "unused.h": "",
        "other.h": "",
    }

    def make(server, edits={}, flag="remote_cache"):  # noqa: B006
        rc = f"build --{flag}={server.url} --remote_instance_name={getattr(server, 'instance', '')}\n"
        return make_workspace(uuid.uuid4().hex, uuid.uuid4().hex).write(files | edits | {".pybuildrc": rc})

    return make


def compiles(workspace, *flags):
    result = workspace.build("//:l", *flags)
    assert "WARNING" not in result.err
    return bool(result.ran)


def test_only_the_headers_that_were_read_count(server, clone):
    assert compiles(clone(server))
    assert not compiles(second := clone(server, {"unused.h": "# edited"}))
    assert second.read("a.o") == "1\n"
    assert compiles(clone(server, {"used.h": "echo 2"}))
    assert compiles(clone(server, {"hiding.h": "echo 3"}))


def test_each_set_of_headers_that_a_command_has_read_is_tried(nginx, clone):
    longer = {"used.h": "include other.h"}
    assert compiles(clone(nginx)) and compiles(clone(nginx, longer))
    assert not compiles(clone(nginx, longer | {"unused.h": "# edited"}))
    assert not compiles(clone(nginx, {"other.h": "# edited"}))
    assert compiles(clone(nginx, longer | {"other.h": "# edited"}))


def test_a_hit_carries_what_the_sandbox_saw_and_no_depfile_lists(nginx, clone):
    embedding = {"used.h": "cat other.h # as .incbin does"}
    assert compiles(clone(nginx, embedding))
    for edits in {}, {"unused.h": "# edited"}:
        second = clone(nginx, embedding | edits)
        assert not compiles(second)
        assert second.write({"unused.h": "# again"}).build("//:l").log == []
        assert compiles(second.write({"other.h": uuid.uuid4().hex}))


def test_hits_in_the_disk_cache_are_passed_on_pruned(nginx, clone):
    first = clone(nginx)
    assert compiles(first, "--remote_cache=")
    first.pybuild("clean")
    assert not compiles(first)
    assert not compiles(clone(nginx, {"unused.h": "# edited"}))


def test_an_executors_results_are_pruned_too(casd, clone):
    for text, runner in ("# 1", "remote"), ("# 2", "remote cache hit"):
        workspace = clone(casd, {"unused.h": text}, flag="remote_executor")
        (entry,) = workspace.build("//:l").log
        assert entry["runner"] == runner and workspace.read("a.o") == "1\n"


def test_a_damaged_index_costs_only_the_pruning(clone):
    with HttpServer() as server:
        assert compiles(clone(server))
        notes = {path: data for path, data in server.store.items() if b"pybuild reads" in data}
        (index,) = (path for path, data in notes.items() if b"a.o" not in data)
        server.store[index] = b"\xff not a message"
        assert not compiles(clone(server))
        assert compiles(clone(server, {"unused.h": "# edited"}))
        assert not compiles(clone(server, {"unused.h": "# edited again"}))
