"""What a copied example looks like to a person."""

from seatrial.commands.new_from import CopiedAgent
from seatrial.frontends import trial_screens

Line = tuple[str, str | None]


def lines(data: CopiedAgent) -> list[Line]:
    rows = [("purpose", data.purpose), ("level", data.level), ("next", data.next)]
    shown: list[Line] = [(f"{label:<13} {text}", None) for label, text in rows if text]
    return shown + (trial_screens.table(data.scores) if data.scores else [])
