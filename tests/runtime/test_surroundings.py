"""A run does the same in any process, from any folder, over warm caches and with any ids."""

import json
import os
import py_compile

import pytest
from support.files import BUGGY, FIXED, plant, snapshot
from support.model_scripts import answer
from support.project_settings import settings, subagent
from support.scripted_model import Reply, bash, call, error, write

from seatrial import Agent, SeatrialError, Workflow
from seatrial.store.runs import all_runs

NAMES = ("pear", "fig", "plum", "lime", "date")


def test_requests_are_the_same_bytes_in_every_process(cli, server, work, any_backend):
    for name in NAMES:
        subagent(plant(work, {f"{name}.txt": "old\n"}), name)
    settings(work, sandbox={"filesystem": {"denyWrite": [f"./{name}" for name in NAMES]}})
    edits = "; ".join(f"touch {name}; echo bad >> {name}.txt" for name in NAMES)
    calls = bash(edits), call("Grep", pattern="bad"), call("Write", **dict.fromkeys(NAMES, 1))
    options = "--advise", "grep -Hn bad *.txt | sed 's/:/: /2'; echo checked", "--check", "false"
    sent = []
    for seed in "12":
        server.plays(Reply(calls=[reply.calls[0] for reply in calls]), "Done.")
        cli("do", "go", *options, *server.options, env=os.environ | {"PYTHONHASHSEED": seed})
        sent.append(json.dumps(server.requests, indent=1).splitlines())
    assert len(server.requests) == 3 and sent[0] == sent[1]


def test_a_run_given_relative_paths_resumes_from_another_folder(cli, server, work, any_backend):
    toml = 'format = 1\nname = "a"\npurpose = "p"\ntools = ["Write"]\n'
    toml += '[[checks]]\nkind = "command"\nrun = "test -e a -a -e b"\n'
    plant(work / "agent", {"agent.toml": toml, "instructions.md": "x"})
    plant(work, {"project/kept": "", "other/project/kept": ""})
    server.plays(write("a", "1"), error(400))
    run_id = cli("run", "agent", "go", "--workspace", "project", *server.options).error["run_id"]
    server.plays(write("b", "2"), "Done.")
    assert cli("runs", "resume", run_id, cwd=work / "other").data["verified"]
    assert sorted(os.listdir(work / "project")) == ["a", "b", "kept"]
    assert os.listdir(work / "other/project") == ["kept"]


def test_compiled_code_never_stands_in_for_an_edited_source(server, work, any_backend):
    """The edits keep the size and the time, which is all that Python's cache looks at."""
    source = plant(work, {"calc.py": FIXED}) / "calc.py"
    os.utime(source, (1e9, 1e9))
    py_compile.compile(source)
    before = snapshot(work)
    check = "python -c 'import calc; assert calc.add(2, 3) == 5'"
    edit = f"python -c 'import calc'; printf '{BUGGY['calc.py']}' > calc.py"
    server.plays(bash(f"{edit}; touch -d @1000000000 calc.py"), "Done.")
    result = Agent("x", model=server.model, tools=["Bash"], checks=[check]).run_sync("go")
    assert (result.verified, result.pending, snapshot(work)) == (False, ("calc.py",), before)


def test_a_calls_id_is_never_a_path(server, isolated, any_backend):
    ids = ["../escaped", "../../../../escaped", f"{isolated}/escaped"]
    calls = [(id, *bash("seq 20000").calls[0]) for id in ids]
    calls += [(f"{id}-too", *call("Delegate", task="t").calls[0]) for id in ids]
    server.plays(answer("openai-chat", calls=calls), "Done.")
    Agent("x", model=server.model, tools=["Bash", "Read", "Delegate"]).run_sync("go")
    assert ["Shortened" in text for text in server.results] == [True] * 3 + [False] * 3
    assert "escaped" not in "".join(server.results) and len(all_runs()) == 4
    assert list(isolated.rglob("*escaped*")) == []


@pytest.mark.parametrize("workspace", ["loop", "~no-such-user/work"])
def test_a_workspace_that_leads_nowhere_is_the_callers_error(server, work, workspace):
    (work / "loop").symlink_to("loop")
    with pytest.raises(SeatrialError, match=workspace):
        Agent("x", model=server.model, tools=["Read"]).run_sync("go", workspace=workspace)
    manifest = 'format = 1\nname = "a"\npurpose = "p"\ntools = ["Read"]'
    plant(work / "a", {"agent.toml": manifest, "instructions.md": "x"})
    invoke = {"src": "a", "input": "go", "onDone": {"target": "end"}, "onError": {"target": "end"}}
    states = {"work": {"invoke": invoke}, "end": {"type": "final"}}
    document = {"id": "w", "initial": "work", "actors": {"a": {"agent": "a"}}, "states": states}
    with pytest.raises(SeatrialError, match=workspace):
        Workflow(document, model=server.model).run_sync(workspace=workspace)
