"""Propose what a file lacks, as a diff that only adds lines."""

import difflib
import re
from collections import defaultdict
from collections.abc import Iterator

from markdown_it import MarkdownIt

from seatrial.audit.scaffold.documents import Document
from seatrial.audit.scaffold.survey import is_told

_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_FRONTMATTER = re.compile(r"---\n.*?\n---\n", re.DOTALL)
# An author who left these out of a file of their own most likely meant to.
_ON_REQUEST = ("## Layout", "## Continuous integration")
_Opcode = tuple[str, int, int, int, int]


def proposal(path: str, old: str, document: Document) -> str | None:
    """A diff for `git apply`, in the file's own line ends. `None` if it lacks nothing.

    A missing fact goes to the end of the section with its heading, or to a new one at the end.
    """
    lines = _LINE.findall(old)
    clean = "".join(line.rstrip("\r\n").replace("\r", " ") + "\n" for line in lines)
    clean = clean.removeprefix("\ufeff")
    added = _additions(clean, document)
    if old.startswith("\ufeff") and (top := added.pop(0, None)) and not clean.strip():
        added[len(lines)] = top  # the mark must stay first, so nothing can go to the top
    if not added:
        return None
    return _diff(path, lines, added, "\r\n" if "\r\n" in old else "\n")


def _additions(old: str, document: Document) -> dict[int, list[str]]:
    """By the number of the lines that stay above them."""
    added, end = defaultdict[int, list[str]](list), old.count("\n")
    if not old.strip():
        return {0: document.text.splitlines()}
    if (head := _FRONTMATTER.match(document.text)) and not old.startswith("---"):
        added[0] += [*head[0].splitlines(), ""]
    lines, sections = old.split("\n"), _sections(old)
    new = list[str]()
    for section in re.split(r"(?m)^(?=## )", document.text):
        heading, *_ = wanted = section.split("\n")
        facts = [line for line in wanted if not is_told(document.facts.get(line, ()), old)]
        if not (facts := [line for line in facts if line not in lines]):
            continue
        if (at := sections.get(heading.removeprefix("## ").casefold())) is not None:
            added[at] += facts if lines[at - 1].startswith("- ") else ["", *facts]
        elif heading not in _ON_REQUEST:
            new += ["", heading, "", *facts] if heading.startswith("## ") else ["", *facts]
    if new:
        added[end] += new if lines[end - 1].strip() or added.get(end) else new[1:]
    return added


def _sections(text: str) -> dict[str, int]:
    """Each heading, and the number of the last line with text before the next heading."""
    tokens, lines = MarkdownIt().parse(text), text.split("\n")
    starts = [
        (tokens[n + 1].content.casefold(), token.map[0])
        for n, token in enumerate(tokens)
        if token.type == "heading_open" and token.level == 0 and token.map
    ]
    ends = {}
    for (title, _), (_, end) in zip(starts, [*starts[1:], ("", len(lines))], strict=False):
        while not lines[end - 1].strip():
            end -= 1
        ends[title] = end
    return ends


class _Known(difflib.SequenceMatcher[str]):
    """Groups edits that are already known. A search for them may take an addition for a change."""

    def __init__(self, edits: list[_Opcode]) -> None:
        super().__init__()
        self.opcodes = edits


def _diff(path: str, old: list[str], added: dict[int, list[str]], newline: str) -> str:
    new, edits, done = list[str](), list[_Opcode](), 0
    for at, more in [*sorted(added.items()), (len(old), [])]:
        put, start = [line + newline for line in more], at
        if put and at and not old[at - 1].endswith("\n"):  # a diff can only end a line anew
            put, start = [old[at - 1] + newline, *put], at - 1
        if start > done:
            edits.append(("equal", done, start, len(new), len(new) + start - done))
            new += old[done:start]
        if put:
            edits.append(("replace", start, at, len(new), len(new) + len(put)))
        new, done = new + put, at
    return f"--- a/{path}\n+++ b/{path}\n" + "".join(_hunks(old, new, edits))


def _hunks(old: list[str], new: list[str], edits: list[_Opcode]) -> Iterator[str]:
    for group in _Known(edits).get_grouped_opcodes():
        (_, a, _, b, _), (_, _, a_end, _, b_end) = group[0], group[-1]
        yield f"@@ -{a + (a_end > a)},{a_end - a} +{b + 1},{b_end - b} @@\n"
        for kind, i, i_end, j, j_end in group:
            shown = [(" " if kind == "equal" else "-") + line for line in old[i:i_end]]
            shown += [f"+{line}" for line in new[j:j_end]] if kind != "equal" else []
            for line in shown:
                yield line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"
