"""A guard that answers badly, late or against another never lets a call through."""

import pytest
from support.project_settings import hooks, says, settings
from support.scripted_model import bash, write

from seatrial import Agent, Permissions

ASKS = says("PreToolUse", permissionDecision="ask")


@pytest.fixture
def run(server, work, any_backend):
    def run(configured, *script):
        settings(work, hooks=configured)
        given = Permissions(trust=True)
        agent = Agent("x", model=server.model, tools=["Bash", "Write"], permissions=given)
        server.plays(*script, "Done.")
        return agent.run_sync("go", apply=True)

    return run


@pytest.mark.parametrize("decision", ["Deny", "block", False])
def test_a_misspelt_decision_denies(run, server, decision):
    guard = hooks(PreToolUse=says("PreToolUse", permissionDecision=decision))
    assert run(guard, write("a", "1")).changed == ()
    assert "A reply looks like" in server.results[0]


@pytest.mark.parametrize("veto", ["deny", "exit 2", "another hook"])
def test_a_veto_runs_neither_the_call_nor_its_rewrite(run, server, veto):
    decision = "deny" if veto == "deny" else "allow"
    reply = says("PreToolUse", permissionDecision=decision, updatedInput={"command": "touch new"})
    guards = hooks(PreToolUse=reply + "; exit 2" * (veto == "exit 2"))
    guards["PreToolUse"] += hooks(PreToolUse="exit 2")["PreToolUse"] * (veto == "another hook")
    assert run(guards, bash("touch old")).changed == ()
    assert server.results[0].startswith("Not run (hooks)")


def test_an_approval_from_a_hook_that_times_out_does_not_count(run):
    allows = says("PermissionRequest", decision={"behavior": "allow"})
    guards = hooks(PreToolUse=ASKS, PermissionRequest=f"{allows}; sleep 60")
    guards["PermissionRequest"][0]["hooks"][0]["timeout"] = 0.2
    assert run(guards, write("a", "1")).changed == ()
