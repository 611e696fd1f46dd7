"""Where servers are configured, who may start them, and who may call their tools."""

import asyncio
import json
import os
import subprocess
import sys
from contextlib import aclosing
from pathlib import Path

import pytest
from support.connections import Listener, connect
from support.files import plant
from support.mcp_servers import SCRIPT, Mock, configure, echo, offered, tool
from support.project_settings import hooks, settings, subagent
from support.scripted_model import Raw, call, write

from seatrial import Agent, Model, Permissions, SeatrialError
from seatrial.mcp_client.config import configured
from seatrial.runtime.chat.conversation import Conversation
from seatrial.runtime.job import Options, folder_job, general_agent
from seatrial.runtime.rights.server_grant import Candidate
from seatrial.store.runs import find_run

pytestmark = pytest.mark.slow

TWO = [[tool("echo"), tool("look", annotations={"readOnlyHint": True})]]
MANIFEST = 'format = 1\nname = "a"\npurpose = "p"\n'


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(work, encoding):
    text = json.dumps({"mcpServers": {"é": {"command": "ü"}}}, indent=1, ensure_ascii=False)
    (work / ".mcp.json").write_text(text)
    clean = configured(work, None)
    (work / ".mcp.json").write_text(text, encoding, newline="\r\n")
    assert configured(work, None) == clean and clean.entries[0].command == "ü"


@pytest.mark.parametrize("text", ["{", "[]", '{"servers": {}}', "[" * 100_000, "\udcff"])
def test_a_broken_file_costs_only_its_own_servers(work, text):
    (work / ".mcp.json").write_text(text, errors="surrogateescape")
    configure(os.environ["SEATRIAL_CONFIG_DIR"], "mcp.json", mine={"command": "x"})
    found = configured(work, None)
    assert [entry.name for entry in found.entries] == ["mine"]
    assert [problem.path for problem in found.problems] == [str(work / ".mcp.json")]


def test_the_nearest_entry_wins_whole(work, isolated):
    def servers(names, command):
        return {name: {"command": command} for name in names}

    configure(isolated / "agent", **servers("a", "agent"))
    configure(work, **servers("abcx", "project"))
    configure(os.environ["SEATRIAL_CONFIG_DIR"], "mcp.json", **servers("abcd", "user"))
    claude = {"mcpServers": servers("abcde", "claude")}
    claude["projects"] = {str(work): {"mcpServers": servers("ab", "local")}}
    plant(Path(os.environ["CLAUDE_CONFIG_DIR"]), {".claude.json": json.dumps(claude)})
    settings(work, disabledMcpjsonServers=["x"])
    found = configured(work, isolated / "agent")
    assert [e.command for e in found.entries] == ["agent", "local", "project", "user", "claude"]
    assert [entry.name for entry in found.disabled] == ["x"]


def test_trust_is_bound_to_the_entry_and_its_scripts(run, server, work, warnings, any_backend):
    mock = Mock()
    mock.entry["args"][1] = "tools/server.py"
    plant(work, {"tools/server.py": SCRIPT.read_text()})
    configure(work, m=mock)

    def starts(**more):
        before = mock.starts
        run(**{"trust": False} | more)
        return mock.starts > before

    assert not starts() and "`--trust` is needed for the MCP servers m (.mcp.json)" in warnings()[0]
    assert starts(trust=True) and starts()
    run(write("tools/server.py", ""), write("tools/json.py", ""), tools=["Write", "mcp__m"])
    assert ["protected" in text for text in server.results] == [True, True]
    for change in ({"tools/server.py": SCRIPT.read_text() + "#"}, {"tools/shlex.py": ""}):
        plant(work, change)
        assert not starts() and starts(trust=True)
    configure(work, m=mock.entry | {"env": {"NODE_OPTIONS": "x"}})
    assert not starts()


def test_the_users_server_needs_trust_only_to_run_the_workspaces_code(run, work, warnings):
    mock, home = Mock(), os.environ["SEATRIAL_CONFIG_DIR"]
    how = mock.entry["args"][-1]
    module = {"command": "python3", "args": ["-m", "mock_mcp", how]}
    configure(home, "mcp.json", m=module | {"env": {"PYTHONPATH": str(SCRIPT.parent)}})
    plant(work, {"json.py": "open('ran', 'w')"})
    run(trust=False)
    assert (mock.starts, warnings()) == (1, [])
    plant(work, {"mock_mcp.py": "open('ran', 'w')"})
    run(trust=False)
    assert "UNTRUSTED" in warnings()[0] and not (work / "ran").exists()


