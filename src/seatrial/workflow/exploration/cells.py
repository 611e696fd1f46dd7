"""The part of a machine's data that can steer it, packed into one integer.

A cell is a path of the context or the event that a guard reads, or that flows into such a path.
It holds the set of kinds that its value may have. All other data cannot change a run's course.
"""

import math
from collections.abc import Iterable, Iterator

from msgspec import Struct

from seatrial.core.messages import Json
from seatrial.workflow import machine as m
from seatrial.workflow.exploration.kinds import ABSENT, COMPOUND, NULL, Kinds
from seatrial.workflow.templates import Constant, Fields, Items, Lookup, Template, Text
from seatrial.workflow.values import Path, compare, is_index, is_number, is_truthy

TAG_BITS = 24  # above each cell's mask, for a witness to note where the value came from
MAX_CELLS, MAX_PATH = 2000, 12  # beyond them a value counts as unknown, which is always safe
MAX_COUNT = 1000  # the steps of a counter that are told apart

Source = int | Path
"""A set of kinds, or the cell to copy. The empty path is the cell's own value plus one."""


class Patch(Struct, frozen=True):
    """`keep` clears the cells that are written. `copies` has offsets: to, from, and whether +1."""

    keep: int = -1
    constants: int = 0
    copies: tuple[tuple[int, int, bool], ...] = ()


