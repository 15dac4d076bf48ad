"""Gets the result of one command: from a cache, from a remote worker, or by running it here."""

import contextlib
import os
import time
from collections.abc import Generator
from dataclasses import dataclass
from typing import Any, NamedTuple

from pybuild.api.action import SpawnAction, TestAction
from pybuild.api.file import Shape
from pybuild.errors import UserError
from pybuild.events import Events
from pybuild.execution import failures
from pybuild.execution.depfile import inputs_named, parse_depfile
from pybuild.execution.inputs import Inputs
from pybuild.execution.internal import as_executable, write_file
from pybuild.execution.keys import Recipe, SharedKey
from pybuild.execution.options import ExecutionOptions, Runner, Step, TestRun
from pybuild.execution.remote_access import RemoteAccess
from pybuild.execution.runners import Runners, devices, resources
from pybuild.execution.scheduler import Job
from pybuild.execution.spawn import Input, Spawn, SpawnResult
from pybuild.store.content import ActionResult, Link, Tree
from pybuild.store.disk_cache import DiskCache
from pybuild.store.materialize import blobs_in, remove

SKIPPED_EXIT_CODE = 77
# Gives such an action a remote key of its own. It never runs remotely, so no worker must match this.
_UNSANDBOXED = (("pybuild-sandbox", "off"),)


class Outcome(NamedTuple):
    result: ActionResult
    # The prunable inputs that were used; None for all.
    used: tuple[str, ...] | None
    # The outputs that are only remote.
    absent: frozenset[str] = frozenset()
    # False for a test that did not pass at its first attempt.
    reusable: bool = True