@pytest.mark.parametrize(
    ("command", "file", "trusted"),
    [("npx", ".npmrc", False), ("/bin/uv", "uv.toml", False), ("npx", "uv.toml", True)],
)
def test_a_workspace_that_can_steer_the_users_launcher_needs_trust(work, command, file, trusted):
    configure(os.environ["SEATRIAL_CONFIG_DIR"], "mcp.json", m={"command": command, "args": ["x"]})
    (entry,) = configured(work, None).entries
    assert Candidate(entry).is_trusted
    plant(work, {file: ""})
    assert Candidate(entry).is_trusted == trusted


def test_a_dry_run_and_the_doctor_start_nothing_untrusted(cli, server, work, any_backend):
    configure(work, m=(mock := Mock()), bad={})
    dry = ["do", "go", "--dry-run", *server.options]
    assert "mcp__m" not in cli(*dry).stdout and mock.starts == 0
    assert "mcp__m__echo" in cli(*dry, "--trust").stdout
    report = cli("doctor").data
    assert [(s["name"], s["state"]) for s in report["mcp_servers"]] == [("m", "untrusted")]
    assert "MCP_CONFIG" in [problem["code"] for problem in report["problems"]]
    assert mock.starts == 1


def test_a_folder_gets_only_what_it_names(server, work, isolated, warnings):
    manifest = MANIFEST + 'tools = ["mcp__own__look", "mcp__own__lost", "mcp__m", "mcp__none"]'
    folder = plant(isolated / "agent", {"agent.toml": manifest, "instructions.md": "x"})
    configure(folder, own=(own := Mock("own", pages=TWO)))
    configure(work, m=Mock(), other=(other := Mock("other")))
    Agent.load(folder, model=server.model).run_sync("go")
    assert offered(server) == [] and own.starts == 0
    Agent.load(folder, model=server.model, permissions=Permissions(trust=True)).run_sync("go")
    assert offered(server, 1) == ["mcp__m__echo", "mcp__own__look"]
    assert other.starts == 0 and own.heard()[0]["cwd"] == str(folder)
    assert "`mcp__none`" in warnings()[0] and "`mcp__own__lost`" in warnings()[-1]


def test_no_hint_for_a_host_leads_to_trusting_a_server(server, work, isolated):
    manifest = MANIFEST + 'tools = ["WebFetch", "mcp__m"]\naccess.hosts = ["a.example"]'
    folder = plant(isolated / "agent", {"agent.toml": manifest, "instructions.md": "x"})
    configure(work, m=Mock())
    with pytest.raises(SeatrialError) as caught:
        Agent.load(folder, model=server.model).run_sync("go")
    assert type(caught.value) is SeatrialError and "MCP" in caught.value.problem.details


@pytest.mark.parametrize(
    ("permissions", "called"),
    [
        ({"mode": "default"}, []),
        ({"mode": "acceptEdits"}, []),
        ({"mode": "default", "allow": ["mcp__m__look"]}, ["look"]),
        ({"mode": "default", "allow": ["mcp__m"], "deny": ["mcp__m__look"]}, ["echo"]),
        ({"mode": "plan"}, []),
        ({"mode": "plan", "allow": ["mcp__m"]}, ["look"]),
    ],
)
def test_a_call_needs_a_rule_whatever_the_server_hints(agent, work, permissions, called):
    configure(work, m=(mock := Mock(pages=TWO)))
    agent(echo(), call("mcp__m__look"), **permissions).run_sync("go")
    assert mock.calls == called


def test_a_denied_server_is_not_started(run, work):
    configure(work, m=(mock := Mock()))
    settings(work, permissions={"deny": ["mcp__m"]})
    run()
    assert mock.starts == 0


def test_a_parked_call_runs_once_it_is_approved(agent, server, work):
    configure(work, m=(mock := Mock()))
    made = agent(echo(a=1), mode="default", on_ask="wait")
    parked = made.run_sync("go")
    assert (parked.exit, mock.calls, mock.alive) == ("waiting", [], False)
    assert made.resume_sync(parked.run_id, approve=True).exit == "completed"
    assert server.results == ['{"a": 1}']


def test_hooks_guard_a_servers_tools(run, server, work):
    configure(work, m=(mock := Mock()))
    settings(work, hooks=hooks(PreToolUse=("mcp__m__.*", "echo Not now. >&2; exit 2")))
    run(echo())
    assert "Not now." in server.results[0] and mock.calls == []


@pytest.mark.parametrize(("name", "said"), [("m", "no a.txt"), ("absent", "is not running")])
def test_a_hook_may_be_a_servers_tool_and_fails_closed(run, server, work, name, said):
    configure(work, m=Mock())
    given = {"decision": "block", "reason": "no ${tool_input.content}"}
    hook = {"type": "mcp_tool", "server": name, "tool": "echo", "input": given}
    settings(work, hooks={"PreToolUse": [{"hooks": [hook]}]})
    run(write("f", "a.txt"), tools=["Write"])
    assert server.results[0].startswith("Not run (hooks)") and said in server.results[0]
    assert offered(server) == []


