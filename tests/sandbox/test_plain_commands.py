"""A command that starts without a shell gives what Bash gives."""

import os
import re
import signal
import subprocess

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pybuild.host.essentials import essentials
from pybuild.sandbox.plain_commands import plain_script
from pybuild.spawn import HostAccess

OUT = "pybuild-out/bin"
SEEDED = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.environ.get("PYBUILD_FUZZ", "120")),
    suppress_health_check=list(HealthCheck),
)
# Each reads all its input, so that no result depends on which end of a pipe is quicker.
PROGRAMS = {
    "show": '#!/bin/sh\ncat; for word; do echo "[$word]"; done; echo said >&2',
    "leave": "#!/bin/sh\ncat; exit $1",
    "die": "#!/bin/sh\ncat; ulimit -c 0; kill -$1 $$",
    "about": """#!/bin/sh
        cat; tr '\\0' '\\n' </proc/$$/environ; umask; ls /proc/self/fd
        grep -E '^Sig(Blk|Ign)' /proc/self/status
        for n in 0 1 2; do grep flags /proc/self/fdinfo/$n; done
        read -r id _ _ _ group _ </proc/self/stat; test $id = $group && echo leads; exit 0""",
    # Bash is ready for a signal only once it waits.
    "broadcast": """#!/bin/sh
        until grep -q '^State:.S' /proc/$PPID/status; do :; done; trap '' $1; kill -$1 0""",
    "bare": "cat; echo $SHLVL $0 $_ ${BASH_VERSION+bash}",
    "orphan": "#!/no/such/shell",
    "foreign": "\x7fELF\0\0",
}


@pytest.fixture
def compare(site):
    """Runs a script both ways, and gives the one result."""
    inputs = site.source("pkg/text", "text\n") | site.source("pkg/a b", "blank\n")
    for name, text in PROGRAMS.items():
        inputs |= site.source(f"pkg/{name}", text, executable=True)

    def outcome(argv, **options):
        result = site.run(argv, inputs, files="ab", **options)
        log = re.sub(rb"(?m)(^|line 1:) +\d+ ", rb"\1 PID ", result.log)
        # A program is opened before a redirection fails, but then no result is kept.
        opened = not result.exit_code and result.opened and result.opened & inputs.keys()
        texts = {path: (site.exec_root / path).read_bytes() for path in result.outputs}
        return result.exit_code, log, result.timed_out, result.outputs, texts, opened

    def both(script, **options):
        # With a name for $0, it is not taken for plain.
        by_bash = outcome(("/bin/bash", "-c", script, "/bin/bash"), **options)
        assert outcome(("/bin/bash", "-c", script), **options) == by_bash, script
        return by_bash

    return both


def joined(parts, separators, **sizes):
    return st.builds(str.join, st.sampled_from(separators), st.lists(parts, **sizes))


PIECES = [
    "a",
    "1",
    "-x",
    "k=v",
    "%+,:@^",
    "'$a *'",
    '"b c"',
    "''",
    "\\ ",
    "\\'",
    "'\"'",
    '"\'"',
    "'|'",
    '"!#~"',
]
WORDS = joined(st.sampled_from(PIECES), [""], min_size=1, max_size=3)
CALLS = st.one_of(
    joined(WORDS, [" ", "  "], max_size=3).map("pkg/show {}".format),
    st.sampled_from(["cat", "cksum", "'cat' - pkg/text", "/bin/cat - 'pkg/a b'", "./pkg/about", "pkg/about"]),
    st.sampled_from([0, 1, 3, 130]).map("pkg/leave {} ".format),
    st.sampled_from([2, 3, 9, 11, 13, 15, 25, 40]).map("pkg/die {} ".format),
)
CANNOT_START = ["nothing", "pkg/nothing", "pkg/text", "pkg", "pkg/bare", "pkg/orphan", "pkg/foreign"]
ERRORS = ["2>&1", "2>/dev/null", f"2> {OUT}/b", f"2>>{OUT}/b"]
INPUTS = ["<pkg/text", "0< 'pkg/a b'", "</dev/null"]
OUTPUTS = [f">{OUT}/a", f"1> {OUT}/a", f">> {OUT}/a", f" &>{OUT}/b", ">&2", "1>&2", "> /dev/null"]
CANNOT_OPEN = ["<nothing", ">no/where", ">pkg", "<pkg", ">''", ">/dev/stderr", "</dev/fd/0", ">/dev/full"]


