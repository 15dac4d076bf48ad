"""After any sequence of edits and accidents, a build gives what a clean one gives, and a repeat runs nothing.

PYBUILD_MODEL_STEPS=5000 is the long mode; PYBUILD_MODEL_SEED picks other sequences.
"""

import collections
import contextlib
import os
import shutil
import tempfile
from pathlib import Path

import pytest
from harness import Workspace
from hypothesis import HealthCheck, Phase, assume, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

STEPS = int(os.environ.get("PYBUILD_MODEL_STEPS", 100))
SEED = int(os.environ.get("PYBUILD_MODEL_SEED", 0))
STEPS_IN_A_SEQUENCE = 25

# It pastes in what `include NAME` lines name, from the first folder that has it, and writes a depfile.
COMPILER = """#!/bin/sh
echo "$2:" > "$3"
{ cat "$0.runfiles/_main/tools/banner"; echo VERSION; } > "$2"
while read -r word name; do
  [ "$word" = include ] || { echo "$word $name" >> "$2"; continue; }
  for folder in p/sub p q; do
    if [ -f "$folder/$name" ]; then cat "$folder/$name" >> "$2"; echo "$2: $folder/$name" >> "$3"; break; fi
  done
done < "$1"
"""
RULES = """
    SALT = "%s"

    def _library(ctx):
        headers = depset(ctx.files.hdrs, transitive = [dep[OutputGroupInfo].headers for dep in ctx.attr.deps])
        objects = []
        for src in ctx.files.srcs:
            out, depfile = [ctx.actions.declare_file("objects/" + src.path + end) for end in (".o", ".d")]
            ctx.actions.run(
                executable = ctx.executable._compiler, arguments = [src.path, out.path, depfile.path],
                inputs = [src], outputs = [out, depfile], depfile = depfile, depfile_inputs = headers,
            )
            objects.append(out)
        folder = ctx.actions.declare_directory(ctx.label.name + ".dir")
        ctx.actions.run_shell(
            command = 'd=$1; shift; for f; do cp $f $d/$(cksum < $f | tr " " _) || true; done',
            arguments = [folder.path] + [out.path for out in objects], inputs = objects, outputs = [folder],
        )
        listing = ctx.actions.declare_file(ctx.label.name + ".list")
        ctx.actions.write(listing, ctx.actions.args().add(SALT).add(ctx.attr.note).add_all([folder]))
        link = ctx.actions.declare_file(ctx.label.name + ".link")
        ctx.actions.symlink(output = link, target_file = listing)
        return [DefaultInfo(files = depset([folder, link])), OutputGroupInfo(headers = headers)]

    library = rule(_library, attrs = {
        "srcs": attr.label_list(allow_files = True),
        "hdrs": attr.label_list(allow_files = True),
        "deps": attr.label_list(),
        "note": attr.string(),
        "_compiler": attr.label(default = ":compiler", executable = True, cfg = "exec"),
    })
"""
TOOLS = """
    package(default_visibility = ["//visibility:public"])
    sh_binary(name = "compiler", srcs = ["compiler.sh"], data = ["banner"])
    config_setting(name = "fancy", define_values = {"STYLE": "fancy"})
    config_setting(name = "on_opencl", values = {"target.kind": "opencl"})
"""
PACKAGE = """
    load("//tools:rules.bzl", "library")
    package(default_visibility = ["//visibility:public"])
    library(
        name = "lib",
        srcs = glob(["**/*.c"], allow_empty = True),
        hdrs = glob(["**/*.h"], allow_empty = True),
        deps = {deps},
        note = select({{"//tools:fancy": "fancy", "//conditions:default": "plain"}}) +
               select({{"//tools:on_opencl": " opencl", "//conditions:default": ""}}),
    )
    genrule(name = "all", srcs = [":lib"] + {extra}, outs = ["{out}"], cmd = "{cmd}", tags = {tags})
"""

