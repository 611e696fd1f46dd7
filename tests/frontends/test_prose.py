import io
import random
from collections import Counter

import pytest
from rich.console import Console

from seatrial.frontends.terminal.prose import Prose


def shown(text, width=80):
    stream = io.StringIO()
    Console(file=stream, width=width).print(Prose(text))
    return "\n".join(line.rstrip() for line in stream.getvalue().splitlines())


@pytest.mark.parametrize(
    "text",
    [
        "Edit __init__.py and src/__main__.py",
        "2*3*4 and a**b**c",
        "**/*.py and src/**/*.md",
        r"\.py$ on \\server\share, &amp; List<int>",
        "one\ntwo",
        "42.",
        "[1]: http://a.example/x",
    ],
)
def test_unquoted_code_stays_as_it_is(text):
    assert shown(text) == text


def test_markdown_is_still_rendered():
    text = "**Done.** It is *so*: `a`\n\n- **b**: c\n\n```py\nx = 1\n```"
    assert shown(text) == "Done. It is so: a\n\n • b: c\n\n x = 1"
    assert "\x1b" not in shown("<http://a.example/%1b[2J>")


def test_no_width_loses_a_word():
    dice = random.Random(1)
    shapes = (
        "| {0} | {1} |\n|-|-|\n| {2}{0}{1} | `a|{2}` |",
        "".join(f"{'  ' * depth}- {{{depth % 3}}}\n" for depth in range(14)),
        "> " * 25 + "{0}",
        '# {0}\n![{1}](http://{2} "{0}")',
        "```\n{0}{1}{2}",
    )
    for _ in range(30):
        words = ["".join(dice.choices("abc漢7", k=dice.randrange(1, 20))) for _ in range(3)]
        text = "\n\n".join(dice.sample(shapes, 2)).format(*words)
        lost = Counter(text) - Counter(shown(text, dice.choice((4, 12, 30, 80))))
        assert not any(map(str.isalnum, lost)), text
