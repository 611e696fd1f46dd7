"""What an installed skill held when a person agreed to it, and what has changed since.

A pin is kept twice. The user's own lies in the state folder, where neither a project nor a model
can write, and it decides. The shared one lies beside the skills, so that it reaches a clone or a
moved project. It proves no consent, and can only keep a skill out.
"""

import hashlib
import json
import os
from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import Struct

from seatrial.core.problem import Malformed
from seatrial.core.text import encodable, names, printable
from seatrial.folder.text import decode_text
from seatrial.store.blobs import sha256
from seatrial.store.home import state_folder

SHARED = ".seatrial-pins.json"
MAX_FILES, MAX_BYTES = 1000, 32 << 20  # of one skill
# Tools make these by themselves. They are never installed, and never pinned.
BYPRODUCTS = (".git", "node_modules", "__pycache__", ".DS_Store")
_MAX_RECORD_BYTES = 16 << 20
_T = TypeVar("_T")


class Pin(Struct, frozen=True, omit_defaults=True):
    """`files` has a digest for each path."""

    source: str
    files: dict[str, str]
    commit: str | None = None


class Consent(Struct, frozen=True):
    """`accepted` are the concerns that the person agreed to, at a `prompt` or with `options`."""

    time: str
    by: str
    publisher: str
    accepted: tuple[str, ...]


class OwnPin(Struct, frozen=True):
    folder: str
    pin: Pin
    consent: Consent


class _Shared(Struct, frozen=True):
    skills: dict[str, Pin]
    format: int = 1


class Pins:
    """Reads each shared file once, so make one for each look."""

    def __init__(self) -> None:
        self._shared: dict[Path, dict[str, Pin]] = {}

    @cached_property
    def _own(self) -> Path:
        return state_folder() / "skill-pins"

    def own_file(self, place: Path) -> Path:
        return self._own / f"{sha256(os.fsencode(place))}.json"

    def own(self, place: Path) -> OwnPin | None:
        return _read(self.own_file(place), OwnPin)

    def shared(self, root: Path) -> dict[str, Pin]:
        if root not in self._shared:
            found = _read(root / SHARED, _Shared)
            if found and found.format != 1:
                raise Malformed(f"a newer version wrote `{root / SHARED}`")
            self._shared[root] = found.skills if found else {}
        return self._shared[root]

    def of(self, place: Path) -> Pin | None:
        """Raises `Malformed` for a damaged record, which must not pass for a missing one."""
        own = self.own(place)
        return own.pin if own else self.shared(place.parent).get(place.name)

    def require_intact(self, *folders: Path) -> None:
        """Raises `Malformed` if one of them is pinned, and has changed."""
        for place in dict.fromkeys(map(place_of, folders)):
            if (pin := self.of(place)) and (changed := changes(pin.files, place)):
                raise Malformed(f"{names(changed, 5)} changed since it was pinned")


def place_of(folder: Path) -> Path:
    """Its own name is not resolved, or a link put in a skill's place would shed the pin."""
    return Path(os.path.realpath(folder.parent), folder.name)


def shared_text(pins: dict[str, Pin]) -> bytes:
    data = msgspec.json.encode(_Shared(pins), order="sorted")
    return msgspec.json.format(data, indent=2) + b"\n"


def fingerprint(files: dict[str, str]) -> str:
    return sha256(json.dumps(files, sort_keys=True).encode())


def changes(pinned: dict[str, str], folder: Path) -> list[str]:
    """The files that were edited, added or removed."""
    now = digests(folder)
    differing = (path for path in pinned.keys() | now.keys() if pinned.get(path) != now.get(path))
    return sorted(map(printable, differing))


def digests(folder: Path) -> dict[str, str]:
    """It stops just past the limits, which no pinned skill exceeds."""
    found, room = {}, MAX_BYTES * 2  # a checkout may have added a CR to every line
    for path, entry in islice(walk(folder), MAX_FILES + 1):
        try:
            if entry.is_symlink():
                digest = f"link to {encodable(os.readlink(entry))}"
            elif not entry.is_file() or (room := room - entry.stat().st_size) < 0:
                digest = "unread"
            else:
                data = Path(entry).read_bytes()
                text = data if b"\0" in data else data.replace(b"\r\n", b"\n")
                digest = hashlib.sha256(text).hexdigest()
        except OSError:
            digest = "unread"
        found[path] = digest
    return found


def walk(folder: Path) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """All but folders, and also each folder that cannot be listed. No link is followed."""
    pending: list[tuple[str, os.DirEntry[str] | None]] = [("", None)]
    while pending:
        prefix, parent = pending.pop()
        try:
            with os.scandir(parent or folder) as listing:
                entries = [entry for entry in listing if entry.name not in BYPRODUCTS]
        except OSError:
            if parent:
                yield prefix[:-1], parent
            continue
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                pending.append((f"{prefix}{entry.name}/", entry))
            else:
                yield prefix + entry.name, entry


def _read(file: Path, kind: type[_T]) -> _T | None:
    try:
        size = file.stat().st_size
        if not file.is_file() or size > _MAX_RECORD_BYTES:
            raise ValueError
        return msgspec.json.decode(decode_text(file.read_bytes()), type=kind)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, ValueError, RecursionError, msgspec.DecodeError):
        raise Malformed(f"the pins in `{file}` cannot be read") from None
