"""A JSON value with `{{ path }}` in its strings, read once and rendered many times."""

import re
from collections.abc import Iterator
from typing import assert_never

from msgspec import Struct

from seatrial.core.messages import Json
from seatrial.workflow.values import MISSING, Path, lookup, require_bounded, text_of


class Constant(Struct, frozen=True):
    """A scalar."""

    value: Json


class Lookup(Struct, frozen=True):
    """`written` is what stood between the braces."""

    path: Path
    written: str = ""


class Text(Struct, frozen=True):
    parts: tuple[str | Lookup, ...]


class Items(Struct, frozen=True):
    items: tuple["Template", ...]


class Fields(Struct, frozen=True):
    fields: dict[str, "Template"]


Template = Constant | Lookup | Text | Items | Fields

NOTHING = Constant(MISSING)

_OPEN, _CLOSE = "{{", "}}"
_DOTS = re.compile(r"[^.]+")


def parse_template(value: Json) -> Template:
    if isinstance(value, dict):
        return Fields({key: parse_template(item) for key, item in value.items()})
    if isinstance(value, list):
        return Items(tuple(map(parse_template, value)))
    if not isinstance(value, str) or (parts := tuple(_parts(value))) in ((value,), ()):
        return Constant(value)
    whole = len(parts) == 1 and isinstance(parts[0], Lookup) and parts[0].written
    return parts[0] if whole and isinstance(parts[0], Lookup) else Text(parts)


def parse_path(text: str) -> Lookup:
    return Lookup(tuple(_DOTS.findall(text.strip())), text.strip())


def render(template: Template, scope: dict[str, Json]) -> Json:
    """`MISSING` if a whole template leads nowhere. What is looked up is never rendered again."""
    match template:
        case Constant(value):
            return value
        case Lookup(path):
            return lookup(scope, path)
        case Text(parts):
            text = "".join(
                p if isinstance(p, str) else text_of(lookup(scope, p.path)) for p in parts
            )
            require_bounded(text)
            return text
        case Items(items):
            return [None if (value := render(i, scope)) is MISSING else value for i in items]
        case Fields(fields):
            rendered = ((key, render(item, scope)) for key, item in fields.items())
            return {key: value for key, value in rendered if value is not MISSING}
        case _:
            assert_never(template)


def parts_of(template: Template) -> Iterator[Template]:
    """The template, and every one inside it."""
    yield template
    match template:
        case Text(parts):
            yield from (part for part in parts if isinstance(part, Lookup))
        case Items(items):
            yield from (part for item in items for part in parts_of(item))
        case Fields(fields):
            yield from (part for item in fields.values() for part in parts_of(item))


def _parts(text: str) -> Iterator[str | Lookup]:
    at = 0
    while (start := text.find(_OPEN, at)) >= 0 and (end := text.find(_CLOSE, start + 2)) >= 0:
        if start > at:
            yield text[at:start]
        yield parse_path(text[start + 2 : end])
        at = end + 2
    if text[at:]:
        yield text[at:]
