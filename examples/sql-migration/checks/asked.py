"""The migration does what the task states, as far as its words can be held against a schema."""

import re
from collections.abc import Iterator

from schema import Rule, State, tokens
from task import Column, Task, tables_in

UNDO = "undo_"  # starts the name of a table that keeps values for the rollback
_NAME = re.compile(r"`(?:\w+\.)?([^\W\d]\w*)`|\b([^\W\d_]\w*_\w+)\b(?![.(]\w)")
_TYPES = ("integer", "text", "real", "blob")


def omissions(task: Task, first: State, old: State, new: State) -> Iterator[str]:
    """`first` is the database as it was, and `old` the same with the task's renamings."""
    for name, renamed in task.new_tables.items():
        if renamed not in new.tables or name in new.tables:
            yield f"the task renames the table `{name}` to `{renamed}`, but it is not renamed"
    for (table, column), renamed in task.new_columns.items():
        found = new.tables.get(task.new_tables.get(table, table))
        if found and (renamed not in found.columns or column in found.columns):
            said = f"the task renames `{table}.{column}` to `{renamed}`"
            yield f"{said}, but the columns are {', '.join(found.columns)}"
    for each in sorted(task.must_drop & {*new.entries, *_columns(new)}, key=str):
        name = each if isinstance(each, str) else ".".join(each)
        yield f"the task drops `{name}`, but it is still there"
    known = {w for s in (first, new) for entry in s.entries.values() for w in tokens(entry.sql)}
    for name in dict.fromkeys(quoted or bare for quoted, bare in _NAME.findall(task.text)):
        if (
            name.lower() in task.words
            and name.lower() not in known
            and not _is_value(name, first, new)
        ):
            yield f"the task names `{name}`, but no table, column, index or value has that name"
    added = [column for column in _columns(new) if column not in _columns(old)]
    yield from _uninvited(task, old, new, added)
    for clause in task.clauses:
        if {"drop", "remove", "delete", "rename"}.isdisjoint(clause[:2]):
            yield from _unmet(task, clause, old, new, added)


def _uninvited(task: Task, old: State, new: State, added: list[Column]) -> Iterator[str]:
    said = " ".join(task.words)
    named = set(tables_in(task.words, new)) | {t for t, _ in task.columns_in(task.words, old)}
    for name, entry in new.entries.items():
        if name in old.entries or name.startswith(UNDO) or name in task.words:
            continue
        wanted = (
            _echoes(name, said) and "table" in said if entry.kind == "table" else entry.kind in said
        )
        if not (wanted or (entry.kind == "index" and entry.table in named)):
            advice = f"; a table that keeps values for down.sql starts with `{UNDO}`"
            yield f"the task does not ask for the {entry.kind} `{name}`" + advice * (
                entry.kind == "table"
            )
    for table, column in added:
        if table in old.tables and not (_echoes(column, said) and (table in named or not named)):
            yield f"the task does not ask for the column `{table}.{column}`"
    about = task.columns_in(task.words, new)
    for name in sorted(old.tables.keys() & new.tables.keys()):
        for rule in sorted(new.tables[name].rules - old.tables[name].rules, key=str):
            columns = [(name, column) for column in rule.columns]
            if (
                rule.kind != "type"
                and columns
                and not any(c in about or c in added for c in columns)
            ):
                yield f"the task does not ask for {rule} in `{name}`"


def _unmet(
    task: Task, clause: list[str], old: State, new: State, added: list[Column]
) -> Iterator[str]:
    said, named = f" {' '.join(clause)} ", task.columns_in(clause, new)
    fresh = [column for column in added if column in named]
    if {"add", "create"} & set(clause[:2]) and re.match(r"( \S+){1,5}? column ", said):
        indexed = re.search(r" (index|constraint|key|default|check|trigger) .*column ", said)
        if not indexed and not any(_echoes(column, said) for _, column in added):
            yield f'no new column answers to "{said.strip()}"'
    if " index " in said and named and not fresh:
        yield from _unmet_index(clause, named, old, new)
        return
    if not (subjects := fresh or named):
        return
    # With several columns in one clause, words cannot tell which is meant, so any may have it.
    rules = [r for t, c in subjects for r in new.tables[t].rules if c in r.columns]
    wanted = []
    if re.search(r"(?<! is) not (be )?null | required ", said):
        wanted.append(Rule("NOT NULL"))
    if default := re.search(r" defaults?(?:ing)?(?: to| of| is| value)* ('[^']*'|-?[\d.]+) ", said):
        wanted.append(Rule("DEFAULT", detail=default[1]))
    if " references " in said or " foreign key " in said:
        wanted.append(Rule("REFERENCES"))
    if " unique " in said and not any(_indexes(new, t, [c], unique=True) for t, c in subjects):
        wanted.append(Rule("UNIQUE"))
    if (
        len(
            kinds := [
                k for k in _TYPES if re.search(rf"\b{k.upper()}\b", task.text) and k in clause
            ]
        )
        == 1
    ):
        wanted.append(Rule("type", detail=kinds[0].upper()))
    where = " or ".join(f"`{table}.{column}`" for table, column in subjects)
    for rule in wanted:
        found = [r.detail for r in rules if r.kind == rule.kind]
        if not any(rule.detail in ("", detail) for detail in found):
            yield f"the task asks for {rule} on {where}, found {', '.join(found) or 'none'}"
    if {"fill", "backfill", "populate"} & set(clause):
        for table, column in fresh:
            if set(new.tables[table].values([column])) == {("NULL",)}:
                yield f"the task fills `{table}.{column}`, but it is NULL in every row"


def _unmet_index(clause: list[str], named: list[Column], old: State, new: State) -> Iterator[str]:
    table, unique = named[0][0], "unique" in clause
    columns = [column for owner, column in named if owner == table]
    found = _indexes(new, table, columns, unique)
    if not any(new.entries[name] != old.entries.get(name) for name in found):
        kind = "a UNIQUE index" if unique else "an index"
        yield f"the task asks for {kind} on `{table}({', '.join(columns)})`, found no new one"


def _indexes(state: State, table: str, columns: list[str], unique: bool) -> list[str]:
    return [
        name
        for name, entry in state.entries.items()
        if entry.kind == "index" and entry.table == table
        if set(columns) <= set(words := tokens(entry.sql)) and (words[1] == "unique" or not unique)
    ]


def _columns(state: State) -> list[Column]:
    return [(name, column) for name, table in state.tables.items() for column in table.columns]


def _echoes(name: str, said: str) -> bool:
    """`phone_number` answers to "a phone column"."""
    return name in said or any(
        len(part) > 2 and part.rstrip("s") in said for part in name.split("_")
    )


def _is_value(name: str, *states: State) -> bool:
    return any(name in row for s in states for table in s.tables.values() for row in table.rows)