folders = st.sampled_from(["p", "p/sub", "q"])
files = st.builds("{}/{}".format, folders, st.sampled_from(["a.c", "b.c", "x.h", "y.h"]))
texts = st.sampled_from(["one\n", "two\n", "include x.h\n", "include y.h\n", "include x.h\ninclude y.h\n"])
packages = st.fixed_dictionaries(
    {
        "linked": st.booleans(),
        "out": st.sampled_from(["all.txt", "other.txt", "all.txt/inner"]),
        "cmd": st.sampled_from(
            [
                "find $(SRCS) -type f | sort | xargs cat > $@",
                "find $(SRCS) -type f | sort | xargs cat | cksum > $@",
                "echo $(STYLE) > $@",
                "if grep -rq two $(SRCS); then exit 1; fi; echo > $@",
            ]
        ),
        "tags": st.sampled_from([[], [], ["no-sandbox"], ["no-cache"]]),
    }
)
flags = st.tuples(
    st.sampled_from(["--define=STYLE=plain", "--define=STYLE=fancy"]),
    st.sampled_from(["-cfastbuild", "-copt"]),
    st.sampled_from(["--copt=-a", "--copt=-b", "--target=opencl"]),
    st.sampled_from(["//...", "//...", "//p:all", "//q:lib"]),
)
choices = st.integers(0, 1000)


def pick(paths, choice):
    paths = sorted(paths)
    return [paths[choice % len(paths)]] if paths else []


def contents(folder):
    """Runfiles are links to absolute paths, which differ between output bases."""
    found = [path for path in folder.rglob("*") if path.is_file() and ".runfiles" not in str(path)]
    return {str(path.relative_to(folder)): path.read_bytes() for path in found}


