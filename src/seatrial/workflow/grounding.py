"""A state's `meta.grounded`: the fields of its requests' answers that must occur in the prompt."""

from typing import NoReturn, get_args

from seatrial.core.fields import WHOLE, Match, declared_fields
from seatrial.core.text import names, shorten
from seatrial.workflow import machine as m
from seatrial.workflow.findings import InvalidWorkflow, finding, one_of


def has_grounding(state: m.State) -> bool:
    return "grounded" in state.raw.get("meta", {})


def grounded_in(machine: m.Machine, state: m.State) -> dict[m.Invoke, dict[str, Match]]:
    """Each request is held to those of the fields that it has. Raises `InvalidWorkflow`."""

    def refuse(fault: str, fix: str) -> NoReturn:
        problem = finding("invalid-grounding", state.path, f"`meta.grounded` {fault}", fix)
        raise InvalidWorkflow([problem])

    if not has_grounding(state):
        return {}
    if not isinstance(wanted := state.raw["meta"]["grounded"], dict):
        refuse("is no object", 'give each field its match, as in `{"amount": "number"}`')
    fields = {each: _fields_of(machine, each) for each in state.invokes if each.work == "text"}
    if not fields:
        refuse("is on a state that invokes no request", "move it to the state that does")
    if not (known := set[str]().union(*fields.values())):
        fix = "invoke one of `requests` whose `output` is an object"
        refuse("names fields, but the answer has none", fix)
    for name, match in wanted.items():
        shown = f"`{shorten(name, 60)}`"
        if name not in known:
            refuse(f"names {shown}, which the output lacks", one_of(name, sorted(known)))
        if match not in get_args(Match):
            refuse(f"gives {shown} no known match", f"write one of {names(get_args(Match))}")
    held = {each: {n: wanted[n] for n in wanted if n in own} for each, own in fields.items()}
    for invoke in filter(held.get, held):
        match machine.declared(invoke).get("messages"):
            case [*_, {"role": "assistant"}]:
                fault = (
                    f"is about the user's last message, but `{invoke.src}` ends with the model's"
                )
                refuse(fault, "end its `messages` with the user's text")
    return held


def _fields_of(machine: m.Machine, invoke: m.Invoke) -> set[str]:
    """Under a prefix, a field that is called `output` is not taken for the whole answer."""
    found = declared_fields(machine.result_schema(invoke), prefix=WHOLE)
    return {name.removeprefix(f"{WHOLE}.") for name in found - {WHOLE}}
