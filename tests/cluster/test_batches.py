"""`batch --temporal` and `worker`, as processes, on real servers."""

import asyncio
import json
import signal
from datetime import UTC, datetime, timedelta

import pytest
from support.cluster_faults import crash_of, overshoot, require_finished_once, survive
from support.cluster_workers import CALL_USD, TURNS, key_of
from support.files import plant
from support.project_settings import hooks, settings
from support.scripted_model import Reply, bash, call, error, write
from support.waiting import until
from support.workflows import FINAL, flow, job

pytestmark = pytest.mark.slow

FILES = {
    "files/agent.toml": """format = 1
name = "files"
purpose = "Shout the note"
tools = ["Bash", "Read", "Write", "Delegate"]

[[checks]]
kind = "file_exists"
path = "loud.txt"
""",
    "files/instructions.md": "Shout.",
}


def histories(fleet):
    """Of every workflow on the fleet's queue, with the closed ones."""
    from temporalio.client import Client

    async def fetch():
        client = await Client.connect(fleet.address)
        found = client.list_workflows(f"TaskQueue = '{fleet.queue}'")
        return [history async for history in found.map_histories()]

    return asyncio.run(fetch())


def test_a_cluster_writes_the_rows_of_a_local_batch_and_keeps_secrets(fleet, postgres):
    worker = fleet.worker("w")
    fleet.inputs(["My order A-0 arrived broken", " ", "My order A-2 \u2028 is lost"])
    assert fleet.batch().error["batch"]["rows"]["verified"] == 2
    there = fleet.rows
    local = ("--output", "local.jsonl", *fleet.model.options, "--price", "100,0", "--temporal=")
    assert fleet.start("batch", "agent", "in.jsonl", *local).error["code"] == "ROWS_FAILED"
    here = [json.loads(line) for line in (fleet.work / "local.jsonl").read_text().splitlines()]
    bare = [{row["id"]: row | {"run_id": None} for row in rows} for rows in (there, here)]
    assert bare[0] == bare[1]

    run_id = next(row["run_id"] for row in there if row["id"] == "i0")
    assert fleet.start("runs", "resume", run_id).data["output"]["order"] == "A-0"
    assert f"run={run_id} exit=completed turns=3 usd=0.030000" in worker.said("RUN_ENDED")
    assert worker.send(signal.SIGTERM).data["slices"] >= 2
    until(lambda: len(histories(fleet)) == 3, "the histories")
    kept = b"".join(e.SerializeToString() for each in histories(fleet) for e in each.events)
    assert run_id.encode() in kept
    for secret in ("arrived", "Sort the email", '"bug"', key_of("w")):
        assert secret.encode() not in kept and secret not in json.dumps(worker.lines)
    dump = postgres.dump(fleet.url)
    assert "arrived broken" in dump and key_of("w") not in dump


def test_killed_and_frozen_workers_repeat_only_calls_in_flight(fleet):
    fleet.model.delay = 0.1
    assert survive(fleet, 30, 3)["runs taken over"] >= 2
    kept = b"".join(e.SerializeToString() for each in histories(fleet) for e in each.events)
    assert b"eartbeat" in kept and b"arrived" not in kept and b"secret-key" not in kept


def test_the_same_holds_across_a_crash_of_the_database(fleet, postgres):
    fleet.model.delay = 0.1
    figures = survive(fleet, 30, 3, crash_of(postgres))
    assert figures["answered while the database was down, not repeated"] > 0


def test_the_cap_binds_all_workers_together(fleet):
    fleet.model.delay = 0.1
    assert overshoot(fleet, 30, 2, 0.3)["workers that called"] > 1


def test_one_slow_run_does_not_hold_up_a_bounded_window(fleet):
    fleet.worker("w")
    fleet.inputs(12)
    model, widths = fleet.model, []

    def slow_first(request):
        widths.append(
            fleet.sql("SELECT count(*) FROM seatrial.inputs WHERE state = 'running'")[0][0]
        )
        if "A-0 " in json.dumps(request):
            until(lambda: len(model.calls) >= 11 * TURNS, "the others")
        return model.sort(request)

    model.plays(slow_first)
    assert fleet.batch("--jobs", 2).data["rows"]["verified"] == 12
    assert max(widths) == 2


