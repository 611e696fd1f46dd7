"""A database's schema and rows, in a form where spacing, quoting and letter case do not count."""

import re
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

_TOKEN = re.compile(
    r"--[^\n]*|/\*.*?\*/|('(?:[^']|'')*')|\"((?:[^\"]|\"\")*)\"|`([^`]*)`|\[([^\]]*)\]|(\w+|\S)",
    re.DOTALL,
)
_SHOWN_CHARACTERS = 2500  # of the 4,000 of a check's output that reach the model


@dataclass(frozen=True)
class Rule:
    """One thing that a table promises, such as `NOT NULL` on some of its `columns`."""

    kind: str
    columns: tuple[str, ...] = ()
    detail: str = ""

    def __str__(self) -> str:
        on = f" on `{', '.join(self.columns)}`" if self.columns else ""
        return f"{self.kind} {self.detail}".strip() + on


@dataclass
class Table:
    columns: list[str]
    key: list[str]
    rules: set[Rule]
    rows: list[tuple]
    counter: int  # the highest id that AUTOINCREMENT has given out

    def values(self, columns: Iterable[str]) -> list[tuple[str, ...]]:
        """As SQL would write them, so that 1, 1.0 and '1' differ."""
        places = [self.columns.index(column) for column in columns]
        return [tuple(literal(row[place]) for place in places) for row in self.rows]


@dataclass
class Entry:
    kind: str
    table: str
    sql: str


@dataclass
class State:
    """Names are in lower case. `faults` counts what is wrong, whoever caused it."""

    entries: dict[str, Entry]
    tables: dict[str, Table]
    faults: Counter[str]


def read(db: sqlite3.Connection) -> State:
    listed = db.execute("SELECT name, type, tbl_name, sql FROM sqlite_master WHERE sql NOT NULL")
    entries = {name.lower(): Entry(kind, table.lower(), sql) for name, kind, table, sql in listed}
    counters = {}
    if "sqlite_sequence" in entries:
        counters = dict(db.execute("SELECT lower(name), seq FROM sqlite_sequence"))
    virtual = [name for name, entry in entries.items() if tokens(entry.sql)[1] == "virtual"]
    shadows = "data idx content docsize config segments segdir stat node parent rowid"
    internal = {f"{name}_{shadow}" for name in virtual for shadow in shadows.split()}
    entries = {n: e for n, e in entries.items() if n not in internal and n[:7] != "sqlite_"}
    tables = {
        name: _table(db, name, entry.sql, counters.get(name, 0))
        for name, entry in entries.items()
        if entry.kind == "table"
    }
    return State(entries, tables, Counter(_faults(db, entries, tables)))


def tokens(sql: str) -> list[str]:
    return [
        match[1] or match[match.lastindex].lower()
        for match in _TOKEN.finditer(sql)
        if match.lastindex
    ]


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(value: object) -> str:
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    if isinstance(value, bytes):
        return f"x'{value.hex()}'"
    return "NULL" if value is None else repr(value)


def one_line(sql: str) -> str:
    return " ".join(re.sub(r"('[^']*')|--[^\n]*", lambda found: found[1] or "", sql).split())


def describe(state: State, wanted: Iterable[str]) -> str:
    """The SQL of the `wanted` tables and of what uses them, and the names of the others."""
    wanted, lines, shown = set(wanted), [], set()
    for name, entry in sorted(state.entries.items(), key=lambda item: item[1].table not in wanted):
        fits = not lines or len("".join(lines)) + len(entry.sql) < _SHOWN_CHARACTERS
        if fits and wanted.intersection(tokens(entry.sql)):
            lines.append(f"{one_line(entry.sql)};")
            shown.add(name)
    if others := [name for name in state.tables if name not in shown]:
        lines.append(f"-- other tables: {', '.join(others)}")
    return "\n".join(lines)


