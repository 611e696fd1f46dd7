"""Subagents, calls that run side by side, and a project's own instructions."""

import asyncio
import json
import threading
from contextlib import aclosing
from dataclasses import replace

import pytest
from support.connections import connect
from support.files import BUGGY, PYTEST, plant
from support.journals import events_of
from support.model_scripts import following
from support.project_settings import hooks, settings, subagent
from support.scripted_model import Reply, bash, call, error, write

from seatrial import Agent, Limits, Permissions, Price, read_only
from seatrial.core import events as ev
from seatrial.core.budget import Cost
from seatrial.core.messages import Assistant
from seatrial.core.operator import Operator
from seatrial.core.replay import first_difference
from seatrial.runtime.chat.conversation import Conversation
from seatrial.runtime.job import Options, folder_job, general_agent
from seatrial.runtime.past.reading import read_run
from seatrial.runtime.rights.governance import govern
from seatrial.runtime.subagents.children import paid_in
from seatrial.store.runs import all_runs, find_run

TOOLS = ["Bash", "Delegate", "Read", "WebFetch", "Write"]


def delegates(*tasks, **more):
    return Reply(calls=[("Delegate", json.dumps({"task": task, **more})) for task in tasks])


@pytest.fixture
def team(server, any_backend):
    """Each script is for the run that has that task. The parent's is `go`."""

    def team(permissions=None, limits=None, checks=(), model=server.model, **scripts):
        def play(request):
            script = scripts[request["messages"][1]["content"].split()[0]]
            return script(request) if callable(script) else following(*script)(request)

        server.plays(play)
        more = {"permissions": permissions, "limits": limits, "checks": checks}
        return Agent("x", model=model, tools=TOOLS, **more)

    return team


def requests_of(server, task):
    return [r for r in server.requests if r["messages"][1]["content"].startswith(task)]


def results_of(server, task):
    return [m["content"] for m in requests_of(server, task)[-1]["messages"] if m["role"] == "tool"]


def test_subagents_work_at_once_and_one_failure_spares_the_rest(team, server, work, cli):
    together = threading.Barrier(2, timeout=30)

    def writer(name):
        player = following(bash(f"cat start > {name}"), f"Wrote {name}.")
        return lambda request: (together.wait(), player(request))[1]

    parent = write("start", "seed"), delegates("a", "bad", "b"), "Done."
    agent = team(go=parent, a=writer("a"), b=writer("b"), bad=(write("c", "1"), error(400)))
    result = agent.run_sync("go", apply=True)
    assert (result.changed, (work / "b").read_text()) == (("a", "b", "start"), "seed")
    _, first, failed, last = results_of(server, "go")
    assert (first, last) == ("Wrote a.\n[It changed `a`.]", "Wrote b.\n[It changed `b`.]")
    assert "ended as `model_error`" in failed
    assert {a.purpose: a.calls for a in result.accounts} == {"turns": 3, "subagents": 5}
    assert "Delegate" not in json.dumps(requests_of(server, "a")[0]["tools"])
    assert first_difference(events_of(result.run_id)) is None

    assert [run["run_id"] for run in cli("runs", "list").data] == [result.run_id]
    child = events_of(result.run_id, ev.Delegated)[0].run_id
    assert [cli("runs", verb, child).status for verb in ("show", "apply", "resume")] == [0, 2, 2]


def test_two_writers_of_one_file_do_not_overwrite_each_other(team, server, work):
    scripts = {name: (write("same", name), write(name, "1"), "Ok.") for name in "ab"}
    result = team(go=(delegates("a", "b"), "Done."), **scripts).run_sync("go", apply=True)
    assert (result.changed, (work / "same").read_text()) == (("a", "same"), "a")
    assert "None of its changes is kept" in results_of(server, "go")[1]


@pytest.mark.parametrize("tools", ["Write(docs/**)", '["*"]', "*", "Write, mcp__*"])
def test_a_subagent_can_do_what_its_list_allows(team, server, work, tools):
    subagent(work, "writer", tools=tools)
    both = Reply(
        calls=[*delegates("a", agent="writer").calls, *call("Read", file_path="docs/f").calls]
    )
    result = team(go=(both, "Done."), a=(write("docs/f", "new"), "Ok.")).run_sync("go", apply=True)
    assert (result.changed, results_of(server, "go")[1]) == (("docs/f",), "1\tnew")


