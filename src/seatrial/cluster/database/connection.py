"""Statements that ride through a restart of PostgreSQL.

Each is one message and its own transaction. So the server never waits for a client while it holds
a row's lock, and a frozen process blocks nobody.
"""

import logging
import os
import re
import time
from collections.abc import Mapping, Sequence
from contextvars import ContextVar
from typing import Any, Protocol, Self
from urllib.parse import unquote

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg_pool import ConnectionPool, PoolClosed

from seatrial.cluster.database import schema
from seatrial.core.problem import Problem, SeatrialError
from seatrial.store.interface import StoreLost

Row = tuple[Any, ...]
Values = Sequence[object] | Mapping[str, object] | None

STATEMENT_S = 30
_SILENCE_S = STATEMENT_S + 10  # a server that hangs still answers keepalives
_POOL_WAIT_S = 2.0
_LONGEST_PAUSE_S = 1.0
_DEFAULTS = {  # the address may say otherwise
    "application_name": "seatrial",
    "connect_timeout": 5,
    "keepalives_idle": 10,
    "keepalives_interval": 3,
    "keepalives_count": 3,
    "tcp_user_timeout": 20_000,
}
_SESSION = f"""
    SET statement_timeout = '{STATEMENT_S}s';
    SET default_transaction_isolation = 'read committed'"""
_REFUSALS = re.compile(r"authentication failed|does not exist|no password|pg_hba|permission denied")

logging.getLogger("psycopg").addHandler(logging.NullHandler())  # each failure is raised as well


class Attempt(Protocol):
    """Once it has lost the store, it stays lost: nothing that unwinds it may record anything."""

    lost: StoreLost | None


ATTEMPT: ContextVar[Attempt | None] = ContextVar("attempt", default=None)


class _Connection(psycopg.Connection[Row]):
    def wait(self, gen: Any, interval: float = 0.1, timeout: float | None = None) -> Any:
        return super().wait(gen, interval, timeout or _SILENCE_S)


