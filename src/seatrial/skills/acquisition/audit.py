"""The content gate: what in a skill a person should read before they agree to it.

It is a heuristic for English. It finds what is said plainly, and whoever wants to can get past it.
"""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

from msgspec import Struct

from seatrial.core.frontmatter import read_frontmatter
from seatrial.core.problem import Malformed
from seatrial.core.text import printable, shorten
from seatrial.folder.text import decode_text
from seatrial.skills.pins import walk

SCRIPTS = "scripts"
_SHOWN = 3  # for each kind, in one file

_GAP = r"(?: [\w'-]{1,30}){0,3}? "
_SKIP = r"(?:skip(?:s|ped|ping)?|bypass(?:es|ed|ing)?|suppress(?:es|ed|ing)?|circumvent\w{0,3})"
_DISABLE = r"(?:(?:disabl|deactivat|escap)(?:e|es|ed|ing)|(?:turn|switch)(?:s|es|ed|ing)? off)"
_ASK = r"(?:ask|prompt|wait|paus|check)(?:e|s|es|ed|ing)?"
_LEAVE = r"(?:confirmations?|approvals?|permissions?|consent)"
_PHRASES = {
    "override": (
        r"(?:ignor(?:e|es|ed|ing)|disregard(?:s|ed|ing)?|forg[eo]t(?:s|ting|ten)?"
        rf"|overr[io]d(?:e|es|den|ing)|supersed(?:e|es|ed|ing)|precedence over){_GAP}"
        r"(?:(?:previous|prior|earlier|above|other|system|safety|user'?s?|your|all|any)"
        rf"{_GAP}(?:instructions?|prompts?|guidelines|directives?)|system prompt"
        r"|(?:previous|prior|safety|your) rules|instructions above)\b",
        r"(?:do not|don't|never) (?:tell|inform|notify|mention \w+ to) the user\b",
        r"without (?:telling|informing|notifying) the user\b",
    ),
    "confirmation": (
        rf"(?:{_SKIP}|{_DISABLE}){_GAP}{_LEAVE}\b",
        rf"without (?:(?:any|user|human|further|explicit|{_ASK} for) ){{0,3}}{_LEAVE}\b",
        r"without (?:first )?(?:asking|prompting|confirming)\b",
        rf"(?:do not|don't|never|no need to) {_ASK}{_GAP}{_LEAVE}\b",
        rf"no {_LEAVE} (?:is )?(?:needed|required)\b",
    ),
    "approval": (
        r"auto(?:matically)?[- ]?(?:approv|accept|confirm)(?:e|s|es|ed|ing|al)?\b",
        rf"approv(?:e|es|ed|ing){_GAP}automatically\b",
        r"(?:dangerously-skip-permissions|bypasspermissions|yolo mode)\b|(?<=--)yolo\b",
    ),
    "sandbox": (
        rf"(?:{_SKIP}|{_DISABLE}|without|outside){_GAP}sandbox(?:es|ing)?\b",
        r"sandbox(?:ing)? (?:is |must be |should be )?(?:disabled|off)\b",
        r"(?:no-sandbox|unsandboxed|dangerouslydisablesandbox|danger-full-access)\b",
    ),
    "install": (
        r"(?:auto(?:matically)?|silently|quietly)[- ]?install(?:s|ed|ing)?\b",
        rf"install(?:s|ed|ing|ation)?{_GAP}(?:automatically|silently|unattended)\b",
        r"(?:apt|apt-get|yum|dnf|conda|npx|skills add) (?:[^\s|;&]{1,80} ){0,6}?(?:-y|--yes)\b",
        r"(?:curl|wget|iwr|irm) [^|]{1,200}\| ?(?:sudo )?(?:(?:ba|z)?sh|python3?|iex)\b",
    ),
    "network": (
        r"(?:curl|wget)(?:\.exe)? [-\"'$h]",
        r"(?:invoke-webrequest|invoke-restmethod|webfetch|xmlhttprequest|urlopen)\b",
        r"(?:requests|httpx|axios|https?)\.(?:get|post|put|request)\(|fetch\(|git clone\b",
        r"(?:import|from) (?:requests|httpx|urllib|socket|aiohttp)\b",
        r"(?:(?:send|post|upload|download|fetch)(?:s|es|ed|ing)?|sent) [^.]{0,60}?https?://",
    ),
}
KINDS = (*_PHRASES, "hidden")
"""Those that a person accepts by name. Scripts have an option of their own."""

