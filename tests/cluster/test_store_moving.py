"""A run goes on at a worker that has none of the first one's folders."""

import asyncio
import json
import re
import shutil

import pytest
from support.files import plant
from support.journals import events_of
from support.model_scripts import following
from support.scripted_model import Reply, bash, call, write
from support.workflows import FINAL, flow, job

from seatrial import Model, Permissions
from seatrial.core import events as ev
from seatrial.flow.definition import flow_at
from seatrial.flow.launch import Launch
from seatrial.folder.load import load_folder
from seatrial.folder.workflows import load_machine
from seatrial.models.connection import Connection
from seatrial.runtime import launch
from seatrial.runtime.job import Options, folder_job
from seatrial.runtime.past.reading import read_run
from seatrial.store.interface import ClaimLost
from seatrial.store.runs import all_runs, begun_run, find_run, new_run_id, using

pytest.importorskip("psycopg")
from seatrial.cluster.database import Trees

pytestmark = pytest.mark.slow

KEY = "sk-test-0123456789abcdefghij"
MANIFEST = 'format = 1\nname = "a"\npurpose = "p"\n'
AGENT = {
    "agent.toml": MANIFEST + 'tools = ["Bash", "Delegate", "Read", "Write"]',
    "instructions.md": "Do.",
}


class Workers:
    """Each attempt has a state folder and a cache of its own, which are gone afterwards."""

    def __init__(self, database, server, top, monkeypatch):
        self._database, self._server, self._top, self._patch = database, server, top, monkeypatch
        self.run_id, self.workspaces = new_run_id(), []

    def given(self, agent):
        trees = Trees(self._database)
        self._agent = trees.upload(plant(self._top / "agent", agent), agent=True)
        files = {"seed": "sown\n", ".env": f"OPENAI_API_KEY={KEY}"}
        self._workspace = trees.upload(plant(self._top / "project", files))

    def dying_once(self, player, request_number):
        """The run is claimed by another while that request is in flight."""

        def play(request):
            if len(self._server.requests) == request_number:
                sql = "UPDATE seatrial.runs SET claim = gen_random_uuid() WHERE id = %s"
                self._database.query(sql, (self.run_id,))
            return player(request)

        self._server.plays(play)

    def attempt(self, **options):
        machine, trees = self._top / f"worker{len(self.workspaces)}", Trees(self._database)
        self._patch.setenv("SEATRIAL_HOME", str(machine / "state"))
        self._patch.setenv("SEATRIAL_CACHE", str(machine / "cache"))
        self.workspaces.append(workspace := trees.materialise(self._workspace))
        options = Options(workspace=workspace, run_id=self.run_id, batch="b", **options)
        try:
            return asyncio.run(self._drive(trees.materialise(self._agent), options))
        finally:
            assert not list(machine.glob("state/claims/*"))
            shutil.rmtree(machine)

    async def _drive(self, folder, options):
        model, run = (
            Model("scripted", base_url=self._server.url, api_key=KEY),
            begun_run(self.run_id),
        )
        async with Connection(model, [], options.operator, True) as connection:
            if (folder / "workflow.json").exists():
                way = Launch(flow_at(load_machine(folder), folder)[0], connection, True)
                return await (
                    way.resume(run, None, "", options) if run else way.execute({}, options)
                )
            agent = folder_job(load_folder(folder), folder)
            if run:
                return await launch.resume(run, agent, connection, options)
            return await launch.execute(agent, "go", connection, options)

    def finish(self):
        with pytest.raises(ClaimLost):
            self.attempt()
        assert [read_run(run).state.ended for run in all_runs()] == [None] * len(all_runs())
        return self.attempt()


@pytest.fixture
def workers(database_store, database, server, isolated, monkeypatch, any_backend):
    with using(database_store.for_batch("b")):
        yield Workers(database, server, isolated, monkeypatch)


def test_a_file_agent_keeps_its_files_and_the_paths_that_it_was_told(
    workers, server, cli, database_url
):
    def play(request):
        told = re.search(r"all of it: ([^\]]+)\]", json.dumps(request))
        script = (
            bash("cat seed >> log; seq 90000"),
            call("Read", file_path=told[1] if told else "", limit=2),
            bash(f"cat {workers.workspaces[0]}/log >> twice"),
            "Done.",
        )
        return following(*script)(request)

    workers.given(AGENT)
    workers.dying_once(play, 2)
    result = workers.finish()
    assert (result.output, result.turns, len(server.requests)) == ("Done.", 4, 5)
    assert re.search(r"1\n.*2\n", server.results[1]), server.results[1]
    diff = cli("runs", "diff", result.run_id, "--database", database_url).data
    assert (diff["changed"], diff["diff"].count("+sown")) == (["log", "twice"], 2)
    assert cli("runs", "replay", result.run_id, "--database", database_url).status == 0


def test_a_subagent_goes_on_and_is_billed_once(workers, server, database_store):
    parent = following(write("a", "1\n"), Reply(calls=[("Delegate", '{"task": "sub"}')]), "Done.")
    child = following(bash("cat a >> log"), bash("cat seed >> log"), "Ok.")

    def play(request):
        return (child if request["messages"][1]["content"].startswith("sub") else parent)(request)

    workers.given(AGENT)
    workers.dying_once(play, 4)
    result = workers.finish()
    assert (result.output, len(server.requests), len(all_runs())) == ("Done.", 7, 2)
    past = read_run(find_run(result.run_id))
    assert [past.folder.blobs.get(c.after.digest) for c in past.pending] == [b"1\n", b"1\nsown\n"]
    assert database_store.spent("b") == pytest.approx(past.state.cost.usd) != 0
    assert result.usage.output_tokens == sum(
        event.usage.output_tokens for run in all_runs() for event in events_of(run.id, ev.Replied)
    )


def test_a_workflow_goes_on_inside_its_step(workers, server):
    states = {"work": job("end", None, input="go"), "end": FINAL}
    files = {f"writer/{name}": text for name, text in AGENT.items()}
    document = flow(states, actors={"job": {"agent": "writer"}})
    workers.given(files | {"agent.toml": MANIFEST, "workflow.json": json.dumps(document)})
    workers.dying_once(following(bash("cat seed >> log"), bash("cat seed >> log"), "Ok."), 2)
    result = workers.finish()
    assert (result.state, result.turns, len(server.requests)) == ("end", 3, 4)
    past = read_run(find_run(result.run_id))
    assert [past.folder.blobs.get(c.after.digest) for c in past.pending] == [b"sown\nsown\n"]


def test_a_plan_is_approved_at_another_worker(workers, server):
    workers.given(AGENT)
    server.plays("I will write a.", write("a", "1"), "Done.")
    planning = Permissions(mode="plan", on_ask="wait")
    assert workers.attempt(permissions=planning).question.text == "I will write a."
    approval = read_run(find_run(workers.run_id)).answer(True, None)
    assert workers.attempt(permissions=planning, answer=approval).pending == ("a",)


def test_no_key_enters_the_database(workers, server, postgres, database_url):
    workers.given(AGENT | {".env": f"OPENAI_API_KEY={KEY}"})
    server.plays(bash("env; cat .env"), write("copy", f"it is {KEY}"), f"The key is {KEY}.")
    assert workers.attempt().pending == ("copy",)
    dump = postgres.dump(database_url)
    assert KEY in server.headers[0]["Authorization"] and "The key is" in dump and "it is " in dump
    assert KEY not in dump and database_url.split(":")[2].partition("@")[0] not in dump
