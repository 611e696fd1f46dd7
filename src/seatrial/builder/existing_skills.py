"""Look for a skill that does the job already. It is only proposed, and never installed."""

import re
import shlex
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from msgspec import Struct

from seatrial.builder import sentence as read
from seatrial.core.operator import Operator
from seatrial.core.problem import SeatrialError
from seatrial.core.ranking import ranked
from seatrial.skills.acquisition import registry
from seatrial.skills.discovery import discover, roots_of

MAX_PROPOSED = 3
PATIENCE_S = 2.0  # for all queries together; a build must not wait for a registry

_QUOTED = re.compile(r"`[^`]*`|\"[^\"]*\"|\u201c[^\u201d]*\u201d|(?<!\w)'[^']*'(?!\w)")
_FORMATS = frozenset(
    """csv tsv json jsonl yaml toml xml html css svg png pdf docx xlsx pptx epub sql markdown latex
    excel powerpoint python javascript typescript rust java react docker""".split()  # noqa: SIM905
)
_SUFFIXES = {"md": "markdown", "py": "python", "js": "javascript", "ts": "typescript"}
_VAGUE = frozenset(
    """file files folder make write create turn fix add change new use using so until pass passes
    our your per not only""".split()  # noqa: SIM905
)


class ProposedSkill(Struct, frozen=True):
    """`publisher` is the registry's verdict, or `installed`. `command` gives it to the agent."""

    name: str
    publisher: str
    command: str


def keywords(sentence: str) -> tuple[list[str], list[str]]:
    """Well-known formats, and plain words. No name, number, path, address or quotation is one."""
    formats, plain = [], []
    for place, token in enumerate(_QUOTED.sub(" ", sentence).split()):
        word = token.strip(".,;:!?()")
        suffix = word.rpartition(".")[2].lower()
        if (known := _SUFFIXES.get(suffix, suffix)) in _FORMATS:
            formats.append(known)
        elif re.fullmatch(r"[a-z]{3,20}", word := word if place else word.lower()):
            plain += [word] if word not in _VAGUE and read.is_telling(word) else []
    return list(dict.fromkeys(formats)), list(dict.fromkeys(plain))


def queries(sentence: str) -> list[str]:
    """A format alone finds too much, so it is paired with a word of the job."""
    formats, plain = keywords(sentence)
    pairs = [*pairwise(formats), *((form, word) for word in plain[:3] for form in formats[:2])]
    paired = [" ".join(pair) for pair in (*pairs, *pairwise(plain))]
    return (paired or [*formats, *plain])[: registry.MAX_QUERIES]


async def propose(
    sentence: str, workspace: Path, target: Path, private: bool, operator: Operator
) -> tuple[ProposedSkill, ...]:
    """With a `private` model nothing else leaves the machine, so the registry must be asked for."""
    formats, plain = keywords(sentence)
    terms = [*formats, *plain]

    def proposal(name: str, publisher: str, *source: str) -> ProposedSkill:
        command = ("seatrial", "skill", "add", *source, "--agent", str(target))
        return ProposedSkill(name, publisher, shlex.join(command))

    installed = discover(roots_of(workspace)).skills
    about = {name: skill.description for name, skill in installed.items()}
    found = [
        proposal(name, "installed", str(installed[name].folder))
        for name in ranked(" ".join(terms), about)
        if _fits(terms, name, about[name])
    ]
    for hit in await _search(queries(sentence), private, operator):
        known = any(hit.name == each.name for each in found)
        fits = _fits(terms, hit.name, hit.description or "", hit.queries - 1)
        if fits and hit.publisher != "REFUSE" and not known:
            found.append(proposal(hit.name, hit.publisher, hit.source, "--skill", hit.name))
    return tuple(found[:MAX_PROPOSED])


def _fits(terms: Sequence[str], name: str, description: str, support: int = 0) -> bool:
    """Its name has a word of the job, and something more speaks for it."""
    named = [term for term in terms if ranked(term, {name: ""})]
    described = [term for term in terms if ranked(term, {name: description})]
    return bool(named) and (len(described) + support > 1 or name.lower() in terms)


async def _search(asked: list[str], private: bool, operator: Operator) -> Sequence[registry.Hit]:
    if not asked or (private and not registry.chosen_address()):
        return ()
    try:
        if (url := registry.address()) is None:
            return ()
        operator.note("ok", "STEP", f"searching {url} for skills: {', '.join(asked)}")
        return (await registry.search(url, asked, patience=PATIENCE_S)).hits
    except SeatrialError as error:
        operator.note("ok", "SKILL_SEARCH_SKIPPED", f"going on without it: {error}")
        return ()
