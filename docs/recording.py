"""Draw what a terminal showed as an SVG: `python docs/recording.py RECORDING docs/first-run.svg`.

RECORDING has the raw bytes that a program wrote to a terminal of 100 columns. They are played on an
emulated one of 200 rows, so every line is kept as it stood at the end.
"""

import sys
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from xml.sax.saxutils import escape

import pyte

COLUMNS, ROWS = 100, 200
CELL, LINE, MARGIN = 8, 17, 16  # pixels
PAPER, INK = "#14181f", "#dde3ea"
COLORS = {
    "red": "#ff7b72",
    "green": "#6fdc8c",
    "brown": "#e8c15a",  # pyte's name for yellow
    "blue": "#79b8ff",
    "magenta": "#d2a8ff",
    "cyan": "#6cd4de",
}


def svg(recording: bytes) -> str:
    screen = pyte.Screen(COLUMNS, ROWS)
    pyte.ByteStream(screen).feed(recording)
    rows = len("\n".join(screen.display).rstrip().splitlines())
    width, height = COLUMNS * CELL + 2 * MARGIN, rows * LINE + 2 * MARGIN
    lines = "\n".join(text for row in range(rows) for text in _texts(screen, row))
    return f"""<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" \
width="{width}" font-family="ui-monospace, Menlo, Consolas, monospace" font-size="13.3">
<rect width="{width}" height="{height}" rx="8" fill="{PAPER}"/>
{lines}
</svg>
"""


def _texts(screen: pyte.Screen, row: int) -> Iterator[str]:
    """Each run of one style is held to the width of its cells, so columns align in any font."""
    cells = [screen.buffer[row][column] for column in range(len(screen.display[row].rstrip()))]
    x, y = MARGIN, MARGIN + (row + 1) * LINE - 4
    for (color, bold), group in groupby(cells, lambda cell: (cell.fg, cell.bold)):
        run = [cell.data for cell in group]
        look = (
            f'xml:space="preserve" fill="{COLORS.get(color, INK)}"' + ' font-weight="bold"' * bold
        )
        length = len(run) * CELL
        yield f'<text x="{x}" y="{y}" textLength="{length}" {look}>{escape("".join(run))}</text>'
        x += length


if __name__ == "__main__":
    source, target = map(Path, sys.argv[1:])
    target.write_text(svg(source.read_bytes()), encoding="utf-8")
