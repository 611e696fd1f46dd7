"""What each command's data looks like to a person."""

import json
import textwrap

from seatrial.audit.cli.report import CliAudit, Outcome
from seatrial.builder.plan import Declaration
from seatrial.commands.batches.outcome import Batched
from seatrial.commands.building.new import NewAgent, NewWorkflow
from seatrial.commands.building.new_from import CopiedAgent
from seatrial.commands.calling import FirstRequest
from seatrial.commands.context import DryRun, Failure, Page
from seatrial.commands.installation.doctor import Report
from seatrial.commands.memory.entries import Forgotten, Memories, MemoryDetails
from seatrial.commands.repository.cite import CitationFinding, CitationsChecked
from seatrial.commands.repository.scaffold import Scaffolded, ScaffoldPreview
from seatrial.commands.runs.past import (
    Applied,
    Cancelled,
    Replay,
    RunDetails,
    RunDiff,
    Undone,
)
from seatrial.commands.runs.prune import Pruned
from seatrial.commands.runs.report import Reported
from seatrial.commands.servers.worker import Served
from seatrial.commands.skills.add import SkillPlan, SkillsAdded
from seatrial.commands.skills.authoring import Linted, NewSkill
from seatrial.commands.skills.install import SkillInstalled
from seatrial.commands.skills.listing import SkillDetails, SkillRecords
from seatrial.commands.skills.search import SkillsFound
from seatrial.commands.skills.verify import SkillsVerified
from seatrial.commands.trials.improve import Improved
from seatrial.commands.workflows.draw import Drawing
from seatrial.commands.working.chat import Chatted
from seatrial.core.consent import Question
from seatrial.core.operator import Level
from seatrial.core.text import counted, names
from seatrial.frontends.amounts import usd
from seatrial.frontends.screens import (
    audits,
    building,
    citations,
    doctor,
    memory,
    runs,
    scaffolds,
    skill_review,
    skills,
    trials,
    workflows,
)
from seatrial.frontends.screens.layout import Line, diff_lines, labelled, problem_lines
from seatrial.runtime.result import Result
from seatrial.runtime.rights.governance import Grants
from seatrial.runtime.steps.performer import Proposal
from seatrial.skills.lint import Finding
from seatrial.trial.proof import Proof
from seatrial.trial.scores import Trial
from seatrial.workflow.check import Report as WorkflowReport
from seatrial.workflow.exploration.explore import Exploration
from seatrial.workflow.simulate import Simulation


def screen(data: object) -> list[Line]:
    """The data itself, which goes to stdout."""
    match data:
        case Result():
            return [(runs.output_text(data), None)]
        case Declaration() | NewAgent() | NewWorkflow() | CopiedAgent() | Proof():
            return building.lines(data)
        case Reported():
            return [(data.output, None)]
        case Batched():
            return [(path, None) for path in (data.output, data.files) if path]
        case CliAudit():
            return audits.lines(data.checks)
        case CitationsChecked():
            return citations.lines(data)
        case Scaffolded() | ScaffoldPreview():
            return scaffolds.lines(data)
        case Trial() | Improved():
            return trials.lines(data)
        case Proposal() | RunDiff():
            return diff_lines(data.diff)
        case Question():
            return runs.asking(data)
        case Grants():
            return [(f"  {line}", "yellow") for line in data.lines]
        case Applied() | Undone():
            return [(path, None) for path in data.changed]
        case FirstRequest():
            headers = (f"{name}: {value}" for name, value in data.request.headers.items())
            body = json.dumps(data.request.body, indent=2, ensure_ascii=False)
            return [(line, None) for line in (*data.actions, *headers, "", body)]
        case SkillsFound() | SkillPlan() | SkillsAdded() | SkillsVerified() | SkillInstalled():
            return skill_review.lines(data)
        case DryRun():
            return [(action, None) for action in data.actions]
        case Pruned():
            return [(run_id, None) for run_id in data.deleted]
        case Memories():
            return memory.listing(data)
        case MemoryDetails():
            return memory.details(data)
        case SkillRecords():
            return skills.listing(data)
        case NewSkill():
            return labelled([("file", data.file), ("link", data.link), ("next", data.next)])
        case Linted():
            return skills.findings(data.findings)
        case SkillDetails():
            return skills.details(data)
        case WorkflowReport():
            return workflows.report(data)
        case Simulation():
            return workflows.simulation(data)
        case Exploration():
            return workflows.exploration(data)
        case Drawing():
            return [(line, None) for line in (data.output or data.mermaid).splitlines()]
        case Forgotten():
            return [(data.path, None)] if data.path else []
        case Cancelled() | Replay() | Chatted() | Served():
            return []
        case RunDetails():
            return runs.details(data)
        case Report():
            return doctor.lines(data)
        case list():
            return [(runs.record(record), None) for record in data]
    raise TypeError(f"no screen shows a {type(data).__name__}")


