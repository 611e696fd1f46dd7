"""What a move does to cells, invokes, timers and properties, worked out once for the search."""

from collections.abc import Sequence
from dataclasses import dataclass

from seatrial.workflow import machine as m
from seatrial.workflow.chart import Move
from seatrial.workflow.exploration.cells import Cells, Patch
from seatrial.workflow.exploration.stimuli import Stimuli

# Three bits for each property. A step is `LATE` if it is `THERE` without being `FIRST` before.
FIRST, THERE, LATE = 1, 2, 4
BITS_A_PROPERTY = 3
MAX_SPLITS = 4  # in one step, each of which doubles it. Further copies may disagree, which is safe


@dataclass(slots=True)
class _Entering:
    watchers: tuple[tuple[int, m.Guard | None], ...]
    first: int
    patch: Patch
    finishes: tuple[tuple[str, Patch], ...]


@dataclass(slots=True)
class Compiled:
    """A move on cells. `splits` are values that it copies, so that the copies must agree."""

    splits: tuple[int, ...]
    exits: tuple[Patch, ...]
    patches: tuple[Patch, ...]
    entries: tuple[_Entering, ...]
    stops: int
    starts: int
    clashes: int
    disarms: int
    arms: int


class Compiler:
    """`firsts` has the marks that a state or an event sets, and `watchers` a state's claims."""

    def __init__(self, cells: Cells, stimuli: Stimuli, properties: Sequence[m.Property]) -> None:
        self._cells, self._stimuli = cells, stimuli
        self.firsts: dict[m.State | str, int] = {}
        self.watchers: dict[m.State, list[tuple[int, m.Guard | None]]] = {}
        for index, each in enumerate(properties):
            self._watch(each, index * BITS_A_PROPERTY)

    def compile(self, move: Move, live: int) -> Compiled:
        """`live` masks the cells that may be read after it."""
        cells, invokes, timers = self._cells, self._stimuli.invokes, self._stimuli.timers
        entered = [entry.state for entry in move.entries]
        exits = tuple(p for s in move.exits if (p := cells.patch_of(s.exit)) != Patch())
        patches = tuple(p for t in move.transitions if (p := cells.patch_of(t.actions)) != Patch())
        entries = [
            _Entering(
                tuple(self.watchers.get(entry.state, ())),
                self.firsts.get(entry.state, 0),
                cells.patch_of(entry.state.entry),
                tuple(
                    (s.id, cells.finishing(s, finals)) for s, finals in entry.finishes if s.parent
                ),
            )
            for entry in move.entries
        ]
        every = [*exits, *patches, *(entry.patch for entry in entries)]
        every += (patch for entry in entries for _, patch in entry.finishes)
        started = [invoke.id for state in entered for invoke in state.invokes]
        stopped = {invoke.id for state in move.exits for invoke in state.invokes}
        twice = len(set(started)) < len(started)  # then it clashes whatever is running
        return Compiled(
            splits=shared(every, live),
            exits=exits,
            patches=patches,
            entries=tuple(e for e in entries if e != _Entering((), 0, Patch(), ())),
            stops=sum(bit for invoke, bit in invokes.items() if invoke.id in stopped),
            starts=sum(invokes[invoke] for state in entered for invoke in state.invokes),
            clashes=-1
            if twice
            else sum(b for invoke, b in invokes.items() if invoke.id in started),
            disarms=sum(timers[timer] for state in move.exits for timer in state.timers),
            arms=sum(timers[timer] for state in entered for timer in state.timers),
        )

    def _watch(self, watched: m.Property, shift: int) -> None:
        match watched.claim:
            case m.Before(first, state):
                self.firsts[first] = self.firsts.get(first, 0) | FIRST << shift
            case m.Never(state) | m.Reachable(state):
                pass
            case _:
                return
        self.watchers.setdefault(state, []).append((shift, watched.when))


def shared(patches: Sequence[Patch], live: int) -> tuple[int, ...]:
    """The cells whose value will stand in two places that are both read later."""
    copies = (copy for patch in patches for copy in patch.copies)
    sources = [source for to, source, _ in copies if to != source and live >> to & 1]
    twice = (s for s in sources if live >> s & 1 or sources.count(s) > 1)
    return tuple(dict.fromkeys(twice))[:MAX_SPLITS]
