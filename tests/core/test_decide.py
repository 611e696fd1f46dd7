"""The core, driven in memory: no model, no files."""

import random

import pytest
from msgspec.structs import replace

from seatrial.core import decide as steps
from seatrial.core import events as ev
from seatrial.core.budget import Cost, Limits
from seatrial.core.exits import Exit
from seatrial.core.findings import signature
from seatrial.core.fold import fold, fold_all
from seatrial.core.messages import Assistant, ToolCall, ToolResult
from seatrial.core.problem import Problem

GATED = ev.Rules(gated=True, judges_answer=True, judges_files=True, promotion="verified")


def text(words, **more):
    return ev.Replied(message=Assistant(words), **more)


def calls(*names, **more):
    made = tuple(ToolCall(f"{n}{random.random()}", name, "{}") for n, name in enumerate(names))
    return ev.Replied(message=Assistant(calls=made), **more)


def play(replies, rules=GATED, failure=lambda answer: answer):
    """A call named `edit` changes the revision. The answer `good` passes the checks."""
    fields = dict.fromkeys(("run_id", "at", "version", "agent", "task", "model", "system"), "x")
    events, replies, performed = [ev.Started(format=1, rules=rules, **fields)], iter(replies), []
    state = fold_all(events)
    while not isinstance(step := steps.decide(state), ev.Ended):
        performed.append(step)
        match step:
            case steps.Prepare():
                event = ev.Prepared()
            case steps.CallModel():
                event = next(replies)
            case steps.RunCall(call) | steps.SkipCall(call, _):
                edits = call.name == "edit" and isinstance(step, steps.RunCall)
                result = ToolResult(call.id, "same", failed=call.name == "fail")
                event = ev.CallFinished(result=result, revision=state.revision + "r" * edits)
            case steps.Verify(answer):
                found = () if answer == "good" else (Problem("BAD", failure(answer or "")),)
                subject = f"{state.revision} {answer}"
                event = ev.Verified(findings=found, subject=subject, baseline=answer is None)
            case steps.Guide(guidance):
                event = ev.Guided(guidance=guidance, text=guidance)
            case steps.Review():
                event = ev.Reviewed(approved=False)
            case steps.Promote():
                event = ev.Promoted(revision=state.revision, paths=("f",))
        events.append(event)
        state = fold(state, event)
    assert fold_all(events) == state
    guidance = [s.guidance for s in performed if isinstance(s, steps.Guide)]
    return step.exit, guidance, state, performed


@pytest.mark.parametrize(
    ("replies", "exit", "guidance"),
    [
        (["good"], "completed", []),
        (["", " \n", ""], "no_action", ["nudge", "demand"]),
        (["", "", "a", "", "good"], "completed", ["nudge", "demand", "reword", "nudge"]),
        (["a", "b", "c", "d"], "failure_streak", ["reword", "reword", "final_warning"]),
        (["a", "b", "c", "good"], "completed", ["reword", "reword", "final_warning"]),
        (["a", "a"], "stalled", ["reword"]),
    ],
)
def test_ladders(replies, exit, guidance):
    assert play(map(text, replies))[:2] == (exit, guidance)


def test_the_same_failure_after_a_change_skips_to_the_warning_and_then_stalls():
    replies = [text("a"), calls("edit"), text("a"), calls("edit"), text("a")]
    assert play(replies)[:2] == ("stalled", ["reword", "final_warning"])


def test_an_edit_alone_does_not_reset_the_failure_ladder():
    replies = [reply for answer in "abcd" for reply in (calls("edit"), text(answer))]
    assert play(replies)[0] == "failure_streak"


@pytest.mark.parametrize("cycle", [["read"], ["read", "list"]])
def test_repeated_calls_get_one_warning_and_then_stall(cycle):
    exit, guidance, state, _ = play(calls(name) for name in cycle * 20)
    assert (exit, guidance, state.turns) == ("stalled", ["repetition"], 5 * len(cycle))


