"""What a right build of the project gives, worked out from its files without pybuild."""

import re

from guarantees.model.walk import Failure
from guarantees.model.workspace.project import FOLDERS


class Reference:
    def __init__(self, root, packages, tool_versions, options):
        self.root, self.packages, self.tool_versions, self.options = root, packages, tool_versions, options

    def expected(self, label):
        """Text by the output's name; for a compiled library, the sorted marks in it."""
        package, name = label.removeprefix("//").split(":")
        return getattr(self, f"_{name}")(package)

    def _glob(self, package, ending):
        own = [f for f in FOLDERS if f == package or (f.startswith(f"{package}/") and f not in self.packages)]
        paths = (path for folder in own for path in (self.root / folder).glob(f"*{ending}"))
        return sorted(str(path.relative_to(self.root)) for path in paths if path.is_file())

    def _with_deps(self, package):
        return [package, "q"] if self.packages[package]["linked"] else [package]

    def _note(self, style):
        return style + (" opencl" if self.options["target"] else "")

    def _objects(self, package):
        headers = {path for each in self._with_deps(package) for path in self._glob(each, ".h")}
        objects = {}
        for path in self._glob(package, ".c"):
            text = "{banner} {compiler}\n".format(**self.tool_versions)
            for line in (self.root / path).read_text().splitlines():
                if line.startswith("MARK"):
                    text += line + "\n"
                elif included := re.fullmatch(r'#include "(.\.h)"', line):
                    found = [
                        f"{f}/{included[1]}" for f in ("p/sub", "p", "q") if f"{f}/{included[1]}" in headers
                    ]
                    text += (self.root / found[0]).read_text() if found else ""
            objects[path.replace("/", "_") + ".o"] = text
        return dict(sorted(objects.items()))

    def _lib(self, package):
        objects = self._objects(package)
        lines = [self.tool_versions["rules"], self._note(self.options["style"]), *objects]
        return {"lib.link": "\n".join(lines) + "\n"} | {
            f"lib.dir/{name}": text for name, text in objects.items()
        }

    def _joined(self, package):
        settings, objects = self.packages[package], "".join(self._objects(package).values())
        if settings["cmd"] == "picky" and "(two)" in objects:
            raise Failure
        text = {"objects": objects, "style": self.options["style"] + "\n", "picky": "fine\n"}[settings["cmd"]]
        return {settings["out"].rpartition("/")[2]: text}

    def _summary(self, package):
        lines = [
            " ".join([self._note(style), *self._glob(each, ".h")]) + "\n"
            for style in (self.options["style"], self.packages[package]["style"])
            for each in reversed(self._with_deps(package))
        ]
        return {"summary.txt": "".join(lines)}

    def _c(self, package):
        flags = [self.options["copt"], *self.packages[package]["copts"]]
        folders = self._with_deps(package)
        return sorted(
            mark for path in self._glob(package, ".c") for mark in self._marks(path, folders, flags, "c")
        )

    def _cl(self, package):
        settings = self.packages[package]
        flags = [self.options["copt"], *settings["copts"]]
        language = "120" if settings["cl_copts"] else "200"
        return sorted(self._marks(f"{package}/kernel.cl", [package], flags, language))

    def _marks(self, main, folders, flags, language):
        value = "1" if "-DV=1" in flags else "0"
        words, embedded, seen = [], [], set()

        def read(path):
            for line in (self.root / path).read_text().splitlines():
                if line.startswith("#error"):
                    raise Failure
                if line == "EMBED" and language == "c":
                    embedded.append((self.root / "data/data.h").read_text())
                elif marked := re.fullmatch(r"MARK\((\w+)\)", line):
                    words.append(marked[1])
                elif included := re.fullmatch(r'#include "(.\.h)"', line):
                    places = [f"{folder}/{included[1]}" for folder in (path.rpartition("/")[0], *folders)]
                    found = next((place for place in places if (self.root / place).is_file()), None)
                    if found and (identity := (self.root / found).stat().st_ino) not in seen:
                        seen.add(identity)
                        # clang knows a file by the first name that it read it under.
                        read(main if identity == (self.root / main).stat().st_ino else found)

        read(main)
        return {*(f"mark_{n}_{word}_{value}_{language}_" for n, word in enumerate(words)), *embedded}
