"""A conversation in an API's form, in which old messages are not encoded again for each request."""

import re
from collections.abc import Callable
from typing import NamedTuple

from seatrial.core.messages import Assistant, Json, Message, Request
from seatrial.models.codecs.encoding import GAP, as_json
from seatrial.models.codecs.layout import Block
from seatrial.models.codecs.names import CallIds

Render = Callable[[tuple[Message, ...], CallIds], list[Block]]
"""It must give the same blocks for a history that is cut before a reply and taken in two parts."""

_OPEN_ROUNDS = 2  # a cache mark goes on the last message of each of these
_PIECE_BYTES = 96 << 10  # a request takes few writes, and a turn copies little


class Transcript(NamedTuple):
    """`earlier` is the JSON of the closed rounds' blocks. The `recent` ones may be changed."""

    earlier: tuple[bytes, ...]
    recent: list[Block]

    @property
    def items(self) -> list[Json]:
        """The list for a body, with a gap for `earlier`."""
        return [GAP, *self.recent] if self.earlier else [*self.recent]


class _Earlier:
    """What the requests so far have left. `pieces` are the JSON of `messages[:closed]`."""

    def __init__(self, terms: object, ids: CallIds) -> None:
        self.terms, self.ids = terms, ids
        self.messages: tuple[Message, ...] = ()
        self.closed = 0
        self.pieces: list[bytes] = []

    def add(self, blocks: list[Block]) -> None:
        if not blocks:
            return
        items = b"," * bool(self.pieces) + as_json(blocks)[1:-1]
        if self.pieces and len(self.pieces[-1]) < _PIECE_BYTES:
            self.pieces[-1] += items
        else:
            self.pieces.append(items)

    def lead_to(self, messages: tuple[Message, ...], terms: object) -> bool:
        return terms == self.terms and messages[: len(self.messages)] == self.messages


def transcribe(
    request: Request, render: Render, legal_id: re.Pattern[str], *terms: object
) -> Transcript:
    """`terms` are all that decides the blocks, apart from the messages: the API, to begin with."""
    messages, memo = request.messages, request.memo
    if memo is None:
        return Transcript((), render(messages, CallIds(legal_id)))
    earlier = memo.get(__name__)
    if not (isinstance(earlier, _Earlier) and earlier.lead_to(messages, terms)):
        earlier = memo[__name__] = _Earlier(terms, CallIds(legal_id))
    start = _start_of_open_rounds(messages)
    earlier.add(render(messages[earlier.closed : start], earlier.ids))
    earlier.messages, earlier.closed = messages, start
    return Transcript(tuple(earlier.pieces), render(messages[start:], earlier.ids))


def _start_of_open_rounds(messages: tuple[Message, ...]) -> int:
    """A round starts with a reply. Replies in a row are of one round."""
    found = 0
    for at in range(len(messages) - 1, 0, -1):
        if isinstance(messages[at], Assistant) and not isinstance(messages[at - 1], Assistant):
            found += 1
            if found == _OPEN_ROUNDS:
                return at
    return 0
