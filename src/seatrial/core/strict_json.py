"""Read JSON that a person or a model wrote, within stated limits."""

import json
import math
import re

from seatrial.core.messages import Json

MAX_DEPTH = 64  # far beyond any real answer, and far below what overflows a validator's stack

_FENCE = re.compile(r"```[a-zA-Z]*[ \t]*\r?\n(.*)```", re.DOTALL)


def parse(text: str) -> Json:
    """Raises `ValueError`, also for NaN, infinity, a lone surrogate and nesting past the limit."""
    try:
        value = json.loads(text.removeprefix("\ufeff"))
    except RecursionError:
        raise ValueError(f"it is nested deeper than {MAX_DEPTH} levels") from None
    check(value)
    return value


def parse_answer(text: str) -> Json:
    """As `parse`, but the JSON may stand in a code fence, as chat models like to put it."""
    fenced = _FENCE.fullmatch(text.strip())
    return parse(fenced[1] if fenced else text)


def check(value: Json, depth: int = 0) -> None:
    """Raises `ValueError` unless `value` is plain JSON within the limits."""
    if depth > MAX_DEPTH:
        raise ValueError(f"it is nested deeper than {MAX_DEPTH} levels")
    match value:
        case dict():
            for item in (*value, *value.values()):
                check(item, depth + 1)
        case list():
            for item in value:
                check(item, depth + 1)
        case str():
            value.encode()
        case float() if not math.isfinite(value):
            raise ValueError("it holds a number that is not finite")
        case int() | float() | None:
            pass
        case _:
            raise ValueError(f"it holds a {type(value).__name__}, which JSON lacks")


def refuse_fetch(uri: str) -> Json:
    """A validator's retriever. The default one would read a `$ref` from the network or disk."""
    raise ValueError(f"`{uri}` is outside the schema, and is not fetched")
