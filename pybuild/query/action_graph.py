"""`aquery --output=jsonproto`: the message ActionGraphContainer of Bazel's analysis_v2.proto, as JSON."""

import hashlib
import json
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from typing import Any

from pybuild.analysis.applications import Application
from pybuild.api.action import Action, SpawnAction, SymlinkAction, TemplateAction, WriteAction
from pybuild.api.args import Args, Expander
from pybuild.api.configuration import Configuration
from pybuild.api.depset import Depset
from pybuild.api.file import File
from pybuild.api.label import Label
from pybuild.api.rule import Rule
from pybuild.execution.keys import Recipe, recipe
from pybuild.query.actions import Included, Owned

Message = dict[str, Any]
_FIELDS = (
    "artifacts", "actions", "targets", "depSetOfFiles", "configuration", "aspectDescriptors", "ruleClasses",
    "pathFragments",
)  # fmt: skip


class ActionGraph:
    def __init__(self, name: Callable[[Label], str], expander: Expander, included: Included) -> None:
        self._name = name
        self._expander = expander
        self._included = included
        self._messages: dict[str, list[Message]] = {field: [] for field in _FIELDS}
        self._ids: dict[str, dict[Hashable, int]] = {field: {} for field in _FIELDS}

    def add(self, owned: Owned) -> None:
        action = owned.action
        made = recipe(action, self._expander)
        message = {
            "targetId": self._target(owned.rule),
            "aspectDescriptorIds": owned.aspect
            and list(map(self._aspect, (owned.aspect, *owned.aspect.sees))),
            "actionKey": hashlib.sha256(json.dumps([action.mnemonic, made]).encode()).hexdigest(),
            "mnemonic": action.mnemonic,
            "configurationId": self._configuration(owned.configuration),
            "discoversInputs": bool(action.prunable),
            "executionPlatform": owned.configuration["host_platform"],
            **self._of_its_kind(action, made),
        }
        if self._included.artifacts:
            message["inputDepSetIds"] = [
                self._set(each) for each in (action.required, action.prunable) if each
            ]
            message["outputIds"] = list(map(self._artifact, action.output_files))
            message["primaryOutputId"] = self._artifact(action.output_files[0])
        self._messages["actions"].append(_without_defaults(message))

    def lines(self) -> Iterator[str]:
        """Each message has a line, so that `grep` is of use."""
        fields = [
            f'  "{field}": [\n    ' + ",\n    ".join(map(json.dumps, messages)) + "\n  ]"
            for field, messages in self._messages.items()
            if messages
        ]
        yield from ("{", ",\n".join(fields), "}") if fields else ("{}",)

    def _of_its_kind(self, action: Action, made: Recipe) -> Message:
        match action:
            case SpawnAction():
                files = made.get("files", {}) if self._included.param_files else {}
                return {
                    "arguments": self._included.commandline and self._arguments(action),
                    "environmentVariables": _pairs(made["env"]),
                    "executionInfo": _pairs(dict.fromkeys(sorted(action.requirements), "")),
                    "paramFiles": [
                        {"execPath": path, "arguments": text.splitlines()} for path, text in files.items()
                    ],
                }
            case WriteAction():
                contents = self._included.file_write_contents and made["content"]
                return {"fileContents": contents, "isExecutable": action.executable}
            case TemplateAction():
                return {
                    "templateContent": _content(action.template),
                    "substitutions": _pairs(action.replacements),
                }
            case SymlinkAction(target=str(path)):
                return {"unresolvedSymlinkTarget": path}
        return {}

    def _arguments(self, action: SpawnAction) -> list[str]:
        """As in Bazel, what goes into a parameter file is spelled out."""
        parts = (
            part.expand(self._expander) if isinstance(part, Args) else [part] for part in action.arguments
        )
        return [word for words in parts for word in words]

    def _id(self, field: str, key: Hashable, **message: Any) -> int:
        """Ids count from 1, since 0 means none."""
        ids = self._ids[field]
        if key not in ids:
            ids[key] = len(ids) + 1
            self._messages[field].append(_without_defaults({"id": ids[key], **message}))
        return ids[key]

    def _target(self, rule: Rule) -> int:
        kind = self._id("ruleClasses", rule.kind.name, name=rule.kind.name)
        return self._id("targets", rule.label, label=self._name(rule.label), ruleClassId=kind)

    def _configuration(self, configuration: Configuration) -> int:
        return self._id(
            "configuration",
            configuration,
            mnemonic=configuration.short_id,
            platformName=configuration["cpu"],
            checksum=configuration.checksum,
            isTool=configuration.is_tool_configuration(),
        )

    def _aspect(self, application: Application) -> int:
        aspect, parameters, _ = application
        file = aspect.defined_in
        name = f"{file.starlark_str() if file and file.repo_name else file}%{aspect.name}"
        given = _pairs({key: str(value) for key, value in parameters})
        return self._id("aspectDescriptors", (aspect, parameters), name=name, parameters=given)

    def _artifact(self, file: File) -> int:
        return self._ids["artifacts"].get(file.path) or self._id(
            "artifacts", file.path, pathFragmentId=self._path(file.path), isTreeArtifact=file.is_directory
        )

    def _path(self, path: str) -> int:
        parent = 0
        for name in path.split("/"):
            parent = self._id("pathFragments", (parent, name), label=name, parentId=parent)
        return parent

    def _set(self, top: Depset) -> int:
        """Each comes after its parts. A chain of them may be longer than Python's stack."""
        ids = self._ids["depSetOfFiles"]
        pending = [top]
        while pending:
            if (files := pending.pop()) in ids:
                continue
            parts = [child for child in files.children if isinstance(child, Depset) and child]
            if missing := [part for part in parts if part not in ids]:
                pending += (files, *missing)
                continue
            direct = (self._artifact(child) for child in files.children if not isinstance(child, Depset))
            inner = _distinct(ids[part] for part in parts)
            self._id("depSetOfFiles", files, transitiveDepSetIds=inner, directArtifactIds=_distinct(direct))
        return ids[top]


def _without_defaults(message: Message) -> Message:
    return {name: value for name, value in message.items() if value}


def _distinct(ids: Iterable[int]) -> list[int]:
    return list(dict.fromkeys(ids))


def _pairs(values: Mapping[str, str]) -> list[Message]:
    return [_without_defaults({"key": key, "value": value}) for key, value in values.items()]


def _content(template: File) -> str:
    """A generated template has none before the build."""
    try:
        with open(template.origin, encoding="utf-8", errors="replace", newline="") as file:
            return file.read()
    except FileNotFoundError:
        return ""
