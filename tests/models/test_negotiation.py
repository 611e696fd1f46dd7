import json
import random

import pytest
from msgspec.structs import replace
from support.connections import HELLO, Listener, complete, complete_each, connect, using
from support.scripted_model import Reply, catalogue, error

from seatrial import Model
from seatrial.core.messages import Request, Sampling, ToolSpec, User
from seatrial.models.connection import ModelFailure

pytestmark = pytest.mark.usefixtures("direct")

LONG = replace(HELLO, long_output=True)
SHAPED = replace(HELLO, output_schema={"type": "object", "properties": {"a": {"type": "string"}}})
VAGUE = error(400, "max_tokens is too large")
OVERFLOW = error(400, "nope", "context_length_exceeded")


def caps(server):
    return [request.get("max_tokens") for request in server.requests]


def up_to(limit, refusal, default=0):
    return lambda request: refusal if request.get("max_tokens", default) > limit else "ok"


def failure_of(model, request):
    with pytest.raises(ModelFailure) as caught:
        complete(model, request)
    return caught.value


@pytest.mark.parametrize(
    ("listed", "cap"),
    [({}, 64_000), ({"max_output_tokens": 8000}, 8000), ({"context_length": 5000}, 4996)],
)
def test_a_long_reply_gets_what_the_model_and_its_window_allow(server, listed, cap):
    server.catalogue = catalogue({"id": "scripted", **listed})
    complete_each(server.model, HELLO, LONG)
    assert caps(server) == [None, cap]


def test_the_embedded_model_is_raised_only_a_little():
    local = connect(Model("local"))
    assert [local.preview(each).body["max_tokens"] for each in (HELLO, LONG)] == [1024, 2048]


def test_a_cap_that_must_be_sent_keeps_to_the_listed_limit(server):
    async def action(connection):
        await connection.prepare()
        return connection.preview(HELLO).body["max_tokens"]

    server.catalogue = catalogue({"id": "m", "max_input_tokens": 200_000, "max_tokens": 4096})
    assert using(Model("m", base_url=server.url, api="anthropic"), action) == 4096


@pytest.mark.parametrize(
    ("listed", "request_", "reply", "grows"),
    [
        ({}, HELLO, Reply("a", finish="length", usage=(100, 4096)), True),
        ({}, HELLO, Reply("a", finish="length", usage=None), True),
        ({}, HELLO, Reply("a"), False),
        ({}, LONG, Reply("a", finish="length"), False),
        ({}, HELLO, Reply("a", finish="length", usage=(100, 64_000)), False),
        ({"max_output_tokens": 4096}, HELLO, Reply("a", finish="length", usage=(100, 4096)), False),
        ({"context_length": 2048}, HELLO, Reply("a", finish="length", usage=(1500, 548)), False),
        ({"context_length": 2048}, HELLO, Reply("a", finish="length", usage=(1500, 256)), True),
    ],
)
def test_a_reply_could_grow_only_if_there_is_more_room(server, listed, request_, reply, grows):
    server.catalogue = catalogue({"id": "scripted", **listed})
    (replied,) = complete_each(server.plays(reply).model, request_)
    assert replied.could_grow is grows


@pytest.mark.parametrize(
    ("refusal", "sent"),
    [
        (error(400, "max_tokens is too large: it supports at most 16384"), [64_000, 16_384]),
        (VAGUE, [64_000, 32_000, 16_000]),
        (OVERFLOW, [64_000, 32_000, 16_000]),
    ],
)
def test_a_refused_cap_is_lowered_and_remembered(server, refusal, sent):
    complete_each(server.plays(up_to(16_384, refusal)).model, LONG, LONG, HELLO)
    assert caps(server) == [*sent, sent[-1], None]


def test_a_server_that_refuses_its_own_default_is_sent_a_cap(server):
    complete_each(server.plays(up_to(3000, VAGUE, default=10**6)).model, HELLO, HELLO)
    assert caps(server) == [None, 4096, 2048, 2048]


def test_a_server_that_takes_no_raised_cap_is_not_asked_again(server):
    server.plays(lambda r: OVERFLOW if "max_tokens" in r else Reply("a", finish="length"))
    replies = complete_each(server.model, LONG, LONG, HELLO)
    assert caps(server) == [64_000, 32_000, 16_000, 8000, None, None, None]
    assert not replies[-1].could_grow


