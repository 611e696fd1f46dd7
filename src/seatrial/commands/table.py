"""Every command. Handlers are imported when they run, so that help is quick."""

from collections.abc import Awaitable, Callable
from importlib import import_module
from typing import Any

from msgspec import Struct

from seatrial.commands import parameters, skill_parameters, workflow_parameters
from seatrial.commands.context import Context
from seatrial.commands.options import Parameters

Handler = Callable[[Any, Context], Awaitable[object]]


class Command(Struct, frozen=True):
    """`handler` is `module:function`. Its return annotation is the type of the command's data."""

    name: str
    description: str
    parameters: type[Parameters]
    handler: str
    examples: tuple[str, ...]

    def load(self) -> Handler:
        module, function = self.handler.split(":")
        handler: Handler = getattr(import_module(f"seatrial.commands.{module}"), function)
        return handler


GROUPS = {
    "runs": "Past and waiting runs.",
    "memory": "What agents remember across runs.",
    "skill": "Instructions that a model loads when it needs them.",
    "workflow": "State machines in JSON, which are proved before they run.",
}

_RUN_ID = "20260105-093000-0a1b2c3d4e"

COMMANDS = (
    Command(
        "new",
        "Build an agent and its checker from a sentence.",
        parameters.New,
        "new:new",
        (
            'new "Sort a support email into billing, bug or other"',
            'new "Convert data.csv into data.json" --dir convert --model local --json',
        ),
    ),
    Command(
        "check",
        "Prove an agent's checker on its cases, without a model.",
        parameters.Check,
        "check:check",
        ("check support-email", "check support-email --record --json"),
    ),
    Command(
        "run",
        "Run an agent once, and enforce its checks.",
        parameters.Run,
        "work:run",
        (
            'run support-email "I was charged twice for order A-1042"',
            "run support-email --json < email.txt",
        ),
    ),
    Command(
        "do",
        "Do a task on this folder's files with the general agent.",
        parameters.Do,
        "work:do",
        (
            'do "make the failing test pass" --check "python -m pytest -q"',
            'do "add a docstring to main.py" --apply --json',
        ),
    ),
    Command(
        "chat",
        "Talk with an agent that works on this folder's files.",
        parameters.Chat,
        "chat:chat",
        ("chat --mode acceptEdits", f"chat --resume {_RUN_ID}"),
    ),
    Command(
        "runs list",
        "List runs, newest first.",
        parameters.RunsList,
        "runs:list_runs",
        ("runs list", "runs list --limit 5 --json"),
    ),
    Command(
        "runs show",
        "Show how a run went.",
        parameters.OneRun,
        "runs:show",
        (f"runs show {_RUN_ID}", f"runs show {_RUN_ID} --json"),
    ),
    Command(
        "runs diff",
        "Show the changes that a run made.",
        parameters.OneRun,
        "runs:diff",
        (f"runs diff {_RUN_ID}", f"runs diff {_RUN_ID} --json"),
    ),
    Command(
        "runs apply",
        "Move a run's waiting changes into its workspace.",
        parameters.RunsApply,
        "runs:apply",
        (f"runs apply {_RUN_ID}", f"runs apply {_RUN_ID} --overwrite --json"),
    ),
    Command(
        "runs resume",
        "Go on with a run that crashed or was stopped.",
        parameters.RunsResume,
        "again:resume",
        (f"runs resume {_RUN_ID}", f"runs resume {_RUN_ID} --max-usd 10 --json"),
    ),
    Command(
        "runs cancel",
        "Stop a run, from any terminal.",
        parameters.RunsCancel,
        "runs:cancel",
        (f"runs cancel {_RUN_ID}", f"runs cancel {_RUN_ID} --json"),
    ),
    Command(
        "runs undo",
        "Take a run's changes out of its workspace.",
        parameters.RunsUndo,
        "runs:undo",
        (f"runs undo {_RUN_ID}", f"runs undo {_RUN_ID} --turn 3 --json"),
    ),
    Command(
        "runs fork",
        "Start a new run from an earlier one's work, without its conversation.",
        parameters.RunsFork,
        "again:fork",
        (f'runs fork {_RUN_ID} "now add a docstring"', f"runs fork {_RUN_ID} --turn 3 --json"),
    ),
    Command(
        "runs replay",
        "Check that a journal holds what the loop would decide. Calls nothing.",
        parameters.OneRun,
        "runs:replay",
        (f"runs replay {_RUN_ID}", f"runs replay {_RUN_ID} --json"),
    ),
    Command(
        "runs prune",
        "Delete old runs.",
        parameters.RunsPrune,
        "prune:prune",
        ("runs prune --older-than 7d --dry-run", "runs prune --keep 100 --yes --json"),
    ),
    Command(
        "memory list",
        "List what an agent remembers in this workspace, newest first.",
        parameters.MemoryList,
        "memory:list_entries",
        ("memory list", "memory list --agent support-email --scope private --json"),
    ),
    Command(
        "memory show",
        "Show one entry.",
        parameters.MemoryShow,
        "memory:show",
        ("memory show test-database", "memory show team/release-day --json"),
    ),
    Command(
        "memory forget",
        "Delete one entry.",
        parameters.MemoryForget,
        "memory:forget",
        ("memory forget test-database", "memory forget team/release-day --yes --json"),
    ),
    Command(
        "workflow new",
        "Build a workflow from a sentence, and prove it.",
        parameters.New,
        "new:new_workflow",
        (
            'workflow new "Draft a reply to an email, have a person approve it, then send it"',
            'workflow new "Pay an invoice, with approval if it is over 500" --dir pay --json',
        ),
    ),
    Command(
        "workflow check",
        "Find what is wrong with a workflow, and prove its properties.",
        workflow_parameters.WorkflowCheck,
        "workflow_check:check_workflow",
        ("workflow check refunds", "workflow check flow.json --actor pay --strict --json"),
    ),
    Command(
        "workflow simulate",
        "Take a workflow down one path, with a script for every answer.",
        workflow_parameters.WorkflowSimulate,
        "workflows:simulate_one",
        ("workflow simulate refunds --script script.json", "workflow simulate flow.json --json"),
    ),
    Command(
        "workflow explore",
        "Walk every path for all inputs, and prove a claim or show what breaks it.",
        workflow_parameters.WorkflowExplore,
        "workflows:explore_all",
        ("workflow explore refunds", "workflow explore flow.json --before review paying --json"),
    ),
    Command(
        "workflow draw",
        "Draw a workflow as Mermaid or a picture, with the path that breaks a claim.",
        workflow_parameters.WorkflowDraw,
        "workflow_draw:draw",
        ("workflow draw refunds --output refunds.svg", "workflow draw flow.json --finishes --json"),
    ),
    Command(
        "workflow run",
        "Run a workflow until it finishes or waits for a person.",
        workflow_parameters.WorkflowRun,
        "workflow_run:run",
        (
            'workflow run flow.json "It came broken"',
            "workflow run refunds --json < claim.json",
        ),
    ),
    Command(
        "skill list",
        "List the skills that a run would find, by name.",
        skill_parameters.SkillList,
        "skills:list_skills",
        ("skill list", "skill list --agent support-email --json"),
    ),
    Command(
        "skill show",
        "Show one skill.",
        skill_parameters.SkillShow,
        "skills:show",
        ("skill show poster", "skill show poster --json"),
    ),
    Command(
        "skill new",
        "Start a skill in this project.",
        skill_parameters.SkillNew,
        "authoring:new",
        ("skill new release-notes", 'skill new invoices --description "Checks invoices." --json'),
    ),
    Command(
        "skill lint",
        "Check skills strictly against the Agent Skills format.",
        skill_parameters.SkillLint,
        "authoring:lint",
        ("skill lint", "skill lint skills/poster .agents/skills --json"),
    ),
    Command(
        "skill search",
        "Search the registry for skills.",
        skill_parameters.SkillSearch,
        "skill_search:search",
        ('skill search "pdf forms"', 'skill search xlsx "excel chart" --json'),
    ),
    Command(
        "skill add",
        "Audit skills from a repository or a folder, and install them if you agree.",
        skill_parameters.SkillAdd,
        "skill_install:add",
        ("skill add owner/repo --skill pdf", "skill add ../poster --dry-run --json"),
    ),
    Command(
        "skill verify",
        "Check that no installed skill has changed since it was pinned.",
        skill_parameters.SkillVerify,
        "skill_verify:verify",
        ("skill verify", "skill verify --agent support-email --json"),
    ),
    Command(
        "doctor",
        "Show the sandbox, keys and model that a run would use.",
        parameters.Doctor,
        "doctor:doctor",
        ("doctor", "doctor --model anthropic/claude-haiku-4-5 --call --json"),
    ),
)
