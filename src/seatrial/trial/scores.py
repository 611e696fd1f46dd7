"""What a trial finds: a mark for each attempt, and their counts with intervals."""

import math
from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from seatrial.core.budget import Cost
from seatrial.core.messages import Json
from seatrial.trial.proof import Proof

Level = Literal["well-formed", "checker proven", "measured"]
Arm = Literal["agent", "plain"]
Mark = Literal["right", "refused", "wrong"]
"""`wrong` was delivered. `refused` is any run that handed nothing out."""
Basis = Literal["truth", "reference", "checker"]
"""What told right from wrong: a hidden test, the reference, or only the agent's own checks."""

_Z = 1.959964  # 95% of a normal distribution lies within this many deviations


class Attempt(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One run on one case. `why` says what was wrong, or why nothing was delivered.

    `uncompared` names the fields and files that could not be held against the reference.
    """

    case: str
    model: str
    arm: Arm
    mark: Mark
    exit: str
    run_id: str
    turns: int
    seconds: float
    cost: Cost
    basis: Basis | None = None
    why: str | None = None
    uncompared: tuple[str, ...] = ()
    output: Json = None
    changed: tuple[str, ...] = ()


class Share(Struct, frozen=True):
    """A count, and the 95% interval of the rate behind it."""

    count: int
    low: float
    high: float


class Score(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One arm on one model. `by_checker` counts deliveries that only the agent's checks judged.

    `overrides` are the options by which its runs differed from those of the folder as it is.
    """

    model: str
    arm: Arm
    cases: int
    right: Share
    refused: Share
    wrong: Share
    cost: Cost
    seconds: float
    by_checker: int = 0
    uncompared: tuple[str, ...] = ()
    overrides: tuple[str, ...] = ()
    note: str | None = None


class Trial(Struct, frozen=True, kw_only=True):
    """`seen` are the cases that were left out, because they have shaped the instructions."""

    agent: str
    purpose: str
    level: Level
    proof: Proof
    case_authors: tuple[str, ...]
    seen: tuple[str, ...]
    scores: tuple[Score, ...]
    attempts: tuple[Attempt, ...]
    cost: Cost


def share(count: int, of: int) -> Share:
    """Wilson's interval, which stays honest for few cases and for counts of none or all."""
    if not of:
        return Share(count, 0.0, 1.0)
    rate, pull = count / of, _Z**2 / of
    middle = (rate + pull / 2) / (1 + pull)
    reach = _Z * math.sqrt(rate * (1 - rate) / of + pull / (4 * of)) / (1 + pull)
    return Share(count, round(max(0.0, middle - reach), 3), round(min(1.0, middle + reach), 3))


def scores_of(
    attempts: Sequence[Attempt], overrides: tuple[str, ...], note: str | None = None
) -> tuple[Score, ...]:
    """One for each model and arm, in the order of their first attempts."""
    groups: dict[tuple[str, Arm], list[Attempt]] = {}
    for attempt in attempts:
        groups.setdefault((attempt.model, attempt.arm), []).append(attempt)
    return tuple(_score(group, overrides, note) for group in groups.values())


def level_of(proof: Proof, scores: Sequence[Score]) -> Level:
    """Each level includes the one below, so a score does not lift an unproven checker."""
    return "measured" if scores and proof.level == "checker proven" else proof.level


def _score(attempts: list[Attempt], overrides: tuple[str, ...], note: str | None) -> Score:
    def marked(mark: Mark) -> Share:
        return share(sum(attempt.mark == mark for attempt in attempts), len(attempts))

    return Score(
        model=attempts[0].model,
        arm=attempts[0].arm,
        cases=len(attempts),
        right=marked("right"),
        refused=marked("refused"),
        wrong=marked("wrong"),
        cost=sum((attempt.cost for attempt in attempts), Cost()).rounded(),
        seconds=round(sum(attempt.seconds for attempt in attempts), 1),
        by_checker=sum(attempt.basis == "checker" for attempt in attempts),
        uncompared=tuple(sorted({name for attempt in attempts for name in attempt.uncompared})),
        overrides=overrides,
        note=note,
    )
