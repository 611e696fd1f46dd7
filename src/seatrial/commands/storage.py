"""Whether a command's runs are on this machine or in a cluster's database."""

import os
from collections.abc import Awaitable, Callable, Iterator
from contextlib import closing, contextmanager, nullcontext
from functools import wraps
from typing import Any, TypeVar

from seatrial.commands.context import Context
from seatrial.core.problem import SeatrialError
from seatrial.store.extras import extra_command
from seatrial.store.files import FileStore
from seatrial.store.interface import StoreLost
from seatrial.store.runs import begun_run, find_run, store_in_use, using

_PATIENCE_S = 10.0  # a person is waiting

_Data = TypeVar("_Data")
_Handler = Callable[[Any, Context], Awaitable[_Data]]


def database_url(given: object) -> str | None:
    """The variable does not hide a run of this machine's from a command that names it."""
    if (url := getattr(given, "database", None)) is None:
        url = os.environ.get("SEATRIAL_DATABASE_URL", "")
        with using(FileStore()):
            url = "" if url and begun_run(getattr(given, "run_id", "")) else url
    return url.strip() or None


@contextmanager
def stored_in(given: object) -> Iterator[None]:
    """Use the database that the command names, if it names one."""
    if (url := database_url(given)) is None:
        yield
        return
    try:
        from seatrial.cluster.database import Database, DatabaseStore
    except ImportError:
        hint = extra_command("cluster")
        message = "a database needs the extra `cluster`"
        raise SeatrialError("DEPENDENCY_MISSING", message, hint=hint) from None
    try:
        with (
            Database(url, size=2, patience=_PATIENCE_S, create=False) as database,
            closing(DatabaseStore(database)) as store,
            using(store),
        ):
            yield
    except StoreLost as lost:
        raise SeatrialError(lost.problem.code, str(lost), hint=lost.problem.hint) from None


def in_any_store(handler: _Handler[_Data]) -> _Handler[_Data]:
    """A server's callers see only the runs of its folders, and those are on this machine."""

    @wraps(handler)
    async def handle(given: object, context: Context) -> _Data:
        with nullcontext() if context.setting.own_runs else stored_in(given):
            return await handler(given, context)

    return handle


def prune_cluster(age: float) -> int:
    """Delete the leftovers of batches from the database in use. Gives their bytes."""
    from seatrial.cluster.database import DatabaseStore
    from seatrial.cluster.leftovers import prune_leftovers

    store = store_in_use()
    assert isinstance(store, DatabaseStore)
    return prune_leftovers(store.database, age)


def require_local(given: object, verb: str) -> None:
    if database_url(given) and (run_id := getattr(given, "run_id", "")):
        with stored_in(given):
            find_run(run_id)
        message = f"`runs {verb}` needs the run's workspace, and a cluster's run has only a copy"
        raise SeatrialError("INVALID_ARGUMENT", message, hint=f"seatrial runs diff {run_id}")
