"""Conversations and results that outgrow the window."""

import json
import re
from dataclasses import replace

import pytest
from support.files import plant
from support.journals import continuations, events_of
from support.model_scripts import SUMMARY, following, within
from support.scripted_model import Reply, call, error

from seatrial import Agent, Limits
from seatrial.core import events as ev
from seatrial.core.replay import first_difference

WORDINGS = [
    "prompt is too long: {tokens} tokens > 3000 maximum",
    "Your input exceeds the context window of this model.",
    "This model's maximum context length is 3000 tokens. However, you requested {tokens} tokens.",
    "prompt too long; exceeded max context length by 12 tokens",
    "request ({tokens} tokens) exceeds the available context size (3000 tokens), try increasing it",
    "The input token count exceeds the maximum number of tokens allowed (3000).",
    "The input token count ({tokens}) exceeds the maximum number of tokens allowed (3000).",
]


def fetch(id: int, size: int = 2000) -> str:
    return f"<{id}>" + "word " * (size // 10) + f"secret-{id}" + " word" * (size // 10)


def fetching(count, **more):
    return following(*(call("fetch", id=n, **more) for n in range(count)), "Done.")


def run(model, **more):
    return Agent("x", model=model, tools=[fetch], **more).run_sync("the task")


def sizes(server):
    return [len(json.dumps(request)) for request in server.requests]


@pytest.mark.parametrize("wording", ["nope", *WORDINGS])
def test_an_overflow_in_any_words_is_survived_and_the_window_learnt(server, wording):
    code = "context_length_exceeded" if wording == "nope" else None
    result = run(server.plays(within(12_000, fetching(20), wording, code)).model)
    assert (result.exit, result.turns) == ("completed", 21)
    assert 1 <= len(events_of(kind=ev.Overflowed)) <= 3
    assert len({json.dumps(request) for request in server.requests}) == len(server.requests)
    assert all(r["messages"][1]["content"].startswith("the task") for r in server.requests[-1:])
    assert first_difference(events_of()) is None


def test_a_stated_window_is_kept_to_without_any_refusal(server):
    server.plays(within(12_000, fetching(30)))
    result = run(replace(server.model, window=3000))
    assert (result.exit, events_of(kind=ev.Overflowed)) == ("completed", [])
    assert {"shed", "compacted"} <= set(continuations())
    last = server.requests[-1]["messages"]
    assert SUMMARY in last[1]["content"] and "history, not a request" in last[1]["content"]
    assert last[-1]["content"] == fetch(29)
    turns, upkeep = result.accounts
    assert (turns.calls, upkeep.purpose) == (31, "upkeep")
    assert turns.usage + upkeep.usage == result.usage


def test_a_summary_is_made_from_the_whole_results(server):
    server.plays(fetching(12, size=1200))
    run(replace(server.model, window=2048))
    asked = next(request for request in server.requests if "tools" not in request)
    assert "the task" in asked["messages"][1]["content"]
    assert "Shortened" not in asked["messages"][1]["content"]
    assert len(json.dumps(asked)) < 2048 * 3


def test_cheap_shedding_is_tried_alone_and_then_a_summary_and_each_is_armed_again(server):
    refusals = iter([False] * 4 + [True, True] + [False] * 4 + [True] + [False] * 9)
    player = fetching(9, size=3000)

    def play(request):
        refused = "tools" in request and next(refusals)
        return error(400, "maximum context length is 6000 tokens") if refused else player(request)

    assert run(server.plays(play).model).exit == "completed"
    kinds = (ev.Overflowed, ev.Trimmed, ev.Summarised)
    steps = " ".join(type(e).__name__ for e in events_of() if isinstance(e, kinds))
    assert re.match(
        r"Overflowed (Trimmed )+Overflowed (Trimmed )*Summarised .*Overflowed [TS]", steps
    )


def test_what_cannot_shrink_is_not_sent_again(server):
    result = run(server.plays(within(10, fetching(1))).model)
    assert (result.exit, len(server.requests)) == ("context_exhausted", 1)
    server.plays(*[fetching(9)] * 5, within(10, fetching(9)))
    assert run(server.model).exit == "context_exhausted"
    refused = [
        s for s, request in zip(sizes(server), server.requests, strict=True) if "tools" in request
    ]
    assert refused[5:] == sorted(set(refused[5:]), reverse=True) and len(refused[5:]) <= 4


def test_a_latest_exchange_that_cannot_fit_is_summarised_as_a_last_resort(server):
    calls = [("fetch", json.dumps({"id": n})) for n in range(30)]
    server.plays(Reply(calls=calls), within(8000, lambda request: "Done."))
    assert run(server.model).output == "Done."
    assert [message["role"] for message in server.requests[-1]["messages"]] == ["system", "user"]


@pytest.mark.parametrize("size", [45_000, 100_000])
def test_one_result_larger_than_the_window_needs_no_summary(server, size):
    result = run(server.plays(within(20_000, fetching(2, size=size))).model)
    assert result.exit == "completed"
    assert all("tools" in request for request in server.requests)


@pytest.mark.parametrize("bad", [error(400), ""], ids=["refused", "empty"])
def test_failed_summaries_never_fail_a_turn_and_three_turn_them_off(server, bad):
    player = within(9000, fetching(39))
    server.plays(lambda request: player(request) if "tools" in request else bad)
    assert run(replace(server.model, window=2048)).exit == "completed"
    assert sum("tools" not in request for request in server.requests) == 3
    summaries = events_of(kind=ev.Summarised)
    assert len(summaries) > 3 and all(event.failure for event in summaries)
    assert 'Called fetch {"id": 0}' in summaries[0].text


def test_summaries_count_against_the_cap(server):
    player = fetching(30)
    server.plays(lambda r: player(r) if "tools" in r else Reply("notes", usage=(10**6, 1)))
    result = run(replace(server.model, window=2048), limits=Limits(usd=1))
    assert (result.exit, "tools" in server.requests[-1]) == ("cost_limit", False)


def test_the_results_of_one_reply_share_a_budget(server):
    calls = [("fetch", json.dumps({"id": n, "size": 45_000})) for n in range(8)]
    run(server.plays(Reply(calls=calls), "Done.").model)
    assert [len(text) > 2000 for text in server.results] == [True] * 4 + [False] * 4


def test_an_agent_without_file_tools_can_page_through_a_long_result(server):
    pages = []

    def read_on(request):
        said = request["messages"][-1]["content"]
        if not said.startswith("<1>") or "[Characters" in said:
            pages.append(said.rpartition("\n")[0])
        id = re.search(r'ReadResult with id "(\w+)"', request["messages"][3]["content"])[1]
        if "that is the end" in said:
            return "Read."
        offset = re.search(r"offset=(\d+)", said)
        return call("ReadResult", id=id, offset=int(offset[1]) if offset else 0)

    run(server.plays(call("fetch", id=1, size=70_000), read_on).model)
    assert "".join(pages) == fetch(1, 70_000)
    first, *later = (request["tools"] for request in server.requests)
    assert [tool["function"]["name"] for tool in first] == ["fetch"]
    assert all(tools == [*first, later[0][1]] for tools in later)


def test_a_long_result_can_be_searched_and_a_wrong_id_is_named(server):
    def ask(**arguments):
        def play(request):
            id = re.search(r'id "(\w+)"', request["messages"][3]["content"])[1]
            return call("ReadResult", **{"id": id} | arguments)

        return play

    asks = ask(find="secret"), ask(find="absent"), ask(id="../journal"), ask(offset=10**9)
    run(server.plays(call("fetch", id=1, size=10**6), *asks, "Done.").model)
    preview, found, absent, wrong, past = server.results
    assert "secret-1" not in preview and "secret-1" in found[:300]
    assert "does not occur" in absent and "no result has the id" in wrong and "1000011" in past


def test_a_result_of_one_long_line_can_be_read_with_read(server):
    def page(request):
        file = re.search(r"all of it: (\S+)\]", request["messages"][-1]["content"])[1]
        return call("Read", file_path=file, offset=25, limit=2)

    server.plays(call("fetch", id=1, size=100_000), page, "Done.")
    Agent("x", model=server.model, tools=[fetch, "Read"]).run_sync("go")
    assert "secret-1" in server.results[1]
    assert server.requests[0]["tools"] == server.requests[-1]["tools"]


def test_old_reads_are_cleared_before_any_summary_is_paid_for(server, work):
    plant(work, {f"f{n}": f"line of {n}\n" * 60 for n in range(31)})
    server.plays(following(*(call("Read", file_path=f"f{n}") for n in range(20)), "Done."))
    result = Agent("x", model=replace(server.model, window=4000), tools=["Read"]).run_sync("go")
    assert (result.exit, len(result.accounts)) == ("completed", 1)
    assert "Cleared" in server.results[0] and "line of 19" in server.results[-1]


def test_the_latest_files_come_back_after_everything_is_summarised(server, work):
    plant(work, {"notes.txt": "the state of things\n"})
    reads = [call("Read", file_path="notes.txt", limit=n + 1) for n in range(39)]
    player = following(*(replace(read, text="thinking " * 250) for read in reads), "Done.")
    server.plays(lambda request: player(request) if "tools" in request else "notes " * 600)
    Agent("x", model=replace(server.model, window=4000), tools=["Read"]).run_sync("go")
    whole = [e.text for e in events_of(kind=ev.Summarised) if e.stage == "summarise"]
    assert "`notes.txt` is:\n```\nthe state of things" in whole[0]


def test_a_server_that_silently_drops_messages_is_pointed_out(cli, server):
    server.plays(Reply("Done.", usage=(2048, 5)))
    outcome = cli("do", "some words " * 3700, *server.options)
    assert "CONTEXT_TRUNCATED" in outcome.stderr and "num_ctx" in outcome.stderr
    server.plays(Reply("Done.", usage=(8000, 5)))
    assert "CONTEXT_TRUNCATED" not in cli("do", "some words " * 3700, *server.options).stderr
