import random

import pytest

from seatrial.core.findings import Printed, fingerprint
from seatrial.core.ladders import CYCLE_CALLS, Repeats, Trace, _rounds

TEXTS = ["ok in 1.5 s", "ok in 22 s", "== ok", "==== ok", "======== ok", "3 failed", "4 failed"]


@pytest.mark.parametrize("seed", range(20))
def test_calls_repeat_exactly_where_their_fingerprints_do(seed):
    rng = random.Random(seed)
    lazy = plain = Repeats()
    for _ in range(10):
        cycle = [(rng.choice("ab"), rng.choice("xxy"), rng.randrange(6)) for _ in range(5)]
        for name, revision, at in cycle[: rng.randint(1, 5)] * rng.randint(1, 6):
            text, failed = rng.choice(TEXTS[at : at + 2]), rng.random() < 0.1
            lazy = lazy.after(Trace(name, "{}", revision, Printed(text)), failed)
            plain = plain.after((name, revision, fingerprint(text)), failed)
            assert (lazy.times, lazy.rung) == (plain.times, plain.rung)
            if plain.rung and not plain.warned:
                lazy, plain = lazy.after_warning(), plain.after_warning()


def test_the_most_rounds_are_found_without_trying_every_count():
    rng = random.Random(0)
    for _ in range(2000):
        start, cycle = (
            rng.choices("ab", k=rng.randrange(6)),
            rng.choices("abc", k=rng.randint(1, 5)),
        )
        calls = tuple(start + cycle * rng.randint(1, 6))
        assert _rounds(calls) == max(
            times
            for size in range(1, CYCLE_CALLS + 1)
            for times in range(1, len(calls) // size + 1)
            if calls[-size * times :] == calls[-size:] * times
        )