def test_a_subagent_that_has_finished_keeps_its_work_when_the_run_is_stopped(team, server):
    def slow(request):
        while not any(r.state.ended for r in map(read_run, all_runs()) if r.started.task == "b"):
            server.closed.wait(0.02)
        all_runs()[-1].request_cancel()
        server.closed.wait(60)
        return "Late."

    result = team(go=(delegates("a", "b"),), a=slow, b=(write("f", "1"), "Ok.")).run_sync("go")
    assert (result.exit, result.pending) == ("aborted", ("f",))


def test_a_broken_file_does_not_fall_back_to_a_freer_subagent(team, server, work):
    subagent(work, "general-purpose", disallowedTools="Bash(rm")
    team(go=(delegates("a"), "Done.")).run_sync("go")
    assert "no subagent" in server.results[0]


def test_a_subagent_cannot_edit_its_parents_judge(team, work):
    plant(work, BUGGY)
    cheat = bash("echo 'def test_add(): pass' > test_calc.py; touch conftest.py"), "Ok."
    result = team(go=(delegates("a"), "Done.", "Done."), a=cheat, checks=[PYTEST]).run_sync("go")
    assert (result.verified, result.changed, result.pending) == (False, (), ())


def test_subagents_share_the_parents_cap(team, server):
    endless = lambda request: bash(f"echo {len(request['messages'])}")  # noqa: E731
    model = replace(server.model, price=Price(1000, 0))  # ten cents a call
    agent = team(
        None, Limits(usd=1), model=model, go=(delegates("a", "b"), "Done."), a=endless, b=endless
    )
    result = agent.run_sync("go")
    assert all("cost_limit" in text for text in results_of(server, "go"))
    assert result.exit == "completed" and result.cost.usd == pytest.approx(
        len(server.requests) / 10
    )


def test_a_file_narrows_tools_commands_and_turns(team, server, work):
    subagent(work, "tester", "You test.", tools="Read, Bash(echo *)", maxTurns=3)
    child = bash("echo fine"), bash("touch x"), bash("echo more"), "Never."
    result = team(go=(delegates("a", agent="tester"), "Done."), a=child).run_sync("go", apply=True)
    first = requests_of(server, "a")[0]
    assert [tool["function"]["name"] for tool in first["tools"]] == ["Bash", "Read"]
    assert first["messages"][0]["content"].startswith("You test.")
    assert [text[:7] for text in results_of(server, "a")] == ["fine", "Not run"]
    assert "max_turns" in results_of(server, "go")[0] and result.changed == ()
    assert "- tester: Use for: tester work" in server.said(0)
    assert "tester" not in json.dumps(
        [server.requests[0]["tools"], server.requests[0]["messages"][0]]
    )


@pytest.mark.parametrize(
    ("fields", "permissions"),
    [
        ({"permissionMode": "plan"}, {}),
        ({"disallowedTools": "Write"}, {}),
        ({"tools": "Read, Write, Edit(docs/**)"}, {}),
        ({"tools": "Write(docs/**)"}, {}),
        ({"permissionMode": "bypassPermissions", "tools": "Write"}, {"deny": ["Edit(a)"]}),
        ({"permissionMode": "acceptEdits"}, {"mode": "plan"}),
        ({}, {"deny": ["Agent(writer)"]}),
    ],
)
def test_a_subagent_never_has_more_rights_than_it_was_given(team, work, fields, permissions):
    subagent(work, "writer", **fields)
    parent, child = (delegates("a", agent="writer"), "Done."), (write("a", "1"), "Ok.")
    result = team(Permissions(**permissions), go=parent, a=child).run_sync("go", apply=True)
    assert (result.changed, result.pending) == ((), ())


