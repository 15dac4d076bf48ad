"""`pybuild explain`, of the last build and of two exported records."""

import json
import os
from pathlib import Path

import pytest

FILES = {
    "BUILD": """
        genrule(name = "a", srcs = ["a.txt"], tools = ["tool.sh"], outs = ["a.o"], cmd = "./tool.sh $< > $@")
        genrule(name = "b", srcs = [":a", "b.txt"], outs = ["b.out"], cmd = "cat -u $(SRCS) > $@")
        genrule(name = "c", srcs = ["c.txt"], outs = ["c.out"], cmd = "cp $< $@")
        sh_test(name = "t", srcs = ["t.sh"], data = [":b", "t.txt"])
    """,
    "tool.sh": "#!/bin/sh\ncat $1",
    "t.sh": "#!/bin/sh\n! grep -q bad t.txt",
    **dict.fromkeys(("a.txt", "b.txt", "c.txt", "t.txt"), "1"),
}


def causes(workspace, *words):
    """Each cause, with the names of the targets that it reached directly and indirectly."""
    found = json.loads(workspace.pybuild("explain", "--output=json", *words).out)
    return {
        cause["cause"]: tuple(
            " ".join(sorted({action["owner"].rpartition(":")[2] for action in cause[part]}))
            for part in ("direct", "indirect")
        )
        for cause in found
    }


def replace(workspace, old, new):
    build = workspace.root / "BUILD"
    build.write_text(build.read_text().replace(old, new))


@pytest.fixture
def tree(workspace):
    workspace.write(FILES).test()
    return workspace


def test_a_change_is_traced_to_its_root(tree):
    ((first, reached),) = causes(tree).items()
    assert first.startswith("not built before in pybuild-out/") and reached == ("a b c t", "")
    tree.write({"a.txt": "2", "c.txt": "2", "t.txt": "2"}).test()
    expected = {"a.txt changed": ("a", "b t"), "c.txt changed": ("c", ""), "t.txt changed": ("t", "")}
    assert causes(tree) == expected
    assert causes(tree, "//:b") == causes(tree, "b.out") == {"a.txt changed": ("a", "b")}
    assert "a.txt changed\n  //:a: " in tree.pybuild("explain").out
    # Neither a build with nothing to do nor a new process loses the record.
    tree.test()
    tree.restart()
    assert causes(tree) == expected


def test_tools_commands_inputs_and_outputs(tree):
    tree.write({"tool.sh": "#!/bin/sh\ncat <$1"}).test()
    assert causes(tree) == {"tool.sh changed": ("a", "")}
    replace(tree, "cat -u", "cat -s")
    tree.test()
    assert causes(tree) == {"the command changed: `-u` became `-s`": ("b", "")}
    replace(tree, '"b.txt"', '"c.txt"')
    tree.test()
    assert causes(tree) == {"the inputs changed: gained c.txt; lost b.txt": ("b", "")}
    tree.output("c.out").unlink()
    tree.test()
    (cause,) = causes(tree)
    assert cause.startswith("an output was deleted or altered: ") and cause.endswith("/c.out")
    assert "(disk cache hit)" in tree.pybuild("explain").out
    (tree.root / "c.txt").chmod(0o755)
    tree.test()
    assert "c.txt changed its executable bit" in causes(tree)


def test_tests_that_run_again_and_dry_runs(tree):
    assert "Build completed, 1 test FAILED" in tree.write({"t.txt": "bad"}).test(code=3).err
    tree.test(code=3)
    assert causes(tree) == {"the test did not pass at its first attempt last time": ("t", "")}
    assert "(failed)" in tree.pybuild("explain").out
    tree.write({"c.txt": "3"}).build("--dry_run", "//...")
    assert causes(tree) == {"c.txt changed": ("c", "")} and "(would run)" in tree.pybuild("explain").out


def test_a_variable_is_named_and_a_credential_is_not_kept(tree, tmp_path):
    def run(*variables):
        flags = [f"--test_env={variable}" for variable in variables]
        tree.test("//:t", *flags, "--remote_header=authorization=hunter0", f"--export_record={tmp_path}/r")
        base = Path(tree.pybuild("info", "output_base").out.strip())
        assert b"hunter" not in (base / "last_build").read_bytes() + (tmp_path / "r").read_bytes()
        return sorted(causes(tree))

    assert run("MODE=fast") == ["the variable MODE was added, as fast"]
    assert run("MODE=slow") == ["the variable MODE changed from fast to slow"]
    run("API_TOKEN=hunter1", "PROXY=http://me:hunter2@proxy")
    (cause,) = run("API_TOKEN=hunter3", "PROXY=http://me:hunter2@proxy")
    assert cause.startswith("the variable API_TOKEN changed from '<hidden")
    assert run() == ["the variable API_TOKEN was removed", "the variable PROXY was removed"]


