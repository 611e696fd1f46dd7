"""Find a CSV's separator and header from its first lines."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from itertools import chain

from seatrial.tables.records import Record, records
from seatrial.tables.rows import MAX_ROW_CHARACTERS, BadRow, column_key
from seatrial.tables.text import Line

SAMPLE_LINES = 200
_SEPARATORS = ",;\t|"
_NO_SEPARATOR = "\x1f"  # for a table of one column, whose commas are text
_TITLES = 10  # rows of several cells that may stand above the header
_NAME = re.compile(r"(?=.*[^\W\d])[^\n\t]{1,40}(?<![:!])|#")
_STAMP = re.compile(r".*:|.*\d[-/.]\d\d?[-/.]\d\d.*")  # "Exported:", or a date


def from_header(
    lines: Iterable[Line | BadRow],
    known: Collection[str] = (),
    *,
    titles: bool = True,
    strict: bool = True,
) -> Iterator[Record | BadRow]:
    """The header, then each record below it. `known` are keys that a header is likely to have.

    Without `titles`, the first record is the header whatever it holds. Without `strict`, a stray
    quotation mark is text.
    """
    rest = iter(lines)
    sample, size = [], 0
    for line in rest:
        sample.append(line)
        size += MAX_ROW_CHARACTERS if isinstance(line, BadRow) else len(line[1])
        if len(sample) >= SAMPLE_LINES or (size > MAX_ROW_CHARACTERS and len(sample) > _TITLES):
            break
        if isinstance(line, BadRow) and len(sample) == 1:  # no header, and perhaps no end
            return iter([line])
    separators = _SEPARATORS
    opening = sample[0][1] if sample and not isinstance(sample[0], BadRow) else ""
    if stated := re.fullmatch(r'"?sep=([^"\n])"?[,;\t ]*\n?', opening, re.IGNORECASE):
        separators, sample = stated[1], sample[1:]
    separator, start = _layout(sample, separators, known)
    start *= titles
    if _is_a_list(sample, separator, start, known):
        separator, start = _NO_SEPARATOR, 0
    below = (n for n in sample if (n.line if isinstance(n, BadRow) else n[0]) >= start)
    return records(chain(below, rest), separator, strict)


def _layout(
    sample: list[Line | BadRow], separators: str, known: Collection[str]
) -> tuple[str, int]:
    """The separator, and the header's line."""
    scored = []
    for separator in separators:
        rows = [row for row in records(sample, separator) if not isinstance(row, BadRow)]
        if header := _header(rows, known):
            line, cells = header
            fitting = sum(1 < len(each) <= len(cells) for at, each in rows if at >= line)
            all_fit = fitting == len(rows)
            score = _has(cells, known), all_fit, _are_names(cells), fitting, -line, len(cells)
            scored.append((score, separator, line))
    best = max(scored, key=lambda each: each[0], default=None)
    if best and best[0][0]:
        return best[1:]
    headed = best and best[0][2] and _heads_a_table(sample, *best[1:])
    for separator in (_NO_SEPARATOR, *separators):
        for row in records(sample[:_TITLES], separator):
            if isinstance(row, BadRow) or not _is_alone(row[1], known):
                continue
            # Above several names, a lone one is a title.
            if not (best and (best[2] < row[0] or headed)):
                return separator, row[0]
    return best[1:] if best else (separators[0], 0)


def _header(rows: list[Record], known: Collection[str]) -> Record | None:
    """The first row that spans the table, unless a later one is plainly the header."""
    wide = [(row, filled) for row in rows if len(filled := _filled(row[1])) > 1]
    if not wide:
        return None
    counts = Counter(place for _, filled in wide for place in filled)
    used = {place for place, count in counts.items() if 2 * count > len(wide)}
    spanning = [row for row, filled in wide if 2 * len(filled & used) > len(used)]
    spanning = [row for row in spanning if not row[1][0].startswith("# ")] or [wide[0][0]]
    if _has(spanning[0][1], known):
        return spanning[0]
    values = Counter(cell for _, cells in spanning for cell in cells)
    for row in spanning[:_TITLES]:  # a name that recurs is a label
        if _are_names(row[1]) and _has([cell for cell in row[1] if values[cell] == 1], known):
            return row
    for row in spanning[:_TITLES]:
        if len(row[1]) > max(used, default=0) and not any(map(_STAMP.fullmatch, _short(row[1]))):
            return row if _are_names(row[1]) else spanning[0]
    return spanning[0]


def _heads_a_table(sample: list[Line | BadRow], separator: str, start: int) -> bool:
    """Whether every row from `start` has as many cells, and the first is not prose."""
    rows = [r for r in records(sample, separator) if not isinstance(r, BadRow) and r[0] >= start]
    return len({len(cells) for _, cells in rows}) == 1 and not _is_prose(sample, separator, start)


def _is_a_list(
    sample: list[Line | BadRow], separator: str, start: int, known: Collection[str]
) -> bool:
    """Whether the supposed header, below the first line, is only one sentence among others."""
    rows = [row for row in records(sample, separator) if not isinstance(row, BadRow)]
    below = [cells for line, cells in rows if line >= start]
    if not 0 < len(below) < len(rows) or _has(below[0], known):
        return False
    mostly_single = 2 * sum(len(cells) > 1 for cells in below[1:]) <= len(below[1:])
    return mostly_single and _is_prose(sample, separator, start)


def _is_prose(sample: list[Line | BadRow], separator: str, line: int) -> bool:
    return any(
        f"{separator} " in n[1] for n in sample if not isinstance(n, BadRow) and n[0] == line
    )


def _is_alone(cells: list[str], known: Collection[str]) -> bool:
    """Whether the row holds one known name, with no empty cells around it taken for text."""
    bare = all(set(cell).isdisjoint(_SEPARATORS) for cell in cells)
    return bare and len(_filled(cells)) == 1 and _has(cells, known)


def _filled(cells: list[str]) -> set[int]:
    return {place for place, cell in enumerate(cells) if cell}


def _short(cells: list[str]) -> list[str]:
    return [cell for cell in cells if 0 < len(cell) <= 80]


def _has(cells: list[str], known: Collection[str]) -> bool:
    return any(column_key(cell) in known for cell in _short(cells))


def _are_names(cells: list[str]) -> bool:
    return all(_NAME.fullmatch(cell[:80]) for cell in cells if cell)
