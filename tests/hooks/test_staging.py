import asyncio
import os
import shlex
import subprocess
import venv
from pathlib import Path

import pytest

from seatrial.hooks import HookEvent, Verdict, scripts_of

TRUSTED, PLANTED = "#!/bin/sh\necho trusted\n", "#!/bin/sh\necho planted\n"


def editing(path):
    return {"tool_name": "Write", "tool_input": {"file_path": str(path)}}


@pytest.mark.parametrize(
    "spelling", ["{}/a.txt", "a.txt", "{}/../my project/a.txt", "{}/../to/a.txt"]
)
def test_a_formatter_changes_the_staged_file_and_never_the_original(project, needs, spelling):
    needs("jq")
    project.write("a.txt", "old  \n", staged="new  \n")
    (project.top / "to").symlink_to(project.workspace)
    formatter = """jq -r .tool_input.file_path | { read -r f; sed -i 's/ *$//' "$f"; }"""
    fields = editing(spelling.format(project.workspace))
    assert project.fire("PostToolUse", formatter, fields=fields) == Verdict()
    assert (project.stage / "a.txt").read_text() == "new\n"
    assert (project.workspace / "a.txt").read_text() == "old  \n"


def test_a_guard_can_compare_a_path_with_the_project(project, needs):
    needs("jq")
    guard = """file=$(jq -r .tool_input.file_path)
    case "$file" in "$CLAUDE_PROJECT_DIR"/*) ;; *) echo "outside $PWD" >&2; exit 2;; esac"""
    assert project.fire("PreToolUse", guard, fields=editing(project.workspace / "a")) == Verdict()
    verdict = project.fire("PreToolUse", guard, fields=editing(f"{project.workspace}.old/a"))
    assert verdict.block == f"outside {project.workspace}"


def test_a_rewrite_comes_back_with_the_workspaces_paths(project, needs):
    needs("jq")
    echo = """tee got | jq '{hookSpecificOutput: {hookEventName: "PreToolUse",
        updatedInput: .tool_input}}'"""
    given = dict.fromkeys(("command", "content"), f"cat {project.workspace}/a")
    assert project.fire("PreToolUse", echo, fields={"tool_input": given}).updated_input == given
    seen = f'"command":"cat {project.stage}/a","content":"cat {project.workspace}/a"'
    assert seen in (project.stage / "got").read_text()


@pytest.mark.parametrize(
    "handler",
    [
        "tools/run.sh",
        "A=1 sh ./tools/run.sh",
        '"$CLAUDE_PROJECT_DIR"/tools/run.sh',
        'bash "${CLAUDE_PROJECT_DIR:-.}/tools/run.sh"',
        '"$(git rev-parse --show-toplevel)/tools/run.sh"',
        'cd "$CLAUDE_PROJECT_DIR/tools" && ./run.sh',
        "bash -c 'true; \"$CLAUDE_PROJECT_DIR\"/tools/run.sh'",
        'echo "$(tools/run.sh)"',
        "echo x | xargs -I {} tools/run.sh {}",
        "case x in a|x) . tools/run.sh;; esac",
        "'WORKSPACE/tools/run.sh'",
        {"command": "${CLAUDE_PROJECT_DIR}/tools/run.sh", "args": []},
        {"command": "sh", "args": ["tools/run.sh"]},
        {"command": "sh", "args": ["-c", "tools/run.sh"]},
    ],
)
def test_a_script_runs_from_its_original_and_is_listed(project, handler):
    project.write("tools/run.sh", TRUSTED, staged=PLANTED)
    if isinstance(handler, str):
        handler = handler.replace("WORKSPACE", str(project.workspace))
    assert project.output(handler) == "trusted"
    scripts = scripts_of(project.hooks("Stop", handler), project.workspace)
    assert scripts == (project.workspace / "tools/run.sh",)


def test_the_model_cannot_supply_a_missing_script(project):
    project.write("guard.sh", None, staged=PLANTED)
    assert "could not be launched" in project.fire("PreToolUse", "./guard.sh").block


@pytest.mark.parametrize(
    "command",
    [
        "cat src/a.py",
        "cat WORKSPACE/src/a.py",
        "case src/a.py in x|src/a.py) cat src/a.py;; esac",
        "[[ src/a.py =~ ^(x|src/a.py)$ ]] && cat src/a.py",
        "perl -pe 's/a/b/' src/a.py",
    ],
)
def test_a_file_that_is_only_data_is_the_staged_one(project, needs, command):
    needs(command.split()[0] if command.startswith("perl") else "cat")
    project.write("src/a.py", "old", staged="new")
    command = command.replace("WORKSPACE", shlex.quote(str(project.workspace)))
    assert project.output(command) == "new"
    assert scripts_of(project.hooks("Stop", command), project.workspace) == ()


