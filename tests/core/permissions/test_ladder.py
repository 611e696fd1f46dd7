"""The order of the steps, the modes, and the rules that are not about commands."""

import random

import msgspec
import pytest
from support.permissions import bash, fetch, policy, read, write

from seatrial import SeatrialError
from seatrial.core.permissions import (
    MODES,
    Act,
    allowed_hosts,
    denied_hosts,
    is_wholly_denied,
    judge,
    parse_mode,
    parse_rule,
    settled,
)


def verdict(act, **settings):
    decision = judge(policy(**settings), act)
    return decision.effect, decision.step


@pytest.mark.parametrize(
    ("act", "settings", "expected"),
    [
        (bash("ls"), {"deny": ["Bash"], "ask": ["Bash"]}, ("deny", "1a")),
        (bash("ls"), {"ask": ["Bash"]}, ("ask", "1b")),
        (bash("ls"), {"ask": ["Bash"], "deny": ["Bash(ls)"]}, ("deny", "1d")),
        (Act("AskUserQuestion", {}, needs_human=True), {}, ("ask", "1e")),
        (bash("ls -l"), {"ask": ["Bash(ls *)"]}, ("ask", "1f")),
        (bash("ls 'open"), {}, ("ask", "1f")),
        (write("/w/.claude/settings.json", contained=True), {}, ("ask", "1g")),
        (write("/w/a", "/w/.GIT/config"), {}, ("ask", "1g")),
        (bash("echo a >> ~/.bashrc"), {}, ("ask", "1g")),
        (bash("cp a .vscode/tasks.json", contained=True), {}, ("ask", "1g")),
        (write("a.txt"), {}, ("deny", "error")),
    ],
)
@pytest.mark.parametrize("mode", ["default", "acceptEdits", "bypassPermissions"])
def test_no_mode_and_no_allow_rule_gets_past_the_first_steps(act, settings, expected, mode):
    allow = [act.tool, "Bash(ls -l)", "Edit(//**)"]
    assert verdict(act, mode=mode, allow=allow, **settings) == expected


def test_what_is_left_is_allowed_by_mode_rule_or_containment_or_else_asked_about():
    assert verdict(bash("make"), mode="bypassPermissions") == ("allow", "2a")
    assert verdict(bash("make"), allow=["Bash(make)"]) == ("allow", "2b")
    assert verdict(bash("make", contained=True)) == ("allow", "2c")
    assert verdict(read("/w/.claude/settings.json")) == ("allow", "2c")
    assert verdict(read("/w/link", "/etc/hosts")) == ("ask", "3")
    assert verdict(bash("make")) == ("ask", "3")


def test_a_workspace_is_not_sensitive_for_where_it_lies():
    top = "/w/.claude/worktrees/a"
    assert verdict(write(f"{top}/a.py", contained=True), workspace=top) == ("allow", "2c")


def test_a_decision_names_its_rule_and_survives_the_journal():
    rules, act = policy(deny=["Edit(*.lock)"]), write("/w/uv.lock")
    decision = judge(rules, act)
    assert (decision.rule, decision.source) == ("Edit(*.lock)", "settings.json:3")
    assert decision.reason == "The call is denied by the rule `Edit(*.lock)` (settings.json:3)."
    for record in (rules, act, decision):
        assert msgspec.json.decode(msgspec.json.encode(record), type=type(record)) == record


@pytest.mark.parametrize(
    ("mode", "someone", "expected"),
    [("default", True, "ask"), ("dontAsk", True, "deny"), ("bypassPermissions", False, "deny")],
)
def test_a_question_that_is_not_put_is_a_denial(mode, someone, expected):
    rules = policy(mode, ask=["Bash(make)"], deny=["Bash(rm *)"], allow=["Bash(ls)"])
    found = [settled(judge(rules, bash(each)), mode, someone) for each in ("make", "rm a", "ls")]
    assert [each.effect for each in found] == [expected, "deny", "allow"]
    assert (found[0].step, found[0].rule) == ("1f", "Bash(make)")


def test_accept_edits_covers_edits_in_the_workspace_and_nothing_else():
    accepted = [write("/w/a"), write("/w/a", tool="Patch"), bash("mkdir -p a && cp b a/")]
    others = [
        *(write("/w2/a"), write("/w/link", "/etc/a"), write("/w/a", destructive=True)),
        *(write("/w/a", tool="mcp__fs__write"), bash("rm a"), bash("make"), bash("mv a ../b")),
        *(bash("cp -t/etc a"), bash("touch $x"), bash("cp ~/a b"), bash("touch a > /b")),
    ]
    assert {verdict(act, mode="acceptEdits") for act in accepted} == {("allow", "mode")}
    assert {verdict(act, mode="acceptEdits") for act in others} == {("ask", "3")}
    assert {verdict(act) for act in accepted} == {("ask", "3")}


