"""The real library and the real SDK, pointed at the scripted server."""

import base64
import json
import subprocess
import sys
import warnings

import msgspec
import pytest
from msgspec.structs import replace
from support.connections import HELLO, Listener, complete, complete_each, connect, prepared
from support.scripted_model import Raw, Reply, call, error

from seatrial import Agent, Model, SeatrialError
from seatrial.core.budget import Usage
from seatrial.core.messages import (
    Assistant,
    Image,
    Request,
    Sampling,
    ToolCall,
    ToolResult,
    ToolSpec,
    User,
)
from seatrial.models import channel, retries
from seatrial.models.connection import ModelFailure

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("direct")]
pytest.importorskip("pydantic_ai")

SCHEMA = {"type": "object", "properties": {"a": {"type": "string"}}, "required": ["a"]}
LOOK = ToolSpec("look", "Look.", SCHEMA)
HALF = 'data: {"choices": [{"index": 0, "delta": {"content": "half"}}]}\n\n'


def adapted(server, name="openai-chat:gpt-4.1", **options):
    return Model(f"pydantic-ai/{name}", base_url=server.url, api_key="sk-mine", **options)


def stream(body, **options):
    return Raw(body, content_type="text/event-stream", **options)


@pytest.mark.parametrize("streamed", [True, False])
def test_a_run_with_a_tool(server, streamed):
    def double(n: int) -> int:
        """Double a number."""
        return 2 * n

    server.plays(call("double", n=21), "It is 42.")
    result = Agent("Count.", model=adapted(server, stream=streamed), tools=[double]).run_sync("go")
    assert (result.output, server.results) == ("It is 42.", ["42"])
    assert server.requests[0]["messages"][0]["content"].startswith("Count.")
    assert bool(server.requests[0].get("stream")) is streamed
    assert server.headers[0]["authorization"] == "Bearer sk-mine"
    assert (result.cost.usd, result.cost.estimated) == (pytest.approx(0.00056), False)


def test_images_follow_the_results_of_a_batch(server):
    image = Image("image/png", b"\x89PNG\xfb\xff\xfe")
    calls = (ToolCall("a", "look", '{"a": "cut'), ToolCall("b", "look", '{"a": "x"}'))
    results = (ToolResult("a", "seen", images=(image,)), ToolResult("b", "no", failed=True))
    complete(
        adapted(server), Request("", (User("\ud800", (image,)), Assistant("", calls), *results))
    )
    messages = server.requests[0]["messages"]
    assert [m["role"] for m in messages] == ["user", "assistant", "tool", "tool", "user"]
    url = f"data:image/png;base64,{base64.b64encode(image.data).decode()}"
    assert [messages[at]["content"][1]["image_url"]["url"] for at in (0, -1)] == [url, url]
    sent = [json.loads(each["function"]["arguments"]) for each in messages[1]["tool_calls"]]
    assert sent == [{}, {"a": "x"}]


def test_sampling_is_sent_or_warned_of(server):
    heard = Listener()
    sampling = Sampling(
        temperature=0, top_p=0.5, top_k=3, seed=7, stop_sequences=("END",), max_output_tokens=99
    )
    complete_each(adapted(server), replace(HELLO, sampling=sampling), operator=heard)
    sent = {"temperature": 0, "top_p": 0.5, "seed": 7, "stop": ["END"], "max_completion_tokens": 99}
    assert server.requests[0].items() >= sent.items() and "top_k" not in server.requests[0]
    assert heard.codes == ["REQUEST_ADJUSTED"] and "`topK`" in heard.notes[0][1]


def test_a_schema_is_sent_until_it_is_refused(server):
    server.plays(lambda r: error(400, "bad response_format") if "response_format" in r else "{}")
    complete(adapted(server), replace(HELLO, output_schema=SCHEMA))
    first, second = server.requests
    assert first["response_format"]["json_schema"]["schema"]["properties"] == SCHEMA["properties"]
    assert "response_format" not in second


