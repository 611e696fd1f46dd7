"""What an agent's memories look like to a person."""

from seatrial.commands.memory.entries import Memories, MemoryDetails
from seatrial.core.text import shorten
from seatrial.frontends.screens.layout import Line, Row, labelled


def listing(data: Memories) -> list[Line]:
    keyed = {f"{each.scope}/{each.name}": each for each in data}
    width = max(map(len, keyed), default=0)
    return [
        (f"{key:<{width}}  {each.type:<9}  {each.age:<19}  {shorten(each.description, 60)}", None)
        for key, each in keyed.items()
    ]


def details(data: MemoryDetails) -> list[Line]:
    rows: list[Row] = [
        ("name", f"{data.scope}/{data.name}"),
        ("type", data.type),
        ("saved", data.age),
    ]
    rows += [("description", data.description), ("path", data.path)]
    return [*labelled(rows), ("", None), (data.content, None)]
