"""Settings files and trust, judged by what a call then gets."""

import json
from pathlib import Path

import pytest
from support.files import plant
from support.permissions import bash, read

from seatrial import SeatrialError
from seatrial.core.permissions import Policy, judge
from seatrial.settings import load_settings, remember_grant
from seatrial.settings.trust import fingerprint, is_trusted, record_trust

MANAGED, USER = "../managed/managed-settings.json", "../user-claude/settings.json"
PROJECT, LOCAL = ".claude/settings.json", ".seatrial/settings.local.json"
EVERY_FILE = [
    *("../managed/managed-settings.d/10-team.json", MANAGED, LOCAL, ".claude/settings.local.json"),
    *(".seatrial/settings.json", PROJECT, "../user-seatrial/settings.json", USER),
]
HOOKS = {"Stop": [{"hooks": [{"type": "command", "command": "./stop.sh"}]}]}


def put(name, extra=(), **permissions):
    plant(".", {name: json.dumps({"permissions": permissions, **dict(extra)}, indent=1)})


def effect(work, act, trusted=False):
    rules = load_settings(work, trusted=trusted).rules
    return judge(Policy(rules, "default", str(work), "/home/me"), act).effect


def test_rules_of_every_file_combine_and_a_denial_wins(work):
    for index, name in enumerate(EVERY_FILE):
        put(name, deny=[f"Bash(job{index})"], allow=["Bash(job*)"])
    found = [effect(work, bash(f"job{index}")) for index in range(9)]
    assert found == ["deny"] * 8 + ["allow"]
    scopes = {rule.text for rule in load_settings(None, trusted=False).rules if rule.restricts}
    assert scopes == {f"Bash(job{index})" for index in (0, 1, 6, 7)}


@pytest.mark.parametrize("index", range(len(EVERY_FILE)))
def test_the_first_file_in_precedence_sets_the_mode(work, index):
    for name in EVERY_FILE[index:]:
        put(name, defaultMode="acceptEdits" if name == EVERY_FILE[index] else "plan")
    assert load_settings(work, trusted=True).mode == "acceptEdits"


def test_a_leading_slash_starts_from_the_rules_own_source(work, isolated):
    put(USER, deny=["Read(/a)"])
    put(PROJECT, deny=["Read(/b)"])
    paths = [work / "a", work / "b", isolated / "user-claude/a"]
    assert [effect(work, read(str(path))) for path in paths] == ["allow", "deny", "deny"]


@pytest.mark.parametrize("name", [PROJECT, LOCAL])
def test_an_untrusted_project_restricts_but_does_not_grant(work, name):
    extra = {"hooks": HOOKS, "sandbox": {"network": {"allowedDomains": ["a.example"]}}}
    grants = {"defaultMode": "bypassPermissions", "additionalDirectories": ["../docs"]}
    put(name, extra, allow=["Bash(make\x1b[2K)", "Bash(ls)"], deny=["Bash(rm *)"], **grants)
    settings = load_settings(work, trusted=False)
    assert (settings.mode, settings.additional_directories, settings.hooks) == (None, (), ())
    assert [section.trusted for section in settings.sandbox] == [False]
    assert (effect(work, bash("ls")), effect(work, bash("rm a"))) == ("ask", "deny")
    assert settings.withheld[0] == f"allow Bash(make\\x1b[2K) ({name}:4)"
    kinds = [line.split()[0] for line in settings.withheld]
    assert kinds == ["allow", "allow", "mode", "directory", "hooks", "sandbox"]

    settings = load_settings(work, trusted=True)
    assert (settings.mode, settings.withheld) == ("bypassPermissions", ())
    assert settings.additional_directories == (work.parent / "docs",)
    assert [section.value for section in settings.hooks] == [HOOKS]
    assert effect(work, bash("ls"), trusted=True) == "allow"


@pytest.mark.parametrize(
    ("user", "project", "expected"),
    [("plan", "default", "plan"), ("acceptEdits", "plan", "plan"), ("manual", "auto", "default")],
)
def test_an_untrusted_project_can_only_tighten_the_mode(work, user, project, expected):
    put(USER, defaultMode=user)
    put(PROJECT, defaultMode=project)
    assert load_settings(work, trusted=False).mode == expected


