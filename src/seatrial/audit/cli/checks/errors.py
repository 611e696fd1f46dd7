"""Checks on how a tool fails, and on what else it says on stderr."""

import re

from seatrial.audit.cli import declared
from seatrial.audit.cli.checks.signs import Fault, Held, Signs, Unseen, judged, lacking
from seatrial.audit.cli.observation import Call, Observation, lines_of, member, unstyled
from seatrial.audit.cli.subject import AGENT, PERSON, UNKNOWN_OPTION, Subject, finished
from seatrial.core.text import encodable, shorten

_STANDARD_STATUS = {
    "INTERNAL_ERROR": 1,
    "INVALID_ARGUMENT": 2,
    "MISSING_ARGUMENT": 2,
    "NOT_FOUND": 3,
    "PERMISSION_DENIED": 4,
    "CONFLICT": 5,
}
_CRASH = re.compile(r"^Traceback \(most recent|^panic: |' panicked at |^[ \t]+at .*:\d+\)?$", re.M)
_TAGS = ("[INFO]", "[OK]", "[WARN]", "[ERROR]")
_PLACEHOLDER = re.compile(r"<[\w -]+>|\b[A-Z][A-Z_]+\b")
_SHELL = re.compile(r"[|&;<>$`]")
_CANNOT_RUN = (2, 126, 127)
_MAX_HINTS = 40


async def exit_codes(subject: Subject) -> Signs:
    for seen in await subject.usage_errors():
        yield judged(seen, None if seen.status == 2 else f"exits {seen.status}, not 2")
    seen = await subject.run(["--help"])
    yield judged(seen, f"exits {seen.status}, not 0" if seen.status else None)
    for seen in await subject.errors():
        code, claimed = seen.error.get("code"), seen.error.get("exit_code", seen.status)
        if claimed != seen.status:
            yield Fault(f"exits {seen.status}, but its error says {claimed}", seen)
        elif (wanted := _STANDARD_STATUS.get(str(code), seen.status)) != seen.status:
            yield Fault(f"exits {seen.status} for `{code}`, not {wanted}", seen)
    for sample in await subject.samples():
        documented = member(sample.entry.fields, "exit_codes") if sample.entry else {}
        if documented and not sample.seen.stopped and str(sample.seen.status) not in documented:
            yield Fault(f"exits {sample.seen.status}, which its schema does not list", sample.seen)


async def structured_errors(subject: Subject) -> Signs:
    for seen in await subject.errors():
        missing = lacking(seen.error, ("code", "exit_code", "message", "timestamp", "command"))
        if _CRASH.search(seen.stderr):
            yield Fault("crashes with a traceback", seen)
        elif not seen.error:
            yield Fault("fails without a JSON error as the last line of stderr", seen)
        elif missing:
            yield Fault(f"has no {missing} in its error", seen)
        elif not re.fullmatch(r"[A-Z][A-Z0-9_]*", str(seen.error["code"])):
            yield Fault("has an error code that is not in upper snake case", seen)
        else:
            yield Held(seen)


async def hints_present(subject: Subject) -> Signs:
    for seen in await subject.errors():
        yield judged(seen, None if _hint(seen) else "fails without an `error.hint`")


def _hint(seen: Observation) -> str:
    hint = seen.error.get("hint")
    return encodable(hint).replace("\0", "").strip() if isinstance(hint, str) else ""


async def hints_run(subject: Subject) -> Signs:
    hinted = {hint: seen for seen in await subject.errors() if (hint := _hint(seen))}
    for hint, failed in list(hinted.items())[:_MAX_HINTS]:
        if failed.error.get("code") == "MISSING_ARGUMENT" and _PLACEHOLDER.search(hint):
            continue
        seen = await subject.bench.run(await _as_call(subject, hint, failed))
        if finished(seen).status in _CANNOT_RUN:
            yield Fault(
                f"is the hint of `{shorten(failed.line, 60)}`, and exits {seen.status}", seen
            )
        else:
            yield Held(seen)
    if len(hinted) > _MAX_HINTS:
        yield Unseen(f"only {_MAX_HINTS} of {len(hinted)} hints were run")


async def _as_call(subject: Subject, hint: str, failed: Observation) -> Call:
    """The tool's own name stands for the command under audit, which may not be on PATH."""
    env, after = tuple(AGENT.items()), failed.call.after
    words = declared.arguments_in(hint, await subject.names())
    if words is not None and not _SHELL.search(hint):
        return Call(words, env, after=after)
    line = hint if words is None else f"{subject.bench.program.line} {hint.partition(' ')[2]}"
    return Call((line,), env, after=after, shell=True)


async def diagnostics(subject: Subject) -> Signs:
    for seen in await subject.corpus():
        # A failure's last line is its error, and one without an envelope has its own check.
        if seen.status and not seen.error:
            continue
        for _, line in seen.messages[: -1 if seen.status else None]:
            fields = member(line, "diagnostic")
            missing = lacking(fields, ("severity", "code", "message", "timestamp", "command"))
            if not fields:
                yield Fault("prints a line on stderr that is not a JSON `diagnostic`", seen)
            elif missing:
                yield Fault(f"has no {missing} in a diagnostic", seen)
            else:
                known = fields["severity"] in ("info", "ok", "warn")
                yield judged(seen, None if known else "has a severity beyond info, ok and warn")


async def severity_tags(subject: Subject) -> Signs:
    seen = await subject.run([UNKNOWN_OPTION], PERSON, terminal=True)
    if seen.status:
        tagged = any(line.startswith("[ERROR]") for line in lines_of(unstyled(seen.stderr)))
        yield judged(seen, None if tagged else "has no line that starts with `[ERROR]`")
    for sample in (await subject.working_readers())[:1]:
        seen = await subject.vary(sample, "--verbose", env=PERSON, terminal=True)
        lines = lines_of(unstyled(seen.stderr))
        if seen.ok and not all(line.startswith((*_TAGS, " ", "\t")) for line in lines):
            yield Fault("prints a line on stderr without a tag", seen)


async def severity_floor(subject: Subject) -> Signs:
    for sample in await subject.samples():
        if {"info", "ok"} & _severities(sample.seen):
            yield Fault("shows an agent diagnostics below `warn`", sample.seen)
    for sample in (await subject.working_readers())[:2]:
        both = await subject.vary(sample, *sample.flag, "--verbose", "--quiet")
        quiet = await subject.vary(sample, *sample.flag, "--quiet")
        verbose = await subject.vary(sample, *sample.flag, "--verbose")
        if refused := next((seen for seen in (quiet, verbose) if not seen.ok), None):
            yield Fault(f"exits {refused.status}", refused)
        elif both.status != 2:
            yield Fault(f"exits {both.status}, not 2", both)
        elif quiet.stderr:
            yield Fault("still prints on stderr", quiet)
        elif "info" in _severities(verbose):
            yield Held(verbose)


def _severities(seen: Observation) -> set[str]:
    return {str(each.get("severity")) for each in seen.diagnostics}
