"""CMake's targets, from its File API: what each makes, and what it needs in order to run."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any, NamedTuple

from places import BUILD, PROBE, inside, unique_label, work
from steps import Node, Steps
from usage import Probes, place_of

API = f"{BUILD}/.cmake/api/v1"
_SHARED = "SHARED_LIBRARY"


class Target(NamedTuple):
    name: str
    type: str
    # From the work folder.
    artifacts: list[str]
    module_sources: list[str]


class Model(NamedTuple):
    targets: list[Target]
    # The source folder of each build folder.
    folders: dict[str, str]


def read_model() -> Model:
    def reply(name: str) -> Any:
        return json.loads(Path(work(), API, "reply", name).read_text(errors="surrogateescape"))

    (index,) = Path(work(), API, "reply").glob("index-*.json")
    model = reply(reply(index.name)["reply"]["codemodel-v2"]["jsonFile"])
    source, (configuration,) = model["paths"]["source"], model["configurations"]
    targets = []
    for each in (reply(listed["jsonFile"]) for listed in configuration["targets"]):
        sets = [
            index for index, files in enumerate(each.get("fileSets", ())) if files["type"] == "CXX_MODULES"
        ]
        modules = [file["path"] for file in each.get("sources", ()) if file.get("fileSetIndex") in sets]
        artifacts = [inside(file["path"]) for file in each.get("artifacts", ())]
        sources = [inside(os.path.join(source, path)) for path in modules]
        targets.append(Target(each["name"], each["type"], artifacts, sources))
    folders = {
        inside(d["build"]): inside(os.path.join(source, d["source"])) for d in configuration["directories"]
    }
    return Model([target for target in targets if not target.name.startswith(PROBE)], folders)


class Targets:
    """`described` is by label, and `artifacts` by the path at which each is given to other rules."""

    def __init__(self, steps: Steps, targets: list[Target], taken: set[str]) -> None:
        """So far only the default targets have steps."""
        self._steps, self._taken = steps, taken
        self.described: dict[str, dict[str, Any]] = {}
        self.artifacts: dict[str, dict[str, Any]] = {}
        # A shared library has several names, and is given under the one that the loader asks for.
        self._given_as: dict[str, str] = {}
        commands = {target.name: steps.commands_for(inside(target.name)) for target in targets}
        is_default = {
            name: bool(nodes) and all(map(steps.has_step, nodes)) for name, nodes in commands.items()
        }
        for target in targets:
            self._add_artifacts(target)
        probes, labels = Probes(steps), {}
        for target in targets:
            labels[target.name] = self._add(target.name, self._describe(target, commands[target.name]))
            self.described[labels[target.name]]["default"] = is_default[target.name]
        for name in probes.libraries:
            label = labels.get(name) or self._add(name, {"files": [], "after": [], "default": False})
            self.described[label] |= {"kind": "library", "usage": self._usage(probes, name)}
        for name, path in probes.programs.items():
            self._add(name, {"kind": "imported program", "place": place_of(path), "default": False})

    def _add(self, name: str, description: dict[str, Any]) -> str:
        short = name.rpartition("::")[2]
        label = unique_label(name.replace("::", "_") if short in self._taken else short, self._taken, "_")
        self.described[label] = description
        return label

    def _add_artifacts(self, target: Target) -> None:
        for path in target.artifacts if target.type != "OBJECT_LIBRARY" else ():
            if path.startswith("/") or path not in self._steps.makers:
                continue
            maker, names = self._steps.makers[path], [path]
            if maker.edge.rule.startswith("CMAKE_SYMLINK"):
                names = [*maker.outputs, *maker.inputs]
                maker = self._steps.makers[maker.inputs[0]]
            soname = maker.edge.variables.get("SONAME") if target.type == _SHARED else None
            given = next((name for name in names if os.path.basename(name) == soname), path)
            self._given_as |= dict.fromkeys(names, given)
            self.artifacts[given] = {
                "after": self._steps.numbers(names),
                "other_names": [name for name in names if name != given] if target.type == _SHARED else [],
                "shared": target.type == _SHARED,
            }

    def _describe(self, target: Target, commands: list[Node]) -> dict[str, Any]:
        files = [self._given_as[path] for path in target.artifacts if path in self._given_as]
        description = {"kind": "files", "files": files, "after": self._steps.numbers([inside(target.name)])}
        if target.type == "EXECUTABLE" and files:
            return description | {"kind": "program", "loads": self._loaded_by(files)}
        if target.type == "UTILITY":
            made = [path for node in commands for path in node.outputs]
            outputs = [path for path in made if not path.startswith("/") and "/CMakeFiles/" not in path]
            return description | {"kind": "custom", "outputs": outputs}
        return description

    def _usage(self, probes: Probes, name: str) -> dict[str, Any]:
        usage = probes.usage(name)
        for place in usage["link"]:
            if place[0] == "work":
                place[1] = self._given_as.get(place[1], place[1])
                after = self._steps.numbers([place[1]])
                self.artifacts.setdefault(
                    place[1], {"after": after, "other_names": [], "shared": ".so" in place[1]}
                )
        linked = [path for kind, path in usage["link"] if kind == "work"]
        # A shared library's private dependencies are loaded too.
        usage["link"] += (["work", path] for path in self._loaded_by(linked) if path not in linked)
        return usage

    def _loaded_by(self, files: list[str]) -> list[str]:
        """The project's shared libraries that these link, however indirectly."""
        pending, seen = list(files), set(files)
        for path in pending:
            node = self._steps.makers.get(path)
            for each in (each for each in node.inputs if each not in seen) if node else ():
                if each in self._given_as and self.artifacts[self._given_as[each]]["shared"]:
                    seen.add(each)
                    pending.append(each)
        return [
            path
            for path in dict.fromkeys(self._given_as[each] for each in pending[len(files) :])
            if path not in files
        ]
