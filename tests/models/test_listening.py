"""Text reaches a listener while it is decoded."""

import asyncio
import json

import pytest
from support.api_responses import DIALECTS, respond
from support.scripted_model import Raw

from seatrial import Model
from seatrial.core.messages import Request, User
from seatrial.core.operator import Operator
from seatrial.models import retries
from seatrial.models.connection import Connection
from seatrial.models.listening import listening


class Ear:
    def __init__(self):
        self.heard, self.lost = [], ""

    def hear(self, piece):
        self.heard.append(piece)

    def take_back(self):
        self.heard, self.lost = [], "".join(self.heard)


@pytest.mark.parametrize("api", DIALECTS)
def test_only_the_text_is_heard_and_a_failed_attempts_is_taken_back(api, server, monkeypatch):
    monkeypatch.setattr(retries, "FIRST_WAIT_S", 0)
    more = {"reasoning": ("private", "signed"), "calls": [("c", "Read", '{"a": 1}')]}
    streams = (
        respond(api, "lost", finish=None, stream=True),
        respond(api, "kept", stream=True, **more),
    )
    server.plays(*(Raw(body, content_type=kind) for body, kind in streams))
    model, ear = Model("scripted", base_url=server.url, api=api), Ear()

    async def ask():
        async with Connection(model, [], Operator(), False) as connection:
            with listening(ear):
                await connection.complete(Request("", (User("hi"),)))
            await connection.complete(Request("", (User("unheard"),)))

    asyncio.run(ask())
    assert (ear.lost, ear.heard) == ("lost", ["ke", "pt"])


@pytest.mark.parametrize(
    ("api", "event"),
    [
        ("openai-chat", {"choices": [{"delta": {"reasoning": "hm"}}]}),
        ("openai-responses", {"type": "response.reasoning_summary_text.delta", "delta": "hm"}),
        ("gemini", {"candidates": [{"content": {"parts": [{"text": "hm", "thought": True}]}}]}),
        ("anthropic", None),
    ],
)
def test_reasoning_reaches_a_listener_that_wants_it(api, event, server):
    body, kind = respond(api, "said", stream=True, reasoning=None if event else ("hm", "signed"))
    server.plays(Raw(f"data: {json.dumps(event)}\n\n" * bool(event) + body, content_type=kind))
    model, ear, thoughts = Model("scripted", base_url=server.url, api=api), Ear(), []
    ear.overhear = thoughts.append

    async def ask():
        async with Connection(model, [], Operator(), False) as connection:
            with listening(ear):
                await connection.complete(Request("", (User("hi"),)))

    asyncio.run(ask())
    assert ("".join(thoughts), "".join(ear.heard)) == ("hm", "said")
