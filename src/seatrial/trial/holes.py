"""The finding for wrong work that a checker passed: what the work was, and what would stop it."""

import json

from seatrial.core.problem import Problem
from seatrial.core.text import head_and_tail, shorten
from seatrial.folder import format as fmt
from seatrial.trial.corruptions import EMPTY, INVENTED, KNOWN_WRONG, Corruption

ACCEPTS_WRONG = "ACCEPTS_WRONG_WORK"

_SHOWN_CHARACTERS = 300
_SHOWN_FILES = 3
_REMEDIES = {
    EMPTY: "require its fields or its files, or add the check `not_empty`",
    KNOWN_WRONG: "add or tighten a check, such as a `pattern` or a `script`, until it is rejected",
    INVENTED: "give the field an `enum`, or a check such as `grounded` or a `script`",
}


def hole(corruption: Corruption, case: fmt.Case, where: str) -> Problem:
    """`where` is the case's file."""
    kind, target = corruption.kind, corruption.target
    remedy = f"In `{fmt.MANIFEST}`, {_REMEDIES.get(kind, 'add or tighten a check for it')}."
    if kind not in (EMPTY, KNOWN_WRONG):
        kind += f" in `{target}`"
        remedy += f" If nothing can judge `{target}`, list it in `blind_spots`."
    message = f"the checker passes wrong work: {kind} (`{where}`)"
    lines = [f"It passed {each}" for each in _parts(corruption.work, case.reference)]
    return Problem(ACCEPTS_WRONG, message, target, details="\n".join((*lines, remedy)))


def _parts(work: fmt.Work, reference: fmt.Work) -> list[str]:
    """Those in which the work is unlike the reference."""
    parts = [f"the answer {_shown(work.output)}"] * (work.output != reference.output)
    for path in reference.files | work.files:
        name = f"`{shorten(path, 120)}`"
        if path not in work.files:
            parts.append(f"work that does not touch {name}")
        elif work.files[path] is None and reference.files.get(path, "") is not None:
            parts.append(f"work that deletes {name}")
        elif work.files[path] != reference.files.get(path):
            parts.append(f"{name} as {_shown(work.files[path])}")
    return parts[:_SHOWN_FILES]


def _shown(value: object) -> str:
    return head_and_tail(json.dumps(value, ensure_ascii=False), _SHOWN_CHARACTERS)
