"""What becomes of the things that an action leaves at its output paths."""

import os

import pytest

from pybuild.store.content import Link, Tree, blob_of_bytes


def named(result):
    return {path.removeprefix("pybuild-out/bin/"): content for path, content in result.outputs.items()}


def mode(path):
    return path.lstat().st_mode & 0o7777


def test_outputs_are_hashed_and_made_read_only_whatever_the_exit_code(site):
    script = (
        "cd $O; printf a >a; printf b >deep/b; chmod 4711 deep/b; printf c >c; chmod 0 c; ln -s no l; false"
    )
    result = site.run(script, files=["a", "deep/b", "c", "absent"], links=["l"])
    assert (result.exit_code, result.log) == (1, b"")
    assert named(result) == {
        "a": blob_of_bytes(b"a"),
        "deep/b": blob_of_bytes(b"b", executable=True),
        "c": blob_of_bytes(b"c"),
        "l": Link("no"),
    }
    assert [mode(site.out / name) for name in ("a", "deep/b", "c")] == [0o444, 0o555, 0o444]
    assert (site.out / "a").read_text() == "a" and os.readlink(site.out / "l") == "no"


def test_whatever_was_at_an_output_path_is_replaced(site):
    site.says("mkdir $O/x/sub; echo 1 >$O/x/sub/old", dirs=["x"])
    site.says("echo 2 >$O/x/new", dirs=["x"])
    assert os.listdir(site.out / "x") == ["new"]
    site.says("test ! -e $O/x; echo 3 >$O/x", files=["x"])
    site.says("echo 4 >$O/x/y", files=["x/y"])
    site.says(f"ln -s {site.workspace}/pkg $O/x", links=["x"])
    site.says("echo 5 >$O/x/y", files=["x/y"])
    assert (site.out / "x/y").read_text() == "5\n"
    assert os.listdir(site.workspace / "pkg") == []


@pytest.mark.parametrize("link", ["ln pkg/a", "ln -s ../../pkg/a", 'ln -s "$PWD/pkg/a"'])
def test_link_to_an_input_is_copied(site, link):
    inputs = site.source("pkg/a", "a")
    assert named(site.run(f"{link} $O/x", inputs, files=["x"])) == {"x": blob_of_bytes(b"a")}
    assert (site.out / "x").lstat().st_nlink == 1 and mode(site.out / "x") == 0o444
    assert mode(site.workspace / "pkg/a") == 0o644
    (site.out / "x").chmod(0o644)
    (site.out / "x").write_text("tampered")
    assert site.says("cat pkg/a", inputs) == "a"


def test_outputs_may_name_and_hold_each_other(site):
    result = site.run("cd $O; printf a >d/a; ln -s d/a b; ln d/a c", files=["b", "c", "d/a"], dirs=["d"])
    blob = blob_of_bytes(b"a")
    assert named(result) == {"b": blob, "c": blob, "d/a": blob, "d": Tree((("a", blob),))}
    assert (site.out / "d/a").read_text() == (site.out / "b").read_text() == "a"


def test_output_directory(site):
    script = """
        top=$PWD; cd $O/d; mkdir -p sub empty/too; printf 1 >sub/f; printf 2 >sub.x; chmod +x sub.x
        ln -s sub/f near; ln -s ../near sub/chain; ln -s sub folder; ln -s "$PWD/sub/f" absolute
        ln -s ../d/sub/f around; ln -s "$top/pkg/a" file; ln -s "$top/pkg" all; chmod 0500 sub .
    """
    result = site.run(script, site.source("pkg/a", "a"), dirs=["d", "none"])
    assert named(result) == {
        "none": Tree(()),
        "d": Tree(
            (
                ("absolute", Link("sub/f")),
                ("all/a", blob_of_bytes(b"a")),
                ("around", Link("sub/f")),
                ("file", blob_of_bytes(b"a")),
                ("folder", Link("sub")),
                ("near", Link("sub/f")),
                ("sub.x", blob_of_bytes(b"2", executable=True)),
                ("sub/chain", Link("../near")),
                ("sub/f", blob_of_bytes(b"1")),
            )
        ),
    }
    folder = site.out / "d"
    assert [mode(folder / name) for name in (".", "sub", "all", "all/a")] == [0o755, 0o755, 0o755, 0o444]
    assert (folder / "absolute").read_text() == "1" and not (folder / "empty").exists()


def test_output_directory_may_be_a_link(site):
    result = site.run("rmdir $O/d; ln -s ../../pkg $O/d", site.source("pkg/a", "a"), dirs=["d"])
    assert named(result) == {"d": Tree((("a", blob_of_bytes(b"a")),))}
    assert not (site.out / "d").is_symlink()


def test_unusable_outputs_count_as_missing(site):
    for kind, script, reason in [
        ("files", "ln -s nowhere x", "is a dangling link"),
        ("files", "ln -s x x", "is a dangling link"),
        ("files", "mkfifo x", "is a named pipe"),
        ("files", "ln -s /dev/zero x", "is a device"),
        ("files", "mkdir x", "is a directory"),
        ("links", "touch x", "not a symbolic link"),
        ("dirs", "rmdir x; touch x", "not a directory"),
        ("dirs", "mkfifo x/p", "x/p is a named pipe"),
        ("dirs", "ln -s nowhere x/l", "x/l is a dangling link"),
        ("dirs", "ln -s .. x/up", "a directory that holds it"),
        ("dirs", "ln -s / x/all", "a directory that holds it"),
        ("dirs", "mkdir y; ln -s . y/loop; ln -s ../y x/l", "a directory that holds it"),
    ]:
        result = site.run(f"printf said; cd $O; {script}", **{kind: ["x"]})
        assert (result.exit_code, result.outputs) == (0, {}), script
        assert result.log.startswith(b"said\npybuild: output pybuild-out/bin/x is unusable: ")
        assert reason in result.log.decode()


def test_link_cannot_fetch_an_undeclared_file(staged):
    staged.source("pkg/secret", "secret")
    for script in [
        f"ln -s {staged.workspace}/pkg/secret $O/secret",
        f"ln -s {'../' * 30}{staged.workspace}/pkg/secret $O/secret",
        f"rmdir $O; ln -s {staged.workspace}/pkg $O",
    ]:
        result = staged.run(script, files=["secret"])
        assert result.outputs == {} and b"unusable" in result.log
    assert mode(staged.workspace / "pkg/secret") == 0o644


def test_link_into_the_private_tmp_is_followed(isolated):
    result = isolated.run("printf t >/tmp/t; ln -s /tmp/t $O/x", files=["x"])
    assert named(result) == {"x": blob_of_bytes(b"t")}


def test_odd_names(site):
    name = os.fsdecode(b"-\xff \n$(x)\xc3\xa9")
    inputs = site.source(f"pkg/{name}", "a")
    for _ in range(2):
        site.says('test ! -e "$O/$N"; cp "pkg/$N" "$O/$N"', inputs, files=[name], env={"N": name})
    assert (site.out / name).read_text() == "a"
