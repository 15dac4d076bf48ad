"""A walk that edits one workspace, changes flags and the hardware, and damages what pybuild keeps."""

import contextlib
import errno
import os
import re
import shutil
from pathlib import Path

from guarantees.model.walk import Clone, Walk, change
from guarantees.model.workspace import project
from guarantees.model.workspace.reference import Reference
from harness import Workspace

STEPS_BETWEEN_CLEAN_BUILDS = 125
MOST_STEPS_ALONE = 20
_MARKS = re.compile(rb"mark_\d+_[a-z\d]+_\d_(?:c|\d+)_|<data \d+>")


class WorkspaceWalk(Walk):
    def __init__(self, scratch, random, tally, sandbox):
        super().__init__(scratch, random, tally)
        self.workspace = Clone(scratch / "workspace", scratch / "home", tally)
        self.workspace.resident = False
        self.root, self.outside = self.workspace.root, scratch / "outside"
        self.outside.mkdir()
        self.workspace.env |= {"PYBUILD_SANDBOX": sandbox, "PYBUILD_CPUINFO": str(self.outside / "cpuinfo")}
        self.isolated = sandbox == "namespaces"
        self.packages, self.tool_versions = {}, {}
        # Whether the test passed when it last ran with each set of inputs.
        self.passed = {}

        script = project.TEST.format(outside=self.outside, network=os.readlink("/proc/self/ns/net"))
        fixed = {"tools/BUILD": project.TOOLS, "data/BUILD": project.DATA, "data/mark.h": project.MARK}
        self.workspace.write(fixed | {"t/t.sh": script})
        for path in random.sample(project.SOURCES, 6):
            self.write(path)
        for name in ("compiler", "banner", "rules"):
            self.edit_tool(name)
        for folder in ("p", "q"):
            self.write_package(folder)
        for start in (
            self.edit_data,
            self.edit_verdict,
            self.tag_test,
            self.change_processor,
            self.change_flags,
        ):
            start()
        self.ask_for_other_targets()

    def close(self):
        self.workspace.close()

    def check(self):
        # Steps without a resident process are slow, so only a few follow each other.
        self.workspace.resident |= len(self.history) % MOST_STEPS_ALONE == 0
        self.break_cycles_of_links()
        self.labels = [label for label in self.labels if label[2:].partition(":")[0] in (*self.packages, "t")]
        if not self.labels:
            self.ask_for_other_targets()
        if self.labels == ["//t:t"]:
            self.check_test()
        else:
            self.check_build()
        if len(self.history) % STEPS_BETWEEN_CLEAN_BUILDS == 0:
            self.check_against_a_clean_build()

    def break_cycles_of_links(self):
        """No glob finds such a link, but outside the sandbox it would stop the compiler."""
        for path in (self.root / name for name in project.SOURCES):
            try:
                path.stat()
            except OSError as error:
                if error.errno == errno.ELOOP:
                    path.unlink()

    def focus(self, *names):
        """Mostly asks next for a target that the change could reach."""
        if self.random.random() < 0.6:
            self.labels = [f"//{self.pick(*self.packages)}:{self.pick(*names)}"]

    # Sources

    @change(14)
    def write(self, path=None, word=None):
        path = path or self.pick(*project.SOURCES)
        if self.pick(True, False) or not (self.root / path).exists():
            self.delete(path)
        includes = self.pick([], [], ["x.h"], ["y.h"], ["x.h", "y.h"])
        chance = self.random.random()
        text = project.source(
            word or self.pick("one", "two"), includes, embeds=chance < 0.3, broken=chance > 0.97
        )
        self.workspace.write({path: text})

    @change(1)
    def switch_branch(self):
        for path in self.random.sample(project.SOURCES, 3):
            self.write(path, f"revision{len(self.history)}")

    @change(3)
    def delete(self, path=None):
        (self.root / (path or self.pick(*project.SOURCES))).unlink(missing_ok=True)

    @change(3)
    def rename(self):
        with contextlib.suppress(FileNotFoundError):
            (self.root / self.pick(*project.SOURCES)).rename(self.root / self.pick(*project.SOURCES))

    @change(4)
    def link(self):
        path, destination = (self.root / name for name in self.random.sample(project.SOURCES, 2))
        path.unlink(missing_ok=True)
        with contextlib.suppress(OSError):
            # The kernel tells no one of a hard link that is made in a folder which is not watched.
            (os.link if path.parent == destination.parent else os.symlink)(destination, path)

    @change(1)
    def replace_a_link_by_a_copy(self):
        for path in (self.root / name for name in project.SOURCES):
            if path.is_file() and (path.is_symlink() or path.stat().st_nlink > 1):
                text = path.read_text()
                path.unlink()
                path.write_text(text)

    @change(1)
    def move_folder(self):
        how = self.pick("swap", "move away", "link")
        self.merge_the_subpackage()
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

    @change(2)
    def add_or_remove_an_unread_header(self):
        package = self.pick(*self.packages)
        # Without a sandbox, nothing tells what the assembler read.
        names = ["cl"] if "no-sandbox" in self.packages[package]["tags"] else ["c", "c", "cl"]
        self.labels = [f"//{package}:{self.pick(*names)}"]
        self.check_build()
        path = self.root / self.pick(package, "q") / "unread.h"
        path.unlink() if path.exists() else path.touch()
        compiles = [entry for entry in self.check_build().actions if "Compile" in entry["mnemonic"]]
        assert [entry for entry in compiles if not entry["failed"]] == []

    @change(3)
    def edit_data(self):
        self.workspace.write({"data/data.h": f"<data {self.random.randrange(3)}>"})
        self.focus("c")

    # BUILD files, tools and flags

    @change(4)
    def write_package(self, folder=None):
        folder = folder or self.pick(*project.FOLDERS)
        choices = {
            "linked": [False] if folder == "q" else [False, True],
            "out": ["all.txt", "other.txt", "all.txt/inner"],
            "cmd": list(project.COMMANDS),
            "tags": [[], [], ["no-sandbox"], ["no-cache"]],
            "style": ["plain", "fancy"],
            "copts": [[], ["-MMD"], ["-O2", "-DV=1"], ["-Wp,-MMD,own.d", "-g"]],
            "cl_copts": [[], ["-cl-std=CL1.2"]],
        }
        settings = self.packages.setdefault(folder, {})
        for name in self.random.sample(list(choices), 2) if settings else choices:
            settings[name] = self.pick(*choices[name])
        text = project.PACKAGE.format(**settings | {"cmd": project.COMMANDS[settings["cmd"]]})
        self.workspace.write({f"{folder}/BUILD": text, f"{folder}/kernel.cl": project.KERNEL})

    @change(1)
    def merge_the_subpackage(self):
        self.delete("p/sub/BUILD")
        self.packages.pop("p/sub", None)

    @change(2)
    def edit_tool(self, name=None):
        name = name or self.pick("compiler", "banner", "rules")
        version = self.tool_versions[name] = self.pick("0", "1")
        files = {
            "compiler": {"tools/compiler.sh": project.COMPILER.replace("VERSION", version)},
            "banner": {"tools/banner": version + "\n"},
            "rules": {"tools/rules.bzl": project.RULES % version},
        }
        self.workspace.write(files[name])
        if self.history:
            self.focus("lib", "joined", "summary")

    @change(3)
    def change_flags(self):
        choices = {
            "style": ["plain", "fancy"],
            "mode": ["fastbuild", "fastbuild", "opt"],
            "copt": ["-Wall", "-DV=1", "-MMD"],
            "target": ["", "", "opencl"],
        }
        if not self.history:
            self.options = {name: values[0] for name, values in choices.items()}
        name = self.pick(*choices)
        self.options[name] = self.pick(*choices[name])

    @change(12)
    def ask_for_other_targets(self):
        names = ("lib", "joined", "joined", "summary", "c", "c", "c", "cl")
        drawn = {f"//{self.pick(*self.packages)}:{self.pick(*names)}" for _ in range(self.pick(1, 1, 2))}
        self.labels = sorted(drawn)

    # The test, and the machine

    @change(4)
    def edit_verdict(self):
        seen = ["gpu", "network"] if self.isolated else []
        self.verdict = self.pick("never", "never", "always", *seen)
        self.workspace.write({"t/verdict": self.verdict + "\n"})
        self.labels = ["//t:t"]

    @change(4)
    def tag_test(self):
        self.tags = self.pick([], ["requires-network"], ["resources:gpu:1"], ["no-sandbox"], ["no-sandbox"])
        args = ["outside"] if "no-sandbox" in self.tags else []
        self.workspace.write(
            {"t/BUILD": project.TESTS.format(args=args, tags=self.tags, outside=self.outside)}
        )
        self.labels = ["//t:t"]

    @change(4)
    def change_the_world(self):
        path = self.outside / self.pick("gpu", "broken")
        path.unlink() if path.exists() else path.touch()
        self.labels = ["//t:t"]

    @change(2)
    def change_processor(self):
        (self.outside / "cpuinfo").write_text(f"flags : {self.pick('sse2', 'avx2')}\n")
        if not self.history or self.labels != ["//t:native"]:
            self.labels = ["//t:native"]
        elif self.pick(True, False):
            self.workspace.restart()

    # Accidents

    @change(4)
    def tamper_with_an_output(self):
        paths = sorted(path for path in self.output_tree(self.workspace).rglob("*") if not path.is_dir())
        if not paths:
            return
        path, how = self.pick(*paths), self.pick("delete", "overwrite", "add beside", "delete folder")
        if how == "delete folder":
            shutil.rmtree(path.parent)
        elif how == "add beside":
            (path.parent / "stranger").touch()
        elif how == "delete" or path.is_symlink():
            path.unlink()
        else:
            path.chmod(0o644)
            path.write_bytes(b"?" * path.stat().st_size)

    @change(2)
    def damage_stored_state(self):
        pattern = self.pick("results/**/*", "workspaces/*/*", "workspaces/*/quick/*")
        paths = sorted(filter(Path.is_file, (self.workspace.home / ".cache/pybuild").glob(pattern)))
        if paths:
            path = self.pick(*paths)
            data = bytearray(path.read_bytes() or b" ")
            data[self.random.randrange(len(data))] ^= 1
            path.chmod(0o644)
            path.write_bytes(data[: self.pick(len(data), len(data) // 2)])

    @change(3)
    def restart(self):
        self.workspace.restart()
        self.workspace.resident = self.pick(True, True, False)
        self.pick(self.write, self.change_processor, lambda: None, lambda: None)()

    @change(1)
    def tidy(self):
        self.workspace.pybuild(*self.pick(["clean"], ["clean"], ["cache", "gc", "--disk_cache_max_size=4M"]))

    @change(2)
    def try_a_dry_run(self):
        self.write()
        self.workspace.build(*self.labels, "-k", "--dry_run", *self.flags(), code=None)

    # Checks

    def flags(self):
        options = self.options
        flags = [f"--define=STYLE={options['style']}", "-c", options["mode"], f"--copt={options['copt']}"]
        return [*flags, "--target=opencl"] if self.uses_typed_target() else flags

    def uses_typed_target(self):
        return self.options["target"] and all(
            re.search(":(lib|joined|summary)$", label) for label in self.labels
        )

    def check_build(self):
        options = self.options | {"target": self.uses_typed_target()}
        reference = Reference(self.root, self.packages, self.tool_versions, options)
        native = {"native.txt": (self.outside / "cpuinfo").read_text()}
        expected = self.answers(lambda label: native if label == "//t:native" else reference.expected(label))
        result, outputs = self.build(self.workspace, expected, *self.flags())
        found = {label: self.held_by(label, paths) for label, paths in outputs.items()}
        assert found == expected, f"{result.err}\nexpected {expected}\nfound    {found}"
        if self.workspace.resident:
            self.check_that_a_repeat_runs_nothing(self.workspace, result, *self.flags())
        self.tally.update(entry["mnemonic"] for entry in result.actions if "Compile" in entry["mnemonic"])
        return result

    def held_by(self, label, paths):
        if label.endswith((":c", ":cl")):
            return sorted(mark for path in paths for mark in self.marks_in(path))
        inner = [file for path in paths for file in path.glob("*")]
        found = {path.name: path.read_text() for path in paths if not path.is_dir()}
        return found | {f"{path.parent.name}/{path.name}": path.read_text() for path in inner}

    @staticmethod
    def marks_in(path):
        """Each once for each object that has it. An archive's first member is its index."""
        data = path.read_bytes()
        members = data.split(b"\x7fELF")[1:] if path.suffix == ".a" else [data]
        return [mark.decode() for member in members for mark in set(_MARKS.findall(member))]

    def check_test(self):
        outside = "no-sandbox" in self.tags
        has_gpu = (self.outside / "gpu").exists() and (outside or "resources:gpu:1" in self.tags)
        fails = {"always": True, "gpu": has_gpu, "network": outside or "requires-network" in self.tags}
        passes = not fails.get(self.verdict) and not (outside and (self.outside / "broken").exists())
        inputs = (self.verdict, *self.tags, has_gpu and not outside)
        flags = self.pick([], [], [], ["--nocache_test_results"], ["--runs_per_test=2"])
        result = self.workspace.test("//t:t", *flags, code=None)
        if result.ran:
            assert result.code == (0 if passes else 3), result.err
            self.passed[inputs] = passes
        else:
            assert result.code == 0 and self.passed.get(inputs) and not flags, result.err
        if not result.code and not flags:
            assert self.workspace.test("//t:t").ran == []
        self.tally.update(tests=1, failed_tests=bool(result.code), cached_passes=not result.ran)

    def check_against_a_clean_build(self):
        self.labels = [f"//{self.pick(*self.packages)}:{name}" for name in ("joined", "c", "cl", "summary")]
        self.check_build()
        own = self.contents(self.workspace)
        clean = Workspace(self.root, self.scratch / "clean")
        clean.build(*self.labels, "-k", "--disk_cache=", *self.flags(), code=None)
        clean.close()
        wanted = self.contents(clean)
        assert {path: own.get(path) for path in wanted} == wanted
        shutil.rmtree(clean.home)
        self.tally["clean_builds"] += 1

    def contents(self, workspace):
        """A precompiled header and a runfiles tree hold absolute paths."""
        tree = self.output_tree(workspace)
        paths = (path for path in tree.rglob("*") if path.is_file() and ".runfiles" not in str(path))
        return {str(path.relative_to(tree)): path.read_bytes() for path in paths if path.suffix != ".pch"}

    @staticmethod
    def output_tree(workspace):
        trees = workspace.home.glob(".cache/pybuild/workspaces/*/execroot/pybuild-out")
        return next(trees, workspace.home / "none")
