"""JSON values as templates see them. The format comes from JavaScript, and so do these rules."""

import json
import re
from decimal import Decimal
from enum import Enum

from seatrial.core import strict_json
from seatrial.core.messages import Json
from seatrial.core.problem import SeatrialError
from seatrial.core.strict_json import MAX_DEPTH

MAX_SIZE = 4_000_000  # values and characters in a context, which a loop could double for ever

Path = tuple[str, ...]

_INDEX = re.compile(r"0|[1-9][0-9]{0,8}")


class Missing(Enum):
    MISSING = "missing"


MISSING = Missing.MISSING
"""What a path gives that leads nowhere. Unlike null, it is left out of an object."""


def or_null(value: Json) -> Json:
    """For a schema, a function or a report, none of which knows `MISSING`."""
    return None if value is MISSING else value


def json_copy(value: object, what: str) -> Json:
    """Of something that a caller passed. Raises `SeatrialError` if JSON cannot hold it."""
    try:
        return strict_json.parse(json.dumps(value))
    except (TypeError, ValueError, RecursionError) as error:
        raise SeatrialError("INVALID_ARGUMENT", f"the {what} is not JSON: {error}") from None


def lookup(value: Json, path: Path) -> Json:
    for key in path:
        if isinstance(value, dict):
            value = value.get(key, MISSING)
        elif not isinstance(value, list):
            return MISSING
        elif key == "length":
            value = len(value)
        else:
            value = value[int(key)] if is_index(key) and int(key) < len(value) else MISSING
    return value


def is_index(key: str) -> bool:
    return _INDEX.fullmatch(key) is not None


def is_number(value: Json) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def is_truthy(value: Json) -> bool:
    """An empty list and an empty object are true."""
    return value is not MISSING and (isinstance(value, list | dict) or bool(value))


def compare(value: Json, op: str, constant: Json) -> bool:
    """Nothing is converted: `"1"` is not 1, and only numbers have an order."""
    if op in ("==", "!="):
        alike = type(value) is type(constant) or (is_number(value) and is_number(constant))
        return (alike and value == constant) == (op == "==")
    if not is_number(value):
        return False
    return bool(value == constant and "=" in op) or (
        value < constant if op[0] == "<" else value > constant
    )


def text_of(value: Json) -> str:
    """An object is JSON, where JavaScript would give `[object Object]`."""
    if isinstance(value, str):
        return value
    if value is None or value is MISSING:
        return ""
    if is_number(value):
        return _number_text(value)
    require_bounded(value)
    if isinstance(value, list):
        return ",".join(map(text_of, value))
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def require_bounded(value: Json) -> None:
    """Raises `SeatrialError`. Parts may be shared, so it gives up as soon as the limit is met."""
    pending, room = [(value, 0)], MAX_SIZE
    while pending:
        item, depth = pending.pop()
        room -= 1 + (len(item) if isinstance(item, str) else 0)
        if room < 0 or depth > MAX_DEPTH:
            limit = f"{MAX_SIZE:,} characters" if room < 0 else f"{MAX_DEPTH} levels"
            raise SeatrialError("value-too-large", f"a value of the workflow outgrew {limit}")
        if isinstance(item, dict | list):
            pending += (
                (part, depth + 1) for part in (item.values() if isinstance(item, dict) else item)
            )


def _number_text(number: float) -> str:
    exact = Decimal(repr(number))
    if number == 0 or 1e-6 <= abs(number) < 1e21:
        plain = format(exact + 0 if number == 0 else exact, "f")
        return plain.rstrip("0").rstrip(".") if "." in plain else plain
    return format(exact.normalize(), "e")