def test_sigterm_hands_runs_on_without_repeating_a_call(fleet):
    first = fleet.worker("first")
    fleet.inputs(4)
    fleet.model.holding.add("first")
    client = fleet.batch()
    until(lambda: len(fleet.model.held) == 4, "the calls")
    first.send(signal.SIGTERM).until_said("WORKER_STOPPING")
    fleet.model.holding.clear()
    assert first.data["slices"] == len(first.said("RUN_HANDED_ON")) == len(fleet.model.calls) == 4
    assert fleet.sql("SELECT DISTINCT exit FROM seatrial.runs") == [(None,)]
    listed = fleet.start("runs", "list").data
    assert [run["exit"] for run in listed] == ["paused"] * 4
    assert fleet.start("runs", "show", listed[0]["run_id"]).data["exit"] == "paused"
    fleet.worker("second", "--slice", "0.001s")
    assert client.data["rows"]["verified"] == 4 and len(fleet.model.calls) == 4 * TURNS
    assert fleet.sql("SELECT count(*) FROM seatrial.claims") == [(4 * TURNS,)]
    require_finished_once(fleet, 4)


def test_a_worker_leaves_a_call_that_outlasts_its_grace_and_records_no_ending(fleet):
    first = fleet.worker("first", "--grace", "0.2s")
    fleet.inputs(1)
    fleet.model.holding.add("first")
    client = fleet.batch()
    until(lambda: fleet.model.held, "the call")
    assert first.send(signal.SIGTERM).data["slices"] == 0
    fleet.worker("second")
    assert client.data["rows"]["verified"] == 1
    require_finished_once(fleet, 1)


def test_a_batch_waits_for_a_worker_outlives_its_client_and_can_be_stopped(fleet):
    fleet.inputs(6)
    fleet.batch("--queue", "mistyped").until_said("NO_WORKER").send(signal.SIGKILL).wait()
    client = fleet.batch("--jobs", 2).until_said("NO_WORKER")
    left = client.send(signal.SIGINT).error
    assert "the workers go on" in left["message"] and "--stop" in left["details"]
    fleet.model.holding.add("w")
    fleet.worker("w")
    until(lambda: len(fleet.model.held) == 2, "calls without a client")
    stopping = fleet.batch("--stop").until_said("ATTACHED")
    fleet.model.delay = 0.3
    fleet.model.holding.clear()
    assert stopping.error["message"] == "the batch was stopped"
    assert (len(fleet.model.calls), fleet.rows) == (2, [])
    fleet.model.delay = 0
    assert fleet.batch().data["cost"]["usd"] == round(6 * TURNS * CALL_USD, 8)
    assert len(fleet.model.calls) == 6 * TURNS
    require_finished_once(fleet, 6)


def test_a_fault_common_to_all_stops_the_batch(fleet):
    fleet.worker("w")
    fleet.inputs(40)
    fleet.model.plays(error(401, "bad key"))
    assert fleet.batch("--jobs", 2).error["code"] == "PROVIDER_REFUSED"
    assert 5 <= len(fleet.model.requests) == len(fleet.rows) <= 7
    fleet.model.plays(fleet.model.sort)
    assert fleet.batch().data["rows"]["verified"] == 40


def test_a_run_outwaits_a_providers_outage_without_a_worker(fleet):
    worker = fleet.worker("w")
    fleet.inputs(2)

    def down_for_a_while(request):
        is_down = len(fleet.model.calls) == TURNS + 1 and not worker.said("PROVIDER_DOWN")
        return error(503) if is_down else fleet.model.sort(request)

    fleet.model.plays(down_for_a_while)
    assert fleet.batch("--jobs", 1).data["rows"]["verified"] == 2
    assert len(worker.said("PROVIDER_DOWN")) == 1 and len(fleet.model.calls) == 2 * TURNS


def test_a_workers_threads_pause_together_on_a_rate_limit(fleet):
    worker = fleet.worker("w")
    fleet.inputs(8)
    fleet.model.plays(*[error(429)] * 7, fleet.model.sort)
    assert fleet.batch().data["rows"]["verified"] == 8
    assert worker.said("THROTTLED")