@st.composite
def pipelines(draw):
    calls = draw(st.lists(CALLS, min_size=1, max_size=3))
    redirections = [[] for _ in calls]
    for own in redirections[:-1]:
        # Two programs that print at once would do so in any order.
        own.append(draw(st.sampled_from(ERRORS[:2])))
    redirections[0] += draw(st.lists(st.sampled_from(INPUTS), max_size=1))
    redirections[-1] += draw(st.lists(st.sampled_from(ERRORS + OUTPUTS), max_size=3))
    trouble = draw(st.sampled_from(["", "", "", "", "program", "redirection"]))
    if trouble == "program":
        calls[0] = draw(st.sampled_from(CANNOT_START))
    elif trouble == "redirection" and len(calls) == 1:
        redirections[0].append(draw(st.sampled_from(CANNOT_OPEN)))
    texts = [
        " ".join([*own, call] if draw(st.booleans()) else [call, *own])
        for call, own in zip(calls, redirections, strict=True)
    ]
    return draw(st.sampled_from(["|", " | "])).join(texts)


SETTINGS = st.sampled_from(["set -euo pipefail; ", "", " ", "set -e;", "set -u -o pipefail && set -e; "])
SCRIPTS = st.builds(str.__add__, SETTINGS, joined(pipelines(), [" && ", "&&"], min_size=1, max_size=3))
VARIABLES = {
    "SHLVL": "4",
    "IFS": "x",
    "PS1": "$",
    "a.b": "c",
    "Z": "a\nb=c",
    "HOME": "/no",
    "LANG": "C.UTF-8",
}
ENVIRONMENTS = st.lists(st.sampled_from(list(VARIABLES.items())), max_size=4).map(dict)


def test_plain_scripts_give_what_bash_gives(compare):
    @SEEDED
    @given(SCRIPTS, ENVIRONMENTS)
    def check(script, env):
        assert plain_script(("/bin/bash", "-c", script), env)
        compare(script, env=env)

    check()


@pytest.mark.parametrize("site", ["namespaces"], indirect=True)
def test_any_text_that_is_taken_for_plain_is_read_as_bash_reads_it(compare):
    marks = [*" \t\n'\"\\$`*?[]{}()<>|&;!#~=%^,-012aé", " ", " ", " a", "&&", ">&", ">>", " cat", "pkg/text"]

    @settings(SEEDED, max_examples=SEEDED.max_examples * 15)
    @given(st.sampled_from(["", "pkg/show ", "pkg/show a"]), joined(st.sampled_from(marks), [""], max_size=6))
    def check(start, rest):
        script = plain_script(("/bin/bash", "-c", start + rest), {})
        if script and all(len(pipeline) == 1 for pipeline in script[1]):
            compare(start + rest)

    check()


def parent_of_programs(site, settings="set -euo pipefail; ", **options):
    tool = site.source("pkg/parent", "#!/bin/sh\ncat /proc/$PPID/comm", executable=True)
    return site.says(("/bin/bash", "-c", f"{settings}pkg/parent | cat"), tool, **options)


def test_no_shell_is_started(site, tmp_path):
    assert parent_of_programs(site).startswith("python")
    assert parent_of_programs(site, host=HostAccess(only_files=essentials(str(tmp_path)))).startswith(
        "python"
    )
    assert parent_of_programs(site, "set -f; ") == "bash\n"


@pytest.mark.parametrize(
    "env",
    [
        {"BASH_ENV": "/dev/null"},
        {"SHELLOPTS": "noglob"},
        {"BASH_FUNC_f%%": "() { :; }"},
        {"RANDOM": "1"},
        {"LANGUAGE": "de"},
        {"LC_ALL": "en_NOWHERE"},
        {"LONG": "x" * 70_000},
        {"PATH": "pkg:/usr/bin:/bin"},
    ],
    ids=lambda env: next(iter(env)),
)
def test_variables_that_matter_to_bash_leave_it_to_bash(isolated, env):
    assert "bash" in parent_of_programs(isolated, env=env).splitlines()


def test_another_shell_under_the_name_of_bash_runs_its_scripts(isolated):
    assert parent_of_programs(isolated, "", host=HostAccess(mounts=(("/bin/dash", "/bin/bash"),))) == "bash\n"


def test_builtins_and_keywords_are_left_to_bash():
    names = subprocess.check_output(["/bin/bash", "-c", "compgen -bk"], text=True).split()
    assert "echo" in names
    for name in [*names, "A=1", "%1"]:
        for script in (f"{name} a", f"cat | '{name}'", f"cat && >a \\{name}"):
            assert not plain_script(("/bin/bash", "-c", script), {})


