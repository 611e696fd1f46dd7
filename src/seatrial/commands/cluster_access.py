"""Whether a command is meant for a cluster, and its way there."""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from importlib.util import find_spec
from typing import TYPE_CHECKING, Protocol

from seatrial.core.problem import OptionMissing, SeatrialError
from seatrial.store.extras import extra_command

if TYPE_CHECKING:
    from seatrial.cluster.client import Cluster


class Addressed(Protocol):
    @property
    def temporal(self) -> str | None: ...
    @property
    def database(self) -> str | None: ...


def temporal_address(given: Addressed) -> str | None:
    """An empty `--temporal` sets the variable aside."""
    named = os.environ.get("SEATRIAL_TEMPORAL", "") if given.temporal is None else given.temporal
    return named.strip() or None


def addresses(given: Addressed) -> tuple[str, str]:
    """Temporal's and the database's. Nothing of `cluster` may be imported before this."""
    from seatrial.commands.storage import database_url

    if not all(map(find_spec, ("temporalio", "psycopg", "psycopg_pool"))):
        message = "a cluster needs the extra `cluster`, which is not installed"
        hint = extra_command("cluster")
        raise SeatrialError("DEPENDENCY_MISSING", message, hint=hint)
    from seatrial.cluster.temporal import require_address

    address, url = temporal_address(given), database_url(given)
    if not address:
        message = "a cluster needs `--temporal ADDRESS` or SEATRIAL_TEMPORAL"
        raise OptionMissing("MISSING_ARGUMENT", message, "--temporal", "ADDRESS")
    require_address(address)
    if not url:
        message = "a cluster needs SEATRIAL_DATABASE_URL or `--database URL`"
        raise OptionMissing("MISSING_ARGUMENT", message, "--database", "URL")
    return address, url


@asynccontextmanager
async def reached(
    given: Addressed, queue: str, *, is_worker: bool = False, create: bool = True
) -> AsyncIterator["Cluster"]:
    """Inside, the store in use is the cluster's."""
    address, url = addresses(given)
    from seatrial.cluster.batches import Batches
    from seatrial.cluster.client import Cluster
    from seatrial.cluster.database import Database, DatabaseStore, Trees
    from seatrial.cluster.temporal import Temporal
    from seatrial.store.interface import StoreLost
    from seatrial.store.runs import using

    temporal = await Temporal.connect(address, queue)
    try:
        with (
            Database(url, create=create) as database,
            closing(DatabaseStore(database, take_over=is_worker)) as store,
            using(store),
        ):
            yield Cluster(temporal, Batches(database), store, Trees(database))
    except StoreLost as lost:
        problem = lost.problem
        raise SeatrialError(problem.code, problem.message, hint=problem.hint) from None
