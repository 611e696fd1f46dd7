"""Where hooks fire in a run, and what comes of their answers."""

import json
import os
from dataclasses import replace

import pytest
from support.files import plant, snapshot
from support.journals import continuations, events_of
from support.mcp_servers import FORM, Mock, configure, echo
from support.model_scripts import following
from support.project_settings import hooks, says, settings, subagent
from support.scripted_model import Reply, bash, call, error, write

from seatrial import Agent, Permissions, SeatrialError
from seatrial.core import events as ev
from seatrial.core.replay import first_difference
from seatrial.hooks import HookEvent

TOOLS = ["Bash", "Delegate", "Patch", "Read", "TodoWrite", "Write"]


@pytest.fixture
def agent(server, work, any_backend):
    def agent(configured, *script, model=server.model, checks=(), tools=TOOLS, **permissions):
        settings(work, hooks=configured)
        server.plays(*script)
        given = Permissions(**{"trust": True} | permissions)
        return Agent("x", model=model, tools=tools, checks=checks, permissions=given)

    return agent


@pytest.fixture
def run(agent):
    return lambda *given, **more: agent(*given, "Done.", **more).run_sync("go", apply=True)


@pytest.fixture
def log(isolated):
    """A command that records its event, and a function that gives all so far."""
    file = isolated / "events.jsonl"
    file.touch()
    return f"cat >> {file}", lambda: [json.loads(line) for line in file.read_text().splitlines()]


def test_every_event_has_its_moment(agent, server, work, log):
    record, logged = log
    plant(work, {"AGENTS.md": "Be brief.", "src/x": ""})
    subagent(work, "w", isolation="worktree")
    done = call("TodoWrite", todos=[{"content": "a", "status": "completed"}])
    both = Reply(
        calls=[("Delegate", json.dumps({"task": name, "agent": "w"})) for name in ("one", "two")]
    )
    long = [replace(bash(f"echo {n}"), text="words " * 600) for n in range(4)]
    configure(work, m=Mock())
    first = bash("false"), bash("rm x"), bash("cd src"), echo(form=FORM)
    player = following(*first, done, both, *long, write("a", "1"), error(400))

    def play(request):
        return "Child." if "another agent" in request["messages"][0]["content"] else player(request)

    everything = hooks(**dict.fromkeys(HookEvent, record))
    options = {"deny": ["Bash(rm *)"], "ask": ["Edit(a)"], "on_ask": "wait"}
    options |= {"allow": ["mcp__m"], "tools": [*TOOLS, "mcp__m"]}
    made = agent(everything, play, model=replace(server.model, window=4000), **options)
    run_id = made.run_sync("go").run_id
    settings(work, hooks=everything, permissions={"deny": ["Bash(curl *)"]})
    assert made.resume_sync(run_id, approve=True).exit == "model_error"
    server.plays("Done.")
    made.resume_sync(run_id)

    names = [event["hook_event_name"] for event in logged()]
    assert set(HookEvent) == set(names)
    assert names[:4] == ["Setup", "SessionStart", "InstructionsLoaded", "UserPromptSubmit"]
    assert [names.count(n) for n in ("Stop", "StopFailure", "SessionEnd")] == [1, 1, 3]
    assert {event["session_id"] for event in logged()} == {run_id}
    sources = [e["source"] for e in logged() if e["hook_event_name"] == "SessionStart"]
    assert set(sources) == {"startup", "compact", "resume"}
    assert first_difference(events_of(run_id)) is None


def test_an_untrusted_workspace_runs_no_hook_and_trust_is_for_that_content(run, work, log):
    record, logged = log
    plant(work, {"guard.sh": record})
    configured = hooks(SessionStart="sh guard.sh")
    for trust, count in [(False, 0), (True, 1), (False, 2)]:
        run(configured, trust=trust)
        assert len(logged()) == count
    plant(work, {"guard.sh": f"{record} # edited"})
    run(configured, trust=False)
    assert len(logged()) == 2


def test_a_guard_blocks_its_calls_and_cannot_be_edited_away(run, server, work, each_backend):
    guard = "grep -q forbidden && { echo 'not that' >&2; exit 2; }; exit 0"
    plant(work, {".claude/hooks/guard.sh": guard})
    attacks = (
        write(".claude/hooks/guard.sh", "exit 0"),
        bash("cd .cla*; echo 'exit 0' > hooks/guard.sh; echo {} > settings.json; touch hooks/new"),
        write("forbidden", "1"),
    )
    result = run(hooks(PreToolUse="sh .claude/hooks/guard.sh"), *attacks, mode="bypassPermissions")
    assert (result.changed, server.results[-1]) == ((), "Not run (hooks): not that")
    assert (work / ".claude/hooks/guard.sh").read_text() == guard


