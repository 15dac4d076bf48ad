"""An action runs when what it reads has changed, and only then."""

import os
from unittest import mock

import pytest

from pybuild.session import Session

CHAIN = {
    "in.txt": "one\n",
    "BUILD": """
        genrule(name = "count", srcs = ["in.txt"], outs = ["count.txt"], cmd = "wc -l < $< > $@")
        genrule(name = "copy", srcs = [":count"], outs = ["copy.txt"], cmd = "cp $< $@")
        genrule(name = "other", outs = ["other.txt"], cmd = "echo $(MODE) > $@", tags = ["manual"])
    """,
}


@pytest.fixture(params=["resident", "restarted"])
def build(request, workspace):
    """Builds with what is in memory, and again with only what is on disk."""

    def run(*args, **options):
        if request.param == "restarted":
            workspace.restart()
        return workspace.build(*args, **options)

    return run


def test_a_second_build_runs_nothing(workspace, build):
    workspace.write(CHAIN)
    assert build().err.splitlines()[-1].startswith("INFO: Build completed: 2 actions run, 0 reused")
    assert build().err.splitlines()[-1].startswith("INFO: Build completed: 0 actions run, 2 reused")


def test_only_content_counts(workspace, build):
    workspace.write(CHAIN)
    build()
    workspace.write({"in.txt": "one\n", "BUILD": "# A comment.\n" + (workspace.root / "BUILD").read_text()})
    assert build().log == []


def test_an_unchanged_output_stops_the_rebuild(workspace, build):
    workspace.write(CHAIN)
    build()
    workspace.write({"in.txt": "two\n"})
    assert build().ran == ["//:count"]