class Database:
    """Safe across threads. A statement is tried again for `patience` seconds.

    Without `create`, a database that lacks the tables is refused. `shown` has no password.
    """

    def __init__(
        self, url: str, *, size: int = 10, patience: float = 60.0, create: bool = True
    ) -> None:
        given = _parsed(url)
        self._password, self._patience, self._create = given.get("password"), patience, create
        user, port = given.get("user"), given.get("port")
        server = f"{f'{user}@' if user else ''}{given.get('host', '')}{f':{port}' if port else ''}"
        self.shown = f"postgresql://{server}/{given.get('dbname', '')}"
        options: dict[str, Any] = {**_DEFAULTS, **given, "client_encoding": "UTF8"}
        options |= {"autocommit": True, "prepare_threshold": None}
        try:
            _Connection.connect(**options).close()  # the pool would hide the reason
        except psycopg.Error as error:
            raise _as_error(self._problem(error)) from None
        self._pool = ConnectionPool(
            connection_class=_Connection,
            kwargs=options,
            configure=_configure,
            min_size=1,
            max_size=size,
            reconnect_timeout=_POOL_WAIT_S,  # its own pauses would grow without end
            open=True,
        )
        try:
            self.migrate("store", schema.STORE)
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._pool.close(timeout=1)

    def query(self, sql: str, values: Values = None, *, bulk: bool = False) -> list[Row]:
        """It may be carried out twice, so it must be idempotent. Raises `StoreLost`.

        With `bulk`, bytes travel as they are, in several messages: not for a row that is contended.
        """
        if (attempt := ATTEMPT.get()) and attempt.lost:
            raise attempt.lost
        deadline, pause = time.monotonic() + self._patience, 0.02
        while True:
            try:
                return self.once(sql, values, bulk=bulk)
            except psycopg.Error as error:
                # After a failover, the old primary only reads.
                passing = psycopg.OperationalError | psycopg.errors.ReadOnlySqlTransaction
                hopeless = isinstance(error, PoolClosed) or not isinstance(error, passing)
                if hopeless or time.monotonic() >= deadline:
                    lost = StoreLost(self._problem(error))
                    if attempt:
                        attempt.lost = lost
                    raise lost from None
            time.sleep(pause)
            pause = min(2 * pause, _LONGEST_PAUSE_S)

    def once(self, sql: str, values: Values = None, *, bulk: bool = False) -> list[Row]:
        """One attempt. Raises `psycopg.Error`."""
        connection = self._pool.getconn(_POOL_WAIT_S)
        try:
            cursor = connection.cursor(binary=True) if bulk else psycopg.ClientCursor(connection)
            cursor.execute(sql.encode(), values or None)
            return cursor.fetchall() if cursor.description else []
        except (psycopg.OperationalError, psycopg.errors.ReadOnlySqlTransaction):
            if connection.broken:
                self._pool.drain()  # the others have most likely died with it
            connection.close()
            raise
        finally:
            self._pool.putconn(connection)

    def migrate(self, part: str, steps: Sequence[str]) -> None:
        """Bring one part's tables up to date. Any number of processes may do so at once."""
        try:
            if (found := self._version(part)) < len(steps) and (found or self._create):
                self.query(schema.migration(part, steps))
                found = self._version(part)
        except StoreLost as lost:
            raise _as_error(lost.problem) from None
        if not found:
            message = f"`{self.shown}` is not a cluster's database: no worker or batch has used it"
            raise SeatrialError("DATABASE_ERROR", message)
        if found > len(steps):
            message = (
                f"the tables in `{self.shown}` have version {found}; "
                f"this Seatrial knows version {len(steps)}, so upgrade it"
            )
            raise SeatrialError("DATABASE_ERROR", message, hint="seatrial --version")

    def _version(self, part: str) -> int:
        if self.query("SELECT to_regclass('seatrial.versions')") == [(None,)]:
            return 0
        rows = self.query("SELECT version FROM seatrial.versions WHERE part = %s", (part,))
        return int(rows[0][0]) if rows else 0

    def _problem(self, error: psycopg.Error) -> Problem:
        said = error.diag.message_primary or str(error).strip().partition("\n")[0]
        said = re.sub(r"^.*failed: (FATAL: +)?", "", said).rstrip(".")
        said = said.replace(self._password, "***") if self._password else said
        if isinstance(error, psycopg.OperationalError) and not _REFUSALS.search(said):
            message = f"the database `{self.shown}` is out of reach: {said}"
            return Problem("NETWORK_ERROR", message)
        return Problem("DATABASE_ERROR", f"the database `{self.shown}` refused: {said}")


def _parsed(url: str) -> dict[str, str]:
    """An error never quotes the address, since a wrong one may have its password anywhere."""
    try:
        given = {key: str(value) for key, value in conninfo_to_dict(url.strip()).items()}
    except (psycopg.Error, UnicodeError):
        given = {}
    # An `@` or a `/` in a password moves the rest of it into the host, the port or the name.
    strayed = any("@" in unquote(given.get(key, "")) for key in ("host", "port", "dbname"))
    if strayed or not given or not re.fullmatch(r"[0-9,]*", given.get("port", "")):
        message = "the database's address is not like postgresql://USER:PASSWORD@HOST:PORT/NAME"
        details = "In a password, write `@` as %40, `/` as %2F and `%` as %25."
        raise SeatrialError("INVALID_ARGUMENT", message, details=details)
    if not ({"host", "hostaddr", "service"} & given.keys() or os.environ.get("PGHOST")):
        raise SeatrialError("INVALID_ARGUMENT", "the database's address names no host")
    return given


def _configure(connection: _Connection) -> None:
    connection.execute(_SESSION.encode())


def _as_error(problem: Problem) -> SeatrialError:
    return SeatrialError(problem.code, problem.message, hint=problem.hint)
