"""A run does what the proof of its workflow says."""

import pytest
from support.workflows import FINAL, flow, group, job, on, to

from seatrial import Workflow

ROUNDS = 3
FINISHES = {"properties": [{"finishes": True}]}


def polling(guard, delay):
    ready = to("wait", assign={"ready": "{{ event.output }}"})
    wait = on(OK=to("end", guard)) | {"after": {delay: to("poll")}}
    return flow({"poll": job(ready, "end"), "wait": wait, "end": FINAL}, context={"ready": False})


def beside_a_question(done, answered, **more):
    asking = job(answered, "#m.end", "agent.userInput", input={"prompt": "?"})
    working = group({"poll": job(done, "#m.end")} | more)
    both = {"type": "parallel", "states": {"asking": asking, "working": working}}
    states = {"start": {"always": to("both")}, "both": both, "end": FINAL}
    return flow(states, meta={"dialect": "july"})


@pytest.mark.parametrize(
    ("document", "waits"),
    [
        (polling("{{ context.ready }}", "1"), False),
        (polling(None, "0"), False),
        (beside_a_question(to("poll", reenter=True), "#m.end"), False),
        (polling(None, "P1D"), True),
        (beside_a_question("rest", "#m.start", rest={}), True),
    ],
    ids=["closed", "at once", "busy", "open", "idle"],
)
def test_a_loop_finishes_only_if_a_person_gets_a_turn_in_it(document, waits):
    calls = []

    def poll(_):
        calls.append(None)
        if len(calls) > ROUNDS:
            raise RuntimeError("enough")
        return False

    result = Workflow(document, actors={"job": poll}).run_sync()
    assert (bool(result.waiting), len(calls)) == ((True, 1) if waits else (False, ROUNDS + 1))
    findings = Workflow(document | FINISHES, actors={"job": poll}).check()
    faults = [each.message for each in findings if each.severity == "error"]
    assert ["for ever without a person" in each for each in faults] == [True] * (not waits)
