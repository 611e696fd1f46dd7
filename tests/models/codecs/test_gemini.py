import json

import pytest
from models.codecs.exchange import ASK, PICTURE, after, decode, journalled, sent, streamed, values
from support.api_responses import DIALECTS, USAGE, Turn

from seatrial.core.messages import Assistant, Request, ToolCall, ToolResult
from seatrial.models.wire import Fault

API, OLDER = "gemini", "gemini/gemini-2.5-flash"
CALLING = Assistant("So.", (ToolCall("a", "ls", "{}"), ToolCall("b", "pwd", "{}")))


def reply_of(*parts, finish="STOP"):
    events = [{"candidates": [{"content": {"parts": [part]}}]} for part in parts]
    return journalled(streamed(API, *events, {"candidates": [{"finishReason": finish}]}).message)


def replayed(message, model=None):
    return sent(API, after(message), model)["contents"][1]["parts"]


def test_a_signature_goes_back_on_the_same_call():
    call = {"functionCall": {"name": "ls"}}
    parts = replayed(reply_of({"text": "So."}, call | {"thoughtSignature": "c2ln"}, call))
    assert [part.get("thoughtSignature") for part in parts] == [None, "c2ln", None]


def test_signed_text_is_not_joined_with_its_neighbours():
    thought = {"text": "Hm.", "thought": True}
    signed = [{"text": "c", "thoughtSignature": "one"}, {"text": "", "thoughtSignature": "two"}]
    message = reply_of(thought, {"text": "a"}, {"text": " "}, {"text": "b"}, *signed)
    assert message.text == "a bc"
    assert replayed(message) == [thought, {"text": "a b"}, *signed]


def test_another_models_first_call_gets_a_stand_in_signature_where_one_is_needed():
    signatures = [part.get("thoughtSignature") for part in replayed(CALLING)]
    assert signatures == [None, "skip_thought_signature_validator", None]
    assert values(replayed(CALLING, OLDER), "thoughtSignature") == []


def test_results_are_one_turn_that_names_each_function_and_holds_only_text():
    results = ToolResult("a", '{"$ref": "x"}'), ToolResult("b", "no", failed=True)
    *_, turn, _ = sent(API, Request("", (ASK, CALLING, *results, ASK)))["contents"]
    assert values(turn, "functionResponse") == [
        {"id": "a", "name": "ls", "response": {"output": '{"$ref": "x"}'}},
        {"id": "b", "name": "pwd", "response": {"error": "no"}},
    ]


@pytest.mark.parametrize(("model", "images"), [(None, [0, 0, 1]), (OLDER, [0, 0, 0, 1])])
def test_an_older_model_gets_the_images_after_the_results(model, images):
    results = ToolResult("a", "one", images=(PICTURE,)), ToolResult("b", "two")
    turns = sent(API, Request("", (ASK, CALLING, *results)), model)["contents"]
    assert [len(values(turn, "inlineData")) for turn in turns] == images
    assert len(values(turns[2], "functionResponse")) == 2


@pytest.mark.parametrize(
    ("finish", "kind"),
    [("MALFORMED_FUNCTION_CALL", "transient"), ("RECITATION", "rejected"), ("NEW", "rejected")],
)
def test_only_a_natural_end_or_the_cap_gives_an_answer(finish, kind):
    with pytest.raises(Fault, match=finish) as fault:
        reply_of({"text": "Half"}, finish=finish)
    assert fault.value.kind == kind


def test_a_blocked_prompt_is_refused():
    with pytest.raises(Fault, match="SAFETY") as fault:
        streamed(API, {"promptFeedback": {"blockReason": "SAFETY"}})
    assert fault.value.kind == "rejected"


def test_a_stream_may_come_as_one_json_array():
    _, events = DIALECTS[API](Turn("Hello.", (), None, "stop", USAGE))
    assert decode(API, json.dumps(events), "application/json").message == Assistant("Hello.")
