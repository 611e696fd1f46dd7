"""What a batch has begun and finished, in SQLite. The output file is only a view of it.

An input's key is a digest of its id and its content. So work stays found when inputs move or are
added, a changed task is a new input, and one that is changed back finds its old row again.
"""

import hashlib
import sqlite3
from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from seatrial.batch.rows import Input, Row, Tally
from seatrial.core.budget import Cost
from seatrial.store.syncing import sync

FORMAT = 1

_PAGE = 16  # of inputs in memory at once, each of which may be a megabyte
_TABLES = """
CREATE TABLE IF NOT EXISTS header (only INTEGER PRIMARY KEY, body BLOB);
CREATE TABLE IF NOT EXISTS inputs (
    key BLOB UNIQUE, twin BLOB, id TEXT, number INTEGER, named INTEGER, body BLOB
);
CREATE INDEX IF NOT EXISTS twins ON inputs (twin);
CREATE INDEX IF NOT EXISTS ids ON inputs (id) WHERE named;
CREATE TABLE IF NOT EXISTS work (
    key BLOB UNIQUE, id TEXT, run_id TEXT, usd REAL DEFAULT 0, sunk REAL DEFAULT 0,
    estimated INTEGER DEFAULT 0, errors INTEGER DEFAULT 0, verdict TEXT, place INTEGER, row BLOB
);
CREATE INDEX IF NOT EXISTS places ON work (place) WHERE place IS NOT NULL;
"""
_NO_ROW = "verdict = NULL, place = NULL, row = NULL"
_NO_RUN = "run_id = NULL, sunk = sunk + usd, usd = 0"
_UNFINISHED = "verdict IS NULL AND run_id IS NOT NULL"
_CURRENT = "key IN (SELECT key FROM inputs)"
_ROW, _INPUT = msgspec.json.Decoder(Row), msgspec.json.Decoder(Input)


class Header(Struct, frozen=True, kw_only=True):
    """`digest` is the agent's, and `fields` are those of its answer. `id` is the batch's own.

    `workspace` is a digest of the folder that the runs share, if there is one. `extras` are the
    optional fields of a row that the output was written with.
    """

    agent: str
    digest: str
    model: str
    workspace: str = ""
    fields: tuple[str, ...] = ()
    extras: tuple[str, ...] = ()
    is_workflow: bool = False
    on_cluster: bool = False
    id: str = ""
    format: int = FORMAT


class Entry(Struct, frozen=True):
    """An input that has no row yet. `run_id` is its run, if one was begun."""

    key: bytes
    input: Input
    run_id: str | None


class Drift(Struct, frozen=True):
    """How the inputs that have had a run relate to those of now."""

    kept: int
    changed: int
    gone: int
    lost: int  # of the changed and gone, those whose runs had come to an end of their own
    example: str | None  # the id of one that changed


