"""Works through a plan: everything cheap on this thread, and whatever blocks on others."""

import heapq
import itertools
import queue
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Generator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

from pybuild.api.action import Action
from pybuild.execution.graph import CLEAN, Node
from pybuild.execution.slots import Slots

_SAVE_EVERY_SECONDS = 5
# So many new sources are read before any command starts. The rest are read while commands run.
_FIRST_SOURCES = 500


class Job(NamedTuple):
    """Work that blocks. It starts when what it needs is free, and holds nothing while it waits."""

    work: Callable[[], Any]
    # Amounts of resources, such as ("cpu", 1).
    needs: tuple[tuple[str, float], ...]
    # A job that needs the numbered resource finds its slots in this list when it starts.
    slots: list[int] | None = None


# Deals with one node. It returns whether the node's readers can go ahead.
Task = Generator[Job, Any, bool]
# Its rank, a number that breaks ties, and what it is.
_Waiting = tuple[float, int, Node, Task, Job]


class _Finished(NamedTuple):
    node: Node
    task: Task
    job: Job
    result: Any
    error: BaseException | None

    @property
    def went_well(self) -> bool:
        return self.error is None and getattr(self.result, "exit_code", 0) == 0


class Scheduler:
    def __init__(
        self,
        capacity: dict[str, float],
        numbered: str,
        interrupted: threading.Event,
        is_held_up: Callable[[], bool],
    ) -> None:
        """There is one of each resource that `capacity` does not name. The units of one are `numbered`.

        While it `is_held_up`, starting an action would block this thread, which had better read sources.
        """
        self._is_held_up = is_held_up
        self._capacity = capacity
        self._numbered = numbered
        self._slots = Slots(capacity.get(numbered, 1))
        self._interrupted = interrupted
        self._in_use: defaultdict[str, float] = defaultdict(float)
        self._ready: list[tuple[float, int, Node]] = []
        # Sources and sets of files. They take no time, so their order does not matter.
        self._trivial: list[Node] = []
        # Sources that can wait for more urgent actions. The most urgent is last.
        self._later: list[Node] = []
        self._finished: queue.SimpleQueue[_Finished] = queue.SimpleQueue()
        # A thread takes its own next job, so the lock guards the queues, the resources and the count.
        self._lock = threading.Lock()
        self._queues: dict[tuple[tuple[str, float], ...], list[_Waiting]] = {}
        # Jobs that have started and whose results have not been collected.
        self._running = 0
        self._order = itertools.count()
        self._threads = ThreadPoolExecutor(max_workers=4096, thread_name_prefix="job")
        self.stopping = False

    def run(
        self,
        planned: list[Node],
        unread: list[Node],
        start: Callable[[Node], Task | bool],
        cancel: Callable[[], None],
        save: Callable[[], None],
    ) -> None:
        """`start` deals with a node at once, or gives the task that will. `cancel` ends all running jobs.

        `unread` has the sources that must be read in full.
        """
        self._later = sorted(unread, key=lambda node: node.priority)[:-_FIRST_SOURCES]
        later = set(self._later)
        for node in planned:
            if not node.waiting and node not in later:
                self._make_ready(node)
        saved = time.monotonic()
        try:
            while (self._trivial or self._later or self._ready or self._running) and not self.stopping:
                if self._interrupted.is_set():
                    raise KeyboardInterrupt
                if self._later and not self._trivial and self._is_next(self._later[-1]):
                    self._trivial.append(self._later.pop())
                if (self._trivial or self._ready) and self._finished.empty():
                    node = self._trivial.pop() if self._trivial else heapq.heappop(self._ready)[2]
                    task = start(node)
                    if isinstance(task, bool):
                        self._complete(node, task)
                    else:
                        self._advance(node, task, None, None)
                else:
                    self._collect()
                    if time.monotonic() - saved > _SAVE_EVERY_SECONDS:
                        save()
                        saved = time.monotonic()
            # The last job may have ended because of it.
            if self._interrupted.is_set():
                raise KeyboardInterrupt
        finally:
            with self._lock:
                self._queues.clear()
            while self._running:
                # Again and again, since a job may be just about to start its command.
                cancel()
                self._next_result()
            self._trivial.clear()
            self._later.clear()
            self._ready.clear()

    def close(self) -> None:
        self._threads.shutdown(wait=False)

    def _is_next(self, source: Node) -> bool:
        return not self._ready or source.priority > self._ready[0][2].priority or self._is_held_up()

    def _next_result(self) -> _Finished | None:
        try:
            finished = self._finished.get(timeout=0.1)
        except queue.Empty:
            return None
        with self._lock:
            self._running -= 1
            if not finished.went_well:
                self._release(finished.job)
        return finished

    def _collect(self) -> None:
        finished = self._next_result()
        # An action that Ctrl-C killed has not failed.
        if finished and not self._interrupted.is_set():
            self._advance(finished.node, finished.task, finished.result, finished.error)
            self._dispatch()

    def _advance(self, node: Node, task: Task, result: Any, error: BaseException | None) -> None:
        try:
            job = task.throw(error) if error else task.send(result)
        except StopIteration as finished:
            self._complete(node, finished.value)
        else:
            with self._lock:
                entry = (-node.priority, next(self._order), node, task, job)
                heapq.heappush(self._queues.setdefault(job.needs, []), entry)
            self._dispatch()

    def _complete(self, node: Node, succeeded: bool) -> None:
        if succeeded:
            node.state = CLEAN
            for reader in node.readers:
                reader.waiting -= 1
                if not reader.waiting:
                    self._make_ready(reader)

    def _make_ready(self, node: Node) -> None:
        if isinstance(node.subject, Action):
            heapq.heappush(self._ready, (-node.priority, next(self._order), node))
        else:
            self._trivial.append(node)

    def _dispatch(self) -> None:
        with self._lock:
            while taken := self._take():
                self._threads.submit(self._work, taken)

    def _take(self) -> _Waiting | None:
        """The first job whose needs are free, which it then holds."""
        able = [waiting for needs, waiting in self._queues.items() if waiting and self._is_free(needs)]
        if not able or self.stopping or self._interrupted.is_set():
            return None
        taken = heapq.heappop(min(able, key=lambda waiting: waiting[0][:2]))
        job = taken[-1]
        for name, amount in job.needs:
            self._in_use[name] += amount
            if name == self._numbered and job.slots is not None:
                job.slots.extend(self._slots.take(amount))
        self._running += 1
        return taken

    def _is_free(self, needs: tuple[tuple[str, float], ...]) -> bool:
        return all(self._has_room(name, amount) for name, amount in needs)

    def _has_room(self, name: str, amount: float) -> bool:
        if name == self._numbered:
            return self._slots.has_room(amount)
        # A job that wants more than there is gets all of it.
        return not self._in_use[name] or self._in_use[name] + amount <= self._capacity.get(name, 1)

    def _release(self, job: Job) -> None:
        for name, amount in job.needs:
            self._in_use[name] -= amount
            if name == self._numbered and job.slots:
                self._slots.release(job.slots, amount)

    def _work(self, taken: _Waiting | None) -> None:
        while taken:
            _, _, node, task, job = taken
            try:
                finished = _Finished(node, task, job, job.work(), None)
            except BaseException as error:
                finished = _Finished(node, task, job, None, error)
            taken = None
            # The next job starts at once, unless this one may be about to stop the build.
            if finished.went_well:
                with self._lock:
                    self._release(job)
                    taken = self._take()
            self._finished.put(finished)
