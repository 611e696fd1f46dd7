"""A dry run says what the real call does, and changes nothing but the cache."""

import json
import shlex

import pytest
from support.files import plant, snapshot
from support.scripted_model import error, write
from support.workflows import FINAL, flow, on, saved


@pytest.fixture
def rehearse(cli, server, isolated):
    def files():
        return {k: v for k, v in snapshot(isolated).items() if k.split("/")[0] != "cache"}

    def run(*arguments):
        before, asked = files(), len(server.requests)
        outcome = cli(*arguments, "--dry-run")
        assert (files(), len(server.requests)) == (before, asked)
        assert outcome.status or json.loads(outcome.stdout)["metadata"]["dry_run"]
        return outcome

    return run


@pytest.mark.slow
def test_apply_and_undo(cli, rehearse, server, work, any_backend):
    server.plays(write("a", "theirs"), "Done.")
    run_id = cli("do", "x", *server.options).error["run_id"]
    apply, undo = ("runs", "apply", run_id), ("runs", "undo", run_id)
    assert rehearse(*apply).data["actions"] == ["change a"]
    assert rehearse(*undo).data["actions"] == []
    assert rehearse("runs", "fork", run_id).data["request"]["body"]["model"] == "scripted"

    plant(work, {"a": "mine"})
    assert rehearse(*apply).error["message"] == cli(*apply).error["message"]
    actions = rehearse(*apply, "--overwrite").data["actions"]
    kept = cli(*apply, "--overwrite").data["overwritten"]
    assert actions == [f"keep your versions in {kept}", "change a"]
    assert rehearse(*apply).data["actions"] == cli(*apply).data["changed"] == []

    assert rehearse(*undo).data["actions"] == ["change a"]
    assert [cli(*undo).data["changed"] for _ in range(2)] == [["a"], []]


@pytest.mark.slow
def test_resume(cli, rehearse, server, any_backend):
    run_id = cli("do", "x", *server.plays(error(400)).options).error["run_id"]
    resume = ("runs", "resume", run_id)
    assert rehearse(*resume, "--trust").data["actions"] == [f"resume {run_id} on scripted"]
    assert rehearse(*resume, "--approve").status == 2
    server.plays("Done.")
    assert cli(*resume).status == 0
    assert rehearse(*resume).data["actions"] == []


@pytest.mark.slow
@pytest.mark.parametrize("line", ["do x --trust", "trial a --junit j.xml", "improve a"])
def test_a_model_command_under_an_agent(cli, rehearse, server, monkeypatch, any_backend, line):
    monkeypatch.setenv("AI_AGENT", "tester")
    cli("new", "--from", "sql-migration", "--dir", "a")
    assert rehearse(*line.split(), *server.options).data["actions"]


@pytest.mark.slow
def test_doctor_says_that_a_local_models_file_is_absent(cli):
    problems = cli("doctor", "--model", "local/absent.gguf").data["problems"]
    assert problems[0]["code"] == "NOT_FOUND"


def test_a_waiting_workflow(cli, rehearse, work):
    file = saved(work, flow({"rest": on(GO="end"), "end": FINAL}))
    run_id = cli("workflow", "run", file, "{}").error["run_id"]
    assert rehearse("runs", "resume", run_id, "--event", "GO").data["actions"]
    assert rehearse("runs", "resume", run_id, "--event", "NO").status == 2
    cancel = ("runs", "cancel", run_id)
    assert rehearse(*cancel).data["actions"] == [f"cancel {run_id}"]
    assert [cli(*cancel).data["cancelled"] for _ in range(2)] == [True, False]
    assert rehearse(*cancel).data["actions"] == []


@pytest.mark.slow
def test_check(cli, rehearse, work, any_backend):
    cli("new", "--from", "delivery-note", "--dir", "a")
    (work / "a/evidence.json").unlink(missing_ok=True)
    assert rehearse("check", "a", "--record").data["actions"] == ["write a/evidence.json"]


@pytest.mark.parametrize(
    "line",
    [
        "new --from refund --dir mine",
        "new --from refund --dry-run",
        "new --dry-run",
        "skill new My_Skill",
        "runs report {run} --output taken.mmd --dry-run",
        "runs resume {run} --event NO --dry-run",
        "workflow draw {file} --output taken.mmd",
    ],
)
def test_a_guess_or_the_hint_of_a_dry_run_changes_nothing(cli, work, isolated, line):
    file = saved(work, flow({"rest": on(GO="end"), "end": FINAL}))
    plant(work, {"taken.mmd": "mine"})
    run = "{run}" in line and cli("workflow", "run", file, "{}").error["run_id"]
    hint = shlex.split(cli(*line.format(run=run, file=file).split()).error["hint"])
    assert hint.count("--dry-run") == 1 and ("mine" in hint) == ("mine" in line)
    if "SENTENCE" not in hint:
        before = snapshot(isolated)
        assert cli(*hint[1:]).status == 0
        assert snapshot(isolated) == before


@pytest.mark.parametrize("variable", ["AI_AGENT", "AGENT", "CI"])
def test_no_variable_implies_yes(cli, monkeypatch, variable):
    monkeypatch.setenv(variable, "1")
    assert cli("runs", "prune").error["code"] == "MISSING_ARGUMENT"
    assert cli("runs", "prune", "--force").data["deleted"] == []


@pytest.mark.slow
@pytest.mark.parametrize(
    "line",
    [
        "new 'Sort a mail by its kind' --model",
        "new 'Sort a mail by its kind' --examples cases.csv --model",
        "workflow new 'Pay an invoice after approval' --model",
        "do x --model",
        "do x --model openai/gpt-4.1 --fallback-model",
        "run a x --model",
        "batch a cases.csv --input-column mail --output out.csv --model",
        "trial a --model",
        "trial a --model openai/gpt-4.1 --compare",
        "improve a --model",
    ],
)
def test_a_mistyped_model_does_not_pass_in_silence(cli, work, monkeypatch, any_backend, line):
    monkeypatch.setenv("OPENAI_API_KEY", "unused")
    cli("new", "--from", "support-email", "--dir", "a")
    words = shlex.split(line)
    rows = "".join(f"mail {number},{'ab'[number % 2]}\n" for number in range(12))
    plant(work, {"cases.csv": f"mail,kind\n{rows}"})
    assert "no known provider" in cli(*words, "opnai/gpt-4.1", "--dry-run").error["message"]
    assert cli(*words, "local/absent.gguf", "--dry-run").error["code"] == "NOT_FOUND"
    for name, warnings in (("openai/gpt-4.l", 1), ("openai/gpt-4.1-mini", 0)):
        done = cli(*words, name, "--dry-run")
        assert done.status == 0 and done.stderr.count("MODEL_UNVERIFIED") == warnings, done.stderr
