"""The Python API."""

import asyncio
import json
from dataclasses import replace
from typing import Literal

import pytest
from support.scripted_model import Reply, call, write

import seatrial
from seatrial import Agent, Exit, Limits, Permissions, Result, SeatrialError, Workflow
from seatrial.core import events as ev
from seatrial.core.fold import fold_all
from seatrial.store.journal import read_journal
from seatrial.store.runs import find_run

END = {"type": "final"}
COUNT = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}


def fetch(id: int, form: Literal["short", "long"] = "short") -> dict:
    """Return one record.

    Args:
        id: Number of the record.
    """
    if id < 0:
        raise RuntimeError("the store is offline")
    return {"id": id, "form": form}


def test_only_the_given_functions_are_offered_and_their_results_go_back(server):
    async def ping() -> None:
        """Say nothing."""

    server.plays(call("fetch", id=7, form=None), call("ping"), "All fetched.")
    result = Agent("Fetch.", model=server.model, tools=[ping, fetch]).run_sync("go")
    assert (result.exit, result.output, result.verified) == ("completed", "All fetched.", False)
    assert (result.turns, result.usage.input_tokens) == (3, 300)
    assert server.results == ['{"id":7,"form":"short"}', "Done, with no output."]
    first, second = (tool["function"] for tool in server.requests[0]["tools"])
    assert (first["description"], second["name"]) == ("Return one record.", "ping")
    assert first["parameters"]["properties"]["id"]["description"] == "Number of the record."
    assert server.requests[0]["messages"][0] == server.requests[2]["messages"][0]


@pytest.mark.parametrize(
    ("name", "arguments", "said"),
    [
        ("fetc", "{}", "Not run (schema): there is no tool `fetc`. The nearest is `fetch`"),
        ("fetch", '{"id": oops', "not valid JSON"),
        ("fetch", "[1]", "must be a JSON object"),
        ("fetch", '{"idd": 1}', "You sent `idd`; fetch takes `id`, `form`"),
        ("fetch", '{"id": "x"}', '`id`: "x" is not of type "integer"'),
        ("fetch", '{"id": -1}', "RuntimeError: the store is offline"),
        ("fetch", "[" * 100_000, "nested deeper"),
    ],
    ids=range(7),
)
def test_every_failure_of_a_call_is_a_result(server, name, arguments, said):
    server.plays(Reply(calls=[(name, arguments)]), "ok")
    assert Agent("x", model=server.model, tools=[fetch]).run_sync("go").exit is Exit.COMPLETED
    assert said in server.said()


def test_a_huge_result_is_capped(server):
    def dump() -> str:
        return "\ud800" + "x" * 1_000_000

    Agent("x", model=server.plays(call("dump"), "ok").model, tools=[dump]).run_sync("go")
    assert 1900 < len(server.said()) <= 2000


def test_a_huge_error_is_capped_whichever_stage_it_comes_from(server):
    huge = "x" * 300_000

    def fail() -> None:
        raise RuntimeError(huge)

    calls = [("fail", "{}"), (huge, "{}"), ("fetch", huge)]
    calls += [("fetch", json.dumps(wrong)) for wrong in ({"id": huge}, {huge: 1})]
    server.plays(Reply(calls=calls), "ok")
    Agent("x", model=server.model, tools=[fail, fetch]).run_sync("go")
    assert [len(text) <= 2000 for text in server.results] == [True] * len(calls)


@pytest.mark.parametrize(("window", "most"), [(None, 17_000), (8000, 5000)])
@pytest.mark.parametrize("count", [1, 1000])
def test_huge_findings_are_capped_and_keep_both_ends(server, window, most, count):
    def check(output):
        return [f"start {n} {'x' * (300_000 // count)} end" for n in range(count)]

    Agent("x", model=replace(server.model, window=window), checks=[check]).run_sync("go")
    assert len(said := server.said(1)) < most and "- start 0 x" in said and "x end" in said


def test_a_finding_just_over_its_room_is_not_made_longer(server):
    Agent("x", model=server.model, checks=[lambda output: "x" * 16_001]).run_sync("go")
    assert "x" * 16_001 in server.said(1)


@pytest.mark.parametrize("letter", ["x", "😀"])
def test_what_stands_for_a_result_is_never_longer_than_the_result(server, letter):
    def dump(size: int) -> str:
        return letter * size

    sizes = [50_000] * 4 + [1, 50, 501, 1999, 2000, 2001, 2100]  # the first use up the reply's room
    server.plays(Reply(calls=[call("dump", size=size).calls[0] for size in sizes]), "ok")
    Agent("x", model=server.model, tools=[dump]).run_sync("go")
    assert "Shortened" in server.results[-1]
    for size, text in zip(sizes, server.results, strict=True):
        assert len(text) <= size and len(text.encode()) <= len(dump(size).encode())


