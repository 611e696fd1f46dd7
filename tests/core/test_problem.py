import pickle

import pytest

from seatrial import Limits, SeatrialError
from seatrial.models.failure import ModelFailure


@pytest.mark.parametrize("error", [SeatrialError("A", "b", hint="c"), ModelFailure("quota", "b")])
def test_an_error_can_cross_between_processes(error):
    copy = pickle.loads(pickle.dumps(error))
    assert (type(copy), str(copy), vars(copy)) == (type(error), "b", vars(error))


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({"turns": "3"}, "a whole number, not `'3'`"),
        ({"usd": True}, "a number, not `True`"),
        ({"usd": float("inf")}, "finite"),
        ({"seconds": float("nan")}, "above zero"),
    ],
)
def test_a_bad_limit_says_what_is_wanted(given, said):
    with pytest.raises(SeatrialError, match=f"must be {said}"):
        Limits(**given)
