"""From a path to cases, and for an answer job the contract that they imply."""

import json
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from seatrial.builder import sentence as read
from seatrial.builder.answer.contract import Contract, Field
from seatrial.builder.examples.cells import label_key, text_of
from seatrial.builder.examples.columns import (
    Choices,
    Columns,
    choose_columns,
    likely_keys,
    require_wanted,
)
from seatrial.builder.examples.example import Example, Faults, Refused
from seatrial.builder.examples.fields import Cell, field_of
from seatrial.builder.examples.folders import read_folder
from seatrial.builder.examples.rows import read_rows
from seatrial.builder.examples.values import find_slips, values_of
from seatrial.checks import answers
from seatrial.checks.grounding import Source
from seatrial.core.messages import Json
from seatrial.core.text import names
from seatrial.folder import format as fmt
from seatrial.folder.load import check_case
from seatrial.folder.schema import compile_schema
from seatrial.folder.text import MAX_FILE_BYTES
from seatrial.tables import labelled

_BLANK = fmt.Case(input="", reference=fmt.Work())


class Examples(Struct, frozen=True):
    """`origins` names where each case was found. A job on files has no `contract`."""

    cases: tuple[fmt.Case, ...]
    origins: tuple[str, ...]
    contract: Contract | None = None


def read_examples(path: Path, sentence: str, choices: Choices) -> Examples:
    """Raises `Refused`, or `SeatrialError` for a file that cannot be read at all."""
    assumptions: list[str] = []
    if path.is_dir():
        found = read_folder(path, sentence)
        examples = [each for each in found if isinstance(each, Example)]
        if of_files := [each for each in found if not isinstance(each, Example)]:
            if examples:
                pair = f"{of_files[0][0]} is of a job on files, and {examples[0].origin} is not"
                raise Refused(f"{pair}; an agent has one kind of job")
            if choices != Choices():
                raise Refused(f"`{path}` holds files before and after, and so has no columns")
            origins, cases = zip(*of_files, strict=True)
            return _storable(Examples(cases, origins))
    else:
        examples, assumptions = read_rows(path, likely_keys(sentence, choices))
    if not any(example.cells for example in examples):
        raise Refused(f"`{path}` holds no examples")
    return _storable(_typed(examples, choices, sentence, assumptions))


def _typed(
    examples: list[Example], choices: Choices, sentence: str, assumptions: list[str]
) -> Examples:
    faults, columns = Faults(), choose_columns(examples, sentence, choices)
    inputs = [_input(example, columns.inputs, faults) for example in examples]
    faults.require_none()
    sources = [Source(text) for text in inputs]
    fields: list[Field] = []
    outputs: list[dict[str, Json]] = [{} for _ in examples]
    for name, kind in columns.answers.items():
        column = [
            Cell(example.origin, example.cells.get(name), text, source)
            for example, text, source in zip(examples, inputs, sources, strict=True)
        ]
        fields.append(field := field_of(name, column, sentence, kind))
        if kind is None:
            find_slips(field, column, sentence, faults)
        for output, value in zip(outputs, values_of(field, column, faults), strict=True):
            output[name] = value
    require_wanted(fields, sentence, choices)
    faults.require_none()

    contract = Contract(read.subject(sentence), tuple(fields))
    kept: dict[str, tuple[str, fmt.Case]] = {}
    judge, blank = _Judge(contract), []
    for example, text, source, output in zip(examples, inputs, sources, outputs, strict=True):
        if fmt.NotEmpty() in contract.checks() and any(answers.not_empty(output)):
            blank.append(example.origin)
            continue
        case = replace(example.case or _BLANK, input=text, reference=fmt.Work(output=output))
        origin, first = kept.setdefault(" ".join(text.split()), (example.origin, case))
        if first.reference != case.reference:
            faults.add(example.origin, f"{origin} has the same input, and another answer")
        elif fault := judge.fault(output, source):
            faults.add(example.origin, f"the checks would reject it: {fault}")
    faults.require_none()

    if not kept:
        raise Refused("no example has an answer")
    assumptions = [*assumptions, *_assumed(columns, fields, sentence)]
    if blank:
        more = f" (and {len(blank) - 1} more)" * (len(blank) > 1)
        assumptions.append(f"{blank[0]}{more} is left out: an answer with no value is refused")
    if repeats := len(examples) - len(kept) - len(blank):
        assumptions.append(f"examples that repeat an earlier one are left out: {repeats}")
    origins, cases = zip(*kept.values(), strict=True)
    return Examples(cases, origins, replace(contract, assumptions=tuple(assumptions)))


class _Judge:
    """The contract's checks, so that an example which they reject costs no model call."""

    def __init__(self, contract: Contract) -> None:
        self._schema, self._checks = compile_schema(contract.schema()), contract.checks()

    def fault(self, output: Json, source: Source) -> str | None:
        for problem in answers.schema(self._schema, output):
            return problem.message
        for check in (each for each in self._checks if isinstance(each, fmt.Grounded)):
            for problem in answers.grounded(check, output, source):
                kind = "computed" if check.match == "number" else "text"
                return f"{problem.message}; correct it, or say `--column-kind {check.field}={kind}`"
        return None


def _input(example: Example, keys: tuple[str, ...], faults: Faults) -> str:
    """Several columns are read as labelled lines."""
    parts = {}
    for key in keys:
        value = example.cells.get(key)
        nested = isinstance(value, dict | list)
        text = json.dumps(value, ensure_ascii=False) if nested else text_of(value)
        if text:
            parts[key] = text.replace("\r\n", "\n")
    if not parts:
        faults.add(example.origin, f"its input, {names(keys)}, is empty")
    if len(keys) == 1:
        return "".join(parts.values())
    return labelled(parts)


def _assumed(columns: Columns, fields: list[Field], sentence: str) -> list[str]:
    assumed = [f"in the examples, the input is {names(columns.inputs)}"]
    if columns.ignored:
        assumed.append(f"the examples' {names(columns.ignored)}: neither input nor answer")
    said = f" {label_key(' '.join(read.words(sentence)))} "
    for field in fields:
        if added := [option for option in field.options if f" {label_key(option)} " not in said]:
            assumed.append(f"`{field.name}` may be {names(added)}, as in the examples")
    return assumed


def _storable(examples: Examples) -> Examples:
    faults = Faults()
    for origin, case in zip(examples.origins, examples.cases, strict=True):
        try:
            check_case(case)
        except ValueError as error:
            faults.add(origin, str(error))
        if len(msgspec.json.format(msgspec.json.encode(case))) >= MAX_FILE_BYTES:
            faults.add(origin, f"as a case it is larger than {MAX_FILE_BYTES:,} bytes")
    faults.require_none()
    return examples
