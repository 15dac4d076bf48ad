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

from pybuild.execution.graph import Node

_SAVE_EVERY_SECONDS = 5


class Job(NamedTuple):
    """Work that blocks. It starts when what it needs is free, and holds nothing while it waits."""

    work: Callable[[], Any]
    # Amounts of resources, such as ("cpu", 1).
    needs: tuple[tuple[str, float], ...]


# Deals with one node. It returns whether the node's readers can go ahead.
Task = Generator[Job, Any, bool]


class Scheduler:
    def __init__(self, capacity: dict[str, float], interrupted: threading.Event) -> None:
        """There is one of each resource that `capacity` does not name."""
        self._capacity = capacity
        self._interrupted = interrupted
        self._in_use: defaultdict[str, float] = defaultdict(float)
        self._ready: list[tuple[float, int, Node]] = []
        self._queues: dict[tuple[tuple[str, float], ...], list[tuple[float, int, Node, Task, Job]]] = {}
        self._finished: queue.SimpleQueue[tuple[Node, Task, Job, Any, BaseException | None]] = (
            queue.SimpleQueue()
        )
        self._running = 0
        self._order = itertools.count()
        self._threads = ThreadPoolExecutor(max_workers=4096, thread_name_prefix="job")
        self.stopping = False

    def run(
        self,
        planned: list[Node],
        start: Callable[[Node], Task | bool],
        cancel: Callable[[], None],
        save: Callable[[], None],
    ) -> None:
        """`start` deals with a node at once, or gives the task that will. `cancel` ends all running jobs."""
        for node in planned:
            if not node.waiting:
                heapq.heappush(self._ready, (-node.priority, next(self._order), node))
        saved = time.monotonic()
        try:
            while (self._ready or self._running) and not self.stopping:
                if self._interrupted.is_set():
                    raise KeyboardInterrupt
                if self._ready and self._finished.empty():
                    node = heapq.heappop(self._ready)[2]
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
            while self._running:
                # Again and again, since a job may be just about to start its command.
                cancel()
                try:
                    self._release(self._finished.get(timeout=0.05)[2])
                except queue.Empty:
                    continue
            self._ready.clear()
            self._queues.clear()

    def close(self) -> None:
        self._threads.shutdown(wait=False)

    def _collect(self) -> None:
        try:
            node, task, job, result, error = self._finished.get(timeout=0.05)
        except queue.Empty:
            return
        self._release(job)
        # An action that Ctrl-C killed has not failed.
        if not self._interrupted.is_set():
            # The next job starts at once, unless this one may be about to stop the build.
            if error is None and getattr(result, "exit_code", 0) == 0:
                self._dispatch()
            self._advance(node, task, result, error)
            self._dispatch()

    def _advance(self, node: Node, task: Task, result: Any, error: BaseException | None) -> None:
        try:
            job = task.throw(error) if error else task.send(result)
        except StopIteration as finished:
            self._complete(node, finished.value)
        else:
            entry = (-node.priority, next(self._order), node, task, job)
            heapq.heappush(self._queues.setdefault(job.needs, []), entry)
            self._dispatch()

    def _complete(self, node: Node, succeeded: bool) -> None:
        if succeeded:
            node.clean = True
            for reader in node.readers:
                reader.waiting -= 1
                if not reader.waiting:
                    heapq.heappush(self._ready, (-reader.priority, next(self._order), reader))

    def _dispatch(self) -> None:
        while not self.stopping:
            able = [waiting for needs, waiting in self._queues.items() if waiting and self._is_free(needs)]
            if not able:
                return
            _, _, node, task, job = heapq.heappop(min(able, key=lambda waiting: waiting[0][:2]))
            for name, amount in job.needs:
                self._in_use[name] += amount
            self._running += 1
            self._threads.submit(self._work, node, task, job)

    def _is_free(self, needs: tuple[tuple[str, float], ...]) -> bool:
        # A job that wants more than there is gets all of it.
        in_use = self._in_use
        return all(
            not in_use[name] or in_use[name] + amount <= self._capacity.get(name, 1) for name, amount in needs
        )

    def _release(self, job: Job) -> None:
        self._running -= 1
        for name, amount in job.needs:
            self._in_use[name] -= amount

    def _work(self, node: Node, task: Task, job: Job) -> None:
        try:
            self._finished.put((node, task, job, job.work(), None))
        except BaseException as error:
            self._finished.put((node, task, job, None, error))
