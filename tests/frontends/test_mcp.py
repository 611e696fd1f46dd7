"""`mcp`, as the official client sees it."""

import asyncio
import json
import os
import shlex
import signal
import subprocess
import sys
from contextlib import asynccontextmanager

import pytest
from mcp import Client, MCPError, StdioServerParameters
from support.acp_editor import until
from support.agent_folders import SUPPORT, altered
from support.files import plant
from support.scripted_model import Raw, Reply, write
from support.workflows import FINAL, fields, flow, on, saved

from seatrial.commands.options import CallParameters, declarations
from seatrial.commands.servers.parameters import Mcp
from seatrial.commands.table import COMMANDS
from seatrial.core.problem import SeatrialError
from seatrial.frontends.mcp.hints import reworded
from seatrial.frontends.mcp.leave import Leave, is_open
from seatrial.frontends.mcp.table_tools import SERVED, TableTools
from seatrial.runtime.past.reading import read_run
from seatrial.store.runs import all_runs

slow = pytest.mark.slow
ERAS = pytest.mark.parametrize(
    ("mode", "revision"), [("legacy", "2025-11-25"), ("auto", "2026-07-28")]
)
EMAIL, SORTED = "Order A-1 is broken", {"label": "bug", "order": "A-1"}
ENDLESS = Raw("", content_type="text/event-stream", then=": waiting\n\n")
HELLO = {"protocolVersion": "2025-11-25", "capabilities": {}}
HELLO["clientInfo"] = {"name": "test", "version": "1"}


@asynccontextmanager
async def client_of(server, *options, mode="auto", cwd=None):
    arguments = ["-m", "seatrial", "mcp", *server.options, *options]
    env = dict(os.environ)
    started = StdioServerParameters(command=sys.executable, args=arguments, env=env, cwd=cwd)
    async with asyncio.timeout(120), Client(started, mode=mode) as client:
        yield client


def data(result):
    assert not result.is_error, result.content[0].text
    assert json.loads(result.content[0].text) == result.structured_content
    return result.structured_content["data"]


def error(result):
    assert result.is_error
    found = json.loads(result.content[0].text)["error"]
    assert found["code"] != "INTERNAL_ERROR", found
    return found


async def follow(client, hint):
    tool, _, arguments = hint.partition(" ")
    return await client.call_tool(tool, json.loads(arguments))


def lines(*messages):
    numbered = enumerate((("initialize", HELLO), *messages))
    sent = [{"jsonrpc": "2.0", "id": n, "method": m, "params": p} for n, (m, p) in numbered]
    sent.insert(1, {"jsonrpc": "2.0", "method": "notifications/initialized"})
    return "".join(f"{json.dumps(each)}\n" for each in sent).encode()


def leave(work, **options):
    return Leave(Mcp(workspace=str(work), **options), (work,))


@slow
@ERAS
def test_the_tools_are_listed_and_called(server, work, any_backend, mode, revision):
    plant(work / "support", SUPPORT)

    async def use():
        async with client_of(server, "--workspace", str(work), mode=mode, cwd="/") as client:
            assert client.protocol_version == revision
            tools = {tool.name: tool for tool in (await client.list_tools()).tools}
            assert tools["runs_list"].annotations.read_only_hint
            assert not tools["do"].annotations.read_only_hint

            server.plays(SORTED)
            call = {"agent": "support", "task": EMAIL}
            dry = await client.call_tool("run", call | {"dry_run": True})
            assert dry.structured_content["metadata"]["dry_run"] and not server.requests
            runs = await asyncio.gather(*(client.call_tool("run", call) for _ in range(3)))
            assert [(data(r)["output"], data(r)["verified"]) for r in runs] == [(SORTED, True)] * 3
            assert server.url not in runs[0].content[0].text

            first = await client.call_tool("runs_list", {"limit": 2, "fields": ["run_id"]})
            rest = await follow(client, first.structured_content["metadata"]["pagination"]["next"])
            assert data(first) + data(rest) == [{"run_id": run.id} for run in all_runs()]

            server.plays(write("a.txt", "x"), "Done.")
            waits = error(await client.call_tool("do", {"task": "write"}))
            assert (waits["exit_code"], (work / "a.txt").exists()) == (9, False)
            assert data(await follow(client, waits["hint"]))["changed"] == ["a.txt"]

            wrong = error(await client.call_tool("run", call | {"taks": 1}))
            shown = (await follow(client, wrong["hint"])).structured_content
            assert "`task`" in wrong["message"] and "max_turns" in shown["arguments"]["properties"]
            with pytest.raises(MCPError, match="there is no tool"):
                await client.call_tool("chat", {})

    asyncio.run(use())
    assert (work / "a.txt").read_text() == "x"