def test_a_failing_call_counts_whatever_stands_between():
    replies = (calls(name) for n in range(20) for name in ("fail", f"read{n}"))
    assert play(replies)[:2] == ("stalled", ["repetition"])


def test_a_batch_of_repeats_is_warned_before_it_ends_the_run():
    assert play([calls(*["read"] * 9), text("good")])[:2] == ("completed", ["repetition"])


def test_a_call_that_changes_something_is_no_repeat():
    assert play([*(calls("edit") for _ in range(9)), text("good")])[:2] == ("completed", [])


def test_the_last_allowed_turn_may_still_finish():
    rules = ev.Rules(limits=Limits(turns=2))
    assert play([calls("a"), text("x")], rules)[0] == "completed"
    assert play([calls("a"), calls("b")], rules)[0] == "max_turns"


def test_an_overspending_turn_ends_the_run_and_runs_nothing():
    exit, _, state, performed = play([calls("edit", "edit", cost=Cost(5.01))])
    assert (exit, state.revision, state.pending) == ("cost_limit", "", ())
    assert not any(isinstance(step, steps.RunCall) for step in performed)
    assert play([text("good", cost=Cost(5.01))])[0] == "cost_limit"
    assert play([text("good", cost=Cost(5))])[0] == "completed"
    assert play([calls("a", cost=Cost(5))])[0] == "cost_limit"


def test_a_cut_off_reply_is_neither_an_answer_nor_run():
    exit, guidance, state, _ = play([calls("read", "edit", cut_off=True), text("good")])
    assert (exit, guidance, state.revision) == ("completed", ["cut_off"], "")
    assert play([text("good", cut_off=True)] * 4)[:2] == ("model_error", ["go_on"] * 3)


def test_changes_without_a_check_wait():
    exit, _, state, _ = play([calls("edit"), text("x")], ev.Rules())
    assert (exit, state.promoted, state.verified) == ("waiting", "", False)


def test_a_signature_keeps_values_and_drops_noise():
    def of(*details):
        return signature(Problem("X", "m", details=text) for text in details)

    first = "=== 1 failed in 0.12s === 2026-01-02T03:04:05Z /tmp/a/b <f at 0x7f0011223344>"
    second = "==== 1 failed in 11.5s ==== 2026-02-03T04:05:06Z /tmp/c <f at 0x7f0055667788>"
    assert of(first, "b") == of("b", second)
    assert of("assert 4 == 5") != of("assert 3 == 5")
    assert of("at 1:02:03, duration_ms: 4.5") == of("at 11:12:13, duration_ms: 6")


@pytest.mark.parametrize("seed", range(200))
def test_invariants_hold_whatever_the_model_does(seed):
    rng = random.Random(seed)

    def replies():
        while True:
            more = {"cost": Cost(rng.random() / 2), "cut_off": rng.random() < 0.1}
            if rng.random() < 0.5:
                yield calls(*rng.choices(["read", "edit"], k=rng.randint(1, 3)), **more)
            else:
                yield text(rng.choice(["", "", "a", "b", "c", "good"]), **more)

    limits = Limits(turns=rng.randint(1, 20), usd=rng.uniform(0.5, 6))
    rules = replace(GATED, limits=limits)
    exit, guidance, state, _ = play(replies(), rules)

    owed = []
    for message in state.history:
        if isinstance(message, ToolResult):
            assert owed.pop(0) == message.call_id
            continue
        assert not owed
        assert message.text.strip() or message.calls
        owed = [call.id for call in getattr(message, "calls", ())]
    assert not owed
    assert state.turns <= limits.turns
    assert state.cost.usd < limits.usd + 0.5
    assert state.verified == (exit is Exit.COMPLETED)
    assert state.promoted == (state.revision if state.verified else "")
    if exit is Exit.COMPLETED:
        assert state.verdict.subject == f"{state.revision} good"
    if exit is Exit.FAILURE_STREAK:
        assert guidance.count("final_warning") == 1
    if exit is Exit.NO_ACTION:
        assert "demand" in guidance
