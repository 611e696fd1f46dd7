"""Ask for the fields of an answer job, and hold the reply against the sentence."""

import re
from collections import Counter

import msgspec
from msgspec.structs import replace

from seatrial.builder import sentence as read
from seatrial.builder.answer.contract import Contract, Field
from seatrial.builder.asker import Asker
from seatrial.builder.shapes import Schema, one_of, record, several
from seatrial.core.messages import Json

MAX_FIELDS = 12
MAX_OPTIONS = 16

_NAME = {"type": "string", "pattern": "^[a-z][a-z0-9_]{0,39}$"}
# An identifier only looks like a number: as one it would lose its letters and leading zeros.
_WORDLESS = {"number", "no", "num", "id", "isbn", "sku", "phone", "zip", "postcode", "iban", "pin"}
_WORDLESS |= {"plate", "serial"}
_IDENTIFIERS = _WORDLESS | {"code", "ref", "reference", "version"}  # such as `Debian 12`
# People "extract" these too, but they need not stand in the input.
_JUDGEMENTS = {"summary", "sentiment", "tone", "mood", "intent", "topic", "theme", "idea", "point"}
_JUDGEMENTS |= {"reason", "language", "currency", "category", "type", "description", "issue"}
_QUANTITIES = {"of", "count", "total"}
_PARTS_OF_DATES = {"time", "hour", "weekday", "month", "year", "duration", "period", "timestamp"}


async def ask_contract(sentence: str, asker: Asker) -> Contract:
    doubted = False

    def lint(reply: Json) -> list[str]:
        """Doubts rest on a rough reading of the sentence, so the model may overrule them."""
        nonlocal doubted
        contract = _contract(reply, sentence)
        doubts = [] if doubted else _doubts(contract, sentence)
        doubted = True
        return _faults(contract, sentence) + doubts

    return _contract(await asker.ask("contract", sentence, _schema(sentence), lint), sentence)


def left_out(contract: Contract, sentence: str) -> list[str]:
    """Parts of the sentence that no field seems to answer."""
    named = (f"{field.name} {' '.join(field.options)}" for field in contract.fields)
    return read.uncovered(sentence, " ".join((contract.input, *named)))


def names_identifier(name: str) -> bool:
    parts = set(name.split("_"))
    return bool(parts & _IDENTIFIERS) and not parts & _QUANTITIES


def narrowed(field: Field) -> Field:
    """Any part of the input is a quote of it, so a small model may give the whole sentence."""
    named = names_identifier(field.name) and field.name.rpartition("_")[2] in _WORDLESS
    return replace(field, bare=named and field.kind == "quote")


def _schema(sentence: str) -> Schema:
    """Kinds and options that the sentence gives no ground for cannot be written at all."""
    phrases = one_of(read.phrases(sentence))
    plain = ["quote", "list", "number", "date", "text"] + ["yes_no"] * read.asks_yes_or_no(sentence)
    shapes = [record({"name": _NAME, "kind": one_of(plain)})]
    if read.may_list_options(sentence):
        options = several(phrases, 2, MAX_OPTIONS)
        shapes.append(record({"name": _NAME, "kind": one_of(["choice"]), "options": options}))
    if len(numbers := read.integers(sentence)) > 1 or (numbers and "out of" in sentence):
        bounds = one_of(numbers if len(numbers) > 1 else [0, *numbers])
        kind = one_of(["scale"])
        shapes.append(record({"name": _NAME, "kind": kind, "low": bounds, "high": bounds}))
    fields = several({"anyOf": shapes}, 1, MAX_FIELDS)
    return record({"input": one_of(read.things(sentence)), "fields": fields})


def _contract(reply: Json, sentence: str) -> Contract:
    contract = msgspec.convert(reply, Contract)
    fields = tuple(narrowed(_mended(field, sentence)) for field in contract.fields)
    # In "a ticket's priority", the input is the ticket.
    owner, *owned = re.split(r"['\u2019]s ", contract.input)
    asked = read.stems(" ".join(owned)) & read.stems(" ".join(field.name for field in fields))
    return Contract(owner if asked else contract.input, fields)


def _mended(field: Field, sentence: str) -> Field:
    """Correct the slips that need no second opinion."""
    parts = set(field.name.split("_"))
    if field.kind == "number" and names_identifier(field.name):
        return replace(field, kind="quote")
    if field.kind == "number" and read.asks_for_arithmetic(sentence):
        return replace(field, kind="computed")
    if field.kind == "date" and parts & _PARTS_OF_DATES and "date" not in parts:
        return replace(field, kind="quote")
    literal = field.kind == "text" and parts.isdisjoint(_JUDGEMENTS)
    if literal and read.asks_to_extract(field.name, sentence):
        return replace(field, kind="quote")
    if len(field.options) == 2 and field.options[1] == "not":
        return Field(f"is_{read.slug(field.options[0]).replace('-', '_')}", "yes_no")
    return field


def _faults(contract: Contract, sentence: str) -> list[str]:
    counts = Counter(field.name for field in contract.fields)
    faults = [f"the field `{name}` is repeated" for name, count in counts.items() if count > 1]
    named = {field.name: field for field in contract.fields}.values()
    lists = Counter(frozenset(field.options) for field in named if field.options)
    for field in contract.fields:
        if field.options and (fault := read.list_fault(list(field.options), sentence)):
            faults.append(
                f"`{field.name}`: {fault}; give exactly the options that it lists, "
                "or if it lists none use another kind"
            )
        elif lists[frozenset(field.options)] > 1 and " each " not in sentence:
            faults.append(f"`{field.name}` has the same options as another field")
        if field.kind == "scale" and field.low >= field.high:
            faults.append(f"`{field.name}`: `low` must be below `high`")
    return faults


def _doubts(contract: Contract, sentence: str) -> list[str]:
    if read.lists_alternatives(sentence) and not any(field.options for field in contract.fields):
        return ["the sentence lists options, so one field should be a choice of them"]
    return [f'no field answers "{part}"' for part in left_out(contract, sentence)]
