"""`evidence.json`: what was shown about an agent folder, bound to a digest of the rest of it."""

from pathlib import Path

import msgspec

from seatrial.core.problem import SeatrialError
from seatrial.folder import format as fmt
from seatrial.folder.load import load_folder, read_text
from seatrial.folder.save import folder_digest, write_json
from seatrial.store.clock import timestamp
from seatrial.trial.proof import Proof


class _Binding(msgspec.Struct, frozen=True):
    format: int
    digest: str


class Evidence(_Binding, frozen=True):
    recorded: str
    proof: Proof


def record_evidence(path: Path, proof: Proof) -> None:
    digest = folder_digest(load_folder(path, with_cases=True), path)
    write_json(Evidence(fmt.FOLDER_FORMAT, digest, timestamp(), proof), path / fmt.EVIDENCE)


def is_stale(path: Path) -> bool:
    """Whether the folder has evidence that no longer describes it."""
    if not (path / fmt.EVIDENCE).exists():
        return False
    try:
        bound = msgspec.json.decode(read_text(path / fmt.EVIDENCE), type=_Binding)
        return bound.digest != folder_digest(load_folder(path, with_cases=True), path)
    except (ValueError, OSError, RecursionError, msgspec.DecodeError, SeatrialError):
        return True