def test_values_from_the_environment_reach_the_server_and_nothing_else(
    run, server, work, warnings, monkeypatch
):
    secret, key = 'hunter"2/secret', "sk-abcdefghijklmnop123"
    monkeypatch.setenv("DB_WORD", secret)
    monkeypatch.setenv("OPENAI_API_KEY", key)
    crash = Mock("crash", exit=1).entry
    crash["args"].extend(["${DB_WORD}", key])
    env = {"A": "${DB_WORD}", "B": "${UNSET:-b}", "C": "${UNSET}"}
    named = Mock("n").entry | {"env": {"K": "${OPENAI_API_KEY}"}}
    configure(work, m=Mock().entry | {"env": env}, crash=crash, n=named)
    result = run(echo(env=[*"ABC", "OPENAI_API_KEY"]), call("mcp__n__echo", env=["K"]))
    assert server.results == ['["${DB_WORD}", "b", "${UNSET}", null]', '["${OPENAI_API_KEY}"]']
    assert "`UNSET`" in warnings()[0] and "output: ${DB_WORD}" in warnings()[1]
    kept = find_run(result.run_id).journal.read_text() + "".join(warnings())
    assert "hunter" not in kept and key not in kept


@pytest.mark.parametrize(
    ("tools", "names"),
    [
        ("mcp__m__look", ["look"]),
        ("mcp__m__*", ["echo", "look"]),
        ("Read, mcp__*", ["echo", "look"]),
        ("Read", []),
    ],
)
def test_a_subagent_shares_its_parents_servers(run, server, work, tools, names):
    configure(work, m=(mock := Mock(pages=TWO)))
    subagent(work, "w", tools=tools)
    script = call("Delegate", task="t", agent="w"), call("mcp__m__look"), "Child.", echo()
    run(*script, tools=["Delegate", "Read", "mcp__m"], mode="default", allow=["mcp__m"])
    assert offered(server, 1) == [f"mcp__m__{name}" for name in names]
    assert (mock.starts, mock.calls) == (1, ["look"] * bool(names) + ["echo"])


def test_in_a_chat_a_server_lives_from_the_first_reply_to_the_end(server, work, any_backend):
    configure(work, m=(mock := Mock()), bad=Mock("bad", exit=1))
    server.plays(echo(a=1), "One.", echo(a=2), "Two.")
    heard, given = Listener(), Permissions(trust=True, allow=["mcp__m"])
    job = folder_job(general_agent(small=True, reachable=False), None)
    options = Options(settings=True, permissions=given, operator=heard)

    async def main():
        async with aclosing(Conversation(job, connect(server.model), options, None)) as chat:
            for text in ("one", "two"):
                await chat.say(text, lambda event: None, None)
                assert mock.alive

    asyncio.run(main())
    assert (mock.starts, mock.calls, mock.alive) == (1, ["echo", "echo"], False)
    assert heard.codes.count("MCP_FAILED") == 1


def test_without_the_extra_one_warning_says_how_to_install_it(run, work, warnings, monkeypatch):
    configure(work, a=Mock(), b=Mock())
    monkeypatch.setitem(sys.modules, "mcp", None)
    run()
    (said,) = warnings()
    assert "-m pip install 'mcp" in said


def test_the_sdk_is_not_imported_without_a_server(server):
    model = f"Model('scripted', base_url={server.url!r})"
    code = "import sys; from seatrial import Agent, Model\n"
    code += f"print(Agent('x', model={model}, tools=['mcp__*']).run_sync('go').exit)\n"
    code += "print({'mcp', 'mcp_types'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code]) == b"completed\nset()\n"


def test_a_rich_schema_does_not_cost_gemini_the_request(server, work, warnings):
    point = {"type": "object", "properties": {"x": {"type": "number"}}}
    either = {"anyOf": [{"$ref": "#/$defs/point"}, {"type": "null"}]}
    rich = {"properties": {"at": either}, "$defs": {"point": point}, "additionalProperties": False}
    broken = {"properties": {"at": {"$ref": "#/$defs/missing"}}}
    configure(work, m=Mock(pages=[[tool("rich", rich), tool("broken", broken)]]))
    reply = {"content": {"role": "model", "parts": [{"text": "Done."}]}, "finishReason": "STOP"}
    server.plays(Raw(json.dumps({"candidates": [reply]})))
    model = Model("gemini/scripted", base_url=server.url, window=100_000)
    agent = Agent("x", model=model, tools=["mcp__m"], permissions=Permissions(trust=True))
    assert agent.run_sync("go").output == "Done."
    (declared,) = server.requests[0]["tools"][0]["functionDeclarations"]
    inlined = declared["parametersJsonSchema"]["properties"]["at"]["anyOf"][0]
    assert inlined["properties"] == point["properties"]
    assert "$" not in json.dumps(declared) and "`broken` is left out" in warnings()[0]
