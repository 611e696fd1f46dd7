"""What each command's data looks like to a person."""

import json
import textwrap
from collections.abc import Iterable

from seatrial.audit.cli.report import CliAudit, Outcome
from seatrial.builder.plan import Declaration
from seatrial.commands.authoring import Linted, NewSkill
from seatrial.commands.batch_outcome import Batched
from seatrial.commands.calling import FirstRequest
from seatrial.commands.chat import Chatted
from seatrial.commands.cite import CitationFinding, CitationsChecked
from seatrial.commands.context import DryRun, Failure, Page
from seatrial.commands.doctor import Report
from seatrial.commands.improve import Improved
from seatrial.commands.memory import Forgotten, Memories, MemoryDetails
from seatrial.commands.new import NewAgent, NewWorkflow
from seatrial.commands.new_from import CopiedAgent
from seatrial.commands.prune import Pruned
from seatrial.commands.report import Reported
from seatrial.commands.runs import (
    Applied,
    Cancelled,
    Replay,
    RunDetails,
    RunDiff,
    RunRecord,
    Undone,
)
from seatrial.commands.scaffold import Scaffolded, ScaffoldPreview
from seatrial.commands.skill_install import SkillPlan, SkillsAdded
from seatrial.commands.skill_search import SkillsFound
from seatrial.commands.skill_shipped import SkillInstalled
from seatrial.commands.skill_verify import SkillsVerified
from seatrial.commands.skills import SkillDetails, SkillRecords
from seatrial.commands.worker import Served
from seatrial.commands.workflow_draw import Drawing
from seatrial.core.consent import Question
from seatrial.core.findings import distinct
from seatrial.core.ledger import Account
from seatrial.core.operator import Level
from seatrial.core.problem import Problem
from seatrial.core.text import counted, names, shorten
from seatrial.frontends import (
    audit_screens,
    cite_screens,
    new_screens,
    scaffold_screens,
    skill_review,
    skill_screens,
    trial_screens,
    workflow_screens,
)
from seatrial.frontends.amounts import usd
from seatrial.runtime.governance import Grants
from seatrial.runtime.performer import Proposal
from seatrial.runtime.result import Result
from seatrial.skills.lint import Finding
from seatrial.trial.proof import Proof
from seatrial.trial.scores import Trial
from seatrial.workflow.check import Report as WorkflowReport
from seatrial.workflow.explore import Exploration
from seatrial.workflow.simulate import Simulation

Line = tuple[str, str | None]
"""Text and its colour."""

_Row = tuple[str, str | Iterable[str] | None]
_DIFF_COLORS = {"+": "green", "-": "red", "@": "cyan"}
_LISTED_FINDINGS = 10


