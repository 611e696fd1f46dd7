"""What the page of a trial says."""

import pytest
from msgspec.structs import replace
from support.journals import Page

from seatrial.core.budget import Cost
from seatrial.report.trial_page import trial_page
from seatrial.store.runs import all_runs
from seatrial.workspace.changes import remove

MARKS = {("m", "agent"): ["right", "right", "refused"], ("m", "plain"): ["right", "wrong", "wrong"]}


def test_scores_proof_and_cost(trial_of):
    page = Page(trial_page(*trial_of(MARKS)))
    assert "2 of 3 right, 1 refused, 0 wrong but delivered" in page.parts["header"]
    assert "Plain harness on m: 1 of 3 right, 0 refused, 2 wrong" in page.parts["header"]
    assert "Agent on m 2 right (21% to 94%)" in page.parts["scores"]
    assert page.parts["header"].count("Answers were relayed.") == 1
    assert "18 of 20 corruptions" in page.parts["checker"]
    assert "label another label 2" in page.parts["checker"]
    assert "$0.060 · $0.030 a right result" in page.parts["cost"]


def test_a_share_of_an_estimate_is_an_estimate(trial_of):
    trial, cases = trial_of(MARKS)
    scores = tuple(replace(score, cost=Cost(0.06, estimated=True)) for score in trial.scores)
    page = Page(trial_page(replace(trial, scores=scores), cases))
    assert "about $0.060 · about $0.030 a right result" in page.parts["cost"]


def test_the_worst_case_comes_first_with_each_arm_beside_the_reference(trial_of):
    text = Page(trial_page(*trial_of(MARKS))).parts["cases"]
    assert text.index("case3") < text.index("case2") < text.index("case1")
    worst = text[: text.index("case2")]
    for words in ("input 3", '"due"', "-old +new", "were not delivered", "+made by agent"):
        assert words in worst
    for words in ('"plain 3"', "+made by plain", "n differs", "Timeline", "Bash ls"):
        assert words in worst


@pytest.mark.parametrize(
    ("mark", "basis", "tone"),
    [
        ("right", "truth", "good"),
        ("right", "checker", "warn"),
        ("refused", "truth", "warn"),
        ("wrong", "truth", "bad"),
    ],
)
def test_only_independently_right_work_is_green(trial_of, mark, basis, tone):
    marks = {("a", "agent"): ["right"], ("b", "agent"): [mark]}
    page = Page(trial_page(*trial_of(marks, basis=basis)))
    assert ("class", f"banner {tone}") in page.attributes
    assert "2 models on 1 case" in page.parts["header"]


def test_pruned_runs_and_missing_cases_leave_the_records(trial_of):
    trial, _ = trial_of(MARKS)
    for run in all_runs():
        remove(run.path)
    text = Page(trial_page(trial, {})).parts["cases"]
    assert text.count("no longer stored") == 6 and '"agent 1"' in text


def test_a_trial_with_no_attempts(trial_of):
    assert "scores" not in Page(trial_page(*trial_of({}))).parts
