import json
import random
from pathlib import Path

import pytest

from seatrial.core.messages import Assistant, Request, ToolCall, ToolResult, ToolSpec, User
from seatrial.models.model import CUSTOM, EMBEDDED, PROVIDERS
from seatrial.models.openai_chat import Decoder, decode_error, encode
from seatrial.models.sse import EventStream
from seatrial.models.untagged import with_untagged_call
from seatrial.models.wire import Fault

RECORDINGS = sorted(Path(__file__).parents[3].glob("shared/data/wire/openai-chat-*.json"))
NO_RECORDINGS = pytest.param(None, marks=pytest.mark.skip(reason="no recorded provider responses"))


def decode(body, rng=None):
    decoder, stream = Decoder("p"), EventStream()
    while body:
        size = rng.randint(1, 40) if rng else len(body)
        for event in stream.feed(body[:size]):
            decoder.feed(event)
        body = body[size:]
    for event in stream.close():
        decoder.feed(event)
    return decoder.reply()


def events(*deltas, finish="stop", end="\n"):
    choices = [{"delta": delta} for delta in deltas] + [{"delta": {}, "finish_reason": finish}]
    lines = (f"data: {json.dumps({'choices': [c]}, ensure_ascii=False)}" for c in choices)
    return (end * 2).join([": ping", *lines]).encode(errors="backslashreplace")


def piece(arguments, name=None, **more):
    return {"tool_calls": [{"function": {"name": name, "arguments": arguments}, **more}]}


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("seed", range(10))
def test_a_stream_decodes_alike_wherever_it_is_split(seed, end):
    deltas = {"content": "né\u2028 "}, {"content": "日本"}, piece('{"a":', "f", id="1"), piece("1}")
    message = decode(events(*deltas, end=end), random.Random(seed)).message
    assert message == Assistant("né\u2028 日本", (ToolCall("1", "f", '{"a":1}'),))


@pytest.mark.parametrize(
    ("first", "rest", "second", "ids"),
    [
        ({"id": "a"}, {}, {"id": "b"}, ["a", "b"]),
        ({"id": "a", "index": 0}, {"index": 0}, {"id": "b", "index": 0}, ["a", "b"]),
        ({"id": "a", "index": 0}, {"id": "a", "index": 0}, {"id": "a", "index": 1}, ["a", "p_1"]),
        ({"id": ""}, {}, {}, ["p_0", "p_1"]),
    ],
)
def test_calls_are_told_apart_however_they_are_marked(first, rest, second, ids):
    body = events(piece('{"p":', "ls", **first), piece("1}", **rest), piece("", "pwd", **second))
    assert decode(body).message.calls == (
        ToolCall(ids[0], "ls", '{"p":1}'),
        ToolCall(ids[1], "pwd", "{}"),
    )


def test_surrogates_are_joined_or_replaced():
    body = events({"content": "\ud83d"}, {"content": "\ude00 \ud83d"})
    assert decode(body).message.text == "😀 \ufffd"


@pytest.mark.parametrize(
    "body",
    [
        events({"content": "half"}, finish=None),
        events({"content": "half"}, finish=None) + b'\n\ndata: {"error": {"message": "busy"}}',
        b": ping\n\n",
        b"data: [1]\n\n",
        b"data: <html>\n\n",
    ],
)
def test_an_unfinished_stream_is_no_answer(body):
    with pytest.raises(Fault) as fault:
        decode(body)
    assert fault.value.kind == "transient"


@pytest.mark.parametrize(
    ("status", "body", "kind"),
    [
        (401, b'{"detail": "bad key"}', "authorless"),
        (429, b'{"error": {"code": "insufficient_quota", "message": "pay"}}', "authorless"),
        (429, b'[{"error": {"message": "slow down"}}]', "transient"),
        (502, b"<html>\xff", "transient"),
        (400, b'{"error": {"code": "context_length_exceeded", "message": "nope"}}', "overflow"),
        (400, b'{"error": "bad"}', "rejected"),
    ],
)
def test_errors_are_classified(status, body, kind):
    assert decode_error(status, body).kind == kind


