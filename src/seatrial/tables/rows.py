"""What a table yields, and its limits."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

from msgspec import Struct

from seatrial.core.messages import Json

MAX_ROW_CHARACTERS = 1 << 20  # more than a model reads at once; it bounds the reader's memory
MAX_COLUMNS = 1024  # with a value in them; spreadsheets pad rows with far more empty ones

FENCE = "```"  # stands around a table that was copied from a chat

TOO_LONG = f"it is longer than {MAX_ROW_CHARACTERS:,} characters"
TOO_WIDE = f"it has more than {MAX_COLUMNS:,} columns"


class Row(Struct, frozen=True):
    """`line` is where it starts, from 1. `cells` is by `column_key`; those of a CSV are text."""

    line: int
    cells: dict[str, Json]


class BadRow(Struct, frozen=True):
    """`message` says what is wrong with "it", the row."""

    line: int
    message: str


def column_key(name: str) -> str:
    """`order_number` for `Order Number`, `ORDER-NUMBER` and `orderNumber` alike."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", unicodedata.normalize("NFKC", name))
    kept = (c if unicodedata.category(c)[0] in "LMN" else " " for c in spaced.casefold())
    return "_".join("".join(kept).split())


def labelled(cells: dict[str, str]) -> str:
    """Several cells as one task, each on a line after its column's name."""
    return "\n".join(f"{key.replace('_', ' ').capitalize()}: {text}" for key, text in cells.items())


def repeated(keys: Iterable[str]) -> str | None:
    return next((key for key, count in Counter(keys).items() if count > 1), None)
