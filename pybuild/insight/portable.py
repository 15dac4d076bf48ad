"""A record of every requested action that can be taken to another machine, and compared with one there."""

import gzip
import json
import zlib
from typing import Any, NamedTuple

from pybuild import __version__
from pybuild.api.action import Action, ReportAction, RunfilesAction
from pybuild.api.depset import Depset
from pybuild.api.file import File
from pybuild.errors import ExitCode, Location, UserError
from pybuild.execution.executor import actions_of
from pybuild.execution.keys import Ingredients
from pybuild.execution.options import Runner
from pybuild.host import history
from pybuild.insight.causes import Explanation, Subject, output_folder
from pybuild.insight.credentials import concealed
from pybuild.insight.differences import listing
from pybuild.insight.lineage import Lineage, relative
from pybuild.session import BuildResult, Session
from pybuild.store.content import token

# It rises when a field is removed or changes its meaning.
FORMAT_VERSION = 1


class Export(NamedTuple):
    file: str
    version: str
    subjects: list[Subject]
    actions: list[Ingredients]
    # The digests of declared headers, whether or not they were read.
    declared: dict[str, str]
    # For each identity of the host, a digest of each of its parts.
    hosts: dict[str, dict[str, str]]


def export(session: Session, result: BuildResult) -> dict[str, Any]:
    """An action that the build never reached is left out."""
    stopped = {
        s.action.path: s.ingredients
        for s in result.execution.steps
        if s.failed or s.runner is Runner.WOULD_RUN
    }
    actions = actions_of(result.analysis.everything)
    entries: list[dict[str, Any]] = []
    for path, action in sorted(actions.items()):
        record = session.executor.journal.record(path)
        reached = record and result.execution.finished(action)
        data = stopped.get(path) or (record.ingredients if record and reached else None)
        if data and not isinstance(action, ReportAction):
            ingredients = _portable(action, Ingredients.decode(concealed(data)), session.root)
            names = {"target": str(action.owner), "description": action.description, "output": path}
            entries.append(names | ingredients._asdict())
    headers = Depset(tuple(action.prunable for action in actions.values()), File).to_list()
    contents = {file.path: result.execution.content_of(file) for file in headers if not file.installation}
    declared = {path: token(content)[-16:] for path, content in contents.items() if content}
    identities = {entry["recipe"]["host"] for entry in entries if "host" in entry["recipe"]}
    return {
        "format_version": FORMAT_VERSION,
        "pybuild": __version__,
        "actions": entries,
        "declared": declared,
        "hosts": {
            each: history.parts_of(each, session.executor.host.memo_folder) for each in sorted(identities)
        },
    }


def _portable(action: Action, ingredients: Ingredients, workspace: str) -> Ingredients:
    """Only links have absolute paths, and no shared key holds those."""
    recipe = ingredients.recipe
    if isinstance(action, RunfilesAction):
        links = {name: relative(to, workspace) for name, to in recipe["links"].items()}
        recipe["links"] = {name: to for name, to in links.items() if not to.startswith("/")}
    elif isinstance(target := getattr(action, "target", None), File):
        recipe["target"] = target.path
    return ingredients


def read(path: str) -> Export:
    with open(path, "rb") as file:
        data = file.read()
    try:
        document = json.loads((gzip.decompress(data) if path.endswith(".gz") else data).decode("utf-8-sig"))
        if document["format_version"] != FORMAT_VERSION:
            raise ValueError(f"its format is {document['format_version']}, not {FORMAT_VERSION}")
        entries = document["actions"]
        subjects = [Subject(*(str(e[key]) for key in ("target", "description", "output"))) for e in entries]
        actions = [_checked(Ingredients(*(entry[name] for name in Ingredients._fields))) for entry in entries]
        for subject in subjects:
            output_folder(subject.output)
        hosts = {identity: dict(parts) for identity, parts in document.get("hosts", {}).items()}
        return Export(path, str(document["pybuild"]), subjects, actions, dict(document["declared"]), hosts)
    except (ValueError, LookupError, TypeError, AttributeError, OSError, EOFError, zlib.error) as error:
        problem = f"it lacks {error}" if isinstance(error, KeyError) else error
        hint = "write one with 'pybuild build --export_record=FILE'"
        raise UserError(
            f"this is no record of a build: {problem}", Location(path), hint, ExitCode.BAD_COMMAND_LINE
        ) from None


def _checked(ingredients: Ingredients) -> Ingredients:
    recipe = ingredients.recipe
    parts = [recipe.get(name, {}) for name in ("env", "files", "links", "substitutions")]
    tables = [ingredients.inputs, ingredients.toolchains, recipe["outputs"], *parts]
    texts = [
        *recipe.get("argv", ()),
        *(recipe.get(name, "") for name in ("content", "host")),
        *(x for t in tables for x in t.values()),
    ]
    if not recipe["outputs"] or not all(isinstance(text, str) for text in texts):
        raise ValueError("an action is malformed")
    return ingredients


def compare(first: Export, second: Export) -> Explanation:
    """Why each action of the second build could not use a result of the first."""
    others = {subject.output: action for subject, action in zip(first.subjects, first.actions, strict=True)}

    def host_changes(old: str, new: str) -> str:
        return history.differing_parts(first.hosts.get(old, {}), second.hosts.get(new, {}))

    explanation = Explanation(second.subjects, Lineage(second.actions, ""), host_changes)
    made_by_first = {(subject.owner, subject.description): subject.output for subject in first.subjects}

    def unexplained(path: str, maker: int | None) -> str | None:
        if maker is None:
            return f"{path} changed"
        if others.get(second.subjects[maker].output) != second.actions[maker]:
            return None
        return f"{second.subjects[maker].owner} is not deterministic: the same action gave another {path}"

    unread = {path for path, digest in second.declared.items() if first.declared.get(path, digest) != digest}
    unread -= {path for action in second.actions for path in action.inputs}
    for index, (subject, action) in enumerate(zip(second.subjects, second.actions, strict=True)):
        if "links" in action.recipe:
            continue
        if subject.output in others:
            explanation.compare(index, others[subject.output], unexplained)
        else:
            twin = made_by_first.get((subject.owner, subject.description))
            before, after = output_folder(twin or subject.output), output_folder(subject.output)
            moved = f"the configuration changed from {before} to {after}"
            explanation.blame(index, moved if before != after else f"not in {first.file}")
    if unread:
        text = "headers changed that no action read, which only a remote executor's own cache minds"
        explanation.roots[f"{text}: {listing(sorted(unread))}"] = {}
    if first.version != second.version:
        explanation.roots[f"pybuild changed from {first.version} to {second.version}"] = {}
    return explanation
