"""What `batch` says while it runs and when it ends, wherever its runs are driven."""

import shlex

from msgspec import Struct
from msgspec.structs import replace

from seatrial.batch.book import Book
from seatrial.batch.places import files_of
from seatrial.batch.rows import Tally
from seatrial.commands.context import Context, DryRun, Failure
from seatrial.core.budget import Cost
from seatrial.core.problem import Problem
from seatrial.core.text import counted, shorten

INTERRUPTED = Problem("ABORTED", "the batch was interrupted")

_WORTH_REPEATING = ("ABORTED", "RATE_LIMITED", "TIMEOUT", "NETWORK_ERROR")


class Batched(Struct, frozen=True):
    """`rows` and `cost` cover the whole batch, reruns included. `files` holds changed files."""

    output: str
    files: str | None
    rows: Tally
    cost: Cost


def show_progress(book: Book, context: Context) -> None:
    """From now on, whenever the book changes."""

    def show() -> None:
        tally = book.tally
        context.operator.count(tally.rows, tally.inputs, tally.in_words(), book.spent)

    if book.tally.rows < book.tally.inputs:
        book.on_change = show
        show()


def rehearsed(book: Book, model: str, cap: float | None) -> DryRun:
    tally = book.tally
    left, faulty, first = tally.inputs - tally.rows, 0, None
    for input in book.unwritten():
        faulty += bool(input.fault)
        first = first or (None if input.fault else input)
    actions = [f"run the agent on {counted(left - faulty, 'input')}, on {model}"] * (left > faulty)
    if first:
        task = shorten(first.workspace or first.task, 200)
        actions.append(f"start with `{shorten(first.id, 60)}`: {task}")
    actions += [f"mark {counted(faulty, 'input')} as invalid"] * bool(faulty)
    actions += [f"write {counted(left, 'row')} to {book.output}"] * bool(left)
    spent = f"; ${book.spent.usd:.4f} of ${cap:g} is spent" if cap else ""
    return DryRun(tuple(actions), f"{tally.rows:,} of {tally.inputs:,} inputs have a row{spent}")


def concluded(book: Book, stop: Problem | None, context: Context) -> Batched:
    """Raises `Failure` unless every input's run has completed. `stop` ended the batch early."""
    files, tally = files_of(book.output), book.tally
    data = Batched(
        str(book.output), str(files) if files.exists() else None, tally, book.spent.rounded()
    )
    if stop is None and tally.completed == tally.inputs:
        return data
    problem = _stopped(stop, tally, context) if stop else _incomplete(book, context)
    raise Failure(problem, batch=data)


def _stopped(stop: Problem, tally: Tally, context: Context) -> Problem:
    left = tally.inputs - tally.rows + tally.error + tally.waiting
    going_on = f"The same command will go on with the {counted(left, 'input')} left."
    details = " ".join(filter(None, (stop.details, going_on)))
    if stop.code == "COST_LIMIT":
        return replace(stop, hint=context.rehearsal(), details=details)
    if stop.code == "CONSENT_REQUIRED":
        return replace(stop, hint=context.again("--yes"), details=details)
    hint = context.again() if stop.code in _WORTH_REPEATING else stop.hint
    return replace(stop, hint=hint, details=details)


def _incomplete(book: Book, context: Context) -> Problem:
    """What a rerun could mend comes first, so that a script knows whether to try one."""
    tally = book.tally
    message = f"{tally.inputs - tally.completed:,} of {tally.inputs:,} inputs did not complete"
    row = book.first("error") or book.first("waiting") or book.first("refused", "invalid")
    if row is None:
        return Problem("ROWS_IN_ERROR", message, hint=context.again())
    details = f"`{shorten(row.id, 60)}`: {row.reason}"
    if row.verdict == "error":
        return Problem("ROWS_IN_ERROR", message, hint=context.again(), details=details)
    if row.verdict == "waiting":
        details += "\nAnswer with `runs resume`, then run the same command again."
    find = f"grep -F invalid_input {shlex.quote(str(book.output.absolute()))}"
    hint = f"seatrial runs show {row.run_id}" if row.run_id else find
    code = "WAITING" if row.verdict == "waiting" else "ROWS_FAILED"
    return Problem(code, message, hint=hint, details=details)
