"""The gate: the room is the sentence's, and holds up in MuJoCo."""

from pathlib import Path

import room  # noqa: F401  (it makes `bodies` importable)

# isort: split
from bodies.protocol import given, report
from room.gate import judge
from room.layout import lay_out
from room.vocabulary import Room, described

if __name__ == "__main__":
    sentence, answer = given(Room)
    report(*judge(sentence, lay_out(answer, described()), Path("room.xml").read_text("utf-8")))
