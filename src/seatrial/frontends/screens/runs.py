"""What a run looks like to a person."""

import json

from seatrial.commands.runs.past import RunDetails, RunRecord
from seatrial.core.consent import Question
from seatrial.core.ledger import Account
from seatrial.core.text import counted, shorten
from seatrial.frontends.amounts import usd
from seatrial.frontends.screens.layout import Line, Row, diff_lines, labelled, problem_lines
from seatrial.runtime.result import Result


def details(run: RunDetails) -> list[Line]:
    findings = problem_lines(run.result.findings if run.result else ())
    return [*labelled(_rows(run)), *[("The last check found:", None)] * bool(findings), *findings]


def output_text(result: Result) -> str:
    output = result.output
    return output if isinstance(output, str) else json.dumps(output, indent=2, ensure_ascii=False)


def asking(question: Question) -> list[Line]:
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
    body = diff_lines(question.diff) if question.diff else [(shown, None)]
    return [(f"{question.tool}: {question.text}", "yellow"), *body]


def record(run: RunRecord) -> str:
    return f"{run.run_id}  {run.exit:<19}  {run.agent:<20}  {shorten(run.task, 50)}"


def _rows(run: RunDetails) -> list[Row]:
    calls = ", ".join(f"{count} {name}" for name, count in run.tool_calls.items() if count)
    rows: list[Row] = [
        ("run", run.run_id),
        ("exit", run.exit),
        ("agent", run.agent),
        ("task", shorten(run.task, 400)),
        ("model", run.model),
        ("parent", run.parent),
        ("spent", f"{counted(run.turns, 'turn')}, {run.seconds:.1f} s, {usd(run.cost)}"),
        ("accounts", map(account_line, run.accounts)),
        ("workspace", run.workspace),
        ("commit", run.commit),
        ("sandbox", run.sandbox),
        ("checks", run.checks),
        ("tool calls", (calls or "none") if run.tool_calls else None),
    ]
    if result := run.result:
        rows += [
            ("state", None if result.state is None else json.dumps(result.state).strip('"')),
            ("verified", "yes" if result.verified else "no"),
            ("output", None if result.output is None else output_text(result).split("\n")),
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
