"""Check skills strictly.

An error is what the format's reference validator refuses, so other tools may not load the skill.
What the specification asks beyond that, or only recommends, is a warning.
"""

import codecs
import os
import re
from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from pathlib import Path
from unicodedata import normalize
from urllib.parse import unquote

from msgspec import Struct

from seatrial.core.context import BYTES_PER_TOKEN
from seatrial.core.frontmatter import Frontmatter, read_frontmatter
from seatrial.core.problem import Malformed, Problem, Severity
from seatrial.core.text import shorten
from seatrial.skills.discovery import files_under
from seatrial.skills.skill import FILE, MAX_DESCRIPTION, MAX_NAME, is_same_name, real_file, text_of

FIELDS = ("name", "description", "license", "compatibility", "metadata", "allowed-tools")
MAX_COMPATIBILITY = 500
ADVISED_LINES, ADVISED_TOKENS = 500, 5000
MAX_FINDINGS = 50  # for one skill

_LINKED_CHARACTERS = 100_000  # of a body are searched for links; parsing Markdown is slow
_FENCE = re.compile(r"--- *(?: #.*)?")
_NOT_LOCAL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:|//|#|$")
_MARKS = {
    codecs.BOM_UTF8: "it starts with a byte-order mark",
    codecs.BOM_UTF16_LE: "it is UTF-16",
    codecs.BOM_UTF16_BE: "it is UTF-16",
}
# Other tools' fields that a run obeys, so that moving one changes what the skill does.
_OBEYED = {"when_to_use", "disable-model-invocation", "user-invocable", "paths", "hooks"}
_OBEYED |= {"disallowed-tools"}
_QUOTE = "put the value in double quotes"


class Finding(Struct, frozen=True):
    code: str
    severity: Severity
    file: str
    line: int
    message: str
    fix: str


class _Fault(Struct, frozen=True):
    code: str
    line: int
    message: str
    fix: str
    severity: Severity = "error"


def lint_paths(paths: Iterable[Path]) -> tuple[int, list[Finding]]:
    """How many skills there are, and what is wrong. One that several paths lead to counts once."""
    files: dict[str, Path] = {}
    findings: list[Finding] = []
    for path in paths:
        problems: list[Problem] = []
        found = list(files_under(path, set(), problems)) if os.path.isdir(path) else [path]
        for file in found[:1] if found and found[0].parent == path else found:
            files.setdefault(os.path.join(os.path.realpath(file.parent), file.name), file)
        for problem in problems if not (found and found[0].parent == path) else ():
            fix = "repair or remove it" if problem.path else "name a folder nearer to the skills"
            where = problem.path or str(path)
            findings.append(Finding("UNREADABLE", "error", where, 1, problem.message, fix))
        if not (found or problems):
            said, fix = f"there is no {FILE} in this folder or below", f"add a {FILE}"
            findings.append(Finding("NO_SKILL", "error", str(path), 1, said, fix))
    first: dict[str, Path] = {}
    for file in files.values():
        findings += lint_file(file)
        if (other := first.setdefault(name := _folder_name(file), file)) != file:
            said = f"`{other}` is called `{name}` too, and a run loads only one"
            findings.append(Finding("NAME_TAKEN", "warning", str(file), 1, said, "rename one"))
    return len(files), list(dict.fromkeys(findings))


def lint_file(file: Path) -> list[Finding]:
    """By line. Where there are too many, warnings give way."""
    faults = sorted(_faults(file), key=lambda each: each.severity != "error")[:MAX_FINDINGS]
    faults.sort(key=lambda each: each.line)
    return [Finding(f.code, f.severity, str(file), f.line, f.message, f.fix) for f in faults]


def name_fault(name: str) -> str | None:
    """Why the format does not allow this name. It allows the letters of any script."""
    name = normalize("NFKC", name)
    if not name:
        return "is empty"
    if len(name) > MAX_NAME:
        return f"has {len(name):,} characters, and {MAX_NAME} is the most"
    if name != name.lower():
        return "has a capital letter"
    if odd := next((char for char in name if not (char.isalnum() or char == "-")), None):
        return f"has {odd!r}, which is not a letter, a digit or a hyphen"
    return None if all(name.split("-")) else "has a hyphen at an end, or two in a row"


