"""The cells that may still be read before they are written. States that differ only in the
others are the same state, which keeps thirty flags from making a billion of them.
"""

from collections.abc import Iterable, Mapping

from seatrial.workflow import machine as m
from seatrial.workflow.exploration.cells import Cells, Patch
from seatrial.workflow.moves import entries_of


def live_cells(
    machine: m.Machine, cells: Cells, on_entry: Mapping[m.State, Iterable[m.Guard]]
) -> dict[m.State, int]:
    """For each state, a mask of what it, or any state that it leads to, may read.

    `on_entry` has the guards that properties test as a state is entered.
    """
    live, entering, edges = {}, {}, {}
    for state in machine.states.values():
        patches = {t: cells.patch_of(t.actions) for t in state.transitions}
        live[state] = read_by(cells, (t.guard for t in patches)) | _output(cells, state)
        for patch in (*patches.values(), cells.patch_of(state.exit)):
            live[state] |= _copied(cells, patch)
        entry = cells.patch_of(state.entry)
        entering[state] = (
            read_by(cells, on_entry.get(state, ())) | _copied(cells, entry),
            entry.keep,
        )
        edges[state] = [(patch.keep, entries_of([t])) for t, patch in patches.items()]
    sources: dict[m.State, set[m.State]] = {state: set() for state in live}
    for state, listed in edges.items():
        for target in (target for _, entered in listed for target in entered):
            sources[target].add(state)
    pending = dict.fromkeys(live)
    while pending:
        state = pending.popitem()[0]
        mask = live[state]
        for keep, entered in edges[state]:
            for target in entered:
                read, kept = entering[target]
                mask |= (read | live[target] & kept) & keep
        if mask != live[state]:
            live[state] = mask
            pending |= dict.fromkeys(sources[state])
    return live


def read_by(cells: Cells, guards: Iterable[m.Guard | None]) -> int:
    atoms = (atom for guard in guards for atom in m.atoms_of(guard))
    return cells.mask_of(cells.test_of(a)[0] for a in atoms if not isinstance(a, m.Named))


def _copied(cells: Cells, patch: Patch) -> int:
    return sum({cells.full << source for _, source, _ in patch.copies})


def _output(cells: Cells, state: m.State) -> int:
    """A region's is rendered again when the last of its siblings finishes."""
    if state.kind != "final":
        return 0
    mask = 0
    for above in (each for each in state.line[1:3] if each.parent):
        count = len(above.children) if above.kind == "parallel" else 1
        mask |= _copied(cells, cells.finishing(above, (state,) * count))
    return mask
