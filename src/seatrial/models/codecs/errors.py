"""Read a provider's error: what kind of fault it is, and the figures that it states.

One reader serves every API, because gateways pass on the errors of the providers behind them.
"""

import json
import re

from seatrial.core.messages import Json
from seatrial.core.text import encodable, shorten
from seatrial.models.codecs.error_kinds import classify
from seatrial.models.wire import Fault

SHOWN, SEARCHED = 400, 4000  # characters of a message
LEAST_ROOM = 1024  # a reply needs about this many tokens, or an eighth of a small window
BYTES_PER_TOKEN = 3  # few, so that a doubtful prompt is shortened and not sent again in vain

# The status that an error inside a stream would have had before the stream began.
_STATUS_OF_TYPE = {
    "invalid_request_error": 400,
    "invalid_prompt": 400,
    "permission_error": 403,
    "not_found_error": 404,
    "rate_limit_exceeded": 429,
}


def _figure(*wordings: str) -> re.Pattern[str]:
    """Any of `wordings`, where `#` stands for the number that is wanted."""
    return re.compile("|".join(wordings).replace("#", r"\b(\d{1,12})\b"))


_WINDOW = _figure(
    r"maximum (?:context|prompt|model) length (?:is|of) #",
    r"# maximum context length",
    r"tokens > # maximum",
    r"\+ \d+ > #",
    r"(?:tokens allowed|context size|context length) \(#",
    r"configured limit of #",
)
_PROMPT = _figure(
    r"# tokens > \d+ maximum",
    r"context limit: # \+",
    r"(?:request has|prompt contains|resulted in|request contains) # (?:input )?tokens",
    r"(?:input token count|request) \(#",
)
_PROMPT_AND_CAP = _figure(r"requested (?:about |a total of )?# tokens")
_CAP = _figure(
    r"# (?:in|for) the (?:completion|output)", r"\+ # > \d", r"too large: #", r"# output tokens"
)
_LARGEST_CAP = _figure(
    r"at most #",
    r"tokens: \d+ > #",
    r"\[\d+, ?#\]",
    r"(?:equal to|<=) \W?#",
    r"can only afford #",
)
_CAP_BOUND = _figure(r"to # \(exclusive\)")
_ALLOWED, _REQUESTED = _figure(r"\blimit:? #"), _figure(r"\brequested:? #")
_INPUT_ALLOWED = _figure(r"input_token_count, limit: #")
_WAIT = re.compile(r"(?:try again in|retry in|retry after|retrydelay\W+) ?((?:[\d.]+ ?[hms]+)+)")
_SPAN = re.compile(r"(\d{1,9}(?:\.\d+)?) ?(ms|[hms])")
_SECONDS = {"h": 3600.0, "m": 60.0, "s": 1.0, "ms": 0.001}


def fault_in(status: int, body: bytes, sent: int | None = None) -> Fault:
    """The fault that a response's body tells of, whatever its bytes are.

    `sent`, the request's size in bytes, tells a busy minute from a prompt too large.
    """
    text = body.decode("utf-8-sig", errors="replace")
    try:
        return fault_of(status, json.loads(text), sent)
    except (ValueError, RecursionError):
        return fault_of(status, text, sent)


def fault_of(status: int | None, document: Json, sent: int | None = None) -> Fault:
    """`status` is `None` inside a stream."""
    document = document[0] if isinstance(document, list) and document else document
    error = document.get("error") or document if isinstance(document, dict) else document
    error = error if isinstance(error, dict) else {"message": error}
    codes = [str(error.get(key)) for key in ("code", "type", "status")]
    codes += re.findall(r"'reason': '(\w+)'", details := str(error.get("details") or ""))
    status = status or _status(error, codes)

    worded = error.get("message") or error.get("detail")
    message = str(worded or (error if any(error.values()) else "no reason was given"))
    if isinstance(routed := error.get("metadata"), dict) and routed.get("raw"):
        message += f": {routed['raw']}"  # OpenRouter keeps the provider's own words here
    said = f"{message[:SEARCHED]} {error.get('param') or ''} {details[:SEARCHED]}".lower()
    said = re.sub(r"(?<=\d),(?=\d{3}\b)", "", said)

    shown = encodable(shorten(message, SHOWN))
    kind = classify(status, " ".join(codes), said)
    fault = Fault(kind, f"HTTP {status}: {shown}" if status else shown)
    if wait := _WAIT.search(said):
        spans = [float(amount) * _SECONDS[unit] for amount, unit in _SPAN.findall(wait[1])]
        fault.retry_after = sum(spans) if spans else None
    if kind == "overflow":
        fault.window = _count(error.get("n_ctx")) or _find(_WINDOW, said)
        fault.tokens = _count(error.get("n_prompt_tokens")) or _find(_PROMPT, said)
        _blame_the_cap(fault, said)
    if kind == "output_cap":
        bound = _find(_CAP_BOUND, said)
        fault.output_tokens = bound - 1 if bound else _find(_LARGEST_CAP, said)
    if status == 402 and (affordable := _find(_LARGEST_CAP, said) or 0) >= LEAST_ROOM:
        fault.kind, fault.output_tokens = "output_cap", affordable  # credit is held for the cap
    if status in (413, 429) and kind in ("overflow", "transient"):
        _blame_the_prompt(fault, said, sent)
    return fault


def _blame_the_cap(fault: Fault, said: str) -> None:
    """A short prompt gets the wording of an overflow, when the cap takes the rest of the window."""
    cap, window = _find(_CAP, said) or 0, fault.window
    if fault.tokens is None and (both := _find(_PROMPT_AND_CAP, said)) and both > cap:
        fault.tokens = both - cap
    if not (cap and window):
        return
    if fault.tokens is None:
        # vLLM stops counting the prompt once it and the cap overflow together.
        if cap > window // 2:
            fault.kind, fault.output_tokens = "output_cap", window // 4
        return
    least = 1 if cap >= window else min(LEAST_ROOM, window // 8)
    if least <= (room := window - fault.tokens) < cap:
        fault.kind, fault.output_tokens = "output_cap", room


def _blame_the_prompt(fault: Fault, said: str, sent: int | None) -> None:
    """No wait lets in a request that is larger than a whole minute's allowance of tokens."""
    allowed, requested = _find(_ALLOWED, said), _find(_REQUESTED, said)
    if allowed and requested and requested > allowed:
        fault.kind, fault.window, fault.tokens = "overflow", allowed, requested
    # Gemini words a busy minute in the same way, and does not say what it counted.
    allowed = _find(_INPUT_ALLOWED, said)
    if allowed and sent and sent > allowed * BYTES_PER_TOKEN:
        fault.kind, fault.window = "overflow", allowed


def _status(error: dict[str, Json], codes: list[str]) -> int | None:
    named = [_count(error.get(key)) for key in ("status_code", "code", "status")]
    named += map(_STATUS_OF_TYPE.get, codes)
    return next((status for status in named if status and 400 <= status < 600), None)


def _find(pattern: re.Pattern[str], said: str) -> int | None:
    found = pattern.search(said)
    return _count(int(found[found.lastindex or 0])) if found else None


def _count(value: Json) -> int | None:
    return value if type(value) is int and 0 < value < 10**12 else None
