"""What every decoder does alike."""

import json
import random
from contextlib import suppress

import msgspec
import pytest
from models.codecs.exchange import after, decode, encode, journalled, said, streamed
from support.api_responses import DIALECTS, MODEL, REPLY_ID, USAGE, Turn, frame, respond

from seatrial.core.budget import Price, Usage
from seatrial.core.messages import ToolCall
from seatrial.models.providers import APIS
from seatrial.models.wire import Fault

pytestmark = pytest.mark.parametrize("api", APIS)
both_ways = pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])

CALLS = [("c1", "ls", '{"a": "é"}'), ("c2", "ls", '{"a": "é"}'), ("c3", "pwd", "{}")]
FULL = Turn("Né\u2028日本", tuple(CALLS), ("Hm.", "c2ln"), "stop", USAGE)


@both_ways
def test_a_reply_has_its_text_its_calls_and_its_source(api, stream):
    reply = decode(api, *respond(api, FULL.text, CALLS, reasoning=FULL.reasoning, stream=stream))
    assert reply.message.text == FULL.text
    assert reply.message.calls == tuple(ToolCall(*call) for call in CALLS)
    assert (reply.cut_off, reply.model, reply.id) == (False, MODEL, REPLY_ID)


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_stream_decodes_alike_wherever_it_is_split(api, end):
    body, kind = respond(api, "é日", CALLS[:1], stream=True)
    expected = decode(api, body, kind)
    data = f"\ufeff{body}: ping".replace("\n", end).encode()
    cuts = [range(len(data)), *([at] for at in range(0, len(data), 13))]
    assert all(decode(api, data, kind, cuts=cut) == expected for cut in cuts)


@both_ways
def test_cached_tokens_are_charged_once_and_reasoning_is_output(api, stream):
    usage = Usage(
        1000, 900, 56, cache_write_tokens=0 if api == "gemini" else 40, reasoning_tokens=42
    )
    counted = decode(api, *respond(api, "a", usage=usage, stream=stream)).usage
    assert counted == usage
    assert Price(1e6, 0, cache_read=1e5).of(counted) == pytest.approx(190)


@both_ways
def test_usage_that_is_not_reported_is_not_zero(api, stream):
    assert decode(api, *respond(api, "a", usage=None, stream=stream)).usage is None


@both_ways
def test_a_reply_that_hit_the_cap_says_so_even_if_it_is_empty(api, stream):
    for text in ("Half", ""):
        reply = decode(api, *respond(api, text, finish="length", stream=stream))
        assert (reply.cut_off, reply.message.text) == (True, text)


@pytest.mark.parametrize("finish", ["length", "stop"])
def test_a_cut_call_is_not_patched(api, finish):
    cut = '{"path": "a.txt", "content": "one\\ntw'
    reply = decode(api, *respond(api, "", [("c", "put", cut)], finish=finish, stream=True))
    assert reply.cut_off == (finish == "length")
    if api != "gemini":  # which sends only whole calls
        assert reply.message.calls[0].arguments == cut


def test_a_call_cut_before_its_arguments_cannot_be_run_without_them(api):
    calls = [("a", "ls", ""), ("b", "rm", "")]
    body, kind = respond(api, "", calls, finish="length", stream=True)
    reply = decode(api, body.replace(', "args": {}', ""), kind)
    assert [call.arguments for call in reply.message.calls] == ["{}", ""]


def test_made_up_ids_differ_within_a_reply(api):
    ids = ["", "call_1_0", "", "x", "x", "x_1_4"]
    calls = said(api, "", [(id, "ls", "{}") for id in ids]).calls
    assert len({call.id for call in calls} - {""}) == len(ids)


def test_a_stream_that_stops_early_is_no_answer(api):
    _, events = DIALECTS[api](Turn("Half", tuple(CALLS), None, None, USAGE))
    for count in range(len(events) + 1):
        with pytest.raises(Fault) as fault:
            decode(api, ": ping\n\n" + "".join(map(frame, events[:count])), "text/event-stream")
        assert fault.value.kind == "transient"


@pytest.mark.parametrize(
    ("event", "kind"),
    [
        ({"error": {"message": "why"}}, "transient"),
        ({"type": "error", "error": {"type": "overloaded_error", "message": "why"}}, "transient"),
        ({"type": "error", "code": "context_length_exceeded", "message": "why"}, "overflow"),
        ({"error": {"type": "invalid_request_error", "message": "why"}}, "rejected"),
        ({"error": {"code": 402, "message": "why"}}, "quota"),
        ({"error": {"code": "tool_use_failed", "status_code": 400, "message": "why"}}, "transient"),
    ],
)
def test_an_error_inside_a_stream_is_no_answer(api, event, kind):
    with pytest.raises(Fault, match="why") as fault:
        streamed(api, *DIALECTS[api](FULL)[1][:3], event)
    assert fault.value.kind == kind


@both_ways
def test_a_filtered_reply_is_refused_but_its_cost_is_known(api, stream):
    with pytest.raises(Fault) as fault:
        decode(api, *respond(api, "Well", finish="filter", stream=stream))
    assert (fault.value.kind, fault.value.usage) == ("rejected", USAGE)


@pytest.mark.parametrize("body", [b"", b"{}", b"[1]", b"null", b"<html>\xff", b"[" * 100_000])
def test_a_body_of_another_kind_is_no_answer(api, body):
    with pytest.raises(Fault) as fault:
        decode(api, body, "application/json")
    assert fault.value.kind == "transient"


@both_ways
def test_surrogates_are_joined_or_replaced(api, stream):
    message = said(api, "a\ud83d\ude00\ud83d", reasoning=("\udc00", "s"), stream=stream)
    assert message.text == "a😀\ufffd"


ODD = [None, True, -1, 1e999, 10**400, "", "x", "\ud800", [], [[]], [None], {}, {"type": []}]


def mutated(value, rng):
    if rng.random() < 0.015:
        return rng.choice(ODD)
    if isinstance(value, list):
        return [mutated(item, rng) for item in value]
    if isinstance(value, dict):
        return {key: mutated(item, rng) for key, item in value.items() if rng.random() > 0.01}
    return value


@both_ways
def test_any_json_gives_a_fault_or_a_reply_that_can_be_stored_and_sent_back(api, stream):
    rng, replies, (whole, events) = random.Random(1), 0, DIALECTS[api](FULL)
    for _ in range(300):
        documents = [
            json.dumps(mutated(d, rng)) for d in (events if stream else [whole]) if d != "[DONE]"
        ]
        with suppress(Fault):
            reply = streamed(api, *documents)
            assert journalled(reply.message) == reply.message
            assert msgspec.json.encode(reply)
            assert json.loads(
                encode(api, after(reply.message, cache_key="k"), reasoning="low").body
            )
            replies += 1
    assert 30 < replies < 300


@both_ways
def test_damaged_bytes_give_a_fault_or_a_reply(api, stream):
    rng, faults = random.Random(2), 0
    body, kind = respond(api, FULL.text, CALLS, reasoning=FULL.reasoning, stream=stream)
    for _ in range(150):
        data = bytearray(body.encode())
        at = rng.randrange(len(data))
        data[at : at + rng.randrange(4)] = rng.randbytes(rng.randrange(4))
        try:
            message = decode(api, bytes(data), kind).message
        except Fault:
            faults += 1
        else:
            assert journalled(message) == message
    assert 0 < faults < 150
