"""Real servers, started by the code of `scripts/dev-cluster`, once for each test process.

Without the programs or the extra `cluster`, the tests are skipped. If SEATRIAL_SERVERS says where
the programs are, as in CI, they fail instead.
"""

import itertools
import os
import runpy
import subprocess
from contextlib import ExitStack, closing, contextmanager
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace

import pytest

from seatrial.store.runs import using

SCRIPT = Path(__file__).parents[2] / "scripts" / "dev-cluster"
PREFIX = os.environ.get("SEATRIAL_SERVERS")  # read now, since each test's environment is cleared
dev = SimpleNamespace(**runpy.run_path(str(SCRIPT)))
_NUMBERS = itertools.count()


class Postgres(dev.Postgres):
    def sql(self, statement, url=None):
        return self._client("psql", "-XAtc", statement, url or self.url()).strip()

    def dump(self, url):
        """Everything in the database as text, with bytes readable as they are."""
        return self._client("pg_dump", url, PGOPTIONS="-c bytea_output=escape")

    def _client(self, name, *arguments, **variables):
        command = [self.programs / name, *arguments]
        return subprocess.check_output(command, env=os.environ | variables, text=True)


@contextmanager
def _started(kind, library):
    unavailable = pytest.fail if PREFIX else pytest.skip
    if not find_spec(library):
        unavailable(f"{library} is not installed: pip install -e '.[cluster]'")
    with ExitStack() as stack:
        try:
            server = kind(dev.data_folder(None, stack), prefix=PREFIX)
        except dev.Missing as error:
            unavailable(str(error))
        stack.callback(server.stop)
        server.start()
        yield server


@pytest.fixture(scope="session")
def postgres():
    with _started(Postgres, "psycopg") as server:
        yield server


@pytest.fixture(scope="session")
def temporal_address():
    with _started(dev.Temporal, "temporalio") as server:
        yield server.address


@pytest.fixture
def database(database_url):
    from seatrial.cluster.database import Database

    with Database(database_url) as opened:
        yield opened


@pytest.fixture
def database_store(database):
    """A worker's, and in use."""
    from seatrial.cluster.database import DatabaseStore

    with closing(DatabaseStore(database, take_over=True)) as store, using(store):
        yield store


@pytest.fixture
def database_url(postgres):
    """An empty database. A test may leave the server stopped."""
    name = f"test{next(_NUMBERS)}"
    postgres.sql(f"CREATE DATABASE {name}")
    yield postgres.url(name)
    if postgres.process is None:
        postgres.start()
