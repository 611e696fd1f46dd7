"""What a folder may declare besides: modules, spending, an approved plan, and subagents."""

import json
import os
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from support.agent_folders import COMPILER, HEIGHT, MANIFEST, STACK, SUPPORT, altered, stack
from support.files import plant
from support.journals import events_of
from support.model_scripts import following
from support.scripted_model import Reply, call

from seatrial import Agent, Permissions, Price, SeatrialError
from seatrial.core.replay import first_difference
from seatrial.folder.digest import folder_digest
from seatrial.folder.load import load_folder
from seatrial.folder.save import write_folder
from seatrial.runtime.subagents.own import OwnSubagent
from seatrial.store.answers import answers_folder

pytestmark = pytest.mark.slow

SPENDING = STACK | {
    "agent.toml": MANIFEST + "spends = { sim = 10 }\n[limits.axes]\nsim = 15\n",
    "checks/height.py": HEIGHT + 'json.dump({"sim": 4}, open(os.environ["SEATRIAL_SPENT"], "w"))',
}
TEAM = STACK | {
    "agent.toml": 'tools = ["Delegate"]\n'
    + MANIFEST
    + '[[subagents]]\npath = "agents/box"\nsaves = "boxes"\ncache = true\n'
    + "[limits.axes]\nsim = 100\n",
    "checks/compile.py": COMPILER
    + 'open("boxes/tea-chest.json"); open(sys.path[0] + "/../agents/box/checks/box.py")',
    "agents/box/checks/box.py": "import json, sys\n"
    + 'assert json.load(open(sys.argv[1]))["output"]["kg"] < 9',
    "agents/box/instructions.md": "Weigh it.",
    "agents/box/agent.toml": """format = 1
name = "box"
purpose = "Weigh a box"
limits.axes.sim = 50
output = { type = "object", required = ["kg"], properties.kg.type = "number" }
checks = [{ kind = "script", path = "checks/box.py", spends = { sim = 1 } }]
""",
}


def headed(line, files=STACK):
    return files | {"agent.toml": f"{line}\n{files['agent.toml']}"}


@pytest.fixture
def agent(isolated, server, any_backend):
    def agent(files, *script, **more):
        plant(isolated / "agent", files)
        model = replace(server.plays(*script).model, price=Price(1, 10))
        return Agent.load(isolated / "agent", model=model, **more)

    return agent


def test_a_required_module_comes_from_our_python_though_another_is_on_the_path(
    agent, monkeypatch, isolated, each_backend
):
    plant(isolated / "bin", {"python3": "#!/bin/sh\nexit 3\n"})
    (isolated / "bin/python3").chmod(0o755)
    monkeypatch.setenv("PATH", f"{isolated / 'bin'}:{os.defpath}")
    files = STACK | {"checks/compile.py": "import msgspec\n" + COMPILER}
    assert agent(headed('requires.msgspec = "msgspec"', files), stack(1)).run_sync("go").verified


def test_a_missing_module_costs_no_call_and_names_the_command(agent, server, work):
    plant(work, {"absent_one.py": ""})
    result = agent(headed('requires.absent_one = "seatrial[mcp]"'), stack(1)).run_sync("go")
    assert (result.exit, server.requests) == ("precondition_failed", [])
    assert result.problem.hint.startswith(f"{sys.executable} -m pip install 'mcp")
    theirs = agent(headed('requires.absent_one = "some-package"'), stack(1)).run_sync("go").problem
    assert (theirs.hint, "pip install some-package" in theirs.details) == (None, True)


@pytest.mark.parametrize("package", ["seatrial", "Seatrial[acp,mcp]>=0.1", "seatrial[unknown]"])
def test_no_command_asks_an_index_for_seatrial(agent, package):
    problem = agent(headed(f'requires.absent_one = "{package}"'), stack(1)).run_sync("go").problem
    _, found, packages = (problem.hint or problem.details).partition("pip install")
    assert found and "seatrial" not in packages.lower()


