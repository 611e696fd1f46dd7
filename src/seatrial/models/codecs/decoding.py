"""What every decoder does alike: parse, contain any surprise, and make the message."""

import json
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable

import msgspec
from msgspec import Struct

from seatrial.core import strict_json
from seatrial.core.budget import Usage
from seatrial.core.messages import Assistant, Json, Request, ToolCall
from seatrial.core.text import shorten
from seatrial.models.codecs.encoding import mended
from seatrial.models.codecs.errors import fault_of
from seatrial.models.codecs.names import own_names
from seatrial.models.listening import LISTENER, ThoughtListener
from seatrial.models.wire import Fault, Kind, Reply

MOST_TOKENS = 1 << 40  # beyond any real count, yet a sum of them still fits a float

# What JSON of the wrong shape raises when it is read as the right one.
_MISSHAPEN = (ValueError, TypeError, AttributeError, LookupError, OverflowError, RecursionError)


class Call(Struct):
    """A call as the provider sent it. `arguments` is text, or JSON that was already parsed."""

    id: Json
    name: Json
    arguments: Json
    opaque: dict[str, Json] = {}


class Growing:
    """A block whose text fields arrive in pieces."""

    def __init__(self, fields: dict[str, Json]) -> None:
        self.fields = {**fields}
        self._pieces: defaultdict[str, list[str]] = defaultdict(list)

    def extend(self, field: str, piece: str) -> None:
        self._pieces[field].append(piece)

    def whole(self) -> dict[str, Json]:
        grown = {
            field: (self.fields.get(field) or "") + joined(pieces)
            for field, pieces in self._pieces.items()
        }
        return self.fields | grown


class Gatherer(ABC):
    """A `Decoder`. A subclass reads its API's JSON as if it were well formed."""

    def __init__(self, request: Request) -> None:
        self.done = False
        self._request = request
        self._listener = LISTENER.get()
        self._model: Json = ""
        self._id: Json = ""
        self._finish: Json = ""
        self._usage: Usage | None = None

    @abstractmethod
    def _take(self, document: Json) -> None:
        """Take a whole body or one event, which is no error."""

    @abstractmethod
    def _gathered(self) -> Reply:
        """Raises `Fault` unless the reply is complete."""

    def feed(self, data: bytes) -> None:
        if (data := data.strip()) in (b"", b"[DONE]"):
            self.done = self.done or bool(data)
            return
        try:
            parsed = _parsed(data)
            for document in parsed if isinstance(parsed, list) else [parsed]:
                if document.get("error") or "error" in map(document.get, ("type", "object")):
                    raise fault_of(None, document)
                self._take(document)
        except Fault as fault:
            fault.usage = self._usage
            raise
        except _MISSHAPEN:
            shown = shorten(_decoded(data), 120)
            raise Fault("transient", f"the reply is not in this API's form: `{shown}`") from None

    def reply(self) -> Reply:
        try:
            return self._gathered()
        except Fault as fault:
            fault.usage = self._usage
            raise
        except _MISSHAPEN:
            raise Fault("transient", "the reply is not in this API's form") from None

    def _tell(self, piece: Json) -> None:
        if self._listener and piece and isinstance(piece, str):
            self._listener.hear(piece)

    def _tell_thought(self, piece: Json) -> None:
        if piece and isinstance(piece, str) and isinstance(self._listener, ThoughtListener):
            self._listener.overhear(piece)

    def _made(
        self, text: str, calls: list[Call], opaque: dict[str, Json], *, cut_off: bool
    ) -> Reply:
        names = own_names(self._request.tools) if calls else {}
        made: dict[str, ToolCall] = {}
        for number, call in enumerate(calls):
            id = _text(call.id)
            while not id or id in made:
                id = f"{id or 'call'}_{len(self._request.messages)}_{number}"
            name = _text(call.name) or "unnamed"
            # Cut off before its arguments began, a call must not pass for one that takes none.
            absent = "" if cut_off and call is calls[-1] else "{}"
            arguments = _text(call.arguments).strip() or absent
            made[id] = ToolCall(id, names.get(name, name), arguments, _storable(call.opaque))
        message = Assistant(mended(text), tuple(made.values()), _storable(opaque))
        model, id, finish = map(_text, (self._model, self._id, self._finish))
        return Reply(message, cut_off, self._usage, model, id, finish)

    def _stopped(self, kind: Kind, why: str) -> Fault:
        return Fault(kind, f"{why} ({shorten(_text(self._finish), 60)})")


def _parsed(data: bytes) -> Json:
    try:
        return msgspec.json.decode(data)
    except ValueError:  # the slower parser also takes NaN and half of a surrogate pair
        return json.loads(_decoded(data))


def _decoded(data: bytes) -> str:
    return data.decode("utf-8-sig", errors="replace")


def unfinished() -> Fault:
    return Fault("transient", "the reply ended before it was complete")


def joined(pieces: Iterable[str]) -> str:
    """A server may split a surrogate pair between two events."""
    text: str = mended("".join(pieces))
    return text


def tokens(usage: Json, *path: str) -> int:
    """The count at `path`. One that is absent is zero."""
    for key in path:
        usage = (usage or {}).get(key)
    return min(max(0, int(usage or 0)), MOST_TOKENS)


def _text(value: Json) -> str:
    if not isinstance(value, str):
        value = "" if value is None else json.dumps(value, ensure_ascii=False)
    return joined([value])


def _storable(opaque: dict[str, Json]) -> dict[str, Json]:
    """Raises `ValueError` for what the journal could not give back."""
    stored: dict[str, Json] = mended(opaque)
    strict_json.check(stored)
    return stored
