"""A choice of notes that the turn does not wait for."""

import asyncio
import json
import threading

import pytest
from support.journals import events_of
from support.memory_entries import TEAM, agent, heard, many
from support.scripted_model import Reply, call, error

from seatrial.core import events as ev
from seatrial.core.fold import fold_all
from seatrial.core.messages import Assistant, ToolCall, ToolResult
from seatrial.core.problem import Problem
from seatrial.core.replay import first_difference
from seatrial.memory import recall

NAMES = Reply(json.dumps({"names": ["team/n3", "team/n5"]}), usage=(777, 7))


@pytest.fixture(autouse=True)
def released(prompt_choice, monkeypatch, work):
    """The choice is held back until this is set."""
    monkeypatch.setattr(recall, "GRACE", 0)
    many(work)
    event = threading.Event()
    yield event
    event.set()


def play(server, released, *turns):
    """Gives the list of the turns' requests."""
    asked = []

    def respond(request):
        if "tools" not in request:
            released.wait(30)
            return NAMES
        asked.append(heard(request))
        return turns[len(asked) - 1]

    server.plays(respond)
    return asked


def pacer(released, then=lambda: None):
    async def pace(release: bool) -> str:
        """Go on."""
        if release:
            released.set()
            await asyncio.wait([t for t in asyncio.all_tasks() if "_choose" in repr(t.get_coro())])
            then()
        return "Paced."

    return pace


def upkeep(result):
    return [a.usage.input_tokens for a in result.accounts if a.purpose == "upkeep"]


def test_turns_go_on_with_the_index_until_the_notes_come(server, work, released):
    asked = play(server, released, call("pace", release=False), call("pace", release=True), "Done.")
    forget = (work / TEAM / "n5.md").unlink
    (work / ".gitignore").write_text(".seatrial/\n")  # so that the stage has no copy
    result = agent(server, pacer(released, forget)).run_sync("go")
    assert [text.count("BODY-") for text in asked] == [0, 0, 1] and "BODY-3" in asked[2]
    assert all(text.count("Topic 7") == 1 for text in asked)
    assert (result.output, upkeep(result), len(server.requests)) == ("Done.", [777], 4)
    assert first_difference(events_of()) is None


def test_a_run_does_not_outstay_its_answer_for_the_choice(server, released):
    play(server, released, "Done.")
    result = agent(server).run_sync("go")
    assert (result.output, upkeep(result), first_difference(events_of())) == ("Done.", [], None)


def test_a_resume_asks_again_for_a_choice_that_had_not_come(server, released):
    play(server, released, error(400))
    stopped = agent(server, pacer(released)).run_sync("go")
    asked = play(server, released, call("pace", release=False), call("pace", release=True), "Done.")
    result = agent(server, pacer(released)).resume_sync(stopped.run_id)
    assert "BODY-3" in asked[-1] and asked[-1].count("Topic 7") == 1
    assert (upkeep(result), first_difference(events_of())) == ([777], None)


def test_a_choice_that_came_too_late_to_be_shown_is_paid_for(server, released):
    play(server, released, call("pace", release=True))

    def cancel():
        task.cancel()

    async def main():
        nonlocal task
        task = asyncio.create_task(agent(server, pacer(released, cancel)).run("go"))
        await asyncio.wait([task])

    task = None
    asyncio.run(main())
    state = fold_all(events_of())
    assert (state.ended.exit, upkeep(state)) == ("aborted", [777])
    assert first_difference(events_of()) is None


def test_late_notes_force_no_call():
    names = dict.fromkeys(("run_id", "at", "version", "agent", "model", "system"), "x")
    events = [
        ev.Started(format=1, task="go", rules=ev.Rules(recall=True), **names),
        ev.Verified(baseline=True, subject="", findings=(Problem("X", "x"),)),
        ev.Recalled(text="index", pending=True),
        ev.Replied(message=Assistant(calls=(ToolCall("c", "Write", "{}"),))),
        ev.CallFinished(result=ToolResult("c", "Written.")),
        ev.Recalled(text="notes"),
    ]
    assert fold_all(events[:3]).owes_a_change and not fold_all(events).owes_a_change
