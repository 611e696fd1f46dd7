"""What a rule or a mode covers, by what a whole run does."""

import json
import os
from contextlib import closing

import pytest
from support.files import plant
from support.project_settings import hooks, settings, subagent
from support.scripted_model import Reply, bash, call, write
from support.terminal import Seat

from seatrial import Agent, Permissions
from seatrial.tools.write import Write

TOOLS = ["Bash", "Delegate", "Read", "WebFetch", "Write"]


def batch(*replies):
    return Reply(calls=[made for reply in replies for made in reply.calls])


@pytest.fixture
def run(server, any_backend):
    def run(*script, **permissions):
        agent = Agent("x", model=server.model, tools=TOOLS, permissions=Permissions(**permissions))
        server.plays(*script, "Done.")
        return agent.run_sync("go", apply=True)

    return run


@pytest.mark.parametrize("mode", ["default", "acceptEdits"])
def test_what_no_rule_covers_is_asked_about(run, server, mode):
    result = run(call("WebFetch", url=f"{server.url}/page"), mode=mode, on_ask="wait")
    assert (result.exit, result.question.decision.step) == ("waiting", "3")


def test_dont_ask_denies_even_where_someone_could_be_asked(run, server):
    calls = batch(call("WebFetch", url=f"{server.url}/page"), write("a", "1"), write("b", "1"))
    result = run(calls, mode="dontAsk", ask=["Edit(a)"], on_ask="wait")
    assert (result.exit, result.changed) == ("completed", ("b",))
    assert ["asks no questions" in text for text in server.results] == [True, True, False]


def test_accept_edits_lets_an_edit_through_and_still_asks_about_a_removal(
    server, work, any_backend
):
    plant(work, {"kept": ""})
    server.plays(write("a", "1"), bash("rm kept"), "Done.")
    with closing(Seat("chat", "--mode", "acceptEdits", *server.options)) as seat:
        seat.ready()
        seat.type("go\r")
        seat.sees("Allow this call?")
        assert ("$ rm kept" in seat.text, sorted(os.listdir(work))) == (True, ["a", "kept"])


def test_one_denied_part_keeps_the_whole_command_from_running(run):
    chains = (bash(f"echo a > first{joint}touch x") for joint in (" && ", "; ", "\n", " | "))
    rules = {"allow": ["Bash(echo *)"], "deny": ["Bash(touch *)"]}
    assert run(batch(*chains, bash("echo a > alone")), **rules).changed == ("alone",)


def test_a_pipeline_runs_if_each_part_is_allowed_and_only_then(run, server, work):
    subagent(plant(work, {"src/a": ""}), "counter", tools="Bash(ls *), Bash(wc *)")
    commands = batch(bash("ls src | wc -l"), bash("ls src && touch x"))
    assert run(call("Delegate", task="count", agent="counter"), commands).changed == ()
    piped, chained = (message["content"] for message in server.requests[2]["messages"][-2:])
    assert piped == "1" and "needs approval" in chained


def test_a_command_that_cannot_be_read_is_asked_about_under_a_denial(run):
    result = run(bash("t=touch; $t x"), deny=["Bash(touch *)"], on_ask="wait")
    assert (result.exit, result.question.tool, result.pending) == ("waiting", "Bash", ())


def test_plan_mode_outranks_a_saved_approval(run, server, work):
    settings(work, ".claude/settings.local.json", permissions={"allow": ["Bash(touch *)"]})
    result = run(bash("touch x"), mode="plan", trust=True)
    assert (result.pending, server.results[0][:20]) == ((), "Not run (permission)")


def test_only_a_star_is_a_wildcard_in_a_rule_on_commands(run):
    commands = batch(*(bash(f"touch {name}") for name in ("a?", "ab", "c.", "cd", "e")))
    rules = ["Bash(touch a?)", "Bash(touch c.)", "Bash(touch [e])"]
    assert run(commands, deny=rules).changed == ("ab", "cd", "e")


def test_a_path_rule_reads_as_in_gitignore(run):
    denied, free = ["a.pem", "x/y/b.pem", "src/a.py", "top", "x/out/f"], ["src/x/a.py", "x/top"]
    rules = ["Edit(*.pem)", "Edit(src/*.py)", "Edit(/top)", "Edit(out/)"]
    changed = run(batch(*(write(path, "") for path in denied + free)), deny=rules).changed
    assert list(changed) == free


def test_a_file_is_the_same_file_however_a_rule_or_a_call_spells_it(run, server, work):
    plant(work, {"d/f": "old"})
    spellings = ("{}", "./{}", "d/../{}", f"{work}/{{}}", f"../{work.name}/{{}}")
    refused = (write(each.format(name), "1") for name in "ab" for each in spellings)
    seen = call("Read", file_path=f"{work}/d/f"), write("./d/f", "new")
    assert run(batch(*seen, *refused), deny=["Edit(a)", f"Edit(/{work}/b)"]).changed == ("d/f",)
    assert all("is denied by the rule" in text for text in server.results[2:])


def test_a_denial_that_cannot_be_evaluated_still_denies(server):
    ran = []

    def deploy(target: str) -> None:
        ran.append(target)

    rules = Permissions(mode="bypassPermissions", deny=["deploy(production only)"])
    server.plays(call("deploy", target="staging"), "Done.")
    Agent("x", model=server.model, tools=[deploy], permissions=rules).run_sync("go")
    assert ran == [] and "is denied by the rule" in server.results[0]


@pytest.mark.parametrize("hooked", [False, True])
def test_a_call_that_cannot_be_judged_is_answered_and_not_run(run, server, work, hooked):
    guards = hooks(PreToolUse="exit 0")
    guards["PreToolUse"][0]["hooks"][0]["if"] = "Edit(*.lock)"
    settings(work, hooks=guards if hooked else {})
    (work / "loop").symlink_to("loop")
    paths = ("a\0b", "loop/a", "a" * 5000, "~nobody-at-all/\0")
    calls = (*(write(path, "1") for path in paths), call("WebFetch", url="http://[127.0.0.1"))
    rules = {"deny": ["Edit(*.lock)", "WebFetch(domain:127.0.0.1)"], "mode": "bypassPermissions"}
    result = run(batch(*calls), trust=True, **rules)
    assert (result.exit, result.changed, len(server.results)) == ("completed", (), len(calls))


@pytest.mark.parametrize("predicate", ["read_only", "granted", "paths", "permit"])
def test_a_predicate_that_crashes_refuses_the_call(run, server, monkeypatch, predicate):
    monkeypatch.setattr(Write, predicate, lambda *_: 1 / 0)  # no input makes ours crash
    result = run(write("a", "1"), mode="bypassPermissions")
    assert (result.exit, result.changed) == ("completed", ())
    assert server.results[0].startswith("Not run (permission): ZeroDivisionError")


@pytest.mark.parametrize(
    "content",
    [
        {"permissions": {"denny": ["Edit"]}},
        {"permissions": {"defaultMode": "plann"}},
        {"permissions": {"deny": True}},
        {"disableAllHooks": "false", "hooks": hooks(PreToolUse="exit 2")},
    ],
    ids=json.dumps,
)
def test_a_misspelt_or_mistyped_restriction_stops_the_run(cli, server, work, content):
    settings(work, **content)
    server.plays(write("a", "1"), "Done.")
    error = cli("do", "go", "--apply", "--trust", *server.options).error
    assert (error["code"], server.requests) == ("INVALID_SETTINGS", [])
    assert os.listdir(work) == [".claude"]