def test_a_run_that_no_worker_survives_is_given_up(fleet):
    worker = fleet.worker("w")
    fleet.inputs(2)
    assert fleet.batch("--max-usd", 1e-6, "--jobs", 1).error["code"] == "COST_LIMIT"
    # The first run's claims now fail, as if each of its workers had lost the database.
    [(poison,)] = fleet.sql("SELECT id FROM seatrial.runs")
    fleet.sql(f"ALTER TABLE seatrial.claims ADD CHECK (run <> '{poison}') NOT VALID")
    failed = fleet.batch("--max-usd", 1).error
    assert {row["id"]: row["verdict"] for row in fleet.rows} == {"i0": "error", "i1": "verified"}
    assert failed["code"] == "ROWS_IN_ERROR" and "workers in a row" in failed["details"]
    assert len(worker.said("RUN_GIVEN_UP")) == 1


def test_a_file_agent_and_its_subagent_move_between_workers(fleet, any_backend):
    inputs = {"in/a/note.txt": "one\n", "in/b/note.txt": "two\n", "in/b/.env": "TOKEN=hush-hush"}
    plant(fleet.work, FILES | inputs)

    def play(request):
        messages = request["messages"]
        if "Sign it" in json.dumps(messages[1:3]) and "Shout the note" not in json.dumps(
            messages[1:]
        ):
            return "Signed." if messages[-1]["role"] == "tool" else write("sign.txt", "me")
        steps = bash("tr a-z A-Z <note.txt >draft"), call("Delegate", task="Sign it")
        steps += bash("cat draft sign.txt >loud.txt; rm draft"), Reply("Done.")
        return steps[sum(message["role"] == "assistant" for message in messages)]

    fleet.model.plays(play)
    workers = [fleet.worker(name, "--slice", "0.001s") for name in "xy"]
    assert fleet.batch(agent="files", inputs="in").data["cost"]["usd"] == 12 * CALL_USD
    made = fleet.work / "out.jsonl.files"
    assert [(made / name / "loud.txt").read_text() for name in "ab"] == ["ONE\nme", "TWO\nme"]
    assert sum(len(worker.said("RUN_HANDED_ON")) for worker in workers) == 6
    assert (
        not list(fleet.top.glob("[xy]-*/**/.env")) and not (fleet.work / "in/a/loud.txt").exists()
    )


def test_a_shared_workspace_travels_without_the_batchs_own_files(fleet, any_backend):
    plant(fleet.work, FILES | {"note.txt": "one\n", "private.txt": "x"})
    fleet.inputs(["List the files"])
    fleet.model.plays(bash("ls >loud.txt"), "Done.")
    fleet.worker("w")
    rule = f"Read(/{fleet.work / 'private.txt'})"
    assert fleet.batch("--deny", rule, agent="files").data["rows"]["verified"] == 1
    seen = (fleet.work / "out.jsonl.files/i0/loud.txt").read_text()
    assert "note.txt" in seen and "private.txt" not in seen
    assert not list(fleet.top.glob("w-*/**/out.jsonl*"))


def test_a_task_that_temporal_gave_out_earlier_cannot_take_a_run_back(database):
    from seatrial.cluster.batches import Batches, Work

    batches, now = Batches(database), datetime.now(UTC)
    round = batches.open("b", {}, "q", jobs=1, cap=None, spent=0, stopped=False)
    batches.add("b", round, [Work("r", 0, b"", task="", agent="")])
    batches.fill("b")
    stale, live = (batches.turns.take("r", "q", now + timedelta(seconds=n)) for n in (0, 20))
    assert batches.turns.take("r", "q", now) is None
    batches.turns.settle(stale)
    assert batches.outcome("r")[0] == "running"
    batches.turns.settle(live)
    assert batches.outcome("r")[0] == "settled"


def test_what_the_client_may_not_read_stays_unread_on_a_worker(fleet, any_backend):
    local = json.dumps({"permissions": {"deny": ["Read(local.txt)"]}})
    own = json.dumps({"permissions": {"deny": ["Read(own.txt)"]}})
    files = dict.fromkeys(("note.txt", "home.txt", "local.txt", "own.txt"), "x")
    files |= {".claude/settings.local.json": local, ".gitignore": "settings.local.json"}
    plant(fleet.work, FILES | files)
    plant(fleet.top, {".claude/settings.json": own})
    fleet.inputs(["List the files"])
    fleet.model.plays(bash("ls >loud.txt"), "Done.")
    fleet.worker("w")
    rule = f"Read(~/{fleet.work.name}/home.txt)"
    assert fleet.batch("--deny", rule, agent="files", HOME=fleet.top).data["rows"]["verified"] == 1
    seen = (fleet.work / "out.jsonl.files/i0/loud.txt").read_text().split()
    assert set(seen) & set(files) == {"note.txt"}


