"""Runaway input gets a quick, clear refusal or a bounded log; names stay text; saved files read alike."""

import signal
import subprocess

import pytest

# Each input ends by itself, within a minute and half a gigabyte, where pybuild fails to stop it.
SMALL_LIMITS = {"PYBUILD_STARLARK_TIMEOUT": "1", "PYBUILD_STARLARK_MEMORY": str(100 << 20)}
LONG_LOOP = "[1 for a in range(1 << 14) for b in range(1 << 15) if False]"
GREEDY = f"""
def f():
    keep = [str(i) * (1 << 22) for i in range(10, 42)]
    return len(keep + {LONG_LOOP})
f()"""
RUNAWAYS = {
    "loop": (f"x = {LONG_LOOP}", "more than 1 seconds"),
    "memory": (GREEDY, "more than 100 MiB"),
    "brackets": ("x = " + "[" * 5000 + "]" * 5000, "too many nested"),
    "operators": ("x = " + "-" * 200000 + "1", "nested too deeply"),
    "recursion": ("def f(n):\n    n and f(n - 1)\nf(9)", "called recursively"),
    "itself": ("def f():\n    l = []\n    l.append(l)\n    depset(l)\nf()", "contains itself"),
    "size": ("#" * (17 << 20), "larger than 16 MiB"),
}


@pytest.mark.parametrize(("text", "message"), RUNAWAYS.values(), ids=RUNAWAYS)
def test_a_runaway_file_is_refused(workspace, text, message):
    workspace.write({"runaway.bzl": text + "\ny = 1\n", "BUILD": 'load(":runaway.bzl", "y")'})
    limits = SMALL_LIMITS | ({"PYBUILD_STARLARK_TIMEOUT": "20"} if "MiB" in message else {})
    error = workspace.process("build", "//...", code=1, env=limits, timeout=120).err
    assert message in error
    assert error.startswith("ERROR: ")
    assert "runaway.bzl" in error.splitlines()[0]
    assert len(error) < 2000


def test_a_repository_rule_cannot_grow_unseen_between_its_programs(workspace):
    rule = """
        def _greedy(ctx):
            keep = []
            for i in range(10, 50):
                keep.append(str(i) * (1 << 22))
                ctx.execute(["sleep", "0.06"])

        greedy = repository_rule(_greedy)
    """
    workspace.write(
        {"r.bzl": rule, "BUILD": "", "MODULE.bazel": 'use_repo_rule("//:r.bzl", "greedy")(name = "r")'}
    )
    assert "more than 100 MiB" in workspace.process("fetch", "--repo=@r", code=1, env=SMALL_LIMITS).err


def test_the_resident_process_gives_up_on_a_runaway_and_comes_back(workspace):
    del workspace.env["PYBUILD_NODAEMON"]
    workspace.env["PYBUILD_STARLARK_MEMORY"] = SMALL_LIMITS["PYBUILD_STARLARK_MEMORY"]
    workspace.write({"runaway.bzl": GREEDY + "\ny = 1\n", "BUILD": 'load(":runaway.bzl", "y")'})
    assert workspace.process("build", "//...", code=1).err.count("more than 100 MiB") == 1
    workspace.write({"BUILD": 'filegroup(name = "a")'}).process("build", "//...")
    workspace.process("shutdown")


@pytest.mark.parametrize("flags", [[], ["--nodaemon"]])
def test_one_ctrl_c_ends_a_runaway(workspace, flags):
    del workspace.env["PYBUILD_NODAEMON"]
    workspace.write({"runaway.bzl": f'print("go")\ny = {LONG_LOOP}', "BUILD": 'load(":runaway.bzl", "y")'})
    command = workspace.command("build", "//...", *flags)
    with subprocess.Popen(command, cwd=workspace.root, env=workspace.env, stderr=subprocess.PIPE) as build:
        next(line for line in build.stderr if line.startswith(b"DEBUG"))
        build.send_signal(signal.SIGINT)
        assert b"runaway.bzl: evaluation was interrupted" in build.stderr.read()
    assert build.returncode == 8


def test_an_action_that_prints_too_much_gets_a_bounded_log(workspace):
    command = "echo first; head -c 64M /dev/zero; echo last; false"
    error = workspace.write({"BUILD": f'genrule(name = "a", outs = ["a.txt"], cmd = "{command}")'}).fails()
    assert "first" in error.splitlines()[1]
    assert "last\n" in error
    assert len(error) < 2 << 20


@pytest.mark.parametrize("name", ["a b", "$(touch x)", "`x`;'\"", "-rf", "@file", "é#*", "%s{0}"])
def test_a_name_never_becomes_shell_syntax(workspace, name):
    source, out = f"{name}.in", f"{name}.out"
    build = f"""
        genrule(name = {name!r}, srcs = glob(["*.in"]), outs = [{":" + out!r}], cmd = "cat $< $(SRCS) > $@")
        genrule(name = "more", srcs = [{":" + name!r}], outs = ["more.txt"], cmd = "cat $(SRCS) > $(OUTS)")
        sh_test(name = {name + "_test"!r}, srcs = [{":" + name + ".sh"!r}], data = [{":" + out!r}])
    """
    workspace.write(
        {source: "text", f"{name}.sh": "#!/bin/sh\ngrep -q texttext ./*.out\n", "BUILD": build}
    ).test()
    assert workspace.read("more.txt") == "texttext"


SAVED = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "byte-order mark": lambda text: "\ufeff" + text,
    "trailing blanks": lambda text: text.replace(")\n", ") \t\n") + "  \n \t",
    "no last newline": str.rstrip,
}


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
def test_a_file_as_people_save_it_is_the_same_build(workspace, save):
    files = {
        "MODULE.bazel": 'module(name = "saved")\n',
        ".bazelignore": "ignored\n",
        "m.bzl": 'def m(name):\n    native.genrule(name = name, outs = ["a.txt"], '
        'cmd = """\necho é \\\n> $@\n""")\n',
        "BUILD": '# Größe\nload(":m.bzl", "m")\n\nm(name = "a")\n',
        "ignored/BUILD": "oops(\n",
    }
    workspace.write({name: text.encode() for name, text in files.items()}).build()
    assert workspace.write({name: save(text).encode() for name, text in files.items()}).build().log == []
    assert workspace.read("a.txt") == "é\n"


def test_a_source_is_never_taken_for_a_response_file(workspace):
    build = 'genrule(name = "a", srcs = [":@d/x"], outs = ["a.txt"], cmd = "echo $< $(location :@d/x) > $@")'
    workspace.write({"@d/x": "", "BUILD": build}).build()
    assert workspace.read("a.txt") == "./@d/x ./@d/x\n"