class Builds(RuleBasedStateMachine):
    sandbox = ""
    tally = collections.Counter()  # noqa: RUF012

    def __init__(self):
        super().__init__()
        self.scratch = Path(tempfile.mkdtemp())
        self.workspace = Workspace(self.scratch / "workspace", self.scratch / "home")
        self.workspace.env["PYBUILD_SANDBOX"] = self.sandbox
        self.root = self.workspace.root
        self.flags = ()

    def teardown(self):
        self.workspace.close()
        shutil.rmtree(self.scratch)

    @initialize(sources=st.dictionaries(files, texts, min_size=5), p=packages, q=packages, flags=flags)
    def start(self, sources, p, q, flags):
        # Hypothesis begins with the dullest sequence that it can.
        assume(len(set(sources.values())) > 1)
        self.workspace.write({**sources, "tools/BUILD": TOOLS})
        for name in ("compiler.sh", "banner", "rules.bzl"):
            self.edit_tool(name, "0")
        self.write_package("p", p)
        self.write_package("q", q)
        self.flags = flags

    @rule(path=files, text=texts, in_place=st.booleans())
    def write(self, path, text, in_place):
        if not in_place or not (self.root / path).exists():
            self.delete(path)
        self.workspace.write({path: text})

    @rule(sources=st.dictionaries(files, texts, min_size=2), fresh=st.integers())
    def switch_branch(self, sources, fresh):
        for path, text in sources.items():
            self.write(path, f"{text}revision {fresh}\n", in_place=False)

    @rule(path=files)
    def delete(self, path):
        (self.root / path).unlink(missing_ok=True)

    @rule(old=files, new=files)
    def rename(self, old, new):
        with contextlib.suppress(FileNotFoundError):
            (self.root / old).rename(self.root / new)

    @rule(path=files, destination=files, hard=st.booleans())
    def link(self, path, destination, hard):
        self.delete(path)
        with contextlib.suppress(OSError):
            (os.link if hard else os.symlink)(self.root / destination, self.root / path)

    @rule(how=st.sampled_from(["swap", "move away", "link"]))
    def move_folder(self, how):
        sub, spare = self.root / "p/sub", self.scratch / "spare"
        for folder in (sub, spare):
            if folder.is_symlink():
                folder.unlink()
            folder.mkdir(exist_ok=True)
        sub.rename(self.scratch / "moved")
        if how == "swap":
            spare.rename(sub)
        else:
            shutil.rmtree(spare)
        (self.scratch / "moved").rename(spare)
        if how == "link":
            sub.symlink_to(spare)

    @rule(folder=folders, package=packages)
    def write_package(self, folder, package):
        linked = package["linked"] and folder != "q"
        details = {"deps": ["//q:lib"] * linked, "extra": ["//q:all"] * linked, **package}
        self.workspace.write({f"{folder}/BUILD": PACKAGE.format(**details)})

    @rule()
    def merge_the_subpackage(self):
        self.delete("p/sub/BUILD")

    @rule(name=st.sampled_from(["compiler.sh", "banner", "rules.bzl"]), version=st.sampled_from("01"))
    def edit_tool(self, name, version):
        texts = {"compiler.sh": COMPILER.replace("VERSION", version), "rules.bzl": RULES % version}
        self.workspace.write({f"tools/{name}": texts.get(name, version)})

    @rule(flags=flags)
    def change_flags(self, flags):
        self.flags = flags

    @rule(choice=choices, how=st.sampled_from(["delete", "overwrite", "add beside", "delete folder"]))
    def tamper_with_an_output(self, choice, how):
        outputs = self.outputs(self.workspace)
        for path in pick((path for path in outputs.rglob("*") if not path.is_dir()), choice):
            if how == "delete folder":
                shutil.rmtree(path.parent)
            elif how == "add beside":
                (path.parent / "stranger").touch()
            elif how == "delete" or path.is_symlink():
                path.unlink()
            else:
                path.chmod(0o644)
                path.write_bytes(b"?" * path.stat().st_size)

    @rule(choice=choices, name=st.sampled_from(["results/**/*", "workspaces/*/journal"]))
    def damage_stored_state(self, choice, name):
        for path in pick(filter(Path.is_file, (self.workspace.home / ".cache/pybuild").glob(name)), choice):
            data = bytearray(path.read_bytes() or b" ")
            data[choice % len(data)] ^= 1
            path.chmod(0o644)
            path.write_bytes(data[: len(data) // 2] if choice % 2 else data)

    @rule(path=files, text=st.none() | texts)
    def restart(self, path, text):
        self.workspace.restart()
        if text:
            self.write(path, text, in_place=True)

    @rule(words=st.sampled_from([("clean",), ("cache", "gc", "--disk_cache_max_size=8K")]))
    def tidy(self, words):
        self.workspace.pybuild(*words)

    @invariant()
    def builds_as_a_clean_one_does(self):
        own = self.workspace.build("-k", *self.flags, code=None)
        clean = Workspace(self.root, tempfile.mkdtemp(dir=self.scratch))
        expected = clean.build("-k", "-j1", "--disk_cache=", *self.flags, code=None)
        clean.close()
        assert own.code == expected.code < 2, own.err + expected.err
        made, wanted = contents(self.outputs(self.workspace)), contents(self.outputs(clean))
        assert {path: made.get(path) for path in wanted} == wanted
        folders = {path.rpartition(".dir/")[0] + ".dir/" for path in wanted if ".dir/" in path}
        assert {path for path in made if path.startswith(tuple(folders))} <= set(wanted)
        again = self.workspace.build("-k", *self.flags, code=own.code)
        assert [entry for entry in again.log if not entry["failed"]] == []
        self.tally.update(steps=1, succeeded=own.code == 0, commands=len(own.ran))
        shutil.rmtree(clean.home)

    @staticmethod
    def outputs(workspace):
        return next(
            workspace.home.glob(".cache/pybuild/workspaces/*/execroot/pybuild-out"), workspace.home / "none"
        )


@pytest.mark.parametrize("sandbox", ["namespaces", "plain"])
def test_a_build_equals_a_clean_one(sandbox):
    machine = type("Builds", (Builds,), {"sandbox": sandbox, "tally": collections.Counter()})
    options = settings(
        max_examples=max(STEPS // STEPS_IN_A_SEQUENCE // 8, 2),
        stateful_step_count=STEPS_IN_A_SEQUENCE,
        deadline=None,
        database=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    rounds = 0
    while machine.tally["steps"] < STEPS / 2:
        rounds += 1
        run_state_machine_as_test(
            seed(f"{SEED} {sandbox} {rounds}")(type("Builds", (machine,), {})), settings=options
        )
        print(dict(machine.tally), flush=True)
    assert machine.tally["succeeded"] > machine.tally["steps"] / 3
