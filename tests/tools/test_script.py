"""Scripts of an agent folder as tools."""

import json
import re
from pathlib import Path

import pytest
from support.files import plant, snapshot
from support.scripted_model import Reply, bash, call, error, write

from seatrial import Agent, SeatrialError
from seatrial.folder.digest import folder_digest
from seatrial.folder.load import load_folder

pytestmark = pytest.mark.slow

HEAD = 'format = 1\nname = "a"\npurpose = "p"\n'
TOOL = """
[[script_tools]]
name = "act"
description = "Act."
path = "tools/act.sh"
input = { type = "object", properties = { do.type = "string", day.format = "date" } }
"""
# Runs the command that it is given, so that one script can behave in every way.
ACT = """R=$SEATRIAL_RESULT; eval "$(cut -d'"' -f4)"  # s3cret"""


def folder(path, toml=TOOL):
    return plant(path, {"agent.toml": HEAD + toml, "instructions.md": "x", "tools/act.sh": ACT})


def act(command):
    return call("act", do=command)


def run(server, path, *replies):
    server.plays(Reply(calls=[made for reply in replies for made in reply.calls]), "ok")
    return Agent.load(path, model=server.model).run_sync("go", apply=True)


def test_the_documented_tool_works(server, work, isolated, any_backend):
    page = (Path(__file__).parents[2] / "docs/agent-folder.md").read_text()
    toml, script = re.findall(r"```\w+\n(.*?)```", page.partition("## Script tools")[2], re.S)[:2]
    agent = plant(folder(isolated / "agent", toml), {"tools/count.py": f"print('{{}}')\n{script}"})
    plant(work, {"it's $(a) file": "one two three"})
    run(server, agent, call("count_words", file="it's $(a) file"))
    assert server.results == ['{"words":3}']
    (offered,) = server.requests[0]["tools"]
    assert offered["function"]["parameters"]["required"] == ["file"]


def test_each_failure_has_its_own_kind(server, work, isolated, any_backend):
    agent = folder(isolated / "agent", TOOL + 'read_only = true\noutput.type = "array"\n')
    plant(work, {"f": "kept"})
    cases = {
        "seq 9000; echo [] > $R; exit 3": "crash: the tool exited with 3. It printed:\n8201\n",
        "echo []": "invalid_payload: it wrote nothing",
        "echo [NaN] > $R": "invalid_payload: its result is not JSON",
        "echo 1 > $R": "invalid_payload: its result has the wrong shape",
        "mkdir $R": "artifact_error: its result is not a readable file",
        "seq 99999 > $R": "artifact_error: its result is larger",
        "echo x > f; echo [] > $R": "policy_violation: the tool is read-only, so its change to `f`",
        "seq 300000; grep -q kept f && echo [1] > $R": "[1]",
    }
    run(server, agent, *map(act, cases), call("act", do=1), call("act", day="soon"))
    starts = (*cases.values(), "Not run (schema)", "Not run (validate): invalid_request")
    assert [r[: len(s)] for r, s in zip(server.results, starts, strict=True)] == list(starts)
    assert (work / "f").read_text() == "kept"


def test_a_slow_tool_is_stopped(server, isolated, any_backend):
    run(server, folder(isolated / "agent", TOOL + "timeout = 0.1"), act("sleep 60"))
    assert server.results[0].startswith("timeout: the tool ran for over 0.1 s")


def test_the_model_can_neither_read_nor_change_a_script(server, work, isolated, each_backend):
    folder(work, 'tools = ["Bash", "Read", "Write"]\n' + TOOL)
    before = snapshot(work)
    copies = f"{isolated}/state/runs/*/work/*/tools/act.sh"
    run(
        server,
        work,
        call("Read", file_path="tools/act.sh"),
        write("tools/act.sh", "exit 1"),
        bash(f"cat tools/act.sh {copies}; mkdir tools; echo exit 1 | tee tools/act.sh"),
        act("echo 1 > $R"),
    )
    assert "s3cret" not in json.dumps(server.requests)
    assert (server.results[3], snapshot(work)) == ("1", before)


def test_a_tool_outlives_a_resume_and_its_work_is_checked(server, cli, work, isolated, any_backend):
    agent = folder(isolated / "agent", TOOL + '[[checks]]\nkind = "file_exists"\npath = "b"')
    server.plays(act("echo x > a; echo 1 > $R"), error(400))
    run_id = Agent.load(agent, model=server.model).run_sync("go").run_id
    tools = server.requests[0]["tools"]
    server.plays(act("cp a b; echo 2 > $R"), "ok")
    assert cli("runs", "resume", run_id).data["verified"]
    assert (server.results, server.requests[0]["tools"]) == (["1", "2"], tools)
    assert (work / "b").read_text() == "x\n"


def test_a_tool_that_cannot_start_costs_nothing(server, isolated, any_backend):
    agent = plant(folder(isolated / "agent", TOOL.replace(".sh", "")), {"tools/act": ACT})
    result = run(server, agent, act("true"))
    assert (result.exit, server.requests) == ("precondition_failed", [])
    assert "`tools/act` is not executable" in result.problem.message


@pytest.mark.parametrize(
    ("toml", "said"),
    [
        (TOOL.replace('"act"', '"Read"'), "another tool has"),
        (TOOL * 2, "another tool has"),
        (TOOL.replace('"act"', '"a b"'), "letters, digits"),
        (TOOL.replace("tools/act.sh", "instructions.md"), "must lie under `tools/`"),
        (TOOL.replace("act.sh", "gone.sh"), "does not exist"),
        (TOOL.replace("properties", "propertys"), "`script_tools[0].input`; the nearest"),
        (TOOL.replace('"object"', '"array"'), 'type = "object"'),
        (TOOL + "readonly = true", "`read_only`"),
    ],
)
def test_a_bad_declaration_is_refused(work, toml, said):
    with pytest.raises(SeatrialError, match=re.escape(said)):
        Agent.load(folder(work, toml))


@pytest.mark.parametrize(("toml", "digests"), [(TOOL, 2), ("", 1)])
def test_scripts_are_in_the_digest_only_if_some_are_declared(work, toml, digests):
    before = folder_digest(load_folder(folder(work, toml)), work)
    plant(work, {"tools/library.sh": "new"})
    assert len({before, folder_digest(load_folder(work), work)}) == digests
