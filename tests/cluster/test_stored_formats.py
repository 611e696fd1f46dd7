"""What a release left in PostgreSQL and in Temporal opens in every later one.

The fixtures are never written again. `/TOP` and `model.invalid` are as in tests/test_formats.py.
"""

import asyncio
import gzip
import shutil
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

STORED = Path(__file__).parents[1] / "fixtures" / "format-1" / "cluster"


def test_a_batch_that_its_cap_stopped_goes_on_in_the_stored_tables(fleet):
    dump = (STORED / "database.sql").read_text().replace("/TOP", str(fleet.top))
    fleet.sql(dump.replace("model.invalid", f"127.0.0.1:{fleet.model.port}"))
    shutil.copytree(STORED / "client", fleet.work, dirs_exist_ok=True)
    (first,) = fleet.rows
    assert fleet.start("runs", "replay", first["run_id"]).wait() == 0
    fleet.worker("w")
    assert fleet.batch().data["cost"]["usd"] == 0.06
    assert [(call.order, call.turn) for call in fleet.model.calls] == [("A-1", 1), ("A-1", 2)]
    assert first.items() <= fleet.rows[0].items()
    assert [row["verdict"] for row in fleet.rows] == ["verified"] * 2


@pytest.mark.parametrize("name", ["run", "run-given-up", "batch"])
def test_a_history_replays(name):
    """Between them they have a timer that fires, one that is woken, and continuing as new."""
    pytest.importorskip("temporalio")
    from temporalio.client import WorkflowHistory
    from temporalio.worker import Replayer, UnsandboxedWorkflowRunner

    from seatrial.cluster.workflows import BatchWorkflow, RunWorkflow

    text = gzip.decompress((STORED / f"{name}.history.json.gz").read_bytes()).decode()
    workflows = [RunWorkflow, BatchWorkflow]
    replayer = Replayer(workflows=workflows, workflow_runner=UnsandboxedWorkflowRunner())
    replayed = asyncio.run(replayer.replay_workflow(WorkflowHistory.from_json(name, text)))
    assert replayed.replay_failure is None
