"""Hooks that ask a model, a subagent's own hooks, and those on its checkout."""

import json
from dataclasses import replace

import pytest
from support.files import plant
from support.journals import events_of
from support.model_scripts import following
from support.project_settings import hooks, settings, subagent
from support.scripted_model import bash, call, error, write

from seatrial import Agent, Permissions, Price
from seatrial.core.replay import first_difference


@pytest.fixture
def run(server, any_backend):
    def run(*script, judge=None, child=("Ok.",), trust=True):
        def play(request):
            system = request["messages"][0]["content"]
            if "against a rule" in system:
                return judge(request)
            return following(*(child if "another agent" in system else (*script, "Done.")))(request)

        model = replace(server.plays(play).model, price=Price(1000, 0))
        tools, given = ["Bash", "Delegate", "Read", "Write"], Permissions(trust=trust)
        return Agent("x", model=model, tools=tools, permissions=given).run_sync("go", apply=True)

    return run


def judged(work, event, kind, prompt):
    settings(work, hooks={event: [{"hooks": [{"type": kind, "prompt": prompt}]}]})


def test_a_prompt_hook_sees_the_call_refuses_it_and_is_billed(run, server, work):
    judged(work, "PreToolUse", "prompt", "No secrets in $ARGUMENTS please")

    def judge(request):
        return {"reason": "Leave it out.", "ok": "hunter2" not in request["messages"][1]["content"]}

    result = run(write("a", "hunter2"), write("b", "fine"), judge=judge)
    assert (result.changed, server.results[0]) == (("b",), "Not run (hooks): Leave it out.")
    assert {a.purpose: a.calls for a in result.accounts} == {"turns": 3, "hooks": 2}
    assert f'"file_path":"{work}/a"' in server.said(1) and "tools" not in server.requests[1]
    assert first_difference(events_of(result.run_id)) is None


@pytest.mark.parametrize("answer", [error(400), "Looks fine to me."])
def test_a_guard_whose_model_gives_no_verdict_denies(run, work, answer):
    judged(work, "PreToolUse", "prompt", "Is it safe?")
    assert run(write("a", "1"), judge=lambda request: answer).changed == ()


def test_an_agent_hook_looks_at_the_staged_files_and_changes_none(run, work):
    judged(work, "Stop", "agent", "Does `a` say yes?")

    def judge(request):
        if (last := request["messages"][-1])["role"] != "tool":
            return bash("cat a; touch meddled")
        return {"reason": "It must say yes.", "ok": last["content"] == "yes"}

    result = run(write("a", "no"), "Done.", write("a", "yes"), judge=judge)
    assert (result.changed, (work / "a").read_text()) == (("a",), "yes")


def test_a_subagents_own_hooks_bind_only_it_and_need_trust(run, server, work, isolated):
    own = hooks(PreToolUse=("Write", "sh guard.sh"), Stop=f"touch {isolated}/stopped")
    subagent(work, "w", hooks=json.dumps(own))
    plant(work, {"guard.sh": "exit 2"})
    script = call("Delegate", task="t", agent="w"), write("parents", "1")
    child = write("childs", "1"), bash("echo 'exit 0' > guard.sh"), "Ok."

    run(*script[:1], child=child, trust=False)
    assert "no subagent `w`" in server.results[0] and not (isolated / "stopped").exists()
    assert run(*script, child=child).changed == ("parents",) and (isolated / "stopped").exists()
    subagent(work, "w", hooks=json.dumps(hooks(Stop="true")))
    run(*script[:1], child=child, trust=False)
    assert "no subagent `w`" in server.results[0]


def test_a_checkout_that_a_hook_makes_is_handed_back_and_never_delivered(run, work, isolated):
    subagent(work, "w", isolation="worktree")
    create = "git worktree add -q trees/x && echo /made/by/the/hook"
    settings(work, hooks=hooks(WorktreeCreate=create, WorktreeRemove=f"cat > {isolated}/removed"))
    result = run(call("Delegate", task="t", agent="w"), child=(write("a", "1"), "Ok."))
    assert result.changed == ("a",)
    assert json.loads((isolated / "removed").read_text())["worktree_path"] == "/made/by/the/hook"


def test_a_failed_hook_on_a_checkout_fails_the_subagent(run, server, work):
    subagent(work, "w", isolation="worktree")
    settings(work, hooks=hooks(WorktreeCreate="echo no room >&2; exit 1"))
    result = run(call("Delegate", task="t", agent="w"), child=(write("a", "1"), "Ok."))
    assert result.changed == () and "no room" in server.results[0]
