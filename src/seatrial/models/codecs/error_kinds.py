"""Tell the kind of a fault from the codes, the status and the wording of a provider's error."""

import re

from seatrial.models.wire import Kind

_BY_CODE: dict[Kind, set[str]] = {
    "overflow": {
        *("context_length_exceeded", "exceed_context_size_error", "request_too_large"),
        *("invalid_request_prompt_too_long", "string_above_max_length"),
    },
    "quota": {
        *("insufficient_quota", "billing_error", "billing_hard_limit_reached"),
        *("billing_not_active", "blocked_api_access"),
    },
    "authorless": {
        *("invalid_api_key", "api_key_invalid", "authentication_error", "unauthenticated"),
        *("model_not_found", "model_decommissioned", "invalid_model"),
    },
    "schema": {"invalid_json_schema", "json_validate_failed"},
    "transient": {"tool_use_failed", "output_parse_failed"},  # the model's slip, not the request's
}
_SPENT = re.compile(
    r"credit balance is too low|insufficient (balance|credits?|funds)|credits are depleted"
    r"|(spend(ing)?|api usage|key) (limit|cap)|per[ -]?day|\blimit: 0\b"
)
_BAD_KEY = re.compile(r"api key (not valid|expired)|invalid api key|valid api key")
_OVERFLOW = re.compile(
    r"(prompt|input) (is )?too long|maximum (context|prompt) length|maximum model length"
    r"|exceeds? (the )?(model's )?(available )?context|context size has been exceeded"
    r"|input token count.{0,40} exceeds the maximum|input tokens exceed"
    r"|greater than the context length|reduce the length of the messages"
)
_OUTPUT_CAP = re.compile(
    r"max_?(completion_|output_?|new_)?tokens\W{0,3}(\d+ > \d|(is )?too large|must be (less|at m))"
    r"|range of \W?max_tokens|maxoutputtokens value of|max_\w*tokens\W{0,3}integer above maximum"
)
_SCHEMA = re.compile(
    r"response_?format|response_?(json_?)?schema|json_schema|(text|output_config)\.format"
    r"|output_format|response mime type|json mode|structured outputs?|grammar"
    r"|schema (is too complex|conversion failed|produces a constraint)"
)
_TOOL_SCHEMA = re.compile(r"function_?declarations|for function|input_schema|tools[\[.]\d")


def classify(status: int | None, code: str, message: str) -> Kind:
    """The code decides first, then the status and the wording.

    `code` holds any number of codes, between spaces. `status` is `None` for an error inside a
    stream that names no status.
    """
    codes, said = code.lower().split(), message.lower()
    for kind, known in _BY_CODE.items():
        if not known.isdisjoint(codes):
            return kind
    if status == 402 or (status in (400, 403, 429) and _SPENT.search(said)):
        return "quota"
    if status in (401, 403, 404) or (status == 400 and _BAD_KEY.search(said)):
        return "authorless"
    if status == 413 or _OVERFLOW.search(said):
        return "overflow"
    if _OUTPUT_CAP.search(said):
        return "output_cap"
    if status is None or status in (408, 409, 425, 429) or status >= 500:
        return "transient"
    if _SCHEMA.search(said) and not _TOOL_SCHEMA.search(said):
        return "schema"
    return "rejected"