def test_plan_mode_refuses_every_tool_that_does_not_only_read():
    for act in (write("/w/a", contained=True), Act("deploy", {}, contained=True)):
        assert verdict(act, mode="plan", allow=[act.tool], ask=[act.tool]) == ("deny", "mode")
    assert verdict(read("/w/a"), mode="plan") == ("allow", "2c")


@pytest.mark.parametrize(
    ("pattern", "covered", "free"),
    [
        ("//etc/**", ["/etc/a/b", "//etc/a"], ["/w/etc/a", "/etcetera/a"]),
        ("~/notes/*.md", ["/home/me/notes/a.md"], ["/w/notes/a.md", "/home/me/notes/b/a.md"]),
        ("/docs/**", ["/w/docs/a", "/w/x/../docs/a"], ["/docs/a", "/w/x/docs/a"]),
        (".env", ["/w/.env", "/w/a/.env"], ["/w/xenv", "/w/.env2", "/x/.env"]),
        ("./.env", ["/w/.env", "/w/a/.env"], ["/w/.envy"]),
        ("src/**", ["/w/src/a", "/w/lib/src/a/b"], ["/w/src2/a", "/w/bin/src"]),
        ("src/*.py", ["/w/src/a.py", "/w/src/a\nb.py"], ["/w/src/a/b.py", "/w/x/src/a.py"]),
        ("a/**/z", ["/w/a/z", "/w/a/b/c/z"], ["/w/a/bz"]),
        ("keys/", ["/w/keys/a", "/w/x/keys/a"], ["/w/keys"]),
        ("key?.[!a-c]", ["/w/key1.d"], ["/w/key1.b", "/w/key/.d"]),
        ("../other/**", ["/other/a"], ["/w/other/a"]),
        ("#a (1)", ["/w/#a (1)"], ["/w/a"]),
    ],
)
def test_a_path_rule_reads_as_in_gitignore(pattern, covered, free):
    rules = policy(deny=[f"Read({pattern})"])
    found = {path: judge(rules, read(path, contained=True)).effect for path in covered + free}
    assert found == dict.fromkeys(covered, "deny") | dict.fromkeys(free, "allow")


def test_an_allow_rule_stays_at_its_anchor_and_needs_both_ends_of_a_link():
    assert verdict(write("/w/src/a"), allow=["Edit(src/**)"])[0] == "allow"
    assert verdict(write("/w/lib/src/a"), allow=["Edit(src/**)"])[0] == "ask"
    for act in (write("/w/src/a", "/w/b"), write("/w/b", "/w/src/a")):
        assert verdict(act, allow=["Edit(src/**)"])[0] == "ask"
        assert verdict(act, deny=["Edit(src/**)"])[0] == "deny"


def test_read_and_edit_rules_stand_for_their_kinds_of_tool():
    for tool in ("Edit", "Write", "Patch", "MakeDir", "mcp__fs__write"):
        act = write("/w/a", tool=tool, contained=True)
        for rule in ("Edit(a)", "Read(a)", "Edit"):
            assert verdict(act, deny=[rule])[0] == "deny"
    assert verdict(read("/w/a", tool="Grep"), deny=["Read(a/**)"])[0] == "deny"
    assert verdict(read("/w/a"), deny=["Edit(a)"])[0] == "allow"
    assert verdict(write("/w/a", contained=True), deny=["Write(a)"])[0] == "allow"
    assert verdict(write("/w/a"), allow=["Write(a)", "Read(a)"])[0] == "ask"


def test_a_domain_rule_is_about_the_host():
    allow = ["WebFetch(domain:a.example)", "WebFetch(domain:*.B.example)"]
    rules = policy(allow=allow, deny=["WebFetch(domain:no.b.example)"])
    expected = {
        "https://A.example:8443/x": "allow",
        "https://x.y.b.example": "allow",
        "https://b.example": "ask",
        "https://www.a.example": "ask",
        "https://a.example.c.example/a.example": "ask",
        "https://a.example@c.example": "ask",
        "https://no.b.example./": "deny",
        "https://no.b.example\\@a.example": "deny",
        "https://[broken": "deny",
    }
    assert {url: judge(rules, fetch(url)).effect for url in expected} == expected
    assert allowed_hosts(rules) == ("a.example", "*.b.example")
    assert denied_hosts(rules) == ("no.b.example",)


@pytest.mark.parametrize(
    ("rule", "denied", "kept"),
    [
        ("mcp__db", "mcp__db__query", "mcp__db2__query"),
        ("mcp__db__*", "mcp__db__query", "mcp__web__query"),
        ("mcp__db__drop", "mcp__db__drop", "mcp__db__drop_all"),
        ("mcp__*", "mcp__db__query", "Bash"),
        ("Task", "Delegate", "Bash"),
        ("Edit", "Write", "Read"),
        ("Bash(*)", "Bash", "Read"),
    ],
)
def test_a_bare_deny_rule_removes_the_tool(rule, denied, kept):
    rules = policy(deny=[rule, f"{kept}(x:y)"])
    assert (is_wholly_denied(rules, denied), is_wholly_denied(rules, kept)) == (True, False)


