"""`new`, with a scripted model. This proves the plumbing; `benchmarks/` tries a real model."""

import json
import shlex
from pathlib import Path

import pytest
from support.files import BUGGY, FIXED, plant, snapshot
from support.scripted_model import write

from seatrial.folder.load import load_folder

pytestmark = pytest.mark.slow

SENTENCE = "Tag a parcel note as lost or late, and get its tracking number"
ANSWER = {"kind": "answer"}
CHOICE = {"name": "status", "kind": "choice", "options": ["lost", "late"]}
NUMBER = {"name": "tracking_number", "kind": "number"}
MEANINGS = {"status": {"lost": "never came", "late": "is still on its way"}}


def contract(*fields):
    return {"input": "parcel note", "fields": list(fields)}


def case(label, number, text="Where is my parcel {}? Please look."):
    facts = {"tracking_number": number}
    return {"is": {"status": label}, "because": "x", "facts": facts, "text": text.format(number)}


CASES = [case("lost", "PX-1"), case("late", "PX-2"), case("lost", "PX-3")]


def lines(files):
    return {path: content.splitlines() for path, content in files.items()}


@pytest.fixture
def new(cli, server):
    options = ("--no-trial", "--scripts", "never", *server.options)
    return lambda sentence=SENTENCE, *more: cli("new", sentence, *more, *options)


def test_a_sentence_becomes_a_proven_agent_that_runs(new, cli, server, work):
    server.plays(ANSWER, contract(CHOICE, NUMBER), *CASES, MEANINGS)
    data = new().data
    assert (data["path"], data["level"]) == ("parcel-note", "checker proven")
    assert (data["proof"]["case_authors"], data["proof"]["unchecked"]) == (["scripted"], ["status"])
    assert [path.name for path in work.iterdir()] == ["parcel-note"]
    assert "PX-" not in json.dumps(server.requests[-1])
    assert "never came" in (work / "parcel-note/instructions.md").read_text()
    assert cli("check", "parcel-note").data == data["proof"]

    numbers = ("7", "007 is late", "007")
    server.plays(*({"status": "late", "tracking_number": number} for number in numbers))
    outcome = cli(*shlex.split(data["next"].replace("TASK", "'007 is late'"))[1:])
    assert outcome.data["output"] == {"status": "late", "tracking_number": "007"}
    assert outcome.stderr == ""


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ([CHOICE | {"options": ["lost", "stolen"]}, NUMBER], "breaks the schema"),
        ([CHOICE | {"options": ["parcel", "late"]}, NUMBER], "does not list"),
        ([CHOICE, NUMBER, NUMBER], "is repeated"),
        ([CHOICE], 'no field answers "get its tracking number"'),
    ],
)
def test_a_faulty_contract_goes_back(new, server, fields, said):
    server.plays(ANSWER, contract(*fields), contract(CHOICE, NUMBER), *CASES, MEANINGS)
    assert new().data["level"] == "checker proven"
    assert said in server.said(2)


def test_a_meaning_with_a_number_that_the_sentence_lacks_is_left_out(new, server, work):
    meanings = {"status": {"lost": "never came", "late": "is 3 days overdue"}}
    server.plays(ANSWER, contract(CHOICE, NUMBER), *CASES, meanings)
    assert new().data["level"] == "checker proven"
    written = (work / "parcel-note/instructions.md").read_text()
    assert ("never came" in written, "overdue" in written) == (True, False)


def test_a_part_that_stays_unanswered_is_reported(new, server):
    plain = [{key: value for key, value in each.items() if key != "facts"} for each in CASES]
    server.plays(ANSWER, contract(CHOICE), contract(CHOICE), *plain, MEANINGS)
    outcome = new()
    assert "tracking number" in outcome.data["declaration"]["left_out"][0]
    assert "LEFT_OUT" in outcome.stderr


def test_an_agent_that_only_sorts_runs_but_is_not_called_proven(new, cli, server):
    plain = [{key: value for key, value in each.items() if key != "facts"} for each in CASES]
    server.plays(ANSWER, contract(CHOICE), *plain, MEANINGS)
    built = new("Tag a parcel note as lost or late")
    assert (built.data["level"], "NOT_PROVEN" in built.stderr) == ("well-formed", True)
    server.plays({"status": "late"})
    ran = cli("run", "parcel-note", "Still not here", *server.options).data
    assert (ran["output"], ran["unchecked"]) == ({"status": "late"}, ["status"])
    tried = cli("trial", "parcel-note", "--no-plain", *server.options).data
    assert (tried["level"], tried["scores"][0]["right"]["count"]) == ("well-formed", 1)