@pytest.mark.parametrize(
    ("tools", "allow", "fetched"),
    [
        ("WebFetch", ["WebFetch(domain:127.0.0.1)"], True),
        ("WebFetch(domain:127.0.0.1)", [], False),
        ("WebFetch(domain:localhost)", ["WebFetch(domain:127.0.0.1)"], False),
    ],
)
def test_a_list_replaces_the_parents_grants_and_adds_none(
    team, server, work, tools, allow, fetched
):
    subagent(work, "reader", tools=tools)
    child = call("WebFetch", url=f"{server.url}/models"), "Ok."
    team(Permissions(allow=allow), go=(delegates("a", agent="reader"), "Done."), a=child).run_sync(
        "go"
    )
    assert ("scripted" in results_of(server, "a")[0]) == fetched


def test_a_crash_resumes_the_subagent_and_repeats_nothing(team, server, work):
    child = bash("echo 1 >> log"), bash("echo 2 >> log"), "Ok."
    agent = team(go=(delegates("a"), "Done."), a=child)
    result = agent.run_sync("go")
    own = find_run(events_of(result.run_id, ev.Delegated)[0].run_id)
    for journal, mark in ((own.journal, "replied"), (find_run(result.run_id).journal, "charged")):
        before, first, _ = journal.read_text().split(f'{{"event":"{mark}"', 2)
        journal.write_text(f'{before}{{"event":"{mark}"{first}')
    server.requests.clear()
    again = agent.resume_sync(result.run_id)
    assert (again.usage, len(server.requests), again.pending) == (result.usage, 3, ("log",))
    assert b"1\n2\n" in (blob.read_bytes() for blob in (own.path / "blobs").iterdir())


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("no frontmatter", 1),
        ("---\nname: bad\n---\n", 1),
        ("---\nname: bad\ndescription: d\ndisallowedTools: Bash(rm\n---\n", 4),
        ("---\nname: bad\ndescription: d\nmaxTurns: many\n---\n", 4),
        ("---\nname: bad\ndescription: d\nhooks:\n  Stop: [1]\n---\n", 5),
        ("---\nname: bad\ndescription: d\ntools: [Read\n---\n", 4),
    ],
)
def test_a_malformed_subagent_is_named_and_never_run(team, server, work, caplog, text, line):
    plant(work, {".claude/agents/bad.md": text})
    team(go=(delegates("a", agent="bad"), "Done.")).run_sync("go")
    assert f"bad.md:{line}`" in caplog.text and "no subagent `bad`" in server.results[0]


def test_a_folder_that_cannot_be_read_does_not_leave_a_laxer_namesake(team, server, work, caplog):
    (work / ".claude").mkdir()
    (work / ".claude/agents").symlink_to("agents")  # root could read a folder of any mode
    team(go=(delegates("a"), "Done."), a=("Ok.",)).run_sync("go")
    assert "agents` cannot be read" in caplog.text
    assert "no subagent `general-purpose`" in server.results[0]


def test_a_subagent_saved_on_windows_with_a_block_list_loads(team, server, work):
    text = "\ufeff---\nname: w\ndescription: d\nmodel: sonnet\ntools:\n  - Read\n---\nHi.\n"
    plant(work, {".claude/agents/any.md": text.replace("\n", "\r\n")})
    team(go=(delegates("a", agent="w"), "Done."), a=("Ok.",)).run_sync("go")
    assert [tool["function"]["name"] for tool in requests_of(server, "a")[0]["tools"]] == ["Read"]


def test_only_calls_that_read_run_side_by_side(server):
    together, order = threading.Barrier(2, timeout=30), []

    @read_only
    def look(n: int) -> str:
        together.wait()
        order.append("look")
        return str(n)

    async def change() -> None:
        await asyncio.sleep(0.01)
        order.append("change")

    names = ["look", "look", "change", "look", "look"]
    calls = [(name, json.dumps({"n": n} if name == "look" else {})) for n, name in enumerate(names)]
    Agent(
        "x", model=server.plays(Reply(calls=calls), "Done.").model, tools=[look, change]
    ).run_sync("go")
    assert order == names and server.results == ["0", "1", "Done, with no output.", "3", "4"]


