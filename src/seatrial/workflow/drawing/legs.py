"""Cut each arrow into legs, one for each state that it runs inside.

Every arrow is laid out downwards, and one that leads back is turned round afterwards. So it
leaves a state through the bottom and enters one through the top, and each state's inside can be
laid out alone.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import pairwise

from seatrial.workflow.drawing.diagram import Arrow, Diagram, Node
from seatrial.workflow.drawing.layers import ranks

Point = tuple[float, float]


@dataclass(eq=False, slots=True)
class Leg:
    """Between two children of `within`. For an end that is `None`, read that state's border.

    `points`, and the centre of the `label`, are measured from that state's corner.
    """

    arrow: Arrow
    within: Node
    upper: Node | None
    lower: Node | None
    has_label: bool = False
    is_turned: bool = False
    points: list[Point] = field(default_factory=list)
    label: Point = (0, 0)


class Legs:
    """`layer` is 0 for a state's top border, even for its children, and odd for labels."""

    def __init__(self, diagram: Diagram) -> None:
        self.loops: dict[Node, list[Arrow]] = defaultdict(list)
        self.inside: dict[Node, list[Leg]] = defaultdict(list)
        self.of: dict[Arrow, list[Leg]] = {}
        self.layer: dict[Node, int] = {}
        for arrow in diagram.arrows:
            if arrow.source is arrow.target:
                self.loops[arrow.source].append(arrow)
            else:
                self.of[arrow] = [leg := _outermost(arrow)]
                self.inside[leg.within].append(leg)
        for node in (diagram.root, *diagram.root.below()):
            self._rank(node)
        for (leg,) in list(self.of.values()):
            self._extend(leg)

    def floor(self, node: Node) -> int:
        """The layer of its bottom border."""
        return max(self.layer[child] for child in node.children) + 2

    def _rank(self, node: Node) -> None:
        pairs = [(leg.upper, leg.lower) for leg in self.inside[node] if leg.upper and leg.lower]
        starts = {marker: first for marker, first in pairs if marker.kind == "initial"}
        states = [*starts.values(), *(child for child in node.children if child not in starts)]
        rank = ranks(states, (pair for pair in pairs if pair[0] not in starts))
        self.layer |= {state: 2 * number + 2 for state, number in rank.items()}
        self.layer |= {marker: self.layer[first] - 1 for marker, first in starts.items()}

    def _extend(self, leg: Leg) -> None:
        arrow = leg.arrow
        top, bottom = arrow.source, arrow.target
        if leg.upper and leg.lower and self.layer[leg.upper] > self.layer[leg.lower]:
            leg.upper, leg.lower, leg.is_turned = leg.lower, leg.upper, True
            top, bottom = bottom, top
        out = [Leg(arrow, above, node, None) for node, above in _way(top, leg.upper)]
        into = [Leg(arrow, above, None, node) for node, above in _way(bottom, leg.lower)]
        self.of[arrow] = [*out, leg, *reversed(into)]
        for each in (*out, *into):
            self.inside[each.within].append(each)


def _outermost(arrow: Arrow) -> Leg:
    sources, targets = arrow.source.line(), arrow.target.line()
    within = next(node for node in sources if node in targets)
    upper, lower = (
        next((n for n in line if n.parent is within), None) for line in (sources, targets)
    )
    return Leg(arrow, within, upper, lower, has_label=True)


def _way(end: Node, outer: Node | None) -> list[tuple[Node, Node]]:
    """Each node from `end` outwards with its parent, until that is `outer`."""
    line = end.line()
    return list(pairwise(line[: line.index(outer) + 1])) if outer else []
