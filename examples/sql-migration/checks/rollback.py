"""After the rollback, the schema and the rows are what they were."""

import sqlite3
from collections.abc import Iterator

from rows import differences
from schema import State, one_line, quoted, tokens


def leftovers(old: State, new: State) -> Iterator[str]:
    for name, entry in new.entries.items():
        if name not in old.entries:
            yield f"the {entry.kind} `{name}` is left over; drop it"
    for name, entry in old.entries.items():
        if name not in new.entries:
            yield f"the {entry.kind} `{name}` is missing; expected: {one_line(entry.sql)};"
        elif tokens(new.entries[name].sql) != tokens(entry.sql):
            expected, found = one_line(entry.sql), one_line(new.entries[name].sql)
            yield f"`{name}` is not as it was\n  expected: {expected}\n  found: {found}"
    for name, was in old.tables.items():
        if now := new.tables.get(name):
            yield from differences(name, was, now, [c for c in was.columns if c in now.columns])
            if now.counter != was.counter:
                yield f"`{name}` in sqlite_sequence: expected {was.counter}, found {now.counter}"


def shuffle_lost(db: sqlite3.Connection, old: State, migrated: State) -> bool:
    """Pass each value that the migration removes on to the next row. Returns whether there is any.

    A rollback that spells out these rows, and so would fail on any others, then goes wrong.
    """
    triggers = {name: entry.sql for name, entry in old.entries.items() if entry.kind == "trigger"}
    for name in triggers:
        db.execute(f"DROP TRIGGER {quoted(name)}")
    before = db.total_changes
    for name, table in old.tables.items():
        now = migrated.tables.get(name)
        whole = now is None or len(now.rows) < len(table.rows)
        fixed = {
            c
            for r in table.rules
            if r.kind in ("PRIMARY KEY", "REFERENCES", "AS")
            for c in r.columns
        }
        key = table.key or ["rowid"]
        where = " AND ".join(f"{quoted(column)} IS ?" for column in key)
        for column in table.columns:
            if column not in fixed and (whole or column not in now.columns):
                listed = ", ".join(map(quoted, (column, *key)))
                rows = db.execute(f"SELECT {listed} FROM {quoted(name)}").fetchall()
                db.executemany(
                    f"UPDATE OR IGNORE {quoted(name)} SET {quoted(column)} = ? WHERE {where}",
                    [(rows[at - 1][0], *row[1:]) for at, row in enumerate(rows)],
                )
    for sql in triggers.values():
        db.execute(sql)
    return db.total_changes > before
