"""Messages that upkeep spares: the lists of skills, tools and subagents, and each skill in use.

Each stands under a label, and a newer message takes the label over. A summary puts those in its
range back behind itself, word for word.
"""

from collections.abc import Mapping, Sequence

from seatrial.core.context import Context, bytes_in
from seatrial.core.messages import Message
from seatrial.core.upkeep import with_a_window

SKILL = "skill:"  # starts the label of a skill's instructions
SHARE = 0.4  # of the room for a prompt; the work itself needs the rest
LAST_RESORT = 3  # refusals in a row, after which nothing is spared

Standing = Mapping[str, int]
"""The place in the history of each label's message."""


def spared(standing: Standing, history: Sequence[Message], context: Context) -> dict[str, int]:
    """As many as fit: the lists first, then the newest skills."""
    if not standing or context.overflows >= LAST_RESORT:
        return {}
    room, kept = with_a_window(context).capacity * SHARE, {}
    for label in sorted(standing, key=lambda label: (label.startswith(SKILL), -standing[label])):
        if (size := bytes_in(history[standing[label]].text)) <= room:
            kept[label], room = standing[label], room - size
    return kept


def skills_in(labels: Mapping[str, object]) -> list[str]:
    return [label.removeprefix(SKILL) for label in labels if label.startswith(SKILL)]
