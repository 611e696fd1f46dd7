import json
import re
from pathlib import Path

from support.files import plant
from support.memory_entries import TEAM, agent, entry, private_files, remember, team


def test_entries_are_listed_shown_and_forgotten_by_agent_and_scope(server, work, cli):
    agent(server.plays(remember(), "Done.")).run_sync("go")
    team(work, db=entry(days=3))
    own = ("--agent", "library")
    assert [e["scope"] for e in cli("memory", "list").data] == ["team"]
    listed = cli("memory", "list", *own, "--format", "text").stdout.splitlines()
    assert listed[0].startswith("private/db") and "3 days ago" in listed[1]
    assert cli("memory", "show", "db", *own).error["hint"].endswith("--scope private")
    assert "port 5433" in cli("memory", "show", "private/db", *own, "--format", "text").stdout

    guess = cli("memory", "forget", "db", *own, "--yes").error["hint"]
    assert guess.endswith("--scope private --dry-run")
    forget = ("memory", "forget", "db", *own, "--scope", "private")
    assert cli(*forget).error["hint"].endswith("--yes") and private_files()
    assert cli(*forget, "--yes").data["scope"] == "private"
    assert private_files() == [] and (work / TEAM / "db.md").exists()


def test_a_name_is_never_a_path(work, cli):
    plant(work, {".seatrial/kept.md": entry(), f"{TEAM}/a.md": entry()})
    assert cli("memory", "forget", "../kept", "--yes").error["code"] == "INVALID_ARGUMENT"
    assert cli("memory", "forget", "kept", "--yes").data == {"name": "kept", "deleted": False}
    assert (work / ".seatrial/kept.md").exists()


def test_edited_files_load_and_each_broken_one_is_named_once_with_its_line(work, cli):
    manual = (Path(__file__).parents[2] / "docs" / "memory.md").read_text()
    edited = "\ufeff---\r\nname: Other\r\ntype: project\r\ndescription: Fix: #4\r\n---\r\nA\r\n"
    team(work, edited=edited, documented=re.search(r"```markdown\n(.*?)```", manual, re.DOTALL)[1])
    broken = {
        "bare:1": "Only text.",
        "kind:2": entry(type="idea"),
        "personal:2": entry(type="user"),
        "newer:2": "---\nformat: 2\n---\n",
        "indent:4": "---\ntype: project\ntags:\n a: b: c\n---\n",
        "date:4": "---\ntype: project\ndescription: d\nsaved: soon\n---\n",
        "bytes:6": entry().encode().replace(b"fact", b"\xff"),
        "Bad Name:1": entry(),
    }
    team(work, **{place.partition(":")[0]: text for place, text in broken.items()})
    outcome = cli("memory", "list")
    found = {e["name"]: e["description"] for e in outcome.data}
    assert (sorted(found), found["edited"]) == (["documented", "edited"], "Fix: #4")
    warnings = [json.loads(line)["diagnostic"]["message"] for line in outcome.stderr.splitlines()]
    places = ("{}:{}".format(*re.search(r"([^/]+)\.md:(\d+)`", w).groups()) for w in warnings)
    assert sorted(places) == sorted(broken)
    assert cli("memory", "forget", "bare", "--yes").status == 0
    assert not (work / TEAM / "bare.md").exists()


def test_a_run_warns_once_of_a_broken_file_and_goes_on(server, work, caplog):
    team(work, bad="text")
    server.plays(remember("bad", scope="team", action="read"), "Done.")
    assert agent(server).run_sync("go").exit == "completed"
    assert caplog.text.count("bad.md:1") == 1
