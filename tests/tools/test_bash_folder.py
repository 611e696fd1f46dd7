"""The folder in which commands start."""

import json

import pytest
from support.files import plant
from support.project_settings import hooks, settings
from support.scripted_model import bash, error

from seatrial import Agent, Permissions

pytestmark = pytest.mark.slow


def agent(server, **permissions):
    return Agent("x", model=server.model, tools=["Bash"], permissions=Permissions(**permissions))


def test_a_bare_cd_lasts_across_a_resume_and_hooks_hear_of_it(server, work, isolated, each_backend):
    plant(work, {"a b/c/x": ""})
    settings(work, hooks=hooks(CwdChanged=f"cat >> {isolated}/log"))
    server.plays(bash("cd 'a b'"), bash("cd c && pwd"), bash("cd /usr"), bash("cd no"), error(400))
    run_id = agent(server, trust=True).run_sync("go").run_id
    server.plays(bash("pwd"), "Done.")
    agent(server).resume_sync(run_id)
    moved, once, outside, missing, last = server.results
    assert "start in `a b`" in moved and "inside the workspace" in outside and "Exit" in missing
    assert (once, last) == (f"{work}/a b/c", f"{work}/a b")
    event = json.loads((isolated / "log").read_text())
    assert event["new_cwd"] == event["cwd"] == event["old_cwd"] + "/a b"


def test_rules_follow_the_folder_and_one_that_is_gone_is_left(server, work, any_backend):
    plant(work, {"src/keep": "1", "tmp/x": ""})
    script = "cd src", "rm keep", "cd ../tmp", "rm -r ../tmp", "touch y", "pwd"
    server.plays(*map(bash, script), "Done.")
    result = agent(server, deny=["Edit(src/keep)"]).run_sync("go", apply=True)
    assert server.results[1].startswith("Not run (permission)") and "is gone" in server.results[4]
    assert (server.results[5], "y" in result.changed) == (str(work), False)


def test_a_write_in_a_sensitive_folder_is_asked_about(server, work, any_backend):
    plant(work, {".vscode/x": ""})
    server.plays(bash("cd .vscode"), bash("touch tasks.json"), "Done.")
    assert not agent(server).run_sync("go").changed
    assert server.results[1].startswith("Not run (permission)")
