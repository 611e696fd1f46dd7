"""An agent folder requests hosts, and only its user grants them."""

import shlex
import shutil

import pytest
from support.files import plant, snapshot
from support.scripted_model import Scripted, bash, call
from support.terminal import Seat

from seatrial import Agent, Model, Permissions, SeatrialError
from seatrial.core.operator import Operator
from seatrial.folder.load import load_folder
from seatrial.runtime.job import Options, folder_job
from seatrial.runtime.rights.governance import govern
from seatrial.runtime.rights.host_grant import with_grant

MANIFEST = (
    'format = 1\nname = "fetch"\npurpose = "Fetch"\ntools = ["{}"]\n[access]\nhosts = ["{}"]\n'
)


@pytest.fixture
def agent(isolated, server):
    manifest = MANIFEST.format("WebFetch", f"127.0.0.1:{server.port}")
    files = {"agent.toml": manifest, "instructions.md": "Fetch it.", "tools/lib/a.py": ""}
    return plant(isolated / "agent", files)


@pytest.fixture
def run(cli, server, agent):
    def run(*options):
        server.plays(call("WebFetch", url=f"{server.url}/models"), "Done.")
        return cli("run", str(agent), "fetch", *server.options, *options)

    return run


def grant(agent, **given):
    options = Options(permissions=Permissions(**given))
    governance = govern(agent, options.permissions, Operator(), files=False, record=False)
    return with_grant(governance, folder_job(load_folder(agent), agent), options).access.hosts


def test_a_request_stops_the_run_until_it_is_granted(run, cli, server, agent):
    before = snapshot(agent)
    assert run("--trust", "--dry-run").status == 0
    error = run().error
    assert (error["code"], error["exit_code"], server.requests) == ("PERMISSION_DENIED", 4, [])
    assert f"127.0.0.1:{server.port}" in error["message"]
    words = shlex.split(error["hint"])
    assert cli(*words[words.index("run") :]).status == 0 and "scripted" in server.results[0]
    assert run().status == 0 and "scripted" in server.results[0]
    assert snapshot(agent) == before


def test_commands_reach_a_granted_host_and_no_other(cli, server, agent, each_backend):
    other = Scripted()
    plant(agent, {"agent.toml": MANIFEST.format("Bash", f"127.0.0.1:{server.port}")})
    fetch = "python -c 'import urllib.request as r; print(r.urlopen(\"{}/models\").read())'"
    server.plays(*(bash(fetch.format(each.url)) for each in (server, other)), "Done.")
    outcome = cli("run", str(agent), "fetch", "--trust", *server.options)
    other.close()
    if each_backend == "landlock":
        assert (outcome.error["code"], server.requests) == ("SANDBOX_UNAVAILABLE", [])
    else:
        assert "scripted" in server.results[0] and "not an allowed host" in server.results[1]


@pytest.mark.parametrize(
    "file",
    ["agent.toml", "instructions.md", "tools/lib/a.py", "checks/new", "cases/new", "../linked/b"],
)
def test_a_grant_lapses_when_the_folder_changes(agent, file):
    (agent / "tools/linked").symlink_to(plant(agent.parent / "linked", {"b": ""}))
    (agent / "tools/loop").symlink_to(".")
    hosts = grant(agent, trust=True)
    plant(agent, {"evidence.json": "{}"})
    assert grant(agent) == hosts != ()
    (agent / file).parent.mkdir(exist_ok=True)
    with (agent / file).open("a") as stream:
        stream.write("\n# more\n")
    with pytest.raises(SeatrialError, match="has changed since"):
        grant(agent)


def test_neither_a_copy_nor_a_later_run_inherits_a_grant(agent, server):
    grant(agent, trust=True)
    copy = shutil.copytree(agent, agent.parent / "copy")
    assert grant(copy, hosts=[f"127.0.0.1:{server.port}"])
    with pytest.raises(SeatrialError, match="have not granted"):
        Agent.load(copy, model=Model("scripted", base_url=server.url)).run_sync("fetch")
    assert server.requests == []


def test_a_resumed_run_keeps_its_hosts_only_while_they_are_granted(run, cli, server, agent):
    run_id = run("--trust", "--max-turns", "1").error["run_id"]
    plant(agent, {"tools/lib/a.py": "changed"})
    server.plays(*[call("WebFetch", url=f"{server.url}/models?again")] * 2, "Done.")
    resume = ("runs", "resume", run_id, "--max-turns", "9")
    assert cli(*resume).error["hint"].endswith("--trust") and server.requests == []
    assert cli(*resume, "--trust").status == 0 and "scripted" in server.results[1]


def test_no_hint_trusts_a_workspaces_hooks(run, work):
    plant(work, {".claude/settings.json": '{"permissions": {"allow": ["Bash"]}}'})
    error = run().error
    assert "--trust" not in error["hint"] and "also trusts the workspace" in error["details"]


def test_a_denied_host_stays_denied(run, server, work):
    plant(work, {".claude/settings.json": '{"sandbox": {"network": {"deniedDomains": ["*"]}}}'})
    assert run("--trust").status == 0 and "denied" in server.results[0]


def test_a_terminal_asks(agent, server):
    server.plays(call("WebFetch", url=f"{server.url}/models"), "All fetched.")
    seat = Seat("chat", str(agent), *server.options)
    try:
        seat.ready()
        seat.type("fetch\r")
        seat.sees("[y/N]")
        assert f"host 127.0.0.1:{server.port}" in seat.text and server.requests == []
        seat.type("y\r")
        seat.sees("All fetched.")
    finally:
        seat.close()
    assert "scripted" in server.results[0] and grant(agent)


@pytest.mark.parametrize(
    ("table", "said"),
    [
        ('hosts = ["https://a.test/"]', "no scheme or path"),
        ('hosts = ["a\\u001b.test"]', "must look like"),
        ('hosts = "a.test"', "access.hosts"),
        ("host = []", "the nearest known one is `hosts`"),
    ],
)
def test_a_faulty_request_says_what_to_change(agent, table, said):
    plant(agent, {"agent.toml": MANIFEST.partition("tools")[0] + f"[access]\n{table}"})
    with pytest.raises(SeatrialError, match=said) as error:
        Agent.load(agent)
    assert error.value.problem.code == "INVALID_AGENT"
