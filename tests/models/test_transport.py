import json
import random
import socket

import pytest
from support.connections import Listener, complete
from support.scripted_model import Raw, error

from seatrial import Model
from seatrial.core.budget import Price
from seatrial.models import channel, retries, transport
from seatrial.models.connection import ModelFailure
from seatrial.models.wire import Fault

pytestmark = pytest.mark.usefixtures("direct")

HALF = 'data: {"choices": [{"delta": {"content": "half"}}]}\n\n'
WHOLE = HALF + 'data: {"choices": [{"delta": {}, "finish_reason": "stop"}]}\n\ndata: [DONE]\n\n'
OVERLOADED = 'data: {"error": {"message": "overloaded", "code": 503}}\n\n'


def stream(body, **options):
    return Raw(body, content_type="text/event-stream", **options)


def failure_of(model, **options):
    with pytest.raises(ModelFailure) as caught:
        complete(model, **options)
    return caught.value


@pytest.mark.parametrize(
    "fault",
    [
        *map(error, (408, 409, 425, 429, 500, 502, 503, 529)),
        stream(HALF),
        stream(HALF, drop=True),
        stream(HALF + OVERLOADED),
        Raw('{"choices": [', drop=True),
        Raw("<html>Bad gateway", 502, "text/html", drop=True),
    ],
)
def test_a_passing_fault_is_retried_and_its_output_dropped(server, fault):
    heard = Listener()
    assert complete(server.plays(fault, "whole").model, operator=heard).message.text == "whole"
    assert server.requests[0] == server.requests[1]
    assert heard.codes == ["RETRY"]


@pytest.mark.parametrize(
    ("fault", "attempts", "kind", "exit", "code"),
    [
        (error(429), 4, "transient", "model_error", "RATE_LIMITED"),
        (error(429, **{"Retry-After": "3600"}), 1, "transient", "model_error", "RATE_LIMITED"),
        (error(504), 4, "transient", "model_error", "TIMEOUT"),
        (error(503), 4, "transient", "model_error", "NETWORK_ERROR"),
        (stream(HALF, drop=True), 4, "transient", "model_error", "NETWORK_ERROR"),
        (error(400), 1, "rejected", "model_error", "MODEL_ERROR"),
        (error(401), 1, "authorless", "authorless_failure", "PROVIDER_REFUSED"),
        (error(402), 1, "quota", "authorless_failure", "QUOTA_EXCEEDED"),
        (error(407), 1, "authorless", "authorless_failure", "PROXY_ERROR"),
        (error(307, Location="/v2"), 1, "authorless", "authorless_failure", "PROVIDER_REFUSED"),
    ],
)
def test_a_lasting_fault_is_named(server, fault, attempts, kind, exit, code):
    failure = failure_of(server.plays(fault).model)
    assert (failure.kind, failure.exit, failure.problem.code) == (kind, exit, code)
    assert len(server.requests) == attempts
    paid = " --call" * (code in ("MODEL_ERROR", "PROVIDER_REFUSED", "QUOTA_EXCEEDED"))
    assert failure.problem.hint == f"seatrial doctor --model scripted --base-url {server.url}{paid}"


def test_a_server_that_is_not_there():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        model = Model("m", base_url=f"http://127.0.0.1:{unused.getsockname()[1]}/v1")
        problem = failure_of(model).problem
    assert problem.code == "NETWORK_ERROR"
    assert "that the server is running" in problem.message


@pytest.mark.parametrize(
    "filler",
    [
        "",
        ": keep-alive\n\n",
        'event: ping\ndata: {"type": "ping"}\n\n',
        "data: {}\n\n",
        "data:\n\n",
    ],
)
def test_only_events_keep_a_stream_alive(server, monkeypatch, filler):
    monkeypatch.setattr(channel, "IDLE_S", 0.1)
    monkeypatch.setattr(retries, "ATTEMPTS", 1)
    assert failure_of(server.plays(stream(HALF, then=filler)).model).problem.code == "TIMEOUT"


