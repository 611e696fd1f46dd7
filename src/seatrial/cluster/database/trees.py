"""Agent folders and workspaces as immutable trees, named by the digest of their listing."""

import os
import re
import secrets
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from seatrial.cluster.database.connection import Database
from seatrial.cluster.database.packing import MAX_BYTES, MAX_PATHS, Hides, contents, travelling
from seatrial.core.problem import SeatrialError
from seatrial.core.text import encodable, shorten
from seatrial.paths import real_path
from seatrial.store.blobs import sha256
from seatrial.store.home import cache_folder
from seatrial.workspace.changes import Entry, is_folder, remove, write_entry

UNUSED_S = 24 * 3600
_CHUNK_BYTES, _CHUNK_FILES = 8 << 20, 1000  # of one statement


class _Listing(Struct, frozen=True):
    name: str
    entries: dict[str, Entry]


class Trees:
    def __init__(self, database: Database) -> None:
        self._database = database

    def upload(
        self,
        folder: Path,
        *,
        agent: bool = False,
        without: Iterable[Path] = (),
        hides: Hides | None = None,
    ) -> str:
        """Only contents that the database lacks are sent. The listing goes last."""
        if not (top := folder.resolve()).is_dir():
            raise SeatrialError("NOT_FOUND", f"`{folder}` is not a folder")
        entries, chunk, size = {}, {}, 0
        for path, entry, data in contents(top, travelling(top, agent, without, hides)):
            entries[path] = entry
            if entry.digest:
                chunk[entry.digest], size = data, size + len(data)
            if size >= _CHUNK_BYTES or len(chunk) >= _CHUNK_FILES:
                self._send(chunk)
                chunk, size = {}, 0
        listing = msgspec.json.encode(_Listing(encodable(top.name), entries))
        self._send(chunk | {(digest := sha256(listing)): listing})
        return digest

    def materialise(self, digest: str) -> Path:
        """This machine's copy, which appears whole or not at all. Nothing may write to it."""
        if not re.fullmatch(r"[0-9a-f]{64}", digest):
            raise _damaged(shorten(digest, 64), "is not named by a digest")
        place = cache_folder() / "trees" / digest
        try:
            os.utime(place)
        except FileNotFoundError:
            place.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            (partial := place.with_name(f"partial-{secrets.token_hex(8)}")).mkdir()
            try:
                self._unpack(digest, partial.resolve())
                with suppress(OSError):  # another process was quicker
                    partial.rename(place)
            finally:
                remove(partial)
        return next(place.iterdir()).resolve()

    def sweep(self) -> None:
        """Remove this machine's copies that have not been asked for in a day."""
        remove_unused(cache_folder() / "trees")

    def prune(self, needed: Iterable[str]) -> int:
        """Delete the contents that no `needed` tree has. Gives their size in bytes.

        Those uploaded within a day stay, since their inputs may be on the way.
        """
        for tree in needed:
            with suppress(SeatrialError):  # no worker can use a damaged one
                self._renewed([tree, *(e.digest for e in self._listing(tree).entries.values())])
        old = "used < now() - make_interval(secs => %(age)s)"
        sql = f"""DELETE FROM seatrial.contents WHERE {old} AND digest = ANY (ARRAY (
            SELECT digest FROM seatrial.contents WHERE {old} LIMIT {_CHUNK_FILES}
        )) RETURNING octet_length(body)"""
        freed = 0
        while sizes := self._database.query(sql, {"age": UNUSED_S}):
            freed += sum(size for (size,) in sizes)
        return freed

    def _renewed(self, digests: list[str]) -> set[str]:
        """Those that the database holds. No `prune` takes them for a day."""
        sql = """UPDATE seatrial.contents SET used = now() WHERE digest = ANY (ARRAY (
            SELECT digest FROM seatrial.contents WHERE digest = ANY(%s) ORDER BY digest FOR UPDATE
        )) RETURNING digest"""
        return {digest for (digest,) in self._database.query(sql, (digests,))}

    def _listing(self, tree: str) -> _Listing:
        """Whoever can write to the database chose it, so none of it is taken on trust."""
        try:
            listing = msgspec.json.decode(dict(self._fetch(tree, [tree]))[tree], type=_Listing)
        except (msgspec.DecodeError, UnicodeDecodeError):
            raise _damaged(tree, "has no listing") from None
        _require_sound(tree, listing)
        return listing

    def _send(self, chunk: dict[str, bytes]) -> None:
        # In one order, or two uploads could deadlock.
        if new := sorted(chunk.keys() - self._renewed(list(chunk))):
            sql = """INSERT INTO seatrial.contents SELECT * FROM unnest(%s::text[], %b::bytea[])
                ON CONFLICT DO NOTHING"""
            self._database.query(sql, (new, [chunk[digest] for digest in new]), bulk=True)

    def _unpack(self, tree: str, into: Path) -> None:
        listing = self._listing(tree)
        (top := into / listing.name).mkdir()
        paths, size = defaultdict(list), 0
        for path, entry in sorted(listing.entries.items()):
            if entry.kind == "folder":
                write_entry(top / path, entry, b"")
            else:
                paths[entry.digest].append(path)
        for digest, data in self._fetch(tree, list(paths)):
            if (size := size + len(data) * len(paths[digest])) > MAX_BYTES:
                raise _damaged(tree, f"has more than {MAX_BYTES >> 20} MiB")
            for path in paths[digest]:
                if listing.entries[path].kind == "link" and (not data or b"\0" in data):
                    raise _damaged(tree, f"has a link to nowhere, `{shorten(path, 80)}`")
                write_entry(top / path, listing.entries[path], data)
        for path in (path for path, entry in listing.entries.items() if entry.kind == "link"):
            if not real_path(top / path).is_relative_to(top):
                raise _damaged(tree, f"has a link that leaves it, `{shorten(path, 80)}`")

    def _fetch(self, tree: str, digests: list[str]) -> Iterator[tuple[str, bytes]]:
        sql = "SELECT digest, octet_length(body) FROM seatrial.contents WHERE digest = ANY(%s)"
        sizes = {row[0]: row[1] for row in self._database.query(sql, (digests,))}
        if len(sizes) < len(digests):
            raise _damaged(tree, "is not whole in the database")
        sql = "SELECT digest, body FROM seatrial.contents WHERE digest = ANY(%s)"
        while sizes:
            chunk, size = list[str](), 0
            while sizes and size < _CHUNK_BYTES and len(chunk) < _CHUNK_FILES:
                digest, length = sizes.popitem()
                chunk.append(digest)
                size += length
            for digest, data in self._database.query(sql, (chunk,), bulk=True):
                if sha256(data) != digest:
                    raise _damaged(tree, "is damaged")
                yield digest, data