def test_any_file_can_disable_bypass(work):
    put(USER, defaultMode="bypassPermissions")
    put(PROJECT, disableBypassPermissionsMode="disable")
    settings = load_settings(work, trusted=False)
    assert (settings.mode, settings.bypass_disabled, len(settings.warnings)) == (None, True, 1)


@pytest.mark.parametrize(
    ("switch", "trusted", "left"),
    [
        (PROJECT, False, ["managed", "user"]),
        (PROJECT, True, ["managed"]),
        (USER, True, ["managed"]),
        (MANAGED, True, []),
    ],
)
def test_hooks_are_turned_off_only_by_who_may(work, switch, trusted, left):
    for name in (MANAGED, PROJECT, USER):
        put(name, {"hooks": HOOKS} | ({"disableAllHooks": True} if name == switch else {}))
    assert [section.scope for section in load_settings(work, trusted=trusted).hooks] == left


def test_managed_settings_can_keep_grants_and_hooks_to_themselves(work):
    put(MANAGED, {"allowManagedPermissionRulesOnly": True, "allowManagedHooksOnly": True})
    put(USER, {"hooks": HOOKS}, allow=["Bash"], deny=["Bash(rm *)"])
    settings = load_settings(work, trusted=True)
    assert ([rule.text for rule in settings.rules], settings.hooks) == (["Bash(rm *)"], ())


@pytest.mark.parametrize(
    ("content", "line"),
    [
        ('{"permissions": {"deny": [\n"Bash(ls)",\n"Bash(rm"]}}', 3),
        ('\ufeff{\r\n"permissions": {\r\n"ask": [\r\n7]}}', 4),
        ('{"permissions": {\n"deny": "Bash"}}', 2),
        ('{"permissions": {"deny": ["Bash"],\n"deny": []}}', 2),
        ('{"permissions": {\n"denny": ["Bash"]}}', 2),
        ('{\n"Permissions": {}}', 2),
        ('{\n"deny": ["Bash"]}', 2),
        ('{\n"disableBypassPermissionsMode": "disable"}', 2),
        ('{\n"Sandbox": {}}', 2),
        ('{\n"hook": {}}', 2),
        ('{\n"permissions": []}', 2),
        ('{"permissions": {\n"defaultMode": "plann"}}', 2),
        ('{"permissions": {\n"disableBypassPermissionsMode": "yes"}}', 2),
        ('{\n"disableAllHooks": "false"}', 2),
        ('{\n"permissions": {}\n"a": 1}', 3),
        (b'{\n"a": "\xff"}', 2),
        ("[]", 1),
        pytest.param("[" * 5000, 1, id="deep"),
    ],
)
def test_a_restriction_that_cannot_be_read_stops_the_run(work, content, line):
    plant(work, {PROJECT: content})
    with pytest.raises(SeatrialError) as raised:
        load_settings(work, trusted=False)
    assert raised.value.problem.code == "INVALID_SETTINGS"
    assert str(raised.value).startswith(f"{work / PROJECT}:{line}: ")


def test_a_link_to_nothing_is_not_taken_for_no_settings(work):
    (work / ".claude").mkdir()
    (work / PROJECT).symlink_to("gone.json")
    with pytest.raises(SeatrialError, match="not a file"):
        load_settings(work, trusted=False)


def test_a_useless_rule_is_a_warning_and_a_foreign_key_is_nothing(work):
    foreign = {"model": "x", "statusLine": {"type": "command"}, "env": {"A": "1"}}
    put(USER, foreign, allow=["Bash(ls", "Bash(id)"], deny=["Write(a)"], disableAutoMode="disable")
    plant(work, {PROJECT: ""})
    warnings = load_settings(work, trusted=False).warnings
    assert [warning.path.rpartition("/")[2] for warning in warnings] == [
        "settings.json:8",
        "settings.json:4",
    ]
    assert "Edit(a)" in warnings[0].message
    assert effect(work, bash("id")) == "allow"


