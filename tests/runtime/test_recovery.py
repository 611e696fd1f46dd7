"""Whole runs against providers that misbehave, in each API."""

import json
from dataclasses import replace
from itertools import pairwise

import pytest
from support.api_responses import DIALECTS
from support.journals import continuations, events_of
from support.model_scripts import answer, require_pairs
from support.scripted_model import Raw, Reply, Scripted, call, catalogue, error

from seatrial import Agent, Limits, Model
from seatrial.core import events as ev

CUT_WRITE = ("Write", '{"file_path":"a.txt","content":"one\\ntw')
COUNT = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}


@pytest.fixture(params=DIALECTS)
def api(request):
    return request.param


@pytest.fixture
def second():
    scripted = Scripted()
    yield scripted
    scripted.close()


@pytest.fixture
def ran():
    return []


@pytest.fixture
def agent(ran):
    def fetch(id: int) -> str:
        ran.append(id)
        return f"record {id}"

    return lambda model, **more: Agent("x", model=model, tools=[fetch], **more)


def fetches(api, *ids, **more):
    return answer(
        api, calls=[(f"call_{id}", "fetch", json.dumps({"id": id})) for id in ids], **more
    )


@pytest.mark.parametrize("stream", [True, False])
def test_a_tool_run_completes_in_each_api(server, agent, ran, api, stream):
    server.plays(fetches(api, 1, 2, stream=stream), answer(api, "Both.", stream=stream))
    result = agent(replace(server.model, api=api, stream=stream)).run_sync("go")
    assert (result.exit, result.output, ran) == ("completed", "Both.", [1, 2])
    assert "record 2" in json.dumps(server.requests[1])


def test_a_dropped_stream_is_discarded_and_asked_for_again(server, agent, ran, api):
    dropped = fetches(api, 7, finish=None)
    server.plays(replace(dropped, drop=True), dropped, fetches(api, 1), answer(api, "Done."))
    result = agent(replace(server.model, api=api)).run_sync("go")
    assert (result.exit, ran, result.turns) == ("completed", [1], 2)
    assert server.requests[0] == server.requests[1] == server.requests[2]


def test_reasoning_goes_back_after_a_resume_and_never_to_another_model(server, agent, api):
    model = replace(server.model, api=api)
    server.catalogue = catalogue("scripted", "other")
    server.plays(fetches(api, 1, reasoning=("I think.", "c2lnbmVk")), error(400))
    run_id = agent(model).run_sync("go").run_id
    before = server.requests[1]
    assert "c2lnbmVk" in json.dumps(before)

    server.plays(error(400))
    agent(model).resume_sync(run_id)
    assert server.requests == [before]

    server.plays(answer(api, "Done."))
    assert agent(replace(model, name="other")).resume_sync(run_id).output == "Done."
    sent = json.dumps(server.requests)
    assert "record 1" in sent and "c2lnbmVk" not in sent and "I think." not in sent


def test_a_call_that_ends_with_stop_is_run(server, agent, ran):
    server.plays(Reply(calls=[("fetch", '{"id": 1}')], finish="stop"), "Done.")
    assert (agent(server.model).run_sync("go").output, ran) == ("Done.", [1])


@pytest.mark.parametrize(("owner", "fetched"), [("llamacpp", [1]), ("openai", [])])
def test_a_call_written_as_text_is_run_only_on_llama_cpp(server, agent, ran, api, owner, fetched):
    server.catalogue = catalogue({"id": "scripted", "owned_by": owner})
    written = 'Like so:\n```json\n{"name": "fetch", "arguments": {"id": 1}}\n```'
    server.plays(answer(api, written), answer(api, "Done."))
    agent(replace(server.model, api=api)).run_sync("go")
    assert ran == fetched and "```" not in json.dumps(server.requests)


def test_a_blank_reply_with_a_silent_call_is_sent_back_without_blanks(server, any_backend):
    server.plays(Reply("\n\n", [("Bash", '{"command": "true"}')]), "Done.")
    Agent("x", model=server.model, tools=["Bash"]).run_sync("go")
    asked, result = server.requests[1]["messages"][-2:]
    assert (asked["content"], result["content"]) == (None, "Done, with no output.")


def test_a_cut_off_reply_is_asked_for_again_with_a_larger_cap(server, agent, ran, api):
    cut = answer(api, calls=[("call_9", "fetch", '{"id": 9')], finish="length")
    server.plays(cut, fetches(api, 1), cut, fetches(api, 2), answer(api, "Done."))
    result = agent(replace(server.model, api=api)).run_sync("go")
    assert (result.exit, ran) == ("completed", [1, 2])
    assert continuations() == ["next_turn", *["output_limit_escalate", "next_turn"] * 2]
    assert ["64000" in json.dumps(r) for r in server.requests] == [False, True, False, True, False]
    assert "call_9" not in json.dumps(server.requests)


