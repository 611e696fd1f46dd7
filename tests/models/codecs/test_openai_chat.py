import json

import pytest
from models.codecs import exchange
from models.codecs.exchange import (
    ASK,
    CLOSED,
    LS,
    OPENING,
    PICTURE,
    after,
    journalled,
    said,
    values,
)

from seatrial.core.messages import Assistant, Request, ToolCall, ToolResult, ToolSpec, User
from seatrial.models.codecs.names import wire_name
from seatrial.models.codecs.openai_chat import CODEC
from seatrial.models.untagged import announced_tool, with_untagged_call
from seatrial.models.wire import Fault, Reply

API = "openai-chat"
CALLING = Assistant("", (ToolCall("a", "ls", "{}"), ToolCall("b", "ls", "{}")))


def sent(request, model="custom/m", **target):
    return exchange.sent(API, request, model, **target)


def streamed(*deltas, finish="stop"):
    choices = [{"delta": delta} for delta in deltas] + [{"delta": {}, "finish_reason": finish}]
    return journalled(exchange.streamed(API, *({"choices": [c]} for c in choices)).message)


def piece(arguments, name=None, **more):
    return {"tool_calls": [{"function": {"name": name, "arguments": arguments}, **more}]}


@pytest.mark.parametrize(
    ("first", "rest", "second", "ids"),
    [
        ({"id": "a"}, {}, {"id": "b"}, ["a", "b"]),
        ({"id": "a", "index": 0}, {"index": 0}, {"id": "b", "index": 0}, ["a", "b"]),
        ({"id": "a", "index": 0}, {"id": "a", "index": 0}, {"id": "a", "index": 1}, ["a", "a_1_1"]),
        ({"id": ""}, {}, {}, ["call_1_0", "call_1_1"]),
    ],
)
def test_calls_are_told_apart_however_they_are_marked(first, rest, second, ids):
    deltas = piece('{"p":', "ls", **first), piece("1}", **rest), piece("", "pwd", **second)
    calls = ToolCall(ids[0], "ls", '{"p":1}'), ToolCall(ids[1], "pwd", "{}")
    assert streamed(*deltas, finish="tool_calls").calls == calls


def test_a_call_counts_though_the_reply_ends_with_stop():
    assert streamed(piece("{}", "ls", id="a"), finish="stop").calls == (ToolCall("a", "ls", "{}"),)


def test_the_pieces_of_two_calls_may_alternate():
    deltas = [piece('{"a":', "f", id="1", index=0), piece('{"b":', "g", id="2", index=1)]
    calls = streamed(*deltas, piece("1}", index=0), piece("2}", index=1)).calls
    assert [call.arguments for call in calls] == ['{"a":1}', '{"b":2}']


@pytest.mark.parametrize(
    ("choice", "kind"),
    [
        ({"finish_reason": "error"}, "transient"),
        ({"finish_reason": "function_call_filter: MALFORMED_FUNCTION_CALL"}, "transient"),
        ({"finish_reason": "model_length"}, "overflow"),
        ({"finish_reason": "stop", "error": {"code": 402, "message": "pay"}}, "quota"),
    ],
)
def test_a_reply_that_the_server_gave_up_is_no_answer(choice, kind):
    with pytest.raises(Fault) as fault:
        exchange.streamed(API, {"choices": [{"delta": {"content": "Half"}, **choice}]}, "[DONE]")
    assert fault.value.kind == kind


def test_usage_is_read_from_a_providers_own_fields():
    usage = {"prompt_tokens": 9, "prompt_cache_hit_tokens": 4, "completion_tokens": 2}
    event = {"choices": [{"delta": {}, "finish_reason": "stop"}], "x_groq": {"usage": usage}}
    assert exchange.streamed(API, event).usage.cached_tokens == 4


def test_the_history_is_sent_in_a_form_that_any_server_takes():
    reply = Assistant("\n", (ToolCall("functions.f:0", "f", "{}"),))
    history = (User("a"), User("b"), reply, ToolResult("functions.f:0", "no"))
    call = {"id": "functions.f:0", "type": "function", "function": {"name": "f", "arguments": "{}"}}
    assert sent(Request("s", history, cache_key="k"), stream=False) == {
        "model": "m",
        "messages": [
            {"role": "system", "content": "s"},
            {"role": "user", "content": "a\n\nb"},
            {"role": "assistant", "content": None, "tool_calls": [call]},
            {"role": "tool", "tool_call_id": "functions.f:0", "content": "no"},
        ],
    }


@pytest.mark.parametrize("stream", [False, True])
def test_deepseek_gets_its_reasoning_back_and_an_empty_one_for_anothers_turn(stream):
    own = said(API, "", [("a", "ls", "{}")], reasoning=(" Hm.\n", ""), stream=stream)
    assert values(sent(after(own), "deepseek/m"), "reasoning_content") == [" Hm.\n"]
    assert values(sent(after(CALLING), "deepseek/m"), "reasoning_content") == [""]


def test_reasoning_goes_back_in_the_field_that_it_came_in():
    message = streamed({"reasoning": "H"}, {"reasoning": "m."}, {"content": "Yes."})
    assert sent(after(message))["messages"][1] == {
        "role": "assistant",
        "content": "Yes.",
        "reasoning": "Hm.",
    }


