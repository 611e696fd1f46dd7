"""What scores look like to a person."""

from collections.abc import Sequence

from seatrial.commands.trials.improve import Improved
from seatrial.core.text import names
from seatrial.frontends.amounts import usd
from seatrial.frontends.screens.layout import Line
from seatrial.trial.scores import Attempt, Score, Share, Trial

_ARMS = {"agent": "agent", "plain": "plain harness"}


def lines(data: Trial | Improved) -> list[Line]:
    if isinstance(data, Trial):
        failed = [each for each in data.attempts if each.arm == "agent" and each.mark != "right"]
        return [*table(data.scores), *attempts(failed), *_limits(data)]
    shown: list[Line] = []
    for revision in data.revisions:
        colour = "green" if revision.kept else "yellow"
        shown.append((f"{'kept' if revision.kept else 'dropped'}: {revision.why}", colour))
        shown += [(f"  - {rule}", None) for rule in revision.rules]
    if data.before and data.after:
        shown += [("", None), *table([data.before, data.after], ["before", "after"])]
    return shown


def outcome(data: Trial | Improved) -> str:
    if isinstance(data, Trial):
        return f"{data.level} ({len(data.attempts)} runs, {usd(data.cost)})"
    if data.changed:
        return f"revised the instructions, and scored them on unseen cases ({usd(data.cost)})"
    why = "no revision helped" if data.revisions else "no case to learn from failed"
    return f"{why}, so nothing was changed ({usd(data.cost)})"


def table(scores: Sequence[Score], titles: Sequence[str] = ()) -> list[Line]:
    """Each count with its 95% interval."""
    titles = titles or [f"{_ARMS[score.arm]} on {score.model}" for score in scores]
    rows = [["", "right", "refused", "wrong but delivered", "cost", "time"]]
    for title, score in zip(titles, scores, strict=True):
        shares = (_share(each, score.cases) for each in (score.right, score.refused, score.wrong))
        rows.append([title, *shares, usd(score.cost), f"{score.seconds:.0f} s"])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [("  ".join(map(str.ljust, row, widths)).rstrip(), None) for row in rows]


def attempts(failed: Sequence[Attempt]) -> list[Line]:
    colours = {"wrong": "red", "refused": "yellow"}
    return [(f"  {a.mark} in case {a.case}: {a.why}", colours.get(a.mark)) for a in failed]


def _share(share: Share, cases: int) -> str:
    return f"{share.count}/{cases} ({share.low * 100:.0f}-{share.high:.0%})"


def _limits(trial: Trial) -> list[Line]:
    said = [f"Ranges are 95% intervals. The cases were written by {names(trial.case_authors)}."]
    if trial.seen:
        said.append(f"{len(trial.seen)} cases have shaped the instructions, and are left out.")
    if trial.proof.unchecked:
        said.append(f"In a run, no check can judge {names(trial.proof.unchecked)}.")
    if uncompared := sorted({name for score in trial.scores for name in score.uncompared}):
        said.append(
            f"Only the agent's own checks judged {names(uncompared)} here, so a wrong one that"
            " passes them counts as right. A `truth` in each case would tell."
        )
    return [("", None), *((text, None) for text in said)]
