"""How a build treats a test: it may fail, is retried, and is reused only if it passed at once."""

import contextlib
import hashlib
import os
from dataclasses import dataclass, field

from pybuild.api.action import Action, TestAction
from pybuild.events import Events
from pybuild.execution.command import Command, Outcome
from pybuild.execution.executor import Executor
from pybuild.execution.handler import Handler, Handling, shown_log
from pybuild.execution.internal import write_file
from pybuild.execution.strategies import Strategy
from pybuild.store.content import Tree, blob_of_bytes
from pybuild.store.removal import remove
from pybuild.testing import logs
from pybuild.testing.conditions import with_conditions
from pybuild.testing.results import Ending, Run, Status

# These tell the runs of `--runs_per_test` apart. When one run fails, the test has failed.
_RUN_VARIABLES = ("TEST_RUN_NUMBER", "TEST_RANDOM_SEED")


@dataclass
class TestHandler(Handler):
    """Lives for one command."""

    executor: Executor
    # The folder with an empty file for each identity whose latest run on this machine did not pass.
    # It is in the user's cache, so that it outlasts `clean`, and an edit and its undoing.
    failures: str
    events: Events
    _failed_now: set[str] = field(default_factory=set)
    # Of the tests that this command has run, by their actions' paths.
    _endings: dict[str, Ending] = field(default_factory=dict)

    def identity(self, command: Command) -> str:
        """Covers all that a test's key does, but for the number of the run."""
        action, recipe = command.action, command.recipe
        if not isinstance(action, TestAction):
            return super().identity(command)
        folder = "/" + action.output_files[0].basename
        same_in_every_run = recipe | {
            "argv": [word for word in recipe["argv"] if not word.endswith(folder)],
            "env": {name: value for name, value in recipe["env"].items() if name not in _RUN_VARIABLES},
            "outputs": None,
        }
        return hashlib.sha256(ascii((same_in_every_run, command.key.inputs_digest)).encode()).hexdigest()

    def may_reuse(self, action: Action, identity: str) -> bool:
        if isinstance(action, TestAction) and (
            action.always_run or os.access(f"{self.failures}/{identity}", os.F_OK)
        ):
            return False
        return super().may_reuse(action, identity)

    def run(self, command: Command, strategy: Strategy) -> Handling:
        action = command.action
        if not isinstance(action, TestAction):
            return (yield from super().run(command, strategy))
        earlier: tuple[bytes, ...] = ()
        while True:
            result = yield from strategy.run(command)
            ending = Ending(result.exit_code, result.timed_out, result.seconds, failed_attempts=earlier)
            passed = ending.status is Status.PASSED
            # At once, since the build may stop during the next attempt.
            self._remember(self.identity(command), passed)
            if not ending.status.is_failure or len(earlier) + 1 >= action.attempts:
                break
            earlier += (result.log,)
        self._endings[action.path] = ending
        command.step.tolerated = ending.status.is_failure
        return with_conditions(result, command), passed

    def keep(self, command: Command, outcome: Outcome) -> Outcome:
        """A test's log becomes an output of it."""
        action, result = command.action, outcome.result
        if not isinstance(action, TestAction):
            return super().keep(command, outcome)
        folder, log = (file.path for file in action.output_files)
        if command.dry_run:
            blob = blob_of_bytes(shown_log(result.log, command), executable=True)
        else:
            blob = write_file(f"{command.exec_root}/{log}", shown_log(result.log, command))
            if folder not in result.outputs:
                remove(f"{command.exec_root}/{folder}")
        outputs = {folder: result.outputs.get(folder, Tree(())), log: blob}
        ending = self._endings.pop(action.path, None)
        if ending and command.step.runner.ran_command:
            ending = self._endings[action.path] = ending._replace(outputs=tuple(outputs.values()))
            # At once, so that Ctrl-C loses no log.
            run = Run(action, ending, command.exec_root)
            logs.publish_run(run)
            self.events.test_ran(run)
        return outcome._replace(result=result._replace(outputs=outputs))

    def run_of(self, action: TestAction) -> Run | None:
        """For an action that the build has finished."""
        ending = self._endings.get(action.path)
        if ending is None and (kept := self.executor.reusable_result(action)):
            ending = Ending(seconds=kept.seconds, cached=True, outputs=tuple(kept.outputs.values()))
        return ending and Run(action, ending, self.local.exec_root)

    def _remember(self, identity: str, passed: bool) -> None:
        if not passed:
            self._failed_now.add(identity)
            os.makedirs(self.failures, exist_ok=True)
            with contextlib.suppress(FileExistsError), open(f"{self.failures}/{identity}", "xb"):
                pass
        elif identity not in self._failed_now:
            with contextlib.suppress(FileNotFoundError):
                os.unlink(f"{self.failures}/{identity}")