def test_a_function_check_sends_its_finding_back(server):
    def even(output, task):
        return None if output["n"] % 2 == 0 else f"{output['n']} is odd, for {task}"

    server.plays("no json", {"n": 3}, '```json\n{"n": 4}\n```')
    result = Agent("x", model=server.model, output=COUNT, checks=[even]).run_sync("me")
    assert (result.output, result.verified, result.unchecked) == ({"n": 4}, True, ())
    assert "not JSON" in server.said(1)
    assert "3 is odd, for me" in server.said(2)
    _, events, _ = read_journal(find_run(result.run_id).journal)
    why = [event.continuation for event in events if isinstance(event, ev.Replied)]
    assert why == ["next_turn", "verify_failed", "verify_failed"]


@pytest.mark.parametrize(
    ("check", "exit"),
    [
        (lambda output: False, "stalled"),
        (lambda output: ["a", "b"], "stalled"),
        (lambda output: 1 / 0, "stalled"),
        (lambda output: 0, "authorless_failure"),
    ],
)
def test_refused_work_is_not_handed_out(server, check, exit):
    result = Agent("x", model=server.model, checks=[check]).run_sync("go")
    assert (result.exit, result.output, result.verified) == (exit, None, False)


def test_a_check_of_the_answer_does_not_vouch_for_files(server, work):
    agent = Agent("x", model=server.model, tools=["Write"], checks=[lambda output: True])
    server.plays(write("a", "1"), "ok")
    assert agent.run_sync("go").exit == "waiting"
    server.plays(write("a", "1"), "ok")
    result = agent.run_sync("go", apply=True)
    assert (result.changed, result.verified) == (("a",), False)


def test_a_function_can_judge_the_stage(server, work):
    def holds_two(workspace):
        return (workspace / "a").exists() and (workspace / "a").read_text() == "2"

    server.plays(write("a", "1"), "ok", write("a", "2"), "ok")
    result = Agent("x", model=server.model, tools=["Write"], checks=[holds_two]).run_sync("go")
    assert (result.verified, (work / "a").read_text()) == (True, "2")


def test_caps_end_the_run(server):
    def run(**limits):
        server.plays(lambda request: call("fetch", id=len(request["messages"])))
        return Agent("x", model=server.model, tools=[fetch], limits=Limits(**limits)).run_sync("go")

    assert (run(turns=3).exit, len(server.requests)) == ("max_turns", 3)
    result = run(turns=None, usd=0.001)
    assert (result.exit, result.turns, result.cost.estimated) == ("cost_limit", 2, True)


def test_events_are_the_journal_and_then_the_result(server):
    async def gather():
        agent = Agent("x", model=server.plays(call("fetch", id=1), "ok").model, tools=[fetch])
        return [event async for event in agent.events("go")]

    *events, result = asyncio.run(gather())
    assert isinstance(result, Result)
    journal = find_run(result.run_id).journal
    assert events == read_journal(journal)[1]
    assert json.loads(journal.read_text().splitlines()[0])["format"] == 1


def test_events_have_the_documented_names_and_fields(server):
    async def gather():
        server.plays(call("fetch", id=1), "ok")
        agent = Agent("x", model=server.model, tools=[fetch], checks=[lambda output: True])
        return {type(item).__name__: item async for item in agent.events("go")}

    seen = asyncio.run(gather())
    assert seen["Started"].run_id == seen["Result"].run_id
    replied, result = seen["Replied"], seen["CallFinished"].result
    assert (replied.message.text, replied.message.calls) == ("ok", ())
    assert replied.usage.input_tokens == 100 and replied.cost.usd > 0
    assert (result.call_id, result.failed) == (seen["CallStarted"].call_id, False)
    assert result.text == '{"id":1,"form":"short"}'
    assert (seen["Verified"].passed, seen["Verified"].findings) == (True, ())
    assert (seen["Ended"].exit, seen["Ended"].problem) == ("completed", None)


def test_tools_may_come_from_a_generator(server):
    Agent("x", model=server.model, tools=(tool for tool in [fetch])).run_sync("go")
    assert [tool["function"]["name"] for tool in server.requests[0]["tools"]] == ["fetch"]


def test_every_public_name_can_be_imported_and_no_other_is_listed():
    assert all(getattr(seatrial, name) for name in seatrial.__all__)
    assert dir(seatrial) == sorted(seatrial.__all__)


def test_a_cancelled_run_answers_every_call(server, isolated):
    async def cancel():
        entered = asyncio.Event()

        async def hang() -> None:
            entered.set()
            await asyncio.Event().wait()

        server.plays(Reply(calls=[("fetch", '{"id": 1}'), ("hang", "{}"), ("fetch", '{"id": 2}')]))
        task = asyncio.create_task(Agent("x", model=server.model, tools=[fetch, hang]).run("go"))
        await entered.wait()
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task

    asyncio.run(cancel())
    state = fold_all(read_journal(next(isolated.glob("state/runs/*/journal.jsonl")))[1])
    assert state.ended.exit == "aborted"
    assert [result.failed for result in state.history[2:]] == [False, True, True]


def test_runs_of_one_agent_do_not_mix(server):
    async def many():
        agent = Agent("x", model=server.plays(lambda r: r["messages"][1]["content"]).model)
        return await asyncio.gather(*(agent.run(f"t{n}") for n in range(5)))

    assert [result.output for result in asyncio.run(many())] == [f"t{n}" for n in range(5)]


