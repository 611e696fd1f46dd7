"""`evidence.json`: what was shown about an agent folder, bound to a digest of the rest of it."""

import hashlib
import shlex
from collections.abc import Iterable, Sequence
from pathlib import Path

import msgspec

from seatrial.core.problem import SeatrialError
from seatrial.folder import format as fmt
from seatrial.folder.digest import folder_digest
from seatrial.folder.load import load_folder
from seatrial.folder.save import write_json
from seatrial.folder.text import read_text
from seatrial.store.clock import timestamp
from seatrial.trial.proof import Proof
from seatrial.trial.scores import Level, Score, level_of

_UNREADABLE = (ValueError, OSError, RecursionError, msgspec.DecodeError, SeatrialError)


class _Binding(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    format: int
    digest: str


class Evidence(_Binding, frozen=True, kw_only=True):
    """`seen` has a digest of each case that shaped the instructions. It outlasts an edit."""

    recorded: str
    level: Level | None = None
    proof: Proof
    scores: tuple[Score, ...] = ()
    seen: tuple[str, ...] = ()


def digest_of(path: Path) -> str:
    return folder_digest(load_folder(path, with_cases=True), path)


def read_evidence(path: Path) -> Evidence | None:
    """A damaged file is an error, or the cases that it lists as `seen` would pass for unseen."""
    file = path / fmt.EVIDENCE
    try:
        return msgspec.json.decode(read_text(file), type=Evidence)
    except FileNotFoundError:
        return None
    except _UNREADABLE as error:
        raise SeatrialError(
            "INVALID_AGENT",
            f"`{file}` cannot be read: {getattr(error, 'strerror', None) or error}",
            details="Restore it, or delete it and lose its record of the cases that were seen.",
            hint=f"seatrial check {shlex.quote(str(path))} --record",
            path=str(file),
        ) from None


def record_evidence(
    path: Path, proof: Proof, scores: Sequence[Score] = (), seen: Iterable[fmt.Case] = ()
) -> None:
    """Scores of other models and arms stay for as long as the folder is the same."""
    digest, old = digest_of(path), read_evidence(path)
    kept = old.scores if old and old.digest == digest else ()
    scores = tuple({(score.model, score.arm): score for score in (*kept, *scores)}.values())
    evidence = Evidence(
        format=fmt.FOLDER_FORMAT,
        digest=digest,
        recorded=timestamp(),
        level=level_of(proof, scores),
        proof=proof,
        scores=scores,
        seen=tuple(sorted({*(old.seen if old else ()), *map(case_digest, seen)})),
    )
    write_json(evidence, path / fmt.EVIDENCE)


def seen_cases(path: Path, folder: fmt.Folder) -> tuple[str, ...]:
    seen = evidence.seen if (evidence := read_evidence(path)) else ()
    return tuple(name for name, case in folder.cases.items() if case_digest(case) in seen)


def case_digest(case: fmt.Case) -> str:
    """Of what the agent is given, so that a new name or reference does not make a case new."""
    given = msgspec.json.encode((case.input.split(), case.files), order="sorted")
    return hashlib.sha256(given).hexdigest()[:16]


def is_stale(path: Path) -> bool:
    """Whether the folder has evidence that no longer describes it."""
    if not (path / fmt.EVIDENCE).exists():
        return False
    try:
        bound = msgspec.json.decode(read_text(path / fmt.EVIDENCE), type=_Binding)
        return bound.digest != digest_of(path)
    except _UNREADABLE:
        return True
