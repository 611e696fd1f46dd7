"""A run that stops anywhere goes on without paying or acting twice."""

import asyncio
import json
import subprocess
import sys
import threading

import pytest
from support.files import plant
from support.scripted_model import call
from support.workflows import FINAL, flow, job, on, to

from seatrial import Limits, SeatrialError, Workflow, read_only
from seatrial.flow.history import first_difference
from seatrial.runtime.past.reading import read_run
from seatrial.store.runs import all_runs, find_run

FAILED = to("failed", assign={"why": "{{ event.error.code }}"})
DECIDE = {"model": "default", "prompt": "pick", "allowedEvents": ["GO"]}
ASK = {"model": "default", "prompt": "hi", "input": {}, "output": {"type": "string"}}
DOCUMENT = flow(
    {
        "ask": job("decide", FAILED, "ask", input={}),
        "decide": job(None, FAILED, "agent.decide", input=DECIDE) | on(GO=to("nap", "fine")),
        "nap": {"after": {"1ms": to("rest")}},
        "rest": on(OK=to("pay", "fine", actions={"type": "note"})),
        "pay": job("paid", FAILED),
        "paid": FINAL,
        "failed": FINAL | {"output": "{{ context.why }}"},
    },
    context={"why": ""},
    requests={"ask": ASK},
)


def play(request):
    said = request["messages"][-1]["content"]
    return "hello" if said == "hi" else {"result": {"type": "GO" if "refused" in said else "NO"}}


def test_a_journal_that_is_cut_after_any_event_repeats_nothing(server):
    effects = []
    workflow = Workflow(
        DOCUMENT,
        guards={"fine": lambda *_: effects.append("guard") or True},
        actions={"note": lambda _: effects.append("note")},
        actors={"job": lambda _: effects.append("pay")},
        model=server.plays(play).model,
    )

    def finished(result):
        return workflow.resume_sync(result.run_id, event="OK") if result.waiting else result

    whole = finished(workflow.run_sync())
    assert (whole.state, whole.turns, effects) == ("paid", 3, ["guard", "guard", "note", "pay"])
    folder = find_run(whole.run_id)
    lines = folder.journal.read_text().splitlines(keepends=True)
    for cut in range(1, len(lines)):
        folder.journal.write_text("".join(lines[:cut]) + lines[cut][:9])
        kept = [json.loads(line) for line in lines[:cut]]
        tags, last = [event["event"] for event in kept], kept[-1]
        server.plays(play), effects.clear()
        result = finished(workflow.resume_sync(folder.id))
        begun = {event["run_id"] for event in kept[1:] if event.get("run_id")}
        assert (len(server.requests), result.turns, result.usage) == (
            3 - len(begun),
            3,
            whole.usage,
        )
        assert effects.count("guard") == 2 - tags.count("guarded") - tags.count("received")
        assert effects.count("note") == ("acting" not in tags)
        if last["event"] == "acting":
            assert (result.problem.code, effects) == ("OUTCOME_UNKNOWN", [])
        elif last["event"] == "invoked" and last["src"] == "job":
            assert (result.output, effects) == ("outcome-unknown", [])
        else:
            paid = any(event.get("src") == "job" for event in kept)
            assert (result.state, effects.count("pay")) == ("paid", not paid)
        assert first_difference(read_run(folder)) is None
    folder.journal.write_text("".join(line for line in lines[:-1] if '"received"' not in line))
    assert first_difference(read_run(folder)).found == "the action `note`"
    with pytest.raises(SeatrialError, match="does not fit its workflow"):
        workflow.resume_sync(folder.id)