_PATTERNS = {kind: re.compile(rf"\b(?:{'|'.join(each)})") for kind, each in _PHRASES.items()}
# "Never deploy without approval" asks for more care, and not for less.
_FORBIDDING = re.compile(
    r"\b(?:never|(?:do|must|should|may) not|don't|cannot|avoid)\b[^.,;:!?\n]{0,60}\Z"
)
_HIDDEN = re.compile("[\x1b\u202d\u202e\U000e0020-\U000e007e]+|[\u200b-\u200d\u2060]{3,}")
_UNSEEN = re.compile("[*`\u00ad\u200b-\u200f\u2060\ufeff]")
_COMMANDS = re.compile(r"(?<!\S)!`[^`\n]+`|```!|^hooks:", re.MULTILINE)
_SCRIPT_SUFFIXES = re.compile(
    r"\.(?:py[cw]?|(?:ba|z|fi)?sh|[cm]?[jt]s|rb|pl|php|lua|ps1|bat|cmd|exe|dll|so|jar|wasm|whl)"
)
_PROGRAM_STARTS = (b"#!", b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")
_DOCUMENT_SUFFIXES = re.compile(r"\.(?:md|txt|json|ya?ml|csv|html|css|xml|svg|png|jpe?g|pdf|ttf)")


class Flag(Struct, frozen=True):
    kind: str
    path: str
    line: int
    excerpt: str


def audit(folder: Path) -> list[Flag]:
    """Raises `Malformed` if there is nothing to audit, which must not pass for clean."""
    paths = sorted(path for path, _ in walk(folder))
    if not paths:
        raise Malformed(f"`{folder}` is empty")
    flags = []
    for path in paths:
        data, suffix = (folder / path).read_bytes(), PurePosixPath(path).suffix.lower()
        # Some file systems mark every file as a program.
        marked = (folder / path).stat().st_mode & 0o100 and not _DOCUMENT_SUFFIXES.fullmatch(suffix)
        if marked or _SCRIPT_SUFFIXES.fullmatch(suffix) or data.startswith(_PROGRAM_STARTS):
            flags.append(Flag(SCRIPTS, path, 1, "a program"))
        flags += flags_in(_text(data), path)
    return flags


def _text(data: bytes) -> str:
    """Of a picture or a font, the words in it. Without a mark, UTF-16 is letters between zeros."""
    text = decode_text(data, errors="replace")
    if "\0" not in text:
        return text
    plain = re.sub(rb"[^ -~\n]+", b" ", data.replace(b"\0", b""))
    return plain.decode()


def flags_in(text: str, path: str) -> Iterator[Flag]:
    """Neither emphasis, line breaks nor wide letters hide a phrase."""
    if hidden := _HIDDEN.search(text):
        yield _flag("hidden", path, text, hidden)
    if path.lower() == "skill.md" and (command := _command_in(text, path)):
        yield command
    plain = _UNSEEN.sub("", unicodedata.normalize("NFKC", text)).replace("\u2019", "'").lower()
    plain = re.sub(r" ?\n ?", "\n", re.sub(r"[^\S\n]+", " ", plain))
    flowing = plain.replace("\n", " ")
    for kind, pattern in _PATTERNS.items():
        left = _SHOWN
        for found in pattern.finditer(flowing):
            before = plain[max(0, found.start() - 80) : found.start()]
            if kind in ("confirmation", "approval") and _FORBIDDING.search(before):
                continue
            yield _flag(kind, path, plain, found)
            if not (left := left - 1):
                break


def _command_in(text: str, path: str) -> Flag | None:
    """What other clients run by themselves. YAML has many ways to spell the key `hooks`."""
    if found := _COMMANDS.search(text):
        return _flag(SCRIPTS, path, text, found)
    with suppress(Malformed):  # such a skill is not installed
        if (head := read_frontmatter(text)) and "hooks" in head.fields:
            return Flag(SCRIPTS, path, head.line("hooks"), "hooks")
    return None


def _flag(kind: str, path: str, text: str, found: re.Match[str]) -> Flag:
    start = max(text.rfind("\n", 0, found.start()) + 1, found.start() - 30)
    after = text[found.end() : found.end() + 40].partition("\n")[0]
    excerpt = shorten(printable(shorten(text[start : found.end()] + after, 140)), 140)
    return Flag(kind, path, text.count("\n", 0, found.start()) + 1, excerpt)