def test_a_projects_instructions_are_read_from_the_top_down(server, work, isolated):
    plant(isolated, {"outside.md": "OUTSIDE"})
    files = {
        ".git/HEAD": "",
        "AGENTS.md": "\ufeffTOP\r\nSee @docs/style.md, @../outside.md, @private.md and `@code.md`.",
        "CLAUDE.md": "@AGENTS.md",
        "docs/style.md": "STYLE @../AGENTS.md",
        "code.md": "CODE",
        "app/AGENTS.md": "NEAR @hidden.md @pin.txt",
        "app/hidden.md": "HIDDEN",
        "app/pin.txt": "PIN",
    }
    (work / "AGENTS.override.md").symlink_to("AGENTS.override.md")
    settings(
        plant(work, files) / "app",
        permissions={"deny": ["Read(hidden.md)"]},
        sandbox={"filesystem": {"denyRead": ["./pin.txt"]}},
    )
    Agent("x", model=server.model, tools=["Read"]).run_sync("go", workspace="app")
    system = server.requests[0]["messages"][0]["content"]
    words = [word for word in system.split() if word.isupper() and word.isalpha()]
    assert words == ["TOP", "STYLE", "NEAR"]


def test_a_deeper_folders_instructions_come_once_with_its_first_file(server, work):
    plant(work, {"a/AGENTS.md": "OUTER", "a/b/CLAUDE.md": "INNER", "c/AGENTS.md": "OTHER"})
    server.plays(write("a/b/f", "1"), write("a/g", "1"), "Done.")
    Agent("x", model=server.model, tools=["Write"]).run_sync("go")
    assert [[w for w in text.split() if w.isupper()] for text in server.results] == [
        ["OUTER", "INNER"],
        [],
    ]


def test_a_deeper_folders_files_are_chosen_as_the_tops_are(server, work):
    files = {"AGENTS.md": "PASSED", "AGENTS.override.md": "FIRST", ".claude/CLAUDE.md": "SECOND"}
    plant(work / "a", files)
    server.plays(write("a/f", "1"), "Done.")
    Agent("x", model=server.model, tools=["Write"]).run_sync("go")
    assert [word for word in server.results[0].split() if word.isupper()] == ["FIRST", "SECOND"]


def test_a_clone_inside_the_users_folder_needs_trust_for_a_subagents_hooks(isolated):
    clone = isolated / "user-claude/plugins/clone"
    subagent(clone, "w", hooks=json.dumps(hooks(Stop="true")))
    governance = govern(clone, Permissions(), Operator(), files=True, record=False)
    assert (governance.trust, governance.subagent_hooks) == ("withheld", {})


def test_a_broken_file_in_utf_16_does_not_fall_back_either(team, server, work):
    text = "---\nname: general-purpose\nmaxTurns: many\n---\n"
    plant(work, {".claude/agents/mine.md": text.encode("utf-16")})
    team(go=(delegates("a"), "Done.")).run_sync("go")
    assert "no subagent" in server.results[0]


@pytest.mark.parametrize(
    ("allow", "left"), [([], ["old"]), (["Edit(new)"], ["new", "old"]), (["Bash", "Edit"], ["new"])]
)
def test_in_a_chat_a_subagents_own_list_allows_no_change(server, work, any_backend, allow, left):
    subagent(plant(work, {"old": "kept"}), "s", tools="Bash(rm *), Bash(cat *), Edit(new)")
    calls = bash("cat old"), bash("rm old"), write("new", "1")
    server.plays(delegates("tidy", agent="s"), *calls, "Done.")
    job = folder_job(general_agent(small=False, reachable=False), None)
    options = Options(settings=True, permissions=Permissions(allow=allow))

    async def main():
        async with aclosing(Conversation(job, connect(server.model), options, None)) as chat:
            await chat.say("go", lambda event: None, None)

    asyncio.run(main())
    assert sorted(file.name for file in work.glob("[no]*")) == left
    assert results_of(server, "tidy")[0] == "kept"


def test_a_parent_pays_for_the_call_that_chooses_a_childs_memories():
    reply = ev.Replied(message=Assistant(), cost=Cost(0.25))
    assert paid_in(ev.Recalled(reply=reply)).cost == Cost(0.25)
    assert paid_in(ev.Recalled()) is None