@slow
@pytest.mark.parametrize("options", [(), ("--compact",)])
def test_the_list_is_under_8_kb(cli, options):
    answer = cli("mcp", *options, stdin=lines(("tools/list", {}))).stdout.splitlines()[-1]
    assert json.loads(answer)["result"]["tools"] and len(answer.encode()) < 8000


@slow
@ERAS
def test_the_compact_mode_reaches_every_command(server, work, mode, revision):
    plant(work / "support", SUPPORT)

    async def use():
        async with client_of(server, "--compact", mode=mode) as client:
            tools = [tool.name for tool in (await client.list_tools()).tools]
            assert tools == ["describe", "read", "write", "schema"]
            listed = (await client.call_tool("describe")).structured_content["commands"]
            sensible = [each.tool_name for each in COMMANDS if not (each.needs or each.bare)]
            sensible.remove("batch")  # it requires an option that is closed to MCP callers
            sensible.remove("worker")
            assert [each["command"] for each in listed] == sensible
            for name in sensible:
                shown = await client.call_tool("schema", {"command": name, "output": True})
                assert "base_url" not in shown.structured_content["arguments"]["properties"]

            server.plays(SORTED)
            call = {"command": "run", "arguments": {"agent": "support", "task": EMAIL}}
            refused = error(await client.call_tool("read", call))
            assert not server.requests
            assert data(await follow(client, refused["hint"]))["output"] == SORTED
            await client.call_tool("write", call)

            prune = {"command": "runs_prune", "arguments": {"keep": 1}}
            unconfirmed = error(await client.call_tool("write", prune))
            assert len(all_runs()) == 2
            assert len(data(await follow(client, unconfirmed["hint"]))["deleted"]) == 1
            assert len(data(await client.call_tool("read", {"command": "runs_list"}))) == 1

    asyncio.run(use())


@slow
def test_the_operators_options_bind_every_call(cli, server, work, any_backend):
    plant(work.parent / "other", SUPPORT)
    plant(work, {"keep": ""})
    (work / "link").symlink_to(work.parent / "other")
    server.plays(write("a.txt", "x"), "Done.")
    looser = cli("do", "write", *server.options).error["run_id"]
    server.plays(write("a.txt", "x"), "Done.")
    foreign = cli("do", "write", *server.options, cwd=work.parent / "other").error["run_id"]
    options = ("--deny", "Edit(secret.txt)", "--ask", "Edit(b.txt)", "--max-usd", "0.5")

    async def use():
        async with client_of(server, *options, "--price", "1,1") as client:
            server.plays("Done.")
            for tool, arguments in [
                ("do", {"task": "x", "mode": "bypassPermissions"}),
                ("do", {"task": "x", "max_usd": 0.6}),
                ("run", {"agent": "../other", "task": "x"}),
                ("run", {"agent": "link", "task": "x"}),
                ("new", {"from": "support-email", "dir": os.environ["SEATRIAL_HOME"] + "/x"}),
                ("new", {"from": "support-email", "dir": ".claude/x"}),
                ("runs_resume", {"run_id": looser}),
                ("runs_apply", {"run_id": foreign}),
                ("runs_diff", {"run_id": foreign}),
            ]:
                assert error(await client.call_tool(tool, arguments))["exit_code"] == 4, arguments
            assert error(await client.call_tool("do", {"task": "\x1b"}))["exit_code"] == 2
            assert not server.requests
            assert [r["run_id"] for r in data(await client.call_tool("runs_list"))] == [looser]

            server.plays(write("secret.txt", "x"), write("b.txt", "x"), "Done.")
            call = {"task": "write", "apply": True, "on_ask": "wait"}
            asks = error(await client.call_tool("do", call))
            assert "denied" in server.results[0]
            assert asks["hint"].startswith("ask the user to run: seatrial runs resume")
            own = await client.call_tool("runs_resume", {"run_id": asks["run_id"], "approve": True})
            assert error(own)["code"] == "PERMISSION_DENIED"
            assert (
                data(
                    await client.call_tool(
                        "runs_resume", {"run_id": asks["run_id"], "reject": True}
                    )
                )["exit"]
                == "completed"
            )

            server.plays(Reply(calls=write("c.txt", "x").calls, usage=(600_000, 1)))
            assert error(await client.call_tool("do", call))["exit"] == "cost_limit"

    asyncio.run(use())
    assert sorted(path.name for path in work.iterdir()) == ["keep", "link"]


