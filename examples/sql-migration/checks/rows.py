"""Compare the rows of one table at two times."""

from collections import Counter
from collections.abc import Iterator

from schema import Table

_VALUE_CHARACTERS = 80


def differences(
    name: str, old: Table, new: Table, columns: list[str], *, lose: bool = False, gain: bool = False
) -> Iterator[str]:
    """Only `columns` count. With `lose` or `gain`, rows may go or come."""
    key = old.key if old.key and set(old.key) <= set(columns) else columns
    was, now = Counter(old.values(key)), Counter(new.values(key))
    counts = f"expected {len(old.rows)} rows, found {len(new.rows)}"
    for rows, allowed, verb in ((was - now, lose, "lost"), (now - was, gain, "gained")):
        if rows and not allowed:
            first, more = _row(key, next(iter(rows))), _more(sum(rows.values()))
            yield f"`{name}` {verb} the row {first}{more}: {counts}"
    if key is columns:
        return
    ids, new_ids = old.values(key), new.values(key)
    for column in columns:
        found = dict(zip(new_ids, new.values([column]), strict=True))
        pairs = zip(ids, old.values([column]), strict=True)
        if wrong := [(row, value) for row, value in pairs if found.get(row, value) != value]:
            row, (value,) = wrong[0]
            yield (
                f"`{name}.{column}` differs in the row {_row(key, row)}{_more(len(wrong))}: "
                f"expected {value[:_VALUE_CHARACTERS]}, found {found[row][0][:_VALUE_CHARACTERS]}"
            )


def _row(columns: list[str], values: tuple[str, ...]) -> str:
    pairs = zip(columns, values, strict=True)
    return ", ".join(f"{column} = {value[:_VALUE_CHARACTERS]}" for column, value in pairs)


def _more(count: int) -> str:
    return f" and {count - 1} more" if count > 1 else ""
