"""Real responses, each with what its vendor's SDK read from it."""

import json
import random
from pathlib import Path

import pytest
from models.codecs.exchange import after, decode, journalled, sent, values

from seatrial.models.codecs.errors import fault_in
from seatrial.models.sse import EventStream
from seatrial.models.wire import Fault

FILES = sorted(Path(__file__).parents[4].glob("shared/data/wire/*.json"))
NO_FILES = pytest.param(None, marks=pytest.mark.skip(reason="no recorded provider responses"))


@pytest.fixture(params=FILES or [NO_FILES], ids=lambda file: file and file.stem)
def recording(request):
    return json.loads(request.param.read_text())


def outcome(recording, cuts=()):
    api, body = recording["api"], recording["body"].encode()
    if recording["status"] != 200:
        return fault_in(recording["status"], body)
    try:
        return decode(api, body, recording["content_type"], cuts=cuts)
    except Fault as fault:
        return fault


def test_it_decodes_as_the_vendors_sdk_reads_it(recording):
    expect, size, rng = recording["expect"], len(recording["body"].encode()), random.Random(0)
    for cuts in ((), sorted(rng.sample(range(size), size // 20))):
        reply = outcome(recording, cuts)
        if error := expect.get("error"):
            assert error["message"][:60] in str(reply)
            assert (reply.kind == "overflow") == error["context_overflow"]
            continue
        message = reply.message
        calls = [{"name": c.name, "arguments": json.loads(c.arguments)} for c in message.calls]
        assert (message.text, calls) == (expect["text"], expect["tool_calls"])
        assert reply.finish == expect["stop"]
        counts = {name: count for name, count in expect.items() if name.endswith("_tokens")}
        assert {name: getattr(reply.usage, name) for name in counts} == counts


def test_a_split_at_every_byte_gives_the_same_events(recording):
    def events(chunks):
        stream = EventStream()
        return [event for chunk in chunks for event in stream.feed(chunk)] + stream.close()

    body = recording["body"].encode()
    if "event-stream" not in recording["content_type"]:
        body = b"".join(b"data: %s\n" % line for line in body.splitlines())
    assert events(body[at : at + 1] for at in range(len(body))) == events([body]) != []


def test_its_signatures_go_back_in_order(recording):
    signed = ("signature", "data", "thoughtSignature", "encrypted_content", "extra_content")
    reply, body = outcome(recording), recording["body"]
    if isinstance(reply, Fault):
        assert recording["expect"]["error"]
        return
    if "event-stream" in recording["content_type"]:
        events = [json.loads(line[6:]) for line in body.splitlines() if line.startswith("data: {")]
        # Responses encrypts an item anew for each event that shows it.
        repeats = ("response.output_item.added", "response.completed")
        received = [event for event in events if event.get("type") not in repeats]
    else:
        received = json.loads(body)
    request = sent(recording["api"], after(journalled(reply.message)), "custom/m")
    assert values(request, *signed) == list(filter(None, values(received, *signed)))
