"""A batch under faults, and under its cap. The tests run these small, and a benchmark large."""

import json
import signal
from collections import Counter

from support.cluster_workers import CALL_USD, TURNS
from support.waiting import until

NAMES = ("killed", "frozen", "spared")


def survive(fleet, runs, slots, restart=None):
    """One worker is killed, and one frozen until its runs are another's."""
    model, repeats = fleet.model, []
    workers = [fleet.worker(name, "--concurrency", slots, wait=False) for name in NAMES]
    killed, frozen, _ = (worker.until_said("WORKER_STARTED") for worker in workers)
    model.on_repeat = lambda call: repeats.append((call, _recorded(fleet, call.order) > call.turn))
    fleet.inputs(runs)
    client = fleet.batch("--max-usd", 1000)
    until(lambda: len(model.calls) >= runs * TURNS // 5, "a fifth of the calls")

    # Each fault must meet calls in flight, also some in the midst of a run. The victims' other
    # runs are wherever they happen to be.
    model.holding |= {"killed", "frozen"}
    until(
        lambda: {call.worker for call in model.held} >= {"killed", "frozen"}, "the victims' calls"
    )
    killed.send(signal.SIGKILL).wait()
    frozen.send(signal.SIGSTOP)
    held = list(model.held)
    model.holding.clear()
    across = []
    if restart:
        model.holding.add("spared")
        until(lambda: any(call.worker == "spared" for call in model.held), "the third's call")
        across = [call for call in model.held if call.worker == "spared"]
        restart(model.holding.clear)
    stranded = [call for call in held if call.worker == "frozen"]
    until(lambda: all(_recorded(fleet, c.order) > c.turn for c in stranded), "the takeover", 200)
    before_thaw = len(model.calls)
    frozen.send(signal.SIGCONT).until_said("RUN_LOST")

    assert client.data["rows"]["verified"] == runs
    # Both stop in good order. The frozen one may never have finished a slice.
    assert sum(worker.send(signal.SIGTERM).data["slices"] for worker in workers[1:]) > 0
    require_finished_once(fleet, runs)
    # A frozen worker may have been past its last look at the database, and about to send.
    thawed = [call for call in model.calls[before_thaw:] if call.worker == "frozen"]
    late = [call for call, recorded in repeats if recorded and call in thawed]
    again = [call for call, recorded in repeats if not recorded]
    assert len(again) + len(late) == len(repeats), "a call with a recorded result was repeated"
    assert len(model.calls) == runs * TURNS + len(repeats)
    assert {c[1:] for c in held} <= {c[1:] for c in again}
    first = {call[1:]: call.worker for call in reversed(model.calls)}
    by_victim = Counter(first[call[1:]] for call in again)
    assert by_victim["spared"] == 0, "a worker that stayed up repeated a call"
    assert by_victim["killed"] <= slots and by_victim["frozen"] + len(late) <= slots
    claims = "SELECT count(*) FROM (SELECT FROM seatrial.claims GROUP BY run HAVING count(*) > 1) x"
    return {
        "runs": runs,
        "calls": len(model.calls),
        "runs taken over": fleet.sql(claims)[0][0],
        "in flight at the kill, repeated": by_victim["killed"],
        "in flight at the freeze, repeated": by_victim["frozen"],
        "of those, past their run's first turn": sum(call.turn > 0 for call in again),
        "sent by the thawed worker as it woke": len(late),
        "answered while the database was down, not repeated": len(across),
    }


def crash_of(postgres):
    """Without a checkpoint. `meanwhile` happens while it is down."""

    def restart(meanwhile):
        postgres.stop(signal.SIGQUIT)
        meanwhile()
        postgres.start()

    return restart


def overshoot(fleet, runs, slots, cap):
    """Then the same command with a higher cap finishes the batch."""
    workers = [fleet.worker(name, "--concurrency", slots, wait=False) for name in "abc"]
    for worker in workers:
        worker.until_said("WORKER_STARTED")
    fleet.inputs(runs)
    error, calls = fleet.batch("--max-usd", cap).error, list(fleet.model.calls)
    assert error["code"] == "COST_LIMIT", error
    assert error["batch"]["cost"]["usd"] == round(len(calls) * CALL_USD, 8)
    assert {row["verdict"] for row in fleet.rows} <= {"verified"}
    beyond = len(calls) - round(cap / CALL_USD)
    assert 0 <= beyond <= len(workers) * slots
    assert fleet.batch("--max-usd", 1000).data["cost"]["usd"] == round(runs * TURNS * CALL_USD, 8)
    assert len(fleet.model.calls) == runs * TURNS
    require_finished_once(fleet, runs, endings=None)
    return {
        "workers that called": len({call.worker for call in calls}),
        "calls that the cap pays for": round(cap / CALL_USD),
        "calls beyond it": beyond,
        "calls that can be in flight": len(workers) * slots,
    }


def require_finished_once(fleet, runs, endings=1):
    rows = fleet.rows
    assert sorted(row["id"] for row in rows) == sorted(f"i{n}" for n in range(runs))
    assert all(row["output"]["order"] == f"A-{row['id'][1:]}" for row in rows)
    counts = {row["run_id"]: Counter() for row in rows}
    for run, body in fleet.sql("SELECT run, body FROM seatrial.events"):
        event = json.loads(body)
        counts[run].update([event["event"], event["event"] == "ended" and event["exit"]])
    for count in counts.values():
        assert (count["started"], count["replied"], count["completed"]) == (1, TURNS, 1), count
        assert endings in (None, count["ended"])


def _recorded(fleet, order):
    """How many replies the journal of that order's run holds."""
    query = """SELECT turns FROM seatrial.runs JOIN seatrial.inputs ON run = id
        WHERE position(%s in inputs.task) > 0"""
    return next((turns for (turns,) in fleet.sql(query, f"order {order} ".encode())), 0)
