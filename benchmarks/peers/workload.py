"""The task every driver performs, and the settings it is given."""

from collections.abc import Awaitable, Callable
from typing import NamedTuple

FINAL_TEXT = "All records fetched."
INSTRUCTIONS = "Fetch records until you have them all."
API_KEY = "not-a-key"
RAISING_ID = 9001
HUGE_ID = 9002
LINE = "name=widget status=active owner=operations region=north qty=42\n"

Run = Callable[[str], Awaitable[str]]
calls: list[int] = []


class Settings(NamedTuple):
    url: str
    model: str
    stream: bool  # False keeps the library's default mode
    max_turns: int | None  # None keeps the library's default limit


def record_marker(record_id: int) -> str:
    return f"record-{record_id}:"


def fetch_record(id: int) -> str:
    """Return the text of one record.

    Args:
        id: Number of the record.
    """
    calls.append(id)
    if id == RAISING_ID:
        raise RuntimeError("record store is offline")
    size = 20_000_000 if id == HUGE_ID else 2048
    return record_marker(id) + LINE * (size // len(LINE))
