"""Keep the keys that a run could know out of its journal, its saved results and its prompts."""

import re
from collections.abc import Iterable

import msgspec

from seatrial.core.events import Event
from seatrial.core.text import KEY_MARK, encodable


class Redactor:
    def __init__(self, keys: Iterable[str]) -> None:
        self.keys = tuple(
            sorted(set(map(encodable, filter(_is_real, keys))), key=len, reverse=True)
        )
        self._encoded = [msgspec.json.encode(key)[1:-1] for key in self.keys]

    def text(self, text: str) -> str:
        for key in self.keys:
            text = text.replace(key, KEY_MARK)
        return text

    def event(self, event: Event) -> Event:
        if not self.keys:
            return event
        data = clean = msgspec.json.encode(event)
        for key in self._encoded:
            clean = clean.replace(key, KEY_MARK.encode())
        return event if clean == data else msgspec.json.decode(clean, type=type(event))


def _is_real(key: str) -> bool:
    """Local servers are given words such as `none`, and replacing those would spoil any text."""
    mixed = re.search(r"\d", key) and re.search(r"[A-Za-z]", key)
    return not key.isdigit() and len(key) >= (10 if mixed else 16)
