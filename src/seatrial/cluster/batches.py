"""Batches and their inputs in PostgreSQL. Each statement may be repeated after a lost reply.

An input is `queued`, then `running` until its run ends or waits, and then `settled`. Each command
that attaches to a batch opens a new `round`, and only that round's inputs are started.
"""

import secrets
from collections.abc import Sequence
from datetime import datetime

from msgspec import Struct
from msgspec.json import encode
from msgspec.structs import astuple

from seatrial.cluster.database import Database
from seatrial.cluster.submission import Order, Setup, decoded
from seatrial.core.budget import Limits
from seatrial.core.problem import Problem

_SCHEMA = [
    """
    CREATE TABLE seatrial.batches (
        id text PRIMARY KEY, round text NOT NULL, setup bytea NOT NULL, queue text NOT NULL,
        jobs integer NOT NULL, cap float8, spent_before float8 NOT NULL,
        stopped boolean NOT NULL DEFAULT false, errors integer NOT NULL DEFAULT 0, cause bytea,
        worked boolean NOT NULL DEFAULT false, opened timestamptz NOT NULL DEFAULT now()
    );
    CREATE TABLE seatrial.inputs (
        run text PRIMARY KEY, batch text NOT NULL REFERENCES seatrial.batches ON DELETE CASCADE,
        round text NOT NULL, place bigint NOT NULL, label bytea NOT NULL,
        task bytea NOT NULL, agent text NOT NULL, workspace text,
        state text NOT NULL DEFAULT 'queued', woken boolean NOT NULL DEFAULT false,
        since timestamptz NOT NULL DEFAULT now(), base integer NOT NULL DEFAULT 0, holder text,
        orders bytea, limits bytea, problem bytea, due timestamptz,
        attempt timestamptz NOT NULL DEFAULT '-infinity', waits integer NOT NULL DEFAULT 0,
        delivered boolean NOT NULL DEFAULT false
    );
    CREATE INDEX ON seatrial.inputs (batch);
    CREATE INDEX ON seatrial.inputs (batch, round, place) WHERE state = 'queued';
    CREATE INDEX ON seatrial.inputs (batch) WHERE state = 'running';
    CREATE INDEX ON seatrial.inputs (batch, round, since) WHERE state = 'settled' AND NOT delivered
    """
]
_EVENTS = "coalesce((SELECT events FROM seatrial.runs WHERE id = i.run), 0)"
_TAKEN_UP = f"""state = 'running', since = now(), base = {_EVENTS},
    problem = NULL, due = NULL, waits = 0"""
_MARK = "(extract(epoch FROM since) * 1e6)::bigint"
_RUNNING = "FROM seatrial.inputs WHERE batch = %(batch)s AND state = 'running'"


class Work(Struct, frozen=True):
    """One input, at its `place` in the queue. `label` is the client's own.

    `agent` and `workspace` are the digests of trees.
    """

    run: str
    place: int
    label: bytes
    task: str
    agent: str
    workspace: str | None = None


class Standing(Struct, frozen=True):
    """`errors` counts the runs that ended in an error in a row, the last of them for `cause`.

    `spent_before` is what the batch has cost apart from the runs that this database has counted.
    """

    round: str
    queue: str
    cap: float | None
    spent_before: float
    stopped: bool
    errors: int
    cause: Problem | None
    running: int
    has_queued: bool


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


class Settled(Struct, frozen=True):
    """`problem` kept the run from beginning or from going on."""

    run: str
    label: bytes
    problem: Problem | None


