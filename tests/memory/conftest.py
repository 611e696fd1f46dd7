import pytest

from seatrial.memory import recall


@pytest.fixture(autouse=True)
def prompt_choice(monkeypatch):
    """However busy the machine is, a choice comes before the first turn."""
    monkeypatch.setattr(recall, "GRACE", 30)
