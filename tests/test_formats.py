"""What a release stored opens whole in every later one. The fixtures are never written again.

In the journals, `/TOP` stands for the workspace's parent, and `model.invalid` for the server.
"""

import hashlib
import json
import shutil
from pathlib import Path
from typing import get_args

import msgspec
import pytest
from support.batches import PRICE, rows_in, sort_email, task_of, warnings
from support.files import plant

from seatrial.core.events import Event
from seatrial.core.fields import leaves
from seatrial.core.replay import first_difference
from seatrial.settings import trust
from seatrial.skills.pins import Pins
from seatrial.store.journal import read_journal
from seatrial.store.runs import all_runs
from seatrial.trial.evidence import read_evidence

FORMAT_1 = Path(__file__).resolve().parent / "fixtures" / "format-1"
RECORDS = FORMAT_1 / "records"
# What the records are about. As files, these would count as the repository's own skill and page.
SKILL = {"notes/SKILL.md": "---\nname: notes\ndescription: Takes notes.\n---\nWrite it down.\n"}
CITING = {"guide.md": "It adds (`calc.py:1`).\n", "calc.py": "total = a + b\n"}


@pytest.fixture
def stored(isolated, server):
    """A run of the agent that crashed, and a finished one with many kinds of event."""
    shutil.copytree(FORMAT_1 / "agent", isolated / "agent")
    shutil.copytree(FORMAT_1 / "runs", isolated / "state" / "runs")
    finished, crashed = all_runs()
    for journal in (crashed.journal, finished.journal):
        text = journal.read_text().replace("/TOP", str(isolated))
        journal.write_text(text.replace("model.invalid", f"127.0.0.1:{server.port}"))
    return crashed, finished


@pytest.fixture
def more(stored, isolated):
    """A run with hooks, skills and a subagent, a chat, and two workflows, of which one waits."""
    shutil.copytree(FORMAT_1 / "more-runs", isolated / "state" / "runs", dirs_exist_ok=True)
    runs = [run for run in all_runs() if run not in stored]
    for run in runs:
        run.journal.write_text(run.journal.read_text().replace("/TOP", str(isolated)))
    return runs


def test_every_kind_of_event_is_stored_and_replays(stored, more):
    journals = [read_journal(run.journal)[1] for run in (*stored, *more)]
    assert {type(event) for events in journals for event in events} == set(get_args(Event))
    assert [first_difference(e) for e in journals[2:] if not e[0].workflow] == [None] * 4


def test_a_waiting_workflow_takes_its_event(more, cli):
    (run,) = (each for each in cli("runs", "list").data if each["exit"] == "waiting")
    data = cli("runs", "resume", run["run_id"], "--event", "SEND").data
    assert (data["state"], data["output"], data["turns"]) == ("end", "Thank you.", 1)


def test_no_field_of_a_journal_is_dropped(stored, more):
    for run in (*stored, *more):
        lines = [line for line in run.journal.read_text().splitlines() if line.endswith("}")]
        for line, event in zip(lines, read_journal(run.journal)[1], strict=True):
            assert dropped(line, event) == []


def dropped(text, record):
    kept = list(leaves(json.loads(msgspec.json.encode(record))))
    return [leaf for leaf in leaves(json.loads(text)) if leaf not in kept]


def test_a_finished_run_keeps_its_result_and_can_be_undone(stored, cli, work):
    _, run = stored
    result = cli("runs", "show", run.id).data["result"]
    assert (result["exit"], result["output"], result["turns"]) == ("completed", "Done.", 5)
    assert (result["cost"]["usd"], result["spent"]) == (0.0046075, {"gpu_seconds": 4})
    assert [account["model"] for account in result["accounts"]] == ["scripted", "spare", "spare"]
    plant(work, {"a.txt": "new\n"})
    assert cli("runs", "undo", run.id).data["changed"] == ["a.txt"]
    assert (work / "a.txt").read_text() == "old\n"


