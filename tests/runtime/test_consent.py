"""Rules, modes and approvals, by their effect on a whole run."""

import json
import os
import pty
import shlex
import subprocess
import sys

import pytest
from support.files import plant, snapshot
from support.journals import events_of
from support.project_settings import settings
from support.scripted_model import Reply, bash, call, write

from seatrial import Agent, Permissions, SeatrialError
from seatrial.core import events as ev
from seatrial.core.replay import first_difference
from seatrial.store.runs import find_run

TOOLS = ["Bash", "Grep", "Read", "Write"]


@pytest.fixture
def do(cli, server, any_backend):
    return lambda *more: cli("do", "the task", "--apply", *more, *server.options)


@pytest.fixture
def run(server, any_backend):
    def run(*script, **permissions):
        agent = Agent("x", model=server.model, tools=TOOLS, permissions=Permissions(**permissions))
        server.plays(*script, "Done.")
        return agent.run_sync("go", apply=True)

    return run


def test_each_decision_is_recorded_with_its_step_and_rule(run, work):
    settings(work, permissions={"deny": ["Bash(touch *)"]})
    run(bash("ls"), bash("echo a && touch x"), write("b", "1"), allow=["Bash(ls *)"])
    first, last = (event.decision for event in events_of(kind=ev.CallStarted))
    denied = events_of(kind=ev.CallFinished)[1].decision
    assert [(d.step, d.rule) for d in (first, denied, last)] == [
        ("2b", "Bash(ls *)"),
        ("1d", "Bash(touch *)"),
        ("2c", None),
    ]
    assert denied.source.endswith(".claude/settings.json:4")
    assert sorted(os.listdir(work)) == [".claude", "b"]
    assert first_difference(events_of()) is None


@pytest.mark.parametrize("mode", ["default", "acceptEdits", "dontAsk", "bypassPermissions"])
@pytest.mark.parametrize("rule", [{"deny": ["Edit(a)"]}, {"ask": ["Edit(a)"]}], ids=["deny", "ask"])
def test_no_mode_gets_past_a_rule_or_a_sensitive_path(run, work, mode, rule):
    indirect = "python3 -c \"open('a', 'w'); open('.mcp' + '.json', 'w')\""
    script = write("a", "1"), write(".claude/settings.json", "{}"), bash(indirect), write("b", "1")
    assert run(*script, mode=mode, allow=["Edit", "Bash"], **rule).changed == ("b",)


def test_a_file_that_may_not_be_read_is_nowhere_to_be_had(run, server, work):
    plant(work, {"vault/pin": "4711"})
    sneak = bash("cat v*/p*; git log -p; grep -r 47 .")
    reads = call("Read", file_path="vault/pin"), call("Grep", pattern="47"), sneak
    assert run(*reads, deny=["Read(vault/**)"]).changed == ()
    assert "4711" not in json.dumps(server.requests) and (work / "vault/pin").exists()


def test_a_wholly_denied_tool_is_not_offered_and_denials_escalate(run, server):
    run(*(bash(f"echo {n}") for n in range(3)), deny=["Bash"])
    assert "Bash" not in json.dumps(server.requests[0]["tools"])
    assert ["keep being refused" in text for text in server.results] == [False, False, True]


