"""A journal leaves out each field that has its default, so the defaults are part of the format.

`python tests/store/test_journal_format.py` records additions.
"""

from pathlib import Path

import msgspec
from msgspec import inspect as types

from seatrial.core.events import Event

RECORDED = Path(__file__).resolve().parents[1] / "fixtures" / "journal-fields.txt"
REQUIRED = " is required"


def facts(kind, place=""):
    if isinstance(kind, types.StructType):
        place += f"[{kind.tag}]" * bool(kind.tag)
        yield place
        for field in kind.fields:
            yield f"{place}.{field.encode_name}{default_of(field)}"
            yield from facts(field.type, f"{place}.{field.encode_name}")
    elif isinstance(kind, types.LiteralType):
        yield from (f"{place} may be {value}" for value in kind.values)
    elif isinstance(kind, types.EnumType):
        yield from (f"{place} may be {member.value}" for member in kind.cls)
    for inner in (*getattr(kind, "types", ()), getattr(kind, "item_type", None)):
        yield from facts(inner, place) if inner else ()


def default_of(field):
    if field.required:
        return REQUIRED
    value = field.default if field.default_factory is msgspec.NODEFAULT else field.default_factory()
    return " = " + ("unset" if value is msgspec.NODEFAULT else msgspec.json.encode(value).decode())


def test_no_field_is_gone_newly_required_or_has_another_default():
    before, now = set(RECORDED.read_text().splitlines()), set(facts(types.type_info(Event)))
    assert before - now == set()
    required = (fact for fact in now - before if fact.endswith(REQUIRED))
    assert [fact for fact in required if fact.rpartition(".")[0] in before] == []


if __name__ == "__main__":
    RECORDED.write_text("".join(f"{fact}\n" for fact in sorted(set(facts(types.type_info(Event))))))