def test_a_section_knows_the_line_of_everything_in_it(work):
    text = '{"a": ["}\\"", {"hooks": 1}],\n"hooks": {\n"Stop": [\n{},\n{"x":\n[1,\n2]}]}}'
    plant(work, {PROJECT: text})
    (section,) = load_settings(work, trusted=True).hooks
    keys = [(), ("Stop",), ("Stop", 0), ("Stop", 1, "x", 1), ("Stop", 1, "absent")]
    assert [section.where(*each) for each in keys] == [
        f"{work / PROJECT}:{line}" for line in (2, 3, 4, 7, 5)
    ]


@pytest.mark.parametrize(
    ("change", "kept"),
    [
        (lambda: put(PROJECT, {"hooks": HOOKS, "model": "x"}, deny=["Bash"]), True),
        (lambda: remember_grant(Path(), "Bash(ls)"), True),
        (lambda: put(PROJECT, {"hooks": HOOKS}, allow=["Bash"]), False),
        (lambda: put(PROJECT, {"hooks": {"Stop": []}}), False),
        (lambda: put(LOCAL, defaultMode="bypassPermissions"), False),
        (lambda: put(LOCAL, {"sandbox": {"enabled": False}}), False),
        (lambda: plant(".", {"stop.sh": "exit 1"}), False),
        (lambda: plant(".", {"later.sh": ""}), False),
    ],
)
def test_trust_lasts_while_what_was_trusted_does(work, change, kept):
    put(PROJECT, {"hooks": HOOKS})
    scripts = [plant(work, {"stop.sh": "exit 0"}) / "stop.sh", work / "later.sh"]
    assert not is_trusted(work, fingerprint(work, scripts))
    record_trust(work, fingerprint(work, scripts))
    assert not is_trusted(work.parent, fingerprint(work, scripts))
    change()
    assert is_trusted(work, fingerprint(work, reversed(scripts))) is kept


def test_a_damaged_record_trusts_nothing(work, isolated):
    record_trust(work, "abc")
    (record,) = (isolated / "state/trust").iterdir()
    record.write_bytes(record.read_bytes()[:-4])
    assert not is_trusted(work, "abc")


def test_a_remembered_grant_holds_without_trusting_the_rest(work):
    put(LOCAL, {"theme": "é"}, allow=["Bash(id)"])
    remember_grant(work, "Bash(ls *)")
    remember_grant(work, "Bash(ls *)")
    saved = json.loads((work / LOCAL).read_text())
    assert saved == {"permissions": {"allow": ["Bash(id)", "Bash(ls *)"]}, "theme": "é"}
    assert (effect(work, bash("ls -l")), effect(work, bash("id"))) == ("allow", "ask")
    (work / LOCAL).unlink()
    assert effect(work, bash("ls -l")) == "ask"


def test_a_grant_is_not_written_over_a_broken_file_or_through_a_link(work, isolated):
    plant(work, {LOCAL: "{broken"})
    with pytest.raises(SeatrialError, match="not valid JSON"):
        remember_grant(work, "Bash(ls)")
    (work / ".seatrial").rename(isolated / "elsewhere")
    (work / ".seatrial").symlink_to(isolated / "elsewhere")
    with pytest.raises(SeatrialError, match="by a link"):
        remember_grant(work, "Bash(ls)")
    assert (work / LOCAL).read_text() == "{broken"


def test_the_documented_example_loads_and_holds(work):
    page = (Path(__file__).parents[2] / "docs/permissions.md").read_text()
    plant(work, {PROJECT: page.split("```json")[1].split("```")[0]})
    assert load_settings(work, trusted=True).warnings == ()
    assert effect(work, bash("git push origin", contained=True)) == "deny"


@pytest.mark.parametrize(
    ("encoding", "space", "cause"), [("utf-8", "\u00a0", "U+00A0"), ("utf-16-le", " ", "UTF-16")]
)
def test_a_rule_that_only_looks_right_stops_the_run(cli, server, work, encoding, space, cause):
    text = f'{{"permissions": {{"deny": ["Bash(rm{space}*)"]}}}}'
    plant(work, {".claude/settings.json": text.encode(encoding)})
    assert cause in cli("do", "x", *server.options).error["message"]


def test_a_script_that_cannot_be_looked_at_does_not_count_as_absent(work):
    (work / "guard.sh").symlink_to("guard.sh")  # unlike a closed folder, this stops root too
    with pytest.raises(SeatrialError, match="cannot be read to be trusted"):
        fingerprint(work, [work / "guard.sh"])