def test_a_cap_that_shares_the_window_follows_the_prompt(server):
    def shared(request):
        prompt, cap = len(request["messages"][-1]["content"]) // 4, request["max_tokens"]
        said = (
            f"This model's maximum context length is 8000 tokens. However, you requested "
            f"{prompt + cap} tokens ({prompt} in the messages, {cap} in the completion)."
        )
        return error(400, said) if prompt + cap > 8000 else "ok"

    requests = [Request("", (User("word" * n),), long_output=True) for n in (6000, 6500, 1000)]
    complete_each(server.plays(shared).model, *requests)
    assert caps(server) == [64_000, 2000, 1500, 7000]


@pytest.mark.parametrize("request_", [HELLO, LONG])
def test_an_overflow_states_its_figures_and_teaches_the_window(server, request_):
    async def action(connection):
        with pytest.raises(ModelFailure) as caught:
            await connection.complete(request_)
        return caught.value, connection.window

    server.plays(error(400, "prompt is too long: 9000 tokens > 8000 maximum"))
    failure, window = using(server.model, action)
    assert (failure.kind, failure.exit) == ("overflow", "context_exhausted")
    assert (failure.window, failure.tokens, window, len(server.requests)) == (8000, 9000, 8000, 1)


def test_no_room_for_any_reply_is_an_overflow(server):
    server.plays(error(400, "max_tokens is too large: it supports at most 10"))
    assert failure_of(server.model, HELLO).kind == "overflow"


def test_whatever_is_refused_no_body_is_sent_twice_and_there_is_an_end(server):
    rng = random.Random(0)

    def refuse(request):
        offer = rng.choice([request.get("max_tokens", 9000) - 1, rng.randint(1, 99_000)])
        stated = error(400, f"max_tokens is too large: it supports at most {offer}")
        return rng.choice([stated, stated, VAGUE, OVERFLOW, error(400, "bad response_format")])

    for _ in range(40):
        server.plays(refuse)
        failure_of(server.model, replace(SHAPED, long_output=rng.random() < 0.7))
        bodies = [json.dumps(request) for request in server.requests]
        assert len(set(bodies)) == len(bodies) <= 16


def test_a_refused_schema_is_left_out_from_then_on(server):
    server.plays(lambda r: error(400, "bad response_format") if "response_format" in r else "{}")
    heard = Listener()
    complete_each(server.model, SHAPED, SHAPED, operator=heard)
    assert ["response_format" in request for request in server.requests] == [True, False, False]
    assert heard.codes == ["SCHEMA_REFUSED"]


def test_a_schema_that_was_not_sent_is_not_blamed(server):
    failure = failure_of(server.plays(error(400, "bad response_format")).model, HELLO)
    assert (failure.kind, len(server.requests)) == ("schema", 1)


def test_a_refused_setting_is_left_out_of_the_requests_that_are_like_it(server):
    refusal = error(400, "`temperature` and `top_p` cannot both be specified")
    server.plays(lambda r: refusal if r.keys() >= {"temperature", "top_p"} else "ok")
    both = replace(HELLO, sampling=Sampling(temperature=0, top_p=0.5))
    heard = Listener()
    complete_each(
        server.model, both, both, replace(HELLO, sampling=Sampling(top_p=0.5)), operator=heard
    )
    sent = [(r.get("temperature"), r.get("top_p")) for r in server.requests]
    assert sent == [(0, 0.5), (0, None), (0, None), (None, 0.5)]
    assert heard.codes == ["REQUEST_ADJUSTED"] and "`topP` is not sent" in heard.notes[0][1]


def test_a_refusal_that_names_no_setting_drops_none(server):
    request = replace(HELLO, sampling=Sampling(temperature=0, stop_sequences=("x",)))
    failure = failure_of(server.plays(error(400, "stopped: bad seed")).model, request)
    assert (failure.kind, len(server.requests)) == ("rejected", 1)


def test_a_requests_own_cap_is_lowered_but_never_raised(server):
    server.plays(up_to(300, VAGUE))
    capped = replace(LONG, sampling=Sampling(max_output_tokens=500))
    complete_each(server.model, capped, HELLO)
    assert caps(server) == [500, 250, None]


def test_a_codecs_warning_is_passed_on_once(server):
    heard = Listener()
    request = replace(HELLO, tools=(ToolSpec("odd", "", {"type": "string"}),))
    complete_each(server.model, request, request, operator=heard)
    assert heard.codes == ["REQUEST_ADJUSTED"]
    assert "`odd`" in heard.notes[0][1]
