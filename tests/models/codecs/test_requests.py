"""What every encoder does alike."""

import json
import random
import re

import pytest
from models.codecs.exchange import (
    ASK,
    CLOSED,
    HISTORY,
    LS,
    OPENING,
    PICTURE,
    PICTURE_BASE64,
    after,
    decode,
    encode,
    said,
    sent,
    values,
)
from msgspec.structs import replace
from support.api_responses import respond

from seatrial.core.history import NO_OUTPUT, repaired
from seatrial.core.messages import Assistant, Request, ToolCall, ToolResult, ToolSpec, User
from seatrial.models.codecs import codec_for
from seatrial.models.codecs.names import wire_name
from seatrial.models.providers import APIS, PROVIDERS

each_api = pytest.mark.parametrize("api", APIS)
SIGNED = ("signature", "encrypted_content", "thoughtSignature")


@pytest.mark.parametrize(
    ("api", "header", "whole", "streamed"),
    [
        ("openai-chat", ("authorization", "Bearer k"), "/chat/completions", "/chat/completions"),
        ("openai-responses", ("authorization", "Bearer k"), "/responses", "/responses"),
        ("anthropic", ("x-api-key", "k"), "/messages", "/messages"),
        (
            "gemini",
            ("x-goog-api-key", "k"),
            "/models/a%2F..%3Fb:generateContent",
            "/models/a%2F..%3Fb:streamGenerateContent?alt=sse",
        ),
    ],
)
def test_each_api_has_its_path_and_its_header(api, header, whole, streamed):
    codec = codec_for(api)
    assert codec.headers("k").items() - codec.headers(None).items() == {header}
    paths = [encode(api, OPENING, "custom/models/a/..?b", stream=s).path for s in (False, True)]
    assert paths == [whole, streamed]


def test_an_unknown_api_has_no_codec():
    with pytest.raises(ValueError, match="names"):
        codec_for("names")


def test_only_a_provider_with_a_key_has_a_default_model():
    assert all(p.needs_key == bool(p.default_model) and p.api in APIS for p in PROVIDERS.values())
    assert len({provider.key_variable for provider in PROVIDERS.values()}) == len(PROVIDERS)


@each_api
@pytest.mark.parametrize("stream", [False, True])
def test_reasoning_goes_back_unchanged_after_the_journal(api, stream):
    thought = ' \n"Hm" é\u2028 '
    message = said(
        api, "Look.", [("c", "ls", "{}")], reasoning=(thought, "c2ln+/=="), stream=stream
    )
    body = sent(api, after(message))
    assert values(body, *SIGNED) == ["c2ln+/=="]
    assert values(body, "text", "thinking").count(thought) == 1


@each_api
def test_a_call_goes_back_as_the_harness_left_it(api):
    message = said(api, "First.", [("old_id", "ls", '{"a": "was"}')], reasoning=("Hm.", "c2ln"))
    message = replace(message, text="Other text.", calls=(ToolCall("new_id", "ls", "{}"),))
    body = encode(api, after(message)).body.decode()
    assert (body.count("new_id"), body.count("Other text."), body.count("c2ln")) == (2, 1, 1)
    assert not re.search("old_id|First|was", body)


@each_api
def test_blank_text_is_left_out_and_an_empty_result_gets_words(api):
    message = said(api, "\n\n", [("c", "true", "{}")], reasoning=("Hm.", "c2ln"))
    body = sent(api, Request("", repaired((ASK, message, ToolResult("c", "")), "")))
    texts = [text for text in values(body, "text", "output") if isinstance(text, str)]
    texts += [text for text in values(body, "content") if isinstance(text, str)]
    assert all(text.strip() for text in texts)
    assert NO_OUTPUT in json.dumps(body)