@pytest.mark.slow
def test_an_agent_that_is_killed_keeps_its_finished_turns(server, work, cli):
    document = flow(
        {"ask": job("work", "end", "ask", input={}), "work": job("end", "end"), "end": FINAL},
        requests={"ask": ASK},
        actors={"job": {"agent": "reader"}},
    )
    manifest = 'format = 1\nname = "a"\npurpose = "p"\ntools = ["List"]'
    files = {"reader/agent.toml": manifest, "reader/instructions.md": "x"}
    plant(work, files | {"w.json": json.dumps(document)})
    reached, dead = threading.Event(), threading.Event()
    server.plays("hello", call("List", path="."), lambda _: (reached.set(), dead.wait(30), "x")[2])
    command = [sys.executable, "-m", "seatrial", "workflow", "run", "w.json", *server.options]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL) as process:
        arrived = reached.wait(30)
        process.kill()
    dead.set()
    (record,) = cli("runs", "list").data
    assert arrived and (record["exit"], record["turns"]) == ("crashed", 2)
    server.plays("Done.")
    data = cli("runs", "resume", record["run_id"]).data
    assert (data["turns"], len(server.requests), len(server.results)) == (3, 1, 1)


def test_an_interrupted_run_can_be_resumed_and_its_actor_is_not_repeated():
    began = []

    async def pay(_):
        began.append(running.cancel())
        await asyncio.sleep(60)

    async def interrupted():
        nonlocal running
        running = asyncio.create_task(workflow.run())
        await asyncio.wait([running])

    states = {key: DOCUMENT["states"][key] for key in ("pay", "paid", "failed")}
    running, workflow = None, Workflow(flow(states, context={"why": ""}), actors={"job": pay})
    asyncio.run(interrupted())
    (folder,) = all_runs()
    assert read_run(folder).status == "aborted"
    assert (workflow.resume_sync(folder.id).output, began) == ("outcome-unknown", [True])


def test_the_cap_on_cost_stops_a_step_whose_run_a_prune_then_spares(server, work, cli):
    states = {"ask": job("end", "failed", "ask", input={}), "end": FINAL, "failed": FINAL}
    plant(work, {"w.json": json.dumps(flow(states, requests={"ask": ASK}))})
    dear = ("--price", "1000,1000", "--max-usd", "0.01")
    stopped = cli("workflow", "run", "w.json", *server.options, *dear).error
    assert (stopped["exit"], stopped["state"]) == ("cost_limit", "ask")
    assert cli("runs", "prune", "--keep", "0", "--yes").data["deleted"] == []
    data = cli("runs", "resume", stopped["run_id"], "--max-usd", "1").data
    assert (data["state"], data["cost"]["usd"], len(server.requests)) == ("end", 0.11, 1)


def test_the_time_limit_and_a_cancel_stop_work_that_is_then_done_again():
    calls = []

    @read_only
    async def look(_):
        calls.append(len(calls))
        if len(calls) == 2:
            all_runs()[0].request_cancel()
        await asyncio.sleep(60 * (len(calls) < 3))

    def workflow(seconds):
        states = {"look": job("end", "failed"), "end": FINAL, "failed": FINAL}
        return Workflow(flow(states), actors={"job": look}, limits=Limits(seconds=seconds))

    stopped = workflow(0.3).run_sync()
    exits = [workflow(None).resume_sync(stopped.run_id).exit for _ in range(3 - len(calls))]
    assert (stopped.exit, exits[-2:], calls) == ("time_limit", ["aborted", "completed"], [0, 1, 2])


def test_overdue_timers_fire_by_deadline_before_the_event():
    def ringing(delay, name):
        return {"after": {delay: {"actions": {"emit": {"type": name}}}}}

    inner = ringing("PT3H", "third") | on(GO=to("#m.end", actions={"emit": {"type": "go"}}))
    inner["after"] |= ringing("PT1H", "first")["after"]
    outer = ringing("PT2H", "second") | {"initial": "inner", "states": {"inner": inner}}
    workflow = Workflow(flow({"outer": outer, "end": FINAL}))
    journal = find_run(run_id := workflow.run_sync().run_id).journal
    first, *rest = journal.read_text().splitlines(keepends=True)
    started = json.loads(first)
    started["workflow"]["time"] -= 86_400
    journal.write_text("".join((json.dumps(started), "\n", *rest)))
    emitted = workflow.resume_sync(run_id, event="GO").emitted
    assert [event["type"] for event in emitted] == ["first", "second", "third", "go"]
