"""Finds a spawn's result on a server, and works out what to store there for one."""

import contextlib
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from pybuild.remote import results
from pybuild.remote.action import Action
from pybuild.remote.blobs import Blobs
from pybuild.remote.errors import Refused
from pybuild.remote.messages import Message, reapi
from pybuild.remote.pruning import Prunable, Used
from pybuild.remote.retrier import Retrier
from pybuild.remote.transport import Digest, Transport
from pybuild.remote.uploader import Entry, Upload
from pybuild.spawn import Spawn
from pybuild.store.content import ActionResult
from pybuild.store.materialize import WrongContent

_PARALLEL_LOOKUPS = 64


class Hit(NamedTuple):
    result: ActionResult
    # The prunable inputs that its run used, if it says.
    used: Used | None


class ActionCache:
    """Raises RemoteUnavailable, and Refused for a result that cannot be right."""

    def __init__(
        self,
        transport: Transport,
        retrier: Retrier,
        blobs: Blobs,
        describe: Callable[[Spawn], Action],
        exec_root: str,
        wants_actions: bool,
    ) -> None:
        """With `wants_actions`, an action must be on the server before its result is."""
        self._transport = transport
        self._retrier = retrier
        self._blobs = blobs
        self._describe = describe
        self._exec_root = exec_root
        self._wants_actions = wants_actions
        self._pool = ThreadPoolExecutor(_PARALLEL_LOOKUPS, "remote-lookup")

    def lookup(self, spawn: Spawn, prunable: Prunable | None) -> Hit | None:
        for message, used in self._candidates(spawn, prunable):
            with contextlib.suppress(WrongContent):
                result = results.decode(message, spawn, self._blobs)
                return Hit(ActionResult(result.outputs, result.log, result.seconds), used)
        return None

    def upload_for(self, spawn: Spawn, hit: Hit, prunable: Prunable | None, replace: bool) -> Upload | None:
        """None if the protocol cannot express it."""
        try:
            message, blobs = results.encode(hit.result, self._exec_root)
            action = self._describe(spawn)
        except (Refused, UnicodeError):
            return None
        entries, descriptions = [Entry(action.digest, message, replace)], dict(action.description)
        if prunable and hit.used is not None:
            prunable.add_sets(message, [hit.used])
            pruned, index = map(self._describe, (prunable.pruned(spawn, hit.used), prunable.index(spawn)))
            entries.append(Entry(pruned.digest, message, replace))
            descriptions |= pruned.description | pruned.folders
            # Two writers at once may lose a set, which costs a hit and no more.
            known = self._sets(index.digest, prunable)
            if hit.used not in known:
                listing = reapi.ActionResult()
                prunable.add_sets(listing, [hit.used, *known])
                entries.append(Entry(index.digest, listing, replace=True))
                descriptions |= index.description | index.folders
        name = min(hit.result.outputs, default=spawn.argv[0])
        return Upload(name, entries, blobs | descriptions if self._wants_actions else blobs)

    def close(self) -> None:
        self._pool.shutdown(wait=False)

    def _candidates(self, spawn: Spawn, prunable: Prunable | None) -> Iterator[tuple[Message, Used | None]]:
        try:
            action = self._describe(spawn).digest
        except Refused:
            return
        if prunable is None:
            if message := self._get(action):
                yield message, None
            return
        # Both at once, so that neither an exact hit nor a plain miss waits for a second round trip.
        sets = self._pool.submit(self._sets, self._describe(prunable.index(spawn)).digest, prunable)
        if message := self._get(action):
            yield message, next(iter(prunable.sets_in(message)), None)
        keys = [self._describe(prunable.pruned(spawn, used)).digest for used in sets.result()]
        for used, message in zip(sets.result(), self._pool.map(self._get, keys), strict=True):
            if message:
                yield message, used

    def _sets(self, index: Digest, prunable: Prunable) -> list[Used]:
        with contextlib.suppress(Refused):
            if message := self._get(index):
                return prunable.sets_in(message)
        return []

    def _get(self, action: Digest) -> Message | None:
        message = self._retrier.call(self._transport.get_result, action)
        # Some servers also keep failures.
        return None if message is None or message.exit_code else message