def test_what_grants_anything_is_closed_on_every_command():
    grants = {"trust", "mode", "allow", "allow_host", "workspace", "base_url", "api", "price"}
    grants |= {"fallback_model", "compare", "approve", "unprotect", "in_place", "max_axis"}
    grants |= {"user", "scripts", "accept", "registry", "git_base", "call"}
    met = set()
    for command in SERVED.values():
        keys = {each.key for each in declarations(command.parameters)}
        model = {"model"} if issubclass(command.parameters, CallParameters) else set()
        assert not [key for key in keys & (grants | model) if is_open(command, key)], command.name
        met |= keys
    assert grants <= met


@pytest.mark.parametrize("rules", [{"deny": ("Bash(rm *)",)}, {"ask": ("Bash",)}, {"mode": "plan"}])
@pytest.mark.parametrize("key", ["check", "advise"])
def test_a_callers_commands_meet_the_rules_for_bash(work, rules, key):
    values = {"task": "x", key: ["true && rm a"]}
    assert getattr(leave(work).admitted(SERVED["do"], values), key) == ("true && rm a",)
    with pytest.raises(SeatrialError, match="the rules do not let"):
        leave(work, **rules).admitted(SERVED["do"], values)


@pytest.mark.parametrize(
    ("name", "values", "rule"),
    [
        ("cli_audit", {"command": ["git"], "write": ["push origin"]}, "Bash(git push *)"),
        ("cli_audit", {"command": ["git"], "data": ["git push origin"]}, "Bash(git push *)"),
        ("cli_audit", {"command": ["git"], "seed": "data"}, "Read(data/a.csv)"),
        ("new", {"sentence": "x", "examples": "link.csv"}, "Read(data/**)"),
        ("do", {"task": "x", "image": ["data/a.csv"]}, "Read(data/**)"),
        ("new", {"from": "refunds", "dir": "data/b"}, "Edit(data/**)"),
        ("trial", {"agent": "a", "junit": "data/b.xml"}, "Edit(data/**)"),
    ],
)
@pytest.mark.parametrize("effect", ["deny", "ask"])
def test_what_a_caller_names_meets_the_rules(work, name, values, rule, effect):
    plant(work, {"data/a.csv": "x"})
    (work / "link.csv").symlink_to("data/a.csv")
    leave(work).admitted(SERVED[name], values)
    with pytest.raises(SeatrialError, match="the rules do not let"):
        leave(work, **{effect: (rule,)}).admitted(SERVED[name], values)


def test_citations_are_checked_from_the_workspace_and_not_from_above_it(work):
    assert leave(work).admitted(SERVED["cite_check"], {}).workspace == str(work)


@slow
def test_a_run_in_place_is_not_the_callers_to_fork(cli, server, work, any_backend):
    run_id = cli("do", "x", "--in-place", *server.plays("Done.").options).data["run_id"]
    with pytest.raises(SeatrialError, match="other rules"):
        leave(work).admitted(SERVED["runs_fork"], {"run_id": run_id, "task": "y"})


HUMAN = {"target": "end", "meta": {"actor": "human"}}


@pytest.mark.parametrize(
    "states",
    [
        {"rest": on(OK=HUMAN, PING="end")},
        {"rest": on(PING="later"), "later": on(**{"OK.*": HUMAN, "OK": HUMAN})},
        {"rest": on(PING="later"), "later": on(OK="end") | {"meta": {"interaction": {}}}},
    ],
)
def test_a_persons_event_needs_the_operators_leave(cli, work, states):
    file = saved(work, flow(states | {"end": FINAL}, actors={}))
    run = {"run_id": cli("workflow", "run", file, "{}").error["run_id"]}
    resume = SERVED["runs_resume"]
    leave(work).admitted(resume, run | {"event": "PING"})
    for reply, name in [
        ({"event": "OK"}, "OK"),
        ({"event": ' {"type": "OK"}'}, "OK"),
        ({"answer": "yes"}, "agent.userInput"),
    ]:
        with pytest.raises(SeatrialError, match="to a person"):
            leave(work, allow_event=("OTHER",)).admitted(resume, run | reply)
        for allowed in (name, "*"):
            leave(work, allow_event=(allowed,)).admitted(resume, run | reply)