def screen(data: object) -> list[Line]:
    """The data itself, which goes to stdout."""
    match data:
        case Result():
            return [(_output(data), None)]
        case Declaration():
            return _table(_declaration(data))
        case NewAgent():
            rows = [*_declaration(data.declaration), *_proof(data.proof, data.level)]
            scores = [("", None), *trial_screens.table(data.scores)] if data.scores else []
            return [*_table([*rows, ("next", data.next)]), *scores]
        case CopiedAgent():
            return new_screens.lines(data)
        case Reported():
            return [(data.output, None)]
        case Batched():
            return [(path, None) for path in (data.output, data.files) if path]
        case CliAudit():
            return audit_screens.lines(data.checks)
        case CitationsChecked():
            return cite_screens.lines(data)
        case Scaffolded() | ScaffoldPreview():
            return scaffold_screens.lines(data)
        case NewWorkflow():
            proved = [verdict.claim for verdict in data.proof.verdicts]
            return _table(
                [*_declaration(data.declaration), ("proved", proved), ("next", data.next)]
            )
        case Proof():
            return _table(_proof(data, data.level)) + _problems(data.findings)
        case Trial() | Improved():
            return trial_screens.lines(data)
        case Proposal() | RunDiff():
            return _diff(data.diff)
        case Question():
            return _question(data)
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
            return _memories(data)
        case MemoryDetails():
            rows = [("name", f"{data.scope}/{data.name}"), ("type", data.type), ("saved", data.age)]
            rows += [("description", data.description), ("path", data.path)]
            return [*_table(rows), ("", None), (data.content, None)]
        case SkillRecords():
            return skill_screens.listing(data)
        case NewSkill():
            return _table([("file", data.file), ("link", data.link), ("next", data.next)])
        case Linted():
            return skill_screens.findings(data.findings)
        case SkillDetails():
            return skill_screens.details(data)
        case WorkflowReport():
            return workflow_screens.report(data)
        case Simulation():
            return workflow_screens.simulation(data)
        case Exploration():
            return workflow_screens.exploration(data)
        case Drawing():
            return [(line, None) for line in (data.output or data.mermaid).splitlines()]
        case Forgotten():
            return [(data.path, None)] if data.path else []
        case Cancelled() | Replay() | Chatted() | Served():
            return []
        case RunDetails():
            return _table(_details(data)) + _problems(data.result.findings if data.result else ())
        case Report():
            heading = _table([("problems", str(len(distinct(data.problems)) or "none"))])
            return _table(_report(data)) + heading + _problems(data.problems)
        case list():
            return [(_record(record), None) for record in data]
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
            return [("ok", trial_screens.outcome(data))]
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
            return [("ok" if clean else "warn", audit_screens.outcome(data))]
        case CitationsChecked():
            return [("ok", cite_screens.outcome(data))]
        case Scaffolded():
            return [("ok", scaffold_screens.outcome(data))]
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
            return [("ok", workflow_screens.outcome(data))]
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
                lines += skill_screens.findings(findings)
            case (Outcome(), *_) if isinstance(others := extras["other_checks"], tuple):
                lines += audit_screens.lines((*findings, *others))
            case (CitationFinding(), *_):
                lines += cite_screens.findings(findings)
            case _:
                lines += _problems(findings)
    if isinstance(findings, list):  # a workflow's, each of which names a state
        lines += workflow_screens.findings(findings)
    if isinstance(verdicts := extras.get("verdicts"), list):
        lines += workflow_screens.verdicts(verdicts)
    if isinstance(scores := extras.get("scores"), tuple):
        lines += trial_screens.table(scores)
    if isinstance(attempts := extras.get("attempts"), tuple):
        lines += trial_screens.attempts(attempts)
    if isinstance(batch := extras.get("batch"), Batched):
        lines.append((f"  {batch.output}: {_batched(batch)}", None))
    if isinstance(trail := extras.get("trail"), list):
        lines += workflow_screens.trail(trail)
    if isinstance(question := extras.get("question"), Question):
        lines += _question(question)
    if isinstance(pending := extras.get("pending"), tuple):
        lines.append((f"  not applied: {names(pending)}", None))
    lines += [(f"  {key}: {extras[key]}", None) for key in ("stage", "draft") if extras.get(key)]
    return [*lines, (f"  hint: {problem.hint}", "cyan")]


def _batched(data: Batched) -> str:
    return f"{data.rows.in_words()} ({usd(data.cost)})"


def _diff(diff: str) -> list[Line]:
    return [(line, _DIFF_COLORS.get(line[:1])) for line in diff.split("\n")[:-1]]


def _question(question: Question) -> list[Line]:
    """A call is shown whole, since the approval is for exactly that."""
    if question.kind == "plan":
        price = (
            [(line, "yellow") for line in question.estimate.lines()] if question.estimate else []
        )
        return [(question.text, None), *price, (f"The plan is in {question.path}", "cyan")]
    if question.kind == "question":
        options = ((f"  {n}  {text}", None) for n, text in enumerate(question.options, 1))
        return [(question.text, "yellow"), *options]
    shown = json.dumps(question.input, indent=2, ensure_ascii=False)
    if question.tool == "Bash" and question.input and list(question.input) == ["command"]:
        shown = f"$ {question.input['command']}"
    body = _diff(question.diff) if question.diff else [(shown, None)]
    return [(f"{question.tool}: {question.text}", "yellow"), *body]


def _output(result: Result) -> str:
    output = result.output
    return output if isinstance(output, str) else json.dumps(output, indent=2, ensure_ascii=False)


def _declaration(declared: Declaration) -> list[_Row]:
    return [
        ("purpose", declared.purpose),
        ("input", declared.input),
        ("steps", declared.steps),
        ("output", declared.output),
        ("rules", declared.rules),
        ("action space", declared.action_space),
        ("verifier", f"{declared.verifier}: {', '.join(declared.checks)}"),
        ("tools", ", ".join(declared.tools) or "none"),
        ("to connect", declared.to_connect),
        ("skills", ", ".join(declared.skills) or "none"),
        ("could add", [f"{s.name} ({s.publisher}): {s.command}" for s in declared.proposed_skills]),
        ("delegation", declared.delegation),
        ("access", declared.access),
        ("model", declared.model),
        ("limits", f"{declared.limits.turns} turns and ${declared.limits.usd:g} a run"),
        ("assumptions", declared.assumptions),
        ("left out", declared.left_out),
    ]


