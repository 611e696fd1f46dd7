"""The right to append to a journal.

A claim raises the run's epoch, and an append is stored only under the newest claim. Nothing else
keeps two writers apart. A lease merely tells readers whether the writer still lives.
"""

import os
import socket
import threading
import time
import uuid
import zlib
from contextlib import suppress
from pathlib import Path

import msgspec
import psycopg

from seatrial.cluster.database.connection import ATTEMPT, Database, Row, Values
from seatrial.core.events import Event, Started
from seatrial.core.problem import Problem, SeatrialError
from seatrial.core.state import State
from seatrial.core.text import shorten
from seatrial.store.interface import ClaimLost, StoreLost

LEASE_S = 20
_RENEWAL_S = 5
_POLL_S = 0.5
_SPENDING_PARTS = 16  # or every paid call of a batch would queue for one row
_SUMMARY_CHARACTERS = 200

_CLAIM = """
WITH taken AS (
    INSERT INTO seatrial.runs AS r (id, root, batch, claim, lease)
    SELECT %(id)s, %(root)s, %(batch)s, %(claim)s, now() + %(lease)s * interval '1 second'
    WHERE %(root)s::text IS NULL OR EXISTS (
        SELECT FROM seatrial.runs WHERE id = %(root)s AND claim = %(root_claim)s FOR SHARE)
    ON CONFLICT (id) DO UPDATE
    SET epoch = r.epoch + (r.claim <> excluded.claim)::integer,
        claim = excluded.claim, lease = excluded.lease, paused = false
    WHERE %(take_over)s OR r.lease <= now() OR r.claim = excluded.claim
    RETURNING epoch, events, usd
), logged AS (
    INSERT INTO seatrial.claims (run, epoch, events, worker)
    SELECT %(id)s, epoch, events, %(worker)s FROM taken ON CONFLICT DO NOTHING
)
SELECT events, usd FROM taken"""

_HELD = """id = %(id)s AND claim = %(claim)s AND (%(root)s::text IS NULL OR EXISTS (
    SELECT FROM seatrial.runs WHERE id = %(root)s AND claim = %(root_claim)s))"""

_APPEND = f"""
WITH moved AS (
    UPDATE seatrial.runs
    SET events = events + 1, updated = now(), cancel = cancel AND %(exit)s::text IS NULL,
        started = coalesce(started, %(started)s), agent = coalesce(agent, %(agent)s),
        task = coalesce(task, %(task)s), model = %(model)s, exit = %(exit)s,
        turns = %(turns)s, usd = %(usd)s, estimated = %(estimated)s, reported = false
    WHERE {_HELD} AND events = %(number)s
    RETURNING epoch, root, batch
), paid AS (
    INSERT INTO seatrial.spending AS s
    SELECT batch, %(part)s, %(paid)s FROM moved
    WHERE batch IS NOT NULL AND root IS NULL AND %(paid)s <> 0
    ON CONFLICT (batch, part) DO UPDATE SET usd = s.usd + excluded.usd
)
INSERT INTO seatrial.events SELECT %(id)s, %(number)s, epoch, %(body)s FROM moved RETURNING 1"""

_WAS_APPENDED = f"SELECT 1 FROM seatrial.runs WHERE {_HELD} AND events = %(number)s + 1"

_SAVE_PLAN = f"""
INSERT INTO seatrial.plans SELECT id, %(body)s FROM seatrial.runs WHERE {_HELD} FOR SHARE
ON CONFLICT (run) DO UPDATE SET body = excluded.body RETURNING 1"""