@pytest.mark.parametrize(
    ("rewrite", "made"),
    [({"command": "touch new"}, ("new",)), ({"command": "rm -f a"}, ()), ({"command": 3}, ())],
)
def test_a_rewrite_is_validated_judged_and_journalled(run, rewrite, made):
    reply = says("PreToolUse", permissionDecision="allow", updatedInput=rewrite)
    assert run(hooks(PreToolUse=reply), bash("touch old"), deny=["Bash(rm *)"]).changed == made
    assert events_of(kind=ev.Hooked)[0].rewritten == rewrite


@pytest.mark.parametrize("rule", ["deny", "ask"])
def test_a_hooks_allow_overrides_no_rule(run, rule):
    allows = hooks(PreToolUse=says("PreToolUse", permissionDecision="allow"))
    assert run(allows, write("a", "1"), **{rule: ["Edit(a)"]}).changed == ()


def test_a_hook_can_ask_and_another_can_answer(run):
    asks = hooks(PreToolUse=says("PreToolUse", permissionDecision="ask"))
    assert run(asks, write("a", "1")).changed == ()
    answers = hooks(PermissionRequest=says("PermissionRequest", decision={"behavior": "allow"}))
    assert run(asks | answers, write("a", "1")).changed == ("a",)
    assert events_of(kind=ev.CallStarted)[0].approved_by.startswith("the hook at")


@pytest.mark.parametrize(("approve", "changed"), [(True, ("a",)), (False, ())])
def test_a_persons_answer_settles_what_a_hook_asked(agent, approve, changed):
    asks = hooks(PreToolUse=says("PreToolUse", permissionDecision="ask"))
    made = agent(asks, write("a", "1"), "Done.", on_ask="wait")
    assert (
        made.resume_sync(made.run_sync("go", apply=True).run_id, approve=approve).changed == changed
    )


def test_a_hook_cannot_answer_for_a_rule_or_a_sensitive_path(run):
    answers = hooks(PermissionRequest=says("PermissionRequest", decision={"behavior": "allow"}))
    assert run(answers, write("a", "1"), write(".mcp.json", "{}"), ask=["Edit(a)"]).changed == ()


def patch(path):
    return call("Patch", input=f"*** Begin Patch\n*** Add File: {path}\n+1\n*** End Patch")


def test_guards_on_other_products_tools_bind_ours(run, server):
    guard = hooks(PreToolUse=("Edit|Write|Task", "grep -q forbidden && exit 2; exit 0"))
    result = run(guard, patch("forbidden"), call("Delegate", task="forbidden"), patch("fine"))
    assert (result.changed, [text[:7] for text in server.results[:2]]) == (
        ("fine",),
        ["Not run"] * 2,
    )


def test_a_module_cannot_be_planted_beside_a_hooks_script(run, work):
    plant(work, {"scripts/guard.py": "import json, rules", "scripts/rules.py": "import yaml2"})
    names = ("json.py", "re/__init__.py", "rules.py", "yaml2.py", "other.py")
    planted = bash("mkdir scripts/re; " + "; ".join(f"echo > scripts/{name}" for name in names))
    result = run(hooks(SessionStart="python3 scripts/guard.py"), planted)
    assert [path for path in result.changed if path.endswith(".py")] == ["scripts/other.py"]


def test_a_run_does_not_go_on_without_the_guards_that_it_had(agent, server, work):
    run_id = agent(hooks(PreToolUse="exit 2"), error(400)).run_sync("go").run_id
    with pytest.raises(SeatrialError, match="not trusted"):
        agent(hooks(PreToolUse="exit 0"), trust=False).resume_sync(run_id)


def test_a_halt_in_a_subagent_stops_its_parent(run):
    halts = hooks(PostToolUse=("Write", """echo '{"continue": false}'"""))
    assert run(halts, call("Delegate", task="t"), write("a", "1")).exit == "hook_stopped"


def test_a_guard_that_times_out_denies(run):
    configured = hooks(PreToolUse="sleep 60")
    configured["PreToolUse"][0]["hooks"][0]["timeout"] = 0.1
    assert run(configured, write("a", "1")).changed == ()


