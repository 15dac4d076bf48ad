"""A walk of two clones that share only a remote cache, on two hosts that are sometimes alike.

A mounted folder stands for each host. Commands see either at the path of the first.
"""

import collections
import itertools
import os
import shutil

from guarantees.model.host import project
from guarantees.model.host.reference import Reference, files_in, is_deep, marks_in
from guarantees.model.walk import Clone, Walk, change
from harness import rewrite_in_disguise

from pybuild.store.removal import remove

APP, REPORT, TEST = "//h:app", "//h:report", "//h:test"
# A cache keeps only the last few lists of what such a command read, so only its latest result is sure.
_KEYED_BY_READS = ("CppCompile", "CppLink")


class _CloneOnAHost(Clone):
    def __init__(self, folder, host, tally):
        super().__init__(folder / "clone", folder / "home", tally)
        self.host = host
        self.env["PYBUILD_SANDBOX"] = "namespaces"
        # The state for which each kind of command last gave a result here.
        self.last = {}


class HostWalk(Walk):
    def __init__(self, scratch, random, tally, server):
        super().__init__(scratch, random, tally)
        self.remote_cache = f"{server.url}/{random.getrandbits(64):x}"
        self.hosts = [scratch / "sdk", scratch / "other_sdk"]
        self.sdk = self.hosts[0]
        # Steps are quicker than the seconds in which an image keeps its times.
        self.clock = itertools.count(1_700_000_000)
        self.clones = [
            _CloneOnAHost(scratch / f"machine{n}", host, tally) for n, host in enumerate(self.hosts)
        ]
        self.clone = self.clones[0]
        self.clone.resident = False
        # The states for which the remote cache is sure to have a result, by the kind of command.
        self.shared = collections.defaultdict(list)

        self.sources = {"h/test.sh": project.TEST.format(sdk=self.sdk).encode()}
        self.sources |= {f"h/last/{name}": project.content(name, 9) for name in project.INCLUDED}
        self.edit_program("flags")
        for number, version in enumerate(project.VERSIONS):
            for name in (project.TOOL, project.DATA, "lib/libsdk.a", "include/x.h"):
                self.put(self.sdk, f"{version}/{name}", number, next(self.clock))
        for name in project.BEHIND_LINKS:
            self.put(self.sdk, name, 2, next(self.clock))
        (self.sdk / "current").symlink_to(project.VERSIONS[0])
        self.install_one_image()

    def close(self):
        for clone in self.clones:
            clone.close()

    def some_hosts(self):
        return self.pick(self.hosts, self.hosts, [self.clone.host])

    def some_file(self):
        """Its name in a host. The targets that it could reach are asked for next."""
        version = self.pick(os.readlink(self.clone.host / "current"), self.pick(*project.VERSIONS))
        header, library = self.pick(*project.HEADERS), self.pick(*project.LIBRARIES)
        name, label = self.pick(
            (self.pick(f"first/{header}", f"{version}/include/{header}"), APP),
            (self.pick(f"first/{header}", f"{version}/include/{header}"), APP),
            (self.pick(*project.BEHIND_LINKS), APP),
            (self.pick(f"first/{library}", f"{version}/lib/{library}"), APP),
            (f"{version}/{self.pick(project.TOOL, project.DATA)}", self.pick(REPORT, REPORT, TEST)),
        )
        self.labels = [label]
        return name

    @staticmethod
    def put(host, name, number, time, by_rename=False):
        path = host / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.is_dir():
            path.rmdir()
        written = path.with_name("new") if by_rename else path
        written.write_bytes(project.content(name, number))
        written.chmod(0o755)
        os.utime(written, (time, time))
        if by_rename:
            written.rename(path)

    # The hosts

    @change(10)
    def write_a_host_file(self):
        name, number, time = self.some_file(), self.random.randrange(3), next(self.clock)
        by_rename = self.pick(False, True)
        for host in self.some_hosts():
            self.put(host, name, number, time, by_rename)

    @change(4)
    def edit_a_host_file_in_disguise(self):
        name = self.some_file()
        path = self.clone.host / name
        if not path.is_file():
            return
        if is_deep(name):
            # Only a machine that knew the file before can tell.
            self.check()
        number = b" %d>" % self.random.randrange(3)
        rewrite_in_disguise(path, project.MARKS.sub(lambda mark: mark[0][:-3] + number, path.read_bytes()))
        if is_deep(name):
            self.check(may_run=True)
            time = next(self.clock)
            os.utime(path, (time, time))

    @change(7)
    def remove_a_host_file_or_folder(self):
        """What the targets cannot do without comes back."""
        name, hosts = self.some_file(), self.some_hosts()
        is_needed = not (name.startswith("first/") or name.endswith((".h", ".so")))
        if not is_needed and self.pick(True, True, False):
            for host in hosts:
                remove(str(host / name))
            return
        if is_deep(name) or self.pick(True, False):
            name = os.path.dirname(name)
        path, aside = self.clone.host / name, self.scratch / "aside"
        if path.exists():
            path.rename(aside)
            self.check()
            aside.rename(path)

    @change(4)
    def put_a_link_or_a_folder_where_a_search_passes(self):
        name, is_link = self.pick(*project.LINKS), self.pick(True, True, False)
        # lld stops at a folder with a library's name.
        is_link |= name in project.LIBRARIES
        for host in self.some_hosts():
            remove(str(path := host / "first" / name))
            path.symlink_to(project.LINKS[name]) if is_link else path.mkdir()
        self.labels = [APP]

    @change(3)
    def point_the_link_elsewhere(self):
        version = self.pick(*project.VERSIONS)
        for host in self.some_hosts():
            (host / "next").symlink_to(version)
            (host / "next").rename(host / "current")

    @change(3)
    def swap_two_folders(self):
        name, aside = self.pick("", "include", "lib", "share/a"), self.scratch / "aside"
        for host in self.some_hosts():
            one, other = (host / version / name for version in project.VERSIONS)
            one.rename(aside)
            other.rename(one)
            aside.rename(other)

    @change(4)
    def install_one_image(self):
        """The other host becomes a copy of this clone's."""
        for name in filter(is_deep, files_in(self.clone.host)):
            time = next(self.clock)
            os.utime(self.clone.host / name, (time, time))
        (other,) = set(self.hosts) - {self.clone.host}
        shutil.rmtree(other, ignore_errors=True)
        shutil.copytree(self.clone.host, other, symlinks=True)

    # The workspace, which a clone brings up to date when it is used

    @change(6)
    def add_or_remove_a_header(self):
        name = self.pick(*project.HEADERS)
        path = f"{self.pick('h', 'h/local')}/{name}"
        present = [path for path in self.sources if path.endswith(".h") and not path.startswith("h/last/")]
        if self.random.randrange(4) < len(present):
            del self.sources[self.pick(*present)]
        else:
            self.sources[path] = project.content(name, self.pick(0, 1, 2))
        self.labels = [APP]

    @change(2)
    def edit_program(self, way=None):
        self.way = way or self.pick("flags", "flags", "flags", "flags", "flags and tag", "absolute")
        includes = self.pick(["x.h"], ["x.h", "sub/y.h"])
        if self.way == "absolute":
            includes[0] = f"{self.sdk}/current/include/x.h"
        self.sources["h/app.c"] = project.program(includes, probes=self.pick(False, True)).encode()
        self.sources["h/BUILD"] = project.build_file(self.sdk, self.way).encode()
        self.labels = [APP]

    def update_the_clone(self):
        root = self.clone.root
        present = {f"h/{name}": (root / "h" / name).read_bytes() for name in files_in(root / "h")}
        for name in present.keys() - self.sources.keys():
            (root / name).unlink()
        self.clone.write({name: data for name, data in self.sources.items() if present.get(name) != data})

    # The clones

    @change(12)
    def turn_to_the_other_clone(self):
        (self.clone,) = set(self.clones) - {self.clone}

    @change(4)
    def ask_for_other_targets(self):
        self.labels = self.pick([APP], [REPORT], [APP, REPORT], [TEST])

    @change(3)
    def move_to_another_machine(self):
        """Only namespaces can show a folder at another path."""
        places = [(self.sdk, "plain"), (self.sdk, "namespaces"), (self.hosts[1], "namespaces")]
        self.clone.host, sandbox = self.pick(*places)
        if sandbox != self.clone.env["PYBUILD_SANDBOX"]:
            self.clone.env["PYBUILD_SANDBOX"] = sandbox
            self.clone.restart()
        self.labels = self.pick([REPORT], [APP, REPORT])

    @change(2)
    def restart(self):
        self.clone.restart()
        self.clone.resident = self.pick(True, True, False)

    @change(2)
    def clean(self):
        self.clone.pybuild("clean")
        if self.pick(True, False):
            shutil.rmtree(self.clone.home / ".cache/pybuild/results", ignore_errors=True)
        self.clone.last.clear()

    # Checks

    def check(self, may_run=False):
        """With `may_run`, a command need not be shared, and its result need not serve the other clone."""
        self.update_the_clone()
        clone = self.clone
        reference = Reference(clone.root, clone.host, self.sdk, clone.env["PYBUILD_SANDBOX"], self.way)
        expected = self.answers(reference.expected)
        flags = [f"--sandbox_add_mount_pair={clone.host}:{self.sdk}", f"--remote_cache={self.remote_cache}"]
        if self.labels == [TEST]:
            result = clone.test(TEST, *flags, code=0 if expected else 3)
            self.tally.update(failed_tests=bool(result.code))
        else:
            result, outputs = self.build(clone, expected, *flags)
            found = {label: self.marks_of(paths[0]) for label, paths in outputs.items()}
            assert found == expected, f"{result.err}\nexpected {expected}\nfound    {found}"
            if clone.resident:
                self.check_that_a_repeat_runs_nothing(clone, result, *flags)
        assert "WARNING: the remote cache" not in result.err
        self.tally["remote_hits"] += sum(entry["runner"] == "remote cache hit" for entry in result.log)
        if result.code or may_run:
            clone.last.clear()
            for kind in _KEYED_BY_READS:
                self.shared[kind].clear()
        else:
            self.check_that_equal_states_share(result, reference.states)

    @staticmethod
    def marks_of(path):
        """The library's comes last, wherever the linker put it."""
        return sorted(marks_in(path.read_bytes()), key=lambda mark: mark.startswith("<libsdk"))

    def check_that_equal_states_share(self, result, states):
        ran = {entry["mnemonic"] for entry in result.actions}
        assert ran <= states.keys()
        for kind, state in states.items():
            if state == self.clone.last.get(kind) or state in self.shared[kind]:
                assert kind not in ran, f"{kind} ran, though nothing that it rests on is new\n{result.err}"
                self.tally["shared_results"] += state != self.clone.last.get(kind)
            elif kind in ran and kind in _KEYED_BY_READS:
                self.shared[kind] = [state]
            elif kind in ran:
                self.shared[kind].append(state)
            self.clone.last[kind] = state