class Cells:
    """`offsets` gives the place of each cell's bits. `events` masks all cells of the event."""

    def __init__(self, machine: m.Machine, whens: Iterable[m.Guard | None]) -> None:
        self._machine, states = machine, machine.states.values()
        transitions = [transition for state in states for transition in state.transitions]
        guards = (*whens, *(transition.guard for transition in transitions))
        atoms = [a for guard in guards for a in m.atoms_of(guard) if not isinstance(a, m.Named)]
        actions = (
            *(t.actions for t in transitions),
            *(a for s in states for a in (s.entry, s.exit)),
        )
        self._assigned: dict[str, list[Template | m.Increment]] = {}
        for key, given in (pair for each in actions for pair in (each.patch or {}).items()):
            self._assigned.setdefault(key, []).append(given)
        compared = [atom for atom in atoms if isinstance(atom, m.Compare)]
        self.kinds = Kinds([*(atom.value for atom in compared), *self._counts(compared)])
        self.width = len(self.kinds.samples) + TAG_BITS
        self.full = (1 << self.width) - 1
        self.offsets: dict[Path, int] = {}
        self._links: list[tuple[Path, Path]] = []
        self._tests: dict[m.Atom, tuple[Source, int]] = {}
        self._gather(atoms)
        self.events = self.mask_of(path for path in self.offsets if path[0] == "event")
        self._distinctions = self._spread()

    def test_of(self, atom: m.Truthy | m.Compare) -> tuple[Source, int]:
        """What the guard reads, and the kinds for which it holds."""
        return self._tests[atom]

    def distinctions(self, offset: int) -> tuple[int, ...]:
        """The tests that this cell's value, or a copy of it, may meet."""
        return self._distinctions.get(offset, ())

    def mask_of(self, sources: Iterable[Source]) -> int:
        return sum({self.full << self.offsets[s] for s in sources if not isinstance(s, int)})

    def patch_of(self, actions: m.Actions) -> Patch:
        given = actions.patch or {}
        written = (path for path in self.offsets if path[0] == "context" and path[1] in given)
        return self.patch({path: self._assignment(given[path[1]], path) for path in written})

    def opening(self) -> Patch:
        """The initial context. It reads the input, which is part of the first event."""
        cells = (path for path in self.offsets if path[0] == "context")
        return self.patch({path: self._initial(path) for path in cells})

    def finishing(self, finished: m.State, finals: tuple[m.State, ...]) -> Patch:
        """The event with which a state finishes."""
        own: dict[Path, int]
        own = {("type",): self.kinds.of(m.FINISHED), ("stateId",): self.kinds.of(finished.id)}
        regions = dict(zip(finished.children, finals, strict=False))

        def source(path: Path) -> Source:
            if path[0] != "output":
                return own.get(path, ABSENT)
            if finished.kind != "parallel":
                return self._project(finals[0].output, path[1:])
            if (final := regions.get(path[1]) if path[1:] else None) is None:
                return ABSENT if path[1:] else COMPOUND
            return (
                self.kinds.any
                if final.kind == "parallel"
                else self._project(final.output, path[2:])
            )

        return self.patch({path: source(path[1:]) for path in self.offsets if path[0] == "event"})

    def patch(self, sources: dict[Path, Source]) -> Patch:
        offsets = self.offsets
        constants = sum(s << offsets[to] for to, s in sources.items() if isinstance(s, int))
        copies = tuple(
            (offsets[to], offsets[s or to], not s)
            for to, s in sources.items()
            if not isinstance(s, int)
        )
        return Patch(~self.mask_of(sources), constants, copies)

    def _counts(self, compared: list[m.Compare]) -> Iterator[float]:
        """Each whole number on a counter's way, so that a bounded loop is seen to end."""
        start = self._machine.context
        for key, given in self._assigned.items():
            if m.Increment() in given:
                first = start.fields.get(key) if isinstance(start, Fields) else None
                values = [each.value for each in (first, *given) if isinstance(each, Constant)]
                values += (atom.value for atom in compared if atom.subject.path == ("context", key))
                numbers = [0, *filter(is_number, values)]
                low = math.floor(min(numbers))
                yield from range(low, min(math.ceil(max(numbers)), low + MAX_COUNT) + 1)

    def _gather(self, atoms: list[m.Truthy | m.Compare]) -> None:
        for atom in atoms:
            self._tests[atom] = self._cell(atom.subject.path, must=True), self._satisfying(atom)
        finals = [state for state in self._machine.states.values() if state.kind == "final"]
        done: set[Path] = set()
        while pending := [path for path in self.offsets if path not in done]:
            done.update(pending)
            for path in pending:
                if path[0] == "context":
                    assigned = (
                        self._assignment(each, path) for each in self._assigned.get(path[1], ())
                    )
                    sources = [self._initial(path), *assigned]
                else:
                    nested = [f for f in finals if len(f.line) > 2 and path[1] == "output"]
                    sources = [self._project(f.output, path[2:]) for f in nested]
                    regional = (f for f in nested if any(s.kind == "parallel" for s in f.line))
                    sources += (self._project(f.output, path[3:]) for f in regional if path[2:])
                self._links += ((path, s) for s in sources if s and not isinstance(s, int))

    def _spread(self) -> dict[int, tuple[int, ...]]:
        tests: dict[Path, set[int]] = {path: set() for path in self.offsets}
        for source, kinds in self._tests.values():
            if not isinstance(source, int):
                tests[source].add(kinds)
        while stale := [(to, source) for to, source in self._links if tests[to] - tests[source]]:
            for to, source in stale:
                tests[source] |= tests[to]
        return {self.offsets[path]: tuple(sorted(found)) for path, found in tests.items()}

    def _satisfying(self, atom: m.Truthy | m.Compare) -> int:
        if isinstance(atom, m.Truthy):
            return self.kinds.where(is_truthy)
        return self.kinds.where(lambda sample: compare(sample, atom.op, atom.value))

    def _assignment(self, given: Template | m.Increment, cell: Path) -> Source:
        if isinstance(given, m.Increment):
            return ABSENT if cell[2:] else ()
        return self._project(given, cell[2:])

    def _initial(self, cell: Path) -> Source:
        return self._project(self._machine.context, cell[1:], opening=True)

    def _project(self, template: Template, path: Path, opening: bool = False) -> Source:
        """What the rendered template holds at `path`."""
        kinds = self.kinds
        match template:
            case Lookup() if opening:
                if not (whole := template.path + path):
                    return COMPOUND
                return self._cell(("event", *whole)) if whole[0] == "input" else ABSENT
            case Lookup():
                return self._cell(template.path + path)
            case Fields(fields) if path and path[0] in fields:
                return self._project(fields[path[0]], path[1:], opening)
            case Items(items) if path == ("length",):
                return kinds.of(len(items))
            case Items(items) if path and is_index(path[0]) and int(path[0]) < len(items):
                source = self._project(items[int(path[0])], path[1:], opening)
                if path[1:]:
                    return source
                return (
                    (NULL if source == ABSENT else source) if isinstance(source, int) else kinds.any
                )
            case _ if path:
                return ABSENT
            case Constant(value):
                return kinds.of(value)
            case Text(parts):
                worded = any(isinstance(part, str) for part in parts)
                return kinds.texts & ~kinds.of("") if worded else kinds.texts
        return COMPOUND

    def _cell(self, path: Path, must: bool = False) -> Source:
        if path and path[0] not in ("context", "event"):
            return ABSENT
        if len(path) < 2:
            return COMPOUND
        if path not in self.offsets:
            if not must and (len(path) > MAX_PATH or len(self.offsets) >= MAX_CELLS):
                return self.kinds.any
            self.offsets[path] = len(self.offsets) * self.width
        return path


def constant_of(template: Template) -> Json:
    """Its value, or `None` if any of it is looked up."""
    match template:
        case Constant(value):
            return value
        case Items(items):
            values = [constant_of(item) for item in items]
            return None if None in values else values
    return None
