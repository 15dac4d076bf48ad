import pytest

BUILD = """
    [
        genrule(name = name, outs = [name + ".bin"], cmd = "printf %%102400s %s >$@" % name)
        for name in ["a", "b", "c"]
    ]
"""


@pytest.fixture
def workspace(workspace):
    """Without the real toolchains, which are slow to measure."""
    (workspace.home / ".cache/pybuild/toolchains").unlink()
    return workspace


def facts(result):
    return dict(line.split(": ") for line in result.out.splitlines())


def test_stats_and_gc_find_the_cache_that_builds_use(workspace, tmp_path):
    rc = f"build --disk_cache={tmp_path}/shared --disk_cache_max_size=1G -j 2\n"
    workspace.write({"BUILD": BUILD, ".pybuildrc": rc}).build()
    workspace.restart()
    held = {"folder": f"{tmp_path}/shared", "results": "3", "analyses": "1", "size": "324K", "limit": "1G"}
    assert held.items() <= facts(workspace.pybuild("cache", "stats")).items()
    assert facts(workspace.pybuild("cache", "gc"))["size freed"] == "0"
    assert facts(workspace.pybuild("cache", "gc", "--max_size=0")) == {
        "results removed": "3",
        "analyses removed": "1",
        "size freed": "324K",
    }
    workspace.pybuild("clean")
    assert len(workspace.build().ran) == 3


def test_the_limit_is_kept_without_being_asked(workspace):
    workspace.write({"BUILD": BUILD})
    for name in "abc":
        workspace.build(name, "--disk_cache_max_size=280K")
    workspace.pybuild("clean")
    assert workspace.build().ran == ["//:a"]


def test_a_folder_serves_another_user_in_another_clone(make_workspace, tmp_path):
    flag = f"--disk_cache={tmp_path}/shared"
    assert len(make_workspace("first", "one").write({"BUILD": BUILD}).build("//...", flag).ran) == 3
    assert make_workspace("second", "other").write({"BUILD": BUILD}).build("//...", flag).ran == []


def test_a_cache_that_is_off_or_empty(workspace):
    assert "turned off" in workspace.pybuild("cache", "stats", "--disk_cache=").err
    assert facts(workspace.pybuild("cache", "stats"))["results"] == "0"
