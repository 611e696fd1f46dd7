"""Which columns are the input, and which the answers."""

from collections.abc import Sequence
from statistics import mean
from typing import get_args

from msgspec import Struct

from seatrial.builder import sentence as read
from seatrial.builder.answer.contract import Field, Kind
from seatrial.builder.answer.drafting import MAX_FIELDS
from seatrial.builder.examples.cells import text_of
from seatrial.builder.examples.example import Example, Refused
from seatrial.core.text import names, nearest, shorten
from seatrial.tables import column_key

INPUT = "input"
_CERTAIN_INPUTS = (INPUT, "task")
_INPUTS = {"text", "prompt", "message", "body", "content", "question", "query", "sentence"}
_INPUTS |= {"document", "request", "input_text"}
# Each may hold the whole answer, as an object.
ANSWERS: tuple[str, ...] = (
    "expected",
    "expected_output",
    "output",
    "answer",
    "reference",
    "target",
    "ideal",
)
ANSWERS += ("completion", "response", "label", "result", "outputs")
# These are about the example. They are answers only if the sentence asks for them.
_BOOKKEEPING = {"id", "uuid", "index", "idx", "row", "no", "nr", "n", "case", "example", "split"}
_BOOKKEEPING |= {"note", "notes", "comment", "comments", "remarks", "author", "annotator", "source"}
_BOOKKEEPING |= {
    "created",
    "created_at",
    "updated_at",
    "timestamp",
    "metadata",
    "meta",
    "unnamed_0",
}
_WEAK_INPUTS = ("description", "details", "comment")  # or else the thing to write
_LONGER = 2  # times the next column's length, for an input that only its length gives away
_LONGEST_NAME = 40


class Choices(Struct, frozen=True):
    """What the user said of the columns. Each of `kinds` is `NAME=KIND`."""

    inputs: tuple[str, ...] = ()
    answers: tuple[str, ...] = ()
    kinds: tuple[str, ...] = ()


class Columns(Struct, frozen=True):
    inputs: tuple[str, ...]
    answers: dict[str, Kind | None]
    ignored: tuple[str, ...]


def likely_keys(sentence: str, choices: Choices) -> set[str]:
    """Names that tell the header from a title above it."""
    chosen = map(column_key, (*choices.inputs, *choices.answers))
    return {*_CERTAIN_INPUTS, *_INPUTS, *ANSWERS, *_subjects(sentence), *chosen}


def choose_columns(examples: Sequence[Example], sentence: str, choices: Choices) -> Columns:
    keys = list(dict.fromkeys(key for example in examples for key in example.cells))
    lengths = {key: mean(len(text_of(e.cells.get(key))) for e in examples) for key in keys}
    kinds = dict(_kind(choice, keys) for choice in choices.kinds)
    answers: dict[str, Kind | None] = {_known(name, keys): None for name in choices.answers}
    inputs = tuple(dict.fromkeys(_known(name, keys) for name in choices.inputs))
    if both := [key for key in inputs if key in answers or key in kinds]:
        raise Refused(f"the column `{both[0]}` cannot be both the input and an answer")
    free = {key: n for key, n in lengths.items() if key not in answers and key not in kinds}
    if unfamiliar := likely_keys(sentence, choices).isdisjoint(keys):
        _require_header(keys, examples, sentence)
    inputs = inputs or _inputs(free, sentence)
    rest = [key for key in keys if key not in inputs and lengths[key]]
    answers = {key: kinds.get(key) for key in (*(answers or _answers(rest, sentence)), *kinds)}
    if not answers:
        others = f", beside {names(rest)}; name one with `--answer-column`" * bool(rest)
        others += ". If the file has no header, add one that names the columns" * unfamiliar
        raise Refused(f"the input is {names(inputs)}, and no column holds answers{others}")
    if len(answers) > MAX_FIELDS:
        fix = f"name at most {MAX_FIELDS} with `--answer-column`"
        raise Refused(f"{len(answers)} columns could be answers; {fix}")
    return Columns(inputs, answers, tuple(key for key in rest if key not in answers))


def require_wanted(fields: Sequence[Field], sentence: str, choices: Choices) -> None:
    """Nothing checks free text or a computed number, so a column is not taken for one unasked."""
    told = {column_key(name.partition("=")[0]) for name in (*choices.answers, *choices.kinds)}
    unlabelled = read.lists_alternatives(sentence) and not any(f.options for f in fields)
    for field in (each for each in fields if each.kind in ("text", "computed")):
        if field.name in told:
            continue
        if field.kind == "computed" and unlabelled and not read.asks_for_arithmetic(sentence):
            fix = f"write the labels out, or say `--column-kind {field.name}=choice`"
            raise Refused(f"the sentence lists labels, and `{field.name}` holds numbers; {fix}")
        if len(fields) > 1 and not _is_asked(field.name, sentence):
            rest = [each.name for each in fields if each is not field]
            fix = "name the answers with `--answer-column`, and the inputs with `--input-column`"
            raise Refused(
                f"the sentence does not ask for the column `{field.name}`; {fix}",
                options=[word for name in rest for word in ("--answer-column", name)],
            )


