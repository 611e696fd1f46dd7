"""The call that a skill makes due. A small model talks about it instead, so it is held to it."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from seatrial.core.messages import Assistant, Message
from seatrial.core.ranking import is_about
from seatrial.core.standing import SKILL
from seatrial.core.state import State
from seatrial.skills.skill import Skill

# A step of a list that is an order about one file, with no condition before it.
_STEP = re.compile(r"^(?:\d+\.|[-*]) +(Read|Write) `([^`\s]+)`", re.MULTILINE)
_FILE_NAME = re.compile(r"\w\.[a-z]{2,4}\b")


class Due(NamedTuple):
    tool: str
    arguments: dict[str, str]


def due_call(state: State, skills: Sequence[Skill]) -> Due | None:
    """`Skill` if the user's new message is plainly about one, then each step of the one loaded."""
    history, start = state.history, state.task_place
    loaded = [at for label, at in state.standing.items() if label.startswith(SKILL) and at > start]
    if not loaded:
        is_new = not any(isinstance(message, Assistant) for message in history[start:])
        fits = (is_about(history[start].text, each.name, each.description) for each in skills)
        return Due("Skill", {}) if is_new and any(fits) else None
    if state.context.summarised > start + 1:
        return None  # the calls that were made are no longer in sight
    called, text = _called(history[max(loaded) :]), history[max(loaded)].text
    for tool, path in (step for step in _STEP.findall(text) if step[0] not in called):
        if tool == "Read":  # it is held only to one of the files that are listed
            path = next((at for at in text.splitlines() if f"/{at}".endswith(f"/{path}")), "")
        elif _FILE_NAME.search(history[start].text) or not _FILE_NAME.search(path):
            path = ""  # the user may have named another
        return Due(tool, {"file_path": path} if path else {})
    return None


def _called(messages: Sequence[Message]) -> set[str]:
    return {call.name for m in messages if isinstance(m, Assistant) for call in m.calls}
