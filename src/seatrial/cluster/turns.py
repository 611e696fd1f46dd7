"""A slice's hold on one input of a batch. Each statement may be repeated after a lost reply."""

import secrets
from datetime import datetime

from msgspec import Struct
from msgspec.json import encode

from seatrial.cluster.database import Database
from seatrial.core.problem import Problem

_EVENTS = "coalesce((SELECT events FROM seatrial.runs WHERE id = i.run), 0)"
TAKEN_UP = f"""state = 'running', since = now(), base = {_EVENTS},
    problem = NULL, due = NULL, waits = 0"""


class Turn(Struct, frozen=True):
    """One slice's hold on an input. The journal had `base` events when the run was taken up.

    `order` and `limits` come from `runs resume`. The last four fields are still encoded, so that
    a fault in them is the run's own.
    """

    run: str
    holder: str
    batch: str
    base: int
    agent: str
    workspace: str | None
    setup: bytes
    task: bytes
    order: bytes | None
    limits: bytes | None


class Terms(Struct, frozen=True):
    """Whether a turn still `holds`, and what its batch allows now, as in `Standing`."""

    holds: bool = False
    stopped: bool = True
    cap: float | None = None
    spent_before: float = 0.0


class Turns:
    def __init__(self, database: Database) -> None:
        self._query = database.query

    def take(self, run: str, queue: str, attempt: datetime) -> Turn | None:
        """A run whose timer is due is taken up too. An earlier holder can settle it no more.

        `attempt` is when Temporal handed the task out. A worker that thaws finds tasks which have
        long gone to others, and must not take those runs back.
        """
        holder = secrets.token_hex(8)
        values = {"run": run, "queue": queue, "attempt": attempt, "holder": holder}
        ours = "run = %(run)s AND b.id = batch AND queue = %(queue)s AND attempt <= %(attempt)s"
        self._query(
            f"""UPDATE seatrial.inputs i SET {TAKEN_UP} FROM seatrial.batches b
            WHERE {ours} AND state = 'settled' AND due <= now()""",
            values,
        )
        found = self._query(
            f"""UPDATE seatrial.inputs SET holder = %(holder)s, attempt = %(attempt)s
            FROM seatrial.batches b WHERE {ours} AND state = 'running'
            RETURNING batch, base, agent, workspace, setup, task, orders, limits""",
            values,
        )
        return Turn(run, holder, *found[0]) if found else None

    def pause(self, run: str, queue: str) -> float | None:
        """Seconds until the timer of a parked workflow is due, or a year if that is sooner."""
        query = """SELECT least(greatest(1, extract(epoch FROM due - now())), 86400 * 365)::float8
            FROM seatrial.inputs JOIN seatrial.batches b ON b.id = batch
            WHERE run = %s AND queue = %s AND state = 'settled' AND due IS NOT NULL"""
        return next((seconds for (seconds,) in self._query(query, (run, queue))), None)

    def terms(self, turn: Turn) -> Terms:
        found = self._query(
            """SELECT holder IS NOT DISTINCT FROM %s, stopped, cap, spent_before
            FROM seatrial.inputs JOIN seatrial.batches b ON b.id = batch WHERE run = %s""",
            (turn.holder, turn.run),
        )
        return Terms(*found[0]) if found else Terms()

    def postpone(self, turn: Turn, most: int) -> int | None:
        """Have the run tried again, in its place. Gives how often that has been done before.

        `None` after `most` times, or if the batch was not going well when the run first failed.
        """
        found = self._query(
            f"""UPDATE seatrial.inputs i SET waits = waits + 1, base = {_EVENTS}, orders = NULL
            FROM seatrial.batches b WHERE run = %s AND holder = %s AND b.id = batch
                AND waits < %s AND (waits > 0 OR (worked AND errors = 0))
            RETURNING waits - 1""",
            (turn.run, turn.holder, most),
        )
        return found[0][0] if found else None

    def put_back(self, turn: Turn) -> None:
        self._query(
            """UPDATE seatrial.inputs SET state = 'queued', holder = NULL, orders = NULL
            WHERE run = %s AND holder = %s""",
            (turn.run, turn.holder),
        )

    def settle(
        self,
        turn: Turn,
        *,
        problem: Problem | None = None,
        due: str | None = None,
        error: Problem | None = None,
        weight: int = 1,
        worked: bool = False,
    ) -> None:
        """An `error` adds `weight` to the batch's streak, and a run that `worked` ends that."""
        self._query(
            """WITH settled AS (
                UPDATE seatrial.inputs SET state = 'settled', since = now(), holder = NULL,
                    orders = NULL, problem = %(problem)s, due = %(due)s::timestamptz
                WHERE run = %(run)s AND holder = %(holder)s RETURNING batch
            )
            UPDATE seatrial.batches SET cause = %(error)s, worked = worked OR %(worked)s,
                errors = CASE WHEN %(worked)s THEN 0 ELSE errors + %(weight)s END
            WHERE id = (SELECT batch FROM settled)
                AND (%(error)s::bytea IS NOT NULL
                    OR (%(worked)s AND (errors > 0 OR NOT worked)))""",
            {
                "run": turn.run,
                "holder": turn.holder,
                "problem": problem and encode(problem),
                "due": due,
                "error": error and encode(error),
                "weight": weight,
                "worked": worked,
            },
        )
