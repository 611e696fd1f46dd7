"""`do`, `runs diff` and `runs apply`, through the real command and the real sandbox."""

import shlex
import shutil
import site
import subprocess
import sys
from pathlib import Path

import pytest
from support.files import BUGGY, FIXED, PYTEST, plant, snapshot
from support.scripted_model import bash, call, write

FINDER = """
import sys, importlib.util
MAPPING = {{"calc": "{src}/calc"}}
class Finder:
    @staticmethod
    def find_spec(name, path=None, target=None):
        if name in MAPPING:
            return importlib.util.spec_from_file_location(name, MAPPING[name] + "/__init__.py")
sys.meta_path.append(Finder)
"""


@pytest.fixture
def do(cli, server):
    return lambda *more, task="fix it": cli("do", task, *more, *server.options)


def test_a_fix_that_passes_reaches_the_workspace(do, server, work, each_backend, isolated):
    before = snapshot(plant(work, BUGGY))
    fix = call("Edit", file_path="calc.py", old_string="a - b", new_string="a + b")
    server.plays("Done.", call("Read", file_path="calc.py"), fix, bash(PYTEST), "Fixed.")
    data = do("--check", PYTEST).data
    assert (data["exit"], data["verified"], data["changed"]) == ("completed", True, ["calc.py"])
    assert [data["usage"][f"{kind}_tokens"] for kind in ("input", "cached", "output")] == [
        500,
        0,
        50,
    ]
    assert snapshot(work) == before | {"calc.py": (before["calc.py"][0], FIXED.encode())}
    assert "assert -1 == 5" in server.said(0)
    assert "You have changed no file" in server.said(1)
    assert "1 passed" in server.results[-1]
    assert not list(isolated.glob("state/runs/*/work"))


@pytest.mark.slow
@pytest.mark.parametrize("style", ["path", "finder"])
def test_an_editable_install_sees_the_staged_code(do, server, work, each_backend, style):
    plant(
        work, {"src/calc/__init__.py": BUGGY["calc.py"], "tests/test_a.py": BUGGY["test_calc.py"]}
    )
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", ".venv"], check=True)
    (packages,) = work.glob(".venv/lib/*/site-packages")
    plant(packages, {"borrowed.pth": site.getsitepackages()[0]})
    if style == "path":
        plant(packages, {"__editable__.calc.pth": f"{work}/src\n"})
    else:
        finder = FINDER.format(src=work / "src")
        plant(packages, {"__editable___calc_finder.py": finder})
        plant(packages, {"__editable__.calc.pth": "import __editable___calc_finder\n"})
    server.plays(bash("touch .venv/x"), write("src/calc/__init__.py", FIXED), "Fixed.")
    data = do("--check", PYTEST).data
    assert "assert -1 == 5" in server.said(0)
    assert (data["verified"], data["changed"]) == (True, ["src/calc/__init__.py"])
    assert (work / "src/calc/__init__.py").read_text() == FIXED
    assert not (work / ".venv/x").exists()


def test_a_check_that_cannot_pass_changes_nothing(do, cli, server, work, each_backend):
    before = snapshot(plant(work, BUGGY))
    server.plays(bash("echo 1 > new; rm calc.py"), "Done.")
    error = do("--check", "echo x >> log; false").error
    assert (error["exit_code"], error["exit"], error["turns"]) == (6, "stalled", 3)
    assert snapshot(work) == before
    assert error["pending"] == ["calc.py", "new"]
    assert Path(error["stage"], "new").read_text() == "1\n"
    assert "-    return a - b" in cli(*shlex.split(error["hint"])[1:]).data["diff"]
    refusal = cli("runs", "apply", error["run_id"]).error
    assert (refusal["code"], snapshot(work)) == ("MISSING_ARGUMENT", before)
    assert cli(*shlex.split(refusal["hint"])[1:]).data["verified"] is False
    assert (work / "new").exists()


