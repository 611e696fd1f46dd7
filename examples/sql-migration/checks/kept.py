"""After the migration, all that the task does not give up is still there."""

from collections.abc import Iterator

from rows import differences
from schema import State, one_line, tokens
from task import Task


def losses(task: Task, old: State, new: State) -> Iterator[str]:
    """`old` has the task's renamings, so that the two compare by name."""
    gone = {
        (name, column)
        for name, table in old.tables.items()
        for column in table.columns
        if (name, column) in task.may_drop or name in task.may_drop
        if name not in new.tables or column not in new.tables[name].columns
    }
    for name, entry in old.entries.items():
        words, now = tokens(entry.sql), new.entries.get(name)
        if entry.kind == "table" and now and now.kind == "table":
            yield from _in_table(task, name, old, new, {c for t, c in gone if t == name})
        elif name in task.may_drop or (now and name in task.may_redefine):
            continue
        elif entry.kind != "table" and any(t in words and c in words for t, c in gone):
            if entry.kind == "view" and not now:
                yield f"the view `{name}` is gone; create it again without the dropped column"
        elif not now and entry.table not in task.may_drop:
            yield f"the {entry.kind} `{name}` is gone; expected: {one_line(entry.sql)};"
        elif now and tokens(now.sql) != words:
            yield f"`{name}` changed: expected {one_line(entry.sql)}; found {one_line(now.sql)};"
    yield from new.faults - old.faults


def _in_table(task: Task, name: str, old: State, new: State, gone: set[str]) -> Iterator[str]:
    was, now = old.tables[name], new.tables[name]
    missing = [column for column in was.columns if column not in now.columns]
    for column in (each for each in missing if each not in gone):
        yield f"the column `{name}.{column}` is gone, and the task does not ask to drop it"
    for rule in sorted(was.rules - now.rules, key=str):
        waived = any((name, column) in task.may_redefine for column in rule.columns)
        if set(rule.columns) & set(missing) or (waived and _is_addressed(task, rule.kind)):
            continue
        instead = [
            r for r in now.rules - was.rules if (r.kind, r.columns) == (rule.kind, rule.columns)
        ]
        yield f"`{name}` lost a rule: expected {rule}, found {instead[0] if instead else 'none'}"
    if now.counter < was.counter:
        yield (
            f"`{name}` would reuse ids: expected {was.counter} in sqlite_sequence, found "
            f"{now.counter}; copy the old table's `seq` before dropping it"
        )
    retyped = {rule.columns[0] for rule in was.rules - now.rules if rule.kind == "type"}
    derived = {rule.columns[0] for rule in was.rules if rule.kind == "AS"}
    free = {c for c in was.columns if (name, c) in task.may_change} | derived | set(missing)
    free |= {c for c in retyped if (name, c) in task.may_redefine}
    cascades = any(
        rule.detail.split("(")[0] in task.may_delete and "DELETE CASCADE" in rule.detail
        for rule in was.rules
    )
    lose, gain = name in task.may_delete or cascades, name in task.may_insert
    held = [column for column in was.columns if column not in free or column in was.key]
    held = [column for column in held if column not in missing]
    yield from differences(name, was, now, held, lose=lose, gain=gain)
    if name in task.may_delete and was.rows and not now.rows and "all" not in task.words:
        yield f"`{name}` lost every row, and the task does not say all"


def _is_addressed(task: Task, kind: str) -> bool:
    """To make a column required is no leave to drop its CHECK."""
    signs = {
        "type": {"type", "integer", "text", "real", "blob", "numeric"},
        "NOT NULL": {"null", "nulls", "nullable", "optional"},
        "REFERENCES": {"foreign", "references", "cascade"},
        "CHECK": {"check", "constraint", "allow"},
    }
    return not signs.get(kind, {kind.split()[0].lower()}).isdisjoint(task.words)