def _proof(proof: Proof, level: str) -> list[_Row]:
    authors = f", written by {names(proof.case_authors)}" if proof.cases else ""
    blind: dict[str, list[str]] = {}
    for survivor in proof.survivors:
        blind.setdefault(survivor.target, []).append(survivor.corruption)
    return [
        ("level", level),
        ("cases", f"{proof.cases}{authors}; {proof.references_passed} references pass"),
        ("wrong work", f"{proof.rejected} of {proof.corruptions} corruptions rejected"),
        ("cannot see", [f"`{target}`: {', '.join(kinds)}" for target, kinds in blind.items()]),
    ]


def _record(run: RunRecord) -> str:
    return f"{run.run_id}  {run.exit:<19}  {run.agent:<20}  {shorten(run.task, 50)}"


def _memories(data: Memories) -> list[Line]:
    keyed = {f"{each.scope}/{each.name}": each for each in data}
    width = max(map(len, keyed), default=0)
    return [
        (f"{key:<{width}}  {each.type:<9}  {each.age:<19}  {shorten(each.description, 60)}", None)
        for key, each in keyed.items()
    ]


def _details(run: RunDetails) -> list[_Row]:
    rows: list[_Row] = [
        ("run", run.run_id),
        ("exit", run.exit),
        ("agent", run.agent),
        ("task", shorten(run.task, 400)),
        ("model", run.model),
        ("fork of", run.parent),
        ("spent", f"{counted(run.turns, 'turn')}, {run.seconds:.1f} s, {usd(run.cost)}"),
        ("accounts", map(account_line, run.accounts)),
        ("workspace", run.workspace),
        ("commit", run.commit),
        ("sandbox", run.sandbox),
        ("checks", run.checks),
    ]
    if result := run.result:
        rows += [
            ("state", None if result.state is None else json.dumps(result.state).strip('"')),
            ("verified", "yes" if result.verified else "no"),
            ("output", None if result.output is None else _output(result).split("\n")),
            ("changed", result.changed),
            ("not applied", result.pending),
            ("problem", result.problem.message if result.problem else None),
        ]
    return [*rows, ("journal", run.journal)]


def account_line(account: Account) -> str:
    usage = account.usage
    cache = f"{usage.cached_tokens:,} from the cache, {usage.cache_write_tokens:,} to it"
    tokens = f"{usage.input_tokens:,} in ({cache}), {usage.output_tokens:,} out"
    return f"{account.model}, {account.purpose}: {tokens}, {usd(account.cost)}"


def _report(report: Report) -> list[_Row]:
    sandbox, local = report.sandbox, report.local
    state = "ready" if local.ready else "not downloaded"
    rows: list[_Row] = [
        ("version", f"{report.version} on Python {report.python}"),
        ("state", report.state_folder),
        ("sandbox", sandbox.backend or "none"),
        ("backends", [f"{p.name}: {'works' if p.works else p.reason}" for p in sandbox.backends]),
        ("enforced", sandbox.enforced),
        ("not enforced", sandbox.not_enforced),
        ("caps", [f"{cap}: {means}" for cap, means in sandbox.caps.items()]),
        ("keys", [f"{key}: {'set' if found else 'not set'}" for key, found in report.keys.items()]),
        ("model", report.model),
        ("local model", f"{state if local.installed else 'extra not installed'} ({local.path})"),
        ("mcp", [f"{s.name}: {s.transport}, {s.state} ({s.file})" for s in report.mcp_servers]),
    ]
    if seen := report.examined:
        call = seen.call
        rates = f"${seen.price.input:g} in, ${seen.price.output:g} out, for a million tokens"
        rows += [
            ("api", seen.api),
            ("server", seen.url),
            ("catalogue", seen.catalogue),
            ("window", f"{seen.window:,} tokens" if seen.window else "unknown"),
            ("price", f"{rates} ({seen.price_source})"),
            ("call", f"answered by {call.model} ({usd(call.cost)})" if call else None),
        ]
    return rows


def _problems(problems: Iterable[Problem]) -> list[Line]:
    lines: list[Line] = []
    for problem in distinct(problems)[:_LISTED_FINDINGS]:
        lines.append((f"  - {problem.message}", "red" if problem.severity == "error" else "yellow"))
        more = (problem.details, problem.hint and f"hint: {problem.hint}")
        lines += [(textwrap.indent(text, "    "), None) for text in more if text]
    return lines


def _table(rows: list[_Row]) -> list[Line]:
    lines: list[Line] = []
    for label, value in rows:
        for index, text in enumerate([value] if isinstance(value, str) else value or ()):
            lines.append((f"{'' if index else label:<13} {text}", None))
    return lines
