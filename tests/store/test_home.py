"""Where things are kept when no variable of Seatrial's own says."""

import sys

import pytest

from seatrial.store.home import cache_folder, state_folder
from seatrial.store.runs import create_run


@pytest.mark.parametrize(
    ("system", "xdg", "state", "cache"),
    [
        ("linux", "", ".local/state", ".cache"),
        ("linux", "relative", ".local/state", ".cache"),
        ("linux", "{home}/xdg", "xdg", "xdg"),
        ("darwin", "", "Library/Application Support", "Library/Caches"),
    ],
)
def test_the_usual_folders(monkeypatch, tmp_path, system, xdg, state, cache):
    monkeypatch.setattr(sys, "platform", system)
    monkeypatch.setenv("HOME", str(tmp_path))
    for own, shared in (("SEATRIAL_HOME", "XDG_STATE_HOME"), ("SEATRIAL_CACHE", "XDG_CACHE_HOME")):
        monkeypatch.delenv(own, raising=False)
        monkeypatch.setenv(shared, xdg.format(home=tmp_path))
    assert state_folder() == tmp_path / state / "seatrial"
    assert cache_folder() == tmp_path / cache / "seatrial"


def test_a_state_folder_that_is_a_loop_of_links_fails_as_any_unusable_one(monkeypatch, tmp_path):
    (loop := tmp_path / "loop").symlink_to("loop")
    monkeypatch.setenv("SEATRIAL_HOME", str(loop))
    with pytest.raises(OSError, match="symbolic links"):
        create_run()