def test_a_script_can_say_that_the_workspace_is_unfit(agent, server):
    manifest = 'format = 1\nname = "a"\npurpose = "p"\ntools = ["Write"]\n'
    manifest += 'checks = [{ kind = "script", path = "checks/db.sh" }]'
    files = STACK | {"agent.toml": manifest, "checks/db.sh": "echo there is no database; exit 78"}
    result = agent(files, "Done.").run_sync("go")
    assert (result.exit, server.requests) == ("precondition_failed", [])
    assert result.problem.message.endswith("cannot run: there is no database")


def test_a_check_settles_what_it_spent_and_is_refused_what_cannot_fit(agent, work):
    result = agent(SPENDING, stack(3), stack(4), stack(1)).run_sync("go")
    assert (result.exit, result.spent, list(work.iterdir())) == ("cost_limit", {"sim": 8}, [])
    assert result.problem.message == "the work needs 10 `sim`, and 7 of 15 are left"
    assert first_difference(events_of(result.run_id)) is None


def test_a_run_that_used_an_axis_up_says_how_to_go_on(isolated, server, cli, any_backend):
    folder = str(plant(isolated / "agent", SPENDING))
    server.plays(stack(1))
    assert (
        "`sim`" in cli("run", folder, "go", "--max-axis", "sm=9", *server.options).error["message"]
    )
    stopped = cli("run", folder, "go", "--max-axis", "sim=9", *server.options)
    command = stopped.error["details"].split("`")[1].split()
    assert (stopped.status, command[-2:], len(command)) == (7, ["--max-axis", "sim=18"], 6)
    assert (cli(*command[1:]).data["spent"], len(server.requests)) == ({"sim": 4}, 1)


def test_a_tool_that_reports_nothing_pays_its_estimate_and_the_model_hears_a_refusal(agent, server):
    tool = """limits.axes.sim = 15
[[script_tools]]
name = "probe"
description = "Probe."
path = "tools/probe.sh"
input.type = "object"
spends.sim = 10
[output]"""
    files = altered("[output]", tool, files=SUPPORT)
    files["tools/probe.sh"] = "echo 1 > $SEATRIAL_RESULT; echo '{\"sim\": -5}' > $SEATRIAL_SPENT"
    answer = {"label": "bug", "order": None}
    result = agent(files, call("probe"), call("probe"), answer).run_sync("go")
    assert (result.exit, result.spent, server.results[0]) == ("completed", {"sim": 10}, "1")
    assert "5 of 15 are left" in server.results[1]


def test_the_plan_parks_with_its_price_and_the_command_line_takes_it_up(
    isolated, server, cli, work, any_backend
):
    plant(isolated / "agent", headed("approve_plan = true", SPENDING))
    server.plays("One box.", stack(1))
    parked = cli("run", str(isolated / "agent"), "go", *server.options)
    estimate = parked.error["question"]["estimate"]
    assert (parked.status, list(work.iterdir()), estimate["axes"]) == (9, [], {"sim": 10})
    assert 0 < estimate["usd"][0] < estimate["usd"][1]
    done = cli(*parked.error["hint"].split()[1:]).data
    assert (done["verified"], done["changed"]) == (True, ["out/tops.json"])


def test_no_mode_skips_the_approval_and_nothing_is_delegated_before_it(agent, server, work):
    script = call("Delegate", agent="box", task="tea chest"), "One box."
    bypassing = Permissions(mode="bypassPermissions")
    planner = agent(headed("approve_plan = true", TEAM), *script, permissions=bypassing)
    parked = planner.run_sync("go")
    assert (parked.exit, len(server.requests)) == ("waiting", 2)
    assert "Plan mode allows only reading" in server.results[0]
    assert parked.question.estimate.lines()[-1] == "Caps: $5, 40 turns, 100 sim"
    assert planner.resume_sync(parked.run_id, approve=False).exit == "aborted"
    assert list(work.iterdir()) == []