def test_a_call_waits_and_its_approval_is_for_that_call_alone(do, cli, server, work):
    server.plays(Reply(calls=[*write("a", "1").calls, *write("b", "2").calls]), "Done.")
    error = do("--ask", "Edit", "--on-ask", "wait").error
    assert (error["exit_code"], error["question"]["input"]["file_path"]) == (9, "a")
    assert "+1" in error["question"]["diff"]
    assert cli("runs", "resume", error["run_id"]).error["question"] == error["question"]

    approve = shlex.split(error["hint"])[1:]
    error = cli(*approve).error
    assert cli(*approve).error["code"] == "CONFLICT"
    assert (error["question"]["input"]["file_path"], os.listdir(work)) == ("b", [])
    assert cli("runs", "apply", error["run_id"]).error["code"] == "MISSING_ARGUMENT"
    data = cli("runs", "resume", error["run_id"], "--reject", "--answer", "a is enough").data
    assert (data["changed"], len(server.requests)) == (["a"], 2)
    assert "refused this call: a is enough" in server.results[1]
    assert events_of(kind=ev.CallStarted)[0].approved_by.startswith("the user")
    assert cli("runs", "replay", data["run_id"]).status == 0
    assert cli("runs", "resume", data["run_id"], "--approve").error["exit_code"] == 2


def test_an_approval_does_not_cover_arguments_that_changed_since(do, cli, server, work):
    server.plays(bash("touch harmless"), "Done.")
    run_id = do("--ask", "Bash", "--on-ask", "wait").error["run_id"]
    journal = find_run(run_id).journal
    journal.write_text(journal.read_text().replace("touch harmless", "touch harmful"))
    error = cli("runs", "resume", run_id, "--approve").error
    assert (error["question"]["input"], os.listdir(work)) == ({"command": "touch harmful"}, [])


def test_a_rule_added_while_a_call_waits_outranks_its_approval(do, cli, server, work):
    server.plays(bash("touch a"), "Done.")
    run_id = do("--ask", "Bash", "--on-ask", "wait").error["run_id"]
    settings(work, permissions={"deny": ["Bash(touch *)"]})
    assert cli("runs", "resume", run_id, "--approve").data["changed"] == []


def test_an_approved_change_to_a_sensitive_path_is_delivered(server, work):
    agent = Agent("x", model=server.model, tools=["Write"], permissions=Permissions(on_ask="wait"))
    server.plays(write(".mcp.json", "{}"), write("b", "1"), "Done.")
    result = agent.run_sync("go", apply=True)
    assert (result.exit, result.question.decision.step) == ("waiting", "1g")
    assert agent.resume_sync(result.run_id, approve=True).changed == (".mcp.json", "b")


def test_an_approved_command_may_change_only_the_guarded_paths_that_it_names(server, any_backend):
    rules = Permissions(ask=["Bash(sh *)", "Edit(*.cfg)"], on_ask="wait")
    agent = Agent("x", model=server.model, tools=TOOLS, permissions=rules)
    server.plays(write("s", "touch b.cfg .mcp.json"), bash("sh s > a.cfg"), "Done.")
    result = agent.resume_sync(agent.run_sync("go", apply=True).run_id, approve=True)
    assert result.changed == ("a.cfg", "s")


def test_a_repositorys_restrictions_bind_in_each_of_its_folders(server, work):
    settings(
        plant(work, {".git/HEAD": "", "pkg/vault": "4711"}), permissions={"deny": ["Read(vault)"]}
    )
    server.plays(call("Read", file_path="vault"), "Done.")
    Agent("x", model=server.model, tools=["Read"]).run_sync("go", workspace="pkg")
    assert "4711" not in json.dumps(server.requests)


def test_a_command_that_could_reach_outside_is_not_repeated_after_a_crash(run, work, isolated):
    (isolated / "out").mkdir()
    settings(work, sandbox={"filesystem": {"allowWrite": [f"{isolated}/out"]}})
    run(bash("true"), write("a", "1"), trust=True)
    assert [event.contained for event in events_of(kind=ev.CallStarted)] == [False, True]


def test_a_question_parks_the_run_and_its_answer_is_the_result(do, cli, server):
    server.plays(call("AskUserQuestion", question="Which colour?", options=["red"]), "Done.")
    error = do("--on-ask", "wait").error
    assert error["message"] == "the model asks: Which colour?"
    assert cli("runs", "resume", error["run_id"], "--answer", "green").status == 0
    assert server.results == ["The user answers: green"]
    server.plays("Done.")
    do()
    assert "AskUserQuestion" not in json.dumps(server.requests)


