import json

import pytest
from support.files import plant
from support.memory_entries import TEAM, agent, entry, heard, private_files, remember, team
from support.scripted_model import Reply, call

from seatrial import Model, Permissions
from seatrial.store.runs import find_run


def result_of(server, *calls, **options):
    server.plays(*calls, "Done.")
    agent(server, **options).run_sync("go", apply=True)
    return server.results[-1]


def test_a_saved_entry_reaches_the_next_run_of_that_agent_in_that_workspace(server, work, isolated):
    reasoned = remember(
        type="feedback", description="Tests: é # 1", why="Mocks lie.", how="Always."
    )
    assert result_of(server, reasoned) == "Saved `private/db`."
    (file,) = private_files()
    assert file.read_text().startswith("---\nformat: 1\ntype: feedback\n")
    assert (file.name, file.stat().st_mode & 0o777, list(work.iterdir())) == ("db.md", 0o600, [])
    first = server.requests[0]

    agent(server.plays("Done.")).run_sync("go")
    (second,) = server.requests
    assert "Tests: é # 1\nIt is on port 5433.\n\nWhy: Mocks lie.\n\nHow to apply:" in heard(second)
    assert (second["messages"][0], second["tools"]) == (first["messages"][0], first["tools"])

    agent(server).run_sync("go", workspace=plant(isolated / "other" / "work", {"a": ""}))
    assert heard(server.requests[-1]) == "go"


def test_an_entry_is_replaced_only_on_purpose_and_can_be_read_and_forgotten(server):
    moved = {"content": "It is on port 6000."}
    assert "Use the action `replace`" in result_of(server, remember(), remember(**moved))
    assert "5433" in private_files()[0].read_text()
    assert "6000" in result_of(server, remember(action="replace", **moved), remember(action="read"))
    assert result_of(server, remember(action="forget")) == "Forgot `private/db`."
    assert private_files() == []
    assert result_of(server, remember(action="forget")) == "There is no `private/db`."


def test_saving_again_after_a_crash_is_harmless(server):
    folder = find_run(agent(server.plays(remember(), "Done.")).run_sync("go").run_id)
    (file,), lines = private_files(), folder.journal.read_text().splitlines(keepends=True)
    before = file.read_bytes(), file.stat().st_ino
    begun = next(n for n, line in enumerate(lines) if '"call_started"' in line)
    folder.journal.write_text("".join(lines[: begun + 1]))
    assert agent(server.plays("Done.")).resume_sync(folder.id).exit == "completed"
    assert server.results == ["Saved `private/db`."]
    assert (private_files(), (file.read_bytes(), file.stat().st_ino)) == ([file], before)


def test_bad_entries_are_refused_with_the_reason(server, work):
    bad = [({"name": name}, "never a path") for name in ("../x", "/x", "a/b", "", "A", "a\n")]
    bad += [
        ({"type": "project"}, "project entries need `why`, `how`"),
        ({"type": "feedback", "why": "Because."}, "need `how`"),
        ({"type": None, "content": " "}, "need `type`, `content`"),
        ({"type": "user", "scope": "team"}, "always private"),
        ({"content": "é" * 2100}, "4,096 bytes"),
        ({"content": "a\n" * 200}, "200 lines"),
        ({"description": "a" * 201}, "200 characters"),
        ({"content": "Use ghp_" + "a1" * 18}, "holds a key"),
        ({"description": "Due tomorrow"}, '"tomorrow" will mean'),
    ]
    dates = ("by Thursday", "next week", "3 days ago", "in two weeks", "last\nFriday", "`a` today.")
    bad += [({"content": f"It ships {date}"}, "Give the date itself") for date in dates]
    result_of(server, Reply(calls=[remember(**fields).calls[0] for fields, _ in bad]))
    for (fields, reason), result in zip(bad, server.results, strict=True):
        assert result.startswith("Not run (validate)") and reason in result, fields
    assert (private_files(), list(work.iterdir())) == ([], [])


def test_dates_that_keep_their_meaning_are_saved(server):
    content = "Due Thursday 2026-03-05, never on Fridays, every Monday. See `git log yesterday`."
    assert result_of(server, remember(content=content)) == "Saved `private/db`."


def test_the_runs_key_reaches_no_file_however_it_is_spelt(server):
    key = "mine-0123456789abcdef"
    name, arguments = remember("b", content=key).calls[0]
    escaped = Reply(calls=[(name, arguments.replace("mine", "\\u006dine"))])
    model = Model("scripted", base_url=server.url, api_key=key)
    assert "holds a key" in result_of(server, remember("a", content=key), escaped, model=model)
    (file,) = private_files()
    assert file.read_text().endswith("---\n[key]\n")


def test_plan_mode_recalls_but_saves_nothing(server, work):
    team(work, plan=entry(body="KNOWN"))
    assert "Plan mode" in result_of(server, remember(), permissions=Permissions(mode="plan"))
    assert private_files() == [] and "KNOWN" in heard(server.requests[0])


def test_a_subagent_neither_remembers_nor_recalls(server, work):
    team(work, fact=entry(body="KNOWN"))
    server.plays(call("Delegate", agent="general-purpose", task="t"), remember(), "Ok.", "Done.")
    agent(server, "Delegate", "Read").run_sync("go")
    child = server.requests[2]
    assert [tool["function"]["name"] for tool in child["tools"]] == ["Read"]
    assert "KNOWN" not in json.dumps(child) and private_files() == []


@pytest.mark.parametrize("action", ["save", "forget"])
def test_no_mode_changes_a_team_entry_unasked(server, work, action):
    team(work, old=entry())
    change = remember("old" if action == "forget" else "new", scope="team", action=action)
    free = Permissions(mode="bypassPermissions", allow=("Remember",))
    assert "sensitive path" in result_of(server, change, permissions=free)
    assert [file.name for file in (work / TEAM).iterdir()] == ["old.md"]


def test_an_approved_team_entry_goes_through_the_stage(server, work, cli, any_backend):
    server.plays(remember(scope="team"), "Done.")
    parked = cli("do", "go", "--on-ask", "wait", *server.options).error
    assert "+It is on port 5433." in parked["question"]["diff"]
    assert cli("runs", "resume", parked["run_id"], "--approve").status == 9
    assert list(work.iterdir()) == []
    assert f"{TEAM}/db.md" in cli("runs", "apply", parked["run_id"]).data["changed"]
    assert (work / TEAM / "db.md").read_text().endswith("---\nIt is on port 5433.\n")