def _table(db: sqlite3.Connection, name: str, sql: str, counter: int) -> Table:
    def pragma(kind: str, of: str = name) -> list[tuple]:
        return db.execute(f"PRAGMA {kind}({quoted(of)})").fetchall()

    columns, key, rules = [], {}, set()
    for _, column, kind, required, default, place, hidden in pragma("table_xinfo"):
        if hidden == 1:  # a virtual table's
            continue
        columns.append(column := column.lower())
        key |= {place: column} if place else {}
        rules.add(Rule("type", (column,), "".join(kind.upper().split()) or "none"))
        if required:
            rules.add(Rule("NOT NULL", (column,)))
        if default is not None:
            rules.add(Rule("DEFAULT", (column,), "".join(tokens(default))))
    ordered = [key[place] for place in sorted(key)]
    if ordered:
        rules.add(Rule("PRIMARY KEY", tuple(ordered)))
    for _, index, _, origin, _ in pragma("index_list"):
        if origin == "u":
            rules.add(Rule("UNIQUE", tuple(row[2].lower() for row in pragma("index_info", index))))
    links = pragma("foreign_key_list")
    for number in {link[0] for link in links}:
        parts = [link for link in links if link[0] == number]
        _, _, parent, _, _, update, delete, _ = parts[0]
        implied = sorted((row[5], row[1]) for row in pragma("table_info", parent) if row[5])
        targets = [part[4] for part in parts if part[4]] or [column for _, column in implied]
        detail = f"{parent}({', '.join(targets)})".lower()
        for event, action in (("UPDATE", update), ("DELETE", delete)):
            detail += f" ON {event} {action}" * (action != "NO ACTION")
        rules.add(Rule("REFERENCES", tuple(part[3].lower() for part in parts), detail))
    rules.update(_written_rules(tokens(sql), columns))
    rows = db.execute(f"SELECT {', '.join(map(quoted, columns))} FROM {quoted(name)}").fetchall()
    return Table(columns, ordered, rules, rows, counter)


def _written_rules(words: list[str], columns: list[str]) -> Iterator[Rule]:
    """What no pragma tells."""
    depth, owner = 0, ()
    for at, word in enumerate(words):
        depth += (word == "(") - (word == ")")
        following = words[at + 1] if at + 1 < len(words) else ""
        if depth == 1 and word in ("(", ","):
            owner = (following,) if following in columns else ()
        elif depth == 1 and word in ("check", "as") and following == "(":
            inner = _bracketed(words, at + 1)
            about = owner if word == "as" else tuple(sorted(set(inner) & set(columns)))
            yield Rule(word.upper(), about, " ".join(inner))
        elif depth == 1 and word in ("collate", "conflict"):
            yield Rule("COLLATE" if word == "collate" else "ON CONFLICT", owner, following.upper())
        elif depth == 1 and word in ("autoincrement", "deferred"):
            yield Rule(word.upper())
        elif depth == 0 and at > 3 and word in ("strict", "rowid"):
            yield Rule("STRICT" if word == "strict" else "WITHOUT ROWID")


def _bracketed(words: list[str], start: int) -> list[str]:
    depth = 0
    for end in range(start, len(words)):
        depth += (words[end] == "(") - (words[end] == ")")
        if not depth:
            break
    return words[start : end + 1]


def _faults(
    db: sqlite3.Connection, entries: dict[str, Entry], tables: dict[str, Table]
) -> Iterator[str]:
    """SQLite keeps a view or a trigger whose columns are gone, and fails only when it is used."""
    for name, entry in entries.items():
        probes, target = [], quoted(entry.table)
        if entry.kind == "view":
            probes = [f"SELECT * FROM {target}"]
        elif entry.kind == "trigger" and entry.table in tables:
            stored = [row[1] for row in db.execute(f"PRAGMA table_info({target})")]
            same = ", ".join(f"{quoted(column)} = NULL" for column in stored)
            probes = [f"INSERT INTO {target} DEFAULT VALUES", f"DELETE FROM {target}"]
            probes.append(f"UPDATE {target} SET {same}")
        try:
            for probe in probes:
                db.execute(f"EXPLAIN {probe}").fetchall()
        except sqlite3.Error as error:
            subject = f"the view `{name}`" if entry.kind == "view" else f"a trigger of {target}"
            yield f"{subject} fails: {error}".replace('"', "`")
    for name, table in tables.items():
        for rule in table.rules:
            if rule.kind == "REFERENCES" and (parent := rule.detail.split("(")[0]) not in tables:
                yield f"`{name}` refers to the table `{parent}`, which does not exist"
        try:
            orphans = db.execute(f"PRAGMA foreign_key_check({quoted(name)})").fetchall()
        except sqlite3.Error as error:
            yield f"a foreign key of `{name}` fails: {error}"
            continue
        for _, rowid, parent, _ in orphans:
            yield f"in `{name}`, the row with rowid {rowid} refers to no row of `{parent}`"
