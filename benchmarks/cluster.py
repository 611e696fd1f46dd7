"""Put a cluster through faults, with the real command, real servers and a scripted model.

    python benchmarks/cluster.py [--only faults|restart|cap|load] [--runs N]

It starts PostgreSQL, Temporal and three workers on loopback. Each run takes three turns, and the
model notes every call and its worker. Any broken promise ends the benchmark with an error.
"""

import argparse
import asyncio
import os
import signal
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from temporalio.client import Client

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.cluster_faults import crash_of, overshoot, require_finished_once, survive
from support.cluster_servers import PREFIX, Postgres, dev
from support.cluster_workers import CALL_USD, TURNS, Fleet, Sorter
from support.waiting import until

SLOTS = 8
REPLY_S = 0.5  # long enough to keep every worker full
SCENES = ("faults", "restart", "cap", "load")


def cpu_seconds(pid: int) -> float:
    """With its children, living or not."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK") + sum(
        cpu_seconds(int(child)) for child in children
    )


def load(fleet: Fleet, runs: int, servers: dict[str, Any]) -> dict[str, object]:
    """What one run costs each part, with no faults and a model that answers at once."""
    fleet.model.delay = 0
    workers = [fleet.worker(name, "--concurrency", SLOTS) for name in "abc"]
    parts = {"workers": [worker.process.pid for worker in workers]}
    parts |= {name: [server.process.pid] for name, server in servers.items()}

    def used() -> dict[str, float]:
        return {name: sum(map(cpu_seconds, pids)) for name, pids in parts.items()}

    fleet.inputs(runs)
    size = "SELECT pg_database_size(current_database()), pg_current_wal_lsn() - '0/0'"
    cpu, (stored, logged) = used(), fleet.sql(size)[0]
    client = fleet.batch("--max-usd", 1e6)
    until(lambda: fleet.model.calls, "the first call")
    began = time.monotonic()
    assert client.data["rows"]["verified"] == runs
    seconds, cpu_after, (stored_after, logged_after) = (
        time.monotonic() - began,
        used(),
        fleet.sql(size)[0],
    )
    require_finished_once(fleet, runs)
    status = Path(f"/proc/{workers[0].process.pid}/status").read_text()
    events, history = asyncio.run(history_of(fleet, fleet.rows[0]["run_id"]))
    return {
        "runs a second": round(runs / seconds, 1),
        **{
            f"CPU ms a run, {name}": round((cpu_after[name] - cpu[name]) / runs * 1e3, 1)
            for name in parts
        },
        "a worker's peak MB": int(status.partition("VmHWM:")[2].split()[0]) // 1024,
        "journal events a run": fleet.sql("SELECT count(*) FROM seatrial.events")[0][0] / runs,
        "database KB a run": round((stored_after - stored) / runs / 1e3, 1),
        "write-ahead log KB a run": round(float(logged_after - logged) / runs / 1e3, 1),
        "history events a run": events,
        "history KB a run": round(history / 1e3, 1),
    }


async def history_of(fleet: Fleet, run_id: str) -> tuple[int, int]:
    client = await Client.connect(fleet.address)
    history = await client.get_workflow_handle(
        f"seatrial.run/{fleet.queue}/{run_id}"
    ).fetch_history()
    return len(history.events), sum(event.ByteSize() for event in history.events)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=SCENES, action="append")
    parser.add_argument("--runs", type=int, default=300)
    given = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with ExitStack() as stack:
        data = dev.data_folder(None, stack)
        postgres, temporal = Postgres(data, prefix=PREFIX), dev.Temporal(data, prefix=PREFIX)
        for server in (postgres, temporal):
            stack.callback(server.stop)
            server.start()
        for scene in given.only or SCENES:
            postgres.sql(f"CREATE DATABASE {scene}_batch")
            with (
                tempfile.TemporaryDirectory() as top,
                closing(Sorter(REPLY_S)) as model,
                closing(
                    Fleet(Path(top), temporal.address, postgres.url(f"{scene}_batch"), model)
                ) as fleet,
            ):
                began, runs = time.monotonic(), given.runs
                if scene == "load":
                    figures = load(fleet, runs, {"PostgreSQL": postgres, "Temporal": temporal})
                elif scene == "cap":
                    figures = overshoot(fleet, runs, SLOTS, round(runs * TURNS // 3 * CALL_USD, 2))
                else:
                    restart = crash_of(postgres) if scene == "restart" else None
                    figures = survive(fleet, runs, SLOTS, restart)
            print(f"{scene} ({time.monotonic() - began:.0f} s)")
            for name, value in figures.items():
                print(f"  {name}: {value}", flush=True)


if __name__ == "__main__":
    main()
