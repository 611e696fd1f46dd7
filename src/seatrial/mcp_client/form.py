"""Elicitation: a server's form, and how a person fills it in."""

import json
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Literal, NamedTuple

from seatrial.core import strict_json
from seatrial.core.messages import Json
from seatrial.core.operator import Operator
from seatrial.core.text import printable, shorten
from seatrial.mcp_client.schema import validator_of

ATTEMPTS = 3  # for one field; the end of input looks like an empty answer
_BOOLEANS = dict.fromkeys(("y", "yes", "true"), True) | dict.fromkeys(("n", "no", "false"), False)


class Form(NamedTuple):
    server: str
    message: str
    schema: dict[str, Json]

    def fault(self, content: dict[str, Json]) -> str | None:
        """Why `content` is no answer, without quoting it."""
        try:
            errors = validator_of(self.schema, formats=True).iter_errors(content)
        except ValueError as error:
            return f"the form is broken: {error}"
        for wrong in errors:
            field = "".join(f" of `{part}`" for part in wrong.instance_path[:1])
            return f"it does not meet the `{wrong.schema_path[-1]}`{field}"
        flat = all(
            all(isinstance(i, str) for i in v) if isinstance(v, list) else not isinstance(v, dict)
            for v in content.values()
        )
        return None if flat else "it is nested"


class Answer(NamedTuple):
    action: Literal["accept", "decline", "cancel"]
    content: dict[str, Json] | None = None


Elicit = Callable[[Form], Awaitable[Answer]]
DECLINED, CANCELLED = Answer("decline"), Answer("cancel")


def fill_in(form: Form, operator: Operator) -> Answer:
    asks = f"The MCP server `{form.server}` asks: {shorten(form.message, 1000)}"
    if not operator.confirm(f"{printable(asks)}\nAnswer it?"):
        return DECLINED
    content: dict[str, Json] = {}
    required = form.schema.get("required") or ()
    for name, field in (form.schema.get("properties") or {}).items():
        field = field if isinstance(field, dict) else {}
        alone = form._replace(schema={"properties": {name: field}})
        for _ in range(ATTEMPTS):
            typed = operator.ask(_question(name, field, name in required)).strip()
            value = _value(typed, field) if typed else field.get("default")
            absent = "it is required" * (name in required)
            if not (fault := absent if value is None else alone.fault({name: value})):
                content |= {} if value is None else {name: value}
                break
            operator.note("warn", "MCP_FORM", printable(f"that is not taken: {fault}"))
        else:
            return CANCELLED
    return Answer("accept", content)


def _question(name: str, field: dict[str, Json], required: bool) -> str:
    kind = "y or n" if field.get("type") == "boolean" else field.get("format") or field.get("type")
    notes = [" | ".join(_choices(field)) or kind, field.get("description")]
    notes += ["several, with commas"] * (field.get("type") == "array")
    notes += [f"{key} {field[key]}" for key in ("minimum", "maximum") if key in field]
    if "default" in field:
        notes.append(f"Enter for {json.dumps(field['default'], ensure_ascii=False)}")
    elif not required:
        notes.append("optional")
    said = "; ".join(shorten(str(note), 400) for note in notes if note)
    return printable(shorten(str(field.get("title") or name), 100) + f" ({said})" * bool(said))


def _choices(field: dict[str, Json]) -> dict[str, Json]:
    """Each value, by what a person is shown."""
    field = field["items"] if isinstance(field.get("items"), dict) else field
    titled = (o for o in field.get("oneOf") or field.get("anyOf") or () if isinstance(o, dict))
    found = {str(o.get("title", o["const"])): o["const"] for o in titled if "const" in o}
    return found | {str(value): value for value in field.get("enum") or ()}


def _value(typed: str, field: dict[str, Json]) -> Json:
    choices = {shown.casefold(): value for shown, value in _choices(field).items()}
    match field.get("type"):
        case "boolean":
            return _BOOLEANS.get(typed.lower(), typed)
        case "integer" | "number":
            with suppress(ValueError):
                return strict_json.parse(typed)
        case "array":
            words = filter(None, map(str.strip, typed.split(",")))
            return [choices.get(word.casefold(), word) for word in words]
    return typed if typed in choices.values() else choices.get(typed.casefold(), typed)