def summary(data: object, passed: tuple[str, ...] = ()) -> list[tuple[Level, str]]:
    """What there is to say about the data, which goes to stderr. `passed` are checks."""
    match data:
        case Result():
            notes: list[tuple[Level, str]] = []
            if data.changed:
                notes.append(("ok", f"changed {names(data.changed)}"))
            if passed:
                notes.append(("ok", f"passed: {'; '.join(passed)}"))
            notes += [("warn", f.message) for f in data.findings if f.severity == "warning"]
            if data.unchecked:
                notes.append(("info", f"no check could judge {names(data.unchecked)}"))
            spent = f"{counted(data.turns, 'turn')}, {usd(data.cost)}"
            verdict = "verified" if data.verified else "completed, but not verified"
            return [*notes, ("ok" if data.verified else "warn", f"{verdict} ({spent})")]
        case Chatted() if data.run_id:
            changed = f"changed {names(data.changed)}; " if data.changed else ""
            return [("ok", f"{changed}{counted(data.turns, 'turn')}, {usd(data.cost)}")]
        case NewAgent() | NewWorkflow():
            return [("ok", f"built `{data.path}` ({usd(data.cost)})")]
        case Trial() | Improved():
            return [("ok", trials.outcome(data))]
        case Batched():
            return [("warn" if data.rows.unverified else "ok", _batched(data))]
        case Applied() if data.changed:
            kept = f"; your versions are in `{data.overwritten}`" if data.overwritten else ""
            return [("ok", f"applied, {'verified' if data.verified else 'not verified'}{kept}")]
        case Applied() | RunDiff() if not data.changed:
            return [("ok", "the run has no changes waiting")]
        case Undone() if data.changed:
            kept = f"; your versions are in `{data.overwritten}`" if data.overwritten else ""
            return [("ok", f"undone; `runs apply {data.run_id}` brings the changes back{kept}")]
        case Undone():
            return [("ok", "the workspace holds no changes of the run to undo")]
        case Cancelled():
            return [("ok", "cancelled" if data.cancelled else f"the run had ended as {data.exit}")]
        case Served():
            return [("ok", f"the worker {data.worker} has stopped, after {data.slices:,} slices")]
        case Replay():
            return [("ok", f"all {data.events} events are what the loop would decide")]
        case SkillsFound() | SkillsAdded() | SkillsVerified() | SkillInstalled():
            return [("ok", skill_review.outcome(data))]
        case CopiedAgent():
            return [("ok", f"copied to `{data.path}`")]
        case Reported():
            return [("ok", "wrote the report; open it in a browser")]
        case CliAudit():
            clean = not (data.failed or data.not_checked)
            return [("ok" if clean else "warn", audits.outcome(data))]
        case CitationsChecked():
            return [("ok", citations.outcome(data))]
        case Scaffolded():
            return [("ok", scaffolds.outcome(data))]
        case DryRun():
            return [("ok", data.summary)]
        case Pruned():
            spared = f"; {len(data.spared)} are unfinished and stay" if data.spared else ""
            cached = f" and {data.answers} cached answers" * bool(data.answers)
            size = f"{data.bytes / 1e6:.1f} MB"
            return [("ok", f"deleted {len(data.deleted)}{cached}, {size}{spared}")]
        case Memories() if not data:
            return [("ok", "the agent has no memories in this workspace")]
        case Forgotten(deleted=True):
            return [("ok", f"forgot `{data.scope}/{data.name}`")]
        case NewSkill():
            return [("ok", f"started `{data.name}`; write its instructions in that file")]
        case Drawing() if data.next:
            return [("ok", f"for a picture, run `{data.next}`")]
        case Linted():
            return [("ok", data.summary)]
        case WorkflowReport():
            return [("ok", workflows.outcome(data))]
        case SkillRecords() if not data:
            return [("ok", "there are no skills here; `seatrial skill new NAME` starts one")]
        case Page(total=0):
            return [("ok", "there are no runs to list; those of a batch show with `--all`")]
    return []


def failure_lines(failure: Failure) -> list[Line]:
    """What follows an error's message."""
    problem, extras = failure.problem, failure.extras
    lines: list[Line] = [(textwrap.indent(problem.details, "  "), None)] if problem.details else []
    if isinstance(findings := extras.get("findings"), tuple):
        match findings:
            case (Finding(), *_):
                lines += skills.findings(findings)
            case (Outcome(), *_) if isinstance(others := extras["other_checks"], tuple):
                lines += audits.lines((*findings, *others))
            case (CitationFinding(), *_):
                lines += citations.findings(findings)
            case _:
                lines += problem_lines(findings)
    if isinstance(findings, list):  # a workflow's, each of which names a state
        lines += workflows.findings(findings)
    if isinstance(verdicts := extras.get("verdicts"), list):
        lines += workflows.verdicts(verdicts)
    if isinstance(scores := extras.get("scores"), tuple):
        lines += trials.table(scores)
    if isinstance(attempts := extras.get("attempts"), tuple):
        lines += trials.attempts(attempts)
    if isinstance(batch := extras.get("batch"), Batched):
        lines.append((f"  {batch.output}: {_batched(batch)}", None))
    if isinstance(trail := extras.get("trail"), list):
        lines += workflows.trail(trail)
    if isinstance(question := extras.get("question"), Question):
        lines += runs.asking(question)
    if isinstance(pending := extras.get("pending"), tuple):
        lines.append((f"  not applied: {names(pending)}", None))
    lines += [(f"  {key}: {extras[key]}", None) for key in ("stage", "draft") if extras.get(key)]
    return [*lines, (f"  hint: {problem.hint}", "cyan")]


def _batched(data: Batched) -> str:
    return f"{data.rows.in_words()} ({usd(data.cost)})"
