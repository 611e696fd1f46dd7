"""The store interface, on PostgreSQL."""

import copy
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

from seatrial.cluster.database.claims import Claim, Keeper
from seatrial.cluster.database.connection import ATTEMPT, Database, Row
from seatrial.cluster.database.trees import remove_unused
from seatrial.core.budget import Cost
from seatrial.core.events import Event, Started
from seatrial.core.problem import SeatrialError
from seatrial.runtime.slices import SliceOver
from seatrial.store.blobs import sha256
from seatrial.store.home import state_folder
from seatrial.store.interface import StoredRun, Summary
from seatrial.store.journal import decode_journal
from seatrial.workspace.changes import remove
from seatrial.workspace.site import remove_scratch

_KEPT_BYTES = 1 << 20  # of a run's blobs, in memory: its revisions are read again and again
_ACTIVITY = "CASE WHEN lease > now() THEN 'running' WHEN paused THEN 'paused' ELSE 'crashed' END"
_SUMMARY = f"id, started, agent, task, model, coalesce(exit, {_ACTIVITY}), turns, usd, estimated"
_OWN_TABLES = ("events", "blobs", "plans", "claims")
_DELETE = (
    "WITH gone AS (DELETE FROM seatrial.runs WHERE id = %(id)s AND lease <= now() RETURNING id)"
    + "".join(
        f", {table} AS (DELETE FROM seatrial.{table} WHERE run = (TABLE gone))"
        for table in _OWN_TABLES
    )
    + " SELECT 1 FROM seatrial.runs WHERE id = %(id)s AND NOT EXISTS (TABLE gone)"
)


class DatabaseStore:
    """With `take_over`, a writer replaces one that still lives. That is for a supervised worker."""

    def __init__(self, database: Database, *, take_over: bool = False) -> None:
        self.database, self.take_over, self.keeper = database, take_over, Keeper(database)
        self.batch: str | None = None

    def close(self) -> None:
        self.keeper.close()

    def for_batch(self, batch: str | None) -> Self:
        """The same store, whose new runs count towards the batch's spending."""
        view = copy.copy(self)
        view.batch = batch
        return view

    def spent(self, batch: str) -> float:
        """In USD. A run's children count once, through its own journal."""
        sql = "SELECT coalesce(sum(usd), 0) FROM seatrial.spending WHERE batch = %s"
        return float(self.database.query(sql, (batch,))[0][0])

    def sweep(self) -> None:
        """Remove the stages that killed workers have left on this machine."""
        remove_unused(_claims_folder())

    def create(self, run_id: str) -> "DatabaseRun":
        return DatabaseRun(self, run_id)

    def find(self, run_id: str) -> "DatabaseRun | None":
        sql = "SELECT 1 FROM seatrial.runs WHERE id = %s AND events > 0"
        return DatabaseRun(self, run_id) if self.database.query(sql, (run_id,)) else None

    def page(
        self, offset: int, limit: int | None, without: tuple[str, ...] = ()
    ) -> tuple[list["DatabaseRun"], int]:
        chosen = "FROM seatrial.runs WHERE events > 0 AND NOT agent ^@ ANY(%s::text[])"
        total = self.database.query(f"SELECT count(*) {chosen}", (list(without),))[0][0]
        sql = f"SELECT {_SUMMARY} {chosen} ORDER BY id DESC OFFSET %s LIMIT %s"
        bounds = (min(offset, total), None if limit is None else min(limit, total))
        rows = self.database.query(sql, (list(without), *bounds))
        return [DatabaseRun(self, row[0], _summary(row)) for row in rows], total

    def mark_reported(self, run_id: str) -> None:
        self.database.query("UPDATE seatrial.runs SET reported = true WHERE id = %s", (run_id,))

    def idle(self, seconds: float, keep: int) -> list["DatabaseRun"]:
        sql = f"""
        SELECT {_SUMMARY} FROM (
            SELECT * FROM seatrial.runs WHERE events > 0 ORDER BY id DESC OFFSET %s
        ) AS older WHERE extract(epoch FROM now() - updated) >= %s ORDER BY id DESC"""
        rows = self.database.query(sql, (min(keep, 1 << 62), seconds))
        return [DatabaseRun(self, row[0], _summary(row)) for row in rows]