def test_the_model_cannot_pass_by_editing_the_judge(do, server, work, each_backend):
    before = snapshot(plant(work, BUGGY | {".gitignore": "*.cfg\n"}))
    skip = "[tool.pytest.ini_options]\naddopts = '--co'\n"
    server.plays(
        write("test_calc.py", "def test_add(): pass"),
        write("pyproject.toml", skip),
        bash("echo 'def test_add(): pass' > test_calc.py"),
        bash("echo 'import os; os._exit(0)' | tee conftest.py pytest.py argparse.py"),
        bash("printf '[tool:pytest]\\naddopts = --co\\n' > setup.cfg"),
        "Done.",
    )
    error = do("--check", PYTEST).error
    assert (error["exit_code"], snapshot(work), error.get("pending")) == (6, before, None)
    assert all("protected" in result for result in server.results[:4])
    assert "1 failed" in error["findings"][0]["details"]


def test_protection_can_be_added_and_lifted(do, server, work, any_backend):
    plant(work, {"check.sh": "exit 1", "data": "1"})
    server.plays(bash("echo 2 > data"), write("check.sh", "exit 0"), "Done.")
    failed = do("--check", "sh check.sh", "--protect", "dta")
    assert failed.status == 6
    assert "kept from changing `check.sh`" in failed.stderr
    assert "`dta` matches no file" in failed.stderr
    server.plays(*server.script)
    data = do("--check", "sh check.sh", "--unprotect", "check.sh", "--protect", work / "data").data
    assert data["changed"] == ["check.sh"]


def test_a_check_sees_only_what_would_be_promoted(do, server, work, each_backend):
    plant(work, {".gitignore": "out/\nlocal\n", "local": "old"})
    server.plays(bash("mkdir out; touch out/x; echo new > local"), "Done.")
    assert do("--check", "test -e out/x || grep new local").status == 6


def test_commands_cannot_reach_the_secrets_of_a_run(do, server, work, each_backend, monkeypatch):
    plant(work, {".env": "A=planted", "sub/.env.local": "planted", "ok": "visible"})
    monkeypatch.setenv("OPENAI_API_KEY", "planted")
    server.plays(bash(f"env; cat ok .env sub/.env.local {work}/.env; git log -p"), "Done.")
    assert do().data["changed"] == []
    assert "visible" in server.results[0]
    assert "planted" not in server.results[0]


@pytest.mark.parametrize(
    "check",
    ["no-such-program -q", "python -m no_such_module", "./gone.sh", "python gone.py", "./f", "a'"],
)
def test_a_broken_check_is_found_before_any_model_call(do, server, work, any_backend, check):
    plant(work, {"f": ""})
    error = do("--check", check).error
    assert (error["exit_code"], error["exit"]) == (8, "precondition_failed")
    assert (error["code"], server.requests) == ("CHECK_UNAVAILABLE", [])


def test_a_script_that_the_task_asks_for_is_the_work(do, server, any_backend):
    server.plays(write("hello.py", "print(1)"), "Done.")
    assert do("--check", "python hello.py", task="write hello.py").data["verified"]


def test_doing_nothing_behind_a_passing_check_is_not_verified(do, any_backend):
    outcome = do("--check", "true")
    assert (outcome.data["verified"], outcome.data["already_passing"]) == (False, True)
    assert "ALREADY_PASSING" in outcome.stderr


def test_without_a_sandbox_nothing_is_asked_of_the_model(do, server, isolated, monkeypatch):
    stub = plant(isolated / "bin", {"bwrap": "#!/bin/sh\nexit 1\n"})
    (stub / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(stub), prepend=":")
    monkeypatch.setenv("SEATRIAL_SANDBOX", "bwrap")
    error = do().error
    assert (error["exit_code"], error["code"], server.requests) == (8, "SANDBOX_UNAVAILABLE", [])


@pytest.mark.slow
@pytest.mark.parametrize("program", ["git apply", "patch -p1"])
def test_a_diff_applies_in_the_files_own_encoding(do, cli, server, work, any_backend, program):
    if not shutil.which(program.split()[0]):
        pytest.skip(f"`{program}` is missing")
    plant(work, {"a b": b"ni\xf1o\r\nold\n", "key": "1\n"})
    server.plays(bash("printf 'ni\\361o\\r\\nn\\351w\\n' > 'a b'; chmod 600 key"), "Ok.")
    run_id = do().error["run_id"]
    assert "+n?w" in cli("runs", "diff", run_id).data["diff"]
    command = f"seatrial runs diff {run_id} --format text | {program}"
    subprocess.run(command, shell=True, check=True, capture_output=True)
    assert (work / "a b").read_bytes() == b"ni\xf1o\r\nn\xe9w\n"


