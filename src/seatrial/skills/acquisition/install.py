"""Move skills out of quarantine, with their links, pins and lock: all of that, or none."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from seatrial.core.messages import Json
from seatrial.core.problem import SeatrialError
from seatrial.core.text import encodable, names, printable
from seatrial.folder import format as fmt
from seatrial.folder.atomic import replace_file
from seatrial.paths import real_path
from seatrial.settings.files import is_file, user_folders
from seatrial.skills.acquisition.lock import LOCK, lock_with
from seatrial.skills.discovery import INSTALLED
from seatrial.skills.pins import (
    BYPRODUCTS,
    SHARED,
    Consent,
    OwnPin,
    Pin,
    Pins,
    changes,
    digests,
    shared_text,
)
from seatrial.store.home import state_folder


class Destination(Struct, frozen=True):
    """`root` gets the skills, and `links` a link to each. Neither has a link in it."""

    root: Path
    links: Path | None = None
    lock: Path | None = None

    def link_for(self, name: str) -> Path | None:
        return self.links / name if self.links and self.links != self.root else None


class Delivery(Struct, frozen=True):
    """Without `folder`, what lies at `place` is pinned as it is. `entry` is for the lock."""

    name: str
    folder: Path | None
    place: Path
    pin: Pin
    entry: dict[str, Json] | None


def for_project(workspace: Path) -> Destination:
    """A project's links must not lead the installer out of it."""
    root, links = real_path(workspace / INSTALLED), real_path(workspace / ".claude" / fmt.SKILLS)
    _require_within(root, workspace)
    return Destination(root, links if links.is_relative_to(workspace) else None, workspace / LOCK)


def for_user() -> Destination:
    return Destination(
        real_path(Path.home() / INSTALLED), real_path(user_folders()[1] / fmt.SKILLS)
    )


def for_agent(folder: Path) -> Destination:
    if not (folder / fmt.MANIFEST).is_file():
        raise SeatrialError("NOT_FOUND", f"`{folder}` is no agent's folder")
    _require_within(root := real_path(folder / fmt.SKILLS), real_path(folder))
    return Destination(root)


def obstacle(delivery: Delivery) -> str | None:
    """Why replacing what is at its place would lose something."""
    place = delivery.place
    if not (delivery.folder and os.path.lexists(place)):
        return None
    old = Pins().of(place)
    if old and old.source != delivery.pin.source:
        return f"`{place}` came from `{old.source}`"
    if not place.is_dir():
        return f"`{place}` exists, and is no folder"
    if not place.is_symlink() and (repository := _repository_in(place)):
        return f"`{printable(repository)}` is a git repository, which no pin covers"
    if (now := digests(place)) == delivery.pin.files:
        return None
    if old is None:
        return f"`{place}` exists, and has no pin"
    edited = sorted(printable(path) for path in now if now[path] != old.files.get(path))
    return f"{names(edited)} in `{place}` changed since it was pinned" if edited else None


def install(
    deliveries: Sequence[Delivery], to: Destination, consents: Sequence[Consent], overwrite: bool
) -> Path | None:
    """Returns the folder that keeps what was overwritten, if anything was."""
    with _alone(), ExitStack() as undo:
        blocked = {each.place: why for each in deliveries if (why := obstacle(each))}
        if blocked and not overwrite:
            raise SeatrialError("CONFLICT", next(iter(blocked.values())))
        kept = _keep(list(blocked)) if blocked else None
        _make(to.root, undo)
        # On the skills' file system, so that a rename is all it takes, but not among them.
        stage = Path(tempfile.mkdtemp(dir=to.root.parent, prefix=".seatrial-"))
        undo.callback(shutil.rmtree, stage, ignore_errors=True)
        for each in deliveries:
            if each.folder:
                shutil.copytree(each.folder, stage / "new" / each.place.name)

        # Pins come first: after a crash, a skill is then left out rather than unguarded.
        pins = Pins()
        for each, consent in zip(deliveries, consents, strict=True):
            record = OwnPin(encodable(str(each.place)), each.pin, consent)
            _write(pins.own_file(each.place), msgspec.json.encode(record), undo)
        shared = pins.shared(to.root) | {each.place.name: each.pin for each in deliveries}
        _write(to.root / SHARED, shared_text(shared), undo)
        for each in deliveries:
            if each.folder:
                if os.path.lexists(each.place):
                    _move(each.place, stage / f"old-{each.place.name}", undo)
                _move(stage / "new" / each.place.name, each.place, undo)
            if changes(each.pin.files, each.place):
                raise SeatrialError("CONFLICT", f"`{each.name}` changed after it was audited")
            if (link := to.link_for(each.place.name)) and not os.path.lexists(link):
                _make(link.parent, undo)
                link.symlink_to(os.path.relpath(each.place, link.parent))
                undo.callback(link.unlink)
        entries = {each.name: each.entry for each in deliveries if each.entry}
        if to.lock and entries:
            _write(to.lock, lock_with(to.lock, entries), undo)
        undo.pop_all()
    shutil.rmtree(stage, ignore_errors=True)
    return kept


def _repository_in(skill: Path) -> str | None:
    for parent, folders, files in os.walk(skill):
        if ".git" in (*folders, *files):
            return parent
        folders[:] = [name for name in folders if name not in BYPRODUCTS]
    return None


@contextmanager
def _alone() -> Iterator[None]:
    """Two installs at once would each drop the other's entries."""
    state_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
    with open(state_folder() / "skill-install.lock", "w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def _keep(places: Sequence[Path]) -> Path:
    (parent := state_folder() / "overwritten-skills").mkdir(exist_ok=True)
    kept = Path(tempfile.mkdtemp(dir=parent, prefix=""))
    for place in places:
        if place.is_dir():
            shutil.copytree(place, kept / place.name, symlinks=True)
        else:
            shutil.copy2(place, kept / place.name, follow_symlinks=False)
    return kept


def _make(folder: Path, undo: ExitStack) -> None:
    for each in reversed((folder, *folder.parents)):
        if not each.is_dir():
            each.mkdir()
            undo.callback(_remove_if_empty, each)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def _move(old: Path, new: Path, undo: ExitStack) -> None:
    old.rename(new)
    undo.callback(new.rename, old)


def _write(file: Path, data: bytes, undo: ExitStack) -> None:
    _make(file.parent, undo)
    before = file.read_bytes() if is_file(file) else None
    replace_file(file, data)
    undo.callback(lambda: file.unlink() if before is None else replace_file(file, before))


def _require_within(root: Path, top: Path) -> None:
    if root == top or not root.is_relative_to(top):
        raise SeatrialError("PERMISSION_DENIED", f"a link in `{top}` leads its skills to `{root}`")
