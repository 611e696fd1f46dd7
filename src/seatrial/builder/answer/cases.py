"""Cases for an answer job. The answer is fixed first, and an input is then written to fit it."""

import json
import re

from seatrial.builder import sentence as read
from seatrial.builder.answer.contract import Contract, Field
from seatrial.builder.asker import Asker, Unanswered
from seatrial.builder.shapes import Schema, one_of, record, several, text
from seatrial.checks import answers
from seatrial.checks.grounding import Source
from seatrial.core.messages import Json
from seatrial.folder import format as fmt
from seatrial.prompts import prompt

FEWEST_CASES, USUAL_CASES, MOST_CASES = 2, 3, 6  # each takes a small model about ten seconds
INPUT_CHARACTERS = 400
VALUE_CHARACTERS = 80
_FEWEST_WORDS = 4
_COPIED_WORDS = 7  # this many in a row from the prompt's examples are no chance


async def write_cases(sentence: str, contract: Contract, asker: Asker) -> list[fmt.Case]:
    """One case for each label, where there are few enough. An unusable one is dropped."""
    wanted = min(max(USUAL_CASES, *(len(field.options) for field in contract.fields)), MOST_CASES)
    cases: list[fmt.Case] = []
    failure = Unanswered("no case was written")
    for index in range(wanted):
        try:
            cases.append(await _write_case(sentence, contract, index, cases, asker))
        except Unanswered as error:
            failure = error
    if len(cases) < FEWEST_CASES:
        raise failure
    return cases


async def _write_case(
    sentence: str, contract: Contract, index: int, earlier: list[fmt.Case], asker: Asker
) -> fmt.Case:
    fields = contract.fields
    labels = {f.name: f.labels[index % len(f.labels)] for f in fields if f.labels}
    facts = {f.name: _value(f) for f in fields if f.extracted}
    written = {f.name: _value(f) for f in fields if not (f.extracted or f.labels)}
    # The model repeats the labels and says why they hold, or it writes a text that fits none.
    shape = {
        "is": record({name: one_of([label]) for name, label in labels.items()}),
        "because": text(VALUE_CHARACTERS) if labels else record({}),
        "facts": record(facts),
        "text": text(INPUT_CHARACTERS),
        "then": record(written),
    }
    schema = record({key: part for key, part in shape.items() if part.get("properties") != {}})

    def case_of(reply: Json) -> fmt.Case:
        values = labels | reply.get("facts", {}) | reply.get("then", {})
        reference = fmt.Work(output={field.name: values[field.name] for field in fields})
        return fmt.Case(input=_whole(reply["text"]), reference=reference, author=asker.model)

    def lint(reply: Json) -> list[str]:
        return _faults(case_of(reply), sentence, contract, earlier)

    lines = [f"Write: {contract.input}"]
    if labels:
        lines.append(f"It is: {json.dumps(labels, ensure_ascii=False)}")
    if facts:
        lines.append(f"Facts: {', '.join(facts)}")
    if written:
        lines.append(f"Then: {', '.join(written)} ({sentence})")
    return case_of(await asker.ask("answer_case", "\n".join(lines), schema, lint, index))


def _whole(written: str) -> str:
    """A text that ran into its bound loses the sentence that was cut."""
    ended = re.match(r".*(?:[.!?](?=\s)|\n)", written, re.DOTALL)
    return (ended[0] if ended and len(written) >= INPUT_CHARACTERS else written).strip()


def _value(field: Field) -> Schema:
    shapes = {
        "list": several(text(VALUE_CHARACTERS), 2, 3),
        "number": {"type": "number"},
        "computed": {"type": "number"},
        "date": {"type": "string", "pattern": "^20[0-9]{2}-[01][0-9]-[0-3][0-9]$"},
        "text": text(INPUT_CHARACTERS),
    }
    return shapes.get(field.kind, text(VALUE_CHARACTERS))


def _faults(
    case: fmt.Case, sentence: str, contract: Contract, earlier: list[fmt.Case]
) -> list[str]:
    source, output = Source(case.input), case.reference.output
    faults = [
        f"`text` must state the `{problem.path}` exactly as `facts` gives it"
        for check in contract.checks()
        if isinstance(check, fmt.Grounded)
        for problem in answers.grounded(check, output, source)
    ]
    if len(read.words(case.input)) < _FEWEST_WORDS or len(case.input) >= INPUT_CHARACTERS:
        faults.append(f"`text` must be a whole {contract.input}, in one to three sentences")
    if read.echoes(case.input, sentence):
        faults.append(f"`text` must be the {contract.input} itself, not a request about one")
    copied = read.echoes(case.input, prompt("builder/answer_case"), _COPIED_WORDS)
    if copied or any(case.input == other.input for other in earlier):
        faults.append(f"`text` was written before; write a new {contract.input}")
    for field in (field for field in contract.fields if field.labels):
        name, label = field.name.replace("_", "[ _]"), re.escape(str(output[field.name]))
        if re.search(rf"{name}\W*[:=]\W*{label}", case.input, re.IGNORECASE):
            faults.append(f"`text` must not state its `{field.name}` outright")
    return faults