@pytest.mark.parametrize("finish", ["length", "tool_calls"])
def test_half_a_call_is_never_run_and_never_sent_back(server, work, finish):
    cut = Reply(calls=[CUT_WRITE], finish=finish)
    server.plays(cut, cut, "I give up.")
    result = Agent("x", model=server.model, tools=["Write"]).run_sync("go", apply=True)
    assert (result.exit, list(work.iterdir())) == ("completed", [])
    assert "cut off" in server.results[-1]
    assert "one\\\\ntw" not in json.dumps(server.requests)


def test_whole_calls_before_a_cut_one_are_kept(server, agent, ran):
    server.plays(Reply(calls=[("fetch", '{"id": 1}'), ("fetch", '{"id')], finish="length"), "Done.")
    assert (agent(server.model).run_sync("go").exit, ran) == ("completed", [1])
    assert server.requests[1]["max_tokens"] == 64_000
    require_pairs(server.requests[1]["messages"])


def test_calls_that_loop_until_they_are_cut_off_run_once(server, agent, ran, api):
    calls = [(f"call_{n}", "fetch", json.dumps({"id": n % 2})) for n in range(40)]
    looped = answer(api, calls=calls, finish="length", reasoning=("Hm.", "c2ln"))
    server.plays(looped, answer(api, "Done."))
    assert (agent(replace(server.model, api=api)).run_sync("go").output, ran) == ("Done.", [0, 1])
    assert "call_1" in (sent := json.dumps(server.requests[1])) and "call_2" not in sent


def test_a_long_answer_is_continued_three_times_at_most(server):
    pieces = [Reply(text, finish="length") for text in ("lost", "one ", "two ", "three ")]
    server.plays(*pieces, "four")
    assert Agent("x", model=server.model).run_sync("go").output == "one two three four"
    assert continuations()[1:] == ["output_limit_escalate", *["output_limit_resume"] * 3]
    server.plays(*pieces)
    result = Agent("x", model=server.model).run_sync("go")
    assert (result.exit, result.output, len(server.requests)) == ("model_error", None, 5)


def test_half_an_answer_is_never_delivered_as_the_whole(server, agent):
    cut = Reply("one ", finish="length")
    server.plays(cut, cut, "", "Whole.")
    assert agent(server.model).run_sync("go").output == "Whole."
    server.plays(cut, cut, call("fetch", id=1), "two")
    assert agent(server.model).run_sync("go").output == "one two"


def test_a_server_without_schemas_still_gives_a_structured_answer(server):
    def play(request):
        if "response_format" in request:
            return error(400, "response_format json_schema is not supported by this model")
        return {"n": 3} if len(request["messages"]) > 2 else "It is three."

    result = Agent("x", model=server.plays(play).model, output=COUNT).run_sync("go")
    assert (result.output, result.verified) == ({"n": 3}, True)
    assert '"integer"' in server.requests[-1]["messages"][0]["content"]


@pytest.mark.parametrize("failure", [error(529), error(429, code="insufficient_quota")])
def test_a_second_model_takes_over_with_the_work_so_far(server, second, agent, ran, failure):
    server.plays(fetches("openai-chat", 1, reasoning=("I think.", "c2lnbmVk")), failure)
    second.catalogue = catalogue("spare")
    second.plays(fetches("anthropic", 2), answer("anthropic", "Done."))
    spare = Model("spare", base_url=second.url, api="anthropic")
    result = agent(replace(server.model, fallback=spare)).run_sync("go")
    assert (result.output, ran) == ("Done.", [1, 2])
    assert continuations() == ["next_turn", "model_failover", "next_turn"]
    assert "record 1" in json.dumps(second.requests[0])
    assert "c2lnbmVk" not in json.dumps(second.requests)
    assert [(a.model, a.calls) for a in result.accounts] == [("scripted", 1), ("spare", 2)]


def test_failover_happens_once_and_not_for_a_refused_key(server, second, agent):
    model = replace(server.model, fallback=second.model)
    server.plays(error(503)), second.plays(error(503))
    result = agent(model).run_sync("go")
    assert (result.exit, len(server.requests), len(second.requests)) == ("model_error", 4, 4)
    server.plays("The first is back.")
    assert agent(model).resume_sync(result.run_id).output == "The first is back."
    server.plays(error(401)), second.plays("Done.")
    assert (agent(model).run_sync("go").exit, second.requests) == ("authorless_failure", [])


