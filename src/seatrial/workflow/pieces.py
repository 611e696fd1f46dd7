"""Guards and actions, from their JSON."""

from collections.abc import Iterable

from seatrial.core.messages import Json
from seatrial.workflow import machine as m
from seatrial.workflow.templates import NOTHING, Template, parse_path, parse_template

ACTION_FORMS = ("assign", "increment", "emit", "type")  # in one object, the first wins


def many(value: Json) -> list[Json]:
    """The format takes one thing wherever it takes a list."""
    return [] if value is None else value if isinstance(value, list) else [value]


def form_of(action: dict[str, Json]) -> str:
    return next(form for form in ACTION_FORMS if form in action)


def parse_guard(raw: Json) -> m.Guard:
    match raw:
        case str() if raw.startswith("{{"):
            return m.Truthy(parse_path(raw[2:-2]))
        case str():
            return m.Named(raw)
        case {"all": guards} | {"any": guards}:
            return m.Junction("all" in raw, tuple(map(parse_guard, guards)))
        case {"not": guard}:
            return m.Not(parse_guard(guard))
    return m.Compare(parse_path(raw["path"]), raw["op"], raw["value"])


def parse_actions(listed: Iterable[dict[str, Json]]) -> m.Actions:
    patch: dict[str, Template | m.Increment] | None = None
    effects: list[m.Emit | m.Act] = []
    for raw in listed:
        match form_of(raw):
            case "assign":
                patch = (patch or {}) | {k: parse_template(v) for k, v in raw["assign"].items()}
            case "increment":
                patch = (patch or {}) | {raw["increment"]: m.Increment()}
            case "emit":
                effects.append(m.Emit(parse_template(raw["emit"])))
            case _:
                params = parse_template(raw["params"]) if "params" in raw else NOTHING
                effects.append(m.Act(raw["type"], params))
    return m.Actions(patch, tuple(effects))
