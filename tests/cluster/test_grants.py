"""A batch gets from a worker only what its operator allowed."""

import json
import signal
import sys
from contextlib import closing
from pathlib import Path

import pytest
from support.files import plant
from support.scripted_model import Scripted, bash, call, write
from support.workflows import FINAL, flow, job

from seatrial import Model
from seatrial.cluster.grants import Grants, ModelGrant
from seatrial.core.problem import SeatrialError
from seatrial.runtime.rights.permissions import Permissions

URL = "http://127.0.0.1:8080/v1"


def agent(fleet, *tools, more=""):
    manifest = f'format = 1\nname = "a"\npurpose = "Work"\ntools = {json.dumps(tools)}\n{more}'
    plant(fleet.work, {"a/agent.toml": manifest, "a/instructions.md": "Work."})
    fleet.inputs(["Work"])


@pytest.mark.parametrize(
    ("allowed", "name", "url", "covered"),
    [
        ("openai/*", "openai/gpt", None, True),
        ("openai/*", "openai/gpt", URL, False),
        ("openai/gpt-*", "openai/o9", None, False),
        ("openai/*", "anthropic/claude", None, False),
        (f"*@{URL}/", "meta/llama", URL, True),
        (f"*@{URL}", "llama", f"{URL}/../other", False),
        (f"*@{URL}", "openai/gpt", URL, False),  # it would send OpenAI's key there
        (f"*@{URL}", "pydantic-ai/openai:gpt", URL, False),
        (f"*@{URL}", "local", None, False),
        (f"openai/*@{URL}", "openai/gpt", URL, True),
        ("local", "local", None, True),
        ("local", "local/some/file.gguf", None, False),
    ],
)
def test_a_model_is_granted_with_its_address(allowed, name, url, covered):
    assert ModelGrant.parse(allowed).covers(Model(name, base_url=url)) is covered


def test_a_fallback_needs_a_grant_of_its_own():
    with pytest.raises(SeatrialError, match="--allow-model groq/x"):
        Grants(models=(ModelGrant.parse("openai/*"),)).require_model(
            Model("openai/a", fallback="groq/x")
        )


@pytest.mark.parametrize(
    ("asked", "granted", "option"),
    [
        ({"hosts": ["Example.com:443"]}, {"hosts": ("example.com",)}, "--allow-host"),
        ({"allow": ["WebFetch"]}, {"allow": ("WebFetch",)}, "--allow WebFetch"),
        ({"mode": "bypassPermissions"}, {"modes": ("bypassPermissions",)}, "--allow-mode"),
    ],
)
def test_a_refusal_names_the_workers_option(asked, granted, option):
    with pytest.raises(SeatrialError, match=f"it needs `worker {option}"):
        Grants().permissions(Permissions(**asked), [])
    given = Grants(**granted, deny=("Bash",)).permissions(Permissions(**asked, trust=True), [])
    assert (given.deny, given.trust) == (("Bash",), False)


def test_a_wildcard_grants_no_private_address():
    with pytest.raises(SeatrialError, match="--allow-host"):
        Grants(hosts=("*",)).permissions(Permissions(hosts=["127.0.0.1"]), [])


@pytest.mark.parametrize(
    "options",
    [
        (),
        ("--allow-model", "*"),
        ("--allow-model", "m@http://user:word@127.0.0.1/v1"),
        ("--allow-model", "local", "--allow-host", "https://x/y"),
        ("--allow-model", "local", "--allow-mode", "any"),
        ("--allow-model", "local", "--slice", "soon"),
        ("--allow-model", "local"),
        ("--allow-model", "local", "--temporal", "http://127.0.0.1"),
    ],
)
@pytest.mark.slow
def test_a_worker_with_wrong_options_does_not_start(cli, options):
    assert cli("worker", *options).error["exit_code"] in (2, 8)


@pytest.mark.slow
def test_no_key_goes_to_an_address_of_the_submitters_choosing(fleet):
    fleet.worker("w", "--allow-model", "openai/*", OPENAI_API_KEY="sk-of-the-worker")
    fleet.inputs(1)
    with closing(Scripted()) as stranger:
        for model in ("openai/gpt", "scripted"):
            refused = fleet.batch("--model", model, "--base-url", stranger.url).error
            assert f"`worker --allow-model {model}@{stranger.url}`" in refused["message"]
        assert stranger.requests == stranger.gets == []


@pytest.mark.slow
def test_a_subagent_is_held_to_the_workers_models(fleet, any_backend):
    agent(fleet, "Delegate", "Read")
    costly = "---\nname: costly\ndescription: Thinks.\nmodel: other/big\n---\nThink."
    plant(fleet.work, {".claude/agents/costly.md": costly})
    fleet.model.plays(call("Delegate", task="Think", agent="costly"), "Done.")
    fleet.worker("w")
    fleet.batch(agent="a").wait()
    assert {request["model"] for request in fleet.model.requests} == {"scripted"}
    assert "--allow-model other/big@" in json.dumps([fleet.model.requests, fleet.rows])


