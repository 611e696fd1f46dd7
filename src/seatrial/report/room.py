"""How much a part of a page may quote, and what it must not."""

import base64
import html
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import htpy as h

from seatrial.core.pictures import as_image
from seatrial.core.text import head_and_tail, shorten
from seatrial.models.keys import every_key
from seatrial.report.unseen import visible
from seatrial.runtime.rights.redaction import Redactor

PAGE_CHARACTERS = 6_000_000  # with its markup and pictures, a page still goes by email
_LONGEST_TEXT = 20_000  # some 300 lines
_SHORTEST_TEXT = 200  # less would not show what a text is
_MOST_GROWTH = 3  # bytes a character: any script fits, but a flood of controls is cut shorter
_PICTURE_BYTES = 4 << 20


def weight(text: str) -> int:
    """Its bytes in a page."""
    return len(visible(html.escape(text)).encode())


@dataclass
class _Album:
    """What is left for the pictures of the whole page."""

    bytes: int = _PICTURE_BYTES


@dataclass(frozen=True)
class Room:
    """Parts share room evenly, so the end of a long run is shown as fully as its start."""

    characters: int
    _redactor: Redactor
    _album: _Album

    @classmethod
    def of_page(cls, folders: Iterable[Path]) -> Self:
        """A journal has no keys, but files may. These are the ones in reach of `folders`."""
        keys = every_key([Path(), *folders], of_sdks=True)
        return cls(PAGE_CHARACTERS, Redactor(keys), _Album())

    def share(self, parts: int) -> Self:
        return replace(self, characters=self.characters // max(1, parts))

    def redact(self, text: str) -> str:
        return self._redactor.text(text)

    def text(self, text: str) -> str:
        """Redacted before it is cut, since half a key would not be found."""
        limit = min(max(self.characters, _SHORTEST_TEXT), _LONGEST_TEXT)
        shown = head_and_tail(text := self.redact(text), limit)
        if (size := weight(shown)) > _MOST_GROWTH * limit:
            return head_and_tail(text, len(shown) * _MOST_GROWTH * limit // size)
        return shown

    def line(self, text: str, limit: int = 120) -> str:
        return shorten(self.redact(text), limit)

    def picture(self, data: bytes, name: str) -> h.Node:
        """Only kinds that cannot hold a script or a link. `None` for any other data."""
        if (image := as_image(data)) is None:
            return None
        if len(data) > self._album.bytes:
            return h.p(".quiet")[f"A picture of {len(data):,} bytes is left out."]
        self._album.bytes -= len(data)
        address = f"data:{image.media_type};base64,{base64.b64encode(data).decode()}"
        return h.img(src=address, alt=self.line(name))