def test_a_plan_edited_after_its_approval_is_not_compiled(agent, server, work):
    def editing(request):
        Path(parked.question.path).write_text("Ten boxes.")
        return stack(1)

    planner = agent(headed("approve_plan = true"), "One box.", editing)
    parked = planner.run_sync("go")
    again = planner.resume_sync(parked.run_id, approve=True)
    assert (again.exit, again.question.text, list(work.iterdir())) == ("waiting", "Ten boxes.", [])
    assert first_difference(events_of(again.run_id)) is None


def test_a_subagents_answer_is_checked_saved_and_cached(agent, server, work, isolated):
    def run(task, files=TEAM):
        weights = iter([{"kg": 99}, {"kg": 2}])
        parent = following(call("Delegate", agent="box", task=task), stack(1))

        def play(request):
            return next(weights) if "Weigh it" in str(request["messages"][0]) else parent(request)

        result = agent(files, play).run_sync("go")
        assert result.verified
        return result, len(server.requests) - result.turns

    first, calls = run("tea chest")
    assert (calls, first.spent) == (2, {"sim": 2})
    assert server.results == ['{"kg":2}\n[Saved as `boxes/tea-chest.json`.]']
    saved = work / "boxes/tea-chest.json"
    assert json.loads(saved.read_text()) == {"task": "tea chest", "output": {"kg": 2}}
    saved.unlink()
    assert (run(" tea  chest")[1], json.loads(saved.read_text())["output"]) == (0, {"kg": 2})
    [entry] = (isolated / "state/answers").iterdir()
    entry.write_text(entry.read_text().replace('"kg": 2', '"kg": 99'))
    assert run("tea chest")[1] == run("TEA chest")[1] == 2
    assert run("tea chest", altered("< 9", "< 8", "agents/box/checks/box.py", TEAM))[1] == 2


def test_a_refused_answer_is_neither_saved_nor_cached_and_a_task_is_no_path(
    agent, server, work, isolated
):
    tasks = "tea chest", "../../x", "anvil"
    calls = [("Delegate", json.dumps({"agent": "box", "task": task})) for task in tasks]
    parent = following(Reply(calls=calls), stack(1))

    def play(request):
        task = request["messages"][1]["content"]
        return {"kg": 99 if task == "anvil" else 1} if task in tasks else parent(request)

    result = agent(TEAM, play).run_sync("go")
    assert "ended as `stalled`" in server.results[2]
    assert [path[:8] for path in result.changed] == ["boxes/te", "boxes/x-", "out/tops"]
    assert len(list((isolated / "state/answers").iterdir())) == 2


def test_two_tasks_do_not_share_a_file(work):
    own = OwnSubagent(load_folder(plant(work, TEAM)).manifest.subagents[0], work)
    tasks = "a b", "a-b", "a - b", "a/b", "-a b", "é", "è", "x" * 70, "x" * 71
    assert len({path for task in tasks for path in own.files(task, {})}) == len(tasks)


def test_a_model_cannot_forge_a_saved_answer(work):
    manifest = 'format = 1\nname = "a"\npurpose = "p"\ntools = ["Delegate", "Write"]\n'
    manifest += 'subagents = [{ path = "agents/box", saves = "boxes" }]'
    with pytest.raises(SeatrialError, match="`saves` cannot have `Write`"):
        load_folder(plant(work, TEAM | {"agent.toml": manifest}))


def test_what_a_subagent_lacks_is_found_before_any_call(agent, server, work):
    needy = altered("limits", 'requires.absent_one = "x"\nlimits', "agents/box/agent.toml", TEAM)
    assert agent(needy, stack(1)).run_sync("go").problem.code == "DEPENDENCY_MISSING"
    plant(work, {"boxes": "a file"})
    assert "a file lies on the way" in agent(TEAM, stack(1)).run_sync("go").problem.message
    assert server.requests == []


