"""The context ladder, and the loop under interruptions, driven in memory."""

import random
from functools import reduce

import pytest
from msgspec.structs import replace

from seatrial.core import decide as steps
from seatrial.core import events as ev
from seatrial.core.budget import Limits, Usage
from seatrial.core.context import Context, size_of
from seatrial.core.exits import Exit
from seatrial.core.findings import digest
from seatrial.core.fold import fold, fold_all
from seatrial.core.history import LOST, repaired
from seatrial.core.messages import Assistant, ToolCall, ToolResult, User
from seatrial.core.problem import Problem
from seatrial.core.replay import first_difference
from seatrial.core.state import State
from seatrial.core.text import clipped
from seatrial.core.upkeep import Shed, Summarise, next_upkeep

RULES = ev.Rules(limits=Limits(turns=30), rereadable=("read",))
FIELDS = dict.fromkeys(("run_id", "at", "version", "agent", "task", "model", "system"), "x")
PROBLEM = Problem("X", "x")


def rounds(count, size, tool="fetch", said=""):
    history = [User("task")]
    for n in range(count):
        history += [
            Assistant(said, (ToolCall(str(n), tool, "{}"),)),
            ToolResult(str(n), "r" * size),
        ]
    return history


def step_for(history, window, **more):
    return next_upkeep(history, Context(stated=window, size=size_of(history), **more), ["read"])


def test_the_margins_are_fixed_for_a_large_window_and_shrink_with_a_small_one():
    assert Context(stated=200_000).threshold == 200_000 - 20_000 - 13_000
    assert Context(stated=2048).threshold == 1435
    assert Context(stated=200_000, learnt=8000).window == 8000


def test_nothing_is_done_while_there_is_room_or_the_window_is_unknown():
    assert step_for(rounds(10, 40_000), 200_000) is None
    assert step_for(rounds(100, 40_000), None) is None


def test_each_stage_comes_only_when_the_cheaper_ones_have_nothing_left():
    assert step_for(rounds(3, 9000), 8000).stage == "budget"
    assert step_for(rounds(8, 3000, "read"), 8000).stage == "snip"
    assert step_for(rounds(12, 1900, "read"), 8000).stage == "clear"
    assert step_for(rounds(12, 1900), 8000).stage == "collapse"
    summaries = [User("task"), *[User("s" * 3000)] * 7, *rounds(1, 10)[1:]]
    assert step_for(summaries, 8000, summarised=8).stage == "summarise"


def test_only_as_many_old_results_are_cut_as_make_room():
    history = rounds(15, 40_000)
    assert step_for(history, 200_000).places == (2, 4, 6, 8, 10, 12, 14)


def test_a_large_task_does_not_cost_the_model_its_latest_result():
    history = [User("t" * 19_000), *rounds(1, 3000)[1:]]
    assert step_for(history, 8000) is None


def test_the_model_is_not_asked_again_after_three_failed_summaries():
    assert step_for(rounds(12, 1900), 8000, failed_summaries=2).ask
    assert not step_for(rounds(12, 1900), 8000, failed_summaries=3).ask


@pytest.mark.parametrize("window", range(600, 4000, 97))
def test_a_summary_never_parts_a_call_from_its_result(window):
    history = [User("task")]
    for n in range(12):
        calls = tuple(ToolCall(f"{n}{m}", "fetch", "{}") for m in range(1 + n % 3))
        history += [Assistant("s" * 40 * n, calls), *(ToolResult(c.id, "r" * 390) for c in calls)]
    step = step_for(history, window)
    assert step.start == 1 and isinstance(history[step.end], Assistant)


