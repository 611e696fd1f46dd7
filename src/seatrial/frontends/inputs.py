"""Check what comes in on the command line and on stdin."""

import re
import sys

from seatrial.core.problem import SeatrialError
from seatrial.frontends.mode import is_terminal
from seatrial.frontends.signals import interruptible

MAX_STDIN_BYTES = 16 << 20

_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")
_UNDECODED = re.compile(r"[\ud800-\udfff]")  # what Python makes of bytes that are not UTF-8


def require_text(text: str, where: str) -> None:
    if _UNDECODED.search(text):
        raise SeatrialError("INVALID_ARGUMENT", f"{where} is not UTF-8 text")
    if found := _CONTROL.search(text):
        message = f"{where} holds the control character {ord(found[0]):#04x}"
        raise SeatrialError("INVALID_ARGUMENT", message)


def read_stdin() -> str | None:
    from seatrial.folder.load import decode_text

    if sys.stdin is None or is_terminal(sys.stdin):
        return None
    with interruptible():
        data = sys.stdin.buffer.read(MAX_STDIN_BYTES + 1)
    if len(data) > MAX_STDIN_BYTES:
        raise SeatrialError("INVALID_ARGUMENT", f"stdin is larger than {MAX_STDIN_BYTES >> 20} MiB")
    try:
        text = decode_text(data)
    except ValueError as error:
        raise SeatrialError("INVALID_ARGUMENT", f"on stdin, {error}") from None
    require_text(text, "stdin")
    return text.strip()
