"""Apply up.sql and down.sql to a copy of the project's database, and say what is wrong."""

import json
import os
import sqlite3
import sys
from pathlib import Path

import asked
import database
import kept
import rollback
import schema
import task as tasks

UP, DOWN = Path("up.sql"), Path("down.sql")
_LISTED = 8  # later findings mostly follow from the first ones


def report(text: str, db: sqlite3.Connection, at_start: bool) -> list[str]:
    """The model has no tool that reads, so the check before its first turn shows the schema."""
    first = schema.read(database.copy(db))
    task = tasks.read(text, first)
    found = _findings(db, task, first)
    if not (found and at_start):
        return found[:_LISTED]
    named = tasks.tables_in(task.words, first) + [t for t, _ in task.columns_in(task.words, first)]
    shown = schema.describe(first, named or first.tables)
    return [f"Write {UP} and {DOWN} for this database:\n{shown}"]


def _findings(db: sqlite3.Connection, task: tasks.Task, first: schema.State) -> list[str]:
    if missing := [file for file in (UP, DOWN) if not file.is_file()]:
        return [f"{file} does not exist; call Write to create it" for file in missing]
    old = _renamed(db, task)
    task.permit(old)
    # An application enforces foreign keys and the sqlite3 shell does not. Either may run these.
    if found := _there_and_back(db, task, first, old, foreign_keys=False):
        return found
    if found := _there_and_back(db, task, first, old, foreign_keys=True):
        advice = "Where foreign keys are on, DROP TABLE deletes the rows that refer to it."
        return [*found[: _LISTED - 1], f"{advice} Start a rebuild with PRAGMA foreign_keys = OFF;"]
    return []


def _there_and_back(
    db: sqlite3.Connection,
    task: tasks.Task,
    first: schema.State,
    old: schema.State,
    foreign_keys: bool,
) -> list[str]:
    trial = database.copy(db, foreign_keys)
    try:
        database.run(trial, UP)
        if (new := schema.read(trial)) == first:
            return [f"{UP} changes nothing; write in it the SQL for the task"]
        if found := [*asked.omissions(task, first, old, new), *kept.losses(task, old, new)]:
            return [f"after {UP}, {each}" for each in dict.fromkeys(found)]
        # The rollback comes on another day, and inherits neither pragmas nor temporary tables.
        database.run(trial := database.copy(trial, foreign_keys), DOWN)
    except database.Failed as error:
        return [str(error)]
    if found := list(rollback.leftovers(first, schema.read(trial))):
        return [f"after {DOWN}, {each}" for each in found]
    return [] if foreign_keys else _on_other_rows(db, first, new)


def _on_other_rows(db: sqlite3.Connection, first: schema.State, new: schema.State) -> list[str]:
    if not rollback.shuffle_lost(trial := database.copy(db), first, new):
        return []
    start = schema.read(trial)
    try:
        database.run(trial, UP)
    except database.Failed:
        return []  # the shuffled rows need not suit the migration
    try:
        database.run(trial := database.copy(trial), DOWN)
        found = next(rollback.leftovers(start, schema.read(trial)), None)
    except database.Failed as error:
        found = str(error)
    advice = f"{UP} must copy what it removes to a table `{asked.UNDO}...`, and {DOWN} read that"
    return (
        [f"{DOWN} restores only these very rows. With others, {found}; {advice}"] if found else []
    )


def _renamed(db: sqlite3.Connection, task: tasks.Task) -> schema.State:
    """SQLite itself carries a new name into the indexes, triggers and views that use the old."""
    db, quoted = database.copy(db), schema.quoted
    renamings = [
        f"{quoted(table)} RENAME {quoted(column)} TO {quoted(new)}"
        for (table, column), new in task.new_columns.items()
    ]
    renamings += [f"{quoted(old)} RENAME TO {quoted(new)}" for old, new in task.new_tables.items()]
    for each in renamings:
        try:
            db.execute(f"ALTER TABLE {each}")
        except sqlite3.Error as error:
            raise database.Unfit(f"the task's renaming, {each}, is impossible: {error}") from None
    return schema.read(db)


def main() -> int:
    submission = json.loads(Path(sys.argv[1]).read_bytes())
    sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        found = report(submission["input"], database.load(), at_start=not submission["output"])
    except database.Unfit as error:
        print(error)
        return os.EX_CONFIG
    except sqlite3.Error as error:
        found = [f"the database cannot be read: {error}"]
    print("\n".join(found))
    return int(bool(found))


if __name__ == "__main__":
    sys.exit(main())