def _require_header(keys: list[str], examples: Sequence[Example], sentence: str) -> None:
    """A name that is long, or that recurs in its column, is the first example's cell."""
    for key in keys:
        recurs = any(column_key(text_of(each.cells.get(key))[:80]) == key for each in examples)
        listed = read.listed_with([key.replace("_", " ")], sentence)
        if recurs or listed or len(key) > _LONGEST_NAME or key.count("_") > 3:
            shown = shorten(key.replace("_", " "), 60)
            raise Refused(f"the first row (`{shown}`) is no header; add one that names the columns")


def _subjects(sentence: str) -> set[str]:
    """For "a support email": `support_email`, `email`, `email_text` and the like."""
    whole = column_key(read.subject(sentence))
    things = {whole, whole.rpartition("_")[2]}
    return {f"{thing}{more}" for thing in things for more in ("", "s", "_text", "_body")}


def _inputs(lengths: dict[str, float], sentence: str) -> tuple[str, ...]:
    filled = sorted((key for key in lengths if lengths[key]), key=lambda key: -lengths[key])
    if not filled:
        raise Refused("no column is left to be the input")
    subjects = _subjects(sentence)
    named = [key for key in filled if key in _CERTAIN_INPUTS]
    named = named or [key for key in filled if key in _INPUTS or key in subjects]
    named = named or [k for k in filled if k in _WEAK_INPUTS and not _is_asked(k, sentence)]
    empty = [key for key in lengths if key in (*_CERTAIN_INPUTS, *_INPUTS, *subjects)]
    if empty and not named:
        raise Refused(f"the column `{empty[0]}` is empty; name another with `--input-column`")
    if len(named) == 1:
        # An email's subject line is read with its body, unless it is the thing to write.
        headed = [k for k in ("subject", "title") if k in filled and not _is_asked(k, sentence)]
        return (*headed, named[0])
    longest, *others = named or [key for key in filled if key not in ANSWERS] or filled
    asked = all(_is_asked(key, sentence) or _is_bookkeeping(key) for key in others)
    if named or (others and not (asked and lengths[longest] >= _LONGER * lengths[others[0]])):
        fix = "name it with `--input-column`, once for each column that the agent reads"
        message = f"the input could be any of {names([longest, *others])}; {fix}"
        raise Refused(message, options=("--input-column", longest))
    return (longest,)


def _answers(keys: list[str], sentence: str) -> list[str]:
    """Beside `order_id`, a sentence that asks for "the order id" does not mean `id`."""
    plain = [key for key in keys if not _is_bookkeeping(key)]
    covered = read.stems(" ".join(plain))
    said = read.stems(sentence) - read.stems(read.subject(sentence))
    named = [key for key in keys if key.endswith("_id") and read.stems(key[:-3]) & said]
    covered |= read.stems(" ".join(named))
    return [
        key
        for key in keys
        if key in plain or key in named or (said - covered) & (read.stems(key) - {"no", "n"})
    ]


def _is_bookkeeping(key: str) -> bool:
    return key in _BOOKKEEPING or key.endswith("_id") or key.removeprefix("column_").isdigit()


def _is_asked(key: str, sentence: str) -> bool:
    """The thing that is read does not count: a job on "a note" does not ask for `notes`."""
    said = read.stems(sentence) - read.stems(read.subject(sentence))
    return key in ANSWERS or not said.isdisjoint(read.stems(key) - {"no", "n"})


def _kind(choice: str, keys: list[str]) -> tuple[str, Kind]:
    name, _, kind = choice.rpartition("=")
    kinds: dict[str, Kind] = {each: each for each in get_args(Kind)}
    if not name or column_key(kind) not in kinds:
        form = f"NAME=KIND, and the kinds are {names(kinds)}"
        raise Refused(f"`--column-kind` is `{shorten(choice, 60)}`; it must be {form}")
    return _known(name, keys), kinds[column_key(kind)]


def _known(name: str, keys: list[str]) -> str:
    if (key := column_key(name)) not in keys:
        shown = f"the nearest of {names(keys)} is `{nearest(key, keys)}`"
        raise Refused(f"there is no column `{shorten(name, 60)}`; {shown}")
    return key