def test_a_contract_that_stays_wrong_fails_with_the_reason(new, server, work):
    server.plays(ANSWER, contract(CHOICE, CHOICE, NUMBER))
    error = new().error
    assert (error["exit_code"], snapshot(work)) == (6, {})
    assert "`status` is repeated" in error["message"]


def test_without_usable_cases_only_a_draft_is_kept(new, cli, server, work):
    server.plays(ANSWER, contract(CHOICE, NUMBER), case("lost", "PX-1", "It has not come yet."))
    error = new().error
    assert (error["exit_code"], snapshot(work)) == (6, {})
    assert load_folder(Path(error["draft"])).manifest.purpose == SENTENCE
    assert cli(*shlex.split(error["hint"])[1:]).data["level"] == "well-formed"


def test_a_derived_name_never_replaces_a_folder(new, server, work):
    before = snapshot(plant(work, {"parcel-note/mine": ""}))
    server.plays(ANSWER, contract(CHOICE, NUMBER))
    error = new().error
    assert (error["exit_code"], len(server.requests), snapshot(work)) == (5, 2, before)
    assert error["hint"].endswith("--dir parcel-note-2")


def test_all_questions_share_one_cap(new, server, work):
    server.plays(ANSWER, contract(CHOICE, NUMBER), *CASES, MEANINGS)
    error = new(SENTENCE, "--max-usd", "0.002").error
    assert (error["exit"], len(server.requests), snapshot(work)) == ("cost_limit", 3, {})


@pytest.mark.parametrize(("kind", "said"), [("outside", "network"), ("files", "names no file")])
def test_a_job_that_nothing_could_judge_is_refused(new, server, kind, said):
    server.plays({"kind": kind})
    assert said in new("Make things better").error["message"]


def test_a_conversion_job(new, cli, server, work, any_backend):
    def example(name):
        return {"rows": [{"name": name * n, "code": f"X{n}", "amount": "1.5"} for n in (1, 2, 3)]}

    roles = {"files": {"in.csv": "read", "out.json": "create"}, "only_converts": True}
    server.plays({"kind": "files"}, roles, example("ab"), example("cd"))
    assert new("Turn in.csv into out.json", "--dir", "a").data["level"] == "checker proven"

    assert "Write the whole of `out.json`" in (work / "a/instructions.md").read_text()

    plant(work, {"in.csv": "n,v\nzed,7\n"})
    invented, right = ('[{"n": "zed", "v": %d}]' % value for value in (8, 7))  # noqa: UP031
    server.plays(
        write("in.csv", ""), write("out.json", invented), "ok", write("out.json", right), "ok"
    )
    data = cli("run", "a", *server.options).data
    assert (data["verified"], data["changed"]) == (True, ["out.json"])
    assert "zed,7" in server.said(0)
    assert (work / "out.json").read_text() == right


def test_a_job_behind_a_command(new, server, work, any_backend):
    def example(subject, fixed):
        test = BUGGY["test_calc.py"].replace("calc", subject)
        before = {f"{subject}.py": BUGGY["calc.py"], f"test_{subject}.py": test}
        return {"before": lines(before), "after": lines({f"{subject}.py": fixed})}

    examples = (
        example("prices", BUGGY["calc.py"]),
        example("prices", FIXED),
        example("books", FIXED),
    )
    server.plays({"kind": "files"}, *examples)
    assert new("Fix the code until pytest passes").data["level"] == "checker proven"
    assert "exited with 1" in server.said(2)


def test_a_command_whose_files_only_the_model_knows(new, server, any_backend):
    after = [{"path": "state.txt", "lines": ["all is ready"]}]
    example = {"before": {}, "after": {}, "more_before": [], "more_after": after}
    server.plays({"kind": "files"}, example)
    proof = new("Work until `grep ready state.txt` passes").data["proof"]
    assert (proof["level"], proof["cases"]) == ("checker proven", 1)


def test_prose_that_no_check_can_judge_is_not_called_proven(new, server, work):
    notes = ({"before": {}, "after": {"NOTES.md": [f"Some {n} notes."]}} for n in "ab")
    roles = {"files": {"NOTES.md": "create"}, "only_converts": False}
    server.plays({"kind": "files"}, roles, *notes)
    outcome = new("Write NOTES.md about the project")
    assert (outcome.data["level"], outcome.data["proof"]["unchecked"]) == (
        "well-formed",
        ["NOTES.md"],
    )
    assert "NOT_PROVEN" in outcome.stderr