def test_a_projects_grants_wait_for_trust_and_its_restrictions_do_not(do, server, work):
    rules = {"allow": ["WebFetch(domain:127.0.0.1)"], "deny": ["Edit(a)"]}
    settings(work, permissions=rules)
    script = call("WebFetch", url=f"{server.url}/models"), write("a", "1"), "Done."
    for options, fetched in [((), False), (("--trust",), True), ((), True)]:
        server.plays(*script)
        outcome = do(*options)
        assert ("scripted" in server.results[0], outcome.data["changed"]) == (fetched, [])
        assert ("UNTRUSTED" in outcome.stderr) != fetched
    settings(work, permissions=rules | {"allow": ["WebFetch"]})
    server.plays(*script)
    assert "UNTRUSTED" in do().stderr and "Nobody is there to ask" in server.results[0]


def test_a_restriction_that_cannot_be_read_stops_the_run(do, server, work):
    settings(work, permissions={"deny": ["Bash(rm *"]})
    error = do().error
    assert (error["exit_code"], server.requests) == (2, [])
    assert "settings.json:4" in error["message"]


@pytest.mark.parametrize(
    "options", ["--mode fast", "--deny 'Bash(rm'", "--on-ask maybe", "--allow-host 'a b'"]
)
def test_bad_options_are_refused(do, options):
    assert do(*shlex.split(options)).error["exit_code"] == 2


def test_bad_permissions_raise():
    with pytest.raises(SeatrialError, match="list of texts"):
        Permissions(deny="Bash")


def test_a_terminal_asks_shows_the_call_and_can_remember(server, work, any_backend):
    fetch = call("WebFetch", url=f"{server.url}/models")
    server.plays(write(".mcp.json", "{}\n"), fetch, fetch, "Done.")
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "seatrial", "do", "x", "--apply", *server.options]
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=subprocess.PIPE) as process:
        os.write(ours, b"n\nleave it\n2\n")
        shown = process.communicate(timeout=60)[1].decode()
    os.close(ours), os.close(theirs)
    assert "+{}" in shown and shown.count("Allow this call?") == 2
    assert "leave it" in server.results[0] and server.results[1] == server.results[2]
    assert (process.returncode, os.listdir(work)) == (0, [])


PLAN = "1. Write a."


def test_plan_mode_refuses_every_write_whatever_is_allowed(do, server, work):
    before = snapshot(plant(work, {"f": "text"}))
    server.plays(bash("touch x"), write("y", "1"), bash("cat f | wc -c"), PLAN)
    error = do("--mode", "plan", "--allow", "Bash(touch *)", "--in-place").error
    assert [text[:20] for text in server.results] == ["Not run (permission)"] * 2 + ["4"]
    assert "plan mode" in server.said(0)
    assert (error["exit_code"], error["question"]["text"], snapshot(work)) == (9, PLAN, before)
    with open(error["question"]["path"]) as plan:
        assert plan.read() == PLAN + "\n"


@pytest.fixture
def planned(do, server):
    server.plays(PLAN)
    return do("--mode", "plan", "--check", "test -e a").error["run_id"]


def test_an_approved_plan_is_carried_out_and_checked(planned, cli, server):
    server.plays(write("a", "1"), "Done.")
    data = cli("runs", "resume", planned, "--approve").data
    assert (data["verified"], data["changed"]) == (True, ["a"])
    assert "approved" in server.said(0) and cli("runs", "replay", planned).status == 0


def test_a_plan_that_is_rejected_unlocks_nothing(planned, cli, server, work):
    server.plays(write("a", "1"), "A better plan.")
    error = cli("runs", "resume", planned, "--reject", "--answer", "be brief").error
    assert (error["question"]["text"], "be brief" in server.said(0)) == ("A better plan.", True)
    assert cli("runs", "resume", planned, "--reject").error["code"] == "PLAN_REFUSED"
    server.plays(write("a", "1"), "A third.")
    assert (cli("runs", "resume", planned).error["exit_code"], os.listdir(work)) == (9, [])


