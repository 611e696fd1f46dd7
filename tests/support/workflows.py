"""Short ways to write a workflow."""

import json

import msgspec

from seatrial.folder.workflows import machine_of
from seatrial.workflow.simulate import Script, simulate

FINAL = {"type": "final"}


def flow(states, **more):
    """It starts in its first state, and may invoke the actor `job`."""
    return {
        "id": "m",
        "actors": {"job": {}},
        "initial": next(iter(states)),
        "states": states,
    } | more


def group(states, **more):
    return {"initial": next(iter(states)), "states": states} | more


def to(target, guard=None, **more):
    return {"target": target} | ({"guard": guard} if guard else {}) | more


def on(**events):
    return {"on": {type: to(t) if isinstance(t, str) else t for type, t in events.items()}}


def choice(*branches):
    return {"type": "choice", "choice": [to(b) if isinstance(b, str) else b for b in branches]}


def job(done, error, src="job", **more):
    ways = {
        key: to(t) if isinstance(t, str) else t
        for key, t in [("onDone", done), ("onError", error)]
        if t
    }
    return {"invoke": {"src": src, **ways, **more}}


def where(path, op, value):
    return {"path": path, "op": op, "value": value}


def fields(**types):
    """An object's schema, in which all are required."""
    properties = {key: {"type": t} if isinstance(t, str) else t for key, t in types.items()}
    return {"type": "object", "properties": properties, "required": list(types)}


def simulated(document, *events, **script):
    given = [{"type": event} if isinstance(event, str) else event for event in events]
    return simulate(machine_of(document), msgspec.convert({"events": given, **script}, Script))


def saved(folder, document, name="flow.json"):
    (folder / name).write_text(json.dumps(document))
    return name
