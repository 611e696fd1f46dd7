"""Waivers: the model may turn a finding into a warning, by naming its entities and a reason."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from seatrial.core.messages import Json
from seatrial.core.problem import Problem
from seatrial.core.text import names, shorten

WAIVERS = "waivers"
_MAX_WAIVERS = 20
_REASON = 300  # characters


def with_waivers(schema: dict[str, Json], waivable: Sequence[str]) -> dict[str, Json]:
    """The vocabulary's schema, with an optional list of waivers if any code can be waived."""
    if not waivable:
        return schema
    fields = {
        "code": {"type": "string", "enum": list(waivable)},
        "entities": {"type": "array", "minItems": 1, "items": {"type": "string"}},
        "reason": {"type": "string", "minLength": 1, "maxLength": _REASON},
    }
    waiver = {"type": "object", "required": list(fields), "properties": fields}
    listed = {
        "description": "only for a finding that is intended; name each of its entities",
        "type": "array",
        "maxItems": _MAX_WAIVERS,
        "items": waiver | {"additionalProperties": False},
    }
    return schema | {"properties": schema["properties"] | {WAIVERS: listed}}


class Waivers:
    """Those of one answer that fits the schema of `with_waivers`."""

    def __init__(self, output: Json, waivable: Sequence[str]) -> None:
        self._waivable = waivable
        given = output.get(WAIVERS, []) if waivable and isinstance(output, dict) else []
        self._valid = [waiver for waiver in given if _is_whole(waiver)]
        self._used: set[int] = set()
        self.faults = [
            Problem(
                "INVALID_WAIVER",
                f"the waiver of `{waiver['code']}` needs named entities and a reason",
                WAIVERS,
            )
            for waiver in given
            if not _is_whole(waiver)
        ]

    def over(self, findings: Iterable[Problem]) -> Iterable[Problem]:
        """What is waived comes before other warnings, so that no cap on those can hide it."""
        if not self._waivable:
            return findings
        return map(self.applied, sorted(findings, key=lambda each: each.severity != "error"))

    def applied(self, finding: Problem) -> Problem:
        """A finding without entities cannot be waived, so neither can a crash or a timeout."""
        if finding.severity != "error" or finding.code not in self._waivable:
            return finding
        if not (entities := finding.entities):
            return finding
        for index, waiver in enumerate(self._valid):
            if waiver["code"] == finding.code and set(waiver["entities"]).issuperset(entities):
                self._used.add(index)
                message = f"{finding.message}. Waived: {shorten(waiver['reason'], _REASON)}"
                return replace(finding, message=message, severity="warning")
        return replace(finding, message=f"{finding.message}. If intended, waive `{finding.code}`")

    def unused(self) -> Iterable[Problem]:
        for index, waiver in enumerate(self._valid):
            if index not in self._used:
                entities = names(shorten(name, 80) for name in waiver["entities"])
                message = f"the waiver of `{waiver['code']}` for {entities} matches no finding"
                yield Problem("UNUSED_WAIVER", message, WAIVERS, severity="warning")


def _is_whole(waiver: dict[str, Json]) -> bool:
    return all(text.strip() for text in (waiver["reason"], *waiver["entities"]))