def uploaded(fleet):
    return b"".join(body for (body,) in fleet.sql("SELECT body FROM seatrial.contents"))


def test_what_the_client_hides_never_reaches_the_database(fleet, any_backend):
    hidden = ("secrets/a", "files/secrets/b", "vault/c", "files/d", "e.pem")
    plant(fleet.work, FILES | {name: f"hidden {name}" for name in hidden} | {"n": "in the open"})
    (fleet.work / "link").symlink_to("secrets/a")
    sandbox = {"filesystem": {"denyRead": ["./vault", "./files/d"]}}
    settings(fleet.work, permissions={"deny": ["Read(secrets/**)"]}, sandbox=sandbox)
    fleet.inputs(["Shout"])
    fleet.model.plays(write("loud.txt", "A"), "Done.")
    fleet.worker("w")
    client = fleet.batch("--deny", "Read(*.pem)", agent="files")
    assert client.data["rows"]["verified"] == 1 and not client.said("SETTINGS_LEFT_BEHIND")
    assert b"in the open" in uploaded(fleet) and b"hidden" not in uploaded(fleet)


def test_an_inputs_own_rules_hide_its_files_although_they_stay_behind(fleet, any_backend):
    plant(fleet.work, FILES)
    one = plant(fleet.work / "in/one", {"key": "hidden", ".gitignore": "*.local.json", "n": "open"})
    settings(one, ".claude/settings.local.json", permissions={"deny": ["Read(key)"]})
    fleet.model.plays(write("loud.txt", "A"), "Done.")
    fleet.worker("w")
    client = fleet.batch(agent="files", inputs="in")
    assert client.data["rows"]["verified"] == 1
    assert b"open" in uploaded(fleet) and b"hidden" not in uploaded(fleet)
    (said,) = client.said("SETTINGS_LEFT_BEHIND")
    assert said.endswith("settings.local.json` is not uploaded, so the workers lack its `deny`")


def test_an_agent_does_not_travel_without_a_part_that_a_rule_hides(fleet):
    fleet.inputs(1)
    refused = fleet.batch("--deny", "Read(*.md)").error
    assert (refused["exit_code"], refused["path"]) == (2, str(fleet.work / "agent/instructions.md"))
    assert not uploaded(fleet)


@pytest.mark.parametrize("hidden", ["inner/files/checks/limits.json", "inner"])
def test_nor_does_a_workflow_without_a_part_of_an_agent_that_it_invokes(fleet, hidden):
    states = {"work": job("end", "end", input="go"), "end": FINAL}
    document = flow(states, actors={"job": {"agent": "inner/files"}})
    own = {"agent.toml": 'format = 1\nname = "w"\npurpose = "p"'}
    top = plant(fleet.work / "w", own | {"workflow.json": json.dumps(document)})
    plant(top / "inner", FILES | {"files/checks/limits.json": "{}"})
    fleet.inputs(["{}"])
    fleet.model.plays(write("loud.txt", "A"), "Done.")
    fleet.worker("w")
    client = fleet.batch("--deny", f"Read(w/{hidden})", agent="w")
    assert client.wait() == 2
    assert (client.error["path"], uploaded(fleet)) == (str(top / hidden), b"")


def test_restrictions_that_stay_behind_are_named_even_in_a_dry_run(fleet):
    plant(fleet.work, FILES | {".gitignore": "*.local.json"})
    guards = {"hooks": hooks(PreToolUse="true"), "sandbox": {"limits": {"processes": 50}}}
    settings(fleet.top, permissions={"defaultMode": "dontAsk", "deny": ["Bash"]}, **guards)
    settings(fleet.work, **guards)
    settings(fleet.work, ".claude/settings.local.json", sandbox=guards["sandbox"])
    fleet.inputs(1)
    client = fleet.batch("--dry-run", agent="files", HOME=fleet.top)
    assert client.wait() == 0
    lack = "is not uploaded, so the workers lack its"
    assert client.said("SETTINGS_LEFT_BEHIND") == [
        f"`{fleet.work}/.claude/settings.local.json` {lack} `sandbox`",
        f"`{fleet.top}/.claude/settings.json` {lack} `hooks`, `sandbox`, `defaultMode`",
    ]


def test_a_worker_takes_any_length_of_grace(fleet):
    fleet.inputs(1)
    fleet.worker("w", "--grace", "99999999999d")
    assert fleet.batch().data["rows"]["verified"] == 1