def test_the_history_is_sent_in_a_form_that_servers_take():
    reply = Assistant("\n", (ToolCall("1", "f", '{"cut'),), {"reasoning_content": "hm"})
    history = (User("a"), User("b"), reply, ToolResult("1", "no"))
    body = json.loads(encode(Request("s", history), CUSTOM, "m", stream=False))
    call = {"id": "1", "type": "function", "function": {"name": "f", "arguments": "{}"}}
    assert body == {
        "model": "m",
        "messages": [
            {"role": "system", "content": "s"},
            {"role": "user", "content": "a\n\nb"},
            {"role": "assistant", "content": None, "tool_calls": [call], "reasoning_content": "hm"},
            {"role": "tool", "tool_call_id": "1", "content": "no"},
        ],
    }


def test_a_schema_is_sent_as_each_provider_takes_it():
    def sent(schema, provider, tools=()):
        request = Request("", (User("a"),), tools, schema)
        return json.loads(encode(request, provider, "m", stream=True)).get("response_format")

    loose = {"type": "object", "properties": {"a": {"type": "string"}}}
    closed = loose | {"required": ["a"], "additionalProperties": False}
    assert sent(closed, PROVIDERS["openai"])["json_schema"]["strict"] is True
    assert sent(loose, PROVIDERS["openai"])["json_schema"]["strict"] is False
    assert sent(closed, PROVIDERS["deepseek"]) == {"type": "json_object"}
    assert sent(closed, CUSTOM, (ToolSpec("f", "", {}),)) is None


def test_only_the_embedded_model_is_told_to_vary():
    request = Request("", (User("a"),), variation=3)
    assert json.loads(encode(request, EMBEDDED, "m", stream=True))["seed"] == 3
    assert "temperature" not in json.loads(encode(request, PROVIDERS["openai"], "m", stream=True))


@pytest.mark.parametrize("file", RECORDINGS or [NO_RECORDINGS], ids=lambda f: f and f.stem)
def test_real_responses_decode_as_the_vendors_sdk_reads_them(file):
    recording = json.loads(file.read_text())
    body, expect = recording["body"].encode(), recording["expect"]
    try:
        if recording["status"] != 200:
            raise decode_error(recording["status"], body)
        if "event-stream" in recording["content_type"]:
            reply = decode(body, random.Random(0))
        else:
            (decoder := Decoder("p")).feed(body)
            reply = decoder.reply()
    except Fault as fault:
        assert expect["error"]["message"][:40] in str(fault)
        assert (fault.kind == "overflow") == expect["error"]["context_overflow"]
        return
    calls = [{"name": c.name, "arguments": json.loads(c.arguments)} for c in reply.message.calls]
    assert (reply.message.text, calls) == (expect["text"], expect["tool_calls"])
    for count in ("input_tokens", "cached_tokens", "output_tokens"):
        assert getattr(reply.usage, count) == expect[count]


@pytest.mark.parametrize(
    ("text", "arguments"),
    [
        ('{"name": "f", "arguments": {"a": "}"}}', '{"a": "}"}'),
        ('I will call\n{"name": "f", "arguments": {}}\nIt gives 3.', "{}"),
        ('{"name": "f", "arguments": {"a": False}}', '{"a": False}}'),
        ('{"name": "other", "arguments": {}}', None),
        ("Done.", None),
    ],
)
def test_a_small_models_untagged_call_is_a_call(text, arguments):
    message = with_untagged_call(Assistant(text), [ToolSpec("f", "", {})], "1")
    assert message.calls == ((ToolCall("1", "f", arguments),) if arguments else ())


def test_only_the_embedded_model_is_forced_to_call():
    request = Request(
        "", (User("a"),), (ToolSpec("g", "", {}), ToolSpec("f", "", {})), must_call=("f",)
    )
    forced = json.loads(encode(request, EMBEDDED, "m", stream=True))["response_format"]
    assert forced["json_schema"]["schema"]["anyOf"][0]["properties"]["name"] == {"const": "f"}
    assert "response_format" not in json.loads(encode(request, CUSTOM, "m", stream=True))
