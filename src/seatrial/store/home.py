"""Where Seatrial keeps things."""

import os
from pathlib import Path

import platformdirs


def state_folder() -> Path:
    return chosen_folder("SEATRIAL_HOME") or platformdirs.user_state_path("seatrial").resolve()


def cache_folder() -> Path:
    """Apart from the state, so that a fresh `SEATRIAL_HOME` costs no second download."""
    return chosen_folder("SEATRIAL_CACHE") or platformdirs.user_cache_path("seatrial")


def models_folder() -> Path:
    return cache_folder() / "models"


def chosen_folder(variable: str) -> Path | None:
    value = os.environ.get(variable, "").strip()
    return Path(value).expanduser().resolve() if value else None