def test_openrouters_details_are_joined_but_never_across_blocks():
    text, sealed = {"type": "reasoning.text", "index": 0}, {"type": "reasoning.encrypted"}
    details = [text | {"text": "a"}, text | {"text": "b", "signature": "s"}, text | {"text": "c"}]
    details += [sealed | {"data": "x"}, sealed | {"data": "y"}]
    message = streamed(*({"reasoning_details": [d]} for d in details), {"content": "Yes."})
    whole = [text | {"text": "ab", "signature": "s"}, *details[2:]]
    assert values(sent(after(message), "openrouter/m"), "reasoning_details") == [whole]


def test_mistrals_thinking_is_no_text_and_goes_back_as_a_part():
    def thinking(text):
        return {"type": "thinking", "thinking": [{"type": "text", "text": text}]}

    parts = [thinking("m."), {"type": "text", "text": "4"}]
    message = streamed({"content": [thinking("H")]}, {"content": parts}, {"content": "2"})
    assert message.text == "42"
    content = sent(after(message), "mistral/m")["messages"][1]["content"]
    assert content == [thinking("Hm."), {"type": "text", "text": "42"}]


def test_mistral_gets_no_user_after_a_result_and_no_stream_options():
    history = (*after(CALLING).messages, User("Hurry."))
    body = sent(Request("", history), "mistral/m")
    assert values(body, "role") == ["user", "assistant", "tool", "tool", "assistant", "user"]
    assert "stream_options" not in body
    assert sent(OPENING)["stream_options"] == {"include_usage": True}


def test_geminis_signature_stays_on_its_call_and_anothers_call_gets_a_stand_in():
    extra = {"google": {"thought_signature": "c2ln"}}
    own = streamed(piece("{}", "ls", id="a", extra_content=extra), piece("{}", "ls", id="b"))
    for message, signature in ((own, "c2ln"), (CALLING, "skip_thought_signature_validator")):
        calls = sent(after(message), "gemini/gemini-3.5-flash")["messages"][1]["tool_calls"]
        assert [values(call, "thought_signature") for call in calls] == [[signature], []]


def test_images_of_results_follow_the_whole_batch():
    results = ToolResult("a", "one", images=(PICTURE,)), ToolResult("b", "two")
    messages = sent(Request("", (ASK, CALLING, *results, User("Hurry."))))["messages"]
    assert values(messages, "role") == ["user", "assistant", "tool", "tool", "user"]
    assert values(messages[-1], "type") == ["text", "image_url", "text"]


def test_the_cache_is_marked_as_each_provider_takes_it():
    request = Request("Rules.", after(CALLING).messages, cache_key="k" * 65)
    messages = sent(request, "openrouter/anthropic/claude-sonnet-5")["messages"]
    assert [len(values(message, "cache_control")) for message in messages] == [1, 1, 0, 0, 1]
    assert not values(sent(request, "openrouter/qwen/qwen3"), "cache_control", "prompt_cache_key")
    assert len(sent(request, "openai/gpt-5")["prompt_cache_key"]) == 64


def test_deepseek_is_asked_only_for_some_json():
    body = sent(Request("", (ASK,), output_schema=CLOSED), "deepseek/m")
    assert body["response_format"] == {"type": "json_object"}


def test_only_the_embedded_model_is_told_to_vary():
    request = Request("", (ASK,), variation=3)
    assert values(sent(request, "local/m"), "temperature", "seed") == [0.9, 3]
    assert values(sent(request, "openai/m"), "temperature", "seed") == []


def test_only_the_embedded_model_is_forced_to_call():
    request = Request("", (ASK,), (ToolSpec("g", "", {}), LS), must_call=("ls",))
    assert values(sent(request, "local/m")["response_format"], "const") == ["ls"]
    assert "response_format" not in sent(request)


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
    reply = with_untagged_call(Reply(Assistant(text), True, None, ""), [ToolSpec("f", "", {})], "1")
    assert reply.message.calls == ((ToolCall("1", "f", arguments),) if arguments else ())
    assert reply.cut_off == (arguments is None or "False" in arguments)


def test_an_untagged_call_is_mapped_back_to_its_tool():
    reply = Reply(Assistant(f'{{"name": "{wire_name("3d")}", "arguments": {{}}}}'), False, None, "")
    assert with_untagged_call(reply, [ToolSpec("3d", "", {})], "1").message.calls[0].name == "3d"


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("To make it, call the `Read` tool with the path.", "Read"),
        ("Fine. I'll use Read to look.", "Read"),
        ("I used Read, and the call went well.", None),
        ("Call the function, then look at the file. Read it twice.", None),
    ],
)
def test_a_call_that_is_only_announced_is_recognised(text, meant):
    assert announced_tool(Assistant(text), [ToolSpec("Read", "", {})]) == meant


def test_a_name_above_its_arguments_is_a_call():
    reply = Reply(Assistant('Next:\n\nf\n{"a": 1}\nf\n{"a"'), True, None, "")
    read = with_untagged_call(reply, [ToolSpec("f", "", {})], "1")
    assert (read.message.calls[0].arguments, read.cut_off) == ('{"a": 1}', False)


@pytest.mark.parametrize(("stops", "calls"), [(True, 2), (False, 4)])
def test_a_stream_can_end_where_a_call_comes_again(stops, calls):
    decoder = CODEC.decoder(Request("", (), stop_at_repeat=stops))
    for index, path in enumerate("abac"):
        call = {"index": index, "function": {"name": "f", "arguments": json.dumps({"p": path})}}
        choice = {"delta": {"tool_calls": [call]}, "finish_reason": "stop" if path == "c" else None}
        if not decoder.done:
            decoder.feed(json.dumps({"choices": [choice]}).encode())
    assert len(decoder.reply().message.calls) == calls