def test_an_edit_that_keeps_size_and_time_is_seen(workspace, build):
    workspace.write(CHAIN)
    build()
    before = os.stat(workspace.root / "in.txt")
    workspace.write({"in.txt": b"\n\n\n\n"})
    os.utime(workspace.root / "in.txt", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert build().ran == ["//:copy", "//:count"]
    assert workspace.read("copy.txt") == "4\n"


def test_going_back_and_cleaning_cost_no_command(workspace, build):
    workspace.write(CHAIN)
    build()
    workspace.write({"in.txt": "a\nb\n"})
    build()
    workspace.write(CHAIN)
    assert (build().ran, workspace.read("copy.txt")) == ([], "1\n")
    workspace.pybuild("clean")
    assert not workspace.output("").exists()
    assert (build().ran, workspace.read("copy.txt")) == ([], "1\n")


def test_a_second_checkout_shares_the_cache(make_workspace):
    make_workspace("first").write(CHAIN).build()
    second = make_workspace("second").write(CHAIN)
    assert second.build().ran == []
    assert second.build("//...", "--disk_cache=").log == []
    second.pybuild("clean")
    assert len(second.build("//...", "--disk_cache=").ran) == 2


def test_flags_that_share_an_output_never_mix(workspace, build):
    workspace.write(CHAIN)
    for mode, ran in (("a", ["//:other"]), ("b", ["//:other"]), ("a", []), ("b", [])):
        assert build("//:other", f"--define=MODE={mode}").ran == ran
        assert workspace.read("other.txt") == f"{mode}\n"


@pytest.mark.parametrize("tamper", [os.unlink, lambda path: (path.chmod(0o644), path.write_text("9\n"))])
def test_a_tampered_output_is_put_back(workspace, build, tamper):
    workspace.write(CHAIN)
    build()
    tamper(workspace.output("count.txt"))
    assert build("//...", "--disk_cache=").ran == ["//:count"]
    assert workspace.read("count.txt") == "1\n"


def test_a_replaced_tool_reruns_its_actions(workspace, build):
    workspace.write(
        {"BUILD": 'genrule(name = "a", outs = ["a.txt"], tools = ["tool"], cmd = "$(location tool) > $@")'}
    )
    for word in ("old", "new"):
        workspace.write({"tool": f"#!/bin/sh\necho {word}\n"})
        assert (build().ran, workspace.read("a.txt")) == (["//:a"], f"{word}\n")


def test_a_tools_runfiles_count(workspace, build):
    workspace.write(
        {
            "tool.sh": '#!/bin/sh\ncat "$0.runfiles/_main/data.txt"\n',
            "BUILD": """
                sh_binary(name = "tool", srcs = ["tool.sh"], data = ["data.txt"])
                genrule(name = "a", outs = ["a.txt"], tools = [":tool"], cmd = "$(location :tool) > $@")
            """,
        }
    )
    for word in ("old", "new"):
        workspace.write({"data.txt": word})
        assert (build("//:a").ran, workspace.read("a.txt")) == (["//:a"], word)


def test_only_declared_variables_count(workspace, build):
    workspace.write({"BUILD": 'genrule(name = "a", outs = ["a.txt"], cmd = "echo $${WHO-nobody} > $@")'})
    build(env={"WHO": "x"})
    assert (build(env={"WHO": "y"}).ran, workspace.read("a.txt")) == ([], "nobody\n")
    for who in "xy":
        build("//:a", "--action_env=WHO", env={"WHO": who})
        assert workspace.read("a.txt") == f"{who}\n"


def test_native_flags_share_no_result_between_processors(make_workspace, tmp_path):
    files = {"BUILD": 'genrule(name = "a", outs = ["a.txt"], cmd = "echo -march=native > $@")'}
    ran = []
    for name, flags in (("first", "sse2"), ("second", "sse2 avx2"), ("third", "sse2")):
        (tmp_path / "cpuinfo").write_text(f"flags\t: {flags}\n")
        environment = {"PYBUILD_CPUINFO": str(tmp_path / "cpuinfo")}
        ran.append(make_workspace(name).write(files).process("build", "//:a", env=environment).ran)
    assert ran == [["//:a"], ["//:a"], []]


def test_a_renamed_output_satisfies_no_consumer(workspace, build):
    template = """
        genrule(name = "a", outs = ["%s"], cmd = "echo a > $@")
        genrule(name = "b", srcs = %s, outs = ["b.txt"], cmd = "cp $(RULEDIR)/old.txt $@")
    """
    workspace.write({"BUILD": template % ("old.txt", '["old.txt"]')})
    build()
    workspace.write({"BUILD": template % ("new.txt", '["old.txt"]')})
    assert "there is no target or file //:old.txt" in build(code=1).err
    workspace.write({"BUILD": template % ("new.txt", '[":a"]')})
    assert "old.txt" in build(code=1).err
    assert not workspace.output("b.txt").exists()


def test_a_source_folder_is_an_input_with_all_that_it_holds(workspace, build):
    everything = "find $< -type f | sort | xargs cat > $@"
    workspace.write(
        {
            "d/a": "1",
            "BUILD": f'genrule(name = "a", srcs = ["d"], outs = ["a.txt"], cmd = "{everything}")',
        }
    )
    build()
    workspace.write({"d/e/b": "2"})
    build()
    assert workspace.read("a.txt") == "12"


def test_an_output_may_turn_from_a_file_into_a_folder_and_back(workspace, build):
    for out in ("x", "x/y", "x"):
        workspace.write({"BUILD": f'genrule(name = "a", outs = ["{out}"], cmd = "echo {out} > $@")'})
        build()
        assert workspace.read(out) == f"{out}\n"


@pytest.mark.parametrize(("tag", "reruns"), [("no-cache", True), ("local", True), ("no-sandbox", False)])
def test_tags_that_keep_results_out_of_the_cache(workspace, tag, reruns):
    workspace.write({"BUILD": f'genrule(name = "a", outs = ["a.txt"], cmd = "echo > $@", tags = ["{tag}"])'})
    assert workspace.build().actions[0]["runner"] == ("sandbox" if tag == "no-cache" else "local")
    assert workspace.build().ran == []
    workspace.pybuild("clean")
    assert bool(workspace.build().ran) == reruns


def test_a_new_process_answers_an_unchanged_build_without_analysis(workspace):
    first = workspace.write(CHAIN).process("build", "//:copy").err.splitlines()
    with mock.patch.object(Session, "analyze", side_effect=AssertionError):
        again = workspace.build("//:copy").err.splitlines()
    assert again[:2] == first[2:4] == ["Target //:copy up-to-date:", "  pybuild-bin/copy.txt"]
    assert again[2].startswith("INFO: Build completed: 0 actions run, 2 reused")
