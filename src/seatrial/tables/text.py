"""A table's bytes as text, read once and in bounded pieces."""

import codecs
import io
import re
from collections.abc import Iterator
from typing import BinaryIO

from seatrial.core.problem import Malformed
from seatrial.tables.rows import MAX_ROW_CHARACTERS, TOO_LONG, BadRow

_OPENING_BYTES = 4096
_SAVE_AS = "in the spreadsheet, save the sheet as CSV UTF-8"
_NO_TEXT = {
    b"PK\x03\x04": f"it is a workbook (.xlsx, .ods, .numbers) or a zip archive; {_SAVE_AS}",
    b"\xd0\xcf\x11\xe0": f"it is an Excel workbook; {_SAVE_AS}",
    b"\x1f\x8b": "it is compressed; unpack it with gunzip",
    b"PAR1": "it is a Parquet file; export it as JSONL or CSV",
    b"{\\rtf": "it is rich text; save it as plain text",
}
_UNDECODED = re.compile("[\udc80-\udcff]")
# Western words have an accent here and there. Other alphabets have nothing else.
_NOT_WESTERN = re.compile(rb"[\x81\x8d\x8f\x90\x9d]|[\xc0-\xff]{4}")
_WORD = re.compile(rb"[\w\x80-\xff]{1,30}")
_SHOWN_WORDS = 3

Line = tuple[int, str]


class Text:
    """UTF-8, or UTF-16 behind its mark. `legacy` is the first line read as Windows-1252.

    `guessed` has the first words that were read so. No bytes tell one Latin code page from another,
    but their author can.
    """

    def __init__(self, stream: BinaryIO) -> None:
        opening = stream.read(_OPENING_BYTES)
        wide = opening.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        for mark, message in _NO_TEXT.items():
            if opening.startswith(mark):
                raise Malformed(message)
        if b"\0" in (opening[:4] if not wide else b"") or opening.startswith(codecs.BOM_UTF32_LE):
            raise Malformed("it is not text in UTF-8, UTF-16 or Windows-1252; save it as UTF-8")
        encoding, errors = ("utf-16", "strict") if wide else ("utf-8-sig", "surrogateescape")
        self.opening = opening.decode(encoding, "ignore").lstrip().replace("\r", "\n")
        self.legacy: int | None = None
        self.guessed: list[str] = []
        self.stream = io.TextIOWrapper(io.BufferedReader(_Again(opening, stream)), encoding, errors)

    def lines(self) -> Iterator[Line | BadRow]:
        """Each with its number. Any line end is `\\n`."""
        number = 0
        while line := self.stream.readline(MAX_ROW_CHARACTERS + 1):
            number += 1
            if len(line) > MAX_ROW_CHARACTERS:
                yield BadRow(number, TOO_LONG)
                while line and not line.endswith("\n"):
                    line = self.stream.readline(MAX_ROW_CHARACTERS)
                continue
            try:
                yield number, self.mended(line.removeprefix("\ufeff"), number)
            except ValueError as error:
                yield BadRow(number, str(error))

    def mended(self, text: str, line: int) -> str:
        """What is not UTF-8 is Windows-1252, as Excel's plain CSV is. Raises `ValueError`."""
        if text.isascii() or not _UNDECODED.search(text):
            return text
        data = text.encode(errors="surrogateescape")
        if _NOT_WESTERN.search(data):
            raise ValueError("it is neither UTF-8 nor Windows-1252; save the file as UTF-8")
        self.legacy = self.legacy or line
        for word in _WORD.findall(data) if len(self.guessed) < _SHOWN_WORDS else ():
            if not word.isascii() and (read := word.decode("cp1252")) not in self.guessed:
                self.guessed = [*self.guessed, read][:_SHOWN_WORDS]
        return data.decode("cp1252")


class _Again(io.RawIOBase):
    """A stream with its opening put back, since a pipe cannot be rewound."""

    def __init__(self, opening: bytes, rest: BinaryIO) -> None:
        self._opening, self._rest = io.BytesIO(opening), rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "memoryview") -> int:  # type: ignore[override]
        data = self._opening.read(len(buffer)) or self._rest.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)
