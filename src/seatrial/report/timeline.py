"""A run's events in order: each call with its result, and each child run inside its step."""

import json
from collections.abc import Iterator

import htpy as h
from msgspec import Struct
from msgspec.structs import replace

from seatrial.core import events as ev
from seatrial.core.messages import Json, ToolCall
from seatrial.core.problem import SeatrialError
from seatrial.core.text import counted
from seatrial.report.figures import clock, duration, money
from seatrial.report.parts import badge, block, facts, fold, prose, quiet, sentence
from seatrial.report.room import Room
from seatrial.report.steps import Step, step_of
from seatrial.report.verdict import verdict_of
from seatrial.runtime.past.reading import PastRun, read_run
from seatrial.store.runs import find_run

_ROWS_A_GROUP = 100  # a browser lays out only the groups that are open
_ROW_CHARACTERS = 600  # the least that a row takes, with its markup
_FEWEST_ROWS = 12
_CHILD_DEPTH = 4
_LISTED_ARGUMENTS = 20
_SUBJECTS = ("command", "file_path", "pattern", "path", "url", "query", "name", "description")


class _Row(Struct):
    """An event, or with `call` a tool call, whose `event` is its result if it has one."""

    elapsed: float
    turn: int
    event: ev.Event | None = None
    call: ToolCall | None = None
    began: ev.CallStarted | None = None
    child: str = ""


