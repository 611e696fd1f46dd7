import random

import pytest
from models.codecs.exchange import ASK, LS, NATIVE, PICTURE, encode
from msgspec.structs import replace

from seatrial.core.history import repaired
from seatrial.core.messages import Assistant, Request, ToolCall, ToolResult, User
from seatrial.models.codecs import names, transcript

DIALECTS = [
    *NATIVE.items(),
    ("openai-chat", "custom/m"),
    ("openai-chat", "openai/gpt-4.1"),
    ("openai-chat", "mistral/mistral-large"),
    ("openai-chat", "deepseek/deepseek-chat"),
    ("openai-chat", "openrouter/google/gemini-3.5-flash"),
    ("anthropic", "custom/m"),
    ("gemini", "gemini/gemini-2.5-flash"),
]
IDS = ["a", "abcdefghi", "not plain!", "x" * 70, names.digest("not plain! not plain!")[:9]]
THINKING = {"type": "thinking", "thinking": "hm"}
OPAQUE = [{}, {"reasoning_content": "hm"}] + [
    {"blocks": [{"block": block}]} for block in (THINKING, THINKING | {"signature": "s"})
]


def a_round(rng):
    def text():
        return rng.choice(["text", "é\n", "half \ud83d", '"', "\0"])

    def images():
        return (PICTURE,) * (rng.random() < 0.2)

    calls = tuple(ToolCall(id, "ls", '{"a": 1}') for id in rng.choices(IDS, k=rng.randint(0, 2)))
    reply = Assistant(rng.choice(["", text()]), calls, rng.choice(OPAQUE), "me")
    results = [ToolResult(call.id, text(), rng.random() < 0.2, images()) for call in calls]
    return [reply, *results, *(User(text(), images()) for _ in range(rng.choice([0, 0, 1, 2])))]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("dialect", DIALECTS, ids=str)
def test_a_memo_changes_no_byte(dialect, seed, monkeypatch):
    monkeypatch.setattr(transcript, "_PIECE_BYTES", 1000)
    rng = random.Random(f"{dialect}{seed}")
    history, memo, cache_key = [ASK], {}, "key"
    for _ in range(30):
        for _ in range(rng.choice([0, 1, 1, 1, 2])):
            history += a_round(rng)
        api, model = rng.choice(DIALECTS) if rng.random() < 0.05 else dialect
        match rng.randrange(25):
            case 0:
                history[rng.randrange(len(history))] = User("a summary")
            case 1:
                del history[rng.randint(1, len(history)) :]
            case 2:
                cache_key = "" if cache_key else "key"
        system, reasoning = rng.choice(["", "Be brief."]), rng.choice([None, "low"])
        plain = Request(system, repaired(history, "me"), (LS,), cache_key=cache_key)
        with_memo = encode(api, replace(plain, memo=memo), model, reasoning=reasoning)
        without = encode(api, plain, model, reasoning=reasoning)
        assert (with_memo.body, with_memo.warnings) == (without.body, without.warnings)


@pytest.mark.parametrize("api", NATIVE)
def test_an_old_message_is_not_encoded_again(api):
    reads = []

    class Watched(ToolResult):
        def __getattribute__(self, name):
            reads.append(name)
            return super().__getattribute__(name)

    history, memo, counts = (ASK,), {}, []
    for turn in range(8):
        result = (ToolResult if turn else Watched)(f"c{turn}", "ok")
        history += (Assistant(calls=(ToolCall(f"c{turn}", "ls", "{}"),)), result)
        encode(api, Request("", history, memo=memo))
        counts.append(len(reads))
    assert 0 < counts[2] == counts[-1]
