"""The narrow vocabulary of a built workflow: steps in a row, each with an optional condition."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise, product
from math import prod
from typing import Literal

from msgspec import Struct

from seatrial.builder.answer.contract import Field
from seatrial.core.messages import Json
from seatrial.workflow.delays import seconds_of
from seatrial.workflow.values import compare

MAX_STEPS = 12
MAX_ROUTES = 2000  # combinations of the values that conditions tell apart

Op = Literal["==", "!=", "<", "<=", ">", ">="]
_OPPOSITE: dict[Op, Op] = {"==": "!=", "!=": "==", "<": ">=", "<=": ">", ">": "<=", ">=": "<"}
NUMBERS = ("number", "scale", "computed")
RESERVED = ("text", "type", "action", "outcome", "feedback", "revisions", "length")


class Test(Struct, frozen=True):
    field: str
    op: Op
    value: str | float | bool

    @property
    def opposite(self) -> "Test":
        return Test(self.field, _OPPOSITE[self.op], self.value)


class Condition(Struct, frozen=True):
    """It holds if all the tests of some alternative do, or if `negated`, of none."""

    alternatives: tuple[tuple[Test, ...], ...]
    negated: bool = False

    @property
    def tests(self) -> list[Test]:
        return [test for tests in self.alternatives for test in tests]

    def holds(self, values: dict[str, Json]) -> bool:
        return any(_pass(tests, values) for tests in self.alternatives) != self.negated

    def needs(self) -> list[tuple[str, tuple[Test, ...]]]:
        """Each number that it compares, with the other tests under which that number matters."""
        found = (
            (test.field, tuple(other for other in tests if other.op in ("==", "!=")))
            for tests in self.alternatives
            for test in tests
            if test.op not in ("==", "!=")
        )
        return list(dict.fromkeys(found))


class _Step(Struct, frozen=True, kw_only=True, tag=str.lower, tag_field="kind"):
    """`text` is the sentence's own words for the step."""

    text: str
    when: Condition | None = None


class Write(_Step, frozen=True, kw_only=True):
    """A model writes a text, which is kept as `name`."""

    name: str


class Read(_Step, frozen=True, kw_only=True):
    """A model extracts values or picks labels."""

    fields: tuple[Field, ...]


class Act(_Step, frozen=True, kw_only=True):
    """Something in the world. The workflow only emits an event that asks for it."""


class Approve(_Step, frozen=True, kw_only=True):
    """Without a person's yes, the steps of `rejected` or `expired` follow, and then the end.

    If it is `revisable`, the person may send the latest text back, `rounds` times at most.
    """

    deadline: str | None = None
    revisable: bool = False
    rounds: int | None = None
    rejected: tuple[Write | Act, ...] = ()
    expired: tuple[Write | Act, ...] = ()


class Wait(_Step, frozen=True, kw_only=True):
    delay: str


class Stop(_Step, frozen=True, kw_only=True):
    """An early ending."""


Step = Write | Read | Act | Approve | Wait | Stop


class Route(Struct, frozen=True):
    """The places of the steps that are taken if the model gives `values` and people say yes.

    `lacking` is the place of a condition at which it ends for want of a number.
    """

    values: dict[str, Json]
    taken: tuple[int, ...]
    lacking: int | None = None