def test_the_command_fails_over_at_the_same_server(cli, server):
    server.catalogue = catalogue("scripted", "spare")
    server.plays(lambda request: "Done." if request["model"] == "spare" else error(500))
    outcome = cli("do", "go", *server.options, "--fallback-model", "spare")
    assert outcome.data["accounts"][0]["model"] == "spare"
    assert "FAILOVER" in outcome.stderr


def test_a_missing_model_is_found_before_any_paid_call(server, second):
    second.catalogue = catalogue("scripted-2")
    result = Agent("x", model=replace(server.model, fallback=second.model)).run_sync("go")
    assert (result.exit, server.requests) == ("precondition_failed", [])
    assert "scripted-2" in result.problem.message


def test_the_catalogue_can_be_left_unasked(server, monkeypatch):
    monkeypatch.setenv("SEATRIAL_PREFLIGHT", "off")
    result = Agent("x", model=replace(server.model, name="unlisted")).run_sync("go")
    assert (result.exit, server.gets) == ("completed", [])


def test_a_budget_stop_answers_the_whole_batch(server, agent, ran):
    both = [("fetch", '{"id": 1}'), ("fetch", '{"id": 2}')]
    server.plays(Reply(calls=both, usage=(10**7, 1)), "Done.")
    result = agent(server.model).run_sync("go")
    assert (result.exit, ran, len(events_of(kind=ev.CallFinished))) == ("cost_limit", [], 2)
    assert agent(server.model, limits=Limits(usd=99)).resume_sync(result.run_id).output == "Done."
    assert server.results == ["Not run: the run stopped (cost_limit)."] * 2


def test_a_server_that_gives_every_call_one_id_is_sent_distinct_ones(server, agent):
    same = [answer("openai-chat", calls=[("0", "fetch", f'{{"id": {n}}}')]) for n in range(3)]
    agent(server.plays(*same, "Done.").model).run_sync("go")
    messages = server.requests[-1]["messages"]
    require_pairs(messages)
    assert len({m["tool_call_id"] for m in messages if m["role"] == "tool"}) == 3


def test_the_prefix_never_changes_and_each_request_extends_the_last(server, work, api):
    (work / "a").write_text("1")

    def done(workspace):
        return (workspace / "b").exists()

    turns = [
        answer(api, calls=[("call_1", "Read", '{"file_path": "a"}')], reasoning=("Hm.", "c2ln")),
        answer(api, ""),
        answer(api, "Done?"),
        error(400),
    ]
    written = answer(api, calls=[("call_2", "Write", '{"file_path": "b", "content": ""}')])
    server.plays(*turns, written, answer(api, "Done."))
    agent = Agent("x", model=replace(server.model, api=api), tools=["Write", "Read"], checks=[done])
    assert agent.resume_sync(agent.run_sync("go").run_id).verified

    def parts(request):
        key = next(key for key in ("messages", "input", "contents") if key in request)
        prefix = json.dumps({name: value for name, value in request.items() if name != key})
        unmarked = json.dumps(request[key]).replace(', "cache_control": {"type": "ephemeral"}', "")
        return prefix, [json.dumps(message) for message in json.loads(unmarked)]

    prefixes, conversations = zip(*map(parts, server.requests), strict=True)
    assert len(prefixes) == 6 and len(set(prefixes)) == 1
    for earlier, later in pairwise(conversations):
        assert later[: len(earlier) - 1] == earlier[:-1]  # guidance may join the last message


PNG = b"\x89PNG\r\n\x1a\n" + b"pixels"


def test_an_image_reaches_the_model_also_after_a_resume(cli, server, work, api):
    (work / "shot.dat").write_bytes(PNG)
    server.plays(error(400))
    run_id = cli("do", "look", "--image", "shot.dat", "--api", api, *server.options).error["run_id"]
    (work / "shot.dat").unlink()
    server.plays(answer(api, "A picture."))
    assert cli("runs", "resume", run_id).data["output"] == "A picture."
    sent = json.dumps(server.requests[0])
    assert "iVBORw0KGgpwaXhlbHM=" in sent and "image/png" in sent


def test_an_html_error_page_is_retried_and_then_reported(server):
    server.plays(Raw("<h1>Bad gateway</h1>", 502, "text/html", {"Retry-After": "0"}))
    result = Agent("x", model=server.model).run_sync("go")
    assert (result.exit, len(server.requests)) == ("model_error", 4)
    server.plays(call("none"), "Back.")
    assert Agent("x", model=server.model).resume_sync(result.run_id).output == "Back."