def test_a_subagents_broken_check_ends_the_parent(agent, server):
    broken = "import os; open(os.environ['SEATRIAL_RESULT'], 'w').write('?')"
    script = call("Delegate", agent="box", task="tea chest"), {"kg": 1}, stack(1)
    result = agent(TEAM | {"agents/box/checks/box.py": broken}, *script).run_sync("go")
    assert (result.exit, len(server.requests)) == ("authorless_failure", 2)
    assert result.problem.message.startswith("the subagent `box` cannot work: the check")
    assert first_difference(events_of(result.run_id)) is None


def test_prune_takes_the_answers_that_lie_unused(cli, work):
    own = OwnSubagent(load_folder(plant(work, TEAM)).manifest.subagents[0], work)
    for task in ("used", "unused"):
        own.remember(task, "m", {"kg": 1})
    for entry in answers_folder().iterdir():
        os.utime(entry, (0, 0))
    assert own.recall("used", "m")
    assert cli("runs", "prune", "--dry-run").data["actions"] == ["delete 1 cached answer"]
    assert "and 1 cached answer would be deleted" in cli("runs", "prune").error["message"]
    assert cli("runs", "prune", "--keep", "0", "--yes").data["answers"] == 1
    assert (own.recall("used", "m")["output"], own.recall("unused", "m")) == ({"kg": 1}, None)
    assert cli("runs", "prune", "--older-than", "0", "--yes").data["answers"] == 1


@pytest.mark.parametrize("cap", ["nan", "inf", "0", "-1", ""])
def test_an_axis_cannot_be_uncapped(isolated, server, cli, cap):
    folder = str(plant(isolated / "agent", SPENDING))
    assert cli("run", folder, "go", "--max-axis", f"sim={cap}", *server.options).status == 2


def test_a_fork_needs_its_own_approval_and_both_runs_replay_and_undo(
    isolated, server, cli, work, any_backend
):
    def approved(*command):
        parked = cli(*command)
        assert parked.status == 9
        return cli(*parked.error["hint"].split()[1:]).data["run_id"]

    folder = plant(isolated / "agent", headed("approve_plan = true", TEAM))
    server.plays("A box.", call("Delegate", agent="box", task="tea chest"), {"kg": 1}, stack(1))
    first = approved("run", str(folder), "go", *server.options)
    server.plays("A higher box.", stack(2))
    second = approved("runs", "fork", first, "higher")
    assert (work / "out/tops.json").read_text() == '{"b0": 2}'
    for run_id in (second, first):
        assert cli("runs", "replay", run_id).status == cli("runs", "undo", run_id).status == 0
    assert list(work.iterdir()) == []


def test_saving_keeps_the_keys_and_the_digest_covers_a_subagent(work):
    plant(work, headed('approve_plan = true\nrequires.yaml = "pyyaml>=6"', TEAM))
    before = folder_digest(folder := load_folder(work), work)
    write_folder(folder, work)
    assert load_folder(work) == folder
    plant(work, {"agents/box/instructions.md": "Guess."})
    assert folder_digest(folder, work) != before


@pytest.mark.parametrize(
    ("file", "old", "new", "said"),
    [
        ("agent.toml", '["Delegate"]', "[]", "needs `Delegate`"),
        (
            "agents/box/agent.toml",
            "checks = [",
            'checks = [{ kind = "pattern", regex = "a", path = "a.txt" }, ',
            "cannot read files",
        ),
        ("agent.toml", "agents/box", "checks", "right under `agents/`"),
        ("agent.toml", '"boxes"\ncache', '"/boxes"\ncache', "must be relative"),
        ("agents/box/agent.toml", "limits", 'tools = ["Write"]\nlimits', "cannot have `Write`"),
        ("agents/box/agent.toml", "limits", 'tools = ["Read"]\nlimits', "cannot read files"),
        ("agents/box/agent.toml", "output =", "# output =", "needs `output`"),
    ],
)
def test_a_subagent_that_cannot_work_is_refused_at_load(work, file, old, new, said):
    plant(work, altered(old, new, file, TEAM))
    with pytest.raises(SeatrialError, match=said):
        load_folder(work)
