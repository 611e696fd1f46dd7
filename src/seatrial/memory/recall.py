"""Perform the step `Recall`: find the entries that bear on a message, and word them."""

import asyncio
from collections.abc import Callable, Sequence
from datetime import UTC, datetime

from seatrial.core import events as ev
from seatrial.core.context import bytes_in
from seatrial.core.operator import Operator
from seatrial.core.recall import Recall
from seatrial.core.state import State
from seatrial.core.text import clipped, names
from seatrial.memory.choice import MAX_CHOSEN, Choice, choose, is_embedded
from seatrial.memory.entry import MAX_BYTES, Entry
from seatrial.memory.notes import index, note
from seatrial.memory.store import Store
from seatrial.models.connection import Connection
from seatrial.prompts import prompt

GRACE = 1.0  # seconds that a turn waits for the choice, which then goes on beside it
CONVERSATION_BYTES = 60_000  # of notes at one time; a summary frees what it drops
# Parts of a small window, so that notes which come back do not bring on the next summary.
_NOTES_PART, _INDEX_PART = 4, 10
_MESSAGE_BYTES = 4000  # enough of a long message to tell what it is about


class Recaller:
    """`redact` hides keys, which a person may have put into an entry.

    `admit` is called before a model is asked to choose, and may raise.
    """

    def __init__(
        self,
        store: Store,
        operator: Operator,
        redact: Callable[[str], str],
        dry_run: bool,
        admit: Callable[[], None] | None = None,
    ) -> None:
        self._admit = admit
        self._store, self._operator, self._redact, self._dry_run = store, operator, redact, dry_run
        self._choosing: asyncio.Task[Choice] | None = None

    async def recall(self, step: Recall, state: State, connection: Connection) -> ev.Recalled:
        """Leaves out what `state` has been shown. Only the first call for a message waits."""
        if step.message is not None and self._choosing and not self._choosing.done():
            return ev.Recalled(pending=True)
        entries, past, now = self._store.entries(), state.recollection, datetime.now(UTC)
        in_sight = {key for each in past.shown for key in each.keys}
        dropped = [key for each in reversed(past.dropped) for key in each.keys]
        unseen = {entry.key: entry for entry in entries if entry.key not in in_sight}
        choice: Choice | None
        if step.message is None:
            choice = Choice(tuple(unseen[key] for key in dropped if key in unseen)[:MAX_CHOSEN])
            indexed = any(each.indexed for each in past.dropped)
        else:
            offered = [entry for key, entry in unseen.items() if key not in dropped]
            if not self._choosing and offered and not _are_few(entries):
                if self._admit:
                    self._admit()
                asking = self._choose(step.message, offered, state, connection, now)
                self._choosing = asyncio.create_task(asking)
                # The embedded model serves one request at a time, so the turn would only queue.
                patient = self._dry_run or is_embedded(connection)
                await asyncio.wait([self._choosing], timeout=None if patient else GRACE)
            choice = self._collected() if self._choosing else Choice(tuple(offered))
            indexed = not any(each.indexed for each in (*past.shown, *past.dropped))
        pending, choice = choice is None, choice or Choice()
        # As they are now, so that one which was forgotten meanwhile stays away.
        chosen = [unseen[entry.key] for entry in choice.entries if entry.key in unseen]
        rest = list(unseen.values()) if indexed else []
        text, keys, indexed = self._worded(chosen, rest, state, now)
        return ev.Recalled(
            text=text,
            keys=keys,
            indexed=indexed,
            again=step.message is None,
            pending=pending,
            reply=choice.reply,
            model=choice.model,
            failure=choice.failure,
        )

    async def aclose(self) -> ev.Charged | None:
        """End a choice that the run has outlasted. Gives the bill for one that nobody saw."""
        task, self._choosing = self._choosing, None
        if task is None:
            return None
        task.cancel()
        await asyncio.wait([task])
        if task.cancelled() or task.exception() or not (reply := task.result().reply):
            return None
        model = task.result().model
        return ev.Charged(
            cost=reply.cost, usage=reply.usage, price=reply.price, model=model, purpose="upkeep"
        )

    def _collected(self) -> Choice | None:
        """`None` while the choice goes on."""
        if (task := self._choosing) is None or not task.done():
            return None
        self._choosing = None
        return task.result()

    async def _choose(
        self,
        message: str,
        offered: Sequence[Entry],
        state: State,
        connection: Connection,
        now: datetime,
    ) -> Choice:
        if self._dry_run:
            said = "a model would choose memories for this request, and a dry run asks none"
            self._operator.note("warn", "MEMORY_NOT_CHOSEN", said)
            return Choice()
        room, limit = _room(state)
        if min(bytes_in(note(entry, now)) for entry in offered) > room:
            self._operator.note("warn", "MEMORY_LIMIT", f"no more memories fit in {limit}")
            return Choice()
        half = state.context.capacity // 2 or None
        manifest = index(offered, now, half)
        if manifest.cut:
            self._operator.note("warn", "MEMORY_LIMIT", f"in choosing memories, {manifest.cut}")
        message = clipped(message, min(_MESSAGE_BYTES, half or _MESSAGE_BYTES))
        question = self._redact(prompt("memory/question", message=message, index=manifest.text))
        choice = await choose(question, manifest.listed, connection, self._operator)
        if choice.failure:
            said = f"no memories were chosen, so the model has only their index: {choice.failure}"
            self._operator.note("warn", "RECALL_FAILED", said)
        return choice

    def _worded(
        self, chosen: Sequence[Entry], rest: Sequence[Entry], state: State, now: datetime
    ) -> tuple[str, tuple[str, ...], bool]:
        """The message, the entries that it holds, and whether it has an index of the `rest`."""
        room, limit = _room(state)
        notes: dict[str, str] = {}
        for entry in chosen:
            if (size := bytes_in(text := note(entry, now))) <= room:
                notes[entry.key], room = text, room - size
        parts = list(notes.values())
        if omitted := [entry.key for entry in chosen if entry.key not in notes]:
            parts.append(prompt("memory/omitted", names=names(omitted), limit=limit))
            self._operator.note("warn", "MEMORY_LIMIT", f"{names(omitted)} did not fit in {limit}")
        if others := [entry for entry in rest if entry.key not in notes]:
            listing = index(others, now, state.context.capacity // _INDEX_PART or None)
            parts.append(prompt("memory/index", index=listing.text))
        text = prompt("memory/recalled", notes="\n\n".join(parts)) if parts else ""
        return text, tuple(notes), bool(others)


def _are_few(entries: Sequence[Entry]) -> bool:
    """Showing them all then costs about what asking would."""
    size = sum(bytes_in(entry.description + entry.body) for entry in entries)
    return len(entries) <= MAX_CHOSEN and size <= MAX_BYTES


def _room(state: State) -> tuple[int, str]:
    """The bytes that are left for notes, and the name of the limit."""
    most = min(CONVERSATION_BYTES, state.context.capacity // _NOTES_PART or CONVERSATION_BYTES)
    whose = "a conversation" if most == CONVERSATION_BYTES else "this model's window"
    return most - state.recollection.size, f"the limit of {most:,} bytes of notes for {whose}"
