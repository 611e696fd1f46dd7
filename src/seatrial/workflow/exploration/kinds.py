"""All JSON values, sorted into the few kinds that a machine's guards can tell apart.

Each constant that a guard compares with is a kind, and so is each stretch of numbers between two
of them. A set of kinds is a bit mask. Wherever a schema is in doubt, the mask is too large.
"""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from functools import reduce
from itertools import pairwise
from operator import or_

from seatrial.core.messages import Json
from seatrial.workflow.pieces import many
from seatrial.workflow.schemas import TYPES, draft_of, referred
from seatrial.workflow.values import MISSING, Path, is_index, is_number, lookup

ABSENT, NULL, FALSE, TRUE, COMPOUND, OTHER_TEXT = (1 << bit for bit in range(6))

_MAX_VISITS = 2000  # of subschemas for one path; references can multiply them


class Kinds:
    """`samples` has one value of each kind, in the order of their bits."""

    def __init__(self, constants: Iterable[Json]) -> None:
        given = list(constants)
        texts = sorted({"", *(each for each in given if isinstance(each, str))})
        self._points = sorted({0, *(each for each in given if is_number(each))})
        other = "text"
        while other in texts:
            other += "."
        self.samples: list[Json] = [MISSING, None, False, True, {}, other, *texts]
        self._texts = {text: 1 << (6 + index) for index, text in enumerate(texts)}
        self._first_number = len(self.samples)
        self._spans: list[tuple[float, float]] = []  # open, unless both ends are the same
        for low, high in pairwise((-math.inf, *self._points, math.inf)):
            self._spans += [(low, high), (high, high)] if high < math.inf else [(low, high)]
        self.samples += (number_between(*span) for span in self._spans)
        self.any = (1 << len(self.samples)) - 1
        self.texts = reduce(or_, self._texts.values(), OTHER_TEXT)
        self._visits, self._is_draft_7 = 0, False
        self._incremented: dict[int, int] = {}

    def of(self, value: Json) -> int:
        if isinstance(value, str):
            return self._texts.get(value, OTHER_TEXT)
        if is_number(value):
            index = bisect_left(self._points, value)
            exact = self._points[index : index + 1] == [value]
            return 1 << (self._first_number + 2 * index + exact)
        if isinstance(value, list | dict):
            return COMPOUND
        return ABSENT if value is MISSING else NULL if value is None else TRUE if value else FALSE

    def where(self, test: Callable[[Json], bool]) -> int:
        """`test` must give one answer for all values of a kind."""
        return sum(1 << bit for bit, sample in enumerate(self.samples) if test(sample))

    def spans(self, mask: int) -> Iterator[tuple[float, float]]:
        return (s for bit, s in enumerate(self._spans, self._first_number) if mask >> bit & 1)

    def incremented(self, mask: int) -> int:
        if mask not in self._incremented:
            after = self.of(1) if mask & ((1 << self._first_number) - 1) else 0
            for low, high in self.spans(mask):
                if low == high:
                    after |= self.of(low + 1)
                else:  # the sum may be rounded to either end
                    after |= self._numbers({"minimum": low + 1, "maximum": high + 1})
            self._incremented[mask] = after
        return self._incremented[mask]

    def under(self, schema: Json, path: Path) -> int:
        """What a value that fits the schema may hold at `path`."""
        draft = draft_of(schema) if isinstance(schema, dict) else None
        self._visits, self._is_draft_7 = 0, draft == 7
        return self._under(schema if draft else None, path, schema, 0) or self.any

    def _under(self, schema: Json, path: Path, root: Json, depth: int) -> int:
        self._visits += 1
        if not isinstance(schema, dict) or self._visits > _MAX_VISITS or depth > 40:
            return self.any if path else self.any & ~ABSENT

        def inner(part: Json, rest: Path = path) -> int:
            return self._under(part, rest, root, depth + 1)

        # The root of an event's schema is narrowed to objects, but not what refers to it.
        target = None if (found := referred(schema, root)) is root else found
        if self._is_draft_7 and "$ref" in schema:  # there, what stands beside it does not count
            return inner(target)
        mask = 0
        for type in many(schema.get("type")) or TYPES:
            mask |= self._inside(type, schema, path, inner) if path else self._typed(type, schema)
        for part in (*schema.get("allOf", ()), *filter(None, [target])):
            mask &= inner(part)
        for key in ("anyOf", "oneOf"):
            mask &= reduce(or_, map(inner, schema[key])) if schema.get(key) else -1
        if listed := [schema["const"]] if "const" in schema else schema.get("enum"):
            mask &= reduce(or_, (self.of(lookup(value, path)) for value in listed))
        return mask

    def _typed(self, type: str, schema: dict[str, Json]) -> int:
        if type in ("number", "integer"):
            return self._numbers(schema, whole=type == "integer")
        if type == "string":
            return self.texts & ~self._texts[""] if schema.get("minLength") else self.texts
        return {"null": NULL, "boolean": FALSE | TRUE}.get(type, COMPOUND)

    def _inside(
        self, type: str, schema: dict[str, Json], path: Path, inner: Callable[[Json, Path], int]
    ) -> int:
        key, rest = path[0], path[1:]
        if type == "object":
            absent = 0 if key in schema.get("required", ()) else ABSENT
            closed = (
                schema.get("additionalProperties") is False and "patternProperties" not in schema
            )
            part = schema.get("properties", {}).get(key)
            return ABSENT if closed and part is None else inner(part, rest) | absent
        if type == "array" and key == "length":
            bounds = {
                "minimum": schema.get("minItems", 0),
                "maximum": schema.get("maxItems", math.inf),
            }
            return ABSENT if rest else self._numbers(bounds, whole=True)
        if type == "array" and is_index(key):
            absent = 0 if int(key) < schema.get("minItems", 0) else ABSENT
            return inner(None if "prefixItems" in schema else schema.get("items"), rest) | absent
        return ABSENT

    def _numbers(self, schema: dict[str, Json], whole: bool = False) -> int:
        least, most = schema.get("minimum", -math.inf), schema.get("maximum", math.inf)
        above = schema.get("exclusiveMinimum", -math.inf)
        below = schema.get("exclusiveMaximum", math.inf)

        def possible(low: float, high: float) -> bool:
            if low == high:
                return least <= low <= most and above < low < below and not (whole and low % 1)
            overlaps = high > max(least, above) and low < min(most, below)
            return overlaps and not (whole and number_between(low, high) % 1)

        spans = enumerate(self._spans, self._first_number)
        return sum(1 << bit for bit, span in spans if possible(*span))


def number_between(low: float, high: float) -> float:
    """A whole one if there is any."""
    if low == high:
        return low
    if low == -math.inf:
        return 0 if high == math.inf else math.ceil(high) - 1
    return whole if (whole := math.floor(low) + 1) < high else (low + high) / 2