class Claim:
    """A journal's writer. `folder` is for this claim alone, so a stale one spoils no other's.

    `root` is the claim on the outermost run that is being driven. Those inside it fall with it.
    """

    def __init__(self, database: Database, run_id: str, folders: Path) -> None:
        self._database, self.run_id, self.token = database, run_id, uuid.uuid4()
        self.folder = folders / f"{run_id}-{self.token.hex[:8]}"
        outer = ATTEMPT.get()
        self.root: Claim = outer if isinstance(outer, Claim) and outer.run_id != run_id else self
        self.lost: StoreLost | None = None
        self.is_cancelled = False
        self.transcript: Path | None = None
        self._events, self._usd = 0, 0.0
        self._key: dict[str, object] = {"id": run_id, "claim": self.token}
        self._key |= {"root": None if self.root is self else self.root.run_id}
        self._key |= {"root_claim": self.root.token}

    def take(self, batch: str | None, take_over: bool) -> None:
        is_inner = self.root is not self
        values = {"batch": batch, "take_over": take_over or is_inner, "lease": LEASE_S}
        values["worker"] = f"{socket.gethostname()}:{os.getpid()}"
        if rows := self._database.query(_CLAIM, self._key | values):
            self._events, self._usd = rows[0]
        elif is_inner:
            raise self.lose()
        else:
            message = f"another process is driving the run `{self.run_id}`"
            raise SeatrialError("CONFLICT", message, hint=f"seatrial runs show {self.run_id}")

    def append(self, event: Event, state: State, /) -> None:
        first = event if isinstance(event, Started) else None
        if first and self._events:  # another attempt began it after this one had looked
            raise self.lose()
        body = msgspec.json.encode(event)
        values = self._key | {
            "number": self._events,
            "body": body,
            "started": first and first.at,
            "agent": first and _plain(first.agent),
            "task": first and _plain(first.task),
            "model": _plain(state.model),
            "exit": state.ended.exit.value if state.ended else None,
            "turns": state.turns,
            "usd": state.cost.usd,
            "estimated": state.cost.estimated,
            "paid": state.cost.usd - self._usd,
            "part": zlib.crc32(self.run_id.encode()) % _SPENDING_PARTS,
        }
        # If an acknowledgement was lost, the repeated statement finds its number used.
        if not (self._ask(_APPEND, values) or self._ask(_WAS_APPENDED, values)):
            raise self.lose()
        self._events, self._usd = self._events + 1, state.cost.usd
        if self.transcript:
            with suppress(OSError), self.transcript.open("ab") as copy:
                copy.write(body + b"\n")

    def save_plan(self, text: str) -> None:
        if not self._ask(_SAVE_PLAN, self._key | {"body": text.encode()}):
            raise self.lose()

    def release(self, paused: bool) -> None:
        """If this fails, the lease runs out by itself."""
        if self.root.lost is None or isinstance(self.root.lost, ClaimLost):
            sql = """UPDATE seatrial.runs SET lease = '-infinity', paused = %s
                WHERE id = %s AND claim = %s"""
            with suppress(psycopg.Error):
                self._database.once(sql, (paused, self.run_id, self.token))

    def lose(self) -> StoreLost:
        message = f"another process has taken over the run `{self.run_id}`"
        problem = Problem("CONFLICT", message, hint=f"seatrial runs show {self.run_id}")
        self.root.lost = self.root.lost or ClaimLost(problem)
        return self.root.lost

    def _ask(self, sql: str, values: Values) -> list[Row]:
        if self.root.lost:
            raise self.root.lost
        return self._database.query(sql, values)


class Keeper:
    """One thread watches all of a process's claims, with one statement for all of them."""

    def __init__(self, database: Database) -> None:
        self._database, self._lock = database, threading.Lock()
        self._claims: set[Claim] = set()
        self._closed = threading.Event()
        self._thread: threading.Thread | None = None

    def add(self, claim: Claim) -> None:
        with self._lock:
            self._claims.add(claim)
            if self._thread is None:
                self._thread = threading.Thread(target=self._keep, name="claims", daemon=True)
                self._thread.start()

    def discard(self, claim: Claim) -> None:
        with self._lock:
            self._claims.discard(claim)

    def close(self) -> None:
        self._closed.set()

    def _keep(self) -> None:
        renewed = time.monotonic()
        while not self._closed.wait(_POLL_S):
            with self._lock:
                claims = list(self._claims)
            if not claims:
                continue
            with suppress(psycopg.Error):  # the writers notice an outage by themselves
                self._poll(claims)
                if time.monotonic() - renewed >= _RENEWAL_S:
                    self._renew(claims)
                    renewed = time.monotonic()

    def _poll(self, claims: list[Claim]) -> None:
        sql = "SELECT claim, cancel FROM seatrial.runs WHERE id = ANY(%s)"
        rows = self._database.once(sql, ([claim.run_id for claim in claims],))
        held = {row[0]: row[1] for row in rows}
        for claim in claims:
            if claim.token in held:
                claim.is_cancelled = held[claim.token]
            elif claim in self._claims:  # else it was released meanwhile
                claim.lose()

    def _renew(self, claims: list[Claim]) -> None:
        sql = """
        UPDATE seatrial.runs SET lease = now() + %s * interval '1 second' WHERE id IN (
            SELECT id FROM seatrial.runs
            WHERE id = ANY(%s) AND claim = ANY(%s) AND lease > '-infinity'
            FOR UPDATE SKIP LOCKED)"""
        ids, tokens = [claim.run_id for claim in claims], [claim.token for claim in claims]
        self._database.once(sql, (LEASE_S, ids, tokens))
        for claim in claims:
            with suppress(OSError):
                os.utime(claim.folder)  # so that no sweep takes it


def _plain(text: str) -> str:
    """For a column of text, which cannot hold NUL. The event has the text as it was."""
    return shorten(text, _SUMMARY_CHARACTERS).replace("\0", "\ufffd")
