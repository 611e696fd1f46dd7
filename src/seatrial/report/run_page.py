"""The page of one run."""

from pathlib import Path

import htpy as h
from msgspec import UNSET

from seatrial.core import events as ev
from seatrial.core.budget import Limits
from seatrial.core.exits import Exit
from seatrial.core.text import counted, names
from seatrial.report import parts
from seatrial.report.diffs import run_diff
from seatrial.report.document import document
from seatrial.report.figures import dollars, duration, moment, money
from seatrial.report.parts import block, findings, prose, quiet, sentence
from seatrial.report.room import Room
from seatrial.report.spending import spending
from seatrial.report.steps import question
from seatrial.report.timeline import timeline
from seatrial.report.verdict import delivery_of, verdict_of
from seatrial.runtime.past.reading import PastRun


def run_page(run: PastRun) -> str:
    started = run.started
    room = Room.of_page([Path(started.workspace)] if started.workspace else [])
    changes = run_diff(run, room.share(3))
    sections = {
        "Task": _task(run, room),
        "Waiting for": _waiting(run, room),
        "Answer": answer_of(run, room),
        "Checks": _checks(run, room.share(20)),
        "Changes": changes and [quiet(delivery_of(run)), changes],
        "Cost": spending(run, room),
        "Timeline": timeline(run, room),
        "Setup": _setup(run, room),
    }
    title = f"{verdict_of(run).headline}: {room.line(started.agent)}, run {run.folder.id}"
    return document(title, _top(run, room), sections, room)


def answer_of(run: PastRun, room: Room) -> h.Node:
    """What the run handed out, or else its last attempt, marked as such."""
    state = run.state
    if state.ended and state.ended.exit in (Exit.COMPLETED, Exit.WAITING):
        output = state.concluded.output if state.concluded else state.answer
        output = state.verdict.output if state.accepted and state.verdict else output
        return None if output is None else parts.value(output, room)
    replies = (event.message for event in reversed(run.events) if isinstance(event, ev.Replied))
    if (last := next(replies, None)) and not last.calls and last.text.strip():
        return [quiet("Not delivered. The last attempt was:"), prose(last.text, room)]
    return None


def _top(run: PastRun, room: Room) -> h.Node:
    state, verdict = run.state, verdict_of(run)
    caveats = []
    if state.accepted and state.verdict and state.verdict.unchecked:
        caveats.append(f"No check could judge {names(state.verdict.unchecked)}.")
    if state.passed_before and state.verified and not state.seeded:
        caveats.append("The checks passed before the work, too.")
    if run.was_undone:
        caveats.append("Changes of this run were later undone.")
    if run.damaged:
        caveats.append(f"{counted(len(run.damaged), 'line')} of the journal could not be read.")
    calls = sum(len(event.message.calls) for event in run.events if isinstance(event, ev.Replied))
    about = (room.line(run.started.agent), room.line(state.model), moment(run.started.at))
    return [
        h.p(".kicker")[h.b["Seatrial run"], (f" · {part}" for part in about if part)],
        parts.banner(
            verdict.tone,
            verdict.headline,
            h.p[sentence(room.line(" ".join((verdict.reason, *caveats)), 1000))],
            h.p[h.code[room.line(step, 1000)]] if (step := _next_step(run)) else None,
        ),
        parts.tiles(
            {
                "Turns": f"{state.turns:,}",
                "Tool calls": f"{calls:,}",
                "Time": duration(state.elapsed),
                "Tokens": f"{state.usage.input_tokens + state.usage.output_tokens:,}",
                "Cost": money(state.cost),
            }
        ),
    ]


def _next_step(run: PastRun) -> str | None:
    if run.status == "crashed":
        return f"seatrial runs resume {run.folder.id}"
    ended = run.state.ended
    return ended.problem.hint if ended and ended.problem else None


def _task(run: PastRun, room: Room) -> h.Node:
    task = prose(run.started.task, room)
    if (outset := run.started.workflow) and outset.input is not UNSET:
        task = parts.value(outset.input, room)
    later = sum(isinstance(event, ev.Prompted) and not event.compact for event in run.events)
    note = f"The timeline has the chat's {counted(later, 'later message')}."
    return [task, quiet(note)] if later else task


def _waiting(run: PastRun, room: Room) -> h.Node:
    state = run.state
    if run.status != Exit.WAITING:
        return None
    if state.question:
        return question(state.question, room)
    if wait := state.rested and state.rested.wait:
        events = "words from a person" if wait.text else sentence(room.text(names(wait.events)))
        rows = {"About": room.text(wait.label or ""), "Takes": events, "Until": wait.due}
        return parts.facts(rows)
    return None


def _checks(run: PastRun, room: Room) -> h.Node:
    verdicts = [e for e in run.events if isinstance(e, ev.Verified) and not e.baseline]
    if not (run.started.checks or verdicts):
        return None
    listed = h.ul(".checks")[(h.li[h.code[room.line(c, 300)]] for c in run.started.checks)]
    if not verdicts:
        return [listed, quiet("No attempt to finish reached them.")]
    failed, last = sum(not verdict.passed for verdict in verdicts), verdicts[-1]
    if not last.passed:
        said = f"They refused {failed} of {counted(len(verdicts), 'attempt')}. The last time:"
    elif not run.state.accepted:
        said = "They passed earlier work, but have not judged the newest."
    else:
        said = "They passed" + (f" after refusing {counted(failed, 'attempt')}." if failed else ".")
    return [listed, h.p[said], findings(last.findings, room)]


def _setup(run: PastRun, room: Room) -> h.Node:
    started, prepared, ended = run.started, run.state.prepared, run.state.ended
    coded = {
        "Run": run.folder.id,
        "Exit": run.status,
        "Parent": started.parent,
        "Workspace": started.workspace,
        "Commit": prepared.commit if prepared else None,
        "Sandbox": prepared.sandbox if prepared else None,
        "Prompt hash": prepared.prompt_hash if prepared else None,
        "Tools": ", ".join(started.tools),
        "Instructions": ", ".join(started.instructions),
        "Version": started.version,
    }
    rows: dict[str, h.Node] = {k: h.code[room.text(v)] for k, v in coded.items() if v}
    rows["Limits"] = _limits(run.state.rules.limits)
    if ended and ended.problem and ended.problem.details:
        rows["Error"] = block(ended.problem.details, room)
    return parts.facts(rows)


def _limits(limits: Limits) -> str:
    caps = (
        limits.turns and counted(limits.turns, "turn"),
        limits.usd and dollars(limits.usd),
        limits.seconds and duration(limits.seconds),
        *(f"{cap:g} {axis}" for axis, cap in limits.axes.items()),
    )
    return ", ".join(cap for cap in caps if isinstance(cap, str)) or "none"
