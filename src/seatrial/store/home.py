"""Where Seatrial keeps things."""

import os
import sys
from pathlib import Path

from seatrial.paths import real_path


def state_folder() -> Path:
    usual = "~/Library/Application Support" if sys.platform == "darwin" else "~/.local/state"
    return chosen_folder("SEATRIAL_HOME") or real_path(_own_under("XDG_STATE_HOME", usual))


def cache_folder() -> Path:
    """Apart from the state, so that a fresh `SEATRIAL_HOME` costs no second download."""
    usual = "~/Library/Caches" if sys.platform == "darwin" else "~/.cache"
    return chosen_folder("SEATRIAL_CACHE") or _own_under("XDG_CACHE_HOME", usual)


def models_folder() -> Path:
    return cache_folder() / "models"


def chosen_folder(variable: str) -> Path | None:
    value = os.environ.get(variable, "").strip()
    return real_path(Path(value).expanduser()) if value else None


def _own_under(variable: str, usual: str) -> Path:
    """The XDG specification ignores a path that is not absolute."""
    named = os.environ.get(variable, "").strip()
    return Path(named if os.path.isabs(named) else usual, "seatrial").expanduser()
