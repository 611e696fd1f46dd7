import json

import pytest

from seatrial import Agent
from seatrial.shipped import EXAMPLES
from seatrial.trial.evidence import is_stale, read_evidence

TASK = "I was charged twice for order A-1042"
RIGHT = {"category": "billing", "order_number": "A-1042"}
DEFECTS = {
    "invented": (RIGHT | {"order_number": "A-9999"}, ["order_number", "A-9999", "not occur"]),
    "cut short": (RIGHT | {"order_number": "1042"}, ["order_number", "1042", "input"]),
    "too long": (RIGHT | {"order_number": "order A-1042"}, ["order_number", "identifier alone"]),
    "unknown label": (RIGHT | {"category": "refund"}, ["category", "refund", "billing", "other"]),
    "field missing": ({"category": "billing"}, ["order_number", "required"]),
    "field added": (RIGHT | {"mood": "angry"}, ["mood", "not allowed"]),
    "wrong type": (RIGHT | {"order_number": 1042}, ["order_number", "1042", "string"]),
    "prose": ("It is about billing.", ["not JSON"]),
}


@pytest.mark.parametrize(("answer", "said"), DEFECTS.values(), ids=DEFECTS)
def test_a_defect_is_sent_back_with_what_to_repair(server, answer, said):
    server.plays(answer, json.dumps(RIGHT))
    result = Agent.load(EXAMPLES / "support-email", model=server.model).run_sync(TASK)
    assert (result.verified, result.turns, result.output) == (True, 2, RIGHT)
    assert [word for word in said if word not in server.said()] == []


@pytest.mark.parametrize("name", ["scene", "sql-migration", "support-email"])
def test_an_example_has_fresh_evidence_of_a_real_model(name):
    evidence = read_evidence(EXAMPLES / name)
    assert evidence.level == "measured" and not is_stale(EXAMPLES / name)
    score = evidence.scores[0]
    assert score.right.count and (score.model == "local" or "relayed" in score.note)
