"""Fixes, found by trying them: the smallest move that ends a fault and brings no new one."""

from collections.abc import Iterator

from bodies.probe import Probe
from bodies.protocol import Finding, setting
from msgspec.structs import replace

from room.fit import falling, misfits
from room.layout import Layout
from room.likeness import misplaced
from room.route import Floor
from room.sentence import Wishes
from room.vocabulary import Item, runs_along

MAX_TRIES = 2500  # in one check, so that a hopeless room is refused soon
_DISTANCES = [n / 20 for n in (*range(1, 11), *range(12, 21, 2), *range(25, 61, 5))]
_DIRECTIONS = [(1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (1, -1), (-1, 1), (-1, -1)]
_OFF_WALL = 4  # how much dearer it is to leave a wall than to slide along it
_FELL = ("FLOATS", "UNSTABLE")

Fault = tuple[str, ...]


class Repairs:
    """Each fix is found with the earlier ones made, so all can be made together."""

    def __init__(self, layout: Layout, probe: Probe, wishes: Wishes) -> None:
        self.layout, self._probe, self._wishes = layout, probe, wishes
        self._written, self._faults = layout, set(self._all(layout))
        self._tries = 0
        self._fixes: dict[Fault, str] = {}

    def with_fixes(self, findings: list[Finding]) -> list[Finding]:
        """A later call builds on this one's fixes, but these do not depend on it."""
        before = self.layout
        for finding in findings:
            if (fault := _fault(finding)) in self._faults:
                self._mend(fault, finding.entity)
        return [replace(finding, fix=self._fix(finding, before)) for finding in findings]

    def _fix(self, finding: Finding, before: Layout) -> str | None:
        """An object may have been moved twice, so a fix gives its last place."""
        name = self._fixes.get(_fault(finding), "")
        items = [layout.item(name) for layout in (self._written, before, self.layout)]
        changes = [
            setting(field, getattr(items[-1], field), name)
            for field in Item.__struct_fields__
            if len({getattr(item, field, None) for item in items}) > 1
        ]
        return " and ".join(changes) or finding.fix

    def _mend(self, fault: Fault, names: tuple[str, ...]) -> None:
        allowed = self._faults - {fault}
        ways = {_fault(found): items for found, items in misplaced(self._wishes, self.layout)}
        anchors = [item.anchor for name in names if (item := self.layout.item(name))]
        movers = [self.layout.item(name) for name in dict.fromkeys([*names, *anchors]) if name]
        options = [
            option
            for item in ways.get(fault) or filter(None, movers)
            if not self._circular(item)
            for option in self._options(item)
        ]
        for _, item in sorted(options, key=lambda option: option[0]):
            if self._tries == MAX_TRIES:
                return
            self._tries += 1
            layout, left = self.layout.changed(item), set()
            for each in self._all(layout):
                if each not in allowed:
                    break
                left.add(each)
            else:
                self._fixes |= dict.fromkeys(self._faults - left, item.name)
                self.layout, self._faults = layout, left
                return

    def _circular(self, item: Item) -> bool:
        anchor = self.layout.item(item.anchor or "")
        while anchor and anchor.name != item.name:
            anchor = self.layout.item(anchor.anchor or "")
        return anchor is not None

    def _options(self, item: Item) -> Iterator[tuple[float, Item]]:
        """Places for an object around this one, each with its cost. Light things move first."""
        placed = self.layout.placed[item.name]
        east, north = item.shift or (0, 0)
        if item.height and not placed.wall:
            item = replace(item, height=0)
        yield 0, item
        if item.shift:
            yield 0.3, replace(item, shift=(0, 0))
        weight = 1 + sum(link.mass for link in placed.body.links) / 100
        for distance in _DISTANCES:
            for x, y in _DIRECTIONS:
                leaves = item.against and (x, y)[1 - runs_along(item.against)]
                cost = weight * distance * (abs(x) + abs(y)) * (_OFF_WALL if leaves else 1)
                shift = round(east + x * distance, 3), round(north + y * distance, 3)
                yield cost, replace(item, shift=shift)
            for sign in (1, -1) if placed.wall else ():
                if (height := round(placed.body.position[2] + sign * distance, 2)) >= 0:
                    yield weight * distance, replace(item, height=height)

    def _all(self, layout: Layout) -> Iterator[Fault]:
        yield from (("FALLS", name) for name in falling(layout))
        yield from (_fault(finding) for finding, _ in misplaced(self._wishes, layout))
        yield from map(_fault, misfits(layout, self._probe))
        yield from (("ROUTE_BLOCKED", stop) for stop in Floor(layout).unreached())


def _fault(finding: Finding) -> Fault:
    """What stays the same about a finding while things move."""
    if finding.code == "ROUTE_BLOCKED":
        return finding.code, finding.entity[0]
    return "FALLS" if finding.code in _FELL else finding.code, *finding.entity
