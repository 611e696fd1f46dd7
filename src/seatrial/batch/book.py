"""One batch on disk: its ledger, its output and its files, kept in step under one lock."""

import os
import secrets
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from pathlib import Path

from msgspec.structs import replace

from seatrial.batch.delivery import delivered, folder_name, withdraw
from seatrial.batch.ledger import Drift, Entry, Header, Ledger
from seatrial.batch.places import ANOTHER, files_of, held_ledger, ledger_of
from seatrial.batch.rows import Input, Row, Tally, invalid_row, row_of
from seatrial.batch.sheet import EXTRAS, Sheet
from seatrial.core.budget import Cost
from seatrial.core.exits import Exit
from seatrial.core.operator import Operator
from seatrial.core.problem import SeatrialError
from seatrial.core.text import names, shorten
from seatrial.runtime.past.reading import read_run
from seatrial.runtime.result import Result
from seatrial.store.runs import find_run, store_in_use

_PASSING = ("waiting", "error")  # the next command takes these runs up, and replaces their rows
_RESUMABLE = (
    Exit.MAX_TURNS,
    Exit.TIME_LIMIT,
    Exit.COST_LIMIT,
    Exit.CONTEXT_EXHAUSTED,
    Exit.HOOK_STOPPED,
    Exit.ABORTED,
)