@slow
def test_a_person_answers_at_a_shell_and_the_caller_gets_the_result(cli, server, work):
    file = saved(work, flow({"rest": on(OK=HUMAN), "end": FINAL}, actors={}))

    async def use():
        async with client_of(server, "--agent", str(file)) as client:
            waits = data(await client.call_tool("m", {}))
            run = {"run_id": waits["run_id"]}
            own = await client.call_tool("m", run | {"event": {"type": "OK"}})
            assert error(own)["code"] == "PERMISSION_DENIED"
            assert data(await client.call_tool("m", run))["exit"] == "waiting"
            lead, _, line = waits["problem"]["hint"].partition("seatrial ")
            assert lead == "ask the user to run: " and cli(*line.split()).status == 0
            assert data(await client.call_tool("m", run))["exit"] == "completed"

    asyncio.run(use())


@slow
def test_an_agents_server_starts_anywhere_and_prunes_only_its_own_runs(cli, work):
    file = saved(work, flow({"end": FINAL}, actors={}))
    (other := work.parent / "other").mkdir()
    ours = cli("workflow", "run", file, "{}", "--workspace", str(other)).data["run_id"]
    foreign = cli("workflow", "run", file, "{}").data["run_id"]
    prune = {"command": "runs_prune", "arguments": {"keep": 0, "yes": True}}
    sent = lines(("tools/call", {"name": "write", "arguments": prune}))
    env = os.environ | {"AI_AGENT": "client"}
    said = cli("mcp", "--compact", "--workspace", str(other), stdin=sent, env=env).stdout
    assert ours in said and [run.id for run in all_runs()] == [foreign]


@pytest.mark.parametrize(
    ("own", "operators", "asked", "cap"),
    [
        (1000, None, None, 5),
        (0.1, None, None, 0.1),
        (0.1, None, 0.2, None),
        (0.1, 20, None, 20),
        (1000, 2, 1, 1),
        (1000, 2, 3, None),
    ],
)
def test_neither_a_caller_nor_a_folder_raises_the_cost_cap(work, own, operators, asked, cap):
    plant(work / "a", altered("[output]", f"[limits]\nusd = {own}\n[output]"))
    admit, values = leave(work, max_usd=operators).admitted, {"agent": "a", "max_usd": asked}
    if cap is None:
        with pytest.raises(SeatrialError, match="at most"):
            admit(SERVED["run"], values)
    else:
        assert admit(SERVED["run"], values).max_usd == cap


@pytest.mark.parametrize(
    ("hint", "call"),
    [
        ("seatrial do --max-usd 2 -- '--a b'", 'do {"max_usd": 2.0, "task": "--a b"}'),
        ("seatrial run my-agent TASK", 'run {"agent": "my-agent", "task": "TASK"}'),
        ("seatrial runs show --help", 'schema {"command": "runs_show"}'),
        ("seatrial run a --trust", None),
        ("seatrial doctor", None),
        ("pip install x", None),
    ],
)
def test_a_hint_becomes_a_call_or_is_left_to_the_user(work, hint, call):
    tools = TableTools(leave(work), compact=False)
    assert reworded(hint, tools) == (call or f"ask the user to run: {hint}")


@slow
@ERAS
def test_an_agent_is_one_tool_with_progress_and_cancellation(server, work, mode, revision):
    plant(work / "support", SUPPORT)
    steps = []

    async def heard(progress, total, message):
        steps.append((progress, message))

    async def use():
        async with client_of(server, "--agent", "support", mode=mode) as client:
            (tool,) = (await client.list_tools()).tools
            output = tool.output_schema["properties"]["data"]["properties"]["output"]
            assert (tool.name, output["required"]) == ("support", ["label", "order"])

            server.plays(SORTED | {"order": "Z-9"}, SORTED)
            done = await client.call_tool("support", {"task": EMAIL}, progress_callback=heard)
            assert (data(done)["output"], data(done)["verified"]) == (SORTED, True)
            assert [number for number, _ in steps] == list(range(1, len(steps) + 1))
            assert any("the checks fail" in message for _, message in steps)
            for arguments in ({}, {"task": EMAIL, "agent": "."}, {"task": 1}):
                assert error(await client.call_tool("support", arguments))["exit_code"] == 2

            server.plays(ENDLESS)
            call = asyncio.create_task(client.call_tool("support", {"task": EMAIL}))
            await until(lambda: server.requests)
            call.cancel()
            await until(lambda: read_run(all_runs()[0]).status == "aborted")
            server.plays(SORTED)
            assert data(await client.call_tool("support", {"task": EMAIL}))["verified"]

    asyncio.run(use())