@dataclass(slots=True)
class Commands:
    options: ExecutionOptions
    runners: Runners
    cache: DiskCache | None
    remote: RemoteAccess
    events: Events

    def obtain(
        self, step: Step, recipe: Recipe, inputs: Inputs, key: SharedKey, fresh: bool
    ) -> Generator[Job, Any, Outcome | None]:
        """`fresh` passes over the caches. None is for a dry run, in which the command would have run."""
        action = step.action
        assert isinstance(action, SpawnAction)
        exec_root = self.runners.exec_root
        cache = self.cache if action.requirements.isdisjoint(("no-cache", "local", "external")) else None
        if cache and not fresh:
            for used in [*cache.used_inputs(key.base), None] if inputs.prunable else [None]:
                if cached := cache.restore(key.given(used), exec_root, recipe["outputs"]):
                    step.runner = Runner.DISK_CACHE
                    if self.options.sandbox and self.remote.uploads(action):
                        self.remote.upload(action, self._spawn(action, recipe, inputs), cached, replace=False)
                    return self._from_cache(step, cached, used)
        spawn = self._spawn(action, recipe, inputs)
        if not fresh and (cached := (yield from self.remote.lookup(action, spawn))):
            step.runner = Runner.REMOTE_CACHE
            cached = self._made_executable(cached)
            used = self._used(action, inputs, sandboxed=True)
            absent = self.remote.left_remote(action, cached.outputs)
            if cache and not absent:
                self._store(cache, key, used, cached)
            return self._from_cache(step, cached, used)._replace(absent=frozenset(absent))
        if self.options.dry_run:
            return None

        result = yield from self._run(step, action, spawn, inputs)
        failed_attempts: list[bytes] = []
        if isinstance(action, TestAction):
            while (
                result.exit_code not in (0, SKIPPED_EXIT_CODE) and len(failed_attempts) + 1 < action.attempts
            ):
                failed_attempts.append(result.log)
                result = yield from self._run(step, action, spawn, inputs)
            step.test = TestRun(
                result.exit_code, result.timed_out, result.seconds, False, tuple(failed_attempts)
            )
        else:
            self._check(action, spawn, result)
            step.log = result.log
            if self.options.check_determinism:
                self._compare(action, result, (yield from self._run(step, action, spawn, inputs)))

        made = self._made_executable(ActionResult(result.outputs, result.log, result.seconds))
        used = self._used(action, inputs, step.runner is not Runner.LOCAL)
        absent = self.remote.left_remote(action, result.outputs) if step.runner is Runner.REMOTE else set()
        reusable = result.exit_code == 0 and not failed_attempts
        # A remote key does not say that the sandbox was off.
        if reusable and step.runner is not Runner.REMOTE and self.options.sandbox:
            self.remote.upload(action, spawn, made)
        if reusable and cache and not absent:
            self._store(cache, key, used, made)
        return Outcome(self._with_test_log(action, made), used, frozenset(absent), reusable)

    def _made_executable(self, result: ActionResult) -> ActionResult:
        for path, content in result.outputs.items():
            for suffix, blob in blobs_in(content):
                # An output that is only remote gets its mode when it comes down.
                with contextlib.suppress(FileNotFoundError, NotADirectoryError):
                    if not blob.executable and not os.path.islink(
                        file := f"{self.runners.exec_root}/{path}{suffix}"
                    ):
                        os.chmod(file, 0o555)
        return result._replace(
            outputs={path: as_executable(content) for path, content in result.outputs.items()}
        )

    def _store(
        self, cache: DiskCache, key: SharedKey, used: tuple[str, ...] | None, result: ActionResult
    ) -> None:
        cache.store(key.given(used), result, self.runners.exec_root)
        if used is not None:
            cache.add_used_inputs(key.base, used)

    def _from_cache(self, step: Step, result: ActionResult, used: tuple[str, ...] | None) -> Outcome:
        if isinstance(step.action, TestAction):
            step.test = TestRun(0, False, result.seconds, cached=True)
        else:
            step.log = result.log
        return Outcome(self._with_test_log(step.action, result), used)

    def _with_test_log(self, action: Any, result: ActionResult) -> ActionResult:
        if not isinstance(action, TestAction):
            return result
        folder, log = (file.path for file in action.output_files)
        if folder not in result.outputs:
            remove(f"{self.runners.exec_root}/{folder}")
        outputs = {
            folder: result.outputs.get(folder, Tree(())),
            log: write_file(f"{self.runners.exec_root}/{log}", result.log),
        }
        return result._replace(outputs=outputs)

    def _spawn(self, action: SpawnAction, recipe: Recipe, inputs: Inputs) -> Spawn:
        files = inputs.files
        for path, text in recipe.get("files", {}).items():
            origin = f"{self.runners.exec_root}/{path}"
            files = files | {path: Input(write_file(origin, text.encode(errors="surrogateescape")), origin)}
        test = action if isinstance(action, TestAction) else None
        outputs = action.output_files[:1] if test else action.output_files
        return Spawn(
            argv=tuple(recipe["argv"]),
            env=recipe["env"],
            inputs=files,
            installations=tuple(sorted(inputs.installations.values())),
            empty_dirs=tuple(sorted(inputs.empty_dirs)),
            output_files=tuple(file.path for file in outputs if file.shape is Shape.FILE),
            output_dirs=tuple(file.path for file in outputs if file.is_directory),
            output_links=tuple(file.path for file in outputs if file.is_symlink),
            cwd=test.cwd if test else "",
            timeout=test.timeout if test else None,
            network="requires-network" in action.requirements,
            devices=devices(action) if action.requirements else (),
            properties=action.exec_properties + _UNSANDBOXED * ("no-sandbox" in action.requirements),
        )

    def _run(
        self, step: Step, action: SpawnAction, spawn: Spawn, inputs: Inputs
    ) -> Generator[Job, Any, SpawnResult]:
        def started() -> None:
            step.start = time.monotonic()
            self.events.action_started(action, spawn)

        if self.remote.executes(action, spawn):
            step.runner = Runner.REMOTE
            if remote := (yield from self.remote.execute(action, spawn, started)):
                return remote
        sandboxed = self.options.sandbox and action.requirements.isdisjoint(("no-sandbox", "local"))
        step.runner = Runner.SANDBOX if sandboxed else Runner.LOCAL

        def work() -> SpawnResult:
            started()
            result = self.runners.run(spawn, sandboxed, self.options.sandbox_debug)
            step.end = time.monotonic()
            return result

        yield from self.remote.bring(file.path for file in inputs.sources.values())
        result: SpawnResult = yield Job(work, resources(action))
        return result

    def _check(self, action: SpawnAction, spawn: Spawn, result: SpawnResult) -> None:
        missing = [file.short_path for file in action.output_files if file.path not in result.outputs]
        if result.exit_code or missing:
            self.runners.link_sources()
            raise failures.command_failed(action, spawn, result, missing, self.runners.exec_root)

    def _compare(self, action: SpawnAction, first: SpawnResult, second: SpawnResult) -> None:
        paths = [
            f.short_path for f in action.output_files if first.outputs[f.path] != second.outputs.get(f.path)
        ]
        if paths:
            raise UserError(
                f"{action.owner}: {action.description} is not deterministic: "
                f"two runs differ in {', '.join(paths)}"
            )

    def _used(self, action: SpawnAction, inputs: Inputs, sandboxed: bool) -> tuple[str, ...] | None:
        listing = action.depfile or action.unused_inputs_list
        if listing is None or (sandboxed and not inputs.prunable):
            return None
        exec_root = self.runners.exec_root
        with open(f"{exec_root}/{listing.path}", "rb") as file:
            text = os.fsdecode(file.read())
        # What was read through a link is not named.
        linked = any(isinstance(inputs.files[path].content, Link) for path in inputs.sources)
        if listing is action.unused_inputs_list:
            return None if linked else tuple(sorted(inputs.prunable - set(text.splitlines())))
        found, strangers = inputs_named(parse_depfile(text), inputs.files)
        tools = tuple(f"external/{name}/" for name in inputs.installations)
        for path in strangers:
            if path.startswith(tools):
                continue
            if not sandboxed and os.path.exists(f"{exec_root}/{path}"):
                hint = failures.undeclared_hint(action, path)
                raise UserError(
                    f"{action.owner}: {action.description} read the undeclared file {path}", hint=hint
                )
            # A name that is no input's may be another spelling of one, so nothing can be ruled out.
            return None
        return tuple(sorted(found & inputs.prunable)) if inputs.prunable and not linked else None


def remove_outputs(action: Any, exec_root: str) -> None:
    for file in action.output_files:
        remove(f"{exec_root}/{file.path}")
