import json
import random
from typing import get_args

import pytest

from seatrial.models.codecs.errors import fault_in
from seatrial.models.wire import Kind

WINDOW = "This model's maximum context length is 8192 tokens"
BUSY = "Over the quota. metric: generate_content_input_token_count, limit: 250000, model: m"


def fault(status, message, sent=None, **fields):
    body = json.dumps({"error": {"message": message, **fields}}).encode()
    return fault_in(status, body, sent)


@pytest.mark.parametrize(
    ("status", "message", "fields", "kind"),
    [
        *((status, "no", {}, "transient") for status in (408, 409, 425, 429, 500, 503, 529)),
        (
            429,
            "Rate limit on tokens per min: Limit 9000, Used 8000, Requested 2000",
            {},
            "transient",
        ),
        (429, "Too many tokens, please wait before trying again.", {}, "transient"),
        (400, "the call's json_schema did not match", {"code": "tool_use_failed"}, "transient"),
        *((status, "no", {}, "authorless") for status in (401, 403, 404)),
        (400, "no", {"details": [{"reason": "API_KEY_INVALID"}]}, "authorless"),
        (400, "API key expired. Renew it.", {}, "authorless"),
        (400, "no", {"type": "invalid_model"}, "authorless"),
        (402, "no", {}, "quota"),
        (402, "More credits, or fewer max_tokens: you can only afford 12", {}, "quota"),
        (429, "no", {"code": "insufficient_quota"}, "quota"),
        (400, "Your credit balance is too low for this", {}, "quota"),
        (403, "Key limit exceeded", {}, "quota"),
        (429, "no", {"details": [{"violations": [{"quotaId": "RequestsPerDay"}]}]}, "quota"),
        (429, "Quota exceeded for metric: requests, limit: 0, model: m", {}, "quota"),
        (400, "nope", {"code": "context_length_exceeded"}, "overflow"),
        (400, "nope", {"type": "invalid_request_prompt_too_long"}, "overflow"),
        (400, "Provider error", {"metadata": {"raw": "prompt is too long"}}, "overflow"),
        (500, "Context size has been exceeded.", {}, "overflow"),
        (400, "This response_format type is unavailable", {}, "schema"),
        (400, "Not supported.", {"param": "text.format"}, "schema"),
        (400, "output_config.format.schema: no such keyword", {}, "schema"),
        (400, "The compiled grammar is too large", {}, "schema"),
        (400, "Function calling with a response mime type is unsupported", {}, "schema"),
        (400, "generation_config.response_json_schema: too deep", {}, "schema"),
        (400, "no", {"code": "json_validate_failed"}, "schema"),
        (400, "function_declarations[0].parameters_json_schema: bad", {}, "rejected"),
        (400, "Unsupported parameter: 'max_tokens'", {}, "rejected"),
        (422, "no", {}, "rejected"),
    ],
)
def test_an_error_is_of_one_kind(status, message, fields, kind):
    assert fault(status, message, **fields).kind == kind


@pytest.mark.parametrize(
    ("status", "message", "window", "tokens"),
    [
        (400, "prompt is too long: 9000 tokens > 8192 maximum", 8192, 9000),
        (400, "The input exceeds the context window.", None, None),
        (400, f"{WINDOW}. However, your messages resulted in 9,000 tokens.", 8192, 9000),
        (
            400,
            f"{WINDOW}. You requested 9000 tokens (9000 in the messages, 0 in the completion)",
            8192,
            9000,
        ),
        (
            400,
            f"{WINDOW}. You requested about 9500 tokens (9000 of text, 500 in the output)",
            8192,
            9000,
        ),
        (
            400,
            f"{WINDOW}. You requested 9100 tokens (8100 in the messages, 1000 in the completion)",
            8192,
            8100,
        ),
        (
            400,
            f"{WINDOW}. 900 output tokens, and the prompt contains at least 7293 input tokens",
            8192,
            None,
        ),
        (400, "prompt too long; over the length by 808 tokens", None, None),
        (400, "request (9000 tokens) exceeds the available context size (8192 tokens)", 8192, 9000),
        (
            400,
            "The input token count (9000) exceeds the maximum number of tokens allowed (8192).",
            8192,
            9000,
        ),
        (
            400,
            "The input token count exceeds the maximum number of tokens allowed (8192).",
            8192,
            None,
        ),
        (
            400,
            "Prompt contains 9000 tokens, too large for model with 8192 maximum context length",
            8192,
            9000,
        ),
        (413, "Request too large on tokens per minute: Limit 8192, Requested 9000", 8192, 9000),
        (429, "Request too large on tokens per min: Limit 8192, Requested 9000.", 8192, 9000),
    ],
)
def test_an_overflow_is_known_in_each_providers_words(status, message, window, tokens):
    found = fault(status, message)
    assert (found.kind, found.window, found.tokens) == ("overflow", window, tokens)


