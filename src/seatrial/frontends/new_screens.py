"""What a copied example looks like to a person."""

from seatrial.commands.new_from import CopiedAgent
from seatrial.frontends import trial_screens
from seatrial.frontends.layout import Line, Row, labelled


def lines(data: CopiedAgent) -> list[Line]:
    rows: list[Row] = [("purpose", data.purpose), ("level", data.level), ("next", data.next)]
    return labelled(rows) + (trial_screens.table(data.scores) if data.scores else [])