class Book:
    """Use it from one thread. `id` stays the same for as long as the ledger does.

    `spent` covers every run that the batch has had. Whoever drives the runs keeps it current.
    `on_change` is told whenever that or `tally` has changed.
    """

    def __init__(self, output: Path, ledger: Ledger, operator: Operator, writes: bool) -> None:
        self._writes = writes
        self.output, self._ledger, self._operator = output, ledger, operator
        self.on_change: Callable[[], None] = lambda: None
        self.id, self.tally, self.spent = "", Tally(), Cost()
        self._sheet = Sheet(output)
        self._unchecked: set[str] = set()  # the answer's fields that the operator has been told of

    def pending(self) -> Iterator[Entry]:
        """The inputs that need a run. A faulty one gets its row when it is reached."""
        for entry in self._ledger.pending():
            if entry.input.fault:
                self.finish(entry, invalid_row(entry.input.id, entry.input.fault))
            else:
                yield entry

    def unwritten(self) -> Iterator[Input]:
        """Every input that has no row. Unlike `pending`, this writes nothing."""
        return (entry.input for entry in self._ledger.pending())

    def begin(self, entry: Entry, run_id: str) -> None:
        """Call this before the run costs anything, so that a rerun finds it."""
        self._ledger.started(entry, run_id)

    def sync(self) -> None:
        self._ledger.sync()

    def row_for(self, entry: Entry, result: Result) -> Row:
        """A completed run's changed files are delivered, from the store in use."""
        row = row_of(entry.input.id, result)
        if news := [field for field in result.unchecked if field not in self._unchecked]:
            self._unchecked.update(news)
            said = f"no check can judge {names(news)}, so it may be wrong in a verified row"
            self._operator.note("ok", "UNCHECKED", said)
        if result.exit is not Exit.COMPLETED or not result.pending:
            return row
        # A number may pass to another input when the file is edited, so it names no folder alone.
        name = folder_name(row.id) + f"~{entry.key.hex()[:10]}" * (not entry.input.named)
        return delivered(row, read_run(find_run(result.run_id)), files_of(self.output), name)

    def finish(self, entry: Entry, row: Row) -> None:
        """Once for an entry. One that is never finished stays pending for the next command."""
        if row.verdict == "error" and row.run_id and not row.cost.usd:
            with suppress(SeatrialError):  # an error that was raised knows nothing of the bill
                row = replace(row, cost=read_run(find_run(row.run_id)).state.cost.rounded())
        row = self._ledger.finished(entry, row)
        self.tally.add(row.verdict)
        self._sheet.append(row)
        self.on_change()
        if row.run_id and row.verdict not in _PASSING:
            store_in_use().mark_reported(row.run_id)

    def recount(self) -> None:
        """Bring `spent` up to date from the journals of the runs that have no row."""
        for key, run_id in self._ledger.unfinished():
            with suppress(SeatrialError):  # it was pruned, and what was last known stands
                self._ledger.billed(key, read_run(find_run(run_id)).state.cost)
        self.spent = self._ledger.spent()

    def reopen(self, run_ids: Iterable[str]) -> None:
        """Before `pending`: refused runs that have since gone on are to get new rows."""
        if run_ids := list(run_ids):
            self._ledger.begin()
            self._ledger.reopen_runs(run_ids)
            self._commit()

    def resumed_by_hand(self) -> Iterator[str]:
        """The refused runs that have since gone on by `runs resume`."""
        for row in self._ledger.rows() if self.tally.refused else ():
            if row.run_id and row.verdict == "refused" and row.exit in _RESUMABLE:
                with suppress(SeatrialError):
                    past = read_run(find_run(row.run_id))
                    if (past.status, past.state.cost.rounded()) != (row.exit, row.cost):
                        yield row.run_id

    def first(self, *verdicts: str) -> Row | None:
        return next((row for row in self._ledger.rows() if row.verdict in verdicts), None)

    def load(
        self,
        earlier: Header | None,
        header: Header,
        inputs: Iterable[Input],
        *,
        retry: bool,
        may_move: bool,
    ) -> None:
        """Nothing changes unless all the inputs can be read, and the output is this batch's."""
        ledger, header = self._ledger, replace(header, extras=EXTRAS)
        written = earlier or header
        self._sheet = Sheet(self.output, written.fields, written.extras)
        condition = self._sheet.condition(ledger.rows())
        self._require_own(earlier, header, condition == "foreign")
        self.id = earlier.id if earlier else secrets.token_hex(8)
        ledger.begin()
        ledger.set_header(replace(header, id=self.id))
        drift = ledger.take(inputs)
        if earlier:
            self._compare(earlier, header, drift)
        if retry:
            ledger.discard("refused", "invalid", "error")
        elif earlier and earlier.digest != header.digest:
            # The edit may be what mends an error. A workflow's steps must not be repeated unasked.
            ledger.discard("invalid", *["error"] * (not header.is_workflow))
        ledger.reopen(*_PASSING)
        if earlier and earlier.on_cluster != header.on_cluster:
            self._move(earlier, may_move)
        outdated = ledger.supersede()
        if condition == "missing" and ledger.tally().rows:
            said = f"`{self.output}` is gone, so its rows come from `{ledger_of(self.output)}`"
            self._operator.note("warn", "OUTPUT_RESTORED", f"{said}; delete that too to start over")
        if condition == "edited" and self._writes:
            self._set_aside()
        self._sheet = Sheet(self.output, header.fields)
        self._commit()
        for file in outdated if self._writes else ():
            withdraw(file, files_of(self.output))

    def _commit(self) -> None:
        """End a change of the ledger that may have dropped rows, and make the output follow."""
        ledger = self._ledger
        self._sheet.close()
        if self._writes and self._sheet.condition(ledger.rows()) in ("edited", "foreign"):
            self.output.write_bytes(b"")  # that fits the ledger before and after the commit
        ledger.commit()
        if self._writes:
            self._sheet.write(ledger.rows())
        self.tally, self.spent = ledger.tally(), ledger.spent()

    def close(self) -> None:
        """Someone may have saved over the output while the batch ran."""
        self._sheet.close()
        if (condition := self._sheet.condition(self._ledger.rows())) != "whole":
            if condition in ("edited", "foreign"):
                self._set_aside()
            with closing(self._sheet):
                self._sheet.write(self._ledger.rows())

    def _require_own(self, earlier: Header | None, header: Header, is_foreign: bool) -> None:
        output, files = self.output, files_of(self.output)
        if is_foreign or not (earlier or _is_empty(output)):
            message = f"`{output}` exists, and this batch did not write it"
        elif not earlier and os.path.lexists(files):
            message = f"`{files}` exists, and this batch did not write it"
        elif earlier and earlier.agent != header.agent:
            message = f"`{ledger_of(output)}` is of a batch of the agent `{earlier.agent}`"
        else:
            return
        raise SeatrialError("CONFLICT", f"{message}; {ANOTHER}", path=str(output))

    def _compare(self, earlier: Header, header: Header, drift: Drift) -> None:
        if not drift.kept and drift.lost > 1:
            message = f"`{ledger_of(self.output)}` is of a batch of other inputs; {ANOTHER}"
            raise SeatrialError("CONFLICT", message, path=str(self.output))
        note, stay = self._operator.note, "the rows that are finished stay as they are"
        if drift.kept and earlier.digest != header.digest:
            note("warn", "AGENT_CHANGED", f"the agent was edited since the batch last ran; {stay}")
        if drift.kept and earlier.model != header.model:
            note("warn", "MODEL_CHANGED", f"the batch last ran on `{earlier.model}`; {stay}")
        if drift.kept and earlier.workspace and header.workspace not in ("", earlier.workspace):
            said = f"files in the workspace have changed since the batch last ran; {stay}"
            note("warn", "WORKSPACE_CHANGED", said)
        if drift.changed:
            which = f"{drift.changed:,}, such as `{shorten(drift.example or '', 60)}`"
            note("warn", "INPUT_CHANGED", f"inputs that have changed are run again: {which}")
        if drift.gone:
            said = f"inputs that are gone or changed lose their old rows: {drift.gone:,}"
            note("warn", "INPUT_GONE", said)

    def _move(self, earlier: Header, may_move: bool) -> None:
        """A variable that is set in one terminal only must not have every run paid for twice."""
        if not (count := self._ledger.abandon()):
            return
        where = "a cluster" if earlier.on_cluster else "this machine"
        if may_move:
            said = f"runs that are unfinished on {where} begin anew: {count:,}"
            self._operator.note("warn", "BATCH_MOVED", said)
            return
        message = f"the batch has unfinished runs on {where}"
        details = "`--temporal=` goes on with them, and `--temporal ADDRESS` begins them anew."
        if earlier.on_cluster:
            details = "`--temporal ADDRESS` goes on with them. After `--stop`, `--temporal=` "
            details += "begins them anew on this machine."
        raise SeatrialError("CONFLICT", message, details=details)

    def _set_aside(self) -> None:
        kept = self._sheet.set_aside()
        why = "was saved by another program, or hit by a power cut"
        said = f"`{self.output}` {why}; that version is now `{kept.name}`"
        self._operator.note("warn", "OUTPUT_EDITED", said)


@contextmanager
def open_book(
    output: Path,
    header: Header,
    inputs: Iterable[Input],
    operator: Operator,
    *,
    retry: bool = False,
    may_move: bool = False,
    dry_run: bool = False,
) -> Iterator[Book]:
    """With `retry`, failed inputs get new runs. A dry run works on a copy, and must only read.

    With `may_move`, runs that are unfinished on a cluster begin anew here, and the reverse.
    """
    with held_ledger(output, copy=dry_run) as (ledger, earlier):
        book = Book(output, ledger, operator, writes=not dry_run)
        book.load(earlier, header, inputs, retry=retry, may_move=may_move)
        with nullcontext() if dry_run else closing(book):
            yield book


def _is_empty(file: Path) -> bool:
    return not (file.exists() and file.stat().st_size)
