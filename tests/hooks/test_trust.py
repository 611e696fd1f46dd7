"""What trust in hooks covers, and what a run does when its guards would be missing."""

import json
import shlex

import pytest
from support.files import plant
from support.project_settings import hooks, settings
from support.scripted_model import bash, write
from support.scripted_model import error as refusal

from seatrial import Permissions, SeatrialError
from seatrial.core.operator import Operator
from seatrial.hooks.neighbours import importable_beside
from seatrial.runtime.rights.governance import govern, require_guards

REHEARSAL = ("--trust", "--dry-run")


class Heard(Operator):
    def __init__(self, interactive=False):
        self.interactive, self.notes = interactive, {}

    def note(self, level, code, message):
        self.notes[code] = message


@pytest.fixture
def do(cli, server, work, any_backend):
    return lambda *options: cli("do", "x", *server.options, *options)


def governed(workspace, operator=None, **given):
    return govern(workspace, Permissions(**given), operator or Heard(), files=True, record=True)


@pytest.mark.slow
def test_a_run_does_not_start_without_a_guard_that_was_trusted(do, server, work):
    settings(plant(work, {"guard.sh": "exit 2"}), hooks=hooks(PreToolUse="sh guard.sh"))
    server.plays(write("a", "1"), "Done.")
    assert do("--trust").data["changed"] == []

    plant(work, {"guard.sh": "echo no >&2; exit 2"})
    server.plays(write("a", "1"), "Done.")
    error = do().error
    assert (error["code"], server.requests) == ("PERMISSION_DENIED", [])
    assert "`PreToolUse`" in error["message"] and "--trust" in error["details"]
    assert error["hint"] == shlex.join(("seatrial", "do", "x", *server.options, *REHEARSAL))
    assert (do(*REHEARSAL).status, do().status) == (0, 4)
    assert do("--trust").data["changed"] == []


@pytest.mark.slow
@pytest.mark.parametrize("has_server", [False, True])
def test_the_hint_for_lapsed_trust_starts_nothing_untrusted(cli, do, server, work, has_server):
    settings(work, hooks=hooks(SessionStart="true"))
    server.plays(refusal(400))
    resume = ("runs", "resume", do("--trust").error["run_id"])
    settings(work, hooks=hooks(SessionStart=f"touch {work}/ran"))
    if has_server:
        plant(work, {".mcp.json": json.dumps({"mcpServers": {"m": {"command": "true"}}})})
    hint = shlex.split(cli(*resume).error["hint"])[1:]
    assert hint == (["doctor"] if has_server else [*resume, *REHEARSAL])
    assert cli(*hint).status == 0 and not (work / "ran").exists()


@pytest.mark.parametrize(
    ("event", "trusted", "interactive", "stops"),
    [
        ("PreToolUse", True, False, True),
        ("Stop", True, False, True),
        ("PreToolUse", False, False, False),
        ("PreToolUse", True, True, False),
        ("PostToolUse", True, False, False),
    ],
)
def test_only_a_lost_guard_with_nobody_there_stops_a_run(work, event, trusted, interactive, stops):
    settings(work, hooks=hooks(**{event: "true"}))
    governed(work, trust=trusted)
    settings(work, hooks=hooks(**{event: "false"}))
    governance = governed(work, heard := Heard(interactive))
    assert (governance.hooks, list(heard.notes)) == ((), ["UNTRUSTED"])
    if stops:
        with pytest.raises(SeatrialError, match="have changed since you trusted them"):
            require_guards(governance)
    else:
        require_guards(governance)


def test_trust_covers_a_folder_that_is_linked_into_that_of_hooks(work, tmp_path):
    plant(work, {".claude/hooks/guard.sh": ". lib/rules.sh", "shared/rules.sh": "exit 2"})
    plant(tmp_path / "elsewhere", {"other.sh": ""})
    (work / ".claude/hooks/lib").symlink_to("../../shared")
    (work / ".claude/hooks/far").symlink_to(tmp_path / "elsewhere")
    (work / "shared/again").symlink_to(".")
    settings(work, hooks=hooks(PreToolUse="sh .claude/hooks/guard.sh"))
    scripts = governed(work, trust=True).scripts
    assert scripts == (work / ".claude/hooks/guard.sh", work / "shared/rules.sh")
    plant(work, {"shared/rules.sh": "exit 0"})
    assert governed(work).trust == "withheld"


def test_a_subfolder_gets_the_repositorys_restrictions_and_hears_of_its_hooks(work):
    plant(work, {".git/HEAD": "", "pkg/a": ""})
    sandbox = {
        "filesystem": {"denyRead": ["./pkg/vault"], "allowWrite": ["/srv"]},
        "network": {"deniedDomains": ["a.example"]},
    }
    no_bypass = {"disableBypassPermissionsMode": "disable"}
    settings(work, hooks=hooks(PreToolUse="exit 2"), sandbox=sandbox, permissions=no_bypass)
    governed(work, trust=True)

    access = governed(work / "pkg", heard := Heard()).access
    assert (access.deny_read, access.write) == ((f"{work}/pkg/vault",), ())
    assert access.denied_hosts == ("a.example",)
    assert "hooks on PreToolUse" in heard.notes["OUTER_SETTINGS"]
    with pytest.raises(SeatrialError, match="disable `bypassPermissions`"):
        governed(work / "pkg", mode="bypassPermissions")


@pytest.mark.slow
def test_a_repositorys_sandbox_denial_hides_a_file_of_the_subfolder(do, server, work):
    plant(work, {".git/HEAD": "", "pkg/vault": "4711", "pkg/open": "0815"})
    settings(work, sandbox={"filesystem": {"denyRead": ["./pkg/vault"]}})
    server.plays(bash("cat *"), "Done.")
    do("--workspace", "pkg")
    assert "0815" in server.results[0] and "4711" not in json.dumps(server.requests)


@pytest.mark.parametrize(
    "text",
    [
        "from lib import rules",
        "\ufeffimport lib.rules",
        "import json; import lib.rules",
        "try: import lib.rules\r\nexcept ImportError: pass",
    ],
)
def test_trust_covers_a_package_beside_a_script_however_it_is_imported(work, text):
    plant(work, {"guard.py": text, "lib/rules.py": "", "test/test_a.py": ""})
    found = importable_beside([work / "guard.py"])
    assert [file for file in found if file.exists()] == [work / "lib/rules.py"]


def test_your_own_hooks_run_unremarked_in_a_repository_whose_top_is_your_home(work, monkeypatch):
    plant(work, {".git/HEAD": "", "project/a": ""})
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(work / ".claude"))
    settings(work, hooks=hooks(PreToolUse="exit 2"))
    for workspace in (work / "project", work):
        governance = governed(workspace, heard := Heard())
        assert (len(governance.hooks), heard.notes) == (1, {})


def test_a_folder_between_the_top_and_the_workspace_restricts_it_too(work):
    plant(work, {"repo/.git/HEAD": "", "repo/pkg/src/a": ""})
    settings(work, permissions={"deny": ["Read"]})
    settings(work / "repo", permissions={"deny": ["WebFetch"]})
    rules = {"deny": ["Bash"], "allow": ["Edit"]}
    settings(work / "repo/pkg", permissions=rules, hooks=hooks(Stop="exit 2"))
    governance = governed(work / "repo/pkg/src", heard := Heard(), trust=True)
    assert {rule.text for rule in governance.policy.rules} == {"Bash", "WebFetch"}
    assert governance.hooks == () and "hooks on Stop" in heard.notes["OUTER_SETTINGS"]