def test_a_crashed_run_resumes(stored, cli, server, work, any_backend):
    run, _ = stored
    server.plays({"order": "A-1042"})
    data = cli("runs", "resume", run.id).data
    assert (data["verified"], data["turns"], len(server.requests)) == (True, 2, 1)
    assert (work / "order.txt").read_text() == "A-1042\n"


def test_an_agent_folder_is_still_proven_and_its_evidence_fresh(stored, cli, server, any_backend):
    assert cli("check", "../agent").data["level"] == "checker proven"
    outcome = cli("run", "../agent", "Order A-1042 is late", "--dry-run", *server.options)
    assert outcome.status == 0 and "EVIDENCE_STALE" not in outcome.stderr


def test_a_memory_entry_keeps_every_field(cli, work):
    shutil.copytree(FORMAT_1 / "memory", work / ".seatrial" / "memory")
    entry = cli("memory", "show", "test-database").data
    assert (entry["type"], entry["saved"]) == ("feedback", "2026-01-05T09:30:00Z")
    assert entry["description"] == "Integration tests: use the real database"
    assert entry["content"].startswith("Run integration tests against a real database.\n\nWhy: ")
    assert entry["content"].endswith("How to apply: Start one with `make db` first.")


def test_evidence_keeps_its_scores():
    evidence = read_evidence(RECORDS)
    assert evidence.scores and dropped((RECORDS / "evidence.json").read_text(), evidence) == []


@pytest.mark.slow
def test_a_batch_that_its_cap_stopped_goes_on(cli, server, isolated, work):
    shutil.copytree(FORMAT_1 / "batch", work, dirs_exist_ok=True)
    shutil.move(work / "runs", isolated / "state" / "runs")
    for run in all_runs():
        text = run.journal.read_text().replace("/TOP", str(isolated))
        run.journal.write_text(text.replace("model.invalid", f"127.0.0.1:{server.port}"))
    before = rows_in(work / "out.csv")
    server.plays(sort_email)
    outcome = cli("batch", "agent", "in.csv", "--output", "out.csv", *server.options, *PRICE)
    assert (outcome.data["cost"]["usd"], warnings(outcome)) == (0.03, [])
    assert [task_of(request) for request in server.requests] == ["Refund A-3 please"]
    rows = rows_in(work / "out.csv")
    assert [old.items() <= new.items() for old, new in zip(before, rows, strict=False)] == [
        True
    ] * 2
    assert sorted(row["output.order"] for row in rows) == ["A-1", "A-2", "A-3"]


@pytest.mark.slow
def test_pins_and_the_lock_still_know_an_installed_skill(cli, work):
    skills = plant(work / ".agents/skills", SKILL)
    shutil.copy(RECORDS / "skills-lock.json", work)
    shutil.copy(RECORDS / "shared-pins.json", skills / ".seatrial-pins.json")
    assert '"shared"' in json.dumps(cli("skill", "verify").data)
    own = Pins().own_file(skills / "notes")
    plant(own.parent, {own.name: (RECORDS / "own-pin.json").read_text()})
    assert dropped(own.read_text(), Pins().own(skills / "notes")) == []
    assert '"intact"' in json.dumps(cli("skill", "verify").data)
    (skills / "notes/SKILL.md").write_text("Something else.")
    assert cli("skill", "verify").status == 6


def test_a_citations_lock_still_anchors(cli, work):
    shutil.copy(RECORDS / "citations.lock.json", plant(work, CITING))
    assert cli("cite", "check").status == 0
    plant(work, {"calc.py": "total = a - b\n"})
    assert [each["code"] for each in cli("cite", "check").error["findings"]] == ["DRIFTED"]


def test_a_record_of_trust_keeps_every_grant(isolated, work):
    name = hashlib.sha256(bytes(work)).hexdigest()
    plant(isolated, {f"state/trust/{name}.json": (RECORDS / "trust.json").read_text()})
    assert trust.is_trusted(work, "a" * 64) and trust.remembered(work) == ("Bash(make test)",)
    assert (trust.granted_to_agent(work), trust.trusted_server(work, "time")) == (
        "b" * 64,
        "c" * 64,
    )
