"""What a copied example looks like to a person."""

from seatrial.commands.building.new_from import CopiedAgent
from seatrial.frontends.screens import trials
from seatrial.frontends.screens.layout import Line, Row, labelled


def lines(data: CopiedAgent) -> list[Line]:
    rows: list[Row] = [("purpose", data.purpose), ("level", data.level), ("next", data.next)]
    return labelled(rows) + (trials.table(data.scores) if data.scores else [])
