"""`new --examples`: read the user's cases before any model is called."""

import json
import re
from pathlib import Path

from msgspec.structs import replace

from seatrial.builder.examples.columns import Choices
from seatrial.builder.examples.example import Refused
from seatrial.builder.examples.reading import Examples, read_examples
from seatrial.builder.flow.choice import calls_for_workflow
from seatrial.commands.building import parameters
from seatrial.commands.context import Context, DryRun, Failure
from seatrial.core.problem import Problem, SeatrialError
from seatrial.core.text import names, shorten
from seatrial.folder import format as fmt

_SHOWN_CHARACTERS = 60


class ExamplesRead(DryRun, frozen=True):
    """`output` is the fields of an answer job, as the declaration would list them."""

    output: tuple[str, ...]
    assumptions: tuple[str, ...]
    cases: tuple[fmt.Case, ...]


def examples_for(sentence: str, given: parameters.New, context: Context) -> Examples:
    if not given.examples:
        raise SeatrialError("INVALID_ARGUMENT", "`--examples` is empty; give a file or a folder")
    if calls_for_workflow(sentence):
        message = "the sentence describes a workflow, and `--examples` is for a single job"
        raise SeatrialError("INVALID_ARGUMENT", message)
    choices = Choices(given.input_column, given.answer_column, given.column_kind)
    try:
        return read_examples(Path(given.examples), sentence, choices)
    except Refused as refused:
        hint = context.rehearsal(*refused.options)
        problem = Problem("INVALID_ARGUMENT", str(refused), given.examples, hint)
        findings = refused.findings if len(refused.findings) > 1 else None
        raise Failure(problem, findings=findings) from None


def rehearsal(examples: Examples) -> ExamplesRead:
    contract = examples.contract
    output = tuple(field.describe() for field in contract.fields) if contract else ()
    assumptions = contract.assumptions if contract else ()
    cases = (f"case {n:02}: {_shown(case)}" for n, case in enumerate(examples.cases, 1))
    actions = (
        *(f"field {each}" for each in output),
        *(f"assume: {a}" for a in assumptions),
        *cases,
    )
    summary = f"{len(examples.cases)} examples were read; nothing was sent or built"
    return ExamplesRead(actions, summary, output, assumptions, examples.cases)


def traced(problem: Problem, origins: tuple[str, ...]) -> Problem:
    """A case that was one of the user's examples is named by where it was found."""
    places = {f"`{fmt.CASES}/{n:02}.json`": origin for n, origin in enumerate(origins, 1)}
    message = re.sub(rf"`{fmt.CASES}/\d+\.json`", lambda m: places.get(m[0], m[0]), problem.message)
    return replace(problem, message=message)


def _shown(case: fmt.Case) -> str:
    if case.files or case.reference.files:
        return f"{names(case.files) or 'no files'} -> {names(case.reference.files)}"
    answer = json.dumps(case.reference.output, ensure_ascii=False)
    return f"{shorten(case.input, _SHOWN_CHARACTERS)} -> {shorten(answer, 3 * _SHOWN_CHARACTERS)}"
