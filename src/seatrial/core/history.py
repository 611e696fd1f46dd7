"""The one place where a conversation is checked and repaired, just before each request.

A provider refuses the whole request for one bad entry, and then every later request too. So
nothing upstream is trusted: not a damaged journal, not a server's ids, not another model's blocks.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from seatrial.core import strict_json
from seatrial.core.messages import Assistant, Message, ToolCall, ToolResult, User

NO_OUTPUT = "Done, with no output."
LOST = "The result of this call was lost. It may or may not have run."


def repaired(history: Sequence[Message], author: str) -> tuple[Message, ...]:
    """`history` as `author` may be sent it.

    Each call has a unique id, arguments that are a JSON object, and exactly one result, straight
    after its message and in the calls' order. No message is blank. Opaque blocks go back only to
    the model that wrote them. A message that needs nothing is the same object afterwards.
    """
    return _repaired(history, author, set())


class Repairer:
    """Gives what `repaired` gives. Of a history that only grows, it looks at each message once."""

    def __init__(self) -> None:
        self._author, self._ids = "", set[str]()
        self._seen: tuple[Message, ...] = ()
        self._mended: tuple[Message, ...] = ()

    def repaired(self, history: tuple[Message, ...], author: str) -> tuple[Message, ...]:
        if author != self._author or history[: len(self._seen)] != self._seen:
            self._author, self._ids, self._seen, self._mended = author, set(), (), ()
        added = history[len(self._seen) :]
        if not _is_paired(added):  # a result may then belong to a call anywhere else
            return repaired(history, author)
        self._seen = history
        self._mended += _repaired(added, author, self._ids)
        return self._mended


def _is_paired(messages: Sequence[Message]) -> bool:
    """Whether each call has its result, in order and before the next reply, and no more."""
    owed: list[str] = []
    for message in messages:
        if isinstance(message, Assistant):
            if owed:
                return False
            owed = [call.id for call in reversed(message.calls)]
        elif isinstance(message, ToolResult) and not (owed and owed.pop() == message.call_id):
            return False
    return not owed


def _repaired(history: Sequence[Message], author: str, ids: set[str]) -> tuple[Message, ...]:
    """`ids` are those that earlier calls have taken. It gains the ones that these take."""
    results = _results_by_call(history)
    mended: list[Message] = []
    for index, message in enumerate(history):
        if isinstance(message, User) and (message.text.strip() or message.images):
            mended.append(message)
        elif isinstance(message, Assistant) and (message.text.strip() or message.calls):
            own = message.author == author
            calls = tuple(_call(call, own, ids) for call in message.calls)
            text = message.text if message.text.strip() else ""
            opaque = message.opaque if own else {}
            if (calls, text, opaque) != (message.calls, message.text, message.opaque):
                message = replace(message, calls=calls, text=text, opaque=opaque)
            mended.append(message)
            mended += (_result(results.get((index, n)), call) for n, call in enumerate(calls))
    return tuple(mended)


def latest_exchange(history: Sequence[Message]) -> int:
    """Where the model's newest message stands. Without one, the place after the task."""
    places = range(len(history) - 1, 0, -1)
    return next((index for index in places if isinstance(history[index], Assistant)), 1)


def _results_by_call(history: Sequence[Message]) -> dict[tuple[int, int], ToolResult]:
    """Keyed by the place of the call. A result that precedes its call is still its result."""
    found: dict[tuple[int, int], ToolResult] = {}
    unanswered: dict[str, list[tuple[int, int]]] = {}
    early: dict[str, ToolResult] = {}
    for index, message in enumerate(history):
        if isinstance(message, Assistant):
            unanswered |= {call.id: [] for call in message.calls}  # some servers use an id again
            for number, call in enumerate(message.calls):
                unanswered[call.id].append((index, number))
                if call.id in early:
                    found[index, number] = early.pop(call.id)
        elif isinstance(message, ToolResult):
            if unanswered.get(message.call_id):
                found[unanswered[message.call_id].pop(0)] = message
            elif message.call_id not in unanswered:
                early[message.call_id] = message
    return found


def _call(call: ToolCall, own: bool, ids: set[str]) -> ToolCall:
    id = call.id or "call"
    while id in ids:
        id = f"{id}_{len(ids)}"
    ids.add(id)
    arguments = call.arguments if is_object(call.arguments) else "{}"
    if id == call.id and arguments is call.arguments and (own or not call.opaque):
        return call
    return ToolCall(id, call.name, arguments, call.opaque if own else {})


def _result(result: ToolResult | None, call: ToolCall) -> ToolResult:
    if result is None:
        return ToolResult(call.id, LOST, failed=True)
    if result.call_id == call.id and not (result.text.isspace() or not result.text):
        return result
    return replace(result, call_id=call.id, text=result.text if result.text.strip() else NO_OUTPUT)


def is_object(arguments: str) -> bool:
    try:
        return isinstance(strict_json.parse(arguments), dict)
    except ValueError:
        return False