def name_like(text: str) -> str:
    """A name that the format allows."""
    words = re.findall(r"[^\W_]+", normalize("NFKC", text[:1000]).lower())
    name = "-".join(words)[:MAX_NAME].rstrip("-")
    return "my-skill" if name_fault(name) else name


def _folder_name(file: Path) -> str:
    return Path(os.path.abspath(file)).parent.name


def _faults(file: Path) -> Iterator[_Fault]:
    if file.name != FILE:
        severity: Severity = "warning" if file.name == FILE.lower() else "error"
        yield _Fault("FILE_NAME", 1, f"the file is not called {FILE}", "rename it", severity)
    try:
        text, strays = text_of(real := real_file(file))
        with real.open("rb") as stream:
            start = stream.read(3)
    except (Malformed, OSError) as error:
        yield _Fault("UNREADABLE", 1, str(error), "make it a plain file of UTF-8 text")
        return
    causes = [(1, why) for mark, why in _MARKS.items() if start.startswith(mark)]
    for line, why in causes + [(stray.line, "it is not UTF-8") for stray in strays]:
        yield _Fault("ENCODING", line, why, "save it as UTF-8 without a byte-order mark")
    try:
        head = read_frontmatter(text)
    except Malformed as error:
        fix = "write one `key: value` a line between two `---` lines, and quote each value"
        yield _Fault("YAML", error.line, str(error), fix)
        return
    if head is None:
        fix = "start the file with `---`, `name: ...`, `description: ...` and `---`, a line each"
        yield _Fault("FRONTMATTER", 1, "it does not start with frontmatter", fix)
        return
    above = text[: len(text.rstrip()) - len(head.body)]
    yield from _syntax(head, above.rstrip().split("\n"))
    yield from _name(head, _folder_name(file))
    yield from _fields(head)
    yield from _body(head.body, above.count("\n") + 1, real.parent)


def _syntax(head: Frontmatter, lines: list[str]) -> Iterator[_Fault]:
    """`lines` are those of the frontmatter, with its fences."""
    for number, which in ((1, "first line of the file"), (len(lines), "end of the frontmatter")):
        if not _FENCE.fullmatch(lines[number - 1]):
            said = f"the {which} is not `---`"
            yield _Fault("FRONTMATTER", number, said, "write three hyphens, and nothing else")
    for key in head.mended:
        said = f"YAML cannot read `{shorten(key, 40)}` as it is meant"
        fix = f"{_QUOTE}, after a colon and a space; indent with spaces"
        yield _Fault("YAML", head.line(key), said, fix)
    for number, key in head.repeated:
        yield _Fault("YAML", number, f"`{shorten(key, 40)}` stands twice", "remove one")
    for number, what in head.unusual:
        fix = f"{_QUOTE}, or give each item a line of its own"
        yield _Fault("YAML_STYLE", number, f"the reference validator refuses {what}", fix)
    for number, line in enumerate(lines[1:-1], 2):
        if "---" in line and not _FENCE.fullmatch(line):
            said = "some tools end the frontmatter at any `---`"
            yield _Fault("DASHES", number, said, "use fewer hyphens", "warning")
    written = lines[min(head.line("description"), len(lines)) - 1].partition(":")[2].strip()
    if (value := head.text("description")) and written.removeprefix(value).startswith(" #"):
        said = "the description ends at ` #`, which starts a comment"
        yield _Fault("COMMENT", head.line("description"), said, _QUOTE, "warning")


def _name(head: Frontmatter, folder: str) -> Iterator[_Fault]:
    name, line = head.text("name"), head.line("name")
    if not name:
        why = "is empty, or not text" if "name" in head.fields else "is missing"
        yield _Fault("NAME", line, f"`name` {why}", f'write `name: "{name_like(folder)}"`')
    elif fault := name_fault(name):
        fix = f"call the skill and its folder `{name_like(name)}`"
        yield _Fault("NAME", line, f"the name `{shorten(name, 80)}` {fault}", fix)
    elif not is_same_name(name, folder):
        said = f"the name is `{name}`, but the folder is `{folder}`"
        yield _Fault("NAME_MISMATCH", line, said, "rename the one after the other")