@slow
@ERAS
def test_a_waiting_workflow_is_a_success_and_a_second_call_resumes_it(
    cli, server, work, mode, revision
):
    done = FINAL | {"output": {"paid": True}}
    schemas = {"input": fields(order="string"), "events": {"PAY": fields(usd="number")}}
    states = {"review": on(PAY="paid", DROP="dropped"), "paid": done, "dropped": FINAL}
    document = json.dumps(flow(states, id="refund", schemas=schemas, actors={}))
    plant(work, {"flow.json": document, "twin.json": document})
    twin = cli("workflow", "run", "twin.json", "A-2", *server.options).error["run_id"]

    async def use():
        async with client_of(server, "--agent", "flow.json", mode=mode) as client:
            (tool,) = (await client.list_tools()).tools
            assert tool.input_schema["properties"]["input"] == schemas["input"]
            waits = data(await client.call_tool("refund", {"input": {"order": "A-1"}}))
            assert (waits["exit"], set(waits["waiting"]["events"])) == ("waiting", {"PAY", "DROP"})
            run = {"run_id": waits["run_id"]}
            unfit = await client.call_tool("refund", run | {"event": {"type": "PAY"}})
            assert "payload" in error(unfit)["message"]
            other = await client.call_tool("refund", {"run_id": twin, "event": {"type": "DROP"}})
            assert error(other)["code"] == "PERMISSION_DENIED"
            paid = data(
                await client.call_tool("refund", run | {"event": {"type": "PAY", "usd": 3}})
            )
            assert (paid["exit"], paid["output"]) == ("completed", {"paid": True})

            again = data(await client.call_tool("refund", {"input": {"order": "A-3"}}))
            assert data(await follow(client, again["problem"]["hint"]))["state"] == "dropped"

    asyncio.run(use())


@slow
@pytest.mark.parametrize("end", ["signal", "end of input"])
def test_a_server_that_is_stopped_ends_its_runs(server, work, end):
    plant(work / "support", SUPPORT)
    server.plays(ENDLESS)
    command = [sys.executable, "-m", "seatrial", "mcp", "--agent", "support", *server.options]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, **pipes) as process:
        process.stdin.write(lines(("tools/call", {"name": "support", "arguments": {"task": "x"}})))
        process.stdin.flush()
        asyncio.run(until(lambda: server.requests))
        process.send_signal(signal.SIGTERM) if end == "signal" else process.stdin.close()
        assert process.wait(60) == (143 if end == "signal" else 0)
        assert b"Traceback" not in process.stderr.read()
    assert [read_run(run).status for run in all_runs()] == ["aborted"]


@slow
def test_what_is_printed_meanwhile_misses_the_wire():
    child = shlex.quote("echo child; cat")
    program = f"""
import asyncio, os
from seatrial.frontends.wire import claimed

async def main():
    with claimed() as wire:
        print("ours")
        os.system("sh -c " + {child!r})
        async for line in wire:
            wire.send(line)

asyncio.run(main())
"""
    done = subprocess.run([sys.executable, "-c", program], input=b"{}\n", capture_output=True)
    assert (done.stdout, sorted(done.stderr.split())) == (b"{}\n", [b"child", b"ours"])


@slow
@pytest.mark.parametrize(("name", "package"), [("mcp", "'mcp"), ("acp", "agent-client-protocol")])
def test_a_missing_sdk_gives_its_install_command(cli, work, name, package):
    plant(work, {"site/sitecustomize.py": f"import sys; sys.modules[{name!r}] = None"})
    path = os.pathsep.join(filter(None, (str(work / "site"), os.environ.get("PYTHONPATH"))))
    found = cli(name, env=os.environ | {"PYTHONPATH": path}).error
    assert (found["code"], package in found["hint"]) == ("DEPENDENCY_MISSING", True)


@pytest.mark.parametrize(
    "line", ["mcp --mode nope", "mcp --workspace /", "acp --deny Bash(", "acp --max-usd -1"]
)
def test_a_wrong_option_ends_the_server_at_once(cli, line):
    assert cli(*line.split()).error["exit_code"] == 2