def simulate(rng):
    """A model that calls tools at random, behind a provider with a window, amid interruptions."""
    window, states_it = rng.choice([700, 2048, 8000, 30_000]), rng.random() < 0.5
    density = rng.uniform(2, 5)
    events = [ev.Started(format=1, rules=RULES, **FIELDS)]
    state, requests, resumes = fold_all(events), [], 0

    def call_model():
        requests.append((state, repaired(state.history, "m")))
        tokens = int(state.context.size / density)
        if tokens > window:
            numbers = {"window": window, "tokens": tokens} if states_it else {}
            return ev.Overflowed(problem=PROBLEM, **numbers)
        ids = [rng.choice(["same", str(rng.random())]) for _ in range(rng.randint(1, 4))]
        calls = (
            ToolCall(id, rng.choice(["read", "fetch"]), f'{{"n":{rng.random()}}}') for id in ids
        )
        return ev.Replied(
            message=Assistant("é" * rng.choice([0, 0, 100]), tuple(calls), author="m"),
            usage=Usage(tokens),
            cut_off=rng.random() < 0.05,
            could_grow=rng.random() < 0.5,
            trail=state.trail,
            continuation=state.continuation,
        )

    def perform(step):
        match step:
            case steps.Prepare():
                yield ev.Prepared(window=window if rng.random() < 0.3 else None)
            case steps.CallModel():
                yield call_model()
            case steps.RunCall(call):
                yield ev.CallStarted(call_id=call.id, contained=call.name == "read")
                size = min(rng.choice([5, 500, 5000, 40_000]), state.context.result_cap)
                yield ev.CallFinished(result=ToolResult(call.id, "r" * size))
            case steps.SkipCall(call, text):
                yield ev.CallFinished(result=ToolResult(call.id, text, failed=True))
            case steps.Guide(guidance):
                yield ev.Guided(guidance=guidance, text=guidance)
            case Shed(stage, places, limit):
                old = {place: state.history[place].text for place in places}
                new = (
                    ev.Shortened(p, digest(text), clipped(text, limit)) for p, text in old.items()
                )
                yield ev.Trimmed(stage=stage, messages=tuple(new))
            case Summarise(stage, start, end, limit, room):
                yield ev.Summarised(stage=stage, start=start, end=end, text="s" * (limit + room))

    def record(event):
        nonlocal state
        before, state = state, fold(state, event)
        events.append(event)
        if isinstance(event, ev.Trimmed | ev.Summarised):
            assert state.context.size < before.context.size
        assert state.context.size == size_of(state.history)

    resumed = ev.Resumed(at="x", version="x", model="x", rules=RULES, recipe=None)
    while not isinstance(step := steps.decide(state), ev.Ended) or step.exit is Exit.ABORTED:
        if isinstance(step, ev.Ended):
            record(step)
            record(resumed)
            continue
        for event in perform(step):
            if resumes < 8 and rng.random() < 0.04:
                resumes += 1
                record(rng.choice([resumed, ev.Failed(exit=Exit.ABORTED, problem=PROBLEM)]))
                break
            record(event)
    record(step)
    return events, requests


def require_pairs(messages):
    owed = []
    for message in messages:
        if isinstance(message, ToolResult):
            assert owed.pop(0) == message.call_id
        else:
            assert not owed
            owed = [call.id for call in getattr(message, "calls", ())]
    assert not owed


@pytest.mark.parametrize("seed", range(60))
def test_every_request_pairs_each_call_with_one_result(seed):
    events, requests = simulate(random.Random(seed))
    for state, messages in requests:
        require_pairs(state.history)  # the loop keeps them paired, before any repair
        require_pairs(messages)
        assert messages[0] == User("x")
        assert all(message.text != LOST for message in messages)
        assert state.context.refused is None or state.context.size < state.context.refused
    assert first_difference(events) is None


def test_the_simulation_reaches_every_stage_and_mostly_survives():
    runs = [simulate(random.Random(seed))[0] for seed in range(20)]
    stages = {e.stage for run in runs for e in run if isinstance(e, ev.Trimmed | ev.Summarised)}
    assert stages == {"budget", "snip", "clear", "collapse", "summarise"}
    assert sum(run[-1].exit is Exit.MAX_TURNS for run in runs) > 12


@pytest.mark.parametrize("seed", range(25))
def test_a_journal_that_lost_any_lines_still_gives_a_sound_request(seed):
    rng = random.Random(seed)
    first, *rest = simulate(rng)[0]
    state = fold(State(), first)
    for event in (event for event in rest if rng.random() > 0.1):
        state = fold(state, event)
        steps.decide(state)
    require_pairs(repaired(state.history, "m"))


@pytest.mark.parametrize("seed", range(10))
def test_folding_a_whole_journal_gives_what_folding_each_event_does(seed):
    rng = random.Random(seed)
    first, *rest = simulate(rng)[0]
    rest.insert(rng.randrange(len(rest)), ev.Prepared(standing={"skills": "a list"}))
    events = [first, *(event for event in rest if rng.random() > 0.05)]
    for end in (0, 1, rng.randrange(len(events)), len(events)):
        assert fold_all(events[:end]) == reduce(fold, events[:end], State())


def test_replay_names_the_first_event_that_the_loop_would_not_have_asked_for():
    events, _ = simulate(random.Random(3))
    at = next(n for n, event in enumerate(events) if isinstance(event, ev.CallFinished))
    edited = replace(events[at], result=replace(events[at].result, text="other"))
    found = first_difference([*events[:at], edited, *events[at + 1 :]])
    assert found.event > at + 1
    found = first_difference([*events[:-1], replace(events[-1], exit=Exit.COMPLETED)])
    assert (found.event, found.found) == (len(events), "the exit `completed`")
