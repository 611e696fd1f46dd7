"""What workflows look like to a person. A model may have written one, so each line stays one."""

from collections.abc import Iterable, Sequence

from seatrial.core.messages import Json
from seatrial.core.problem import Problem
from seatrial.core.text import names, printable
from seatrial.frontends.screens.layout import Line
from seatrial.workflow.check import Report
from seatrial.workflow.exploration.explore import Exploration, Verdict
from seatrial.workflow.exploration.witness import Step, data_text, step_text
from seatrial.workflow.simulate import Simulation

_COLORS = {"proved": "green", "broken": "red"}
_LISTED_FINDINGS = 40


def report(found: Report) -> list[Line]:
    return [*findings(found.findings), *verdicts(found.verdicts)]


def outcome(found: Report) -> str:
    warnings, proved = len(found.findings), len(found.verdicts)
    said = f"no errors, {warnings or 'no'} warning{'s' * (warnings != 1)}"
    return said + f"; {proved} propert{'y' if proved == 1 else 'ies'} proved" * bool(proved)


def findings(found: Sequence[Problem]) -> list[Line]:
    lines: list[Line] = []
    for each in found[:_LISTED_FINDINGS]:
        color = "red" if each.severity == "error" else "yellow"
        lines.append((printable(f"{each.severity:<10}{each.path}  [{each.code}]"), color))
        lines.append((printable(f"{'':<10}{each.message}"), None))
    more = len(found) - _LISTED_FINDINGS
    return lines + [(f"and {more:,} more, which `--json` lists", None)] * (more > 0)


def simulation(found: Simulation) -> list[Line]:
    rows = [("status", found.status), ("context", data_text(found.context))]
    rows += [("output", data_text(found.output))] * (found.status == "done")
    rows += (("emitted", data_text(each["emit"])) for each in found.effects if "emit" in each)
    return [*trail(found.trail), *((printable(f"{k:<9}{text}"), None) for k, text in rows)]


def trail(entries: Sequence[dict[str, Json]]) -> list[Line]:
    def cause(entry: dict[str, Json]) -> str:
        if request := entry.get("resolvedRequest"):
            return f"{request['src']} {'fails' if request['outcome'] == 'error' else 'answers'}"
        refused = names(event["type"] for event in entry.get("rejectedEvents", ()))
        if "appliedEvent" in entry:
            return str(entry["appliedEvent"]["type"]) + f" (after refusing {refused})" * bool(
                refused
            )
        return f"every choice is refused: {refused}" if refused else "start"

    return _numbered(f"{cause(entry)} -> {state_text(entry['state'])}" for entry in entries)


def exploration(found: Exploration) -> list[Line]:
    extent = "every path" if found.complete else "stopped at the cap"
    rows = [("explored", f"{found.states:,} states, {extent}")]
    rows += [("unreached", names(found.unreached, 20))] * bool(found.unreached and found.complete)
    rows += (
        (end.status, state_text(end.state) + f": {end.message}" * bool(end.message))
        for end in found.endings
    )
    return [*((printable(f"{k:<10}{text}"), None) for k, text in rows), *verdicts(found.verdicts)]


def verdicts(found: Iterable[Verdict]) -> list[Line]:
    """Each with the path that breaks it, or that reaches its state."""
    lines: list[Line] = []
    for each in found:
        why = "" if each.status == "proved" else f": {each.message}"
        lines.append(
            (printable(f"{each.status:<10}{each.claim}{why}"), _COLORS.get(each.status, "yellow"))
        )
        lines += witness(each.witness or ())
    return lines


def witness(steps: Iterable[Step]) -> list[Line]:
    return _numbered(map(step_text, steps))


def state_text(value: Json, above: str = "") -> str:
    """The paths of the active states that have none inside."""
    if not isinstance(value, dict):
        return f"{above}{value}"
    inner = (state_text(v, f"{above}{k}.") if v else f"{above}{k}" for k, v in value.items())
    return " + ".join(inner)


def _numbered(texts: Iterable[str]) -> list[Line]:
    return [(printable(f"{number:>4}. {text}"), None) for number, text in enumerate(texts, 1)]
