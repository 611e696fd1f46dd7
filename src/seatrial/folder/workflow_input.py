"""A workflow's input, from the text of a task."""

from contextlib import suppress

from msgspec import UNSET

from seatrial.core import strict_json
from seatrial.core.messages import Json
from seatrial.core.problem import SeatrialError
from seatrial.workflow.machine import Machine
from seatrial.workflow.values import lookup


def input_from(machine: Machine, text: str | None) -> Json:
    """Text that is no JSON object stands for the one string that the schema asks for."""
    schema = machine.schema("input") or {}
    required = schema.get("required", [])
    if not (text and text.strip()):
        if required or schema.get("type", "object") != "object":
            message = "there is no input, neither as an argument nor on stdin"
            raise SeatrialError("MISSING_ARGUMENT", message)
        return {} if schema else UNSET
    if schema.get("type") == "string":
        with suppress(ValueError):
            return quoted if isinstance(quoted := strict_json.parse(text), str) else text
        return text
    is_lone = len(required) == 1 and lookup(schema, ("properties", required[0], "type")) == "string"
    if is_lone and not text.lstrip().startswith("{"):
        return {required[0]: text}
    return json_in(text, "input")


def json_in(text: str, what: str) -> Json:
    try:
        return strict_json.parse(text)
    except ValueError as error:
        raise SeatrialError("INVALID_ARGUMENT", f"the {what} is not JSON: {error}") from None
