"""Money, time and named axes."""

import asyncio
import threading
import time
from contextlib import closing
from dataclasses import replace

import pytest
from support.api_responses import DIALECTS
from support.connections import connect
from support.journals import events_of
from support.model_scripts import answer
from support.scripted_model import Reply, bash, call, error, write
from support.terminal import Seat
from support.waiting import TIMEOUTS

from seatrial import Agent, Limits, Price, SeatrialError, reserve
from seatrial.checks.checker import Checker
from seatrial.core import events as ev
from seatrial.core.budget import Usage
from seatrial.core.replay import first_difference
from seatrial.runtime.job import Job, Options
from seatrial.runtime.launch import execute
from seatrial.runtime.spending.purse import Purse
from seatrial.store.runs import find_run

pytestmark = pytest.mark.slow

PER_TOKEN = Price(input=1e6, output=0, cache_read=1e5, cache_write=2e6)


@pytest.mark.parametrize("api", DIALECTS)
def test_cached_tokens_are_charged_once(server, api):
    server.plays(answer(api, "Done.", usage=Usage(1000, 900, 56, reasoning_tokens=42)))
    model = replace(server.model, api=api, price=PER_TOKEN)
    result = Agent("x", model=model, limits=Limits(usd=None)).run_sync("go")
    assert (result.usage, result.cost.usd) == (Usage(1000, 900, 56, 0, 42), 190)
    assert not result.cost.estimated


def test_an_account_keeps_cache_writes_apart_with_the_price_used(cli, server):
    server.plays(answer("anthropic", "Done.", usage=Usage(1000, 600, 10, 300)))
    data = cli("do", "go", *server.options, "--api", "anthropic", "--price", "3,15,0.3,3.75").data
    (account,) = cli("runs", "show", data["run_id"]).data["accounts"]
    assert (account["usage"]["cached_tokens"], account["usage"]["cache_write_tokens"]) == (600, 300)
    assert account["prices"] == [{"input": 3, "output": 15, "cache_read": 0.3, "cache_write": 3.75}]
    assert account["cost"] == data["cost"] == {"usd": 0.001755, "estimated": False}


def test_a_reply_that_is_refused_after_it_was_written_is_still_paid_for(server):
    server.plays(answer("anthropic", "No.", finish="filter", usage=Usage(3, 0, 1)))
    model = replace(server.model, api="anthropic", price=PER_TOKEN)
    result = Agent("x", model=model).run_sync("go")
    assert (result.exit, result.cost.usd, result.accounts[0].cost.usd) == ("model_error", 3, 3)


@pytest.mark.parametrize("usage", [None, (0, 0), (0, 10), (-5, -5)])
def test_the_cap_trips_whatever_a_server_reports(server, usage):
    server.plays(Reply("Done.", usage=usage))
    result = Agent("x" * 400, model=replace(server.model, price=PER_TOKEN)).run_sync("go")
    assert (result.exit, result.cost.estimated) == ("cost_limit", True)


@pytest.mark.parametrize("api", DIALECTS)
def test_a_stream_that_drops_is_charged_by_estimate(server, api):
    dropped = replace(answer(api, "word " * 8000, finish=None), drop=True)
    server.plays(dropped, answer(api, "Done."))
    model = replace(server.model, api=api, price=Price(0, 100))
    cost = Agent("x", model=model).run_sync("go").cost
    assert 0.9 < cost.usd < 2.1 and cost.estimated


def test_a_flag_beats_the_environment_which_beats_the_default(cli, server, monkeypatch):
    monkeypatch.setenv("SEATRIAL_MAX_USD", "0.00001")
    assert cli("do", "go", *server.options).error["exit"] == "cost_limit"
    assert Agent("x", model=server.model).run_sync("go").exit == "cost_limit"
    assert cli("do", "go", *server.options, "--max-usd", "1").data["exit"] == "completed"
    monkeypatch.setenv("SEATRIAL_MAX_USD", " ")
    assert Agent("x", model=server.model).run_sync("go").exit == "completed"


@pytest.mark.parametrize("variable", ["USD", "TURNS", "TIME"])
@pytest.mark.parametrize("value", ["0", "-1", "lots", "nan"])
def test_a_bad_cap_in_the_environment_is_refused(monkeypatch, variable, value):
    monkeypatch.setenv(f"SEATRIAL_MAX_{variable}", value)
    with pytest.raises(SeatrialError, match=f"SEATRIAL_MAX_{variable}"):
        Agent("x")


def test_the_time_limit_stops_a_model_that_never_answers(server):
    server.plays(lambda _: server.closed.wait(60) and "late")
    result = Agent("x", model=server.model, limits=Limits(seconds=0.3)).run_sync("go")
    assert result.exit == "time_limit"


