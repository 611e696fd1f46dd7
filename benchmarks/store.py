"""Measure what one three-turn run costs PostgreSQL: statements, stored bytes and log.

    python benchmarks/store.py --runs 300

It starts its own server with the code of `scripts/dev-cluster`. The model is scripted: it calls a
tool twice and then answers.
"""

import argparse
import json
import os
import sys
from contextlib import ExitStack, closing
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.cluster_servers import PREFIX, dev
from support.model_scripts import following
from support.scripted_model import Scripted, call

from seatrial import Agent
from seatrial.cluster.database import Database, DatabaseStore
from seatrial.store.runs import using

TOTALS = """
SELECT (SELECT count(*) FROM seatrial.events),
    (SELECT coalesce(sum(octet_length(body)), 0) FROM seatrial.events),
    (SELECT sum(pg_total_relation_size(oid)) FROM pg_class
        WHERE relnamespace = 'seatrial'::regnamespace AND relkind = 'r'),
    pg_current_wal_lsn() - '0/0'"""


class Counting(Database):
    statements = 0

    def once(self, *given, **options):
        self.statements += 1
        return super().once(*given, **options)


def look_up(order: int) -> str:
    """Look an order up."""
    return f"Order {order} left the warehouse on Monday, and is due on Thursday."


def measure(runs, stack):
    data = dev.data_folder(None, stack)
    os.environ["SEATRIAL_HOME"] = str(data / "state")
    postgres = dev.Postgres(data, prefix=PREFIX)
    stack.callback(postgres.stop)
    postgres.start()
    database = stack.enter_context(Counting(postgres.url()))
    stack.enter_context(using(stack.enter_context(closing(DatabaseStore(database))).for_batch("b")))
    server = stack.enter_context(closing(Scripted()))
    server.plays(following(call("look_up", order=1), call("look_up", order=2), "On Thursday."))
    agent = Agent("Answer questions about orders.", model=server.model, tools=[look_up])

    def totals():
        return (*database.query(TOTALS)[0], database.statements)

    before = totals()
    for number in range(runs):
        assert agent.run_sync(f"When do the orders of customer {number} arrive?").turns == 3
    names = ("events", "event_bytes", "disk_bytes", "wal_bytes", "statements")
    spent = (round(float(now - then) / runs, 1) for now, then in zip(totals(), before, strict=True))
    return dict(zip(names, spent, strict=True))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=300)
    with ExitStack() as stack:
        print(json.dumps(measure(parser.parse_args().runs, stack)))
