"""What a right build gives on one host, and what each result rests on, worked out without pybuild."""

import os
import re
from pathlib import Path

from guarantees.model.host import project
from guarantees.model.walk import Failure

# The manual promises to know a file by its content down to this many folders, and by its time below.
_NEAR_THE_TOP = 2


def is_deep(name):
    return name.count("/") > _NEAR_THE_TOP


def files_in(folder):
    """Their names. A link counts as a file."""
    paths = (path for path in folder.rglob("*") if path.is_symlink() or path.is_file())
    return sorted(str(path.relative_to(folder)) for path in paths)


def marks_in(data):
    return [mark.decode() for mark in project.MARKS.findall(data)]


class Reference:
    def __init__(self, root, host, sdk, sandbox, way):
        """Commands see the folder `host` at the path `sdk`."""
        self.root, self.host, self.sdk, self.sandbox, self.way = root, host, str(sdk), sandbox, way
        # For each kind of command: what its result may rest on. While that is equal, so is the result.
        self.states = {}

    def expected(self, label):
        """The marks in the target's output."""
        return getattr(self, f"_{label.partition(':')[2]}")()

    def _app(self):
        marks, read = [], {}
        self._preprocess("h/app.c", marks, read)
        names = {name for text in read.values() for name in re.findall(r'([\w.]+\.h)"', text)}
        machine = None if self.way == "flags" else self._machine()
        compiled = self.states["CppCompile"] = (self.way, read, self._could_be_found(names), machine)

        folders = [folder.format(sdk=self.sdk) for folder in project.LIBRARY_FOLDERS]
        libraries = self._existing(f"{each}/libsdk{end}" for each in folders for end in (".so", ".a"))
        if not libraries:
            raise Failure
        library = self._real(libraries[0]).read_bytes()
        self.states["CppLink"] = (compiled, libraries, library)
        return marks + [mark for mark in marks_in(library) if os.path.basename(libraries[0]) in mark]

    def _report(self):
        self.states["Genrule"] = self._machine()
        return self._run_tool() + (["<namespaces 1>"] if self.sandbox == "namespaces" else [])

    def _test(self):
        self.states["TestRunner"] = self._machine()
        if any(mark.endswith(" 2>") for mark in self._run_tool()):
            raise Failure

    def _run_tool(self):
        paths = [self.host / "current" / name for name in (project.TOOL, project.DATA)]
        if not all(map(Path.is_file, paths)):
            raise Failure
        return [mark for path in paths for mark in marks_in(path.read_bytes())]

    def _preprocess(self, path, marks, read):
        read[path] = self._real(path).read_text()
        skips = False
        for line in read[path].splitlines():
            if asked := re.fullmatch(r'#if __has_include\("(.*)"\)', line):
                found = self._find(asked[1], path)
                skips = not found
                # The compiler opens it, and lists it among what it read.
                read.update((each, self._real(each).read_text()) for each in found[:1])
            elif line == "#endif":
                skips = False
            elif included := re.fullmatch(r'#include "(.*)"', line):
                if not (found := self._find(included[1], path)):
                    raise Failure
                self._preprocess(found[0], marks, read)
            elif not skips:
                marks += marks_in(line.encode())

    def _find(self, name, includer):
        folders = [os.path.dirname(includer), *self._include_folders()]
        return self._existing(os.path.join(folder, name) for folder in folders)

    def _include_folders(self):
        folders = (each for each in project.INCLUDE_FOLDERS if self.way != "absolute" or "{sdk}" not in each)
        return [folder.format(sdk=self.sdk) for folder in folders]

    def _could_be_found(self, names):
        """All that has one of those names below a folder that is searched, and whether it is a file."""
        return {
            (top, path.relative_to(self._real(top)), path.is_file())
            for top in ("h", *self._include_folders())
            for pattern in ("*", "*/*", "*/*/*")
            for path in self._real(top).glob(pattern)
            if path.name in names and path.exists()
        }

    def _existing(self, paths):
        return [path for path in paths if self._real(path).is_file()]

    def _real(self, path):
        return self.host / Path(path).relative_to(self.sdk) if path.startswith("/") else self.root / path

    def _machine(self):
        # An empty folder counts too.
        found = {str(path.relative_to(self.host)): None for path in self.host.rglob("*")}
        for name in files_in(self.host):
            path = self.host / name
            content = os.readlink(path) if path.is_symlink() else path.read_bytes()
            found[name] = (content, is_deep(name) and path.lstat().st_mtime)
        return self.sandbox, found