def test_a_finished_reply_does_not_wait_for_the_server_to_hang_up(server, monkeypatch):
    monkeypatch.setattr(transport, "LINGER_S", 0.0)
    assert complete(server.plays(stream(WHOLE, then=HALF)).model).message.text == "half"
    assert len(server.requests) == 1


@pytest.mark.parametrize("reply", [stream(WHOLE, drop=True), Raw(WHOLE, content_type="text/plain")])
def test_a_finished_stream_counts_however_it_is_delivered(server, reply):
    assert complete(server.plays(reply).model).message.text == "half"
    assert len(server.requests) == 1


def test_an_endless_reply_is_refused(server, monkeypatch):
    monkeypatch.setattr(transport, "MAX_REPLY_BYTES", 1 << 20)
    endless = stream("", then=f": {'x' * (1 << 19)}\n")
    assert "larger than 1 MiB" in str(failure_of(server.plays(endless).model))


def test_a_failed_attempt_that_reported_usage_is_paid_for(server):
    usage = {"choices": [], "usage": {"prompt_tokens": 1000, "completion_tokens": 0}}
    broken = stream(f"{HALF}data: {json.dumps(usage)}\n\n{OVERLOADED}")
    model = Model("m", base_url=server.url, price=Price(1e6, 0))
    server.plays(broken, "whole")
    replied = complete(model)
    assert (replied.cost.usd, replied.usage.input_tokens) == (1100, 100)
    server.plays(broken)
    assert failure_of(model).cost.usd == 4000


@pytest.mark.parametrize("before", [0, 370])
def test_no_message_holds_a_key_or_the_start_of_one(server, before):
    key, heard = "sk-" + "secret42" * 8, Listener()
    server.plays(error(503, f"{'x' * before} {key} is busy"))
    failure = failure_of(Model("m", base_url=server.url, api_key=key), operator=heard)
    assert "[key]" in failure.problem.message
    assert len(heard.notes) == 3
    assert "secret" not in repr((failure.problem, heard.notes, failure.__context__))


NOON = "Fri, 25 Dec 2026 12:00:00 GMT"


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"retry-after": "2"}, 2),
        ({"retry-after": "1.5"}, 1.5),
        ({"retry-after": "9", "retry-after-ms": "250"}, 0.25),
        ({"retry-after": "9", "retry-after-ms": "soon"}, 9),
        ({"retry-after": "Fri, 25 Dec 2026 12:00:30 GMT", "date": NOON}, 30),
        ({"retry-after": "Fri Dec 25 12:00:30 2026", "date": NOON}, 30),
        ({"retry-after": "Mon, 01 Jan 2001 00:00:00 GMT"}, 0),
        *(({"retry-after": text}, None) for text in ("", "-1", "nan", "inf", "soon", "²")),
    ],
)
def test_retry_after(headers, seconds):
    assert retries.retry_after(headers) == seconds


@pytest.mark.parametrize(
    "fault",
    [
        Raw("{}", 429, headers={"Retry-After-Ms": "100"}),
        Raw(json.dumps({"error": {"message": "Please try again in 100ms."}}), 429),
    ],
)
def test_the_wait_that_a_server_asks_for_is_kept(server, fault):
    heard = Listener()
    complete(server.plays(fault, "whole").model, operator=heard)
    assert heard.notes[0][1].endswith("trying again in 0.1 s")


def test_waits_are_spread_over_a_range_that_doubles(monkeypatch):
    monkeypatch.setattr(retries, "FIRST_WAIT_S", 0.5)
    monkeypatch.setattr(retries, "_jitter", random.Random(0))
    for failures, longest in ((1, 0.5), (2, 1), (3, 2)):
        waits = [retries.wait_after(Fault("transient", ""), failures) for _ in range(200)]
        assert 0 <= min(waits) < longest * 0.1 < longest * 0.9 < max(waits) <= longest