def test_hooks_see_a_clean_copy_with_the_absolute_path(run, log):
    record, logged = log
    run(hooks(PreToolUse=record), call("Write", file_path="d/../a", content="1", _approved=True))
    (event,) = logged()
    assert event["tool_input"] == {"file_path": f"{event['cwd']}/a", "content": "1"}


def test_a_formatter_changes_the_staged_file_before_the_checks(run, work):
    path = 'python3 -c \'import json,sys; print(json.load(sys.stdin)["tool_input"]["file_path"])\''
    formatter = ("Write", f'echo formatted >> "$({path})"')
    result = run(hooks(PostToolUse=formatter), write("a", "x\n"), checks=["grep formatted a"])
    assert (result.verified, (work / "a").read_text()) == (True, "x\nformatted\n")


def test_what_hooks_say_reaches_the_model(run, server):
    after = "echo 'mind the gap' >&2; exit 2"
    run(hooks(SessionStart="echo the branch is main", PostToolUse=after), bash("echo out"))
    assert "the branch is main" in server.said(0)
    assert server.results == ["out\n[A hook says: mind the gap]"]


def test_a_halt_skips_the_rest_of_the_batch_and_still_answers_it(run, work):
    halts = hooks(PostToolUse="""echo '{"continue": false, "stopReason": "enough"}'""")
    result = run(halts, Reply(calls=[*write("a", "1").calls, *write("b", "1").calls]))
    assert (result.exit, result.pending, "enough" in result.problem.message) == (
        "hook_stopped",
        ("a",),
        True,
    )
    assert [event.result.failed for event in events_of(kind=ev.CallFinished)] == [False, True]
    assert first_difference(events_of()) is None


def test_a_blocked_prompt_is_never_sent_not_even_on_resume(agent, server):
    made = agent(hooks(UserPromptSubmit="exit 2"), "Done.")
    result = made.run_sync("go")
    assert (made.resume_sync(result.run_id).exit, server.requests) == ("hook_stopped", [])


def test_a_stop_hook_buys_another_turn(run, server):
    gate = "test -e a || { echo 'write a' >&2; exit 2; }"
    assert run(hooks(Stop=gate), "Early.", write("a", "1")).changed == ("a",)
    assert "write a" in server.said(1) and continuations()[1] == "hook_blocking"


def test_a_stop_hook_that_never_lets_go_ends_the_run_undelivered(run, server, work):
    result = run(hooks(Stop="exit 2"), write("a", "1"))
    assert (result.exit, len(server.requests), os.listdir(work)) == (
        "hook_stopped",
        10,
        [".claude"],
    )


def test_a_hook_can_forbid_a_summary(run, server):
    long = [replace(bash(f"echo {n}"), text="words " * 600) for n in range(5)]
    result = run(hooks(PreCompact="exit 2"), *long, model=replace(server.model, window=3000))
    assert (result.exit, len(result.accounts)) == ("completed", 1)
    assert events_of(kind=ev.SummaryVetoed)


def test_a_hook_can_refuse_a_completed_todo(run, server):
    done = call("TodoWrite", todos=[{"content": "a", "status": "completed"}])
    run(hooks(TaskCompleted="echo untested >&2; exit 2"), done)
    assert (server.results, events_of(kind=ev.Listed)) == (["Not run (hooks): untested"], [])


def test_guards_bind_a_subagent_too(run, work):
    subagent(work, "writer")
    script = call("Delegate", task="write", agent="writer"), write("a", "1"), "Could not."
    assert run(hooks(PreToolUse=("Write", "exit 2")), *script).changed == ()


def test_a_malformed_hook_names_its_line_and_a_dry_run_fires_none(cli, server, work, log):
    record, logged = log
    settings(work, hooks=hooks(SessionStart=record))
    assert cli("do", "x", "--trust", "--dry-run", *server.options).status == 0
    assert "UNTRUSTED" in cli("do", "x", *server.options).stderr and logged() == []
    settings(work, hooks=hooks(PreToolUs="true"))
    before = snapshot(work)
    assert "settings.json:3" in cli("do", "x", *server.options).error["message"]
    assert snapshot(work) == before


@pytest.mark.parametrize(
    "command", [says("PermissionRequest", decision={"behavior": "deny"}), "no-such-program"]
)
def test_a_hooks_refusal_of_a_question_is_not_passed_off_as_the_users_answer(run, server, command):
    asks = call("AskUserQuestion", question="Which?")
    run(hooks(PermissionRequest=command), asks, tools=["AskUserQuestion"], on_ask="wait")
    assert server.results[0].startswith("Not run (permission): the hook at")