def test_signed_reasoning_survives_the_journal_and_goes_back(server):
    thinking = {"type": "thinking", "thinking": "Hm…", "signature": "c2ln/+=="}
    use = {"type": "tool_use", "id": "t1", "name": "look", "input": {"a": "x"}}
    usage = {"input_tokens": 100, "output_tokens": 7}
    usage |= {"cache_read_input_tokens": 900, "cache_creation_input_tokens": 50}
    body = {"id": "m1", "type": "message", "role": "assistant", "model": "claude-haiku-4-5"}
    piece = {"type": "input_json_delta", "partial_json": '{"a": "x"}'}
    events = [
        {"type": "message_start", "message": body | {"content": [], "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": thinking},
        {"type": "content_block_stop", "index": 0},
        {"type": "content_block_start", "index": 1, "content_block": use | {"input": {}}},
        {"type": "content_block_delta", "index": 1, "delta": piece},
        {"type": "content_block_stop", "index": 1},
        {"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": usage},
        {"type": "message_stop"},
    ]
    frames = [f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events]
    server.plays(stream("".join(frames[:-2])), stream("".join(frames)))
    model = adapted(server, "anthropic:claude-haiku-4-5", reasoning="low")
    request = replace(HELLO, tools=(LOOK,), cache_key="k")
    first = complete(model, request)
    assert (first.usage, first.id, first.finish) == (Usage(1050, 900, 7, 50), "m1", "tool_use")
    stored = msgspec.json.decode(msgspec.json.encode(first.message), type=Assistant)
    complete(model, replace(request, messages=(*HELLO.messages, stored, ToolResult("t1", "ok"))))
    dropped, retried, second = server.requests
    assert dropped == retried
    assert second["messages"][1]["content"] == [thinking, use]
    assert second["thinking"]["type"] == "enabled"
    assert "cache_control" in json.dumps(second)


def test_a_cut_reply_can_be_asked_for_at_length(server):
    server.plays(
        Reply("a", finish="length"), error(400, "max_tokens is too large: at most 9000"), "b"
    )
    cut, whole = complete_each(adapted(server), HELLO, replace(HELLO, long_output=True))
    assert (cut.cut_off, cut.could_grow, whole.message.text) == (True, True, "b")
    assert [r.get("max_completion_tokens") for r in server.requests] == [None, 64_000, 9000]


@pytest.mark.parametrize(
    ("fault", "attempts", "kind", "code"),
    [
        (error(429, "sk-mine is busy"), 4, "transient", "RATE_LIMITED"),
        (error(429, **{"Retry-After": "3600"}), 1, "transient", "RATE_LIMITED"),
        (error(500), 4, "transient", "NETWORK_ERROR"),
        (stream(HALF), 4, "transient", "NETWORK_ERROR"),
        (stream(HALF, drop=True), 4, "transient", "NETWORK_ERROR"),
        (stream(HALF + 'data: {"error": {"message": "x"}}\n\n'), 4, "transient", "NETWORK_ERROR"),
        (error(429, code="insufficient_quota"), 1, "quota", "QUOTA_EXCEEDED"),
        (error(401, "sk-mine is wrong"), 1, "authorless", "PROVIDER_REFUSED"),
        (error(400, code="context_length_exceeded"), 1, "overflow", "CONTEXT_EXHAUSTED"),
        (error(307, Location="/v2"), 1, "authorless", "PROVIDER_REFUSED"),
        (error(300), 1, "authorless", "PROVIDER_REFUSED"),
        (error(400), 1, "rejected", "MODEL_ERROR"),
    ],
)
def test_errors_are_ours_and_only_we_retry(server, fault, attempts, kind, code):
    with pytest.raises(ModelFailure) as caught:
        complete(adapted(server.plays(fault)))
    failure = caught.value
    assert (len(server.requests), failure.kind, failure.problem.code) == (attempts, kind, code)
    assert "sk-mine" not in failure.problem.message


def test_a_setting_that_the_provider_lacks_is_left_out_quietly(server, monkeypatch, recwarn):
    from pydantic_ai.models.openai import OpenAIChatModel

    monkeypatch.setattr(OpenAIChatModel, "unsupported_settings", frozenset({"max_retries"}))
    assert complete(adapted(server)).message.text == "Done."
    assert not [each for each in recwarn if "max_retries" in str(each.message)]


def test_an_idle_stream_is_given_up_on(server, monkeypatch):
    monkeypatch.setattr(channel, "IDLE_S", 0.2)
    monkeypatch.setattr(retries, "ATTEMPTS", 1)
    with pytest.raises(ModelFailure) as caught:
        complete(adapted(server.plays(stream(HALF, then=": keep-alive\n\n"))))
    assert caught.value.problem.code == "TIMEOUT"


def test_a_providers_own_variable_is_read_from_dot_env_and_kept_secret(server, work, monkeypatch):
    (work / ".env").write_text("OPENAI_API_KEY=sk-dot\nAWS_SECRET_ACCESS_KEY=of-another-sdk")
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    model = Model("pydantic-ai/openai-chat:gpt-4.1")
    complete(model)
    assert server.headers[0]["authorization"] == "Bearer sk-dot"
    assert {"sk-dot", "of-another-sdk"} <= set(connect(model).secrets)


@pytest.mark.parametrize(
    ("name", "code", "said"),
    [
        ("antropic:m", "INVALID_ARGUMENT", "the nearest is `anthropic`"),
        ("azur:m", "INVALID_ARGUMENT", "seatrial doctor --model pydantic-ai/azure:m"),
        ("deepseek:m", "MISSING_KEY", "DEEPSEEK_API_KEY"),
        ("cohere:m", "DEPENDENCY_MISSING", "pip install 'pydantic-ai-slim[cohere]'"),
    ],
)
def test_what_a_provider_lacks_is_found_before_any_call(monkeypatch, name, code, said):
    monkeypatch.setitem(sys.modules, "cohere", None)
    with pytest.raises(SeatrialError) as caught:
        prepared(Model(f"pydantic-ai/{name}"))
    problem = caught.value.problem
    assert problem.code == code
    assert said in problem.message + problem.hint


def test_a_preview_does_not_even_import_the_library():
    program = """
import sys
import warnings
from seatrial import Model
from seatrial.core.messages import Request, User
from seatrial.core.operator import Operator
from seatrial.models.connection import Connection
connection = Connection(Model("pydantic-ai/azure:m"), [], Operator(), False)
print(connection.preview(Request("", (User("hi"),))).body["model"], "pydantic_ai" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", program]).split() == [
        b"azure:m",
        b"False",
    ]


@pytest.mark.parametrize("provider", ["openai-chat", "anthropic"])
@pytest.mark.parametrize("ours", ["", "sk-ours"])
def test_a_base_url_never_gets_a_providers_own_key(server, monkeypatch, provider, ours):
    for variable in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"):
        monkeypatch.setenv(variable, "sk-theirs")
    monkeypatch.setenv("SEATRIAL_API_KEY", ours)
    server.plays(error(401))
    with pytest.raises(ModelFailure, match="SEATRIAL_API_KEY"):
        complete(Model(f"pydantic-ai/{provider}:m", base_url=server.url))
    sent = str(server.headers[0])
    assert "sk-theirs" not in sent and (ours or "no-key") in sent


@pytest.mark.parametrize("drop", [False, True])
def test_a_stream_that_breaks_off_costs_what_it_does_natively(server, drop):
    costs = []
    for model in (adapted(server), Model("gpt-4.1", base_url=server.url)):
        server.plays(stream(HALF * 50, drop=drop), "whole")
        costs.append(complete(model).cost)
    assert costs[0] == costs[1] and costs[0].estimated


@pytest.mark.parametrize(("name", "sent"), [("gpt-4.1", None), ("gpt-6.1-sol", "low")])
def test_an_effort_is_sent_or_warned_of(server, name, sent):
    heard = Listener()
    complete(adapted(server, f"openai-chat:{name}", reasoning="low"), operator=heard)
    assert server.requests[0].get("reasoning_effort") == sent
    assert heard.codes == ([] if sent else ["REQUEST_ADJUSTED"])


@pytest.mark.filterwarnings("always")
def test_the_librarys_warnings_become_ours_and_the_hosts_stay_its_own(server, recwarn):
    def refuse(_):
        warnings.warn("the host's own", stacklevel=1)  # from the server's thread, during the call
        return error(404)

    listener = Listener()
    server.plays(refuse)
    with pytest.raises(ModelFailure):
        complete(adapted(server, "anthropic:claude-3-opus-20240229"), operator=listener)
    assert set(listener.codes) == {"LIBRARY_WARNING"} and "deprecated" in listener.notes[0][1]
    assert [str(each.message) for each in recwarn] == ["the host's own"]
