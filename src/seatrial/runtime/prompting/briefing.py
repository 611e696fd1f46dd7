"""What the model is shown of the workspace before its first turn.

Finding the code behind a failure costs a strong model a few turns, and a small one often never
finds it. So small files that the task or the failure points to are shown at once.
"""

import re
from itertools import islice
from pathlib import PurePosixPath

from seatrial.core.context import Context
from seatrial.core.text import encodable
from seatrial.prompts import prompt
from seatrial.tools.files import Files
from seatrial.tools.text import Text
from seatrial.workspace.view import Place

LISTED_FILES = 30  # a small project's whole tree
SEARCHED_FILES = 2000
SHOWN_BYTES = 3000  # a local model reads this much in about half a minute

_DEFINITION = re.compile(r"\b(?:def|class|function|fn|func) +(\w+)")


def briefing(files: Files, task: str, context: Context, findings: str = "") -> str:
    """A read-only file or a skill's is shown only if the task names it."""
    clues = f"{task}\n{findings}"
    stage = files.view.stage
    found = list(islice(files.view.files(files.locate(".")), SEARCHED_FILES))
    skills = tuple(f.shown.removesuffix("SKILL.md") for f in found if f.shown.endswith("/SKILL.md"))
    found = [f for f in found if f.shown in task or not f.shown.startswith(skills)]
    sections = []
    if 0 < len(found) <= LISTED_FILES:
        listed = (f"`{f.shown}`" + " (read-only)" * stage.is_read_only(f.shown) for f in found)
        sections.append(prompt("system/listing", files=", ".join(listed)))
    words, room = set(re.findall(r"\w+", clues)), min(SHOWN_BYTES, context.result_cap * 3 // 4)
    ranked = sorted(((_relevance(f, clues, words), f) for f in found), key=lambda pair: -pair[0])
    for relevance, file in ranked:
        size = file.real.stat().st_size if relevance else 0
        if 0 < size <= room and (file.shown in task or not stage.is_read_only(file.shown)):
            room -= size
            text = files.read(file.shown)[1].text.replace("\r\n", "\n").rstrip("\n")
            sections.append(prompt("system/file", path=file.shown, text=text))
    return encodable("\n\n".join(sections))


def _relevance(file: Place, clues: str, words: set[str]) -> int:
    if not file.staged or file.real.stat().st_size > SHOWN_BYTES:
        return 0
    text = Text(file.real.read_bytes()).text
    if "\0" in text:
        return 0
    named = PurePosixPath(file.shown).name in clues
    return 2 * named + len(words.intersection(_DEFINITION.findall(text)))
