"""The first level: a line for each skill, within a budget."""

import json
from collections.abc import Sequence

from msgspec import Struct

from seatrial.core.ranking import ranked
from seatrial.core.text import shorten
from seatrial.prompts import prompt
from seatrial.skills.skill import Skill

WINDOW_SHARE, CHARACTERS_PER_TOKEN = 0.01, 4
FALLBACK_BUDGET, LEAST_BUDGET = 8000, 1500  # characters
MAX_DESCRIPTION, LEAST_DESCRIPTION = 250, 20
FAVOURED = 3  # that match the task best, and keep their descriptions when others lose theirs


class Index(Struct, frozen=True):
    """`loss` says what did not fit, for the operator."""

    text: str
    loss: str = ""


def budget_for(window: int | None) -> int:
    if window is None:
        return FALLBACK_BUDGET
    return max(LEAST_BUDGET, int(window * WINDOW_SHARE * CHARACTERS_PER_TOKEN))


def line_of(skill: Skill, limit: int = MAX_DESCRIPTION) -> str:
    occasion = skill.fields.get("when_to_use")
    text = f"{skill.description} {occasion if isinstance(occasion, str) else ''}"
    return f"- {skill.name}: {shorten(text, limit)}"


def search(query: str, skills: Sequence[Skill]) -> list[Skill]:
    by_name = {skill.name: skill for skill in skills}
    return [by_name[n] for n in ranked(query, {s.name: s.description for s in skills})]


def index_of(skills: Sequence[Skill], room: int, task: str) -> Index:
    """At most `room` bytes on the wire. Others' descriptions give way before the agent's own."""
    if _size(whole := _text([line_of(skill) for skill in skills])) <= room:
        return Index(whole)
    own = [skill for skill in skills if skill.scope == "agent"]
    first = {skill.name: skill for skill in (*own, *search(task, skills)[:FAVOURED])}
    lead: list[str] = []
    for skill in first.values():
        if _size(_text([*lead, line_of(skill)], len(skills))) > room:
            break
        lead.append(line_of(skill))
    led = list(first)[: len(lead)]
    rest = [skill for skill in skills if skill.name not in led]
    for limit in range(MAX_DESCRIPTION - 10, LEAST_DESCRIPTION - 1, -10):
        if len(rest) * len("- x: ") > room:
            break
        if _size(text := _text([*lead, *(line_of(skill, limit) for skill in rest)], 0)) <= room:
            return Index(text, f"descriptions are cut to {limit} characters")
    named, left = [], room - _size(_text([*lead, ""], len(skills)))
    for skill in rest:
        if (left := left - _size(f"{skill.name}, ")) >= 0:
            named.append(skill.name)
    unlisted = len(rest) - len(named)
    loss = f"{len(named)} are listed by name alone"
    if unlisted:
        loss += f", and {unlisted} not at all"
    return Index(_text([*lead, ", ".join(named)], unlisted), loss)


def _text(lines: Sequence[str], unlisted: int | None = None) -> str:
    """With `unlisted`, the model is told how to search."""
    more = f"There are {unlisted} more. " if unlisted else ""
    ending = [] if unlisted is None else [more + prompt("skills/search")]
    return prompt("skills/index", skills="\n".join((*lines, *ending)))


def _size(text: str) -> int:
    return len(json.dumps(text, ensure_ascii=False).encode()) - 2
