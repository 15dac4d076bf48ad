"""A walk that changes what repositories are made from, and damages what was fetched.

It remembers each word that it wrote, so its reference is only `words_of`.
"""

import hashlib
import re
import shutil
from pathlib import Path

from guarantees.model.repositories import project
from guarantees.model.walk import Clone, Failure, Walk, change
from harness import rewrite_in_disguise

WORDS = ("one", "two", "six")


class RepositoryWalk(Walk):
    def __init__(self, scratch, random, tally, server):
        super().__init__(scratch, random, tally)
        self.workspace = Clone(scratch / "workspace", scratch / "home", tally)
        self.workspace.resident = False
        self.workspace.env["no_proxy"] = "127.0.0.1"
        self.outside, served = scratch / "outside", server.folder / "store"
        self.sites = [server.url, self.outside.as_uri()]
        for folder in (self.outside, served):
            folder.mkdir(exist_ok=True)
            for word in WORDS:
                (folder / f"{word}.tgz").write_bytes(project.archive(word))
        self.words = dict.fromkeys(["attribute", "tag", "input", "version", "world", "latest"], "one")
        self.words |= {"optional": "none", "shell": "unset", "flag": "unset", "url": "one", "checksum": "one"}
        self.site = self.sites[0]
        # What each rule last ran with, unless something since then may make it run again.
        self.ran_with = {}
        # What the local rule may have seen, and the MODULE.bazel with which it was last used.
        self.worlds, self.module_of_local = {"one"}, None

        packages = {f"{name}/BUILD": project.PACKAGE.format(name=name) for name in project.NAMES}
        self.workspace.write(packages | {"BUILD": "", "input": "one"})
        self.workspace.write({"rules.bzl": project.rules(self.outside, "one")})
        (self.outside / "world").write_text("one")
        (self.outside / "latest.tgz").write_bytes(project.archive("one"))
        self.write_module()
        self.ask_for_other_targets()

    def close(self):
        self.workspace.close()

    def draw(self, name, *others):
        self.words[name] = self.pick(*WORDS, *others)
        return self.words[name]

    def focus(self, *names):
        """Mostly asks next for a target that the change could reach."""
        if self.random.random() < 0.7:
            self.labels = [f"//{self.pick(*names)}:words"]

    def write_module(self):
        words, is_pinned = self.words, self.words["url"] != "latest"
        self.module = project.MODULE.format(
            url=f"{self.site}/{words['url']}.tgz",
            sha256=hashlib.sha256(project.archive(words["checksum"])).hexdigest() if is_pinned else "",
            attribute=words["attribute"],
            tag=words["tag"],
        )
        self.workspace.write({"MODULE.bazel": self.module})

    # What repositories are made from

    @change(5)
    def declare_another_archive(self):
        """Now and then with the old checksum; or with none, for a local file."""
        word = self.draw("url", "latest")
        self.site = self.sites[1] if word == "latest" else self.pick(*self.sites)
        if word != "latest" and self.random.random() < 0.75:
            self.words["checksum"] = word
        self.write_module()
        self.focus("archive", "derived")

    @change(2)
    def replace_the_local_archive(self):
        rewrite_in_disguise(self.outside / "latest.tgz", project.archive(self.draw("latest")))
        self.focus("archive", "derived")

    @change(3)
    def edit_an_attribute_or_a_tag(self):
        self.draw(self.pick("attribute", "tag"))
        self.write_module()
        self.focus("ruled", "extended", "local")

    @change(5)
    def edit_a_file_that_is_read(self):
        root = self.workspace.root
        if self.pick(True, False):
            rewrite_in_disguise(root / "input", self.draw("input").encode())
        elif self.draw("optional", "none", "none") == "none":
            (root / "optional").unlink(missing_ok=True)
        else:
            self.workspace.write({"optional": self.words["optional"]})
        self.focus("ruled", "extended")

    @change(4)
    def set_the_variable(self):
        """No file tells of it, so it often comes right after a process has left a quick answer."""
        if self.pick(True, False):
            self.labels = [f"//{self.pick('ruled', 'extended')}:words"]
            self.check()
            self.restart()
        self.draw(self.pick("shell", "flag"), "unset", "unset", "unset")
        self.workspace.env.pop("MODEL_WORD", None)
        if self.words["shell"] != "unset":
            self.workspace.env["MODEL_WORD"] = self.words["shell"]
        self.focus("ruled", "extended")

    @change(1)
    def edit_the_rules(self):
        self.workspace.write({"rules.bzl": project.rules(self.outside, self.draw("version"))})
        self.focus("ruled")

    @change(3)
    def change_the_world(self):
        (self.outside / "world").write_text(self.draw("world"))
        self.worlds.add(self.words["world"])
        self.pick(self.restart, self.tidy, lambda: None)()
        self.focus("local")

    @change(5)
    def ask_for_other_targets(self):
        self.labels = [f"//{name}:words" for name in self.random.sample(project.NAMES, self.pick(1, 2))]

    # Accidents

    @change(7)
    def damage_a_repository(self):
        name = self.pick(*project.NAMES)
        self.labels = [f"//{name}:words"]
        self.check()
        query = ["query", f"@{name}//:data", "--output=location", *self.flags()]
        if (located := self.workspace.pybuild(*query, code=None)).code:
            return
        folder = Path(located.out.partition(":")[0]).parent
        path = folder / self.pick("data/word.txt", "data/word.txt", "defs.bzl", "BUILD")
        how = self.pick("overwrite", "overwrite", "delete", "add beside")
        for each in (path, path.parent):
            each.chmod(each.stat().st_mode | 0o200)
        if how == "overwrite":
            rewrite_in_disguise(
                path, re.sub(rb"one|two|six|data", lambda word: word[0].upper(), path.read_bytes())
            )
        elif how == "delete":
            path.unlink()
        else:
            (path.parent / "stranger").write_text("stranger")
        self.ran_with.clear()
        self.tally["damaged_repositories"] += 1
        self.pick(self.restart, self.tidy, lambda: None, lambda: None)()
        self.focus(name, *(["derived"] if name == "archive" else []))

    @change(2)
    def restart(self):
        self.workspace.restart()
        self.workspace.resident = self.pick(True, True, False)
        self.worlds = {self.words["world"]}

    @change(1)
    def tidy(self):
        how = self.pick("clean", "expunge", "remove downloads")
        if how == "remove downloads":
            shutil.rmtree(self.workspace.home / ".cache/pybuild/downloads", ignore_errors=True)
            return
        self.workspace.pybuild("clean", *(["--expunge"] if how == "expunge" else []))
        self.worlds = {self.words["world"]}
        if how == "expunge":
            self.ran_with.clear()

    # Checks

    def words_of(self, name):
        words = self.words
        if name == "archive":
            if words["url"] not in ("latest", words["checksum"]):
                raise Failure
            return words["latest"] if words["url"] == "latest" else words["url"]
        if name == "derived":
            return "from " + self.words_of("archive")
        variable = "shell" if words["flag"] == "unset" else "flag"
        parts = {
            "ruled": ("attribute", "input", variable, "version", "optional"),
            "extended": ("tag", "input", variable),
            "local": ("world",),
        }
        return " ".join(words[part] for part in parts[name])

    def flags(self):
        return [] if self.words["flag"] == "unset" else [f"--repo_env=MODEL_WORD={self.words['flag']}"]

    def check(self):
        expected = self.answers(lambda label: self.words_of(_name_in(label)))
        (self.outside / "log").write_text("")
        result, _ = self.build(self.workspace, expected, *self.flags())
        assert all("the checksum is" in line for line in re.findall("ERROR: .*", result.err)), result.err
        for label, words in expected.items():
            found = self.workspace.read(f"{_name_in(label)}/words.txt")
            if label == "//local:words":
                words = self.world_as_seen(found.split()[0])
            assert found == f"{words}\n{words}", f"{result.err}\nexpected {words!r} twice, found {found!r}"
        self.check_that_no_rule_ran_needlessly(expected)
        if self.workspace.resident:
            (self.outside / "log").write_text("")
            self.check_that_a_repeat_runs_nothing(self.workspace, result, *self.flags())
            assert (self.outside / "log").read_text() == ""

    def world_as_seen(self, seen):
        """A local rule need not run again until there is a new process, a `clean` or another MODULE.bazel."""
        may_be_old = self.workspace.resident and self.module_of_local in (None, self.module)
        world = seen if may_be_old and seen in self.worlds else self.words["world"]
        self.worlds, self.module_of_local = {world, self.words["world"]}, self.module
        return world

    def check_that_no_rule_ran_needlessly(self, expected):
        ran = (self.outside / "log").read_text().split()
        self.tally["rules"] += len(ran)
        for name in ("ruled", "extended"):
            if words := expected.get(f"//{name}:words"):
                state = (words, self.words["version"])
                assert name not in ran or state != self.ran_with.get(name), f"{name} ran for {state} again"
                self.ran_with[name] = state


def _name_in(label):
    return label[2:].partition(":")[0]