class Ledger:
    """Each change is with the kernel on return, except between `begin` and `commit`.

    The caller holds the lock. SQLite's own would end whenever this process closes the file
    elsewhere, as it may in staging a workspace.
    """

    def __init__(self, path: Path) -> None:
        self._db = sqlite3.connect(f"{path.as_uri()}?vfs=unix-none", uri=True, isolation_level=None)
        self._log = Path(f"{path}-wal")
        self._place, self.has_committed = 0, False

    def header(self) -> Header | None:
        """Call this first. Raises `ValueError` for a file that is no ledger of this version's."""
        self._db.execute("PRAGMA locking_mode = EXCLUSIVE")
        tables = {name for (name,) in self._db.execute("SELECT name FROM sqlite_master")}
        if tables and "header" not in tables:
            raise ValueError("it is another program's database")
        found = self._db.execute("SELECT body FROM header").fetchone() if tables else None
        if found and (format := msgspec.json.decode(found[0])["format"]) != FORMAT:
            raise ValueError(f"it has format {format}, and this version reads format {FORMAT}")
        self._db.executescript(f"PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; {_TABLES}")
        self._place = self._db.execute("SELECT max(place) FROM work").fetchone()[0] or 0
        return msgspec.json.decode(found[0], type=Header) if found else None

    def close(self) -> None:
        self._db.close()

    def begin(self) -> None:
        self._db.execute("BEGIN")

    def set_header(self, header: Header) -> None:
        self._db.execute("REPLACE INTO header VALUES (1, ?)", (msgspec.json.encode(header),))

    def commit(self) -> None:
        self._db.execute("COMMIT")
        self.has_committed = True
        self.sync()  # an output would be taken for a stranger's if its ledger had no header

    def sync(self) -> None:
        """What is committed outlasts a power cut. SQLite syncs its log only at a checkpoint."""
        sync([self._log, self._log.parent])

    def take(self, inputs: Iterable[Input]) -> Drift:
        """These take the place of the earlier inputs."""
        self._db.execute("CREATE TEMP TABLE earlier AS SELECT key FROM inputs")
        self._db.execute("DELETE FROM inputs")
        for each in inputs:
            self._add(each)
        counts = """
            SELECT count(*), total(current), total(named AND NOT current),
                total(verdict != 'error' AND NOT current),
                min(CASE WHEN named AND NOT current THEN id END)
            FROM (
                SELECT id, verdict, key IN (SELECT key FROM inputs) AS current,
                    EXISTS (SELECT 1 FROM inputs WHERE named AND inputs.id = work.id) AS named
                FROM work WHERE run_id IS NOT NULL AND key IN (SELECT key FROM temp.earlier)
            )"""
        *totals, example = self._db.execute(counts).fetchone()
        everything, kept, changed, lost = map(int, totals)
        return Drift(kept, changed, everything - kept - changed, lost, example)

    def _add(self, input: Input) -> None:
        first = "SELECT number FROM inputs WHERE named AND id = ?"
        if input.named and (earlier := self._db.execute(first, (input.id,)).fetchone()):
            fault = f"row {input.number} has the same id as row {earlier[0]}"
            input = replace(input, named=False, fault=fault)
        content = input.id * input.named, input.task, input.contents, input.fault
        key = twin = hashlib.sha256(msgspec.json.encode(content)).digest()[:16]
        if not input.named:  # the same task may well be given several times
            newest = "SELECT key FROM inputs WHERE twin = ? ORDER BY rowid DESC LIMIT 1"
            if before := self._db.execute(newest, (twin,)).fetchone():
                key = hashlib.sha256(before[0]).digest()[:16]
        values = key, twin, input.id, input.number, input.named, msgspec.json.encode(input)
        self._db.execute("INSERT INTO inputs VALUES (?, ?, ?, ?, ?, ?)", values)

    def reopen(self, *verdicts: str) -> None:
        """Rows with these verdicts go, and their runs will be taken up."""
        for verdict in verdicts:
            self._db.execute(f"UPDATE work SET {_NO_ROW} WHERE verdict = ?", (verdict,))

    def reopen_runs(self, run_ids: list[str]) -> None:
        """As `reopen`, for the refused rows of these runs."""
        listed = msgspec.json.encode(run_ids).decode()
        which = "verdict = 'refused' AND run_id IN (SELECT value FROM json_each(?))"
        self._db.execute(f"UPDATE work SET {_NO_ROW} WHERE {which}", (listed,))

    def supersede(self) -> list[str]:
        """Drop the rows with files whose ids are now other inputs'. Gives one file of each."""
        query = f"""
            SELECT key, row FROM work WHERE row IS NOT NULL AND NOT {_CURRENT}
            AND EXISTS (SELECT 1 FROM inputs WHERE named AND inputs.id = work.id)"""
        rows = ((key, _ROW.decode(row)) for key, row in self._db.execute(query))
        files = {key: row.files[0] for key, row in rows if row.files}
        self._db.executemany(f"UPDATE work SET {_NO_ROW} WHERE key = ?", zip(files))
        return list(files.values())

    def discard(self, *verdicts: str) -> None:
        """Rows with these verdicts go, and their inputs get new runs. What they cost stays."""
        anew = f"{_NO_ROW}, {_NO_RUN}"
        for verdict in verdicts:
            self._db.execute(f"UPDATE work SET {anew} WHERE verdict = ? AND {_CURRENT}", (verdict,))

    def pending(self) -> Iterator[Entry]:
        """In the order of the inputs, but last those that ended in an error before.

        So a few inputs that always fail cannot keep the others from being reached.
        """
        self._db.execute("DROP TABLE IF EXISTS temp.queue")
        self._db.execute("""
            CREATE TEMP TABLE queue AS SELECT key FROM inputs LEFT JOIN work USING (key)
            WHERE verdict IS NULL ORDER BY coalesce(errors, 0), number, inputs.id""")
        page = """
            SELECT queue.rowid, key, body, run_id
            FROM queue CROSS JOIN inputs USING (key) LEFT JOIN work USING (key)
            WHERE queue.rowid > ? ORDER BY queue.rowid LIMIT ?"""
        last = 0
        while found := self._db.execute(page, (last, _PAGE)).fetchall():
            last = found[-1][0]
            yield from (Entry(key, _INPUT.decode(body), run_id) for _, key, body, run_id in found)

    def unfinished(self) -> Iterator[tuple[bytes, str]]:
        """The keys and runs that were begun and have no row, whether or not they are inputs."""
        yield from self._db.execute(f"SELECT key, run_id FROM work WHERE {_UNFINISHED}")

    def abandon(self) -> int:
        """Forget the unfinished runs, so that their inputs get new ones. Gives their number."""
        return self._db.execute(f"UPDATE work SET {_NO_RUN} WHERE {_UNFINISHED}").rowcount

    def started(self, entry: Entry, run_id: str) -> None:
        self._db.execute(
            """INSERT INTO work (key, id, run_id) VALUES (?1, ?2, ?3) ON CONFLICT (key) DO UPDATE
            SET run_id = ?3, sunk = sunk + usd, usd = 0 WHERE run_id IS NOT ?3""",
            (entry.key, entry.input.id, run_id),
        )

    def billed(self, key: bytes, cost: Cost) -> None:
        update = "UPDATE work SET usd = ?, estimated = estimated OR ? WHERE key = ?"
        self._db.execute(update, (cost.usd, cost.estimated, key))

    def finished(self, entry: Entry, row: Row) -> Row:
        """Gives the row as `rows` will."""
        self._place += 1
        outcome = row.verdict, self._place, msgspec.json.encode(row)
        self._db.execute(
            """INSERT INTO work (key, id, run_id, usd, estimated, errors, verdict, place, row)
            VALUES (?1, ?2, ?3, ?4, ?5, ?6 = 'error', ?6, ?7, ?8) ON CONFLICT (key) DO UPDATE
            SET run_id = coalesce(?3, run_id), usd = max(usd, ?4), estimated = estimated OR ?5,
                errors = errors + (?6 = 'error'), verdict = ?6, place = ?7, row = ?8""",
            (entry.key, row.id, row.run_id, row.cost.usd, row.cost.estimated, *outcome),
        )
        (body,) = self._db.execute("SELECT body FROM inputs WHERE key = ?", (entry.key,)).fetchone()
        return _of_input(row, body)

    def rows(self) -> Iterator[Row]:
        """In the order in which they were finished, each under the id that it has now."""
        query = """
            SELECT row, body FROM work CROSS JOIN inputs USING (key)
            WHERE place IS NOT NULL ORDER BY place"""
        return (_of_input(_ROW.decode(row), body) for row, body in self._db.execute(query))

    def tally(self) -> Tally:
        tally = Tally()
        query = "SELECT verdict, count(*) FROM inputs LEFT JOIN work USING (key) GROUP BY verdict"
        for verdict, count in self._db.execute(query):
            tally.inputs += count
            if verdict:
                tally.add(verdict, count)
        return tally

    def spent(self) -> Cost:
        query = "SELECT total(usd + sunk), max(estimated) FROM work"
        usd, estimated = self._db.execute(query).fetchone()
        return Cost(usd, bool(estimated))


def _of_input(row: Row, body: bytes) -> Row:
    input = _INPUT.decode(body)
    return replace(row, id=input.id, task=input.task)