@each_api
@pytest.mark.parametrize("cache_key", ["", "k"])
@pytest.mark.parametrize("seed", range(4))
def test_earlier_bytes_stay_as_a_conversation_grows(api, cache_key, seed):
    rng, history, before = random.Random(seed), [ASK], ""
    for turn in range(12):
        request = Request("Rules.", tuple(history), (LS,), CLOSED, cache_key=cache_key)
        data = encode(api, request).body
        assert data == encode(api, request).body
        text = data.decode().replace(',"cache_control":{"type":"ephemeral"}', "")
        start = text.index(f'"{HISTORY[api]}":') + len(HISTORY[api]) + 3
        assert text.startswith(before)
        before = text[: json.JSONDecoder().raw_decode(text, start)[1] - 1]

        images = (PICTURE,) * rng.randrange(2)
        calls = [
            (f"a.b:{turn}:{n}", "3d ls", '{"b": 1.0, "a": 2}') for n in range(rng.randrange(3))
        ]
        if rng.random() < 0.8:
            history.append(said(api, "So.", calls, reasoning=rng.choice([None, ("Hm.", "c2ln")])))
            history += [ToolResult(id, "ok", images=images) for id, *_ in calls]
        if isinstance(history[-1], Assistant) or rng.random() < 0.5:
            history.append(User("And?", images))


@each_api
def test_images_reach_the_model_from_the_user_and_from_a_result(api):
    calls = (ToolCall("a", "ls", "{}"), ToolCall("b", "ls", "{}"))
    results = ToolResult("a", "one", images=(PICTURE,)), ToolResult("b", "two")
    history = (User("See.", (PICTURE,)), Assistant("", calls), *results)
    assert encode(api, Request("", history)).body.decode().count(PICTURE_BASE64) == 2


@each_api
def test_the_cache_is_marked_only_when_asked(api):
    plain = after(Assistant("Hello."), tools=(LS,))
    assert b"cache" not in encode(api, plain).body
    assert (b"cache" in encode(api, replace(plain, cache_key="k")).body) == (api != "gemini")


@each_api
def test_text_that_is_not_unicode_is_still_sent(api):
    request = after(Assistant("caf\udce9", (ToolCall("\udce9", "\udce9", '{"n": 1.50}'),)))
    body = encode(api, request).body.decode()
    assert "caf\ufffd" in body and "1.50" in body


@each_api
def test_tool_names_are_legal_distinct_stable_and_mapped_back(api):
    long = "3d.render farm__" + "t" * 59
    names = [long + "a", long + "b", "a.b", "a_b", wire_name("a.b"), "-x", "é", "", "Read"]
    tools = tuple(ToolSpec(name, "", CLOSED) for name in names)
    request = Request("", (ASK,), tools)
    offered = values(sent(api, request)["tools"], "name")
    assert all(re.fullmatch(r"[A-Za-z_][A-Za-z0-9_-]{0,63}", name) for name in offered)
    assert len(set(offered)) == len(names) and offered[-1] == "Read"
    assert values(sent(api, replace(request, tools=tools[1:3]))["tools"], "name") == offered[1:3]

    calls = [(f"c{n}", name, "{}") for n, name in enumerate(offered)]
    message = decode(api, *respond(api, "", calls), request).message
    assert [call.name for call in message.calls] == names
    assert values(sent(api, after(message))[HISTORY[api]], "name")[: len(names)] == offered


@pytest.mark.parametrize(
    ("api", "model", "legal"),
    [
        ("openai-chat", "mistral/any", "[A-Za-z0-9]{9}"),
        ("openai-chat", "custom/Devstral-Small", "[A-Za-z0-9]{9}"),
        ("openai-chat", "openai/gpt-4.1", ".{1,40}"),
        ("openai-chat", "openrouter/openai/gpt-6-sol", ".{1,40}"),
        ("openai-chat", "openrouter/anthropic/claude-sonnet-5", "[A-Za-z0-9_-]{1,64}"),
        ("openai-responses", None, "[A-Za-z0-9_-]{1,64}"),
        ("anthropic", None, "[A-Za-z0-9_-]{1,64}"),
        ("gemini", None, "[A-Za-z0-9_-]{1,64}"),
    ],
)
def test_call_ids_are_legal_distinct_and_the_same_in_the_result(api, model, legal):
    def mapped(ids):
        message = Assistant("", tuple(ToolCall(id, "ls", "{}") for id in ids))
        both = values(
            sent(api, after(message), model), "id", "call_id", "tool_call_id", "tool_use_id"
        )
        assert both[: len(ids)] == both[len(ids) :]
        return both[: len(ids)]

    ids = ["call_ab12", "abcDEF123", "functions.ls:0", "functions.ls.0", "x" * 90, "x" * 91]
    first = mapped(ids)
    grown = mapped(ids + [id for id in first if id not in ids])  # ids that clash on purpose
    assert grown[: len(ids)] == first and first[1] == "abcDEF123"
    assert len(set(grown)) == len(grown) > len(ids)
    assert all(re.fullmatch(legal, id) for id in grown)


