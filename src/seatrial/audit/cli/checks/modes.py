"""Checks on how a tool tells its readers apart: agents, pipes, terminals and colour."""

import re

from seatrial.audit.cli.checks.signs import Fault, Held, Sign, Signs, judged, unusable
from seatrial.audit.cli.observation import ESCAPE, Observation
from seatrial.audit.cli.subject import (
    AGENT,
    DESCRIPTIVE,
    PERSON,
    UNKNOWN_OPTION,
    Sample,
    Subject,
    bare,
    finished,
    host_variables,
    with_flags,
)

_TEXT = ("--format", "text")
_BOX_DRAWING = re.compile("[\u2500-\u257f]")
_TRIED_COMMANDS = 4


async def agent_detection(subject: Subject) -> Signs:
    host = host_variables()
    # The host's other variables only label an agent, so they need one of these two beside them.
    own = host if host.keys() & {"AI_AGENT", "AGENT"} else host | AGENT
    for sample in (await subject.working_readers())[:1]:
        for env in (own, AGENT, {"AGENT": DESCRIPTIVE}, {"AI_AGENT": "1"}, {"CI": "true"}):
            seen = await subject.vary(sample, env=env, terminal=True)
            said = f"on a terminal with {' '.join(f'{k}={v}' for k, v in env.items())}"
            if not seen.ok or seen.document is None:
                yield Fault(f"does not print JSON {said}", seen)
            else:
                yield judged(seen, f"prints colour {said}" if seen.coloured else None)


async def _on_terminal(subject: Subject) -> list[Observation]:
    """What a person sees of some data commands, of errors and of the help."""
    samples = (await subject.working_readers())[:2]
    runs = [await subject.vary(sample, env=PERSON, terminal=True) for sample in samples]
    for miss in await subject.misses():
        words, after = bare(miss.call.words), miss.call.after
        runs.append(finished(await subject.observe(words, PERSON, terminal=True, after=after)))
    for word in (UNKNOWN_OPTION, "--help"):
        runs.append(await subject.run([word], PERSON, terminal=True))
    return runs


async def _again(
    subject: Subject, usual: Observation, env: dict[str, str], *flags: str, terminal: bool
) -> Observation:
    words = with_flags(usual.call.words, *flags)
    return finished(await subject.observe(words, env, terminal=terminal, after=usual.call.after))


def _unharmed(seen: Observation, usual: Observation, variable: str) -> Sign:
    """A call that the variable breaks has no colour either."""
    wrong = f"exits {seen.status} under {variable}, and {usual.status} without"
    return judged(seen, None if seen.status == usual.status else wrong)


async def no_color(subject: Subject) -> Signs:
    for usual in await _on_terminal(subject):
        if usual.coloured:
            seen = await _again(subject, usual, {"NO_COLOR": "1"}, terminal=True)
            if seen.coloured:
                yield Fault("prints colour despite NO_COLOR=1", seen)
            else:
                yield _unharmed(seen, usual, "NO_COLOR=1")


async def force_color(subject: Subject) -> Signs:
    forced = {"FORCE_COLOR": "1"}
    for usual in await _on_terminal(subject):
        if usual.coloured:
            seen = await _again(subject, usual, forced, terminal=False)
            if any(seen.documents()):  # a pipe gets JSON, which has no colour to force
                seen = await _again(subject, usual, forced, *_TEXT, terminal=False)
            yield judged(seen, None if seen.coloured else "has no colour despite FORCE_COLOR=1")
    for sample in (await subject.working_readers())[:1]:
        if (
            sample.flag
            and ESCAPE in (seen := await subject.vary(sample, *sample.flag, env=forced)).stdout
        ):
            yield Fault("colours its JSON under FORCE_COLOR=1", seen)


async def dumb_terminal(subject: Subject) -> Signs:
    for usual in await _on_terminal(subject):
        seen = await _again(subject, usual, {"TERM": "dumb"}, terminal=True)
        if ESCAPE in seen.stdout + seen.stderr:
            yield Fault("prints escape sequences despite TERM=dumb", seen)
        elif ESCAPE in usual.stdout + usual.stderr:
            yield _unharmed(seen, usual, "TERM=dumb")


async def text_output(subject: Subject) -> Signs:
    for sample in (await subject.working_readers())[:_TRIED_COMMANDS]:
        seen = await subject.vary(sample, env=PERSON)
        if seen.document is not None:
            seen = await subject.vary(sample, *_TEXT, env=PERSON)
        if not seen.ok or seen.document is not None:
            yield Fault("gives a pipe no plain text", seen)
        elif ESCAPE in seen.stdout or _BOX_DRAWING.search(seen.stdout):
            yield Fault("gives a pipe escape sequences or box drawing", seen)
        elif seen.stdout.strip():
            yield Held(seen)


async def no_prompt(subject: Subject) -> Signs:
    for sign in unusable(await subject.samples()):
        yield sign
    for sample in await _likely_to_ask(subject):
        for env, terminal, where in ((PERSON, False, "a pipe"), (AGENT, True, "an agent")):
            after = sample.seen.call.after
            seen = await subject.observe(
                sample.words, env, terminal=terminal, after=after, typed="n\n"
            )
            if seen.read_input:
                yield Fault(f"reads an answer from {where}", seen)
            elif seen.stopped:
                yield Fault(f"{seen.stopped} for {where}, though it does with no input", seen)
            elif sample.kind != "data":
                yield Held(seen)
            elif (entries := await subject.entries()) and not any(e.writes for e in entries):
                yield Held(seen)  # the tool has nothing but data commands


async def _likely_to_ask(subject: Subject) -> list[Sample]:
    groups = (await subject.destroyers(), await subject.writers())
    working = [[sample for sample in group if sample.seen.ok] for group in groups]
    chosen = [sample for group in working for sample in group[:_TRIED_COMMANDS]]
    return chosen + (await subject.working_readers())[:1]
