"""Read a text file that a person wrote, whatever editor saved it."""

import codecs
from pathlib import Path

MAX_FILE_BYTES = 1 << 20  # hand-written files; anything larger is a mistake


class Undecodable(ValueError):
    def __init__(self, line: int, encoding: str) -> None:
        super().__init__(f"line {line} is not {encoding} text")
        self.line, self.encoding = line, encoding


def read_text(file: Path, errors: str = "strict") -> str:
    """UTF-8, or UTF-16 behind its byte-order mark, with any line ends. Raises `ValueError`."""
    with file.open("rb") as stream:
        data = stream.read(MAX_FILE_BYTES + 1)
    if len(data) > MAX_FILE_BYTES:
        raise ValueError(f"it is larger than {MAX_FILE_BYTES:,} bytes")
    return decode_text(data, errors)


def decode_text(data: bytes, errors: str = "strict") -> str:
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    if errors == "strict" and not wide and b"\0" in data[:4]:
        raise ValueError("it seems to be UTF-16 without a byte-order mark; save it as UTF-8")
    try:
        text = data.decode("utf-16" if wide else "utf-8-sig", errors)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise Undecodable(line, "UTF-16" if wide else "UTF-8") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")
