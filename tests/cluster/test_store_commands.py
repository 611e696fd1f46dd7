"""The `runs` commands against a database."""

import json
import re

import pytest
from support.cluster_servers import dev
from support.journals import DONE, recording, reply, stored
from support.waiting import until

from seatrial import Agent
from seatrial.commands.context import with_options
from seatrial.store.files import FileStore
from seatrial.store.runs import create_run, using

pytestmark = pytest.mark.slow


@pytest.fixture
def runs(cli, database_store, database_url, monkeypatch):
    monkeypatch.setenv("SEATRIAL_DATABASE_URL", database_url)
    return lambda *arguments: cli("runs", *arguments)


def test_a_list_shows_what_each_journal_says(runs, server):
    ids = [Agent("x", model=server.model).run_sync(f"task {n}").run_id for n in range(3)]
    with recording(create_run(), agent="subagent/s") as record:
        record(reply(usd=0.5))
    page = runs("list", "--limit", "2", "--page", "2")
    (listed,), shown = page.data, runs("show", ids[0]).data
    assert listed == {key: shown[key] for key in listed} and listed["exit"] == "completed"
    assert json.loads(page.stdout)["metadata"]["pagination"]["total"] == 3
    newest = runs("list", "--all").data[0]
    assert (newest["exit"], newest["turns"], newest["cost"]["usd"]) == ("crashed", 1, 0.5)
    assert runs("replay", ids[0]).data["turns"] == 1


def test_changes_can_be_read_but_not_moved(runs, work):
    run_id = stored(reply("Hi."), DONE, files={"a": (b"old\n", b"new\n")}).folder.id
    assert "-old\n+new" in runs("diff", run_id).data["diff"]
    assert "new" in (work / runs("report", run_id).data["output"]).read_text()
    for verb in ("apply", "undo", "fork"):
        assert "a cluster's run has only a copy" in runs(verb, run_id).error["message"]


def test_the_variable_does_not_hide_this_machines_runs(runs, server):
    with using(FileStore()):
        run_id = Agent("x", model=server.model).run_sync("go").run_id
    assert runs("show", run_id).data["journal"].endswith("journal.jsonl")
    assert (runs("list").data, len(runs("list", "--database", "").data)) == ([], 1)


def test_cancel_stops_a_call_in_flight(runs, server, database):
    outcomes = []

    def hang(_):
        ((run_id,),) = database.query("SELECT id FROM seatrial.runs")
        outcomes.append(runs("cancel", run_id))
        return "Too late."

    result = Agent("x", model=server.plays(hang).model).run_sync("go")
    assert (result.exit, result.turns) == ("aborted", 0)
    assert until(lambda: outcomes)[0].data["cancelled"] is True
    assert runs("cancel", result.run_id).data["cancelled"] is False
    assert database.query("SELECT cancel FROM seatrial.runs") == [(False,)]


def test_prune_deletes_all_of_a_finished_run_and_spares_the_rest(runs, database):
    with recording(done := create_run()) as record:
        done.blobs.put(b"x"), done.save_plan("p"), record(DONE)
    with recording(crashed := create_run()):
        pass
    assert runs("prune", "--yes").data["deleted"] == []
    assert "1 run of the cluster" in runs("prune", "--keep", "0").error["message"]
    pruned = runs("prune", "--keep", "0", "--yes").data
    assert (pruned["deleted"], pruned["spared"]) == ([done.id], [crashed.id])
    for table in ("events", "blobs", "plans", "claims"):
        assert not database.query(f"SELECT 1 FROM seatrial.{table} WHERE run = %s", (done.id,))


def test_a_hint_names_the_database_that_the_command_named(cli, database, database_url):
    bare = re.sub(r":\w+@", "@", database_url)
    for named in (("--database", database_url), (f"--database={database_url}",)):
        hint = cli("runs", "show", "20260101-000000-0123456789", *named).error["hint"]
        assert hint.endswith(f" runs list --database {bare}")


def test_a_wrong_address_is_explained_without_its_password(cli, postgres, database_url):
    here = f"127.0.0.1:{postgres.port}"
    for url, code, said in (
        (f"postgresql://seatrial:hunter2@{here}/postgres", "DATABASE_ERROR", "authentication"),
        (f"host=127.0.0.1 port={dev.free_port()} password=hunter2", "NETWORK_ERROR", "refused"),
        (f"postgresql://seatrial:x@hunter2@{here}/x", "INVALID_ARGUMENT", "is not like"),
        (f"postgresql://seatrial:hunter2/x@{here}/x", "INVALID_ARGUMENT", "is not like"),
        (f"mysql://seatrial:hunter2@{here}/x", "INVALID_ARGUMENT", "is not like"),
        (postgres.url("absent"), "DATABASE_ERROR", "does not exist"),
        (database_url, "DATABASE_ERROR", "not a cluster's database"),
    ):
        outcome = cli("runs", "list", "--database", url)
        assert (outcome.error["code"], said in outcome.error["message"]) == (code, True), url
        for password in ("hunter2", database_url.split(":")[2].partition("@")[0]):
            assert password not in outcome.stderr
    assert "hunter2" not in cli("runs", "list", "--databse=postgres://u:hunter2@h/d").stderr
    assert postgres.sql("SELECT to_regnamespace('seatrial')", database_url) == ""


@pytest.mark.parametrize(
    ("given", "shown"),
    [
        ("postgresql://u:p%40ss@h:5/d", "postgresql://u@h:5/d"),
        ("postgresql://u@h:5/d", "postgresql://u@h:5/d"),
        ("postgres://h/d?password=p&sslmode=require", "'postgres://h/d?sslmode=require'"),
        ("password='a b' host=h", "' host=h'"),
    ],
)
def test_a_command_line_is_repeated_without_the_password(given, shown):
    assert with_options(("--database", given)) == f"seatrial --database {shown}"
