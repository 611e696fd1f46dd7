"""Read from the task's words what a migration must do, and what it may destroy.

Whatever is not understood permits nothing, so an odd wording leans to a refusal.
"""

import re
from dataclasses import dataclass, field

from schema import State

Column = tuple[str, str]


def _any_of(words: str) -> frozenset[str]:
    return frozenset(words.split())


_DROP = _any_of("drop remove delete")
_ADD = _any_of("add create")
_CHANGE = _any_of(
    "set fill backfill update convert change replace trim lower lowercase upper uppercase "
    "normalise normalize round multiply divide clear"
)
_RESHAPE = _any_of("split move merge replace")
_REDEFINE = _any_of("make change convert allow let widen replace recreate")
_FILLERS = _any_of("the a an and , column columns table index trigger view unused old both all")
_RULES = _any_of("constraint check unique default null foreign key")
_VERBS = "|".join(sorted(_DROP | _ADD | _CHANGE | _RESHAPE | _REDEFINE | {"rename", "index"}))
_BREAK = re.compile(
    rf"[.;:!?](?:\s|$)|\n\s*(?:\n|[-*] )|(?:,|\band\b|\bthen\b|\bbut\b)\s+(?=(?:{_VERBS})\s)",
    re.IGNORECASE,
)
_DENIAL = re.compile(
    r"\b(?:not(?!\s+(?:be\s+)?null)|never|without|keep|keeping|leave|no|\w+n['\u2019]t)\b[^.;]*"
    r"(?:\.\w[^.;]*)*",
    re.IGNORECASE,
)
_POSSESSIVE = re.compile(r"(?<=\w)['\u2019]s\b")  # its apostrophe would open a string
_WORD = re.compile(r"'[^']*'|-?\d+(?:\.\d+)?\b|\w+(?:\.\w+)?|,")


@dataclass
class Task:
    """Columns and tables go by their new names, but in the keys of the renamings."""

    text: str
    clauses: list[list[str]]
    new_tables: dict[str, str] = field(default_factory=dict)
    new_columns: dict[Column, str] = field(default_factory=dict)
    must_drop: set[str | Column] = field(default_factory=set)
    may_drop: set[str | Column] = field(default_factory=set)
    may_redefine: set[str | Column] = field(default_factory=set)
    may_change: set[Column] = field(default_factory=set)
    may_delete: set[str] = field(default_factory=set)
    may_insert: set[str] = field(default_factory=set)

    @property
    def words(self) -> list[str]:
        return [word for clause in self.clauses for word in clause]

    def permit(self, state: State) -> None:
        """`state` has the renamings already."""
        for clause in self.clauses:
            verbs, columns = set(clause), self.columns_in(clause, state)
            tables = set(tables_in(clause, state)) or {table for table, _ in columns}
            others = {name for name in state.entries if name in clause} - set(state.tables)
            if verbs & _DROP and not _is_action(clause):
                self._permit_dropping(clause, state, tables)
            if verbs & _CHANGE:
                self.may_change.update(self.columns_in(_target(clause), state))
            if verbs & _RESHAPE:
                self.may_drop.update(columns)
            if verbs & _REDEFINE:
                self.may_redefine.update(columns, others)
            if verbs & {"insert", "seed"} or (verbs & _ADD and verbs & {"row", "rows"}):
                self.may_insert.update(tables)

    def columns_in(self, words: list[str], state: State) -> list[Column]:
        """A bare name is of the tables that these words name, or else the task, or else of any."""
        scope = tables_in(words, state) or tables_in(self.words, state) or list(state.tables)
        found = []
        for word in words:
            table, _, column = word.rpartition(".")
            for name in [table] if table in state.tables else scope:
                found += [(name, column)] * (column in state.tables[name].columns)
        return list(dict.fromkeys(found))

    def _permit_dropping(self, clause: list[str], state: State, tables: set[str]) -> None:
        rest = clause[next(at for at, word in enumerate(clause) if word in _DROP) + 1 :]
        columns, objects = self.columns_in(clause, state), set()
        for at, word in enumerate(rest):
            owned = {c for c in columns if word in (c[1], ".".join(c))}
            if not (owned or word in _FILLERS or {word, f"{word}s"} & set(state.entries)):
                break
            whole = word not in state.tables or "table" in rest[: at + 2] or "drop" in clause
            objects |= owned or ({word} & set(state.entries) if whole else set())
        if owned := {each for each in objects if isinstance(each, tuple)}:
            objects = owned | (objects - set(state.tables))  # "drop the customers fax column"
        if _RULES.intersection(rest[:4]):
            self.may_redefine.update(columns)
        elif objects and not {"where", "whose", "rows", "values"}.intersection(rest):
            self.must_drop |= objects
            self.may_drop |= objects
        elif tables_in([w for w in rest[:3] if "." not in w], state) or _is_about_rows(rest):
            self.may_delete.update(tables_in(rest, state)[:1] or tables)
        else:
            self.may_change.update(columns)


def read(text: str, state: State) -> Task:
    """What the task forbids, as in "do not drop it", is left out."""
    parts = _BREAK.split(_DENIAL.sub("", _POSSESSIVE.sub("", text)))
    clauses = [[w if w[0] == "'" else w.lower() for w in _WORD.findall(part)] for part in parts]
    task = Task(text, [clause for clause in clauses if clause])
    for clause in (each for each in task.clauses if "rename" in each):
        start = 0
        for at in (at for at, word in enumerate(clause) if word == "to"):
            new = next((w.split(".")[-1] for w in clause[at + 1 :] if w not in _FILLERS), None)
            before, start = clause[start:at], at + 2
            if new and (columns := task.columns_in(before, state)):
                task.new_columns[columns[0]] = new
            elif new and (tables := tables_in(before, state)):
                task.new_tables[tables[0]] = new
    return task


def tables_in(words: list[str], state: State) -> list[str]:
    stems = [word.split(".")[0] for word in words]
    named = (name for stem in stems for name in (stem, f"{stem}s") if name in state.tables)
    return list(dict.fromkeys(named))


def _target(clause: list[str]) -> list[str]:
    """In "fill a from b where c", and in "set a to b", only a is changed."""
    marks = ("from", "with", "where", "using", *["to"] * ("set" in clause))
    ends = (at for at, word in enumerate(clause) if word in marks)
    return clause[: next(ends, None)]


def _is_about_rows(words: list[str]) -> bool:
    return bool({"row", "rows", "duplicate", "duplicates"}.intersection(words))


def _is_action(clause: list[str]) -> bool:
    """The DELETE of a foreign key or a trigger asks for no deletion."""
    at = next(at for at, word in enumerate(clause) if word in _DROP)
    return at > 0 and clause[at - 1] in ("on", "after", "before", "cascade")