@pytest.mark.slow
def test_the_workers_files_and_keys_are_out_of_reach(fleet, any_backend):
    agent(fleet, "Bash", "Read")
    plant(fleet.top, {"w/notes.txt": "only the worker's"})
    notes = fleet.top / "w/notes.txt"
    settings = {"sandbox": {"filesystem": {"allowRead": [str(notes)]}}}
    plant(fleet.work, {".claude/settings.json": json.dumps(settings)})
    reads = (call("Read", file_path=path) for path in (str(notes), "link"))
    fleet.model.plays(bash(f"ln -s {notes} link; cat link; env"), *reads, "Done.")
    fleet.worker("w")
    assert fleet.batch(agent="a").wait() == 0
    assert len(results := fleet.model.results) == 3 and "PATH=" in results[0]
    for secret in ("only the worker's", "secret-key", "postgresql://"):
        assert secret not in "".join(results)


@pytest.mark.slow
def test_hooks_run_only_while_the_operator_trusts_them(fleet, any_backend):
    agent(fleet, "Write")
    mark = fleet.top / "hooked"
    hooks = {"SessionStart": [{"hooks": [{"type": "command", "command": f"touch {mark}"}]}]}
    plant(fleet.work, {".claude/settings.json": json.dumps({"hooks": hooks})})
    fleet.model.plays(write("a", "1"), "Done.")
    for number, trusts in enumerate((False, True, False)):
        worker = fleet.worker("w", *["--dangerously-trust"] * trusts)
        client = fleet.batch("--trust", "--output", fleet.top / f"{number}.jsonl", agent="a")
        assert client.data if trusts else "--dangerously-trust" in client.error["message"]
        assert mark.exists() is trusts
        mark.unlink(missing_ok=True)
        assert worker.send(signal.SIGTERM).wait() == 0


@pytest.mark.slow
def test_servers_memory_and_hosts_need_the_operators_word(fleet, any_backend):
    entry = {"command": sys.executable, "args": ["-m", "mcp_server_time"]}
    servers = json.dumps({"mcpServers": {"clock": entry}})
    plant(fleet.top, {"w-seatrial_home/mcp.json": servers})
    fleet.worker("w")
    for number, (tools, more, option) in enumerate(
        [
            (["mcp__*"], "", "--allow-server clock"),
            (["Remember"], "", "--allow Remember"),
            (["Bash"], '[access]\nhosts = ["example.com"]', "--allow-host example.com"),
        ]
    ):
        agent(fleet, *tools, more=more)
        assert option in fleet.batch("--output", f"{number}.jsonl", agent="a").error["message"]
    assert fleet.model.requests == []


def test_a_workflow_names_no_agent_outside_its_folder(work):
    from seatrial.cluster.grants import require_own_agents
    from seatrial.folder.workflows import machine_of

    states = {"a": job("b", "b"), "b": FINAL}
    require_own_agents(machine_of(flow(states, actors={"job": {"agent": "agents/x"}})), work)
    for path in ("../x", str(Path.home())):
        with pytest.raises(SeatrialError, match="lies outside"):
            require_own_agents(machine_of(flow(states, actors={"job": {"agent": path}})), work)


@pytest.mark.slow
def test_a_submitters_role_runs_batches_and_cannot_write_a_journal(fleet, postgres):
    import psycopg

    fleet.worker("w")
    postgres.sql((Path(__file__).parents[2] / "deploy/submitter.sql").read_text(), fleet.url)
    postgres.sql(f"CREATE ROLE u{fleet.queue} LOGIN PASSWORD 'word' IN ROLE seatrial_submitter")
    fleet.url = f"postgresql://u{fleet.queue}:word@{fleet.url.rpartition('@')[2]}"
    fleet.variables["SEATRIAL_DATABASE_URL"] = fleet.url
    fleet.inputs(2)
    assert fleet.batch("--max-turns", 1).error["batch"]["rows"]["refused"] == 2
    assert fleet.start("runs", "resume", fleet.rows[0]["run_id"], "--max-turns", 3).data["verified"]
    assert fleet.batch("--max-turns", 1).error["batch"]["rows"]["verified"] == 1
    assert sorted(row["exit"] for row in fleet.rows) == ["completed", "max_turns"]
    for table in ("events", "blobs", "plans", "spending", "contents"):
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            fleet.sql(f"DELETE FROM seatrial.{table}")
    with pytest.raises(psycopg.errors.InsufficientPrivilege):
        fleet.sql("INSERT INTO seatrial.events VALUES ('r', 0, 0, '')")
