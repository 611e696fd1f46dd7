"""Examples from a file of rows."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from seatrial.builder.examples.columns import ANSWERS, INPUT
from seatrial.builder.examples.example import Example, Faults, require_few
from seatrial.core import strict_json
from seatrial.core.messages import Json
from seatrial.tables import BadRow, column_key, open_table


def read_rows(path: Path, likely: Collection[str]) -> tuple[list[Example], list[str]]:
    """The examples, and what was assumed in reading them."""
    examples: list[Example] = []
    faults = Faults()
    with open_table(path, likely) as table:
        for row in table:
            origin = f"`{path}`, line {row.line}"
            if isinstance(row, BadRow):
                faults.add(origin, row.message)
                continue
            try:
                examples.append(Example(origin, flattened(row.cells)))
            except ValueError as error:
                faults.add(origin, str(error))
            require_few(len(examples), path)
    faults.require_none()
    return examples, list(filter(None, [table.encoding_warning]))


def flattened(cells: dict[str, Json]) -> dict[str, Json]:
    """The fields of an answer that is one object become columns. Raises `ValueError`."""
    flat: dict[str, Json] = {}
    for key, value in _of_chat(cells).items():
        if key in ANSWERS and isinstance(value, str) and value.lstrip().startswith("{"):
            with suppress(ValueError):
                value = strict_json.parse(value)
        if key in (*ANSWERS, "inputs") and isinstance(value, dict):
            inner = flattened({column_key(name): each for name, each in value.items()})
        else:
            inner = {key if key in ANSWERS else key.removeprefix("expected_"): value}
        if twice := flat.keys() & inner.keys():
            raise ValueError(f"it gives `{min(twice)}` twice")
        flat |= inner
    return flat


def _of_chat(cells: dict[str, Json]) -> dict[str, Json]:
    """A row of a fine-tuning file: one message of the user's, and the reply to it."""
    messages = cells.get("messages")
    if not (isinstance(messages, list) and all(isinstance(each, dict) for each in messages)):
        return cells
    turns = [each for each in messages if each.get("role") not in ("system", "developer")]
    if [turn.get("role") for turn in turns] != ["user", "assistant"]:
        raise ValueError("its `messages` must be one from the user, then one from the assistant")
    return {INPUT: turns[0].get("content"), "answer": turns[1].get("content")}
