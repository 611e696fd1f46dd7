"""After the gate: pictures, and the page in which to walk."""

from pathlib import Path

import room  # noqa: F401  (it makes `bodies` importable)

# isort: split
from bodies.protocol import given
from room.layout import lay_out
from room.route import Floor
from room.show.page import page
from room.show.pictures import pictures
from room.vocabulary import Room, described

if __name__ == "__main__":
    sentence, answer = given(Room)
    layout = lay_out(answer, described())
    legs = Floor(layout).legs()
    views = dict(pictures(layout, legs))
    Path("views").mkdir(exist_ok=True)
    for name, png in views.items():
        Path("views", f"{name}.png").write_bytes(png)
    Path("walk.html").write_text(page(sentence, layout, legs, views), "utf-8")