class Batches:
    def __init__(self, database: Database) -> None:
        database.migrate("batches", _SCHEMA)
        self._query = database.query

    def open(
        self,
        batch: str,
        setup: Setup,
        queue: str,
        jobs: int,
        cap: float | None,
        spent: float,
        stopped: bool,
    ) -> str:
        """Gives the new round. `spent` is the cost that the client knows of, here and elsewhere."""
        round = secrets.token_hex(8)
        self._query(
            """INSERT INTO seatrial.batches AS b
                (id, round, setup, queue, jobs, cap, spent_before, stopped)
            VALUES (%s, %s, %s, %s, %s, %s, greatest(0, %s - (
                SELECT coalesce(sum(usd), 0) FROM seatrial.spending WHERE batch = %s
            )), %s) ON CONFLICT (id) DO UPDATE SET
                round = excluded.round, setup = excluded.setup, queue = excluded.queue,
                jobs = excluded.jobs, cap = excluded.cap, opened = now(),
                spent_before = greatest(b.spent_before, excluded.spent_before),
                stopped = excluded.stopped, errors = 0, cause = NULL, worked = false""",
            (batch, round, encode(setup), queue, jobs, cap, spent, batch, stopped),
        )
        return round

    def stop(self, batch: str) -> bool:
        """Whether there is such a batch."""
        stopping = "UPDATE seatrial.batches SET stopped = true WHERE id = %s RETURNING 1"
        return bool(self._query(stopping, (batch,)))

    def add(self, batch: str, round: str, inputs: Sequence[Work]) -> None:
        """A run that has begun keeps its agent and its workspace.

        One that has completed, or was stopped by a hook, is only delivered. Any other is looked at
        again by a worker.
        """
        runs, places, labels, tasks, agents, trees = map(
            list, zip(*map(astuple, inputs), strict=True)
        )
        begun = "i.state = 'running' OR EXISTS (SELECT FROM seatrial.runs WHERE id = i.run)"
        self._query(
            f"""INSERT INTO seatrial.inputs AS i
                (run, place, label, task, agent, workspace, batch, round)
            SELECT *, %s, %s FROM unnest(
                %s::text[], %s::bigint[], %s::bytea[], %s::bytea[], %s::text[], %s::text[])
            ON CONFLICT (run) DO UPDATE SET
                round = excluded.round, place = excluded.place, label = excluded.label,
                delivered = false,
                agent = CASE WHEN {begun} THEN i.agent ELSE excluded.agent END,
                workspace = CASE WHEN {begun} THEN i.workspace ELSE excluded.workspace END,
                state = CASE WHEN i.state = 'running' OR (i.problem IS NULL AND EXISTS (
                    SELECT FROM seatrial.runs
                    WHERE id = i.run AND exit IN ('completed', 'hook_stopped')
                )) THEN i.state ELSE 'queued' END
            WHERE i.round <> excluded.round""",
            (batch, round, runs, places, labels, list(map(encode, tasks)), agents, trees),
        )

    def standing(self, batch: str) -> Standing | None:
        found = self._query(
            f"""SELECT round, queue, cap, spent_before, stopped, errors, cause,
                (SELECT count(*) {_RUNNING}),
                EXISTS (SELECT FROM seatrial.inputs
                    WHERE batch = b.id AND round = b.round AND state = 'queued')
            FROM seatrial.batches b WHERE id = %(batch)s""",
            {"batch": batch},
        )
        if not found:
            return None
        round, queue, cap, before, stopped, errors, cause, running, queued = found[0]
        cause = _problem(cause)
        return Standing(round, queue, cap, before, stopped, errors, cause, running, queued)

    def fill(self, batch: str) -> None:
        """Take queued inputs into the window, as far as it has room."""
        self._query(
            f"""WITH b AS (SELECT round, jobs FROM seatrial.batches WHERE id = %(batch)s),
            next AS (
                SELECT run FROM seatrial.inputs
                WHERE batch = %(batch)s AND round = (SELECT round FROM b) AND state = 'queued'
                ORDER BY place
                LIMIT greatest(0, (SELECT jobs FROM b) - (SELECT count(*) {_RUNNING}))
                FOR UPDATE SKIP LOCKED
            )
            UPDATE seatrial.inputs i SET {_TAKEN_UP}, woken = false
            WHERE run = ANY (ARRAY (SELECT run FROM next))""",
            {"batch": batch},
        )

    def unwoken(self, batch: str) -> list[tuple[str, int]]:
        """Running inputs whose workflow may not know yet, each with a mark for `woken`."""
        return [
            (run, mark)
            for run, mark in self._query(
                f"SELECT run, {_MARK} {_RUNNING} AND NOT woken", {"batch": batch}
            )
        ]

    def woken(self, marked: Sequence[tuple[str, int]]) -> None:
        """One that has settled and was taken up again meanwhile still has to be woken."""
        runs, marks = map(list, zip(*marked, strict=True))
        self._query(
            f"""UPDATE seatrial.inputs SET woken = true WHERE run = ANY (ARRAY (
                SELECT run FROM seatrial.inputs
                JOIN unnest(%s::text[], %s::bigint[]) AS given (run, mark) USING (run)
                WHERE mark = {_MARK} FOR UPDATE OF inputs SKIP LOCKED))""",
            (runs, marks),
        )

    def lingering(self, batch: str, seconds: float) -> list[str]:
        query = f"SELECT run {_RUNNING} AND since < now() - make_interval(secs => %(seconds)s)"
        return [run for (run,) in self._query(query, {"batch": batch, "seconds": seconds})]

    def take(self, run: str, queue: str, attempt: datetime) -> Turn | None:
        """A run whose timer is due is taken up too. An earlier holder can settle it no more.

        `attempt` is when Temporal handed the task out. A worker that thaws finds tasks which have
        long gone to others, and must not take those runs back.
        """
        holder = secrets.token_hex(8)
        values = {"run": run, "queue": queue, "attempt": attempt, "holder": holder}
        ours = "run = %(run)s AND b.id = batch AND queue = %(queue)s AND attempt <= %(attempt)s"
        self._query(
            f"""UPDATE seatrial.inputs i SET {_TAKEN_UP} FROM seatrial.batches b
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

    def leave(self, turn: Turn) -> tuple[bool, bool, float | None, float]:
        """Whether the turn still holds and the batch is stopped, its cap, and `spent_before`."""
        found = self._query(
            """SELECT holder = %s, stopped, cap, spent_before
            FROM seatrial.inputs JOIN seatrial.batches b ON b.id = batch WHERE run = %s""",
            (turn.holder, turn.run),
        )
        holds, stopped, cap, before = found[0] if found else (False, True, None, 0.0)
        return bool(holds), stopped, cap, before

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

    def undelivered(self, batch: str, round: str, most: int) -> list[Settled]:
        """In the order in which they settled."""
        found = self._query(
            """SELECT run, label, problem FROM seatrial.inputs
            WHERE batch = %s AND round = %s AND state = 'settled' AND NOT delivered
            ORDER BY since LIMIT %s""",
            (batch, round, most),
        )
        return [Settled(run, label, _problem(problem)) for run, label, problem in found]

    def delivered(self, runs: list[str]) -> None:
        self._query("UPDATE seatrial.inputs SET delivered = true WHERE run = ANY (%s)", (runs,))

    def queue_of(self, run: str) -> str | None:
        """`None` unless the run is that of an input."""
        query = """SELECT queue FROM seatrial.inputs JOIN seatrial.batches b ON b.id = batch
            WHERE run = %s"""
        return next((queue for (queue,) in self._query(query, (run,))), None)

    def order(self, run: str, order: Order, limits: Limits | None) -> bool:
        """Take the run up, outside the window. False if it is under way for another reason."""
        values = {"run": run, "order": encode(order), "limits": limits and encode(limits)}
        taking = f"""UPDATE seatrial.inputs i SET {_TAKEN_UP}, woken = false,
                orders = %(order)s, limits = coalesce(%(limits)s, limits)
            WHERE run = %(run)s AND state <> 'running' RETURNING 1"""
        taken = """SELECT 1 FROM seatrial.inputs WHERE run = %(run)s AND orders = %(order)s
            AND limits IS NOT DISTINCT FROM coalesce(%(limits)s, limits)"""
        return bool(self._query(taking, values) or self._query(taken, values))

    def outcome(self, run: str) -> tuple[str, Problem | None]:
        """The input's state, and the `problem` with which it settled."""
        found = self._query("SELECT state, problem FROM seatrial.inputs WHERE run = %s", (run,))
        return (found[0][0], _problem(found[0][1])) if found else ("queued", None)


def _problem(data: bytes | None) -> Problem | None:
    return decoded(data, Problem) if data else None
