"""The events of the requested targets: configured, and then completed, skipped or failed."""

from collections.abc import Collection, Sequence

from pybuild.api.action import Action
from pybuild.api.configuration import Configuration
from pybuild.api.context import make_variables
from pybuild.api.depset import Depset
from pybuild.api.label import Label
from pybuild.errors import UserError
from pybuild.execution.graph import CLEAN, Graph, Node
from pybuild.execution.summary import Execution
from pybuild.insight.build_events import tests
from pybuild.insight.build_events.files import NamedSets
from pybuild.insight.build_events.outline import Outlined, Requested
from pybuild.insight.build_events.writer import Map, Message, Writer, duration, int64
from pybuild.insight.credentials import Secrets
from pybuild.testing.results import Run, Status, TestResult


def label_text(label: Label) -> str:
    return label.starlark_str() if label.repo_name else str(label)


def configuration_id(configuration: Configuration | None) -> Message:
    return {"id": configuration.checksum if configuration else "none"}


class Targets:
    """Of one analysis. A build that starts over has another, which adds only what is new."""

    def __init__(
        self,
        outline: Outlined,
        writer: Writer,
        secrets: Secrets,
        graph: Graph,
        sets: NamedSets,
        test_events: tests.Tests,
    ) -> None:
        self._outline = outline
        self._writer = writer
        self._secrets = secrets
        self._graph = graph
        self._sets = sets
        self._tests = test_events
        self._configurations: dict[Configuration | None, Message] = {}
        # Those that are yet to be completed.
        self._pending = dict.fromkeys(each for each in outline.requested if not each.incompatible)
        self._of_run = {run.path: each for each in outline.requested for run in each.runs}
        self._ran: dict[str, Run] = {}

    def post_analysis(self, pattern_id: Message, keep_going: bool) -> None:
        outline, writer = self._outline, self._writer
        if outline.bad_patterns and not keep_going:
            errors = next(iter(outline.bad_patterns.values()))
            writer.abort(pattern_id, "LOADING_FAILURE", self._described(errors[:1]))
            return
        variants: dict[Label, list[Requested]] = {}
        for each in outline.requested:
            variants.setdefault(each.label, []).append(each)
        broken: dict[Label, dict[Configuration, UserError]] = {}
        for label, configuration, error in outline.broken:
            broken.setdefault(label, {})[configuration] = error
        skipped = {text: {"patternSkipped": {"pattern": [text]}} for text in outline.bad_patterns}
        suites = [
            {"suiteLabel": label_text(suite), "testLabels": [*map(label_text, members)]}
            for suite, members in outline.tests_of_suites.items()
        ]
        children = [*map(_configured_id, (*variants, *broken, *outline.untried)), *skipped.values()]
        writer.post(pattern_id, children, expanded={"testSuiteExpansions": suites})
        for text, errors in outline.bad_patterns.items():
            writer.abort(skipped[text], "LOADING_FAILURE", self._described(errors))
        self._configuration(outline.configuration)
        for label, found in variants.items():
            self._post_configured(found, broken.pop(label, {}))
        for label, failures in broken.items():
            writer.abort(_configured_id(label), "ANALYSIS_FAILURE", self._described(failures.values()))

    def post_made(self) -> None:
        """Completes those that the build has made so far."""
        for each in [each for each in self._pending if self._is_made(each.files)]:
            self._post_success(each)

    def post_run(self, run: Run) -> None:
        """A result waits until its target is complete."""
        self._ran[run.action.path] = run
        if each := self._of_run.get(run.action.path):
            if each not in self._pending:
                self._tests.post_run(self._id(each), run)
            elif self._is_made(each.files):
                self._post_success(each)

    def post_outcome(
        self, execution: Execution, failures: dict[Action, tuple[Message, Message]], results: list[TestResult]
    ) -> None:
        """`failures` has the id of each failed action's event, and its failure's detail."""
        causes = _root_causes(execution, {self._graph.nodes.get(each.files) for each in self._pending})
        for each in list(self._pending):
            node = self._graph.nodes.get(each.files)
            if node not in execution.unfinished:
                self._post_success(each)
            elif node in causes:
                self._post_failure(each, [cause.subject for cause in causes[node]], failures)
        by_test: dict[object, TestResult] = {(each.label, each.configuration): each for each in results}
        for each in self._outline.requested:
            if not (result := each.runs and by_test.get((each.runs[0].owner, each.configuration))):
                continue
            for run in result.runs:
                self._tests.post_run(self._id(each), run)
            # As in Bazel, a test that could not be built has only its target's event.
            if result.status is not Status.NO_STATUS and (result.runs or each not in self._pending):
                self._tests.post_summary(self._id(each), result.status, result.runs)

    def post_interrupted(self) -> None:
        """What was done before the build was cut short."""
        self.post_made()
        for each in self._outline.requested:
            runs = [self._ran[run.path] for run in each.runs if run.path in self._ran]
            if runs and len(runs) == len(each.runs) and each not in self._pending:
                worst = max((run.status for run in runs), key=lambda status: status.severity)
                self._tests.post_summary(self._id(each), worst, runs)

    def configuration_of(self, action: Action) -> Message:
        """An action does not know its own, but its outputs' folder tells."""
        root = action.output_files[0].root_path
        known = (found for c, found in self._configurations.items() if c and c.bin_dir == root)
        return next(known, {})

    def _id(self, each: Requested) -> Message:
        return {"label": label_text(each.label), "configuration": self._configuration(each.configuration)}

    def _configuration(self, configuration: Configuration | None) -> Message:
        """Its id. It is posted when it is first named."""
        if configuration not in self._configurations:
            found = self._configurations[configuration] = configuration_id(configuration)
            payload = configuration and {
                "mnemonic": configuration.short_id + configuration.target_folder,
                "platformName": configuration["cpu"],
                "cpu": configuration["cpu"],
                "makeVariable": Map(self._secrets.masked_variables(make_variables(configuration))),
                "isTool": configuration.is_tool_configuration(),
            }
            self._writer.post({"configuration": found}, configuration=payload or {})
        return self._configurations[configuration]

    def _post_configured(self, found: list[Requested], broken: dict[Configuration, UserError]) -> None:
        """With several typed targets, it may have failed for some of them."""
        first, label = found[0], label_text(found[0].label)
        failed = [
            ({"targetCompleted": {"label": label, "configuration": self._configuration(where)}}, error)
            for where, error in broken.items()
        ]
        children = [{"targetCompleted": self._id(each)} for each in found] + [child for child, _ in failed]
        payload = {"targetKind": first.kind, "testSize": first.test_size.upper(), "tag": first.tags}
        self._writer.post(_configured_id(first.label), children, configured=payload)
        for child, error in failed:
            self._writer.abort(child, "ANALYSIS_FAILURE", self._described([error]))
        for each in found:
            if each.incompatible:
                description = f"Target {label} build was skipped: {each.incompatible}"
                self._writer.abort({"targetCompleted": self._id(each)}, "SKIPPED", description)

    def _is_made(self, files: Depset) -> bool:
        node = self._graph.nodes.get(files)
        return not files or (node is not None and node.state is CLEAN)

    def _completed(self, each: Requested, groups: dict[str, Depset]) -> Message:
        return {
            "outputGroup": [
                {"name": n, "fileSets": [self._sets.posted(files)]} for n, files in groups.items()
            ],
            "tag": each.built_tags,
        }

    def _post_success(self, each: Requested) -> None:
        del self._pending[each]
        target, payload = self._id(each), {"success": True} | self._completed(each, each.groups)
        if timeout := each.runs and each.runs[0].timeout:
            payload |= {"testTimeout": duration(timeout), "testTimeoutSeconds": int64(int(timeout))}
        self._writer.post(
            {"targetCompleted": target}, tests.announced_by(target, each.runs), completed=payload
        )
        for run in (self._ran[run.path] for run in each.runs if run.path in self._ran):
            self._tests.post_run(target, run)

    def _post_failure(
        self, each: Requested, causes: Sequence[object], failures: dict[Action, tuple[Message, Message]]
    ) -> None:
        actions = [failures[cause] for cause in causes if isinstance(cause, Action) and cause in failures]
        made = {name: files for name, files in each.groups.items() if self._is_made(files)}
        detail = actions[0][1] if actions else {"message": f"cannot read {causes[0]}"}
        payload = self._completed(each, made) | {"failureDetail": detail}
        self._writer.post({"targetCompleted": self._id(each)}, [id for id, _ in actions], completed=payload)

    def _described(self, errors: Collection[UserError]) -> str:
        return self._secrets.masked("\n".join(dict.fromkeys(map(str, errors))))


def _configured_id(label: Label) -> Message:
    return {"targetConfigured": {"label": label_text(label)}}


def _root_causes(execution: Execution, wanted: set[Node | None]) -> dict[Node, list[Node]]:
    """The failed nodes that each of the wanted ones needs."""
    readers: dict[Node, list[Node]] = {}
    for node in execution.unfinished:
        for source in node.inputs:
            readers.setdefault(source, []).append(node)
    causes: dict[Node, list[Node]] = {}
    for failed in execution.failed:
        pending, seen = [failed], {failed}
        for node in pending:
            if node in wanted:
                causes.setdefault(node, []).append(failed)
            pending += (reader for reader in readers.get(node, ()) if reader not in seen)
            seen.update(readers.get(node, ()))
    return causes