def test_a_missing_key_is_an_ending():
    result = Agent("x", model="openai/gpt-4.1").run_sync("go")
    assert (result.exit, result.problem.code) == ("precondition_failed", "MISSING_KEY")


@pytest.mark.parametrize(
    "make",
    [
        lambda: Limits(turns=0),
        lambda: Limits(usd=float("nan")),
        lambda: Agent("x", tools=["Reed"]),
        lambda: Agent("x", tools=[lambda: 1]),
        lambda: Agent("x", tools=[fetch, fetch]),
        lambda: Agent("x", checks="true"),
        lambda: Agent("x", checks=[lambda a, b: True]),
        lambda: Agent("x", output={"typ": "object"}),
        lambda: Agent("x", model="openai/m").run_sync(" "),
        lambda: Agent.load("nowhere"),
    ],
)
def test_bad_arguments_raise(make):
    with pytest.raises(SeatrialError):
        make()


@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("instructions", lambda: Agent(None)),
        ("model", lambda: Agent("x", model={"name": "m"})),
        ("limits", lambda: Agent("x", limits={"turns": 1})),
        ("limits", lambda: Workflow({"initial": "a", "states": {"a": END}}, limits={"turns": 1})),
        ("tools", lambda: Agent("x", tools=fetch)),
        ("checks", lambda: Agent("x", checks=fetch)),
        ("advise", lambda: Agent("x", advise="ruff check")),
        ("output", lambda: Agent("x", output=dict)),
        ("task", lambda: Agent("x", model="openai/m").run_sync({"text": "go"})),
        ("output", lambda: Agent("x", output=True)),
        ("tools", lambda: Agent("x", tools={"fetch": fetch})),
        ("checks", lambda: Agent("x", checks=[5])),
        ("path", lambda: Agent.load(None)),
        ("run_id", lambda: Agent("x").resume_sync(None)),
        ("approve", lambda: Agent("x").resume_sync("id", approve="no")),
        ("trust", lambda: Permissions(trust="no")),
        ("apply", lambda: Agent("x", model="openai/m").run_sync("go", apply="no")),
        ("images", lambda: Agent("x", model="openai/m").run_sync("go", images=None)),
        ("workspace", lambda: Agent("x", model="openai/m").run_sync("go", workspace=None)),
    ],
)
def test_an_argument_of_another_type_is_named(name, make):
    with pytest.raises(SeatrialError, match=f"`{name}` must be"):
        make()


def test_a_path_that_cannot_be_looked_at_is_reported_with_the_reason(work):
    agent = Agent("x", model="openai/m", tools=["Read"])
    for arguments in ({"workspace": "a" * 300}, {"images": ["a" * 300]}):
        with pytest.raises(SeatrialError, match="name too long"):
            agent.run_sync("go", **arguments)


def test_a_restriction_with_a_misspelt_name_is_warned_of(server, caplog):
    rules = Permissions(deny=["fecth", "Bash(rm *)", "Task", "mcp__mail", "f*"], ask=["fetch"])
    Agent("x", model=server.model, tools=[fetch], permissions=rules).run_sync("go")
    assert caplog.messages == ["UNUSED_RULE: the rule `fecth` names no tool of the agent"]


def test_the_form_of_the_answer_spells_out_each_definition_once(server):
    node = {"properties": {"n": {"type": "integer"}, "next": {"$ref": "#/$defs/node"}}}
    schema = {"properties": {"first": {"$ref": "#/$defs/node"}}, "$defs": {"node": node}}
    Agent("List.", model=server.plays({}).model, output=schema).run_sync("Go")
    system = server.requests[0]["messages"][0]["content"]
    assert '{"first": node = {"n": integer, "next": node}}' in system


@pytest.mark.parametrize(
    ("schema", "verified"),
    [
        ({}, False),
        ({"title": "Any", "properties": {"n": {"description": "a count"}}, "required": []}, False),
        ({"$ref": "#/$defs/a", "$defs": {"a": {"items": {"$ref": "#/$defs/a"}}}}, False),
        ({"type": ["null", "boolean", "number", "string", "array", "object"]}, False),
        ({"oneOf": [{}], "not": False, "pattern": ".*", "then": False}, False),
        ({"anyOf": [COUNT, {}]}, False),
        ({"$ref": "#/$defs/a", "$defs": {"a": COUNT}}, True),
        ({"if": {}, "then": COUNT}, True),
        ({"type": "object"}, True),
    ],
)
def test_a_schema_that_can_reject_nothing_verifies_nothing(server, schema, verified):
    result = Agent("x", model=server.plays('{"n": 1}').model, output=schema).run_sync("go")
    assert (result.exit, result.output, result.verified) == ("completed", {"n": 1}, verified)


def test_a_check_verifies_an_answer_that_any_schema_would_take(server):
    model = server.plays('{"n": 1}').model
    agent = Agent("x", model=model, output={}, checks=[lambda output: output["n"] == 1])
    assert agent.run_sync("go").verified
