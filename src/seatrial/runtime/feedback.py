"""Put the ladders' guidance and the checks' findings into words for the model."""

from collections.abc import Sequence
from itertools import islice

from seatrial.core.exits import Guidance
from seatrial.core.problem import Problem
from seatrial.core.state import State
from seatrial.core.text import names
from seatrial.prompts import prompt
from seatrial.runtime.job import Job
from seatrial.workspace.changes import changed_paths
from seatrial.workspace.site import Site

MAX_LISTED = 10
MAX_DETAIL_LINES = 40
LISTED_FILES = 30  # a small project's whole tree, which saves the model a turn or two


def guidance_text(guidance: Guidance, state: State, job: Job, site: Site | None) -> str:
    verdict = state.baseline if guidance is Guidance.BASELINE else state.verdict
    if site and job.checker.judges_files:
        changed = names(changed_paths(site.stage.changes))
        summary = f"You have changed {changed}." if changed else "You have changed no file."
        steps = prompt("guidance/steps_files", changes=summary)
    else:
        steps = prompt("guidance/steps_answer")
    call = f"call one of {names(job.tool_names)}, or " if job.tool_names else ""
    text = prompt(
        f"guidance/{guidance}",
        findings=_findings(verdict.findings if verdict else ()),
        steps=steps,
        actions=f"{call}give your final reply",
    )
    if guidance is Guidance.BASELINE and site and job.builtins:
        files = list(islice(site.view.files(site.view.locate(".")), LISTED_FILES + 1))
        if 0 < len(files) <= LISTED_FILES:
            listed = names((file.shown for file in files), LISTED_FILES)
            return f"{prompt('system/listing', files=listed)}\n\n{text}"
    return text


def _findings(findings: Sequence[Problem]) -> str:
    """They come sorted, the likeliest root cause first."""
    distinct = list({(finding.message, finding.details): finding for finding in findings}.values())
    lines = []
    for finding in distinct[:MAX_LISTED]:
        lines.append(f"- {finding.message}")
        if finding.details:
            lines += ["```", *_capped(finding.details.split("\n")), "```"]
    if len(distinct) > MAX_LISTED:
        lines.append(f"- and {len(distinct) - MAX_LISTED} more")
    return "\n".join(lines)


def _capped(lines: list[str]) -> list[str]:
    if len(lines) <= MAX_DETAIL_LINES:
        return lines
    half = MAX_DETAIL_LINES // 2
    return [*lines[:half], f"[{len(lines) - 2 * half} lines left out]", *lines[-half:]]