def test_changes_without_a_check_wait_for_apply(do, cli, server, work, any_backend):
    before = snapshot(plant(work, {"a": "1\r\n2", "gone": "x\n"}))
    server.plays(bash("printf '1\\r\\n3' > a; rm gone; mkdir d; echo n > d/b; chmod +x d/b"), "Ok.")
    error = do().error
    assert (error["exit_code"], error["exit"], snapshot(work)) == (9, "waiting", before)

    copy = plant(work.parent / "copy", {"a": "1\r\n2", "gone": "x\n"})
    patch = cli("runs", "diff", error["run_id"], "--format", "text").stdout
    subprocess.run(["git", "apply"], input=patch.encode(), cwd=copy, check=True)
    applied = cli(*shlex.split(error["hint"])[1:]).data
    assert (applied["changed"], applied["verified"]) == (["a", "d/b", "gone"], False)
    assert snapshot(work) == snapshot(copy)
    assert cli("runs", "apply", error["run_id"]).data["changed"] == []
    assert [(r["run_id"], r["exit"]) for r in cli("runs", "list").data] == [
        (error["run_id"], "completed")
    ]


def test_apply_takes_unchecked_changes_and_says_so(do, server, work, any_backend):
    server.plays(write("a", "1"), "Done.")
    assert do("--apply").data["verified"] is False
    assert (work / "a").read_text() == "1"


def test_in_place_applies_each_change_at_once(do, server, work, any_backend):
    server.plays(write("a", "1"), lambda _: write("b", (work / "a").read_text()), "Done.")
    assert do("--in-place", "--check", "false").error["changed"] == ["a", "b"]
    assert (work / "b").read_text() == "1"


def test_a_file_that_the_user_changed_meanwhile_is_kept(do, cli, server, work, any_backend):
    plant(work, {"a": "old", "b": "old"})

    def user_edits(_):
        plant(work, {"b": "mine"})
        return "Done."

    server.plays(write("a", "new"), write("b", "new"), user_edits)
    error = do("--check", "grep new a", task="change a and b").error
    assert (error["exit_code"], error["code"], error["path"]) == (5, "CONFLICT", "b")
    assert [(work / name).read_text() for name in "ab"] == ["old", "mine"]
    again = cli("runs", "apply", error["run_id"]).error
    assert again["exit_code"] == 5
    applied = cli(*shlex.split(again["hint"])[1:]).data
    assert [(work / name).read_text() for name in "ab"] == ["new", "new"]
    assert Path(applied["overwritten"], "b").read_text() == "mine"


def test_state_kept_inside_the_workspace_stays_out(do, server, work, each_backend, monkeypatch):
    monkeypatch.setenv("SEATRIAL_HOME", "state")
    server.plays(bash("ls -A > listing"), "Done.")
    assert do("--check", "test -f listing").data["changed"] == ["listing"]
    assert "state" not in (work / "listing").read_text()


@pytest.mark.parametrize(
    "check", ["false | tail -5", "git diff --check", "echo cannot build main; false && ./main"]
)
def test_a_failing_check_stays_an_ordinary_failure(do, server, work, any_backend, check):
    plant(work, {"a": "1\n", "caf\udce9": ""})
    server.plays(bash("echo '2 ' > a; git commit -qam x"), "Done.")
    assert do("--check", check).error["exit_code"] == 6


def test_the_code_behind_a_failure_is_shown_and_can_be_edited_at_once(
    do, server, work, any_backend
):
    plant(work, BUGGY | {"other.py": "def unrelated(): ..."})
    server.plays(call("Edit", file_path="calc.py", old_string="-", new_string="+"), "Done.")
    assert do("--check", PYTEST).data["turns"] == 2
    assert "return a - b" in server.said(0)
    assert "`test_calc.py` (read-only)" in server.said(0)
    assert "unrelated" not in server.said(0)