def test_an_overflows_figures_may_be_fields():
    found = fault(400, "no", type="exceed_context_size_error", n_ctx=2048, n_prompt_tokens=2500)
    assert (found.kind, found.window, found.tokens) == ("overflow", 2048, 2500)


@pytest.mark.parametrize(
    ("sent", "kind", "window"),
    [(2_000_000, "overflow", 250_000), (200_000, "transient", None), (None, "transient", None)],
)
def test_a_minutes_quota_is_an_overflow_only_for_a_prompt_that_can_never_fit(sent, kind, window):
    found = fault(429, BUSY, sent)
    assert (found.kind, found.window) == (kind, window)


@pytest.mark.parametrize(
    ("status", "message", "largest"),
    [
        (
            400,
            f"{WINDOW}. You requested 9192 tokens (192 in the messages, 9000 in the completion)",
            8000,
        ),
        (400, f"{WINDOW}. You requested about 9192 tokens (192 of text, 9000 in the output)", 8000),
        (
            400,
            f"'max_tokens' is too large: 9000. {WINDOW} and your request has 192 input tokens",
            8000,
        ),
        (
            400,
            f"{WINDOW}. 8000 output tokens, and the prompt contains at least 193 input tokens",
            2048,
        ),
        (400, "input length and `max_tokens` exceed context limit: 192 + 9000 > 8192", 8000),
        (400, "max_tokens: 9000 > 8000, which is the maximum allowed", 8000),
        (400, "max_tokens is too large: 9000. It supports at most 8000 completion tokens", 8000),
        (400, "the valid range of max_tokens is [1, 8000]", 8000),
        (400, "`max_completion_tokens` must be less than or equal to `8000`", 8000),
        (400, "Invalid 'max_output_tokens': integer above maximum value. Expected <= 8000", 8000),
        (400, "a maxOutputTokens value of 9000, but the range is 1 to 8001 (exclusive)", 8000),
        (400, "max_tokens is too large", None),
        (402, "More credits, or fewer max_tokens: you can only afford 8000", 8000),
    ],
)
def test_too_large_a_cap_is_no_overflow(status, message, largest):
    found = fault(status, message)
    assert (found.kind, found.output_tokens) == ("output_cap", largest)


@pytest.mark.parametrize(
    ("message", "fields", "seconds"),
    [
        ("Please try again in 1m2.5s.", {}, 62.5),
        ("Please try again in 250ms.", {}, 0.25),
        ("Retry after 7 seconds.", {}, 7),
        ("Slow down.", {"details": [{"retryDelay": "12s"}]}, 12),
        ("Try again in a while.", {}, None),
    ],
)
def test_a_stated_wait_is_read(message, fields, seconds):
    assert fault(429, message, **fields).retry_after == seconds


@pytest.mark.parametrize(
    ("status", "body", "kind", "text"),
    [
        (401, b'{"detail": "bad key"}', "authorless", "bad key"),
        (429, b'[{"error": {"message": "slow down"}}]', "transient", "slow down"),
        (400, b'{"error": "bad"}', "rejected", "bad"),
        (422, b'{"message": {"detail": ["odd"]}}', "rejected", "{'detail': ['odd']}"),
        (502, b"<html>\xff", "transient", "<html>\ufffd"),
        (413, b"", "overflow", "no reason was given"),
    ],
)
def test_the_reason_is_found_in_any_envelope(status, body, kind, text):
    found = fault_in(status, body)
    assert (found.kind, str(found)) == (kind, f"HTTP {status}: {text}")


def test_any_error_gives_one_short_line():
    rng = random.Random(4)
    keys = ["error", "message", "detail", "details", "code", "type", "metadata", "raw", "n_ctx"]
    leaves = [
        None,
        True,
        -5,
        1e999,
        "\ud800\n",
        "9" * 5000,
        f"{WINDOW} {'9' * 5000}",
        "retry in .s",
    ]
    leaves += ["retry in " + "1." * 3000, "retry in " + "1s" * 3000, "context_length_exceeded"]

    def junk(depth):
        if depth and rng.random() < 0.7:
            found = {key: junk(depth - 1) for key in rng.sample(keys, 3)}
            return found if rng.random() < 0.8 else list(found.values())
        return rng.choice(leaves)

    bodies = [b"[" * 100_000, b"9" * 5000, *(json.dumps(junk(2)).encode() for _ in range(200))]
    for body in bodies:
        found = fault_in(rng.choice([400, 402, 413, 429, 500]), body)
        assert found.kind in get_args(Kind)
        assert len(str(found).encode()) < 1300 and "\n" not in str(found)
