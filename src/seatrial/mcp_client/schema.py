"""Schemas that others wrote: in any draft, with keywords of their own, and perhaps broken."""

import jsonschema_rs

from seatrial.core import strict_json
from seatrial.core.messages import Json
from seatrial.core.text import shorten

_DRAFTS = (
    jsonschema_rs.Draft202012Validator,
    jsonschema_rs.Draft7Validator,
    jsonschema_rs.Draft4Validator,
)


def validator_of(schema: dict[str, Json], *, formats: bool = False) -> jsonschema_rs.Validator:
    """Under the newest draft that takes it, since few say truly which they follow.

    Raises `ValueError`. Nothing is fetched.
    """
    strict_json.check(schema)
    bare, reasons = {key: value for key, value in schema.items() if key != "$schema"}, []
    for draft in _DRAFTS:
        try:
            return draft(bare, validate_formats=formats, retriever=strict_json.refuse_fetch)
        except (ValueError, jsonschema_rs.ReferencingError) as error:
            reasons.append(str(error).partition("\n")[0])
    raise ValueError(shorten(reasons[0], 200))
