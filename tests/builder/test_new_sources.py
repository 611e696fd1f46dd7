"""`new --examples`, `new --from`, and the trial that ends `new`."""

import json
import shlex
from pathlib import Path

import pytest
from support.files import plant, snapshot
from support.scripted_model import error

from seatrial.folder.load import load_folder
from seatrial.shipped import EXAMPLES
from seatrial.trial.evidence import is_stale, read_evidence

pytestmark = pytest.mark.slow

SENTENCE = "Tag a parcel note as lost or late, and get its tracking number"
ROWS = (
    "Note;Status;Tracking number\nParcel 007 never came;Lost;007\nPX-2 is a day behind;late;PX-2\n"
)
MEANINGS = {"status": {"lost": "never came", "late": "is still on its way"}}
SHIPPED = sorted(file.parent.name for file in EXAMPLES.glob("*/agent.toml"))


def answer(request):
    lost = "007" in request["messages"][-1]["content"]
    return {"status": "lost", "tracking_number": "007" if lost else "PX-2"}


@pytest.fixture
def new(cli, server, work):
    plant(work, {"rows.csv": ROWS})
    return lambda *more: cli("new", SENTENCE, "--examples", "rows.csv", *more, *server.options)


def test_the_examples_are_the_cases_and_the_agent_is_scored_on_them(new, server, work):
    server.plays(MEANINGS, answer)
    data, agent = new().data, work / "parcel-note"
    assert (data["level"], data["proof"]["case_authors"]) == ("measured", ["user"])
    cases = load_folder(agent, with_cases=True).cases
    assert cases["01"].reference.output == {"status": "lost", "tracking_number": "007"}
    assert "PX-2" not in json.dumps(server.requests[0]) + (agent / "instructions.md").read_text()
    score = next(each for each in read_evidence(agent).scores if each.arm == "agent")
    assert (score.cases, score.right.count, score.wrong.count) == (2, 1, 1)
    assert len(data["scores"]) == 2 and not is_stale(agent)
    assert data["cost"]["usd"] > sum(each["cost"]["usd"] for each in data["scores"]) > 0


def test_the_trial_can_be_skipped(new, server):
    server.plays(MEANINGS)
    data = new("--no-trial").data
    assert (data["level"], data["scores"], len(server.requests)) == ("checker proven", [], 1)


@pytest.mark.parametrize(("reply", "more"), [(error(400), ()), (answer, ("--max-usd", "0.001"))])
def test_a_trial_that_cannot_finish_leaves_the_proven_folder(new, server, work, reply, more):
    server.plays(MEANINGS, reply)
    outcome = new(*more)
    assert outcome.data["level"] == read_evidence(work / "parcel-note").level == "checker proven"
    assert "NOT_MEASURED" in outcome.stderr and "seatrial trial parcel-note" in outcome.stderr


def test_a_dry_run_shows_the_cases(new, server, work):
    data = new("--dry-run").data
    assert [case["input"] for case in data["cases"]] == [
        "Parcel 007 never came",
        "PX-2 is a day behind",
    ]
    assert (server.requests, list(snapshot(work))) == ([], ["rows.csv"])


def test_bad_examples_are_all_named_before_any_model_call(new, server, work):
    plant(work, {"rows.csv": ROWS + "Gone;lots;\nSlow;;\n"})
    found = new().error
    assert (found["exit_code"], server.requests) == (2, [])
    assert [each["message"][:18] for each in found["findings"]] == [
        f"`rows.csv`, line {n}" for n in (4, 5)
    ]


def test_a_file_example_that_the_checks_reject_is_named(cli, server, work, any_backend):
    table, options = "n,v\nzed,7\n", ("--no-trial", "--scripts", "never", *server.options)
    plant(work, {"x/a.csv": table, "x/a.json": '[{"n": "zed", "v": 8}]'})
    roles = {"files": {"in.csv": "read", "out.json": "create"}, "only_converts": True}
    arguments = ("new", "Turn in.csv into out.json", "--examples", "x", "--dir", "a", *options)
    server.plays(roles)
    assert "`x/a.csv` is rejected" in cli(*arguments).error["message"]

    plant(work, {"x/a.json": '[{"n": "zed", "v": 7}]'})
    assert cli(*arguments).data["level"] == "checker proven"
    assert load_folder(work / "a", with_cases=True).cases["01"].files == {"in.csv": table}


@pytest.mark.parametrize("name", SHIPPED)
def test_each_shipped_example_is_copied_with_fresh_evidence(cli, work, name):
    planned = cli("new", "--from", name, "--dir", "my/copy", "--dry-run").data["actions"]
    assert snapshot(work) == {}
    cli("new", "--from", name, "--dir", "my/copy").data  # noqa: B018
    copied = [file for file in (work / "my/copy").rglob("*") if file.is_file()]
    assert sorted(planned) == sorted(f"write {file.relative_to(work)}" for file in copied)
    for file in copied:
        assert (
            file.read_bytes() == (EXAMPLES / name / file.relative_to(work / "my/copy")).read_bytes()
        )
    assert not is_stale(work / "my/copy")


def test_a_copy_never_replaces_a_folder(cli, work):
    plant(work, {"refunds/mine": ""})
    found = cli("new", "--from", "refunds").error
    assert (found["exit_code"], list(snapshot(work / "refunds"))) == (5, ["mine"])
    assert cli(*shlex.split(found["hint"])[1:]).data["path"] == "refunds-2"


def test_an_unknown_example_lists_the_known_ones(cli):
    found = cli("new", "--from", "../refund").error
    assert found["exit_code"] == 3 and found["hint"].endswith("--from refunds --dry-run")
    assert all(f"`{name}`" in found["message"] for name in SHIPPED)
    assert cli("new", SENTENCE, "--from", "refunds").error["exit_code"] == 2


def test_an_edit_during_the_first_trial_is_not_called_measured(new, server, work):
    def editing(request):
        (work / "parcel-note/instructions.md").write_text("Guess.")
        return answer(request)

    server.plays(MEANINGS, editing)
    assert "NOT_RECORDED" in new().stderr
    assert is_stale(work / "parcel-note") and not read_evidence(work / "parcel-note").scores


def test_a_build_whose_place_is_taken_meanwhile_is_kept(new, server, work):
    def taking(request):
        plant(work / "parcel-note", {"mine": "x"})
        return MEANINGS

    server.plays(taking)
    failed = new().error
    assert (failed["code"], snapshot(work / "parcel-note").keys()) == ("CONFLICT", {"mine"})
    assert read_evidence(Path(failed["path"])).level == "checker proven"
