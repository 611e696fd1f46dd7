"""The compiler: from the vocabulary to MJCF and USD."""

from pathlib import Path

import room  # noqa: F401  (it makes `bodies` importable)

# isort: split
from bodies.mjcf import mjcf
from bodies.protocol import Refused, given, report
from room.layout import lay_out
from room.usd import usda
from room.vocabulary import Room, described


def main() -> None:
    _, answer = given(Room)
    try:
        bodies = lay_out(answer, described()).bodies
    except Refused as refused:
        return report(refused.findings)
    Path("room.xml").write_text(mjcf(answer.title, bodies), "utf-8")
    Path("room.usda").write_text(usda(answer.title, bodies), "utf-8")
    return report([])


if __name__ == "__main__":
    main()
