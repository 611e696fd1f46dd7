"""How a run ended, as its caller sees it."""

import os

from msgspec import Struct
from msgspec.structs import replace

from seatrial.core.budget import Cost, Usage
from seatrial.core.consent import Question
from seatrial.core.exits import Exit
from seatrial.core.ledger import Account
from seatrial.core.messages import Json
from seatrial.core.position import Wait
from seatrial.core.problem import Problem
from seatrial.core.state import State
from seatrial.store.interface import StoredRun
from seatrial.workspace.changes import changed_paths, changes_between


class Result(Struct, frozen=True, kw_only=True):
    """`output` is `None` unless the run got to its end: refused work is not handed out.

    `unchecked` names the output's fields whose value no check could judge. `changed` are paths that
    reached the workspace, and `pending` those that are only in `stage`. `already_passing` says
    that the checks passed before any work was done. `accounts` splits `usage` and `cost` by model,
    and `spent` has the named axes of `Limits`. `question` is what a parked run waits for.

    A workflow also has its `state`, the events that it `emitted`, and what it is `waiting` for.
    """

    run_id: str
    exit: Exit
    verified: bool
    unchecked: tuple[str, ...]
    output: Json
    turns: int
    changed: tuple[str, ...]
    usage: Usage
    cost: Cost
    accounts: tuple[Account, ...] = ()
    spent: dict[str, float] | None = None
    already_passing: bool = False
    pending: tuple[str, ...] = ()
    stage: str | None = None
    findings: tuple[Problem, ...] = ()
    problem: Problem | None = None
    question: Question | None = None
    state: Json = None
    emitted: tuple[dict[str, Json], ...] | None = None
    waiting: Wait | None = None


def accounts_of(state: State) -> tuple[Account, ...]:
    return tuple(replace(account, cost=account.cost.rounded()) for account in state.accounts)


def result_of(folder: StoredRun, state: State) -> Result:
    assert state.ended, "the run has not ended"
    finished = state.ended.exit in (Exit.COMPLETED, Exit.WAITING)
    verdict = state.verdict if finished and state.accepted else None
    stage = state.prepared.stage if state.prepared else None
    pending = changed_paths(changes_between(state.promoted, state.revision, folder.blobs))
    answer = state.concluded.output if state.concluded else state.answer
    rested, waits = state.rested, state.ended.exit is Exit.WAITING
    return Result(
        run_id=folder.id,
        exit=state.ended.exit,
        verified=finished and state.verified,
        unchecked=verdict.unchecked if verdict else (),
        output=verdict.output if verdict else answer if finished else None,
        turns=state.turns,
        changed=state.changed,
        usage=state.usage,
        cost=state.cost.rounded(),
        accounts=accounts_of(state),
        spent=dict.fromkeys(state.rules.limits.axes, 0.0) | state.spent or None,
        already_passing=state.passed_before and not state.seeded,
        pending=pending,
        stage=stage if pending and stage and os.path.isdir(stage) else None,
        findings=state.verdict.findings if state.verdict else (),
        problem=state.ended.problem,
        question=state.question if waits else None,
        state=rested.state if rested else None,
        emitted=rested.emitted if rested else None,
        waiting=rested.wait if rested and waits else None,
    )
