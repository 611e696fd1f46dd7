"""`runs report`, and the files that it will not touch."""

import shlex

import pytest
from support.journals import DONE, Page, reply, stored
from support.scripted_model import write


@pytest.fixture
def run_id():
    return stored(reply("hi"), DONE).folder.id


@pytest.mark.slow
def test_a_real_run_is_reported_without_its_key(cli, server, work, any_backend, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", key := "sk-test-0123456789abcdefghij")
    server.plays("Done.", write("a.txt", f"hello {key}\n"), "Wrote it.")
    run_id = cli("do", "greet", "--check", "grep hello a.txt", *server.options).data["run_id"]
    data = cli("runs", "report", run_id).data
    html = (work / f"run-{run_id}.html").read_text()
    assert data == {"run_id": run_id, "output": f"run-{run_id}.html", "bytes": len(html.encode())}
    page = Page(html)
    assert "Verified" in page.parts["header"] and "Write a.txt" in page.parts["timeline"]
    assert "were applied" in page.parts["changes"] and "+hello [key]" in page.parts["changes"]
    assert key not in html


def test_only_an_unedited_report_is_replaced(cli, work, run_id):
    file = work / f"run-{run_id}.html"
    assert cli("runs", "report", run_id).data == cli("runs", "report", run_id).data
    file.write_text(edited := file.read_text().replace("the task", "my note"))
    error = cli("runs", "report", run_id).error
    assert (error["code"], file.read_text()) == ("CONFLICT", edited)
    assert cli(*shlex.split(error["hint"])[1:]).data["output"] == f"run-{run_id}-2.html"


def test_a_dry_run_writes_nothing(cli, work, run_id):
    data = cli("runs", "report", run_id, "--output", "a.html", "--dry-run").data
    assert (data["actions"], list(work.iterdir())) == (["write a.html"], [])


@pytest.mark.parametrize(
    ("output", "status"),
    [("mine.html", 5), ("link.html", 5), ("dir.html", 2), ("a.py", 2), ("", 2), ("no/a.html", 3)],
)
def test_a_bad_place_is_refused(cli, work, run_id, output, status):
    (work / "mine.html").write_text("mine")
    (work / "link.html").symlink_to("elsewhere")
    (work / "dir.html").mkdir()
    assert cli("runs", "report", run_id, "--output", output).error["exit_code"] == status
    assert len(list(work.iterdir())) == 3 and (work / "mine.html").read_text() == "mine"
