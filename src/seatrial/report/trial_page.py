"""The page of a trial: its scores, the proof of its checker, and its cases."""

from collections.abc import Mapping, Sequence

import htpy as h
from msgspec.structs import replace

from seatrial.core.text import counted, names
from seatrial.folder.format import Case
from seatrial.report import parts
from seatrial.report.cases import ARMS, side_by_side
from seatrial.report.charts import bar, legend
from seatrial.report.document import document
from seatrial.report.figures import duration, money
from seatrial.report.parts import Tone, quiet, sentence, table
from seatrial.report.room import Room
from seatrial.trial.scores import Score, Share, Trial

_MARKS = (("right", "right"), ("refused", "refused"), ("wrong", "wrong but delivered"))
_PLAIN = (
    "The plain harness is the same model and tools, told only the purpose, "
    "and with no check but the answer's schema."
)
_KEY = (
    "A refused run handed nothing out. In brackets is the 95% interval of each rate, "
    "by Wilson's method."
)


def trial_page(trial: Trial, cases: Mapping[str, Case]) -> str:
    """Each attempt's run is read from the store. One that was pruned shows only its record."""
    room = Room.of_page([])
    sections = {
        "Scores": _scores(trial, room),
        "Checker": _proof(trial, room),
        "Cost": _spending(trial.scores, room),
        "Cases": side_by_side(trial.attempts, cases, room),
    }
    return document(f"Trial of {room.line(trial.agent)}", _top(trial, room), sections, room)


def _top(trial: Trial, room: Room) -> h.Node:
    agents = [score for score in trial.scores if score.arm == "agent"]
    cases = len({attempt.case for attempt in trial.attempts})
    alone = agents[0] if len(agents) == 1 else None
    headline = f"{counted(len(agents), 'model')} on {counted(cases, 'case')}"
    said = [
        h.p[_arm(score, room), f": {_outcome(score)}."]
        for score in trial.scores
        if score is not alone
    ]
    if unsure := sum(score.by_checker for score in agents):
        unsure_of = counted(unsure, "delivered result")
        said.append(h.p[f"Only the agent's own checks judged {unsure_of}, so errors may hide."])
    notes = dict.fromkeys(score.note for score in trial.scores if score.note)
    said += [h.p(dir="auto")[room.line(note, 1000)] for note in notes]
    about = [trial.agent, *([alone.model] if alone else [])]
    return [
        h.p(".kicker")[h.b["Seatrial trial"], (f" · {room.line(part)}" for part in about)],
        parts.banner(
            _tone(trial, agents),
            _outcome(alone) if alone else headline,
            h.p(dir="auto")[room.line(trial.purpose, 1000)],
            said,
        ),
        parts.tiles(
            {
                "Level": trial.level,
                "Cases": f"{cases:,}",
                "Runs": f"{len(trial.attempts):,}",
                "Cost": money(trial.cost),
            }
        ),
    ]


def _tone(trial: Trial, agents: list[Score]) -> Tone:
    """Green is for a proven checker, and all work right by a judge other than that checker."""
    if any(score.wrong.count for score in agents):
        return "bad"
    clean = all(score.right.count == score.cases and not score.by_checker for score in agents)
    return "good" if agents and clean and trial.level == "measured" else "warn"


def _outcome(score: Score) -> str:
    right, refused, wrong = score.right.count, score.refused.count, score.wrong.count
    marks = f"right, {refused}\xa0refused, {wrong}\xa0wrong but delivered"
    return f"{right} of {score.cases} {marks}"


def _arm(score: Score, room: Room) -> h.Node:
    return [h.b[ARMS[score.arm]], " on ", h.code[room.line(score.model)]]


def _scores(trial: Trial, room: Room) -> h.Node:
    if not trial.scores:
        return None
    notes = dict.fromkeys(note for score in trial.scores for note in _caveats(score))
    if any(score.arm == "plain" for score in trial.scores):
        notes = {_PLAIN: None} | notes
    if trial.seen:
        notes[f"Left out, as they shaped the instructions: {names(trial.seen)}."] = None
    return [
        legend(_MARKS),
        [_score(score, room) for score in trial.scores],
        quiet(_KEY),
        [quiet(sentence(room.line(note, 1000))) for note in notes],
    ]


def _score(score: Score, room: Room) -> h.Element:
    shares: dict[str, Share] = {mark: getattr(score, mark) for mark, _ in _MARKS}
    figures = (
        h.span[
            h.b[shares[mark].count],
            f" {words} ",
            h.small[f"({shares[mark].low:.0%} to {shares[mark].high:.0%})"],
        ]
        for mark, words in _MARKS
    )
    counts = {mark: share.count for mark, share in shares.items()}
    return h.div(".score")[
        h.div[_arm(score, room)],
        h.div[bar(counts, score.cases, _outcome(score)), h.div(".shares")[figures]],
    ]


def _caveats(score: Score) -> list[str]:
    notes = []
    if score.uncompared:
        notes.append(f"Not compared with a reference: {names(score.uncompared)}.")
    if score.by_checker:
        judged = counted(score.by_checker, "delivered result")
        notes.append(f"{ARMS[score.arm]} on `{score.model}`: only the checker judged {judged}.")
    return notes


def _proof(trial: Trial, room: Room) -> h.Node:
    proof = trial.proof
    authors = f", written by {names(proof.case_authors)}" if proof.case_authors else ""
    rows: dict[str, h.Node] = {
        "Level": parts.badge("good" if proof.level == "checker proven" else "warn", proof.level),
        "Cases": sentence(room.text(f"{proof.cases}{authors}")),
        "Right work": f"{proof.references_passed} of {proof.cases} references pass",
        "Wrong work": f"{proof.rejected} of {proof.corruptions} corruptions are rejected",
        "Cannot judge": proof.unchecked and sentence(room.text(names(proof.unchecked, 50))),
    }
    passed = [
        (h.code[room.line(each.target)], room.line(each.corruption), f"{each.cases:,}")
        for each in proof.survivors
    ]
    blind = [h.h3["What it cannot see"], table(("In", "Wrong work that passed", "Cases"), passed)]
    return [parts.facts(rows), blind if passed else None, parts.findings(proof.findings, room)]


def _spending(scores: Sequence[Score], room: Room) -> h.Node:
    if not scores:
        return None
    cost = [(score, score.cost.usd, _price(score)) for score in scores]
    time = [(score, score.seconds, duration(score.seconds)) for score in scores]
    charts = [("Cost of all cases", cost), ("Time of all cases", time)]
    paid = any(score.cost.usd for score in scores)
    return [
        None if paid else quiet("Every run was free."),
        h.div(".charts")[(_chart(*chart, room) for chart in charts[0 if paid else 1 :])],
    ]


def _price(score: Score) -> str:
    if not (score.cost.usd and score.right.count):
        return money(score.cost)
    each = replace(score.cost, usd=score.cost.usd / score.right.count)
    return f"{money(score.cost)} · {money(each)} a right result"


def _chart(title: str, rows: list[tuple[Score, float, str]], room: Room) -> h.Element:
    most = max(amount for _, amount, _ in rows)
    return h.figure[
        h.figcaption[h.h3[title]],
        [
            h.div[
                h.div(".label")[h.span[_arm(score, room)], h.small[words]],
                bar({"series0" if score.arm == "agent" else "series2": amount}, most, words),
            ]
            for score, amount, words in rows
        ],
    ]
