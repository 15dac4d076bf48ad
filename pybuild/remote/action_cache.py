"""Finds a spawn's result on a server, and works out what to store there for one."""

import contextlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from pybuild.remote import results
from pybuild.remote.action import Action
from pybuild.remote.blobs import Blobs
from pybuild.remote.errors import Refused
from pybuild.remote.messages import Message, reapi
from pybuild.remote.retrier import Retrier
from pybuild.remote.transport import Digest, Transport
from pybuild.remote.uploader import Entry, Upload
from pybuild.remote.variants import Variant, add_notes, index_of, notes_in, variant_of
from pybuild.spawn import Spawn
from pybuild.store.content import ActionResult
from pybuild.store.materialize import WrongContent

_PARALLEL_LOOKUPS = 64


class Hit(NamedTuple):
    result: ActionResult
    # What its run read, if it says.
    note: bytes | None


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

    def lookup(self, spawn: Spawn, index_key: str, likely_variant: bool) -> Hit | list[bytes]:
        """The result under the protocol's key, or else the notes of the command's index."""
        try:
            action, index = (self._describe(each).digest for each in (spawn, index_of(spawn, index_key)))
        except Refused:
            return []
        # Both at once, so that neither an exact hit nor a plain miss waits for a second round trip.
        notes = self._pool.submit(self._notes, index) if likely_variant else None
        return self._hit(spawn, self._get(action)) or (notes.result() if notes else self._notes(index))

    def lookup_variants(self, spawn: Spawn, notes_by_key: dict[str, bytes]) -> Hit | None:
        actions = [self._describe(variant_of(spawn, key)).digest for key in notes_by_key]
        for note, message in zip(notes_by_key.values(), self._pool.map(self._get, actions), strict=True):
            if hit := self._hit(spawn, message):
                return hit._replace(note=note)
        return None

    def upload_for(
        self, spawn: Spawn, result: ActionResult, variant: Variant | None, replace: bool
    ) -> Upload | None:
        """None if the protocol cannot express it."""
        try:
            message, blobs = results.encode(result, self._exec_root)
            action = self._describe(spawn)
        except (Refused, UnicodeError):
            return None
        entries, descriptions = [], {}
        if variant is None or variant.fits_protocol:
            entries, descriptions = [Entry(action.digest, message, replace)], dict(action.description)
        if variant:
            add_notes(message, [variant.note])
            own, index = map(
                self._describe, (variant_of(spawn, variant.key), index_of(spawn, variant.index_key))
            )
            entries.append(Entry(own.digest, message, replace))
            descriptions |= own.description | own.folders
            # Two writers at once may lose a note, which costs a hit and no more.
            known = self._notes(index.digest)
            if variant.note not in known:
                listing = reapi.ActionResult()
                add_notes(listing, [variant.note, *known])
                entries.append(Entry(index.digest, listing, replace=True))
                descriptions |= index.description | index.folders
        name = min(result.outputs, default=spawn.argv[0])
        return Upload(name, entries, blobs | descriptions if self._wants_actions else blobs)

    def close(self) -> None:
        self._pool.shutdown(wait=False)

    def _hit(self, spawn: Spawn, message: Message | None) -> Hit | None:
        if message:
            with contextlib.suppress(WrongContent):
                result = results.decode(message, spawn, self._blobs)
                note = next(iter(notes_in(message)), None)
                return Hit(ActionResult(result.outputs, result.log, result.seconds), note)
        return None

    def _notes(self, index: Digest) -> list[bytes]:
        with contextlib.suppress(Refused):
            if message := self._get(index):
                return notes_in(message)
        return []

    def _get(self, action: Digest) -> Message | None:
        message = self._retrier.call(self._transport.get_result, action)
        # Some servers also keep failures.
        return None if message is None or message.exit_code else message
