from pathlib import Path

import pytest

from seatrial.runtime.calls.moved import Places, redirected

PLACES = Places(frozenset({"/s/1"}), frozenset({"/old/w"}), frozenset({"/old/w/agent"}))
MOVES = PLACES.moves(Path("/s/2"), Path("/new/w"), Path("/new/a"))


@pytest.mark.parametrize(
    ("given", "used"),
    [
        ("cat /old/w/x '/s/1/shared/y' /old/w", "cat /new/w/x '/s/2/shared/y' /new/w"),
        ("/old/w/agent/skills/s", "/new/a/skills/s"),
        ("/old/w2 /s/10 /x/old/w ./old/w", "/old/w2 /s/10 /x/old/w ./old/w"),
    ],
)
def test_only_whole_folders_are_redirected_and_content_stays(given, used):
    arguments = {"command": given, "content": given, "path": 1}
    assert redirected(arguments, MOVES) == arguments | {"command": used}


def test_a_run_that_has_not_moved_redirects_nothing():
    assert PLACES.moves(Path("/s/1"), Path("/old/w"), Path("/old/w/agent")) == {}
