"""Perform the steps of the context ladder. None of them can fail a turn."""

from collections.abc import Sequence

from msgspec.structs import replace

from seatrial.core import events as ev
from seatrial.core.context import BYTES_PER_TOKEN, bytes_in
from seatrial.core.conversation import open_to_upkeep
from seatrial.core.findings import digest
from seatrial.core.messages import Assistant, Message, Request, ToolResult, User
from seatrial.core.standing import skills_in, spared
from seatrial.core.state import State
from seatrial.core.text import clipped, encodable, names
from seatrial.core.upkeep import FAILED_SUMMARIES, Shed, Summarise, with_a_window
from seatrial.models.connection import Connection, ModelFailure
from seatrial.prompts import prompt
from seatrial.tools.files import Files
from seatrial.tools.saved import SavedResults
from seatrial.tools.tool import ToolError

RESTORED_FILES, RESTORED_BYTES = 5, int(5000 * BYTES_PER_TOKEN)
QUESTION_SHARE = 0.7  # of the room for a prompt, so that the request for a summary fits itself
_BYTES_PER_WORD = 9  # generous, since models overshoot and notes are full of long names
_CLEARED = "[Cleared to make room. Call the tool again if you need it.]"


class Compactor:
    def __init__(self, saved: SavedResults, files: Files | None) -> None:
        self._saved, self._files = saved, files

    def shed(self, step: Shed, state: State) -> ev.Trimmed:
        shortened = (self._shortened(step, place, state.history[place]) for place in step.places)
        return ev.Trimmed(stage=step.stage, messages=tuple(shortened))

    async def summarise(
        self, step: Summarise, state: State, connection: Connection
    ) -> ev.Summarised:
        """If the model gives no summary, the start and end of each message stand in for one."""
        turns = self._transcript(open_to_upkeep(state)[step.start : step.end])
        unloaded = _unloaded(step, state)
        limit = step.limit - len(prompt("upkeep/summary", summary="")) - len(unloaded)
        reply, failure = None, None
        try:
            if step.ask:
                reply = await connection.complete(_question(turns, state, limit))
                failure = None if reply.message.text.strip() else "the model's summary was empty"
            else:
                failure = f"no summary was asked for, after {FAILED_SUMMARIES} failed in a row"
        except ModelFailure as error:
            failure = error.reason
            reply = ev.Replied(message=Assistant(), cost=error.cost) if error.cost.usd else None
        written = reply.message.text.strip() if reply and not failure else _fitted(turns, limit)
        text = prompt("upkeep/summary", summary=clipped(written, limit)) + unloaded
        return ev.Summarised(
            stage=step.stage,
            start=step.start,
            end=step.end,
            text=text + self._restored(state, step.room),
            seen=self._files.newly_seen() if self._files else {},
            reply=reply and replace(reply, message=Assistant()),
            failure=failure,
        )

    def _shortened(self, step: Shed, place: int, message: Message) -> ev.Shortened:
        was = digest(message.text)
        if not isinstance(message, ToolResult):
            return ev.Shortened(place, was, clipped(message.text, step.limit))
        if step.stage == "clear":
            return ev.Shortened(place, was, _CLEARED, message.saved)
        return ev.Shortened(place, was, *self._saved.put_aside(self._whole(message), step.limit))

    def _whole(self, result: ToolResult) -> str:
        return self._saved.text(result.saved) if result.saved else result.text

    def _transcript(self, messages: Sequence[Message]) -> list[str]:
        """With each result whole, as far as a summary could use it."""
        entries = []
        for message in messages:
            match message:
                case User():
                    entries += [message.text] * bool(message.text)
                case Assistant():
                    entries += [f"Said: {message.text}"] * bool(message.text.strip())
                    entries += (f"Called {call.name} {call.arguments}" for call in message.calls)
                case ToolResult():
                    entries.append(f"Result: {self._whole(message)}")
        return entries

    def _restored(self, state: State, room: int) -> str:
        """The files that the model last worked on, as they are now."""
        text, files = "", self._files
        for path in list(reversed(state.seen))[:RESTORED_FILES]:
            try:
                if files and files.existing(path).real.stat().st_size <= RESTORED_BYTES:
                    content = files.peek(path).text.replace("\r\n", "\n").rstrip("\n")
                    section = encodable("\n\n" + prompt("system/file", path=path, text=content))
                    if bytes_in(text + section) <= room:
                        files.read(path)
                        text += section
            except ToolError:
                continue  # it is gone, or no longer text
        return text


def _unloaded(step: Summarise, state: State) -> str:
    """Names the skills that the summary has no room to keep."""
    kept = spared(state.standing, state.history, state.context)
    lost = {
        k: at for k, at in state.standing.items() if step.start <= at < step.end and k not in kept
    }
    said = names(skills_in(lost), 3)
    return said and "\n" + prompt("skills/unloaded", skills=said)


def _question(turns: list[str], state: State, limit: int) -> Request:
    system = prompt("upkeep/summarise")
    room = max(limit, int(with_a_window(state.context).capacity * QUESTION_SHARE) - len(system))
    task = clipped(state.history[state.task_place].text, room // 4)
    question = prompt(
        "upkeep/question",
        task=task,
        turns=_fitted(turns, room - bytes_in(task)),
        words=limit // _BYTES_PER_WORD,
    )
    return Request(system, (User(question),))


def _fitted(entries: list[str], room: int) -> str:
    """One entry a line, in `room` bytes. The short ones stay whole, and the long share the rest."""
    sizes, share = sorted(map(bytes_in, entries)), room
    left = room - len(entries)
    for done, size in enumerate(sizes):
        if size > (share := left // (len(sizes) - done)):
            break
        left -= size
    return clipped("\n".join(clipped(entry, max(share, 40)) for entry in entries), room)