@pytest.mark.parametrize(
    ("api", "model", "alone", "with_tools"),
    [
        ("openai-chat", "openai/gpt-4.1", True, True),
        ("openai-chat", "openai/qwen3", True, False),
        ("openai-chat", "groq/openai/gpt-oss-120b", True, False),
        ("openai-responses", "openai/o3", True, True),
        ("openai-responses", "custom/qwen3", True, False),
        ("anthropic", "anthropic/claude-haiku-4-5-20251001", True, True),
        ("anthropic", "anthropic/claude-sonnet-4-20250514", False, False),
        ("anthropic", "custom/qwen3", True, False),
        ("gemini", "gemini/gemini-flash-latest", True, True),
        ("gemini", "gemini/gemini-2.5-pro", True, False),
    ],
)
def test_the_answers_schema_goes_with_tools_only_where_both_are_taken(
    api, model, alone, with_tools
):
    def has_schema(tools, **target):
        body = sent(api, Request("", (ASK,), tools, CLOSED), model, **target)
        return values(body, "schema", "responseJsonSchema") == [CLOSED]

    assert (has_schema(()), has_schema((LS,))) == (alone, with_tools)
    assert not has_schema((), schema=False)


@pytest.mark.parametrize(
    ("api", "model", "key", "value"),
    [
        ("openai-chat", "custom/m", "reasoning_effort", "medium"),
        ("openai-chat", "openai/o3", "reasoning_effort", "medium"),
        ("openai-chat", "mistral/m", "reasoning_effort", "high"),
        ("openai-chat", "openrouter/m", "reasoning", {"effort": "medium"}),
        ("openai-responses", None, "reasoning", {"effort": "medium"}),
        ("anthropic", "anthropic/claude-opus-4-6", "effort", "medium"),
        ("anthropic", "anthropic/claude-3-7-sonnet-20250219", "budget_tokens", 8192),
        ("gemini", "gemini/gemini-4-neon", "thinkingLevel", "MEDIUM"),
        ("gemini", "gemini/gemini-2.5-flash", "thinkingBudget", 8192),
    ],
)
def test_the_reasoning_effort_is_sent_in_each_models_words(api, model, key, value):
    assert values(sent(api, OPENING, model, reasoning="medium"), key) == [value]
    assert values(sent(api, OPENING, model), key) == []


@pytest.mark.parametrize(
    ("api", "model"),
    [
        ("openai-chat", "openai/gpt-4.1"),
        ("openai-chat", "openai/gpt-5.4"),
        ("openai-responses", "openai/gpt-4o"),
        ("gemini", "gemini/gemini-2.0-flash"),
    ],
)
def test_an_effort_that_would_be_refused_is_left_out_with_a_warning(api, model):
    request = Request("", (ASK,), (LS,))
    encoded = encode(api, request, model, reasoning="high")
    assert encoded.body == encode(api, request, model).body and b"reasoning" not in encoded.body
    assert "reasoning effort" in encoded.warnings[0]


@pytest.mark.parametrize(
    ("api", "model", "key"),
    [
        ("openai-chat", "openai/any", "max_completion_tokens"),
        ("openai-chat", "custom/gpt-5", "max_completion_tokens"),
        ("openai-chat", "mistral/m", "max_tokens"),
        ("openai-chat", "deepseek/m", "max_tokens"),
        ("openai-chat", "ollama/gpt-oss:20b", "max_tokens"),
        ("openai-responses", None, "max_output_tokens"),
        ("anthropic", None, "max_tokens"),
        ("gemini", None, "maxOutputTokens"),
    ],
)
def test_the_output_cap_is_sent_under_each_providers_name(api, model, key):
    assert values(sent(api, OPENING, model, output_tokens=777), key) == [777]
    assert bool(values(sent(api, OPENING, model), key)) == (api == "anthropic")
