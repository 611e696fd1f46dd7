"""What skills look like to a person. Strangers write them, so each cell stays on its line."""

import json
from collections.abc import Iterable

from seatrial.commands.skills.listing import SkillDetails, SkillRecords
from seatrial.core.text import printable, shorten
from seatrial.frontends.safety import safe
from seatrial.frontends.screens.layout import Line
from seatrial.skills.lint import Finding

_NAME_COLUMN, _LINE = 32, 100


def listing(records: SkillRecords) -> list[Line]:
    width = min(_NAME_COLUMN, max((len(each.name) for each in records), default=0))
    starts = (f"{each.name:<{width}}  {each.scope:<7}  " for each in records)
    return [
        (printable(start + shorten(each.description, max(20, _LINE - len(start)))), None)
        for start, each in zip(starts, records, strict=True)
    ]


def details(skill: SkillDetails) -> list[Line]:
    """The skill's own fields stand apart, so that none can pass for one of ours."""
    starters = ["the model"] * skill.for_model + ["you"] * skill.for_user
    rows = [("name", skill.name), ("description", " ".join(skill.description.split()))]
    rows += [("scope", skill.scope), ("path", skill.path)]
    rows.append(("started by", " or ".join(starters) or "nobody"))
    fields = (item for item in skill.fields.items() if item[0] not in ("name", "description"))
    for index, (key, value) in enumerate(fields):
        rows.append(("" if index else "fields", f"{key}: {json.dumps(value, ensure_ascii=False)}"))
    head: list[Line] = [(printable(f"{label:<13} {text}"), None) for label, text in rows]
    return [*head, ("", None), (safe(skill.body), None)]


def findings(found: Iterable[Finding]) -> list[Line]:
    """In the form that editors and terminals can jump from."""
    lines: list[Line] = []
    for each in found:
        said = f"{each.file}:{each.line}: {each.severity} {each.code}: {each.message}"
        lines.append((printable(said), "red" if each.severity == "error" else "yellow"))
        lines.append((printable(f"  fix: {each.fix}"), None))
    return lines
