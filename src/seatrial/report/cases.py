"""A trial's cases: the input and the reference, and beside them what each arm made."""

from collections.abc import Mapping, Sequence

import htpy as h

from seatrial.core.text import counted, names
from seatrial.folder.format import Case
from seatrial.report.diffs import diff_lines, file_card, run_diff
from seatrial.report.figures import duration, money
from seatrial.report.parts import Tone, badge, block, fold, prose, quiet, sentence, value
from seatrial.report.room import Room
from seatrial.report.run_page import answer_of
from seatrial.report.timeline import stored_run, timeline
from seatrial.trial.scores import Arm, Attempt, Basis, Mark
from seatrial.workspace.diff import text_diff

ARMS: dict[Arm, str] = {"agent": "Agent", "plain": "Plain harness"}

_TONES: dict[Mark, Tone] = {"right": "good", "refused": "plain", "wrong": "bad"}
_JUDGES: dict[Basis, str] = {
    "truth": "judged by a hidden test",
    "reference": "held against the reference",
    "checker": "judged only by the checker",
}
_OPEN_CASES = 3
_LISTED_FILES = 20
_TIMELINE_CHARACTERS = 10_000  # with less room for an attempt, its run is only named


def side_by_side(attempts: Sequence[Attempt], cases: Mapping[str, Case], room: Room) -> h.Node:
    """The agent's wrong deliveries come first, then its refusals, and then the plain harness's."""
    by_case: dict[str, list[Attempt]] = {}
    for attempt in attempts:
        by_case.setdefault(attempt.case, []).append(attempt)
    if not by_case:
        return None
    each = room.share(len(attempts) + len(by_case))
    ordered = sorted(by_case.items(), key=lambda item: _trouble(item[1]), reverse=True)
    return [
        quiet("Those that went worst come first."),
        [
            _case(name, cases.get(name), tried, each, place < _OPEN_CASES)
            for place, (name, tried) in enumerate(ordered)
        ],
    ]


def _trouble(attempts: list[Attempt]) -> list[bool]:
    marks = {(attempt.arm, attempt.mark) for attempt in attempts}
    return [(arm, mark) in marks for arm in ARMS for mark in ("wrong", "refused")]


def _case(name: str, case: Case | None, tried: list[Attempt], room: Room, opened: bool) -> h.Node:
    several = len({attempt.model for attempt in tried}) > 1
    marks = (
        badge(_TONES[a.mark], f"{f'{room.line(a.model, 30)} ' * several}{a.arm}: {a.mark}")
        for a in tried
    )
    summary = [
        h.b[room.line(name, 60)],
        h.span(".about")[" ", room.line(case.input, 70)] if case else None,
        h.span(".marks")[marks],
    ]
    half = room.share(2)
    given = h.div(".sides")[_input(case, half), _reference(case, half)] if case else None
    made = [
        h.div(".sides")[[_attempt(attempt, room) for attempt in tried if attempt.model == model]]
        for model in dict.fromkeys(attempt.model for attempt in tried)
    ]
    return h.div(".case")[fold(summary, given, made, opened=opened)]


def _input(case: Case, room: Room) -> h.Element:
    each = room.share(len(case.files) + 1)
    files = [
        file_card(room.line(path), None, block(text, each), opened=False)
        for path, text in list(case.files.items())[:_LISTED_FILES]
    ]
    return h.div[h.h3["Input"], prose(case.input, each), files, _more(case.files)]


def _reference(case: Case, room: Room) -> h.Element:
    work, each = case.reference, room.share(len(case.reference.files) + 1)
    files = []
    for path, text in list(work.files.items())[:_LISTED_FILES]:
        diff = text_diff(case.files.get(path, ""), text or "", "file")
        body = diff_lines(diff, each) if diff else block(text or "", each)
        files.append(file_card(room.line(path), text is None and badge("plain", "deleted"), body))
    return h.div[
        h.h3["Reference ", case.author and h.small[f"by {room.line(case.author, 60)}"]],
        None if work.output is None else value(work.output, each),
        files,
        _more(work.files),
    ]


def _more(files: Mapping[str, object]) -> h.Node:
    rest = len(files) - _LISTED_FILES
    return quiet(f"And {counted(rest, 'more file')}.") if rest > 0 else None


def _attempt(attempt: Attempt, room: Room) -> h.Element:
    run, part = stored_run(attempt.run_id), room.share(4)
    answer = None if attempt.output is None else value(attempt.output, part)
    figures = [counted(attempt.turns, "turn"), duration(attempt.seconds), money(attempt.cost)]
    figures += [_JUDGES[attempt.basis]] if attempt.basis else []
    if run is None:
        changed = f" It changed {names(attempt.changed)}." if attempt.changed else ""
        work = [answer, quiet(sentence(room.line(f"Its run is no longer stored.{changed}", 500)))]
    else:
        steps = [quiet(h.code[f"seatrial runs report {run.folder.id}"])]
        roomy = room.characters >= _TIMELINE_CHARACTERS
        diff = run_diff(run, part)
        work = [
            answer or answer_of(run, part),
            diff and attempt.mark == "refused" and quiet("These changes were not delivered."),
            diff,
            fold("Timeline", timeline(run, room.share(2)), steps) if roomy else steps,
        ]
    return h.div(".attempt")[
        h.h3[
            badge(_TONES[attempt.mark], attempt.mark),
            f" {ARMS[attempt.arm]} ",
            h.small[room.line(attempt.model)],
        ],
        quiet(", ".join(figures)),
        attempt.why and h.p(".why")[sentence(part.text(attempt.why))],
        work,
    ]