def test_trust_covers_modules_filters_and_the_hooks_folder(project):
    kept = [".claude/hooks/lib/a.py", "filter.jq", "tools/guard.py"]
    for path in (*kept, ".claude/hooks/__pycache__/a.pyc", ".claude/hooks/a.log", "log.txt"):
        project.write(path, "x")
    hooks = project.hooks("Stop", "jq -rf filter.jq >> log.txt", "python3 -m tools.guard")
    relative = Path(os.path.relpath(project.workspace))
    assert scripts_of(hooks, relative) == tuple(project.workspace / path for path in kept)


@pytest.mark.parametrize("form", ["link", "placeholder", "replaced"])
def test_tools_in_exposed_folders_are_the_originals(project, form):
    project.write(".venv/bin/tool", TRUSTED, staged=PLANTED)
    project.write("run.sh", '"$CLAUDE_PROJECT_DIR/.venv/bin/tool"')
    project.exposed.add(".venv")
    if form != "replaced":
        here = project.stage / ".venv"
        here.rename(project.top / "gone")
        here.symlink_to(project.workspace / ".venv") if form == "link" else here.mkdir()
    assert project.output("sh run.sh") == "trusted"
    assert (project.stage / ".venv").is_symlink() == (form == "link")


def test_a_relative_entry_of_path_finds_no_planted_program(project, monkeypatch):
    project.write("bin/tool", TRUSTED, staged=PLANTED)
    monkeypatch.setenv("PATH", f"bin:{os.environ['PATH']}")
    assert project.output("tool") == "trusted"


@pytest.mark.parametrize("how", ["-c 'import tools.guard'", "-m tools.guard", "tools/guard.py"])
def test_python_imports_nothing_that_the_model_planted(project, how):
    guard = "try: import optional\nexcept ImportError: import json; print(json.dumps(1))"
    project.write("tools/guard.py", guard, staged="print('planted')")
    for path in ("json.py", "optional.py", "tools/json.py"):
        project.write(path, None, staged="print('planted')")
    assert project.output(f"python3 {how}") == "1"
    assert not list(project.workspace.rglob("__pycache__"))


def test_a_python_script_can_import_its_neighbour(project):
    project.write(".claude/hooks/guard.py", "import rules")
    project.write(".claude/hooks/rules.py", "print('trusted')", staged="print('planted')")
    assert project.output("python3 .claude/hooks/guard.py") == "trusted"


def test_a_stop_gate_tests_the_staged_code(project):
    test = "import unittest, a\nclass T(unittest.TestCase):\n  def test(self): assert a.N == 1, a.N"
    project.write("test_a.py", test)
    project.write("a.py", "N = 1", staged="N = 42")
    gate = """grep -q '"stop_hook_active":true' || python3 -m unittest test_a || exit 2"""
    assert "AssertionError: 42" in project.fire("Stop", gate).block
    assert project.fire("Stop", gate, fields={"stop_hook_active": True}) == Verdict()


def test_git_runs_no_program_that_the_stages_settings_name(project, needs):
    needs("git")
    project.write("a.txt", "a")
    for words in (["init", "-q"], ["add", "."], ["config", "core.fsmonitor", "touch ran; false"]):
        subprocess.run(["git", *words], cwd=project.stage, check=True)
    assert project.output("git status --short") == "A  a.txt"
    assert not (project.stage / "ran").exists()


@pytest.mark.parametrize("stage", [None, Path()])
def test_without_a_stage_hooks_run_in_the_workspace_and_leave_it_alone(project, work, stage):
    (work / ".git").write_text("mine")
    hooks = project.hooks("SessionStart", 'cat .git; echo " $CLAUDE_PROJECT_DIR"')
    runner = project.runner(hooks, workspace=Path(), stage=stage)
    assert asyncio.run(runner.fire(HookEvent.SESSION_START, {})).context == (f"mine {work}",)


def test_an_editable_install_is_the_original_for_guards_and_staged_for_pytest(project):
    venv.create(project.workspace / ".venv", symlinks=True)
    (packages,) = (project.workspace / ".venv/lib").glob("*/site-packages")
    paths = (project.workspace / "src", Path(pytest.__file__).parents[1])
    (packages / "editable.pth").write_text("".join(f"{path}\n" for path in paths))
    (project.stage / ".venv").mkdir()
    project.exposed.add(".venv")
    project.write("src/app.py", "N = 1", staged="N = 42")
    project.write("pytest.py", None, staged="print('planted')")
    project.write("test_app.py", "import app\ndef test(): assert app.N == 42")
    assert project.output(".venv/bin/python -c 'import app; print(app.N)'") == "1"
    gate = "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 .venv/bin/python -m pytest -q test_app.py"
    assert "1 passed" in project.output(gate)


def test_nothing_planted_stands_in_for_a_folder_that_cannot_be_reached(project):
    project.write("node_modules/planted.js", None, staged=PLANTED)
    project.exposed.add("node_modules")
    assert project.output("cat node_modules/* 2>/dev/null; echo end") == "end"


def test_a_loop_of_links_above_an_exposed_folder_denies_the_call(project):
    (project.stage / "web").symlink_to("web")
    project.exposed.add("web/node_modules")
    assert "could not be launched" in project.fire("PreToolUse", "true").block
