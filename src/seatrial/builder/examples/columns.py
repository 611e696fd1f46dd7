"""Which columns are the input, and which the answers."""

from collections.abc import Sequence
from statistics import mean
from typing import get_args

from msgspec import Struct

from seatrial.builder import sentence as read
from seatrial.builder.answer_contract import MAX_FIELDS
from seatrial.builder.contract import Kind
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
_LONGER = 2  # times the next column's length, for an input that only its length gives away
_LONGEST_NAME = 40


class Choices(Struct, frozen=True):
    """What the user said of the columns. An answer is `NAME` or `NAME:KIND`."""

    inputs: tuple[str, ...] = ()
    answers: tuple[str, ...] = ()


class Columns(Struct, frozen=True):
    inputs: tuple[str, ...]
    answers: dict[str, Kind | None]
    ignored: tuple[str, ...]


def likely_keys(sentence: str, choices: Choices) -> set[str]:
    """Names that tell the header from a title above it."""
    chosen = (column_key(_split(name)[0]) for name in (*choices.inputs, *choices.answers))
    return {*_CERTAIN_INPUTS, *_INPUTS, *ANSWERS, *_subjects(sentence), *chosen}


def choose_columns(examples: Sequence[Example], sentence: str, choices: Choices) -> Columns:
    keys = list(dict.fromkeys(key for example in examples for key in example.cells))
    lengths = {key: mean(len(text_of(e.cells.get(key))) for e in examples) for key in keys}
    answers = {_known(name, keys): kind for name, kind in map(_split, choices.answers)}
    inputs = tuple(dict.fromkeys(_known(name, keys) for name in choices.inputs))
    if both := [key for key in inputs if key in answers]:
        raise Refused(f"the column `{both[0]}` cannot be both the input and an answer")
    inputs = inputs or _inputs({k: n for k, n in lengths.items() if k not in answers}, sentence)
    rest = [key for key in keys if key not in inputs and lengths[key]]
    answers = answers or dict.fromkeys(_answers(rest, sentence))
    if not answers:
        others = f", beside {names(rest)}; name one with `--answer-column`" * bool(rest)
        raise Refused(f"the input is {names(inputs)}, and no column holds answers{others}")
    if len(answers) > MAX_FIELDS:
        fix = f"name at most {MAX_FIELDS} with `--answer-column`"
        raise Refused(f"{len(answers)} columns could be answers; {fix}")
    return Columns(inputs, answers, tuple(key for key in rest if key not in answers))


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
    if len(named) == 1:
        # An email's subject line is read with its body, unless it is the thing to write.
        headed = [k for k in ("subject", "title") if k in filled and not _is_asked(k, sentence)]
        return (*headed, named[0])
    longest, *others = named or [key for key in filled if key not in ANSWERS] or filled
    if not named and (len(longest) > _LONGEST_NAME or longest.count("_") > 3):
        shown = shorten(longest.replace("_", " "), 60)
        raise Refused(f"the first row (`{shown}`) is no header; add a row that names the columns")
    asked = all(_is_asked(key, sentence) or _is_bookkeeping(key) for key in others)
    if named or (others and not (asked and lengths[longest] >= _LONGER * lengths[others[0]])):
        fix = "name it with `--input-column`, once for each column that the agent reads"
        message = f"the input could be any of {names([longest, *others])}; {fix}"
        raise Refused(message, options=("--input-column", longest))
    return (longest,)


def _answers(keys: list[str], sentence: str) -> list[str]:
    return [key for key in keys if not _is_bookkeeping(key) or _is_asked(key, sentence)]


def _is_bookkeeping(key: str) -> bool:
    return key in _BOOKKEEPING or key.removeprefix("column_").isdigit()


def _is_asked(key: str, sentence: str) -> bool:
    """The thing that is read does not count: a job on "a note" does not ask for `notes`."""
    said = read.stems(sentence) - read.stems(read.subject(sentence))
    return key in ANSWERS or not said.isdisjoint(read.stems(key) - {"no", "n"})


def _split(choice: str) -> tuple[str, Kind | None]:
    name, colon, kind = choice.rpartition(":")
    kinds: dict[str, Kind] = {each: each for each in get_args(Kind)}
    if colon and kind and column_key(kind) not in kinds:
        raise Refused(f"`{shorten(kind, 40)}` is no kind of field; those are {names(kinds)}")
    return (name, kinds.get(column_key(kind))) if colon else (choice, None)


def _known(name: str, keys: list[str]) -> str:
    if (key := column_key(name)) not in keys:
        shown = f"the nearest of {names(keys)} is `{nearest(key, keys)}`"
        raise Refused(f"there is no column `{shorten(name, 60)}`; {shown}")
    return key