def test_a_plan_that_is_edited_must_be_approved_anew(planned, cli, server, work):
    plan = find_run(planned).plan_file()
    plan.write_text("Edited before.")
    assert cli("runs", "resume", planned, "--approve").error["question"]["text"] == "Edited before."

    server.plays(lambda _: plan.write_text("Edited after.") and write("a", "1"), "Done.")
    error = cli("runs", "resume", planned, "--approve").error
    assert (error["question"]["text"], error.get("pending")) == ("Edited after.", None)
    assert cli("runs", "resume", planned, "--approve").data["changed"] == ["a"]


def test_a_long_plan_is_reminded_of_its_mode(run, server):
    run(*(bash(f"echo {n}") for n in range(11)), mode="plan")
    said = [event.guidance for event in events_of(kind=ev.Guided)]
    assert said == ["plan", "plan_reminder", "plan_reminder"]


def todos(*statuses):
    items = [{"content": f"step {n}", "status": status} for n, status in enumerate(statuses)]
    return call("TodoWrite", todos=items)


def test_one_todo_is_in_progress_and_an_idle_list_is_brought_up(server):
    idling = (call("Glob", pattern=str(n)) for n in range(10))
    server.plays(
        todos("in_progress", "in_progress"), todos("in_progress", "pending"), *idling, "ok"
    )
    Agent("x", model=server.model, tools=["TodoWrite", "Glob"]).run_sync("go")
    assert "Only one may be" in server.results[0]
    assert "- in_progress: step 0\n- pending: step 1" in server.said()
    assert len(events_of(kind=ev.Listed)) == len(events_of(kind=ev.Guided)) == 1


def test_the_sandboxs_settings_bind_commands_and_file_tools(run, server, work, isolated):
    plant(isolated, {"docs/guide": "GUIDE", "docs/private": "PRIVATE"})
    plant(work, {"pin": "4711", "locked/f": "old"})
    denied = {"denyRead": ["./pin", f"{isolated}/docs/private"], "denyWrite": ["./locked"]}
    settings(work, sandbox={"filesystem": {"allowRead": [f"{isolated}/docs"], **denied}})
    reads = (call("Read", file_path=p) for p in ("../docs/guide", "../docs/private", "pin"))
    command = bash(f"cat {isolated}/docs/guide {isolated}/docs/private pin; echo new > locked/f")
    assert run(*reads, command, trust=True).changed == ()
    assert ["GUIDE" in text for text in server.results] == [True, False, False, True]
    assert not {"PRIVATE", "4711"} & set(" ".join(server.results).split())


def test_a_host_that_the_operator_names_is_open_to_commands(do, server, each_backend):
    fetch = f"import urllib.request as r; print(r.urlopen('{server.url}/models').read())"
    server.plays(bash(f'python3 -c "{fetch}"'), "Done.")
    outcome = do("--allow-host", f"127.0.0.1:{server.port}")
    if each_backend == "landlock":
        assert (outcome.error["code"], server.requests) == ("SANDBOX_UNAVAILABLE", [])
    else:
        assert "scripted" in server.results[0]


def test_a_sandbox_setting_without_effect_is_named_and_asks_for_no_trust(cli, server, work):
    settings(work, sandbox={"excludedCommands": ["docker"]})
    warnings = cli("do", "x", "--dry-run", *server.options).stderr
    assert "`sandbox.excludedCommands` has no effect" in warnings and "UNTRUSTED" not in warnings


def test_a_name_too_long_for_a_file_fails_its_call_and_not_the_run(run):
    result = run(write("n" * 300, "1"), ask=["Write"], on_ask="wait")
    assert result.exit in ("waiting", "completed")