def test_a_header_a_flag_and_a_toolchain_are_named(workspace, tmp_path):
    workspace.share_cache().write(
        {
            "BUILD": 'cc_library(name = "l", srcs = ["l.c"], hdrs = ["used.h", "unused.h"])',
            "l.c": '#include "used.h"\nint x = N + M;',
            "used.h": "#define N 1",
            "unused.h": "",
        }
    )
    workspace.build("//:l", "--copt=-DM=1")
    workspace.write({"used.h": "#define N 2", "unused.h": "//"}).build("//:l", "--copt=-DM=1")
    assert causes(workspace) == {"used.h changed": ("l", "l")}
    workspace.build("//:l", "--copt=-DM=2", f"--export_record={tmp_path}/1")
    assert causes(workspace) == {"the command changed: `-DM=1` became `-DM=2`": ("l", "l")}
    workspace.write({"unused.h": "///"}).build("//:l", "--copt=-DM=2", f"--export_record={tmp_path}/2")
    (cause,) = causes(workspace, "--compare", tmp_path / "1", tmp_path / "2")
    assert cause.endswith("a remote executor's own cache minds: unused.h")
    workspace.build("//:l", "--copt=-DM=2", "--llvm=/usr/lib/llvm-16")
    assert any(cause.startswith("the toolchain @llvm changed from ") for cause in causes(workspace))


def test_a_record_of_the_first_format_can_be_compared(tree, tmp_path):
    tree.write({"c.txt": "2"}).test("//...", f"--export_record={tmp_path}/new")
    found = causes(tree, "--compare", Path(__file__).with_name("data") / "record-1.json", tmp_path / "new")
    assert found["c.txt changed"] == ("c", "")
    del found["it now depends on the host"]
    assert not any("a" in direct.split() for direct, _ in found.values())


def test_the_last_build_of_an_earlier_release_is_explained(workspace):
    workspace.write({"BUILD": 'sh_test(name = "t", srcs = ["t.sh"])', "t.sh": "#!/bin/sh\nexit 1"}).test(
        code=3
    )
    record = Path(workspace.pybuild("info", "output_base").out.strip(), "last_build")
    record.write_bytes((Path(__file__).with_name("data") / "last_build-2").read_bytes())
    assert "//:t" in workspace.pybuild("explain").out
    workspace.pybuild("report", "--output=page.html")
    assert "exited with code 5" in (workspace.root / "page.html").read_text()


def test_a_large_build_is_summed_up(workspace):
    rules = """
        [
            genrule(name = f + "_", srcs = [f, "all"], outs = [f + ".o"], cmd = "cat $(SRCS) > $@")
            for f in glob(["*.in"])
        ]
    """
    for text in "12":
        workspace.write({"BUILD": rules, "all": text, **{f"{i}.in": text for i in range(15)}}).build()
    out = workspace.pybuild("explain").out
    assert out.split("\n")[2] == "all changed" and "... 9 more (ran: 9)" in out and "and 6 more causes" in out
    assert "more" not in workspace.pybuild("explain", "--all").out


def test_two_machines_are_compared(make_workspace, tmp_path):
    one, two = (make_workspace(name, f"home{name}").write(FILES) for name in "12")
    records = (tmp_path / "1.json", tmp_path / "2.json.gz")

    def compare(*flags):
        one.test("//...", f"--export_record={records[0]}")
        two.test("//...", f"--export_record={records[1]}", *flags)
        return causes(one, "--compare", *records)

    assert compare() == {} and str(tmp_path) not in records[0].read_text()
    two.write({"b.txt": "2"})
    assert compare() == {"b.txt changed": ("b", "t")}
    for workspace in (one, two):
        workspace.write({"b.txt": "1", "tool.sh": "#!/bin/sh\nod -N16 /dev/urandom"})
    ((cause, reached),) = compare().items()
    assert cause.startswith("//:a is not deterministic") and reached == ("b", "t")
    assert any("the configuration changed from" in cause for cause in compare("-c", "opt"))


def test_an_export_is_whole_when_a_new_process_has_nothing_to_do(workspace, tmp_path):
    workspace.write(FILES).build("//:b")
    workspace.restart()
    workspace.build("//:b", f"--export_record={tmp_path}/r")
    assert [entry["target"] for entry in json.loads((tmp_path / "r").read_text())["actions"]] == [
        "//:a",
        "//:b",
    ]


def test_bad_records(workspace):
    assert "no build is on record" in workspace.pybuild("explain", code=2).err
    workspace.write(FILES).build("//:c", "--export_record=good")
    os.truncate(workspace.pybuild("info", "output_base").out.strip() + "/last_build", 40)
    assert "damaged" in workspace.pybuild("report", code=2).err
    good = (workspace.root / "good").read_bytes()
    for bad in (
        b"",
        b"[]",
        b"{}",
        good[:-9],
        good.replace(b'"argv":[', b'"argv":[1,'),
        good.replace(b":1,", b":9,", 1),
    ):
        workspace.write({"bad": bad})
        assert (
            "bad: this is no record" in workspace.pybuild("explain", "--compare", "good", "bad", code=2).err
        )
    workspace.write({"marked": b"\xef\xbb\xbf" + good.replace(b"\n", b" \r\n")})
    assert "No action differs" in workspace.pybuild("explain", "--compare", "good", "marked").out
