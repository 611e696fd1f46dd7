"""A vocabulary's declared rules: clamps, unique names, references, cycles and reachability.

Findings follow the order of the answer, so equal input gives equal findings.
"""

import copy
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from msgspec import Struct

from seatrial.actions.findings import Finding
from seatrial.core.fields import Place, places_of, values_of
from seatrial.core.messages import Json
from seatrial.core.text import names, shorten

Links = dict[str, list[str]]


class Reference(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """Each value of `field` is a value of `to`, or one of `also`.

    Each is also a link, from the `source` (by default `to`) of the same item. Links must lead from
    every name to `reach`, and from `start` to every name. Each is one of `also`, or a field.
    """

    field: str | tuple[str, ...]
    to: str
    also: tuple[str, ...] = ()
    source: str | None = None
    acyclic: bool = False
    reach: str | None = None
    start: str | None = None

    @property
    def fields(self) -> tuple[str, ...]:
        return (self.field,) if isinstance(self.field, str) else self.field


def clamped(output: Json, bounds: Mapping[str, tuple[float, float]]) -> tuple[Json, list[Finding]]:
    """A copy with each bounded number held to its bounds, and a warning for each that moved."""
    held, warnings = {"": copy.deepcopy(output)}, []
    for field, (low, high) in bounds.items():
        for place, value in places_of(output, field):
            if type(value) not in (int, float) or low <= value <= high:
                continue
            bound = low if value < low else high
            bound = int(bound) if type(value) is int and bound == int(bound) else bound
            *way, last = "", *place
            holder: Json = held
            for part in way:
                holder = holder[part]
            holder[last] = bound
            message = f"it must lie between {low:.15g} and {high:.15g}, so {bound:.15g} is used"
            warnings.append(
                Finding("CLAMPED", message, _spelt(place), value, bound, severity="warning")
            )
    return held[""], warnings


def broken_rules(
    output: Json, unique: Iterable[str], references: Sequence[Reference]
) -> Iterator[Finding]:
    for field in unique:
        for name, count in Counter(map(_name, values_of(output, field))).items():
            if count > 1:
                yield Finding("DUPLICATE_NAME", f"`{field}` has it more than once", name, count, 1)
    for reference in references:
        yield from _broken_reference(output, reference)


def _broken_reference(output: Json, rule: Reference) -> Iterator[Finding]:
    declared = dict.fromkeys(map(_name, values_of(output, rule.to)))
    known = dict.fromkeys(rule.also) | declared
    for name in rule.also:
        if name in declared:
            yield Finding("DUPLICATE_NAME", f"it exists already, so `{rule.to}` cannot be it", name)
    choices = f"which is not one of {names((shorten(name, 80) for name in known), 30)}"
    choices = choices if known else f"but `{rule.to}` has no values"
    owners = {place[:-1]: _name(name) for place, name in places_of(output, rule.source or rule.to)}
    ends = [end for end in (rule.reach, rule.start) if end and end not in rule.also]
    links: Links = {}
    whole = True
    for field in dict.fromkeys((*rule.fields, *filter(None, [rule.source]), *ends)):
        for place, value in places_of(output, field):
            holders = (place[:length] for length in reversed(range(len(place))))
            owner = next((owners[holder] for holder in holders if holder in owners), None)
            if _name(value) not in known:
                whole = False
                message = f"`{field}` is `{shorten(_name(value), 80)}`, {choices}"
                is_own = owner is not None and field != rule.source
                yield Finding("UNKNOWN_REFERENCE", message, owner if is_own else _spelt(place))
            elif owner is not None and field in rule.fields:
                links.setdefault(owner, []).append(_name(value))
    for cycle in _cycles(links) if rule.acyclic else ():
        whole = False
        path = " -> ".join(shorten(name, 80) for name in (*cycle, cycle[0]))
        yield Finding("CYCLE", f"{names(rule.fields)} goes round in a circle: {path}", cycle)
    if whole:  # or whatever hangs on the fault would be reported too
        yield from _unreachable(output, rule, declared, links)


def _unreachable(
    output: Json, rule: Reference, declared: Collection[str], links: Links
) -> Iterator[Finding]:
    backwards: Links = {}
    for name, targets in links.items():
        for target in targets:
            backwards.setdefault(target, []).append(name)
    for end, graph, way in ((rule.reach, backwards, "it to {}"), (rule.start, links, "{} to it")):
        if end is None:
            continue
        roots = [end] if end in rule.also else list(map(_name, values_of(output, end)))
        found, waiting = set(roots), list(roots)
        while waiting:
            fresh = set(graph.get(waiting.pop(), ())) - found
            found |= fresh
            waiting += fresh
        route = way.format(names(shorten(root, 80) for root in roots) or f"`{end}`")
        message = f"no chain of {names(rule.fields)} leads from {route}"
        yield from (Finding("UNREACHABLE", message, name) for name in declared if name not in found)


def _cycles(links: Links) -> Iterator[list[str]]:
    """At least one if there is any, and no two that share a name. A long chain needs no stack."""
    done: set[str] = set()
    for first in links:
        trail = {} if first in done else {first: iter(links[first])}
        while trail:
            name = next(reversed(trail))
            target = next(trail[name], None)
            if target is None:
                done.add(trail.popitem()[0])
            elif target in trail:
                cycle = [trail.popitem()[0]]
                while cycle[-1] != target:
                    cycle.append(trail.popitem()[0])
                done.update(cycle)
                yield cycle[::-1]
            elif target not in done:
                trail[target] = iter(links.get(target, ()))


def _name(value: Json) -> str:
    """`1` and `1.0` are one number to JSON Schema, and one key to a compiler."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _spelt(place: Place) -> str:
    parts = (f"[{part}]" if isinstance(part, int) else f".{part}" for part in place)
    return "".join(parts).removeprefix(".") or "output"
