"""The rows of JSONL, or of a JSON array."""

import json
import re
from collections.abc import Iterator

from seatrial.core import strict_json
from seatrial.core.problem import Malformed
from seatrial.tables.rows import (
    FENCE,
    MAX_COLUMNS,
    MAX_ROW_CHARACTERS,
    TOO_LONG,
    TOO_WIDE,
    BadRow,
    Row,
    column_key,
    repeated,
)
from seatrial.tables.text import Text

_ARRAY = re.compile(r'\s*(\{\s*"(?:cases|data|examples|items|records|rows)"\s*:\s*)?\[')
_REMARKS = ("#", "//", FENCE)
_BETWEEN = re.compile(r"[\s,]*")


def read_objects(text: Text) -> Iterator[Row | BadRow]:
    """Only where each row has its own line can reading go on after one that is not JSON."""
    first, _, rest = text.opening.partition("\n")
    wrapped = _ARRAY.match(text.opening) and not rest.lstrip().startswith('{"')
    if wrapped or first.startswith("[") or first.strip() == "{":
        yield from _Spread(text).rows()
        return
    for line in text.lines():
        if isinstance(line, BadRow):
            yield line
        elif (written := line[1].strip().removesuffix(",")) and not written.startswith(_REMARKS):
            yield _row(line[0], written)


def _row(line: int, written: str) -> Row | BadRow:
    try:
        value = strict_json.parse(written)
    except json.JSONDecodeError as error:
        return BadRow(line, _not_json(error))
    except UnicodeEncodeError:
        return BadRow(line, "it holds half of a character, a lone surrogate")
    except ValueError as error:
        return BadRow(line, str(error))
    if not isinstance(value, dict):
        return BadRow(line, 'it is not a JSON object, as in {"name": "value"}')
    if len(value) > MAX_COLUMNS:
        return BadRow(line, TOO_WIDE)
    keys = [column_key(name) or f"column_{n}" for n, name in enumerate(value, 1)]
    if twice := repeated(keys):
        return BadRow(line, f"two of its keys are `{twice[:60]}`")
    return Row(line, dict(zip(keys, value.values(), strict=True)))


def _not_json(error: json.JSONDecodeError) -> str:
    reason = error.msg[0].lower() + error.msg[1:].removesuffix(" at")
    return f"it is not JSON: {reason} at column {error.colno}"


class _Spread:
    """Objects that may span lines, in an array or one after another, through a sliding window."""

    def __init__(self, text: Text) -> None:
        self._text, self._window, self._at, self._line = text, "", 0, 1

    def rows(self) -> Iterator[Row | BadRow]:
        self._move(0)
        if array := _ARRAY.match(self._window):
            self._move(array.end())
        while (ahead := self._skip()) and not (array and ahead == "]"):
            end = self._end_of_value()
            try:
                yield _row(self._line, self._text.mended(self._window[self._at : end], self._line))
            except ValueError as error:
                yield BadRow(self._line, str(error))
            self._move(end)
        if array and not ahead:
            raise Malformed("the array is not closed, so the file may be cut short", self._line)
        if array and not array[1]:
            self._move(self._at + 1)
            if self._skip():
                message = "something follows the array; each row must be a JSON object"
                raise Malformed(message, self._line)

    def _end_of_value(self) -> int:
        try:
            end = json.JSONDecoder().raw_decode(self._window, self._at)[1]
        except json.JSONDecodeError as error:
            cut = error.msg.startswith("Unterminated") or error.pos - self._at > MAX_ROW_CHARACTERS
            if cut and len(self._window) - self._at > MAX_ROW_CHARACTERS:
                raise Malformed(TOO_LONG, self._line) from None
            line = self._line + self._window.count("\n", self._at, error.pos)
            raise Malformed(_not_json(error), line) from None
        except RecursionError:
            message = f"it is nested deeper than {strict_json.MAX_DEPTH} levels"
            raise Malformed(message, self._line) from None
        except ValueError:
            raise Malformed("it holds a number that is too long", self._line) from None
        if end - self._at > MAX_ROW_CHARACTERS:
            raise Malformed(TOO_LONG, self._line)
        return end

    def _skip(self) -> str:
        """The next character that means something, or nothing at the end."""
        while (gap := _BETWEEN.match(self._window, self._at)) and gap[0]:
            self._move(gap.end())
        return self._window[self._at : self._at + 1]

    def _move(self, to: int) -> None:
        self._line += self._window.count("\n", self._at, to)
        self._at = to
        low = len(self._window) - to <= MAX_ROW_CHARACTERS
        if low and (more := self._text.stream.read(2 * MAX_ROW_CHARACTERS)):
            self._window, self._at = self._window[to:] + more, 0
