"""The events that tell of a command line, without the secrets in it."""

import shlex
from typing import NamedTuple

from pybuild.insight.build_events.writer import Message
from pybuild.insight.credentials import Secrets


class Words(NamedTuple):
    flags: list[str]
    # Patterns; or a label, and its program's arguments.
    others: list[str]

    def last(self, name: str) -> str:
        """The value of a flag."""
        pairs = (flag.partition("=") for flag in reversed(self.flags))
        return next((value for flag, _, value in pairs if flag == f"--{name}"), "")


class CommandLine(NamedTuple):
    command: str
    typed: Words
    # With those of the rc files.
    all: Words

    def without(self, secrets: Secrets) -> "CommandLine":
        def safe(words: Words) -> Words:
            # As in Bazel, a program's arguments are not shown.
            others = words.others[:1] + ["REDACTED"] * len(words.others[1:])
            shown = others if self.command == "run" else words.others
            return Words(secrets.masked_words(words.flags), [*map(secrets.masked, shown)])

        return CommandLine(self.command, safe(self.typed), safe(self.all))

    @property
    def description(self) -> str:
        return shlex.join(self.all.flags)

    def events(self) -> list[tuple[Message, Message]]:
        """Each id, with its payload."""
        unstructured = {"args": [self.command, *self.typed.flags, *self.typed.others]}
        parsed = {"cmdLine": self.all.flags, "explicitCmdLine": self.typed.flags}
        return [
            ({"unstructuredCommandLine": {}}, {"unstructuredCommandLine": unstructured}),
            ({"optionsParsed": {}}, {"optionsParsed": parsed}),
            self._structured("original", self.typed),
            self._structured("canonical", self.all),
        ]

    def _structured(self, label: str, words: Words) -> tuple[Message, Message]:
        sections = [
            {"sectionLabel": "executable", "chunkList": {"chunk": ["pybuild"]}},
            {"sectionLabel": "startup options", "optionList": {}},
            {"sectionLabel": "command", "chunkList": {"chunk": [self.command]}},
            {"sectionLabel": "command options", "optionList": {"option": [*map(_option, words.flags)]}},
            {"sectionLabel": "residual", "chunkList": {"chunk": words.others}},
        ]
        return (
            {"structuredCommandLine": {"commandLineLabel": label}},
            {"structuredCommandLine": {"commandLineLabel": label, "sections": sections}},
        )


def _option(flag: str) -> Message:
    name, equals, value = flag.lstrip("-").partition("=")
    if not equals:
        name, value = name.removeprefix("no"), "0" if name.startswith("no") else "1"
    return {"combinedForm": flag, "optionName": name, "optionValue": value}
