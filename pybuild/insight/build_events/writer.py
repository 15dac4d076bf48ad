"""Writes events so that each is announced before it appears, and each that is announced appears once."""

import contextlib
import datetime
import json
import re
import threading
import time
from collections.abc import Iterable
from typing import Any

from pybuild.errors import ExitCode, UserError

Message = dict[str, Any]
_SURROGATE = re.compile("[\ud800-\udfff]")


class Writer:
    """Any thread may use it. Each event reaches the file at once, for those who read along."""

    def __init__(self, path: str, first: Message) -> None:
        """`first` is the id of the event that nothing announces."""
        self._path = path
        try:
            self._file = open(path, "w", encoding="utf-8")  # noqa: SIM115
        except OSError as error:
            raise self._cannot_write(error) from None
        self._failure: OSError | None = None
        self._lock = threading.RLock()
        self._awaited = {_text(first): first}
        self._posted: set[str] = set()
        self._progress = 0

    @property
    def next_progress(self) -> Message:
        return {"progress": {"opaqueCount": self._progress}}

    def has(self, event_id: Message) -> bool:
        return _text(event_id) in self._posted

    def post(self, event_id: Message, children: Iterable[Message] = (), **payload: Any) -> None:
        """Does nothing the second time. What nothing has announced, an event of progress does."""
        key = _text(event_id)
        with self._lock:
            if key in self._posted:
                return
            if key not in self._awaited:
                self.progress("", [event_id])
            del self._awaited[key]
            self._posted.add(key)
            announced = {_text(child): child for child in children}
            self._awaited |= {name: child for name, child in announced.items() if name not in self._posted}
            try:
                print(_text({"id": event_id, "children": [*announced.values()], **payload}), file=self._file)
                self._file.flush()
            except OSError as error:
                # That is no reason to stop building.
                self._failure = error

    def progress(self, text: str, children: Iterable[Message] = ()) -> None:
        with self._lock:
            event_id = self.next_progress
            self._progress += 1
            self.post(event_id, [self.next_progress, *children], progress={"stderr": text})

    def abort(self, event_id: Message, reason: str, description: str = "") -> None:
        self.post(event_id, aborted={"reason": reason, "description": description})

    def abort_awaited(self, reason: str, but: Message) -> None:
        for event_id in list(self._awaited.values()):
            if event_id not in (but, self.next_progress):
                self.abort(event_id, reason)

    def close(self, last: Message, **payload: Any) -> None:
        """Raises UserError if any event could not be written."""
        self.post(self.next_progress, progress={})
        self.post(last, lastMessage=True, **payload)
        with contextlib.suppress(OSError):
            self._file.close()
        if self._failure:
            raise self._cannot_write(self._failure)

    def _cannot_write(self, error: OSError) -> UserError:
        message = f"cannot write --build_event_json_file={self._path}: {error.strerror}"
        return UserError(message, exit_code=ExitCode.ENVIRONMENT)


class Map(dict[str, str]):
    """Unlike a message, it keeps its empty values."""


def int64(number: int) -> str:
    return str(number) if number else ""


def milliseconds(seconds: float) -> str:
    return int64(int(seconds * 1000))


def duration(seconds: float) -> str:
    return f"{seconds:.3f}".removesuffix(".000") + "s"


def timestamp(seconds: float) -> str:
    moment = datetime.datetime.fromtimestamp(seconds, datetime.UTC).replace(tzinfo=None)
    return moment.isoformat(timespec="milliseconds").removesuffix(".000") + "Z"


def by_the_clock(monotonic: float) -> float:
    return monotonic + time.time() - time.monotonic()


def _text(message: Message) -> str:
    # Protobuf's strings are UTF-8, and a file's name need not be.
    return _SURROGATE.sub("\ufffd", json.dumps(_plain(message), ensure_ascii=False, separators=(",", ":")))


def _plain(value: Any) -> Any:
    """A field that has its default is left out, but an empty message counts."""
    if type(value) is dict:
        return {name: _plain(part) for name, part in value.items() if part or type(part) is dict}
    return [_plain(part) for part in value] if type(value) in (list, tuple) else value
