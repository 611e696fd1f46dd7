"""Make and find runs, in the store that is in use."""

import re
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime
from pathlib import Path

from seatrial.core.problem import SeatrialError
from seatrial.core.text import shorten
from seatrial.store.files import FileStore
from seatrial.store.home import state_folder
from seatrial.store.interface import Store, StoredRun, begun_already

_RUN_ID = re.compile(r"[0-9]{8}-[0-9]{6}-[0-9a-f]{10,32}")
_FILES = FileStore()
_STORE: ContextVar[Store] = ContextVar("store")


@contextmanager
def using(store: Store) -> Iterator[None]:
    """Tasks inherit it, so a run's subagents and a workflow's steps are kept where it is."""
    outer = _STORE.set(store)
    try:
        yield
    finally:
        _STORE.reset(outer)


def store_in_use() -> Store:
    return _STORE.get(_FILES)


def new_run_id() -> str:
    """Ids sort by time, to the microsecond."""
    now = datetime.now(UTC)
    return f"{now:%Y%m%d-%H%M%S}-{now.microsecond:05x}{secrets.randbits(20):05x}"


def create_run(run_id: str | None = None) -> StoredRun:
    """A chosen id may be that of an attempt which died before its first event."""
    if run_id is None:
        return store_in_use().create(new_run_id())
    if not _RUN_ID.fullmatch(run_id):
        message = f"`{shorten(run_id, 60)}` is not YYYYMMDD-HHMMSS- and 10 to 32 hex digits"
        raise SeatrialError("INVALID_ARGUMENT", message)
    if begun_run(run_id):
        raise begun_already(run_id)
    return store_in_use().create(run_id)


def begun_run(run_id: str) -> StoredRun | None:
    """The run, if it has its first event and so can be resumed."""
    run = _found(run_id)
    return run if run and run.has_begun else None


def find_run(run_id: str) -> StoredRun:
    if (run := _found(run_id)) is None:
        raise SeatrialError(
            "NOT_FOUND", f"there is no run `{shorten(run_id, 60)}`", hint="seatrial runs list"
        )
    return run


def all_runs() -> Sequence[StoredRun]:
    """Newest first."""
    return store_in_use().page(0, None)[0]


def create_draft() -> Path:
    """A folder for an agent that could not be finished."""
    (parent := state_folder() / "drafts").mkdir(mode=0o700, parents=True, exist_ok=True)
    (path := parent / new_run_id()).mkdir()
    return path


def _found(run_id: str) -> StoredRun | None:
    return store_in_use().find(run_id) if _RUN_ID.fullmatch(run_id) else None