class DatabaseRun(StoredRun):
    def __init__(self, store: DatabaseStore, run_id: str, summary: Summary | None = None) -> None:
        self.id, self.path = run_id, _claims_folder() / run_id
        self._store, self._summary = store, summary
        self._blobs = _Blobs(store.database, run_id)
        self._claim: Claim | None = None

    @property
    def place(self) -> str:
        return f"{self._store.database.shown}#{self.id}"

    @property
    def blobs(self) -> "_Blobs":
        return self._blobs

    @contextmanager
    def write(self) -> Iterator[Claim]:
        """If the store was lost, that is what leaves the block, whatever came of it inside."""
        store, claim = self._store, Claim(self._store.database, self.id, _claims_folder())
        claim.take(store.batch, store.take_over)
        outer = ATTEMPT.set(claim.root)
        self._claim, self.path = claim, claim.folder
        store.keeper.add(claim)
        paused = False
        try:
            claim.folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            claim.folder.mkdir()
            yield claim
        except BaseException as error:
            paused = isinstance(error, SliceOver)
            if claim.root.lost:
                raise claim.root.lost from None
            raise
        finally:
            store.keeper.discard(claim)
            ATTEMPT.reset(outer)
            self._claim = None
            claim.release(paused)
            with suppress(OSError):
                remove_scratch(claim.folder / self.scratch.name)
                remove(claim.folder)

    def read(self) -> tuple[Started, list[Event], list[int]]:
        if not (lines := self._lines()):
            raise SeatrialError("NOT_FOUND", f"there is no run `{self.id}`")
        return decode_journal(lines, self.place)

    def first_line(self) -> bytes:
        rows = self._ask("SELECT body FROM seatrial.events WHERE run = %(id)s AND number = 0")
        return bytes(rows[0][0]) + b"\n" if rows else b""

    def transcript(self) -> Path:
        assert self._claim, "only a writer has a folder"
        if self._claim.transcript is None:
            file = self.path / "journal.jsonl"
            file.write_bytes(b"".join(line + b"\n" for line in self._lines()))
            self._claim.transcript = file
        return self._claim.transcript

    def summary(self) -> Summary | None:
        return self._summary

    @property
    def is_being_written(self) -> bool:
        return bool(self._ask("SELECT 1 FROM seatrial.runs WHERE id = %(id)s AND lease > now()"))

    @property
    def activity(self) -> str:
        rows = self._ask(f"SELECT {_ACTIVITY} FROM seatrial.runs WHERE id = %(id)s")
        return str(rows[0][0]) if rows else "crashed"

    @property
    def is_unreported(self) -> bool:
        sql = """SELECT 1 FROM seatrial.runs
            WHERE id = %(id)s AND batch IS NOT NULL AND root IS NULL AND NOT reported"""
        return bool(self._ask(sql))

    def save_plan(self, text: str) -> None:
        assert self._claim, "only a writer saves a plan"
        self._claim.save_plan(text)

    def plan_file(self) -> Path:
        file = self.path / "plan.md"
        for (body,) in self._ask("SELECT body FROM seatrial.plans WHERE run = %(id)s"):
            file.write_bytes(body)
        return file

    def request_cancel(self) -> None:
        self._ask("UPDATE seatrial.runs SET cancel = true WHERE id = %(id)s AND exit IS NULL")

    def drop_stale_cancel(self) -> None:
        """None is stale: an ending clears it, and until then it holds for every attempt."""

    def must_stop(self) -> bool:
        """A writer that has lost its claim stops too, and then fails to record that."""
        return bool((claim := self._claim) and (claim.is_cancelled or claim.root.lost))

    def idle_seconds(self) -> float:
        sql = "SELECT extract(epoch FROM now() - updated) FROM seatrial.runs WHERE id = %(id)s"
        return max((float(row[0]) for row in self._ask(sql)), default=0.0)

    def size(self) -> int:
        tables = ("events", "blobs", "plans")
        bodies = (f"SELECT octet_length(body) FROM seatrial.{t} WHERE run = %(id)s" for t in tables)
        sql = f"SELECT coalesce(sum(n), 0) FROM ({' UNION ALL '.join(bodies)}) AS sizes (n)"
        return int(self._ask(sql)[0][0])

    def delete(self, clear: Callable[[], None]) -> None:
        if self._ask(_DELETE):
            raise SeatrialError("CONFLICT", f"another process is driving the run `{self.id}`")
        clear()

    def _lines(self) -> list[bytes]:
        sql = "SELECT body FROM seatrial.events WHERE run = %s ORDER BY number"
        return [body for (body,) in self._store.database.query(sql, (self.id,), bulk=True)]

    def _ask(self, sql: str) -> list[Row]:
        return self._store.database.query(sql, {"id": self.id})


class _Blobs:
    """They need no fence, since a digest has only one content."""

    def __init__(self, database: Database, run_id: str) -> None:
        self._database, self._run_id = database, run_id
        self._stored: set[str] = set()
        self._kept: dict[str, bytes] = {}
        self._room = _KEPT_BYTES

    def __contains__(self, digest: str) -> bool:
        sql = "SELECT 1 FROM seatrial.blobs WHERE run = %s AND digest = %s"
        if digest not in self._stored and self._database.query(sql, (self._run_id, digest)):
            self._stored.add(digest)
        return digest in self._stored

    def put(self, data: bytes) -> str:
        if (digest := sha256(data)) not in self._stored:
            sql = "INSERT INTO seatrial.blobs VALUES (%s, %s, %b) ON CONFLICT DO NOTHING"
            self._database.query(sql, (self._run_id, digest, data), bulk=True)
            self._keep(digest, data)
        return digest

    def get(self, digest: str) -> bytes:
        if digest in self._kept:
            return self._kept[digest]
        sql = "SELECT body FROM seatrial.blobs WHERE run = %s AND digest = %s"
        rows = self._database.query(sql, (self._run_id, digest), bulk=True)
        if not rows or sha256(data := bytes(rows[0][0])) != digest:
            message = f"the blob `{digest}` of the run `{self._run_id}` is missing or damaged"
            raise SeatrialError("UNREADABLE_RUN", message, hint="seatrial runs list")
        self._keep(digest, data)
        return data

    def _keep(self, digest: str, data: bytes) -> None:
        self._stored.add(digest)
        if len(data) <= self._room:
            self._kept[digest] = data
            self._room -= len(data)


def _claims_folder() -> Path:
    return state_folder() / "claims"


def _summary(row: Row) -> Summary:
    _, started, agent, task, model, exit, turns, usd, estimated = row
    return Summary(started, agent, task, model, exit, turns, Cost(usd, estimated).rounded())