class Outline(Struct, frozen=True):
    """`input` is what the workflow reads, in the sentence's words."""

    sentence: str
    input: str
    steps: tuple[Step, ...]

    def every_step(self) -> Iterator[Step]:
        for step in self.steps:
            yield step
            yield from (*step.rejected, *step.expired) if isinstance(step, Approve) else ()

    def routes(self) -> list[Route]:
        samples = self._samples()
        combinations = product(*samples.values())
        return [self._route(dict(zip(samples, each, strict=True))) for each in combinations]

    def drafts_at(self, place: int, routes: list[Route]) -> list[Write | None]:
        """Each text that can be the latest at that step, latest first, and `None` for no text."""
        writes = {n for n, step in enumerate(self.steps[:place]) if isinstance(step, Write)}
        latest = {max(writes & {*r.taken}, default=-1) for r in routes if place in r.taken}
        steps = (self.steps[n] if n >= 0 else None for n in sorted(latest, reverse=True))
        return [step if isinstance(step, Write) else None for step in steps]

    def faults(self) -> list[str]:
        """An outline without any compiles to a workflow that passes every gate."""
        if not 0 < len(list(self.every_step())) <= MAX_STEPS:
            return [f"a workflow is built of 1 to {MAX_STEPS} steps"]
        if faults := list(self._faults_of_form()):
            return faults
        if prod(map(len, self._samples().values())) > MAX_ROUTES:
            return ["the sentence has too many conditions"]
        routes = self.routes()
        for place, step in enumerate(self.steps):
            if not any(place in route.taken for route in routes):
                faults.append(f'no input leads to the step "{step.text}"')
            elif isinstance(step, Approve) and step.revisable:
                nothing = not any(self.drafts_at(place, routes))
                faults += [f'nothing is written that "{step.text}" could send back'] * nothing
        return faults

    def _faults_of_form(self) -> Iterator[str]:
        named = Counter(field.name for step in self.every_step() for field in fields_of(step))
        for name, count in named.items():
            if count > 1 or name in RESERVED or not re.fullmatch("[a-z][a-z0-9_]*", name):
                yield f"`{name}` cannot be the name of a value"
        known: dict[str, Field] = {}
        for step in self.steps:
            for test in step.when.tests if step.when else ():
                if not _fits(test, known.get(test.field)):
                    yield f'no step before "{step.text}" finds out what its condition asks'
            known |= {field.name: field for field in fields_of(step)}
            if isinstance(step, Wait) and not seconds_of(step.delay):
                yield f'"{step.text}" does not say how long to wait'
            if isinstance(step, Approve):
                if (step.expired or step.deadline) and not seconds_of(step.deadline or ""):
                    yield f'the sentence does not say how long "{step.text}" may take'
                if any(each.when for each in (*step.rejected, *step.expired)):
                    yield f'what follows a refusal of "{step.text}" cannot have a condition'

    def _samples(self) -> dict[str, list[Json]]:
        """For each field that is tested, a value of every class that the tests tell apart."""
        tests = [test for step in self.steps if step.when for test in step.when.tests]
        return {
            field.name: _samples(field, named)
            for step in self.steps
            for field in fields_of(step)
            if (named := [test.value for test in tests if test.field == field.name])
        }

    def _route(self, values: dict[str, Json]) -> Route:
        known: dict[str, Json] = {}
        taken: list[int] = []
        for place, step in enumerate(self.steps):
            needs = step.when.needs() if step.when else ()
            if any(known.get(name) is None and _pass(tests, known) for name, tests in needs):
                return Route(values, tuple(taken), place)
            if step.when is None or step.when.holds(known):
                taken.append(place)
                known |= {field.name: values.get(field.name) for field in fields_of(step)}
                if isinstance(step, Stop):
                    break
        return Route(values, tuple(taken))


def fields_of(step: Step) -> tuple[Field, ...]:
    """The values that it yields."""
    if isinstance(step, Write):
        return (Field(step.name, "text"),)
    return step.fields if isinstance(step, Read) else ()


def _pass(tests: tuple[Test, ...], values: dict[str, Json]) -> bool:
    return all(compare(values.get(test.field), test.op, test.value) for test in tests)


def _fits(test: Test, field: Field | None) -> bool:
    if field is None:
        return False
    if test.op in ("==", "!="):
        return test.value is True if field.kind == "yes_no" else test.value in field.options
    return field.kind in NUMBERS and not isinstance(test.value, str | bool)


def _samples(field: Field, named: list[Json]) -> list[Json]:
    if field.kind not in NUMBERS:
        others = [label for label in field.labels if label not in named]
        return [*dict.fromkeys(named), *others[:1]]
    marks = sorted(set(named))
    if field.kind == "scale":
        near = (int(mark) + step for mark in marks for step in (-1, 0, 1))
        return sorted({min(max(number, field.low), field.high) for number in near})
    between = ((low + high) / 2 for low, high in pairwise(marks))
    return [marks[0] - 1, *marks, *between, marks[-1] + 1, *[None] * (field.kind == "number")]
