"""Scripted models that answer from the request alone, so they also serve a resumed run."""

import json

from support.api_responses import respond
from support.scripted_model import Raw, Reply, error

SUMMARY = "Notes: some records were fetched."


def answer(api, text="", calls=(), *, stream=True, **more):
    body, content_type = respond(api, text, calls, stream=stream, **more)
    return Raw(body, content_type=content_type)


def following(*script):
    """Plays the entry after the one that the conversation's latest reply was.

    Entries are `Reply`s with calls, or distinct texts. A request without tools gets a summary.
    """

    def play(request):
        require_pairs(request["messages"])
        if "tools" not in request:
            return SUMMARY
        own = [message for message in request["messages"] if message["role"] == "assistant"]
        if not own:
            turn = 0
        elif own[-1].get("tool_calls"):
            turn = int(own[-1]["tool_calls"][0]["id"].split("_")[1]) + 1
        else:
            turn = script.index(own[-1]["content"]) + 1
        if not isinstance(entry := script[turn], Reply):
            return entry
        calls = [(f"call_{turn}_{n}", *call) for n, call in enumerate(entry.calls)]
        return answer("openai-chat", entry.text, calls, stream=request.get("stream", False))

    return play


def within(limit, player, message="nope", code="context_length_exceeded"):
    """Refuses a request of more than `limit` bytes. `message` may use `{tokens}`."""

    def play(request):
        if (size := len(json.dumps(request))) > limit:
            return error(400, message.format(tokens=size // 4), code)
        return player(request)

    return play


def require_pairs(messages):
    owed = []
    for message in messages:
        if message["role"] == "tool":
            assert owed.pop(0) == message["tool_call_id"]
            assert message["content"].strip()
        else:
            assert not owed
            owed = [call["id"] for call in message.get("tool_calls", ())]
    assert not owed