def _fields(head: Frontmatter) -> Iterator[_Fault]:
    fields, texts = head.fields, head.texts
    if not head.text("description"):
        why = "is empty" if "description" in fields else "is missing"
        fix = "say in `description` what the skill does, and when to use it"
        yield _Fault("DESCRIPTION", head.line("description"), f"`description` {why}", fix)
    for key, most in (("description", MAX_DESCRIPTION), ("compatibility", MAX_COMPATIBILITY)):
        if (length := len(texts.get(key, ""))) > most:
            said = f"`{key}` has {length:,} characters, and {most:,} is the most"
            yield _Fault(key.upper(), head.line(key), said, "move the details into the body")
    if "compatibility" in fields and not head.text("compatibility"):
        severity: Severity = "warning" if "compatibility" in texts else "error"
        said, fix = "`compatibility` is empty, or not text", "write a sentence, or remove it"
        yield _Fault("COMPATIBILITY", head.line("compatibility"), said, fix, severity)
    for key in ("license", "allowed-tools"):
        if key in fields and key not in texts:
            fix = "write it on one line, with spaces between the items"
            yield _Fault("FIELD_TYPE", head.line(key), f"`{key}` is not text", fix, "warning")
    if not isinstance(metadata := fields.get("metadata", {}), dict):
        said, fix = "`metadata` does not map keys to text", 'indent `key: "value"` lines below it'
        yield _Fault("FIELD_TYPE", head.line("metadata"), said, fix, "warning")
    else:
        for key in (key for key, value in metadata.items() if not isinstance(value, str)):
            said = f"`{shorten(key, 40)}` in `metadata` is not text"
            yield _Fault("FIELD_TYPE", head.line("metadata", key), said, _QUOTE, "warning")
    for key in [key for key in fields if key not in FIELDS][:MAX_FINDINGS]:
        said = f"the format has no field `{shorten(key, 40)}`"
        yield _Fault("UNKNOWN_FIELD", head.line(key), said, _fix_for(key))


def _fix_for(key: str) -> str:
    if key in _OBEYED:
        return "remove it if the skill must suit every tool; Seatrial heeds it only where it is"
    close = get_close_matches(key[:40].lower(), FIELDS, n=1, cutoff=0.75)
    return f"write `{close[0]}`" if close else "move it under `metadata`, as text"


def _body(body: str, first: int, folder: Path) -> Iterator[_Fault]:
    if not body:
        said, fix = "there are no instructions", "write them below the frontmatter"
        yield _Fault("BODY_EMPTY", first, said, fix, "warning")
    lines, tokens = body.count("\n") + 1, int(len(body.encode()) / BYTES_PER_TOKEN)
    if lines > ADVISED_LINES or tokens > ADVISED_TOKENS:
        said = (
            f"the body has {lines:,} lines and about {tokens:,} tokens; "
            f"at most {ADVISED_LINES} and {ADVISED_TOKENS:,} are advised"
        )
        fix = "move details into files under `references/`, and link to them"
        yield _Fault("BODY_LONG", first, said, fix, "warning")
    for line, target in _links(body[:_LINKED_CHARACTERS]):
        path = unquote(re.split("[#?]", target)[0]).removeprefix("${CLAUDE_SKILL_DIR}/")
        shown = shorten(path, 80)
        if not Path(os.path.normpath(folder / path)).is_relative_to(folder):
            said = f"the link to `{shown}` leaves the skill's folder, which is installed alone"
            fix = "copy the file into the folder, and link to it by a relative path"
            yield _Fault("LINK_OUTSIDE", first + line, said, fix, "warning")
        elif not os.path.exists(folder / path):
            said, fix = f"the link to `{shown}` leads nowhere", "add the file, or correct the link"
            yield _Fault("LINK_BROKEN", first + line, said, fix, "warning")


def _links(body: str) -> Iterator[tuple[int, str]]:
    """Those to files, each with its line from 0. What stands in code is no link."""
    if "](" not in body and "]:" not in body:
        return
    from markdown_it import MarkdownIt

    for block in MarkdownIt().parse(body):
        line = block.map[0] if block.map else 0
        for token in block.children or ():
            line += token.type in ("softbreak", "hardbreak")
            target = str(token.attrs.get("href") or token.attrs.get("src") or "")
            if not _NOT_LOCAL.match(target):
                yield line, target
