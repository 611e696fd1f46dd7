"""Batches and their inputs in PostgreSQL. Each statement may be repeated after a lost reply.

An input is `queued`, then `running` until its run ends or waits, and then `settled`. Each command
that attaches to a batch opens a new `round`, and only that round's inputs are started.
"""

import secrets
from collections.abc import Sequence

from msgspec import Struct
from msgspec.json import encode
from msgspec.structs import astuple

from seatrial.cluster.database import Database, schema
from seatrial.cluster.submission import Order, Setup, decoded
from seatrial.cluster.turns import TAKEN_UP, Turns
from seatrial.core.budget import Limits
from seatrial.core.problem import Problem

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


class Settled(Struct, frozen=True):
    """`problem` kept the run from beginning or from going on."""

    run: str
    label: bytes
    problem: Problem | None


class Batches:
    """For a client, and for the worker that feeds a batch. `turns` is for those that run it."""

    def __init__(self, database: Database) -> None:
        database.migrate("batches", schema.BATCHES)
        self._query, self.turns = database.query, Turns(database)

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
            UPDATE seatrial.inputs i SET {TAKEN_UP}, woken = false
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
        taking = f"""UPDATE seatrial.inputs i SET {TAKEN_UP}, woken = false,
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