def test_a_pipe_of_both_streams_is_not_read_as_a_pipe_and_a_redirection(compare):
    assert compare(f"pkg/show x |&>{OUT}/a cat")[4] == {f"{OUT}/a": b"[x]\nsaid\n"}


def test_redirection_has_only_the_rights_of_the_command(compare, site):
    compare(f"cat pkg/text >{OUT}/a && chmod 0 {OUT}/a && cat <{OUT}/a")
    if site.kind == "namespaces":
        assert b"Permission denied" in compare("cksum >pkg/text")[1]


def test_what_an_earlier_program_made_is_used(compare):
    made = f"cp pkg/show {OUT}/b && {OUT}/b x >{OUT}/a && ln -s /dev/stdout {OUT}/c && cat {OUT}/a >{OUT}/c"
    assert compare(f"{made} && rm {OUT}/c")[:2] == (0, b"said\n[x]\n")
    fifo = f"mkfifo {OUT}/c && cat pkg/text >{OUT}/c | cat <{OUT}/c && rm {OUT}/c"
    assert compare(fifo)[:2] == (0, b"text\n")
    assert compare("set -o pipefail; cat /dev/zero | head -c 1")[:2] == (128 + signal.SIGPIPE, b"\0")
    assert compare("cat | pkg/orphan")[0] in (126, 127)
    assert compare("cat </proc/self/comm")[0] in (0, 1)
    # As the leader of a group, `setsid` would not wait.
    assert compare("setsid pkg/leave 3 && cat")[0] == 3
    compare("../pkg/about | cat", cwd="pkg")


def test_working_folder_behind_a_link_that_changes(local):
    for name in "ab":
        (local.workspace / name).mkdir()
        (link := local.workspace / "pkg/link").unlink(missing_ok=True)
        link.symlink_to(f"../{name}")
        said = local.says(("/bin/bash", "-c", "env | grep ^PWD"), cwd="pkg/link")
        assert said == f"PWD={local.workspace.resolve()}/{name}\n"


@pytest.mark.parametrize("name", ["TERM", "HUP", "USR1", "INT", "QUIT"])
def test_signal_to_the_group_is_taken_as_bash_takes_it(compare, name):
    survives = name in ("INT", "QUIT")
    assert compare(f"pkg/broadcast {name} && cat")[0] == (0 if survives else -signal.Signals[f"SIG{name}"])
    assert compare(f"sh -c 'ulimit -c 0; kill -{name} 0' && cat")[0] != 0
    assert compare("cat pkg/text | cat")[:2] == (0, b"text\n")


def test_timeout_and_leftovers(site):
    lock = site.lock()
    hold = f"sh -c '{lock.take}; setsid sleep 100 >/dev/null &'"
    assert site.says(("/bin/bash", "-c", f"{hold} | cat"), devices=lock.devices) == ""
    assert not lock.is_held()
    for grace in (0, 60):
        argv = ("/bin/bash", "-c", f"{hold} && sleep 100 | sleep 100")
        result = site.run(argv, devices=lock.devices, timeout=0.2, grace_seconds=grace)
        assert (result.timed_out, result.exit_code, result.log) == (True, -signal.SIGKILL, b"")
        assert not lock.is_held()


@pytest.mark.parametrize("grace", [0, 60])
def test_cancel(site, grace):
    lock = site.lock()
    argv = ("/bin/bash", "-c", f"sh -c '{lock.take}; sleep 100' | cat")
    run = site.start(argv, devices=lock.devices, grace_seconds=grace)
    site.wait_until(lock.is_held)
    site.runner.cancel()
    assert run.result(30).exit_code == -signal.SIGKILL
    assert not lock.is_held()


def test_genrule_and_run_shell_start_no_shell(workspace):
    rule = """
def _direct(ctx):
    out = ctx.actions.declare_file(ctx.label.name)
    ctx.actions.run_shell(command = "sh -c 'cat /proc/$PPID/comm' | cat > " + out.path, outputs = [out])
    return DefaultInfo(files = depset([out]))

direct = rule(_direct)
"""
    build = """
load(":direct.bzl", "direct")
direct(name = "a")
genrule(name = "g", outs = ["b"], cmd = "sh -c 'cat /proc/$$PPID/comm' | cat > $@")
"""
    workspace.write({"direct.bzl": rule, "BUILD": build})
    workspace.build("//:a", "//:g")
    assert [workspace.read(name)[:6] for name in "ab"] == ["python", "python"]
