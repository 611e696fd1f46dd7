"""A conversation in an API's form, in which old messages are not encoded again for each request."""

import re
from collections.abc import Callable
from typing import NamedTuple

import msgspec

from seatrial.core.messages import Assistant, Message, Request
from seatrial.models.codecs.encoding import as_json
from seatrial.models.codecs.layout import Block
from seatrial.models.codecs.names import CallIds

Render = Callable[[tuple[Message, ...], CallIds], list[Block]]
"""It must give the same blocks for a history that is cut before a reply and taken in two parts."""

_OPEN_ROUNDS = 2  # a cache mark goes on the last message of each of these


class Transcript(NamedTuple):
    """`packed` is `blocks` as they go into a body. Only those of open rounds may be changed."""

    blocks: list[Block]
    packed: list[Block | msgspec.Raw]


class _Earlier:
    """What the requests so far have left. `blocks` and `packed` are of `messages[:closed]`."""

    def __init__(self, terms: object, ids: CallIds) -> None:
        self.terms, self.ids = terms, ids
        self.messages: tuple[Message, ...] = ()
        self.closed = 0
        self.blocks: list[Block] = []
        self.packed: list[msgspec.Raw] = []

    def lead_to(self, messages: tuple[Message, ...], terms: object) -> bool:
        return terms == self.terms and messages[: len(self.messages)] == self.messages


def transcribe(
    request: Request, render: Render, legal_id: re.Pattern[str], *terms: object
) -> Transcript:
    """`terms` are all that decides the blocks, apart from the messages: the API, to begin with."""
    messages, memo = request.messages, request.memo
    if memo is None:
        blocks = render(messages, CallIds(legal_id))
        return Transcript(blocks, [*blocks])
    earlier = memo.get(__name__)
    if not (isinstance(earlier, _Earlier) and earlier.lead_to(messages, terms)):
        earlier = memo[__name__] = _Earlier(terms, CallIds(legal_id))
    start = _start_of_open_rounds(messages)
    if start > earlier.closed:
        closed = render(messages[earlier.closed : start], earlier.ids)
        earlier.blocks += closed
        earlier.packed += (msgspec.Raw(as_json(block)) for block in closed)
    earlier.messages, earlier.closed = messages, start
    recent = render(messages[start:], earlier.ids)
    return Transcript(earlier.blocks + recent, [*earlier.packed, *recent])


def _start_of_open_rounds(messages: tuple[Message, ...]) -> int:
    """A round starts with a reply. Replies in a row are of one round."""
    found = 0
    for at in range(len(messages) - 1, 0, -1):
        if isinstance(messages[at], Assistant) and not isinstance(messages[at - 1], Assistant):
            found += 1
            if found == _OPEN_ROUNDS:
                return at
    return 0
