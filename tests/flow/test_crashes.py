"""A run that stops anywhere goes on without paying or acting twice."""

import asyncio
import json
import subprocess
import sys
import threading

import pytest
from flows import FINAL, flow, job, on, to
from scripted import call
from trees import plant

from seatrial import SeatrialError, Workflow
from seatrial.flow.history import first_difference
from seatrial.runtime.past import read_run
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