def test_a_restriction_may_name_an_agent_or_a_parameter():
    act = Act("Delegate", {"model": "large", "wait": True}, agent="explore", contained=True)
    for rule in ("Agent(explore)", "Task(ex*)", "Agent(model:lar*)", "Agent(wait:true)"):
        assert verdict(act, deny=[rule]) == ("deny", "1d")
    for rule in ("Agent(plan)", "Agent(model:small)", "Agent(absent:*)"):
        assert verdict(act, deny=[rule]) == ("allow", "2c")


def test_a_specifier_that_cannot_be_evaluated_restricts_and_never_allows():
    act = Act("deploy", {"to": "production"})
    assert verdict(act, deny=["deploy(production)"], allow=["deploy"])[0] == "deny"
    assert verdict(act, allow=["deploy(production)", "deploy(to:production)"])[0] == "ask"


@pytest.mark.parametrize(
    ("text", "effect"),
    [
        *((text, "deny") for text in ("", "Bash(rm", "Bash()", "Bash(a) b", "rm -rf", "bash(rm)")),
        *((text, "ask") for text in ("Read([a)", "Read([z-a])", "Edit(a/../b)", "WebFetch(a.b)")),
        *((text, "deny") for text in ("WebFetch(https://a.b)", "WebFetch(domain:a.b/c)")),
        *((text, "allow") for text in ("*", "mcp__*", "B*")),
    ],
)
def test_a_malformed_rule_names_its_source(text, effect):
    with pytest.raises(SeatrialError, match=r"^file\.json:7: .* is not valid"):
        parse_rule(text, effect, "file.json:7", "/w")


def test_a_mode_is_one_of_five():
    assert [parse_mode(each) for each in (*MODES, "manual")] == [*MODES, "default"]
    with pytest.raises(SeatrialError, match="`Plan`"):
        parse_mode("Plan")


@pytest.mark.parametrize(
    ("act", "grants", "near"),
    [
        (bash("npm test -- a"), ("Bash(npm test -- a)", "Bash(npm test *)"), bash("npm test b")),
        (bash("rm *.o"), (r"Bash(rm \*.o)",), bash("rm -r src a.o")),
        (bash("python a.py"), ("Bash(python a.py)",), bash("python -c 1")),
        (bash("a > f && b"), ("Bash(a > f && b)",), bash("a")),
        (write("/w/[id]?.ts"), (r"Edit(./\[id\]\?.ts)", "Edit(./**)"), write("/w/ix.ts")),
        (read("/opt/x/a"), ("Read(//opt/x/a)", "Read(//opt/x/**)"), read("/opt/x/b")),
        (fetch("https://a.example/x"), ("WebFetch(domain:a.example)",), fetch("https://b.example")),
    ],
)
def test_each_grant_allows_the_call_and_the_exact_one_no_other(act, grants, near):
    assert judge(policy(), act).grants == grants
    assert {verdict(act, allow=[grant]) for grant in grants} == {("allow", "2b")}
    assert verdict(near, allow=grants[:1]) == ("ask", "3")


RULES = [
    *("Bash", "Bash(ls *)", "Bash(rm *)", "Bash(* x)", "Edit", "Edit(a/**)", "Edit(!a/b)", "Read"),
    *("Read(b)", "Read(//**)", "Write", "WebFetch(domain:*.example)", "Agent(x)", "mcp__db"),
]


@pytest.mark.parametrize("seed", range(5))
def test_adding_a_deny_rule_never_allows_more(seed):
    rng, order, tightened = random.Random(seed), ["deny", "ask", "allow"], 0
    for _ in range(300):
        path, contained = rng.choice(["/w/a/b", "/w/b", "/x", "/w/.git/a"]), rng.random() < 0.5
        parts = rng.choices(["ls", "rm x", "$a", f"cat {path}", f"ls > {path}", "'"], k=2)
        act = rng.choice(
            [
                bash(rng.choice([" && ", " | "]).join(parts), contained=contained),
                *(read(path, contained=contained), write(path, contained=contained)),
                *(fetch("https://a.example"), Act("mcp__db__query", {})),
            ]
        )
        lists = {effect: rng.sample(RULES, rng.randint(0, 2)) for effect in order}
        mode = rng.choice(MODES)
        before = judge(policy(mode, **lists), act)
        lists["deny"].insert(rng.randint(0, 2), rng.choice(RULES))
        after = judge(policy(mode, **lists), act)
        assert "error" not in (before.step, after.step)
        assert order.index(after.effect) <= order.index(before.effect), (lists, act)
        tightened += after.effect != before.effect
    assert tightened > 10