def timeline(run: PastRun, room: Room, depth: int = 0) -> h.Node:
    rows = list(_rows(run.events))
    children = sum(bool(row.child) for row in rows)
    own = room.share(2) if children else room
    most = max(own.characters // _ROW_CHARACTERS, _FEWEST_ROWS)
    each, for_child = own.share(2 * min(len(rows), most)), own.share(children)

    def drawn(part: list[_Row]) -> list[tuple[_Row, Step]]:
        steps = ((row, _step(row, each, for_child, depth)) for row in part)
        return [(row, step) for row, step in steps if step]

    if len(rows) <= most:
        return _grouped(drawn(rows), each, is_end=True)
    head, tail = rows[: most // 3], rows[-(2 * most // 3) :]
    gap = quiet(f"{counted(len(rows) - len(head) - len(tail), 'step')} left out.")
    return [_grouped(drawn(head), each, False), gap, _grouped(drawn(tail), each, True)]


def stored_run(run_id: str) -> PastRun | None:
    """`None` for one that was pruned, or cannot be read."""
    try:
        return read_run(find_run(run_id))
    except (SeatrialError, OSError):
        return None


def _rows(events: list[ev.Event]) -> Iterator[_Row]:
    """A call stands where it finished. A damaged journal may lack either half of it."""
    turn, waiting = 0, list[_Row]()

    def call_of(call_id: str) -> _Row:
        ours = (row for row in waiting if row.call and row.call.id == call_id)
        if (row := next(ours, None)) is None:
            waiting.append(row := _Row(event.elapsed, turn, call=ToolCall(call_id, "A tool", "")))
        return row

    for event in events:
        match event:
            case ev.Replied():
                yield from waiting
                turn += 1
                waiting = [_Row(event.elapsed, turn, call=call) for call in event.message.calls]
                yield _Row(event.elapsed, turn, event)
            case ev.CallStarted():
                call_of(event.call_id).began = event
            case ev.Delegated():
                call_of(event.call_id).child = event.run_id
            case ev.CallFinished():
                waiting.remove(row := call_of(event.result.call_id))
                yield replace(row, elapsed=event.elapsed, event=event)
            case ev.Charged():
                turn += event.turn
            case _:
                child = event.run_id if isinstance(event, ev.Invoked) else ""
                yield _Row(event.elapsed, turn, event, child=child)
    yield from (replace(row, elapsed=events[-1].elapsed) for row in waiting)


def _step(row: _Row, room: Room, for_child: Room, depth: int) -> Step | None:
    step = step_of(row.event, room) if row.event else None
    step = _call(row, row.call, room) if row.call else step
    if step and isinstance(row.event, ev.Replied):
        return replace(step, title=f"Turn {row.turn:,}")
    if step and row.child:
        return replace(step, body=[step.body, _child(row.child, for_child, depth + 1)])
    return step


def _call(row: _Row, call: ToolCall, room: Room) -> Step:
    given = _parsed(call.arguments)
    subject, body = call.arguments, [block(call.arguments, room) if call.arguments else None]
    if isinstance(given, dict) and len(given) <= _LISTED_ARGUMENTS:
        texts = {name: _as_text(argument) for name, argument in given.items()}
        subject = next((texts[name] for name in (*_SUBJECTS, *texts) if name in texts), "")
        each = room.share(len(texts))
        body = [facts({room.line(name, 60): block(text, each) for name, text in texts.items()})]
    step = Step(call.name, "no result", body, "warn", subject=subject)
    if not isinstance(done := row.event, ev.CallFinished):
        return step
    result, began = done.result, row.began
    body += [quiet("Result"), block(result.text, room)]
    more = [room.picture(image.data, f"a picture from {call.name}") for image in result.images]
    if began and began.approved_by:
        more.append(quiet(f"Approved by {room.line(began.approved_by)}."))
    about = "denied" if done.decision else "refused" if done.rejected else "failed" * result.failed
    aside = duration(max(0, done.elapsed - began.elapsed)) if began else ""
    tone = "bad" if about else "plain"
    return replace(step, about=about, body=[body, more], tone=tone, aside=aside)


def _parsed(arguments: str) -> Json:
    try:
        return json.loads(arguments)
    except (ValueError, RecursionError):
        return None


def _as_text(argument: Json) -> str:
    return argument if isinstance(argument, str) else json.dumps(argument, ensure_ascii=False)


def _child(run_id: str, room: Room, depth: int) -> h.Node:
    if depth > _CHILD_DEPTH or room.characters < _FEWEST_ROWS * _ROW_CHARACTERS:
        return quiet("For its steps: ", h.code[f"seatrial runs report {room.line(run_id)}"])
    if (run := stored_run(run_id)) is None:
        return quiet(f"Its run, {room.line(run_id)}, is no longer stored.")
    verdict, state = verdict_of(run), run.state
    about = f" {room.line(run.started.agent)} · {counted(state.turns, 'turn')}, {money(state.cost)}"
    return h.div(".child")[
        h.p[badge(verdict.tone, verdict.headline), about],
        prose(run.started.task, room.share(10)),
        timeline(run, room, depth),
    ]


def _grouped(steps: list[tuple[_Row, Step]], room: Room, is_end: bool) -> h.Node:
    """A long run is folded into groups, each of which says how much went wrong in it."""
    if len(steps) <= 1.5 * _ROWS_A_GROUP:
        return _list(steps, room)
    groups = []
    for group in _groups(steps):
        first, last = group[0][0], group[-1][0]
        span = f"{clock(first.elapsed)} to {clock(last.elapsed)}"
        turns = f"Turns {max(first.turn, 1):,} to {last.turn:,}" if last.turn else "Steps"
        failed = sum(step.tone == "bad" for _, step in group)
        summary = [h.b[turns], h.span(".quiet")[f" {span} "]]
        summary += [badge("bad", f"{failed} failed")] if failed else []
        groups.append(fold(summary, _list(group, room), opened=is_end and last is steps[-1][0]))
    return h.div(".groups")[groups]


def _groups(steps: list[tuple[_Row, Step]]) -> Iterator[list[tuple[_Row, Step]]]:
    """A group ends with a turn, if one ends soon. The last is never a stub: it is the open one."""
    start = 0
    for place in range(1, len(steps) - _ROWS_A_GROUP // 2):
        new_turn = steps[place][0].turn != steps[place - 1][0].turn
        if place - start >= _ROWS_A_GROUP * (1 if new_turn else 2):
            yield steps[start:place]
            start = place
    yield steps[start:]


def _list(steps: list[tuple[_Row, Step]], room: Room) -> h.Element:
    return h.ol(".timeline")[(_item(row, step, room) for row, step in steps)]


def _item(row: _Row, step: Step, room: Room) -> h.Element:
    head = [
        h.b[room.line(step.title, 60)],
        step.subject and [" ", h.code[room.line(step.subject)]],
        step.about and [" ", h.span(".about")[sentence(room.line(step.about, 300))]],
        step.aside and [" ", h.small[step.aside]],
    ]
    if step.body and not step.opened:
        content: h.Node = fold(head, step.body)
    else:
        content = [h.div(".head")[head], step.body]
    kinds = {step.tone: True, "call": bool(row.call), "turn": isinstance(row.event, ev.Replied)}
    return h.li(class_=kinds)[h.time[clock(row.elapsed)], h.div[content]]
