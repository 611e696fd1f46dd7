"""Put the ladders' guidance and the checks' findings into words for the model."""

from collections.abc import Sequence

from seatrial.core.exits import Guidance
from seatrial.core.findings import distinct
from seatrial.core.problem import Problem
from seatrial.core.state import State
from seatrial.core.text import encodable, head_and_tail, names
from seatrial.prompts import prompt
from seatrial.runtime.job import Job, can_edit
from seatrial.runtime.prompting.briefing import briefing
from seatrial.tools.files import Files
from seatrial.workspace.changes import changed_paths

MAX_LISTED = 10
MAX_DETAIL_LINES = 40
MAX_CHARACTERS = 16_000  # of all findings: a check may quote a whole answer or file


def guidance_text(guidance: Guidance, state: State, job: Job, files: Files | None) -> str:
    verdict = state.baseline if guidance is Guidance.BASELINE else state.verdict
    room = min(MAX_CHARACTERS, state.context.result_cap)
    findings = _findings(verdict.findings if verdict else (), room)
    if files and job.checker.judges_files and not job.checker.vocabulary:
        changed = names(changed_paths(files.view.stage.changes))
        summary = f"You have changed {changed}." if changed else "You have changed no file."
        steps = prompt("guidance/steps_files", changes=summary)
    else:
        steps = prompt("guidance/steps_tools" if job.tool_names else "guidance/steps_answer")
    shown = ""
    if guidance is Guidance.BASELINE and files and "Read" in job.builtins:
        shown = briefing(files, state.history[state.task_place].text, state.context, findings)
    call = f"call one of {names(job.tool_names)}, or " if job.tool_names else ""
    only_answers = job.checker.schema is not None and not can_edit(job.builtins, job.scripts)
    text = prompt(
        f"guidance/{'plan_answer' if guidance is Guidance.PLAN and only_answers else guidance}",
        findings=findings,
        steps=steps,
        briefing=shown,
        said=_todos(state) if guidance is Guidance.TODOS else state.said,
        actions=f"{call}give your final reply",
    )
    if guidance is not Guidance.BASELINE:  # that one is part of the task
        text = prompt("guidance/tagged", text=text)
    return encodable(text)


def _todos(state: State) -> str:
    return "\n".join(f"- {todo.status}: {todo.content}" for todo in state.todos)


def _findings(findings: Sequence[Problem], room: int) -> str:
    """They come sorted, the likeliest root cause first. They share `room` characters."""
    listed = distinct(findings)
    lines = []
    for finding in listed[:MAX_LISTED]:
        share = room // min(len(listed), MAX_LISTED)
        label = "" if finding.severity == "error" else f"({finding.severity}) "
        lines.append(f"- {label}{head_and_tail(finding.message, share)}")
        if finding.details:
            details = "\n".join(_capped(finding.details.split("\n")))
            lines += ["```", head_and_tail(details, share), "```"]
    if len(listed) > MAX_LISTED:
        lines.append(f"- and {len(listed) - MAX_LISTED} more")
    return "\n".join(lines)


def _capped(lines: list[str]) -> list[str]:
    if len(lines) <= MAX_DETAIL_LINES:
        return lines
    half = MAX_DETAIL_LINES // 2
    return [*lines[:half], f"[{len(lines) - 2 * half} lines left out]", *lines[-half:]]