def remove_unused(parent: Path) -> None:
    """Each is renamed first, so that nobody finds half of it."""
    for folder in list(parent.glob("*")):
        with suppress(OSError):
            if time.time() - folder.lstat().st_mtime >= UNUSED_S:
                remove(folder.rename(parent / f"unused-{secrets.token_hex(8)}"))


def _require_sound(tree: str, listing: _Listing) -> None:
    """Each path lies in a folder of the listing, so none is reached through a link."""
    if len(listing.entries) > MAX_PATHS:
        raise _damaged(tree, f"has more than {MAX_PATHS:,} files")
    if "/" in listing.name or not _is_plain(listing.name):
        raise _damaged(tree, "has a name that leaves its place")
    for path, entry in listing.entries.items():
        parent = path.rpartition("/")[0]
        inside = not parent or is_folder(listing.entries.get(parent))
        if not (inside and all(map(_is_plain, path.split("/")))):
            raise _damaged(tree, f"has a path that leaves it, `{shorten(path, 80)}`")
        if not is_folder(entry) and not (
            entry.kind in ("file", "link") and re.fullmatch(r"[0-9a-f]{64}", entry.digest)
        ):
            raise _damaged(tree, f"has no content for `{shorten(path, 80)}`")


def _is_plain(name: str) -> bool:
    """A repository's own files could make git run a program on the worker."""
    return name.lower() not in ("", ".", "..", ".git") and "\0" not in name


def _damaged(tree: str, why: str) -> SeatrialError:
    return SeatrialError("UNREADABLE_RUN", f"the tree `{tree}` {why}", hint="seatrial runs list")
