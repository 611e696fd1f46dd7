import json

import pytest
from models.codecs.exchange import OPENING, SAMPLING, encode, sent

NAMES = ("temperature", "topP", "topK", "seed", "stopSequences")
VALUES = dict(zip(NAMES, (0.2, 0.5, 3, 7, ["END"]), strict=True))


# The keys are in the order of `NAMES`, with a dash for one that is not sent.
@pytest.mark.parametrize(
    ("api", "model", "reasoning", "keys"),
    [
        ("openai-chat", "custom/qwen", None, "temperature top_p top_k seed stop"),
        ("openai-chat", "local/local", None, "temperature top_p top_k seed stop"),
        ("openai-chat", "openai/gpt-4.1", None, "temperature top_p - seed stop"),
        ("openai-chat", "openai/o3", None, "- - - seed stop"),
        ("openai-chat", "mistral/mistral-small", None, "temperature top_p top_k random_seed stop"),
        ("openai-chat", "openrouter/anthropic/claude-opus-4.7", None, "- - - seed stop"),
        ("openai-responses", "openai/gpt-5.1", None, "temperature top_p - - -"),
        ("openai-responses", "openai/gpt-5.1", "low", "- - - - -"),
        ("openai-responses", "openai/gpt-6-sol", None, "- - - - -"),
        ("anthropic", "custom/qwen", None, "temperature top_p top_k - stop_sequences"),
        ("anthropic", "anthropic/claude-haiku-4-5", None, "temperature - top_k - stop_sequences"),
        ("anthropic", "anthropic/claude-haiku-4-5", "low", "- - - - stop_sequences"),
        ("anthropic", "anthropic/claude-sonnet-5-5", None, "- - - - stop_sequences"),
        ("gemini", "gemini/gemini-3.5-flash", None, " ".join(NAMES)),
    ],
)
def test_each_setting_is_sent_or_warned_of(api, model, reasoning, keys):
    encoded = encode(api, OPENING, model, reasoning=reasoning, sampling=SAMPLING)
    plain = sent(api, OPENING, model, reasoning=reasoning)
    keys = dict(zip(NAMES, keys.split(), strict=True))
    added = {key: VALUES[name] for name, key in keys.items() if key != "-"}
    assert json.loads(encoded.body) == plain | (
        {"generationConfig": added} if api == "gemini" else added
    )
    warned = {warning.split("`")[1] for warning in encoded.warnings}
    assert warned == {name for name, key in keys.items() if key == "-"}


def test_a_cap_below_the_apis_least_is_raised_with_a_warning():
    encoded = encode("openai-responses", OPENING, output_tokens=5)
    assert json.loads(encoded.body)["max_output_tokens"] == 16
    assert "`maxOutputTokens`" in encoded.warnings[0]
