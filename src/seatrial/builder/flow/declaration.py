"""Say on one screen what a built workflow does, and what it leaves to its user."""

import re
from collections.abc import Iterator

from seatrial.builder.flow import amounts
from seatrial.builder.flow import outline as o
from seatrial.builder.flow.clauses import occasion
from seatrial.builder.flow.compiler import event_of
from seatrial.builder.flow.gates import GATES
from seatrial.builder.plan import Declaration
from seatrial.core.text import names
from seatrial.folder import format as fmt

_LOOP = re.compile(r"(?i)\b(?:until|repeat|twice|\w+ times|every (?:\w+ )?(?:hour|day|week)s?)\b.*")
_LATER = re.compile(r"(?i)\bin \S+ \S+.*|\S+ \S+ later\b")
_SEVERAL = re.compile(r"(?i)\bboth\b|\b(?:from|by|of|have) (?:two|three|[2-9]|[\w ]+ and) ")


def declare(outline: o.Outline, manifest: fmt.Manifest, model: str) -> Declaration:
    steps = list(outline.every_step())
    fields = [field for step in steps for field in o.fields_of(step)]
    connect = (
        f'`{event_of(step)}` is only emitted: nothing will "{step.text}" until you connect it'
        for step in steps
        if isinstance(step, o.Act)
    )
    return Declaration(
        name=manifest.name,
        purpose=outline.sentence,
        kind="workflow",
        input=f"{outline.input}, as text",
        steps=tuple(f"{n}. {_line(step)}" for n, step in enumerate(outline.steps, 1)),
        output=("`outcome`: how it ended", *(field.describe() for field in fields)),
        action_space="these steps, in this order",
        checks=(
            *GATES,
            "each step's schema",
            *(f"grounded {f.name}" for f in fields if f.extracted),
        ),
        tools=(),
        to_connect=tuple(dict.fromkeys(connect)),
        model=model,
        limits=manifest.limits,
        assumptions=tuple(_assumptions(outline)),
        left_out=tuple(dict.fromkeys(_left_out(outline))),
    )


def condition_text(when: o.Condition) -> str:
    def one(test: o.Test) -> str:
        if test.value is True:
            return "not " * (test.op == "!=") + test.field
        op = {"==": "is", "!=": "is not"}.get(test.op, test.op)
        return f"{test.field} {op} {test.value}"

    either = " or ".join(" and ".join(map(one, tests)) for tests in when.alternatives)
    return f"{'unless' if when.negated else 'if'} {either}"


def _line(step: o.Step) -> str:
    match step:
        case o.Write() | o.Read():
            how = f"a model gives {names(field.name for field in o.fields_of(step))}"
        case o.Act():
            how = f"emits `{event_of(step)}`"
        case o.Approve():
            parts = ["a person approves or rejects"]
            parts += ["or sends it back to revise"] * step.revisable
            parts += [f"{step.rounds} times at most"] * bool(step.rounds)
            parts += [f"within {step.deadline}"] * bool(step.deadline)
            for case, steps in (("rejected", step.rejected), ("nobody answers", step.expired)):
                parts += [f"if {case}: {'; '.join(map(_line, steps))}"] * bool(steps)
            how = ", ".join(parts)
        case o.Wait():
            how = f"waits for {step.delay}"
        case _:
            how = "the end"
    when = f"{condition_text(step.when)}: " if step.when else ""
    return f"{when}{step.text} ({how})"


def _left_out(outline: o.Outline) -> Iterator[str]:
    if start := occasion(outline.sentence):
        yield f'"{start}": nothing watches for that, so start each run yourself'
    for step in outline.every_step():
        if isinstance(step, o.Write | o.Act) and (loop := _LOOP.search(step.text)):
            yield f'"{loop[0]}": the step is taken once, since only a person can ask for it again'
        elif isinstance(step, o.Act) and (later := _LATER.search(step.text)):
            if amounts.duration_in(later[0]):
                yield f'"{later[0]}": the action is emitted at once; put a "wait" before it'
        elif isinstance(step, o.Approve) and _SEVERAL.search(step.text):
            yield f'"{step.text}": one yes is enough, unless each approval is a step of its own'


def _assumptions(outline: o.Outline) -> Iterator[str]:
    steps, routes = outline.steps, outline.routes()
    if tested := [test.field for step in steps if step.when for test in step.when.tests]:
        yield f"a model gives {names(dict.fromkeys(tested))}, and no proof shows that it is right"
    if any(route.lacking is not None for route in routes):
        yield "an input that lacks a compared number ends as `incomplete`"
    for place, step in enumerate(steps):
        if not isinstance(step, o.Approve):
            continue
        yield f"without a yes at step {place + 1}, no later step is taken"
        if all(route.taken[-1] == place for route in routes if place in route.taken):
            yield f"the sentence names nothing to do after a yes at step {place + 1}"