def test_the_time_limit_leaves_a_stuck_function_behind(server):
    entered, released = threading.Event(), threading.Event()

    def stuck() -> None:
        entered.set()
        released.wait()

    server.plays(call("stuck"))
    for seconds in TIMEOUTS:
        agent = Agent("x", model=server.model, tools=[stuck], limits=Limits(seconds=seconds))
        assert (result := agent.run_sync("go")).exit == "time_limit"
        if entered.is_set():
            break
    released.set()
    assert "may have taken effect" in events_of(result.run_id, ev.CallFinished)[0].result.text


def test_the_time_limit_ends_a_command_and_counts_across_a_resume(cli, server, work, any_backend):
    server.plays(bash("touch made; sleep 600"))
    error = cli("do", "go", *server.options, "--max-time", "2s", "--apply").error
    assert (error["exit"], error["exit_code"], list(work.iterdir())) == ("time_limit", 7, [])
    server.plays("Done.")
    assert cli("runs", "resume", error["run_id"]).error["exit"] == "time_limit"
    assert cli("runs", "resume", error["run_id"], "--max-time", "10m").data["changed"] == []


def test_the_clock_stands_still_while_a_person_is_asked(server, work, any_backend):
    for limit in TIMEOUTS[1:]:
        server.plays(call("AskUserQuestion", question="Which colour?"), write("a", "1"), "Done.")
        with closing(Seat("do", "go", "--apply", f"--max-time={limit}s", *server.options)) as seat:
            if seat.shows("Your answer"):
                time.sleep(limit)
                seat.type("green\r")
            if (status := seat.status()) == 0:
                break
    assert status == 0, seat.text
    assert (server.results[0], (work / "a").exists()) == ("The user answers: green", True)


def test_a_tool_that_times_out_by_itself_is_only_a_result(server):
    async def slow() -> None:
        await asyncio.wait_for(asyncio.Event().wait(), 0.01)

    server.plays(call("slow"), "Done.")
    agent = Agent("x", model=server.model, tools=[slow], limits=Limits(seconds=600))
    assert agent.run_sync("go").exit == "completed"


def render(estimate: float, used: float) -> str:
    with reserve("gpu_seconds", estimate) as held:
        held.used = used
    return "rendered"


async def render_async(estimate: float, used: float) -> str:
    return render(estimate, used)


def gpu(server, tool, *script, **more):
    calls = [call(tool.__name__, estimate=estimate, used=used) for estimate, used in script]
    limits = Limits(axes={"gpu_seconds": 100})
    return Agent(
        "x", model=server.plays(*calls, "Done.").model, tools=[tool], limits=limits, **more
    )


@pytest.mark.parametrize("tool", [render, render_async])
def test_an_estimate_is_reserved_refused_if_too_large_and_settled(server, tool):
    result = gpu(server, tool, (90, 40), (61, 1), (60, 60)).run_sync("go")
    assert (result.exit, result.spent) == ("completed", {"gpu_seconds": 100})
    assert server.results[1] == "the work needs 61 `gpu_seconds`, and 60 of 100 are left"


def test_an_axis_that_is_overspent_ends_the_run(server):
    result = gpu(server, render, (10, 101)).run_sync("go")
    assert (result.exit, len(server.requests)) == ("cost_limit", 1)


def test_a_check_that_cannot_be_afforded_ends_the_run(server):
    def simulated(output):
        with reserve("gpu_seconds", 70):
            return True

    result = gpu(server, render, (40, 40), checks=[simulated]).run_sync("go")
    assert (result.exit, result.verified) == ("cost_limit", False)


def test_a_check_that_overspends_ends_the_run_and_replays(server):
    def simulated(output):
        return bool(render(1, 101))

    assert gpu(server, render, checks=[simulated]).run_sync("go").exit == "cost_limit"
    assert first_difference(events_of()) is None


def test_a_reservation_that_a_crash_left_open_counts_as_spent(server):
    agent = gpu(server, render, (90, 1))
    journal = find_run(agent.run_sync("go").run_id).journal
    text = journal.read_text()
    journal.write_text(text[: text.index('{"event":"settled"')])
    assert agent.resume_sync(journal.parent.name).spent == {"gpu_seconds": 90}


def test_an_axis_without_a_cap_is_the_operators_mistake(server):
    server.plays(call("render", estimate=1, used=1), error(400))
    result = Agent("x", model=server.model, tools=[render]).run_sync("go")
    assert (result.exit, result.problem.code) == ("authorless_failure", "INVALID_RESERVATION")
    with pytest.raises(SeatrialError, match="only inside"):
        render(1, 1)


@pytest.mark.parametrize(
    "caps", [{"seconds": 0}, {"axes": {"a": -1}}, {"axes": {"a": None}}, {"axes": ["a"]}]
)
def test_bad_limits_are_refused(caps):
    with pytest.raises(SeatrialError):
        Limits(**caps)


def test_a_shared_deadline_ends_a_run_as_its_own_would(server):
    job = Job(name="a", instructions="x", checker=Checker(()))
    options = Purse(None, seconds=0).paying(Options())

    async def main():
        async with connect(server.model) as connection:
            return await execute(job, "go", connection, options)

    assert (asyncio.run(main()).exit, server.requests) == ("time_limit", [])
