"""The gate's order: the sentence, the fit, then physics on the emitted MJCF."""

from bodies.probe import Probe
from bodies.protocol import Finding
from bodies.simulation import Simulation

from room.fit import falling, misfits
from room.layout import Layout
from room.likeness import misplaced, unlike
from room.repair import Repairs
from room.route import Floor
from room.sentence import wishes
from room.walk import walk, with_person


def judge(sentence: str, layout: Layout, xml: str) -> tuple[list[Finding], float]:
    """The findings, and the simulated seconds that they took.

    A finding about the sentence may be waived, so none of those may keep the physics from running.
    """
    wished, probe, floor = wishes(sentence), Probe(xml), Floor(layout)
    faults, seconds = list(misfits(layout, probe)), 0.0
    blocked = floor.blocked()
    # Bodies that start inside each other fly apart, which would tell nothing more.
    if not any(fault.code in ("OVERLAP", "OUTSIDE") for fault in faults):
        simulation = Simulation(with_person(xml))
        try:
            faults += _causes(simulation.settle(), layout)
            if not faults and not blocked:
                faults += [*simulation.pull(), *walk(simulation, floor, floor.legs())]
        except ArithmeticError as error:
            message = f"{error}; take heavy things off light ones"
            faults.append(Finding("UNSTABLE", ("objects",), message))
        seconds = simulation.seconds
    elsewhere = [finding for finding, _ in misplaced(wished, layout)]
    if (faults := faults + blocked) or elsewhere:
        repairs = Repairs(layout, probe, wished)
        faults = [*repairs.with_fixes(faults), *repairs.with_fixes(elsewhere)]
    return [*unlike(wished, layout), *faults], seconds


def _causes(moved: list[Finding], layout: Layout) -> list[Finding]:
    """Of all that moved, what fell of itself, and not what it carried or hit."""
    unsupported = set(falling(layout))
    return [finding for finding in moved if finding.entity[0] in unsupported] or moved
